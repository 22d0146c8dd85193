"""The label sets: segmentation regions, garment categories and fine-grained attributes.

This module imports only the standard library, so that the command line can list its choices without loading NumPy.
"""

from collections.abc import Iterable
from enum import IntEnum, StrEnum
from typing import Any, NamedTuple


class Region(IntEnum):
    """The semantic class of a pixel. The values are stored in masks, and index the segmentation head's output."""

    BACKGROUND = 0
    SKIN = 1
    HAIR = 2
    TOP = 3
    OUTERWEAR = 4
    DRESS = 5
    SKIRT = 6
    TROUSERS = 7
    SHOES = 8
    BAG = 9
    HAT = 10
    OTHER = 11

    @classmethod
    def from_label(cls, label: str) -> "Region":
        return _REGION_BY_LABEL[label]

    @property
    def label(self) -> str:
        """The name used in the API, in options and in CSV files."""
        return _LABEL_BY_REGION[self]

    @property
    def is_clothing(self) -> bool:
        """False for shoes, bags, hats and the regions that aren't garments."""
        return Region.TOP <= self <= Region.TROUSERS


_LABEL_BY_REGION = {
    Region.BACKGROUND: "background",
    Region.SKIN: "skin",
    Region.HAIR: "hair",
    Region.TOP: "top",
    Region.OUTERWEAR: "outerwear",
    Region.DRESS: "dress",
    Region.SKIRT: "skirt",
    Region.TROUSERS: "trousers",
    Region.SHOES: "shoes",
    Region.BAG: "bag",
    Region.HAT: "hat",
    Region.OTHER: "other",
}
_REGION_BY_LABEL = {label: region for region, label in _LABEL_BY_REGION.items()}

GARMENT_REGIONS = tuple(Region(value) for value in range(Region.TOP, Region.HAT + 1))

CONFUSABLE_REGIONS = (
    frozenset({Region.TOP, Region.OUTERWEAR}),
    frozenset({Region.TOP, Region.DRESS}),
    frozenset({Region.OUTERWEAR, Region.DRESS}),
    frozenset({Region.SKIRT, Region.DRESS}),
    frozenset({Region.SKIRT, Region.TROUSERS}),
)
"""Pairs of regions on which a product title and the segmenter may disagree for the same garment."""


class Category(StrEnum):
    T_SHIRT = "t-shirt"
    POLO = "polo"
    SHIRT = "shirt"
    TOP = "top"
    SWEATER = "sweater"
    HOODIE = "hoodie"
    BODYSUIT = "bodysuit"
    CARDIGAN = "cardigan"
    BLAZER = "blazer"
    JACKET = "jacket"
    COAT = "coat"
    DRESS = "dress"
    SKIRT = "skirt"
    TROUSERS = "trousers"
    SHORTS = "shorts"
    SHOES = "shoes"
    BAG = "bag"
    HAT = "hat"


class Department(StrEnum):
    """Whom a product is sold for. It is a property of products, and is never inferred from a shopper's photo."""

    WOMEN = "women"
    MEN = "men"
    KIDS = "kids"
    UNISEX = "unisex"


class Pattern(StrEnum):
    SOLID = "solid"
    STRIPE = "stripe"
    PLAID = "plaid"
    SPOT = "spot"
    FLORAL = "floral"
    GRAPHICS = "graphics"


class SleeveLength(StrEnum):
    SLEEVELESS = "sleeveless"
    CAP = "cap"
    SHORT = "short"
    ELBOW = "elbow"
    BRACELET = "bracelet"
    LONG = "long"


class HemLength(StrEnum):
    MICRO = "micro"
    MINI = "mini"
    ABOVE_KNEE = "above_knee"
    KNEE = "knee"
    BELOW_KNEE = "below_knee"
    MIDCALF = "midcalf"
    BELOW_MIDCALF = "below_midcalf"
    LOWER_CALF = "lower_calf"
    EVENING = "evening"
    FLOOR = "floor"


class HemType(StrEnum):
    STRAIGHT = "straight"
    A_LINE = "a_line"
    HIGH_LOW = "high_low"
    ASYMMETRICAL = "asymmetrical"


