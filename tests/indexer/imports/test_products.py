from random import Random

from sqlalchemy import func, select

from indexer.imports import bulk
from indexer.imports.dispatch import import_source
from indexer.imports.options import ImportOptions
from search.catalogue.tables import Colourway, ColourwayImage, Product, StoredImage, Variant
from tests.support.image_host import create_tiny_image
from tests.support.images import DESIGNS, render_product_image

ROW_A = {"id": "A", "image": create_tiny_image(1)}
ROW_B = {"id": "B", "image": create_tiny_image(2)}


def test_variants_are_grouped_into_colourways_and_products_and_images_are_deduplicated(harness, load_column):
    rows = [
        {
            "id": f"{colour}{size}",
            "item_group_id": "G",
            "color": colour,
            "size": size,
            "image": create_tiny_image(len(colour)),
        }
        for colour, size in [("Red", "S"), ("red", "M"), ("Blue", "S")]
    ]
    assert harness.import_products(*rows).counts == {"added": 3}
    assert harness.import_products(*rows).counts == {"unchanged": 3}
    harness.import_products(*rows, retailer="Other")
    assert load_column(Product.external_id) == ["G", "G"]
    assert load_column(Colourway.name) == ["Blue", "Blue", "Red", "Red"]
    assert len(load_column(StoredImage.hash)) == len(list(harness.site.paths.images_directory.glob("*/*"))) == 2


def test_update_keeps_fields_whose_column_is_missing(harness):
    harness.import_products({**ROW_A, "item_group_id": "G", "color": "Red", "size": "M", "price": "9.50 EUR"})
    assert harness.import_products({**ROW_A, "title": "New"}).counts == {"updated": 1}
    with harness.site.database.read_transaction() as session:
        variant = session.scalars(select(Variant)).one()
        assert (variant.title, variant.size, variant.price, variant.colourway.name) == ("New", "M", 9.5, "Red")
        assert variant.colourway.product.external_id == "G"


def test_empty_colourway_and_product_are_deleted_after_regrouping(harness, load_column, load_listed_ids):
    harness.import_products({**ROW_A, "item_group_id": "old", "color": "Red"})
    harness.import_products({**ROW_A, "item_group_id": "new", "color": "Dark red"})
    assert load_column(Product.external_id) == ["new"]
    assert load_column(Colourway.name) == ["Dark red"]
    assert load_listed_ids() == ["A"]


def test_rows_with_different_fields_are_written_across_batches(harness, monkeypatch):
    monkeypatch.setattr(bulk, "BATCH_SIZE", 3)

    def import_prices(prices):
        rows = (
            {**ROW_A, "id": index, "item_group_id": index % 2, "color": index % 4, "price": price}
            for index, price in enumerate(prices)
        )
        return harness.import_products(*rows, full=True).counts

    assert import_prices(["", "5 EUR", "6"] * 3) == {"added": 9}
    assert import_prices(["7 SEK", "8", "6", "9", "", "6", ""]) == {"updated": 6, "unchanged": 1, "withdrawn": 2}
    with harness.site.database.read_transaction() as session:
        stored_prices = session.execute(select(Variant.price, Variant.currency).order_by(Variant.external_id)).all()
    assert stored_prices[:5] == [(7, "SEK"), (8, "EUR"), (6, "EUR"), (9, "EUR"), (None, "EUR")]  # EUR is inferred.


def test_overlong_group_id_or_colour_rejects_only_its_row(harness):
    incompressible_text = Random(0).randbytes(4000).hex()
    summary = harness.import_products(
        ROW_A, {**ROW_B, "item_group_id": incompressible_text}, {**ROW_B, "id": "C", "color": incompressible_text}
    )
    assert (summary.counts, len(summary.rejected)) == ({"added": 1}, 2)


def test_image_directory_gives_one_product_per_file(harness, load_column, load_listed_ids):
    def import_directory():
        return import_source(harness.site, "products", harness.directory / "photos", ImportOptions("Acme"))

    file_names = ("01.JPG", "9.41\u202fAM.png", "no_suffix", ".hidden.jpg", "01.png")
    for file_name, design_name in zip(file_names, DESIGNS, strict=False):
        harness.write_file(f"photos/{file_name}", render_product_image(design_name))
    harness.write_file("photos/README", "Our spring range")
    summary = import_directory()
    assert load_listed_ids() == ["01", "9.41\u202fAM", "no_suffix"]
    assert [issue.location[-6:] for issue in summary.rejected + summary.notes] == ["01.png", "README"]

    previous_hashes = load_column(ColourwayImage.image_hash)
    harness.write_file("photos/01.JPG", render_product_image("orange-bag"))
    assert import_directory().counts["updated"] == 1
    assert len(set(load_column(ColourwayImage.image_hash)) - set(previous_hashes)) == 1
    assert load_column(func.count(ColourwayImage.image_hash)) == [3]
