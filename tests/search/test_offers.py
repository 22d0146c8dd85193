"""Prices, opening hours and stock: as filters, in results, and in the product detail."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select, update

from indexer.pipeline.build import build_index
from models.taxonomy import Department, Region
from search.catalogue.database import CacheScope
from search.catalogue.tables import Offer, Retailer, Variant, get_utc_now
from search.errors import NotFoundError, QueryError
from search.index.inverted_file import InvertedFile
from search.inventory.cache import InventoryCache
from search.inventory.offer_filter import OfferFilter
from search.inventory.offers import OfferTable
from search.inventory.outlets import OutletTable
from search.query.features import ProductRef, QueryFeatures
from search.query.parameters import SearchQuery
from search.ranking.scoring import compute_signals
from tests.support.images import encode_image, open_image, render_product_image
from tests.support.site import ORIGIN, SiteHarness, get_ids

STORES_CSV = """store_code,name,latitude,longitude,hours,phone
closed,Closed,60.179,24.94,Mo-Su off,
no-hours,No hours,60.197,24.94,,
open,Open,60.260,24.94,24/7,+358 9 000
"""
STOCK_CSV = """id,store_code,quantity,price,sale_price
red-S,closed,5,,
red-M,closed,5,,
red-M,no-hours,5,,
red-M,open,5,,44.00
red-S,open,5,300 SEK,
blue-M,closed,5,,
tee,closed,5,,
tee,open,5,,
trousers,open,5,,
trousers,no-hours,5,,
"""
RED_DRESS = render_product_image("red-dress")
ROTATED_RED_DRESS = encode_image(open_image(RED_DRESS).rotate(3, fillcolor="white"))


def import_catalogue(harness):
    def build_dress_row(colour, size, **columns):
        row = {"id": f"{colour}-{size}", "item_group_id": "dress", "color": colour, "size": size, "gender": "female"}
        return row | {"image": render_product_image(f"{colour}-dress"), **columns}

    expired_sale = {"sale_price": "1 EUR", "sale_price_effective_date": "2001-01-01/2001-02-01"}
    second_image = harness.write_image(ROTATED_RED_DRESS)
    harness.import_feed("stores", STORES_CSV)
    harness.import_products(
        build_dress_row("red", "S", price="50 EUR", sale_price="30 EUR", additional_image_link=second_image),
        build_dress_row("red", "M", price="80 EUR", **expired_sale),
        build_dress_row("blue", "M", price="10 EUR"),
        {"id": "tee", "image": render_product_image("green-tee")},
        {"id": "trousers", "image": render_product_image("black-trousers"), "price": "60 EUR", "gender": "unisex"},
    )
    harness.import_feed("stock", STOCK_CSV, full=True)


def summarize_offers(offers):
    return [(offer.store_code, offer.sizes, offer.price, offer.regular_price, offer.currency) for offer in offers]


@pytest.fixture(scope="module")
def priced_harness(tmp_path_factory):
    """A read-only site with the catalogue above, and its index."""
    harness = SiteHarness(tmp_path_factory.mktemp("priced"))
    import_catalogue(harness)
    build_index(harness.site)
    return harness


@pytest.fixture
def preindexed_harness(harness, priced_harness):
    """An empty site with the index of `priced_harness`. Index keys are content hashes, so they fit any database."""
    harness.site.paths.home.mkdir(exist_ok=True)
    shutil.copy(priced_harness.site.paths.index_file, harness.site.paths.index_file)
    return harness


@pytest.fixture(scope="module")
def search_red_dress(priced_harness):
    features = priced_harness.engine.extract_photo_features(RED_DRESS, SearchQuery())
    return lambda **fields: priced_harness.engine.search(features, SearchQuery(**{"position": ORIGIN, **fields}))


@pytest.fixture(scope="module")
def two_retailer_offers(tmp_path_factory):
    """The offers of two retailers. The second one's prices have no currency."""
    harness = SiteHarness(tmp_path_factory.mktemp("two-retailers"))
    import_catalogue(harness)
    row = {"id": "tee", "size": "M", "price": "20", "image": render_product_image("green-tee")}
    harness.import_products(row, retailer="Other")
    with harness.site.database.read_transaction() as session:
        inventory = InventoryCache(harness.site.paths.inventory_cache_file).refresh(session)
        return OfferTable(inventory, OutletTable(session), timedelta(days=1))


