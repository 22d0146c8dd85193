"""Pins the keys of the stored formats, which existing databases and search tokens depend on."""

import io

import numpy as np
import pytest
from safetensors.numpy import load, save

from models.geometry import Box
from models.serialization import (
    deserialize_garment,
    deserialize_segmentation,
    serialize_garment,
    serialize_segmentation,
)
from models.taxonomy import Attributes, Category, HemLength, HemType, Pattern, Region, SleeveLength

GARMENT_TENSORS = {
    "region": np.array([5], np.uint8),
    "box": np.array([0.25, 0, 0.75, 1], np.float32),
    "names": np.frombuffer(b"light blue,white", np.uint8),
    "colours": np.array([[70, -5, -20, 0.75], [95, 0, 1, 0.25]], np.float32),
    "attributes": np.array([12, 2, 3, 4, 2], np.uint8),
    "outline 0": np.full((4, 2), 0.5, np.float16),
    "outline 1": np.full((3, 2), 0.25, np.float16),
    "dominant": np.full((5, 3, 4), 1, np.float16),
    "hog": np.full((5, 5, 8), 2, np.float16),
    "histogram": np.full(847, 3, np.float16),
    "embedding": np.full(384, 4, np.float16),
}
SEGMENTATION_ARRAYS = {
    "labels": np.array([[0, 5]], np.uint8),
    "numbers": np.array([[0, 1]], np.uint8),
    "classes": np.array([[11, 1]], np.uint8),
    "odds": np.full((1, 18), -3, np.float32),
    "joints": np.full((1, 13, 3), 0.5, np.float32),
    "light": np.array([0.25, 0, -0.25], np.float32),
}


def test_stored_garment_is_read_into_the_right_fields():
    garment = deserialize_garment(save(GARMENT_TENSORS))
    assert (garment.region, garment.box) == (Region.DRESS, Box(0.25, 0, 0.75, 1))
    assert [(colour.name, colour.lab, colour.fraction) for colour in garment.colours] == [
        ("light blue", (70, -5, -20), 0.75),
        ("white", (95, 0, 1), 0.25),
    ]
    assert garment.attributes == Attributes(
        Category.DRESS, Pattern.STRIPE, SleeveLength.SHORT, HemLength.KNEE, HemType.A_LINE
    )
    assert [len(polygon) for polygon in garment.outline] == [4, 3]
    features = garment.features
    arrays = (features.band_colours, features.hog, features.colour_histogram, features.embedding)
    assert [(array.dtype, array.mean()) for array in arrays] == [(np.float32, value) for value in (1, 2, 3, 4)]


@pytest.mark.parametrize(
    "omitted_keys", [(), ("embedding",), ("dominant", "hog", "histogram", "embedding"), ("outline 0", "outline 1")]
)
def test_garment_round_trips_to_the_same_bytes(omitted_keys):
    data = save({key: tensor for key, tensor in GARMENT_TENSORS.items() if key not in omitted_keys})
    assert serialize_garment(deserialize_garment(data)) == data


def test_garment_without_a_region_is_stored_as_zero():
    garment = deserialize_garment(save(GARMENT_TENSORS | {"region": np.zeros(1, np.uint8)}))
    assert garment.region is None
    assert load(serialize_garment(garment))["region"].tolist() == [0]


def test_stored_segmentation_is_read_into_the_right_fields_and_round_trips():
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **SEGMENTATION_ARRAYS)
    segmentation = deserialize_segmentation(buffer.getvalue())

    (instance,) = segmentation.get_instances()
    assert (instance.category, instance.pattern) == (Category.DRESS, Pattern.STRIPE)
    assert instance.mask.tolist() == [[False, True]]
    assert instance.pose.keypoints.shape == (13, 3)
    assert segmentation.region_map.tolist() == [[Region.BACKGROUND, Region.DRESS]]
    assert segmentation.get_category_log_probabilities(instance).tolist() == [-3] * 18
    assert segmentation.illuminant.tolist() == [0.25, 0, -0.25]
    np.testing.assert_equal(dict(np.load(io.BytesIO(serialize_segmentation(segmentation)))), SEGMENTATION_ARRAYS)
