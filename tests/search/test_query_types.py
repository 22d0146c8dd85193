"""Searches by garment index, outfit, token, product, attributes and text, and the match levels of their results."""

import numpy as np
import pytest
from PIL import Image

from indexer.demo.synthetic.designs import GarmentDesign
from indexer.demo.synthetic.rendering import render_studio_image
from indexer.pipeline.build import build_index
from models.errors import NearwearError, TextSearchUnsupportedError
from models.inference.checkpoints import SIGLIP_MODEL
from models.taxonomy import Attributes
from search.errors import QueryError, StaleTokenError
from search.query.features import ProductRef, QueryFeatures
from search.query.parameters import SearchQuery
from search.site import Site
from tests.support.images import DESIGNS, encode_image, open_image, render_product_image, render_query_photo
from tests.support.site import SiteHarness, get_ids

TOP_NAMES = {"green-tee", "striped-sweater", "checked-shirt"}


@pytest.fixture(scope="module")
def siglip_harness(tmp_path_factory):
    """A read-only site with the default encoder, which has a text tower."""
    harness = SiteHarness(tmp_path_factory.mktemp("siglip"))
    harness.site = Site(harness.site.settings.model_copy(update={"encoder": SIGLIP_MODEL}))
    harness.import_products(*({"id": name, "title": "Item", "image": render_product_image(name)} for name in DESIGNS))
    build_index(harness.site)
    return harness


def render_side_by_side(*names):
    images = [np.asarray(open_image(render_product_image(name))) for name in names]
    return encode_image(Image.fromarray(np.hstack(images)))


def test_outfit_search_equals_searches_by_garment_index(indexed_harness):
    photo = render_side_by_side("green-tee", "black-trousers")
    response = indexed_harness.engine.search_photo("", photo, SearchQuery(outfit=True))
    top_ids = [garment_results.results[0].external_id for garment_results in response.outfit]
    assert sorted(top_ids) == ["black-trousers", "green-tee"]
    assert response.results == response.outfit[0].results
    assert [indexed_harness.search_photo(photo, garment_index=index)[0].external_id for index in (0, 1)] == top_ids
    with pytest.raises(NearwearError, match="no garment 2"):
        indexed_harness.search_photo(photo, garment_index=2)


def test_deserialized_features_are_searchable_without_the_photo(indexed_harness):
    engine = indexed_harness.engine
    features = engine.extract_photo_features(render_side_by_side("green-tee", "black-trousers"), SearchQuery())
    restored = QueryFeatures.from_token_payload(features.to_token_payload())
    expected_ids = get_ids(engine.search(features, SearchQuery()).results)
    assert get_ids(engine.search(restored, SearchQuery()).results) == expected_ids

    for stale_features, query in [
        (restored, SearchQuery(garment_index=1)),
        (restored, SearchQuery(outfit=True)),
        (QueryFeatures("another encoder", features.garments, 0), SearchQuery()),
    ]:
        with pytest.raises(StaleTokenError, match="photo again") as raised:
            engine.search(stale_features, query)
        assert raised.value.code == "stale_token"


def test_garment_index_out_of_range_is_rejected_for_product_features(indexed_harness):
    features = indexed_harness.engine.load_product_features(ProductRef("red-dress"))
    with pytest.raises(QueryError, match="no garment 1: the last one is 0"):
        indexed_harness.engine.search(features, SearchQuery(garment_index=1))


def test_search_by_product_excludes_that_product(harness):
    rows = [{"id": name, "image": render_product_image(name)} for name in ("red-dress", "blue-dress", "brown-shoes")]
    harness.import_products(*rows)
    build_index(harness.site)

    def search_by_product(*reference):
        features = harness.engine.load_product_features(ProductRef(*reference))
        return get_ids(harness.engine.search(features, SearchQuery()).results)

    assert search_by_product("red-dress") == ["blue-dress", "brown-shoes"]
    harness.import_products(rows[0], retailer="Östra")
    assert search_by_product("red-dress", "östra") == ["red-dress", "blue-dress", "brown-shoes"]
    for external_id, expected_message in (("red-dress", "Name the retailer"), ("hat", "No product")):
        with pytest.raises(QueryError, match=expected_message):
            search_by_product(external_id)


