"""Sizes and currencies as filters, and the notes on parameters without effect, through the engine and the API."""

from dataclasses import replace

import pytest
from sqlalchemy import update

from indexer.pipeline.build import build_index
from models.taxonomy import Attributes, Category
from search.catalogue.database import CacheScope
from search.catalogue.tables import Retailer, Store, Variant
from search.query.features import ProductRef, QueryFeatures
from search.query.parameters import SearchQuery
from tests.support.images import render_product_image
from tests.support.site import ORIGIN, SiteHarness, get_ids
from webapp.app import create_app

SEARCH_URL = "/api/v1/search"
DESIGN_BY_TITLE = {"Dress": "red-dress", "Trousers": "black-trousers", "Shoes": "brown-shoes", "Bag": "orange-bag"}
SIZES_BY_PRODUCT = {
    "dress-letters": ["XL", "Medium", "S"],
    "dress-range": ["38/40"],
    "dress-eu": ["EU 38"],
    "dress-uk": ["38"],
    "dress-both": ["M (38)"],
    "dress-list": ["40, 36, 38"],
    "dress-pair": ["S/M", "XXXXL"],
    "trousers-waist": ["W32 L34"],
    "trousers-letters": ["M"],
    "shoes-half": ["9½"],
    "shoes-eu": ["41", "38"],
    "bag-plain": [""],
    "bag-one": ["O/S"],
}
SHOES_AND_BAGS = {"shoes-half", "shoes-eu", "bag-plain", "bag-one"}
CLOTHING_IN_M = {"dress-letters", "dress-both", "dress-pair", "trousers-letters"}


def build_row(product_id, size="", **columns):
    title = product_id.split("-")[0].title()
    row = {"id": f"{product_id} {size}".strip(), "item_group_id": product_id, "title": title, "size": size}
    return row | {"image": render_product_image(DESIGN_BY_TITLE[title]), **columns}


def update_rows(harness, statement):
    with harness.site.database.write_transaction(invalidates=CacheScope.ALL) as session:
        session.execute(statement)


@pytest.fixture(scope="module")
def sized_harness(tmp_path_factory):
    """Acme is 1 km away with prices of 50 EUR, and Nord 10 km away with one dress at 199 SEK."""
    harness = SiteHarness(tmp_path_factory.mktemp("sized"))
    harness.import_stores(centre=1)
    harness.import_products(
        *(build_row(name, size, price="50 EUR") for name, sizes in SIZES_BY_PRODUCT.items() for size in sizes)
    )
    harness.import_stores("Nord", north=10)
    harness.import_products(build_row("dress-nord", "L", price="199 SEK"), retailer="Nord")
    update_rows(harness, update(Variant).filter_by(external_id="dress-uk 38").values(size_system="UK"))
    build_index(harness.site)
    return harness


@pytest.fixture(scope="module")
def client(sized_harness):
    return create_app(sized_harness.site, sized_harness.engine).test_client()


def load_features(harness, *product_ids):
    """Return the features of a photo that shows these products."""
    features = [harness.engine.load_product_features(ProductRef(product_id)) for product_id in product_ids]
    return QueryFeatures(features[0].feature_space, [part.garments[0] for part in features], 0)


def search_like(harness, product_id, **query_fields):
    return harness.engine.search(load_features(harness, product_id), SearchQuery(**query_fields))


@pytest.mark.parametrize("method", ["fused", "words"])
@pytest.mark.parametrize(
    ("size", "expected_sizes"),
    [
        (
            "38",
            {
                "dress-range": ["38/40"],
                "dress-eu": ["EU 38"],
                "dress-uk": ["38"],
                "dress-both": ["M (38)"],
                "dress-list": ["38"],
                "shoes-eu": ["38"],
            },
        ),
        ("40", {"dress-range": ["38/40"], "dress-list": ["40"]}),
        (
            "m",
            {"dress-letters": ["Medium"], "dress-both": ["M (38)"], "dress-pair": ["S/M"], "trousers-letters": ["M"]},
        ),
        ("4XL", {"dress-pair": ["XXXXL"]}),
        ("32/34", {"trousers-waist": ["W32 L34"]}),
        ("one size", {"bag-one": ["O/S"]}),
        ("XS", {}),
    ],
)
def test_size_matches_covered_sizes_and_shows_the_retailers_label(sized_harness, method, size, expected_sizes):
    results = search_like(sized_harness, "dress-eu", size=size, method=method).results
    assert {result.external_id: result.offers[0].sizes for result in results} == expected_sizes


def test_size_system_from_the_feed_counts(sized_harness):
    product_ids = get_ids(search_like(sized_harness, "dress-eu", size="EU 38").results)
    assert "dress-eu" in product_ids
    assert "dress-uk" not in product_ids


def test_sizes_are_listed_once_and_in_order(sized_harness):
    response = search_like(sized_harness, "dress-eu", attributes=Attributes(Category.DRESS))
    sizes = {result.external_id: result.offers[0].sizes for result in response.results}
    assert (sizes["dress-letters"], sizes["dress-list"]) == (["S", "Medium", "XL"], ["36", "38", "40"])
    assert response.size_choices == ["S", "M", "L", "XL", "4XL", "36", "EU 38", "UK 38", "40"]
    assert search_like(sized_harness, "dress-eu", size="XL").size_choices == ["S", "M", "XL"]
    assert sized_harness.engine.get_product_detail(ProductRef("dress-list")).stores[0].sizes == ["36", "38", "40"]


