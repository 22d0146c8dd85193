import numpy as np
import pytest

from models.features.backdrop import has_studio_backdrop
from models.taxonomy import Region


@pytest.mark.parametrize(
    ("upper_rgb", "lower_rgb", "expected"),
    [
        ((255, 255, 255), (255, 255, 255), True),
        ((235, 235, 235), (210, 210, 212), True),
        ((225, 232, 250), (225, 232, 250), False),
        ((255, 255, 255), (120, 120, 120), False),
        ((10, 10, 10), (10, 10, 10), False),
    ],
    ids=["white", "grey gradient", "blue cast", "overcast sky and pavement", "black"],
)
def test_studio_backdrop_is_pale_and_neutral(upper_rgb, lower_rgb, expected):
    image = np.repeat(np.array([upper_rgb, lower_rgb], np.uint8), 3000, axis=0).reshape(100, 60, 3)
    image[10:90, 10:50] = (200, 30, 40)
    region_map = np.zeros((50, 30), np.uint8)
    region_map[5:45, 5:25] = Region.DRESS
    assert has_studio_backdrop(image, region_map) is expected


def test_image_without_background_has_no_studio_backdrop():
    assert not has_studio_backdrop(np.full((8, 8, 3), 255, np.uint8), np.full((8, 8), Region.TOP, np.uint8))
