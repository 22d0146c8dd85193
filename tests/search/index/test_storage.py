import json

import numpy as np
import pytest
from safetensors.numpy import load_file

from search.errors import NotReadyError
from search.index.defaults import DEFAULTS_PATH, load_default_prior, load_default_vocabulary, save_defaults
from search.index.storage import load_index, save_index
from search.index.tensor_file import read_tensors, write_tensors

STORED_TENSOR_NAMES = {
    "checksum",
    "origin.2",
    "keys",
    "traits",
    "metric.mean",
    "metric.embedding_axes",
    "metric.colour_axes",
    "metric.nuisance",
    "vocabularies.colour",
    "vocabularies.hog",
    "vectors.middles",
    "vectors.steps",
    "vectors.codes",
    "vectors.sketches",
    "words.bars",
    "words.starts",
}


@pytest.fixture
def index_file(indexed_harness):
    return indexed_harness.site.paths.index_file


def test_index_file_has_the_keys_of_format_2(index_file):
    tensors = load_file(index_file)
    assert tensors.keys() == STORED_TENSOR_NAMES
    metadata = json.loads(tensors["origin.2"].tobytes())
    assert list(metadata) == ["encoder", "space", "analyser", "fitted_on", "colour_names"]


def test_index_round_trips_byte_for_byte(index_file, tmp_path):
    save_index(load_index(index_file), tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == index_file.read_bytes()


def test_index_in_another_format_is_rejected(index_file, tmp_path):
    tensors = read_tensors(index_file)
    tensors["origin.3"] = tensors.pop("origin.2")
    write_tensors(tensors, tmp_path / "other")
    with pytest.raises(NotReadyError, match="from another version"):
        load_index(tmp_path / "other")


def test_index_file_has_default_permissions(index_file, tmp_path):
    (tmp_path / "other").touch()
    assert index_file.stat().st_mode == (tmp_path / "other").stat().st_mode


def test_defaults_round_trip(tmp_path):
    shipped = load_file(DEFAULTS_PATH)
    feature_spaces = [name.removeprefix("nuisance ") for name in shipped if name.startswith("nuisance ")]
    priors = {feature_space: load_default_prior(feature_space) for feature_space in feature_spaces}
    save_defaults(load_default_vocabulary(), priors, tmp_path / "copy")

    saved = load_file(tmp_path / "copy")
    assert saved.keys() == shipped.keys()
    for name, tensor in shipped.items():
        np.testing.assert_array_equal(saved[name], tensor, strict=True)
