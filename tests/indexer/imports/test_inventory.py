import pytest

from indexer.feeds.errors import FeedError
from search.catalogue.tables import Offer, Store, Variant
from tests.support.image_host import create_tiny_image

ROW_A = {"id": "A", "image": create_tiny_image(1)}
ROW_B = {"id": "B", "image": create_tiny_image(2)}


def test_stock_import_requires_stores_and_rejects_unknown_ids(harness, load_column):
    harness.import_products(ROW_A, ROW_B)
    with pytest.raises(FeedError, match="no stores yet"):
        harness.import_stock(("A", "a", 1))
    harness.import_stores(a=1)
    summary = harness.import_stock(("A", "a", 1), ("B", "a", 2), ("C", "a", 1), ("A", "b", 1), retailer="ACME")
    assert summary.counts == {"added": 2}
    unknown_variant, unknown_store = summary.rejected
    assert "'C'" in unknown_variant.reason
    assert "'b'" in unknown_store.reason
    assert harness.import_stock(("A", "a", 9), full=True).counts == {"updated": 1, "withdrawn": 1}
    assert load_column(Offer.quantity) == [9]


def test_stock_feed_without_valid_rows_is_no_full_list(harness, load_column):
    harness.import_stores(a=1)
    harness.import_products(ROW_A)
    assert len(harness.import_stock(("typo", "a", 1), full=True).rejected) == 1
    assert load_column(Store.last_full_list) == [0]


def test_sku_of_listed_variant_has_precedence_over_id_of_withdrawn_variant(harness, load_column):
    harness.import_stores(a=1)
    harness.import_products(ROW_A)
    harness.import_products({**ROW_B, "sku": "A"}, full=True, confirmed=True)
    harness.import_stock(("A", "a", 4))
    assert load_column(Variant.external_id, Variant.id == Offer.variant_id) == ["B"]