@pytest.mark.usefixtures("database_url")
def test_offer_on_sale_has_sale_price_and_regular_price(preindexed_harness):
    import_catalogue(preindexed_harness)
    (result,) = preindexed_harness.search_photo(RED_DRESS, position=ORIGIN, limit=1)
    assert (result.price, result.regular_price, result.store_count) == (30, 50, 3)
    assert summarize_offers(result.offers) == [
        ("closed", ["S", "M"], 30, 50, "EUR"),
        ("no-hours", ["M"], 80, None, "EUR"),
        ("open", ["S", "M"], 44, 80, "EUR"),
    ]


@pytest.mark.parametrize(
    ("filters", "expected_offers"),
    [
        ({"max_price": 30}, [("closed", ["S"], 30, 50, "EUR")]),
        ({"max_price": 50, "size": "M"}, [("open", ["M"], 44, 80, "EUR")]),
        ({"max_price": 40, "size": "M"}, []),
        ({"max_price": 40, "open_now": True}, []),
        ({"max_price": 0}, []),
        ({"min_price": 100}, []),
        ({"min_price": 100, "currency": "EUR"}, []),
        ({"min_price": 100, "currency": "SEK", "method": "words"}, [("open", ["S"], 300, None, "SEK")]),
        ({"open_now": True, "size": "M", "position": None}, [("open", ["M"], 44, 80, "EUR")]),
        ({"open_now": True, "radius_km": 5}, []),
    ],
)
def test_price_size_and_opening_filters_apply_to_the_same_offer(search_red_dress, filters, expected_offers):
    results = search_red_dress(colour="red", **filters).results
    assert summarize_offers(offer for result in results for offer in result.offers) == expected_offers


@given(
    min_price=st.integers(0, 90),
    range_width=st.integers(0, 90),
    open_now=st.booleans(),
    department=st.none() | st.sampled_from(Department),
)
def test_filters_keep_exactly_the_departments_products_with_an_offer_in_range(
    search_red_dress, min_price, range_width, open_now, department
):
    max_price = min_price + range_width
    prices_by_product = {"dress": [44] if open_now else [10, 30, 44, 80], "trousers": [60]}
    excluded_ids = {Department.MEN: {"dress"}, Department.KIDS: {"dress", "trousers"}}.get(department, set())
    expected_ids = {
        external_id
        for external_id, prices in prices_by_product.items()
        if external_id not in excluded_ids and any(min_price <= price <= max_price for price in prices)
    }
    results = search_red_dress(
        min_price=min_price, max_price=max_price, open_now=open_now, department=department
    ).results
    assert set(get_ids(results)) == expected_ids
    assert all(min_price <= offer.price <= max_price for result in results for offer in result.offers)


def test_offers_report_open_status(search_red_dress):
    assert [offer.open_status for offer in search_red_dress().results[0].offers] == ["closed", "unknown", "open"]


def test_max_stores_limits_offers_but_not_store_count(search_red_dress):
    result = search_red_dress(max_stores=1).results[0]
    assert (len(result.offers), result.store_count) == (1, 3)


def test_title_comes_from_a_variant_at_a_listed_store(preindexed_harness):
    harness = preindexed_harness
    harness.import_stores(near=1, far=9)
    harness.import_products(
        *({"id": size, "item_group_id": "dress", "size": size, "image": RED_DRESS} for size in "SM")
    )
    harness.import_stock(("S", "far", 1), ("M", "near", 1), full=True)
    titles = [harness.search_photo(RED_DRESS, position=ORIGIN, max_stores=count)[0].title for count in (1, 2)]
    assert titles == ["M", "S"]


