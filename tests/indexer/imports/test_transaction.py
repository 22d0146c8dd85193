import pytest
from click.testing import CliRunner

from indexer.cli import main
from indexer.imports.transaction import ConfirmationRequiredError
from search.catalogue.tables import CatalogueVersion, Offer, Retailer
from tests.support.image_host import create_tiny_image

ROW_A = {"id": "A", "image": create_tiny_image(1)}
ROW_B = {"id": "B", "image": create_tiny_image(2)}


def test_only_full_import_withdraws_and_relisted_variant_keeps_its_offers(harness, load_column, load_listed_ids):
    harness.import_stores(a=1)
    harness.import_products(ROW_A, ROW_B)
    harness.import_stock(("B", "a", 7))
    harness.import_products(ROW_A)
    assert load_listed_ids() == ["A", "B"]
    assert harness.import_products(ROW_A, full=True).counts == {"unchanged": 1, "withdrawn": 1}
    assert load_listed_ids() == ["A"]
    harness.import_products(ROW_B)
    assert (load_listed_ids(), load_column(Offer.quantity)) == (["A", "B"], [7])


def test_full_import_does_not_withdraw_rejected_row(harness, load_listed_ids):
    harness.import_products(ROW_A, ROW_B)
    assert len(harness.import_products(ROW_A, {**ROW_B, "price": "ask"}, full=True).rejected) == 1
    assert load_listed_ids() == ["A", "B"]


@pytest.mark.parametrize("rows", ["", "A,A,a.jpg\nC,C", ",No id,a.jpg\n"], ids=["empty", "truncated", "all rejected"])
def test_full_import_requires_confirmation_when_feed_is_incomplete(harness, load_listed_ids, rows):
    harness.import_products(ROW_A, ROW_B)
    with pytest.raises(ConfirmationRequiredError, match="Nothing was changed"):
        harness.import_feed("products", f"id,title,image_link\n{rows}", full=True)
    assert load_listed_ids() == ["A", "B"]


def test_dry_run_counts_rows_and_writes_nothing(harness, load_column):
    assert harness.import_products(ROW_A, ROW_B, dry_run=True).counts == {"added": 2}
    assert load_column(Retailer.name) == []
    assert not harness.site.paths.images_directory.exists()


def test_import_invalidates_inventory_of_its_retailer_only_when_committed(harness, load_column):
    def load_versions():
        return {
            "catalogue": load_column(CatalogueVersion.version),
            "Acme": load_column(Retailer.inventory_version, Retailer.name == "Acme"),
            "Other": load_column(Retailer.inventory_version, Retailer.name == "Other"),
        }

    harness.import_products(ROW_A)
    harness.import_products(ROW_A, retailer="Other")
    initial_versions = load_versions()
    harness.import_products(ROW_B, dry_run=True)
    assert load_versions() == initial_versions
    harness.import_products(ROW_B)
    assert {name for name, version in load_versions().items() if version != initial_versions[name]} == {
        "catalogue",
        "Acme",
    }


def test_command_lists_rejected_rows_when_confirmation_is_required(harness):
    path = harness.write_file("stores.csv", "store_code,name,lat,lon\n1,A,north,east\n")
    arguments = ["import", "stores", str(path), "--retailer", "A", "--full"]
    result = CliRunner().invoke(main, arguments, env=harness.environment)
    assert "line 2: (north, east) isn't a position" in result.output
