"""A retailer's export, and its import as a whole."""

import io
import json
from datetime import date, datetime, timedelta
from pathlib import PurePath
from zipfile import ZipFile

import pytest
from sqlalchemy import select

from indexer.feeds.errors import FeedError
from indexer.imports.dispatch import import_source
from indexer.imports.options import ImportOptions
from indexer.imports.transaction import ConfirmationRequiredError
from search.catalogue.database import CacheScope
from search.catalogue.images import compute_image_hash
from search.catalogue.portal_tables import METADATA, ColumnMapping, Schedule, StoreEventCount
from search.catalogue.queries import find_retailer
from search.catalogue.tables import (
    Availability,
    Colourway,
    ColourwayImage,
    Offer,
    PendingOffer,
    Product,
    Retailer,
    Store,
    StoredImage,
    Variant,
)
from tests.support.feeds import build_zip
from tests.support.image_host import create_tiny_image, run_image_host
from tests.support.jobs import count_images
from tests.support.portal import PASSWORD
from tests.support.site import SiteHarness
from webapp.services.export import export_retailer_data

EXPORTED_MODELS = (
    Retailer,
    Store,
    Product,
    Colourway,
    Variant,
    Offer,
    PendingOffer,
    ColourwayImage,
    ColumnMapping,
    Schedule,
    StoreEventCount,
)
UNEXPORTED_RETAILER_COLUMNS = {"name", "former_names", "approved", "suspended", "inventory_version"}
UNEXPORTED_COLUMNS = {"id", "retailer_id", "duplicate_urls"}
NATURAL_KEYS = {"store": "code", "product": "external_id", "colourway": "name", "variant": "external_id"}
TIMESTAMP = datetime(2026, 3, 4, 5, 6, 7, 890)
PRICES = {"price": 1450, "currency": "KWD", "sale_price": 7.125, "sale_starts": TIMESTAMP, "sale_ends": TIMESTAMP}


def populate_catalogue(site, url):
    """Give Acme a row in every exported table, with a value other than the default in every column."""
    image_hashes = [site.image_store.add_image(create_tiny_image(number)) for number in range(3)]
    with site.database.write_transaction(invalidates=CacheScope.ALL) as session:
        retailer = find_retailer(session, "Acme") or Retailer(name="Acme", approved=True)
        settings = {"website": "https://acme.example", "currency": "KWD", "lists_unpublished": True}
        answers = {"shelf_store_code": "007", "option_roles": {"Fit": ""}, "location_store_codes": {"Depot": ""}}
        retailer.update_fields(settings | answers | {"sign_currencies": {"kr": "SEK"}, "encoding": "windows-1250"})
        session.add_all([retailer, *(StoredImage(hash=image_hash) for image_hash in image_hashes)])
        session.flush()
        owner = {"retailer_id": retailer.id}

        position = {"latitude": -33.87, "longitude": 151.21, "time_zone": "Australia/Sydney", "country": "AU"}
        contact = {"address": "1 Quay", "unit": "-1", "phone": "+61 2", "website": "https://acme.example/quay"}
        store = Store(**owner, **position, **contact, code="007", name="R&amp;B", hours="24/7", last_full_list=2)
        labels = {"category": "Tops > Tees", "brand": "=A&amp;B", "gender": "Dam", "age_group": "kids", "tags": "a, b"}
        codes = {"region": 3, "garment_category": 1, "department": 3, "title_colour": "red"}
        product = Product(**owner, **labels, **codes, external_id="=G")
        links = [
            ColourwayImage(image_hash=image_hashes[0], is_main=True, source="/home/operator/private/G.jpg"),
            ColourwayImage(image_hash=image_hashes[1], is_main=True, source="the photo of Tee"),
            ColourwayImage(image_hash=image_hashes[2], is_main=False, source=f"{url}/a, b.jpg"),
        ]
        links[2].update_fields({"etag": '"1"', "last_modified": "Monday", "checked_at": TIMESTAMP})
        colourway = Colourway(product=product, name="Röd", images=links)
        common = {**owner, "colourway": colourway, "title": 'Red tee, "long"'}
        details = {"size": "08", "size_system": "UK", "sku": "0012", "link": "https://acme.example/g"}
        variant = Variant(**common, **details, **PRICES, external_id="0.10", first_full_list=1)
        session.add_all([store, variant, Store(**owner, code="old", name="Old", withdrawn=True)])
        session.add(Variant(**common, external_id="manual", is_manual=True, first_full_list=0))
        session.add(Variant(**common, external_id="withdrawn", withdrawn=True, sold_out=True))
        session.flush()

        stock = {"variant_id": variant.id, "quantity": 0, "confirmed_at": TIMESTAMP}
        undo = {"previous_availability": Availability.LIMITED, "previous_quantity": 2, "is_product_mark": True}
        offer = Offer(**stock, **undo, **PRICES, store_id=store.id, availability=Availability.OUT_OF_STOCK)
        offer.previous_confirmed_at = TIMESTAMP - timedelta(days=1)
        session.add_all([offer, PendingOffer(**stock, store_code="", availability=Availability.IN_STOCK)])
        session.add(StoreEventCount(store_id=store.id, day=date(2026, 3, 4), event="shown", event_count=5))
        session.add_all(ColumnMapping(**owner, format="products", columns={"id": header}) for header in ("Nr", "Ref"))
        times = dict.fromkeys(("due_at", "imported_at", "content_changed_at"), TIMESTAMP)
        feed = {"kind": "stock", "url": f"{url}/stock.csv?key=1", "full": True, "every_hours": 0.5}
        session.add(Schedule(**owner, **times, **feed, encoding="windows-1250", content_hash="ab"))