def test_rerank_depth_grows_when_colourways_share_an_image(preindexed_harness, monkeypatch):
    reranked_rows = []
    traversals = []
    score_all = InvertedFile.score_all

    def record_reranked_rows(index, query, listing_table, listing_indices):
        reranked_rows.append(set(listing_table.rows[listing_indices]))
        return compute_signals(index, query, listing_table, listing_indices)

    def record_traversal(inverted_file, histogram):
        traversals.append(histogram)
        return score_all(inverted_file, histogram)

    monkeypatch.setattr("search.ranking.rerank.MIN_RERANK_DEPTH", 4)
    monkeypatch.setattr("search.ranking.rerank.compute_signals", record_reranked_rows)
    monkeypatch.setattr(InvertedFile, "score_all", record_traversal)
    rows = [
        {"id": f"{name}{colour}", "item_group_id": name, "color": colour, "image": render_product_image(name)}
        for name in ("red-dress", "blue-dress", "green-tee")
        for colour in "abcde"
    ]
    preindexed_harness.import_products(*rows)

    assert get_ids(preindexed_harness.search_photo(RED_DRESS, limit=1)) == ["red-dress"]
    assert len(reranked_rows[-1]) > 1
    assert get_ids(preindexed_harness.search_photo(RED_DRESS, limit=1, method="words")) == ["red-dress"]
    assert len(traversals) == 1


@pytest.mark.parametrize(
    ("size", "currencies", "expected_mask"),
    [
        (None, (), [True, True]),
        ("Small", (), [True, False]),
        ("46", (), [False, False]),
        ("M", ("SEK", None), [False, True]),
        ("S", ("SEK",), [True, False]),
    ],
)
def test_retailer_without_requested_size_or_currency_is_ineligible(
    two_retailer_offers, size, currencies, expected_mask
):
    offer_filter = OfferFilter(two_retailer_offers, SearchQuery(size=size), datetime.now(UTC), currencies=currencies)
    assert offer_filter.find_eligible_retailers().tolist() == expected_mask


def test_open_now_filter_applies_to_retailer_without_reported_stock(preindexed_harness):
    preindexed_harness.import_feed("stores", STORES_CSV)
    preindexed_harness.import_products({"id": "dress", "image": RED_DRESS, "price": "20 EUR"})
    (result,) = preindexed_harness.search_photo(RED_DRESS, open_now=True, max_price=20)
    assert [(offer.store_code, offer.confirmed_at) for offer in result.offers] == [("open", None)]


def test_confirmed_at_is_the_oldest_among_an_offers_sizes(preindexed_harness):
    import_catalogue(preindexed_harness)
    with preindexed_harness.site.database.write_transaction(invalidates=CacheScope.ALL) as session:
        variant_id = select(Variant.id).filter_by(external_id="red-S").scalar_subquery()
        confirmed_at = get_utc_now() - timedelta(days=3)
        session.execute(update(Offer).filter_by(variant_id=variant_id).values(confirmed_at=confirmed_at))
    offers = preindexed_harness.search_photo(RED_DRESS, position=ORIGIN)[0].offers
    assert [(datetime.now(UTC) - offer.confirmed_at).days for offer in offers] == [3, 0, 3]


def test_nearest_match_is_reported_when_no_good_match_is_in_range(search_red_dress):
    response = search_red_dress(radius_km=0.5, colour="red", max_price=50, size="M")
    (offer,) = response.nearest_match.offers
    assert (response.results, response.nearest_match.external_id, offer.store_code) == ([], "dress", "open")
    assert "The nearest good match is 10 km away, at Open." in response.notes[0]
    assert search_red_dress(radius_km=0.5).nearest_match.offers[0].store_code == "closed"
    assert search_red_dress().nearest_match is None
    assert search_red_dress(radius_km=0.5, size="XXL").nearest_match is None


