"""Which index, and which encoder, the engine serves from."""

import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from indexer.pipeline.build import build_index
from search.engine import SearchEngine
from search.errors import NotReadyError
from search.query.parameters import SearchQuery
from search.site import Site
from tests.support.images import render_product_image, render_query_photo
from tests.support.site import get_ids
from webapp.services.manual_products import suggest_product_details


def copy_encoder_with_other_weights(source_directory, target_directory):
    shutil.copytree(source_directory, target_directory)
    config = json.loads((target_directory / "config.json").read_text())
    config["num_hidden_layers"] = 1  # One layer is quick to export.
    (target_directory / "config.json").write_text(json.dumps(config))
    weights = load_file(target_directory / "model.safetensors")
    weights["layernorm.weight"] *= np.random.default_rng(0).choice([-1, 1], 384).astype(np.float32)
    save_file(weights, target_directory / "model.safetensors", {"format": "pt"})


def test_embeddings_of_different_encoders_with_equal_dimension_are_never_mixed(harness, analyser):
    original_directory = analyser.image_encoder.checkpoint.directory
    modified_directory = harness.directory / "model"
    copy_encoder_with_other_weights(original_directory, modified_directory)
    overrides = {"encoder": str(modified_directory), "model_cache": harness.directory / "cache"}
    site = Site(harness.site.settings.model_copy(update=overrides))

    harness.import_products(*({"id": name, "image": render_product_image(name)} for name in ("red-dress", "green-tee")))
    build_index(harness.site)
    site.settings.model_cache.mkdir()
    for exported_model in harness.site.settings.model_cache.glob("*.onnx"):
        (site.settings.model_cache / exported_model.name).symlink_to(exported_model)

    def compute_top_similarity():
        response = SearchEngine(site).search_photo("", render_product_image("red-dress"), SearchQuery())
        return response.results[0].similarity

    assert compute_top_similarity() > 0.97, "queries use the index's own encoder until the next build"
    assert build_index(site).analysed_count == 2
    assert compute_top_similarity() > 0.97
    shutil.copyfile(original_directory / "model.safetensors", modified_directory / "model.safetensors")
    with pytest.raises(NotReadyError, match="encoder has changed"):
        compute_top_similarity()


def test_last_good_index_serves_until_damaged_file_is_rebuilt(harness):
    photo = render_query_photo("red-dress")
    harness.import_products({"id": "red-dress", "image": render_product_image("red-dress")})
    build_index(harness.site)
    assert get_ids(harness.search_photo(photo)) == ["red-dress"]

    index_file = harness.site.paths.index_file
    index_file.write_bytes(index_file.read_bytes()[:-100])
    assert get_ids(harness.search_photo(photo)) == ["red-dress"]
    with pytest.raises(NotReadyError, match="damaged"):
        SearchEngine(harness.site).warm_up()

    assert build_index(harness.site).analysed_count == 0
    SearchEngine(harness.site).warm_up()


def test_description_analyser_uses_the_encoder_of_the_index(indexed_harness):
    analyser = indexed_harness.engine.get_description_analyser()
    assert analyser.image_encoder.checkpoint.name == indexed_harness.site.settings.encoder
    assert suggest_product_details(analyser, render_product_image("red-dress")).category == "Dress"


def test_description_analyser_works_without_index_or_encoder(harness):
    site = Site(harness.site.settings.model_copy(update={"encoder": str(harness.directory)}))
    analyser = SearchEngine(site).get_description_analyser()
    assert suggest_product_details(analyser, render_product_image("red-dress")).category == "Dress"
