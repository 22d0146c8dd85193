import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.taxonomy import (
    ATTRIBUTE_NAMES,
    ATTRIBUTE_VALUES,
    REGION_BY_CATEGORY,
    Attributes,
    Category,
    HemLength,
    HemType,
    Pattern,
    Region,
    SleeveLength,
)

# Stored data depends on these orders. New values may only be appended.
STORED_VALUES = {
    "category": "t-shirt polo shirt top sweater hoodie bodysuit cardigan blazer jacket coat dress skirt trousers "
    "shorts shoes bag hat",
    "pattern": "solid stripe plaid spot floral graphics",
    "sleeve_length": "sleeveless cap short elbow bracelet long",
    "hem_length": "micro mini above_knee knee below_knee midcalf below_midcalf lower_calf evening floor",
    "hem_type": "straight a_line high_low asymmetrical",
}
STORED_REGIONS = "background skin hair top outerwear dress skirt trousers shoes bag hat other"


@pytest.mark.parametrize(("column", "name"), list(enumerate(STORED_VALUES)))
def test_attribute_codes_match_the_stored_numbering(column, name):
    assert ATTRIBUTE_NAMES[column] == name
    for code, value in enumerate(STORED_VALUES[name].split(), 1):
        codes = [0] * len(STORED_VALUES)
        codes[column] = code
        attributes = Attributes.from_codes(codes)
        assert attributes.to_dict() == dict.fromkeys(STORED_VALUES) | {name: value}
        assert attributes.to_codes() == codes


def test_region_values_and_labels_match_the_stored_numbering():
    for value, label in enumerate(STORED_REGIONS.split()):
        assert Region(value).label == label
        assert Region.from_label(label) == value


def test_every_enum_member_has_a_stored_code():
    for enum, values in zip((Category, Pattern, SleeveLength, HemLength, HemType), ATTRIBUTE_VALUES, strict=True):
        assert sorted(values) == sorted(enum)


def test_every_category_has_a_region():
    assert set(REGION_BY_CATEGORY) == set(Category)


@given(st.builds(Attributes, *(st.none() | st.sampled_from(values) for values in ATTRIBUTE_VALUES)))
def test_attributes_round_trip_through_codes(attributes):
    assert Attributes.from_codes(attributes.to_codes()) == attributes


def test_taxonomy_imports_only_the_standard_library():
    program = (
        "import sys; preloaded = set(sys.modules); import models.taxonomy, models.descriptions;"
        "print(*{name.split('.')[0] for name in set(sys.modules) - preloaded} - sys.stdlib_module_names)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["models"]
