"""The department, brand, category and colour that a feed states, as filters and in results."""

from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import update

from indexer.pipeline.build import build_index
from models.taxonomy import DEPARTMENT_BY_CODE, Attributes, Category, Department, Region
from search.catalogue.database import CacheScope
from search.catalogue.tables import Product
from search.engine import SearchEngine
from search.index.index import SearchIndex
from search.query.features import ProductRef, QueryFeatures
from search.query.parameters import SearchQuery
from tests.support.images import render_product_image
from tests.support.site import ORIGIN, SiteHarness, get_ids
from webapp.app import create_app
from webapp.cli.search import search_command

SEARCH_URL = "/api/v1/search"
FEED_COLUMNS_BY_PRODUCT = {
    "a": {"title": "Tee", "gender": "female", "color": "Musta", "brand": "Aava"},
    "b": {"title": "Tee", "gender": "female", "color": "Green"},
    "c": {"title": "Polo", "gender": "male", "color": "Schwarz"},
    "d": {"title": "Black tee", "gender": "female", "age_group": "kids"},
    "e": {"title": "Polo", "age_group": "toddler", "color": "Green"},
    "f": {"title": "Tee", "gender": "unisex", "color": "Vihreä"},
    "g": {"title": "Polo", "color": "Kermit"},
}
"""They all show the same green T-shirt, and so share one index row."""
DEPARTMENT_BY_PRODUCT = {"a": "women", "b": "women", "c": "men", "d": "kids", "e": "kids", "f": "unisex", "g": None}
IDS_BY_FILTER_VALUE = {
    None: "abcdefg",
    Department.WOMEN: "abfg",
    Department.MEN: "cfg",
    Department.KIDS: "de",
    Department.UNISEX: "abcfg",
    Category.T_SHIRT: "abdf",
    Category.POLO: "ceg",
    "black": "acd",
    "musta": "acd",
    "Grün": "befg",
    "kermit": "g",
}


@pytest.fixture(scope="module")
def labelled_harness(tmp_path_factory):
    """Kids' products are in stock at the store "far", and all others at "near"."""
    harness = SiteHarness(tmp_path_factory.mktemp("labelled"))
    image = render_product_image("green-tee")
    harness.import_stores(near=1, far=9)
    harness.import_products(*({"id": name, "image": image, **row} for name, row in FEED_COLUMNS_BY_PRODUCT.items()))
    stock_rows = [(name, "far" if value == "kids" else "near", 1) for name, value in DEPARTMENT_BY_PRODUCT.items()]
    harness.import_stock(*stock_rows, full=True)
    build_index(harness.site)
    return harness


@pytest.fixture(scope="module")
def photo_features(labelled_harness):
    return replace(labelled_harness.engine.load_product_features(ProductRef("a")), source_product_id=None)


@pytest.fixture(scope="module")
def client(labelled_harness):
    return create_app(labelled_harness.site, labelled_harness.engine).test_client()


def join_ids(response):
    return "".join(sorted(result["id"] for result in response.json["results"]))


@given(
    department=st.none() | st.sampled_from(Department),
    category=st.sampled_from([None, Category.T_SHIRT, Category.POLO]),
    colour=st.sampled_from([None, "black", "musta", "Grün", "kermit"]),
    method=st.sampled_from(["fused", "words"]),
    limit=st.sampled_from([1, 24]),
)
def test_filters_equal_brute_force_for_products_that_share_an_image(
    labelled_harness, photo_features, department, category, colour, method, limit
):
    query = SearchQuery(
        department=department, attributes=Attributes(category), colour=colour, method=method, limit=limit
    )
    expected_ids = set.intersection(*(set(IDS_BY_FILTER_VALUE[value]) for value in (department, category, colour)))
    actual_ids = set(get_ids(labelled_harness.engine.search(photo_features, query).results))
    assert actual_ids <= expected_ids
    assert len(actual_ids) == min(limit, len(expected_ids))


def test_result_and_detail_have_the_stated_labels(labelled_harness, photo_features, client):
    response = labelled_harness.engine.search(photo_features, SearchQuery())
    results = {result.external_id: result for result in response.results}
    assert {name: result.department for name, result in results.items()} == DEPARTMENT_BY_PRODUCT
    assert [results[name].brand for name in "ab"] == ["Aava", None]
    assert [results[name].description for name in "acg"] == ["black t-shirt", "black polo", "green polo"]

    details = [client.post("/api/v1/product", data={"id": name}).json for name in "ag"]
    assert [(detail["brand"], detail["department"]) for detail in details] == [("Aava", "women"), (None, None)]


def test_department_applies_to_nearest_match_and_single_store(labelled_harness, photo_features):
    query = SearchQuery(position=ORIGIN, department=Department.KIDS, outfit=True)
    single_store = labelled_harness.engine.search(photo_features, query).single_store
    nearest_match = labelled_harness.engine.search(photo_features, replace(query, radius_km=2)).nearest_match
    for result in (*single_store.results, nearest_match):
        assert (result.department, result.offers[0].store_code) == ("kids", "far")


def test_image_suggests_only_the_departments_that_the_feed_omits(labelled_harness, photo_features, monkeypatch):
    men_code = DEPARTMENT_BY_CODE.index(Department.MEN)
    monkeypatch.setattr(SearchIndex, "get_department_codes", lambda _, rows: np.full(len(rows), men_code))
    engine = SearchEngine(labelled_harness.site)
    assert set(get_ids(engine.search(photo_features, SearchQuery(department=Department.WOMEN)).results)) == set("abf")
    assert [engine.get_product_detail(ProductRef(name)).department for name in "ag"] == ["women", "men"]


@pytest.mark.parametrize(
    ("product_id", "department", "expected_ids"),
    [("a", "", "bfg"), ("c", "", "fg"), ("d", "", "e"), ("f", "", "abcg"), ("g", "", "abcdef"), ("a", " KIDS", "de")],
)
def test_more_like_this_stays_in_the_products_department(client, product_id, department, expected_ids):
    response = client.post(SEARCH_URL, data={"like": product_id, "department": department})
    token_response = client.post(SEARCH_URL, data={"token": response.json["token"], "department": department})
    assert join_ids(response) == join_ids(token_response) == expected_ids


@pytest.mark.parametrize("department", ["ladies", "unisex"])
def test_unknown_department_is_rejected(client, department):
    response = client.post(SEARCH_URL, data={"like": "a", "department": department})
    assert (response.status_code, response.json["code"]) == (422, "invalid_query")
    assert response.json["error"] == f"The department must be women, men or kids, not '{department}'."


def test_command_stays_in_the_department_and_prints_the_brand(labelled_harness):
    result = CliRunner().invoke(search_command, ["--like", "b"], env=labelled_harness.environment)
    assert "Tee (a) · Aava · Musta" in result.output
    assert "(c)" not in result.output


def test_token_payload_without_optional_fields_is_read(photo_features):
    features = QueryFeatures.from_token_payload(replace(photo_features, source_product_id=7).to_token_payload()[:5])
    assert (features.source_product_id, features.has_no_clothes) == (7, False)


def test_product_features_have_the_stated_category_even_after_a_change_of_region(labelled_harness):
    def set_region(region):
        with labelled_harness.site.database.write_transaction(invalidates=CacheScope.ALL) as session:
            session.execute(update(Product).filter_by(external_id="c").values(region=region))

    set_region(Region.OUTERWEAR)
    (garment,) = labelled_harness.engine.load_product_features(ProductRef("c")).garments
    set_region(Region.TOP)
    assert (garment.region, garment.attributes.category) == (Region.OUTERWEAR, Category.POLO)