def dump_catalogue(site):
    """Return every column of every exported table, with natural keys in place of ids and without directories."""
    with site.database.read_transaction() as session:
        rows = {name: session.execute(select(table)).mappings().all() for name, table in METADATA.tables.items()}
    keys = {f"{name}_id": {row["id"]: row[key] for row in rows[name]} for name, key in NATURAL_KEYS.items()}

    def convert_row(table_name, row):
        ignored_columns = {*UNEXPORTED_COLUMNS, *(UNEXPORTED_RETAILER_COLUMNS if table_name == "retailer" else ())}
        fields = {column: keys[column][value] if column in keys else value for column, value in row.items()}
        if fields.get("source", "").startswith("/"):
            fields["source"] = PurePath(fields["source"]).name
        return {column: value for column, value in fields.items() if column not in ignored_columns}

    table_names = [model.__tablename__ for model in EXPORTED_MODELS]
    return {name: sorted((convert_row(name, row) for row in rows[name]), key=repr) for name in table_names}


def create_export(site):
    with site.database.read_transaction() as session:
        retailer = find_retailer(session, "Acme")
    export_retailer_data(site, retailer, file := io.BytesIO())
    return file.getvalue()


def read_members(archive_bytes):
    with ZipFile(io.BytesIO(archive_bytes)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture(scope="module")
def source_site(tmp_path_factory):
    with run_image_host() as host:
        site = SiteHarness(tmp_path_factory.mktemp("source")).site
        populate_catalogue(site, host.url)
        host.files["/a,%20b.jpg"] = create_tiny_image(2)
        yield site


@pytest.fixture(scope="module")
def members(source_site):
    return read_members(create_export(source_site))


def test_populated_catalogue_has_value_in_every_column(source_site):
    for table_name, rows in dump_catalogue(source_site).items():
        unset_columns = [column for column in rows[0] if all(row[column] in (None, {}) for row in rows)]
        assert unset_columns == [], f"Add these columns of {table_name} to the export, and to populate_catalogue."


def test_export_has_no_local_path(members):
    assert not [name for name, content in members.items() if b"operator" in content or b"private" in content]


@pytest.mark.usefixtures("database_url")
def test_export_restores_every_column_after_deletion_and_sign_up(portal, retailer_website):
    api = portal.sign_up()
    populate_catalogue(portal.site, retailer_website.url)
    portal.create_operator().post("retailers/1/approve")
    expected_catalogue, expected_products = dump_catalogue(portal.site), api.get("products")
    archive = api.send_request("GET", "export").data
    api.request_json("DELETE", "retailer", {"password": PASSWORD}, 204)

    api = portal.sign_up("Renamed")
    job = api.finish_job(api.upload_feed("stock", archive))
    assert (job["state"], api.get("stores"), count_images(portal.site)) == ("needs_confirmation", [], (0, 0))
    assert job["summary"]["examples"] == ["2 stores", "3 items", "1 stock row"]
    assert api.confirm_job(job)["state"] == "done"
    assert dump_catalogue(portal.site) == expected_catalogue
    assert api.get("products") == expected_products
    assert (api.get("retailer")["name"], api.get("retailer")["standing"]) == ("Renamed", "waiting")


def test_unpacked_or_rezipped_export_imports_and_repeating_it_changes_nothing(harness, source_site, members):
    nested_members = {f"nearwear-export/{name}": content for name, content in members.items()}
    assert harness.import_feed("stores", build_zip(**nested_members, **{"__MACOSX/a": b""})).counts == {"added": 6}
    for name in sorted(nested_members, key=lambda name: name.count("/")):
        harness.write_file(name, nested_members[name])
    summary = import_source(harness.site, "products", harness.directory / "nearwear-export", ImportOptions("Acme"))
    assert summary.counts == {"unchanged": 6}
    assert dump_catalogue(harness.site) == dump_catalogue(source_site)


def test_images_beyond_size_limit_are_downloaded_again(harness, source_site, monkeypatch):
    monkeypatch.setattr("webapp.services.export.MAX_BYTES_WITH_DOWNLOADS", 0)
    archive = create_export(source_site)
    assert sum(name.startswith("pictures/") for name in read_members(archive)) == 2
    assert harness.import_feed("products", archive).new_image_count == 3


def test_overwriting_newer_values_requires_confirmation_and_keeps_other_products(harness, members):
    harness.import_products({"id": "0.10", "title": "Newer"}, {"id": "other"})
    with pytest.raises(ConfirmationRequiredError, match="would overwrite 1 record"):
        harness.import_feed("products", build_zip(**members))
    harness.import_feed("products", build_zip(**members), confirmed=True)
    titles = {
        row["external_id"]: row["title"] for row in dump_catalogue(harness.site)["variant"] if not row["withdrawn"]
    }
    assert titles == {"0.10": 'Red tee, "long"', "manual": 'Red tee, "long"', "other": "other"}


@pytest.mark.parametrize(
    ("file_name", "old", "new", "message"),
    [
        ("stock.csv", b"out_of_stock", b"plenty", "stock.csv, line 2: Its availability"),
        ("stock.csv", b"007", b"008", "refers to '008'"),
        ("stores.csv", b"151.21", b"nan", "stores.csv, line 2: Its longitude"),
        ("products.csv", b"UK,", b"", "products.csv, line 2: It has 22 cells"),
        ("products.csv", b"R\xc3\xb6d", b"R\xf6d", "UTF-8"),
        ("account.json", b"0.5", b"0.001", "account.json: Its feeds.0"),
        ("account.json", b'"format": 2', b'"format": 3', "Its format"),
        ("counts.csv", None, None, "without its counts.csv"),
    ],
)
def test_invalid_export_changes_nothing(harness, members, file_name, old, new, message):
    edited_members = {name: content for name, content in members.items() if name != file_name}
    if old:
        edited_members[file_name] = members[file_name].replace(old, new)
    with pytest.raises(FeedError, match=message):
        harness.import_feed("products", build_zip(**edited_members))
    assert not any(dump_catalogue(harness.site).values())


FIRST_FORMAT_PRODUCTS = """\
id,item_group_id,title,color,size,availability,price,currency,image_link,additional_image_link
A,A,Red dress,,,,10.00,EUR,pictures/a.jpg,"pictures/text.jpg, {outside_path}, ../outside.jpg"
B,B,Coat,,,,0.00,EUR,pictures/{other_hash}.jpg,
C,C,Hat,,,out_of_stock,,,,
0a1b2c3d-M,0a1b2c3d,Tee,Blue,M,,,,pictures/a.jpg,
"""


def build_first_format_export(products, stock_rows):
    account = {"id": 1, "name": "Other", "standing": "approved", "currency": "EUR", "feeds": [], "columns": []}
    manual_row = "0a1b2c3d-M,north,in_stock,,{now}\n"
    files = {
        "account.json": json.dumps(account),
        "stores.csv": "store_code,name,time_zone\nnorth,North,localtime\nsouth,South,\n",
        "closed-stores.csv": "store_code,name\n",
        "products.csv": products,
        "withdrawn-products.csv": "id,item_group_id,title\n",
        "stock.csv": f"id,store_code,availability,quantity,confirmed_at\n{manual_row}{stock_rows}".format(
            now=TIMESTAMP
        ),
        "counts.csv": "store_code,day,event,count\n",
        "pictures/a.jpg": create_tiny_image(1),
        "pictures/text.jpg": b"password=hunter2",
    }
    return build_zip(**files)


@pytest.mark.parametrize(
    ("stock_rows", "has_full_list"),
    [
        pytest.param("", False, id="no stock"),
        pytest.param("A,north,out_of_stock,,{now}\nA,south,unknown,,{now}\n", False, id="tap at one store"),
        pytest.param("A,north,out_of_stock,,{now}\nA,south,out_of_stock,,{now}\n", False, id="tap at all stores"),
        pytest.param("A,north,in_stock,4,{now}\nA,south,in_stock,4,{now}\n", True, id="file with quantities"),
        pytest.param("A,north,in_stock,,{now}\n", True, id="file without quantities"),
    ],
)
def test_first_format_export_keeps_availability(harness, stock_rows, has_full_list):
    harness.import_feed("stock", build_first_format_export(FIRST_FORMAT_PRODUCTS, stock_rows))
    catalogue = dump_catalogue(harness.site)
    variants = {row["external_id"]: row for row in catalogue["variant"]}
    assert [store["last_full_list"] for store in catalogue["store"]] == [int(has_full_list)] * 2
    assert variants["B"]["first_full_list"] == (1 if has_full_list else None)
    assert variants["0a1b2c3d-M"]["first_full_list"] == int(has_full_list)
    assert [external_id for external_id, row in variants.items() if row["is_manual"]] == ["0a1b2c3d-M"]
    assert (variants["B"]["price"], variants["C"]["sold_out"], catalogue["store"][0]["time_zone"]) == (None, True, None)


def test_export_gives_no_access_to_files_or_images_outside_archive(harness):
    harness.import_products({"id": "X", "image": create_tiny_image(7)}, retailer="Other")
    outside_path = harness.write_file("outside.jpg", create_tiny_image(8))
    products = FIRST_FORMAT_PRODUCTS.format(
        outside_path=outside_path, other_hash=compute_image_hash(create_tiny_image(7))
    )
    summary = harness.import_feed("products", build_first_format_export(products, ""))
    assert count_images(harness.site) == (2, 2)
    assert [note.location for note in summary.notes][:4] == ["A", "A", "B", "pictures/text.jpg"]
    assert len(dump_catalogue(harness.site)["colourway_image"]) == 3