REGION_BY_CATEGORY = {
    Category.T_SHIRT: Region.TOP,
    Category.POLO: Region.TOP,
    Category.SHIRT: Region.TOP,
    Category.TOP: Region.TOP,
    Category.SWEATER: Region.TOP,
    Category.HOODIE: Region.TOP,
    Category.BODYSUIT: Region.TOP,
    Category.CARDIGAN: Region.OUTERWEAR,
    Category.BLAZER: Region.OUTERWEAR,
    Category.JACKET: Region.OUTERWEAR,
    Category.COAT: Region.OUTERWEAR,
    Category.DRESS: Region.DRESS,
    Category.SKIRT: Region.SKIRT,
    Category.TROUSERS: Region.TROUSERS,
    Category.SHORTS: Region.TROUSERS,
    Category.SHOES: Region.SHOES,
    Category.BAG: Region.BAG,
    Category.HAT: Region.HAT,
}

# The stored numbering. Garment and segmentation blobs, search tokens, the index and the classifiers' output layers all
# refer to a value by its index in one of these tuples, so a new value must be appended. Lengths ascend.
CATEGORIES = (
    Category.T_SHIRT,
    Category.POLO,
    Category.SHIRT,
    Category.TOP,
    Category.SWEATER,
    Category.HOODIE,
    Category.BODYSUIT,
    Category.CARDIGAN,
    Category.BLAZER,
    Category.JACKET,
    Category.COAT,
    Category.DRESS,
    Category.SKIRT,
    Category.TROUSERS,
    Category.SHORTS,
    Category.SHOES,
    Category.BAG,
    Category.HAT,
)
PATTERNS = (Pattern.SOLID, Pattern.STRIPE, Pattern.PLAID, Pattern.SPOT, Pattern.FLORAL, Pattern.GRAPHICS)
SLEEVE_LENGTHS = (
    SleeveLength.SLEEVELESS,
    SleeveLength.CAP,
    SleeveLength.SHORT,
    SleeveLength.ELBOW,
    SleeveLength.BRACELET,
    SleeveLength.LONG,
)
HEM_LENGTHS = (
    HemLength.MICRO,
    HemLength.MINI,
    HemLength.ABOVE_KNEE,
    HemLength.KNEE,
    HemLength.BELOW_KNEE,
    HemLength.MIDCALF,
    HemLength.BELOW_MIDCALF,
    HemLength.LOWER_CALF,
    HemLength.EVENING,
    HemLength.FLOOR,
)
HEM_TYPES = (HemType.STRAIGHT, HemType.A_LINE, HemType.HIGH_LOW, HemType.ASYMMETRICAL)
DEPARTMENT_BY_CODE = (None, Department.WOMEN, Department.MEN, Department.KIDS, Department.UNISEX)

ATTRIBUTE_NAMES = ("category", "pattern", "sleeve_length", "hem_length", "hem_type")
"""The attributes' names in the API and in CSV files, in the order in which their codes are stored."""
ATTRIBUTE_VALUES: tuple[tuple[StrEnum, ...], ...] = (CATEGORIES, PATTERNS, SLEEVE_LENGTHS, HEM_LENGTHS, HEM_TYPES)
"""Each attribute's values, in the order of `ATTRIBUTE_NAMES`."""


class Attributes(NamedTuple):
    """A garment's attributes. None means not visible, or not applicable to the category."""

    category: Category | None = None
    pattern: Pattern | None = None
    sleeve_length: SleeveLength | None = None
    hem_length: HemLength | None = None
    hem_type: HemType | None = None

    @classmethod
    def from_codes(cls, codes: Iterable[int]) -> "Attributes":
        """Invert `to_codes`."""
        category, pattern, sleeve_length, hem_length, hem_type = codes
        return cls(
            category=(None, *CATEGORIES)[category],
            pattern=(None, *PATTERNS)[pattern],
            sleeve_length=(None, *SLEEVE_LENGTHS)[sleeve_length],
            hem_length=(None, *HEM_LENGTHS)[hem_length],
            hem_type=(None, *HEM_TYPES)[hem_type],
        )

    def to_codes(self) -> list[int]:
        """Return each attribute's stored code: its 1-based index in `ATTRIBUTE_VALUES`, or 0 for None."""
        values = self.to_dict().values()
        return [(None, *choices).index(value) for choices, value in zip(ATTRIBUTE_VALUES, values, strict=True)]

    def to_dict(self) -> dict[str, Any]:
        """Return the values, None included, keyed and ordered by `ATTRIBUTE_NAMES`."""
        values = (self.category, self.pattern, self.sleeve_length, self.hem_length, self.hem_type)
        return dict(zip(ATTRIBUTE_NAMES, values, strict=True))
