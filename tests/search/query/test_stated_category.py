import pytest

from models.taxonomy import Attributes, Category, HemLength, Pattern, Region, SleeveLength
from search.query.stated_category import apply_stated_category, get_category_code

DETECTED = Attributes(Category.DRESS, Pattern.SPOT, SleeveLength.CAP, HemLength.MINI)


@pytest.mark.parametrize(
    ("detected", "stated_category", "stated_region", "expected"),
    [
        (DETECTED, None, 0, DETECTED),
        (DETECTED, Category.SKIRT, Region.SKIRT, Attributes(Category.SKIRT, Pattern.SPOT, None, HemLength.MINI)),
        (DETECTED, None, Region.TOP, Attributes(Category.TOP, Pattern.SPOT, SleeveLength.CAP)),
        (Attributes(Category.COAT), None, Region.OUTERWEAR, Attributes(Category.COAT)),
        (Attributes(), None, Region.OUTERWEAR, Attributes(Category.JACKET)),
        (Attributes(), None, 0, Attributes()),
    ],
)
def test_stated_category_or_region_overrides_the_detected_one(detected, stated_category, stated_region, expected):
    assert apply_stated_category(detected, get_category_code(stated_category), stated_region) == expected
