import pytest

from models.descriptions import describe_garment
from models.taxonomy import Attributes, Category, HemLength, HemType, Pattern, SleeveLength


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        (
            Attributes(Category.DRESS, Pattern.SOLID, SleeveLength.CAP, HemLength.KNEE, HemType.A_LINE),
            "navy A-line knee-length dress with cap sleeves",
        ),
        (Attributes(Category.TOP, Pattern.STRIPE, SleeveLength.SLEEVELESS), "navy striped sleeveless top"),
        (Attributes(Category.COAT, Pattern.PLAID, SleeveLength.LONG), "navy checked coat"),
        (Attributes(), "navy item"),
    ],
)
def test_description_names_colour_and_attributes(attributes, expected):
    assert describe_garment("navy", attributes) == expected
