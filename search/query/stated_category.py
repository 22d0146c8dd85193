"""Combines the category or region that a feed states with the attributes that were detected in the product's image."""

import numpy as np

from models.arrays import IntArray
from models.attributes.estimation import UNDERLYING_REGIONS
from models.attributes.hem import HEMMED_REGIONS
from models.taxonomy import CATEGORIES, REGION_BY_CATEGORY, Attributes, Category, Region

TYPICAL_CATEGORIES = (
    Category.TOP,
    Category.JACKET,
    Category.DRESS,
    Category.SKIRT,
    Category.TROUSERS,
    Category.SHOES,
    Category.BAG,
    Category.HAT,
)
"""One for each garment region."""


def get_category_code(category: Category | None) -> int:
    return (None, *CATEGORIES).index(category)


def _build_fallback_codes() -> IntArray:
    """Return the category code of a product that states none, by its stated region and its detected category code."""
    codes = np.tile(np.arange(len(CATEGORIES) + 1, dtype=np.uint8), (len(Region), 1))
    for category in TYPICAL_CATEGORIES:
        region = REGION_BY_CATEGORY[category]
        is_other_region = [True, *(REGION_BY_CATEGORY[detected] != region for detected in CATEGORIES)]
        codes[region, is_other_region] = get_category_code(category)
    return codes


FALLBACK_CODES = _build_fallback_codes()


def resolve_category_codes(
    stated_codes: IntArray | int, stated_regions: IntArray | int, detected_codes: IntArray | int
) -> IntArray:
    """Return the stated category, else the detected one if it is in the stated region, else that region's typical one.

    A broad label such as "Coats & Jackets" states a region alone. In each argument, 0 means none.
    """
    return np.where(stated_codes, stated_codes, FALLBACK_CODES[stated_regions, detected_codes])


def apply_stated_category(attributes: Attributes, stated_code: int, stated_region: int) -> Attributes:
    """Return the detected `attributes` with the category from `resolve_category_codes`.

    Attributes that this category can't have are cleared: a skirt that was detected as a dress has no sleeves.
    """
    code = int(resolve_category_codes(stated_code, stated_region, get_category_code(attributes.category)))
    if not code:
        return attributes
    category = CATEGORIES[code - 1]
    region = REGION_BY_CATEGORY[category]
    if region not in UNDERLYING_REGIONS:
        attributes = attributes._replace(sleeve_length=None)
    if region not in HEMMED_REGIONS:
        attributes = attributes._replace(hem_length=None, hem_type=None)
    return attributes._replace(category=category)