def test_nearest_match_is_found_when_more_similar_products_are_further_away(preindexed_harness, monkeypatch):
    monkeypatch.setattr("search.executor.GOOD_MATCH_SEARCH_DEPTH", 2)
    harness = preindexed_harness
    harness.import_stores(near=3, far=30)
    identical_rows = [{"id": external_id, "image": RED_DRESS} for external_id in "abc"]
    harness.import_products(*identical_rows, {"id": "d", "image": ROTATED_RED_DRESS})
    harness.import_stock(*((external_id, "far", 1) for external_id in "abc"), ("d", "near", 1), full=True)
    response = harness.engine.search_photo("", RED_DRESS, SearchQuery(position=ORIGIN, radius_km=1))
    assert response.nearest_match.external_id == "d"


def test_single_store_has_most_garments_even_if_it_is_not_the_nearest(priced_harness):
    engine = priced_harness.engine
    tee = engine.extract_photo_features(render_product_image("green-tee"), SearchQuery())
    trousers = engine.extract_photo_features(render_product_image("black-trousers"), SearchQuery())
    outfit = QueryFeatures(tee.feature_space, [tee.garments[0], trousers.garments[0]], 0)

    single_store = engine.search(outfit, SearchQuery(position=ORIGIN, outfit=True, limit=1, max_stores=1)).single_store
    assert sorted(single_store.garment_indices) == [0, 1]
    offered = {(result.external_id, *(offer.store_code for offer in result.offers)) for result in single_store.results}
    assert offered == {("tee", "open"), ("trousers", "open")}
    assert engine.search(outfit, SearchQuery(position=ORIGIN, outfit=True, radius_km=0.5)).single_store is None


def test_product_detail_lists_every_store_nearest_first(priced_harness):
    product = priced_harness.engine.get_product_detail(ProductRef("trousers"), ORIGIN)
    assert [(store.store_code, store.availability, store.phone) for store in product.stores] == [
        ("closed", "out_of_stock", None),
        ("no-hours", "in_stock", None),
        ("open", "in_stock", "+358 9 000"),
    ]


def test_product_detail_matches_retailer_and_colour_case_insensitively(priced_harness):
    product = priced_harness.engine.get_product_detail(ProductRef("dress", "acme", "Blue"))
    assert (product.price, [colourway.colour for colourway in product.colourways]) == (10, ["red", "blue"])
    assert product.page_url == "/product?id=dress&retailer=Acme&colour=blue"


def test_product_features_use_the_region_that_the_retailer_states(harness):
    harness.import_products({"id": "mislabelled", "title": "Skirt", "image": render_product_image("green-tee")})
    build_index(harness.site)
    assert harness.engine.load_product_features(ProductRef("mislabelled")).garments[0].region == Region.SKIRT


def test_product_detail_requires_one_listed_product_of_an_approved_retailer(preindexed_harness):
    harness = preindexed_harness
    tee_row = {"id": "tee", "image": render_product_image("green-tee")}
    import_catalogue(harness)
    harness.import_products(tee_row, retailer="Other")
    with pytest.raises(QueryError, match="Name the retailer"):
        harness.engine.get_product_detail(ProductRef("tee"))
    assert harness.engine.get_product_detail(ProductRef("tee", "Other")).stores == []

    harness.import_products(tee_row, full=True, confirmed=True)
    with harness.site.database.write_transaction(invalidates=CacheScope.ALL) as session:
        session.execute(update(Retailer).filter_by(name="Other").values(approved=False))
    for hidden_product in (ProductRef("tee", "Other"), ProductRef("dress")):
        with pytest.raises(NotFoundError):
            harness.engine.get_product_detail(hidden_product)
