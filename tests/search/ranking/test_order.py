"""The order that a shopper expects, with the default encoder: the right kind, adults' before children's."""

import pytest

from indexer.demo.synthetic.designs import GarmentDesign
from indexer.demo.synthetic.rendering import render_query_photo, render_studio_image
from indexer.pipeline.build import build_index
from models.inference.checkpoints import SIGLIP_MODEL
from models.taxonomy import Department
from search.query.parameters import SearchQuery
from search.site import Site
from tests.support.images import encode_image
from tests.support.site import SiteHarness, get_ids

PRODUCTS = {
    "blue-hoodie": (GarmentDesign("hoodie", "blue"), "adult"),
    "blue-skirt": (GarmentDesign("skirt", "blue"), "adult"),
    "yellow-dress": (GarmentDesign("dress", "yellow", "striped", 5), "adult"),
    "kids-dress": (GarmentDesign("dress", "blue", "dotted", 3), "kids"),
    "other-kids-dress": (GarmentDesign("dress", "blue", "checked", 3), "kids"),
}
BLUE_DRESS_PHOTO = encode_image(render_query_photo(GarmentDesign("dress", "blue", seed=1)))


@pytest.fixture(scope="module")
def harness(tmp_path_factory):
    harness = SiteHarness(tmp_path_factory.mktemp("order"))
    harness.site = Site(harness.site.settings.model_copy(update={"encoder": SIGLIP_MODEL}))
    harness.import_products(
        *(
            {"id": name, "title": "Item", "gender": "female", "age_group": age_group}
            | {"image": encode_image(render_studio_image(design))}
            for name, (design, age_group) in PRODUCTS.items()
        )
    )
    build_index(harness.site)
    return harness


def test_unlike_adult_dress_precedes_other_kinds_and_a_similar_childs_dress(harness):
    results = harness.search_photo(BLUE_DRESS_PHOTO)
    assert results[0].external_id == "yellow-dress"
    assert max(results, key=lambda result: result.similarity).external_id.endswith("kids-dress")


def test_very_close_childs_dress_comes_first(harness):
    result = harness.search_photo(encode_image(render_studio_image(PRODUCTS["kids-dress"][0])))[0]
    assert (result.external_id, result.match_level, result.score) == ("kids-dress", "very close", result.similarity)


@pytest.mark.parametrize(
    "query", [SearchQuery(text="girls dress"), SearchQuery(text="dress", department=Department.KIDS)]
)
def test_childrens_clothes_are_not_demoted_when_requested(harness, query):
    results = harness.engine.search(None, query).results
    assert "kids-dress" in get_ids(results[:3])
    assert all(result.score == result.similarity for result in results)


def test_adults_clothes_are_retrieved_when_childrens_fill_the_top_k(harness, monkeypatch):
    monkeypatch.setattr("search.ranking.rerank.MIN_RERANK_DEPTH", 1)
    assert get_ids(harness.search_photo(BLUE_DRESS_PHOTO, limit=1)) == ["yellow-dress"]
