import pytest
from safetensors.torch import load_file, save

from models.networks.classifier import GarmentClassifier
from models.networks.segmentation_head import SegmentationHead
from models.weights import GARMENT_CLASSIFIER_PATH, SEGMENTATION_HEAD_PATH


@pytest.mark.parametrize(
    ("module_class", "path"), [(SegmentationHead, SEGMENTATION_HEAD_PATH), (GarmentClassifier, GARMENT_CLASSIFIER_PATH)]
)
def test_shipped_weights_round_trip_with_their_stored_keys(module_class, path):
    assert save(module_class(path).to_stored_tensors()) == save(load_file(path))


def test_loading_rejects_weights_of_another_network():
    with pytest.raises(RuntimeError, match="Missing key"):
        SegmentationHead(GARMENT_CLASSIFIER_PATH)
