"""Real exports, unmodified except that their image URLs point to a local server."""

import re

import pytest
from sqlalchemy import func, select

from search.catalogue.tables import ColourwayImage, Product, Store, Variant
from search.geo.opening_hours import OpenStatus, get_opening_state
from tests.support.feeds import FILE_ENCODERS, parse_csv, read_feed_file
from tests.support.images import render_product_image
from tests.support.servers import run_http_server


def respond_with_unique_image(request):
    return 200, {}, render_product_image("red-dress") + request.path.encode()


@pytest.mark.parametrize(
    ("file_name", "product_count", "variant_count", "sold_out_count", "image_count", "rejected_count"),
    [
        ("shopify-apparel.csv", 20, 22, 0, 20, 0),
        ("shopify-variants.csv", 25, 96, 35, 55, 0),
        ("woocommerce.csv", 13, 18, 0, 17, 0),
        ("google-products.xml", 4, 5, 1, 8, 1),
    ],
)
def test_product_sample_is_imported_with_expected_counts(
    harness, data_directory, file_name, product_count, variant_count, sold_out_count, image_count, rejected_count
):
    with run_http_server(respond_with_unique_image) as (url, _):
        original_content = (data_directory / "feeds" / file_name).read_bytes()
        content = re.sub(rb"https?://(?!base\.google\.com)", f"{url}/".encode(), original_content)
        feed = read_feed_file("products", harness.write_file(file_name, content))
        assert all(re.match(rf"{url}/|$", row.image_source) for _, row in feed.records)
        summary = harness.import_feed("products", content)
    assert (summary.counts, len(summary.rejected)) == ({"added": variant_count}, rejected_count)
    columns = (Product.id, func.nullif(Variant.sold_out, False), ColourwayImage.image_hash.distinct())
    with harness.site.database.read_transaction() as session:
        counts = [session.scalar(select(func.count(column))) for column in columns]
    assert counts == [product_count, sold_out_count, image_count]


def test_store_sample_is_imported_with_time_zones_and_hours(harness, data_directory):
    summary = harness.import_feed("stores", (data_directory / "feeds" / "helsinki-shops.csv").read_bytes())
    assert (summary.counts, summary.rejected, summary.notes) == ({"added": 117}, [], [])
    with harness.site.database.read_transaction() as session:
        stores = session.scalars(select(Store)).all()
    assert {store.time_zone for store in stores} == {"Europe/Helsinki"}
    assert sum(get_opening_state(store).status != OpenStatus.UNKNOWN for store in stores) == 60
    assert sum(store.name == "Acme" for store in stores) == 1


@pytest.mark.parametrize(
    ("kind", "file_name"),
    [
        ("products", "shopify-apparel.csv"),
        ("products", "shopify-variants.csv"),
        ("products", "woocommerce.csv"),
        ("stores", "helsinki-shops.csv"),
    ],
)
def test_sample_records_are_independent_of_file_encoding(harness, data_directory, kind, file_name):
    path = data_directory / "feeds" / file_name
    expected = [record for _, record in read_feed_file(kind, path).records]
    for encoder_name, encode in FILE_ENCODERS.items():
        content = encode(parse_csv(path.read_text("utf-8-sig")))
        feed = read_feed_file(kind, harness.write_file("encoded", content))
        assert [record for _, record in feed.records] == expected, encoder_name