@pytest.mark.parametrize("product_id", ["shoes-eu", "bag-one"])
def test_clothing_size_keeps_shoes_and_bags_and_still_excludes_other_clothing(sized_harness, product_id):
    response = search_like(sized_harness, product_id, size="M", position=ORIGIN)
    assert set(get_ids(response.results)) == SHOES_AND_BAGS | CLOTHING_IN_M
    assert response.results[0].title.lower() in product_id
    assert response.filter_notes == ["Size M doesn't apply to shoes and bags, so it had no effect on them."]


def test_size_applies_by_each_results_region_if_the_garment_is_unknown(sized_harness):
    features = load_features(sized_harness, "shoes-eu")
    features = replace(features, garments=[replace(features.garments[0], region=None)])
    results = sized_harness.engine.search(features, SearchQuery(size="M")).results
    assert set(get_ids(results)) == SHOES_AND_BAGS | CLOTHING_IN_M


def test_size_applies_to_each_part_of_an_outfit(sized_harness):
    features = load_features(sized_harness, "trousers-waist", "shoes-eu", "bag-one")
    response = sized_harness.engine.search(features, SearchQuery(size="M", outfit=True, limit=1))
    expected_titles = ["Trousers", "Shoes", "Bag"]
    assert [part.results[0].title for part in response.outfit] == expected_titles
    assert [result.title for result in response.single_store.results] == expected_titles
    assert response.results[0].external_id == "trousers-letters"


def test_shoe_size_filters_similar_products(client):
    results = client.post(SEARCH_URL, data={"like": "shoes-eu", "size": "9.5"}).json["results"]
    assert [(result["id"], result["offers"][0]["sizes"]) for result in results] == [("shoes-half", ["9½"])]


@pytest.mark.parametrize(
    ("fields", "expected_currency", "expected_excluded", "expected_prices"),
    [
        ({"min_price": 100}, "EUR", ["SEK"], set()),
        ({"max_price": 500}, "EUR", ["SEK"], {50}),
        ({"max_price": 500, "currency": "SEK"}, "SEK", ["EUR"], {199}),
        ({"max_price": 500, "currency": "USD"}, "USD", ["EUR", "SEK"], set()),
        ({"max_price": 500, "lat": 60.17, "lon": 24.94, "radius_km": 5}, "EUR", [], {50}),
        ({"max_price": 500, "lat": 60.26, "lon": 24.94, "radius_km": 5}, "SEK", [], {199}),
        ({}, None, [], {50, 199}),
    ],
)
def test_price_limit_is_compared_in_one_stated_currency(
    client, fields, expected_currency, expected_excluded, expected_prices
):
    body = client.post(SEARCH_URL, data={"like": "dress-eu", **fields}).json
    assert (body["price_currency"], body["excluded_currencies"]) == (expected_currency, expected_excluded)
    assert {result["price"] for result in body["results"]} == expected_prices
    assert len(body["filter_notes"]) == bool(expected_excluded)
    if expected_excluded == ["SEK"]:
        assert body["notes"][-1].endswith("offers in SEK were left out, from Nord.")


@pytest.mark.parametrize(
    ("fields", "expected_subjects"),
    [
        ({"radius_km": 25}, ["radius"]),
        ({"distance_weight": 1, "currency": "EUR"}, ["distance weight", "currency"]),
        ({"radius_km": 25, "distance_weight": 1, "lat": 60.17, "lon": 24.94}, []),
    ],
)
def test_parameter_without_effect_gets_a_note(client, fields, expected_subjects):
    notes = client.post(SEARCH_URL, data={"like": "dress-eu", **fields}).json["notes"]
    assert [note.split(" had no effect")[0] for note in notes] == [f"The {name}" for name in expected_subjects]


@pytest.mark.parametrize(
    "columns",
    [
        {"time_zone": "localtime", "hours": "24/7"},
        {"time_zone": "../etc", "hours": "24/7"},
        {"time_zone": "Europe/Helsinki", "hours": "whenever (ask"},
        {"time_zone": None, "hours": None},
    ],
)
def test_invalid_stored_hours_fail_no_search(sized_harness, client, columns):
    update_rows(sized_harness, update(Store).filter_by(code="north").values(columns))
    form = {"like": "dress-eu", "lat": 60.17, "lon": 24.94}
    assert client.post(SEARCH_URL, data=form | {"open_now": True}).status_code == 200
    assert "dress-nord" in [result["id"] for result in client.post(SEARCH_URL, data=form).json["results"]]
    assert client.get("/product?id=dress-nord").status_code == 200


def test_suspended_retailer_leaves_every_public_route_at_once(sized_harness, client):
    def mentions_retailer():
        responses = [
            client.post(SEARCH_URL, data={"like": "dress-eu"}),
            client.post(SEARCH_URL, data={"like": "dress-eu", "max_price": 500}),
            client.post(SEARCH_URL, data={"like": "dress-eu", "lat": 60.3, "lon": 24.94, "radius_km": 1}),
            client.post(SEARCH_URL, data={"like": "dress-nord", "currency": "SEK", "max_price": 1}),
            client.post("/api/v1/product", data={"id": "dress-nord"}),
            client.get("/product?id=dress-nord"),
        ]
        return [
            response.status_code == 200 and ("Nord" in response.text or "SEK" in response.text)
            for response in responses
        ]

    assert all(mentions_retailer())
    update_rows(sized_harness, update(Retailer).filter_by(name="Nord").values(approved=False, suspended=True))
    mentions = mentions_retailer()
    update_rows(sized_harness, update(Retailer).filter_by(name="Nord").values(approved=True, suspended=False))
    assert not any(mentions)