@pytest.mark.parametrize(
    ("attributes", "expected_ids"),
    [
        (Attributes("dress"), {"red-dress", "blue-dress", "dotted-dress"}),
        (Attributes("dress", "spot"), {"dotted-dress"}),
        (Attributes(pattern="stripe"), {"striped-sweater"}),
        (Attributes(hem_length="floor"), set()),
    ],
)
def test_attribute_filter_keeps_only_matching_products(indexed_harness, attributes, expected_ids):
    results = indexed_harness.search_photo(render_query_photo("red-dress"), attributes=attributes)
    assert set(get_ids(results)) == expected_ids


def test_tops_outrank_trousers_for_a_photo_of_a_top(siglip_harness):
    ranked_ids = get_ids(siglip_harness.search_photo(render_query_photo("green-tee")))
    assert max(map(ranked_ids.index, TOP_NAMES)) < ranked_ids.index("black-trousers")


def test_product_ranks_first_even_if_its_title_names_the_wrong_region(harness):
    rows = [{"id": name, "image": render_product_image(name)} for name in TOP_NAMES]
    harness.import_products(*(row | {"title": "Trousers"} if row["id"] == "green-tee" else row for row in rows))
    build_index(harness.site)
    assert harness.search_photo(render_query_photo("green-tee"))[0].external_id == "green-tee"


def test_match_level_distinguishes_identical_similar_and_unrelated_products(siglip_harness):
    assert siglip_harness.search_photo(render_product_image("red-dress"))[0].match_level == "very close"
    green_dress = encode_image(render_studio_image(GarmentDesign("dress", "green", seed=1)))
    response = siglip_harness.engine.search_photo("", green_dress, SearchQuery())
    match_levels = {result.external_id: result.match_level for result in response.results}
    assert (match_levels["red-dress"], match_levels["brown-shoes"]) == ("similar", "loose")
    assert (response.no_good_match, response.notes) == (False, [])


def test_shoes_have_no_good_match_among_tops(harness):
    harness.import_products(*({"id": name, "image": render_product_image(name)} for name in TOP_NAMES))
    build_index(harness.site)
    response = harness.engine.search_photo("", render_query_photo("brown-shoes"), SearchQuery())
    assert response.no_good_match
    assert [result.match_level for result in response.results] == ["loose"] * 3
    assert "Nothing close" in response.notes[0]


@pytest.mark.parametrize("sample_name", ["china.jpg", "flower.jpg"])
def test_photo_without_clothing_has_no_good_match(siglip_harness, sample_name):
    from sklearn.datasets import load_sample_image

    photo = encode_image(Image.fromarray(load_sample_image(sample_name)))
    assert siglip_harness.engine.search_photo("", photo, SearchQuery()).no_good_match


@pytest.mark.parametrize(
    ("text", "expected_id"),
    [("red dress", "red-dress"), ("Something with STRIPES", "striped-sweater"), ("a handbag", "orange-bag")],
)
def test_text_query_ranks_described_product_first(siglip_harness, text, expected_id):
    response = siglip_harness.engine.search(None, SearchQuery(text=text))
    assert (response.results[0].external_id, response.results[0].match_level) == (expected_id, "similar")
    assert (response.garment_index, response.garments) == (None, [])


def test_composed_query_applies_text_to_photo(siglip_harness):
    assert siglip_harness.search_photo(render_query_photo("red-dress"), text="in blue")[0].external_id == "blue-dress"


def test_text_query_is_rejected_when_encoder_has_no_text_tower(indexed_harness):
    with pytest.raises(TextSearchUnsupportedError, match="reads no text"):
        indexed_harness.engine.search(None, SearchQuery(text="red dress"))


def test_blank_text_without_features_is_rejected(indexed_harness):
    with pytest.raises(QueryError, match="needs a photo, a product or text") as raised:
        indexed_harness.engine.search(None, SearchQuery(text=" "))
    assert raised.value.code == "invalid_text"
