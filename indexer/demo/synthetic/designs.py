"""Garment designs, and seeded generation of collections of them."""

from dataclasses import dataclass
from itertools import cycle, islice
from random import Random
from typing import NamedTuple

from indexer.demo.synthetic.fabric import PALETTE, PATTERN_WEIGHTS
from indexer.demo.synthetic.shapes import Shape, Template
from indexer.demo.synthetic.templates import accessories, bottoms, dresses, outerwear, tops

MAX_COLOURWAYS = 3


class GarmentType(NamedTuple):
    region: str
    """A `Region.label`."""
    templates: dict[str, Template]
    """By product name."""


GARMENT_TYPES = {
    "t-shirt": GarmentType("top", tops.T_SHIRTS),
    "shirt": GarmentType("top", tops.SHIRTS),
    "sweater": GarmentType("top", tops.SWEATERS),
    "hoodie": GarmentType("top", tops.HOODIES),
    "jacket": GarmentType("outerwear", outerwear.JACKETS),
    "coat": GarmentType("outerwear", outerwear.COATS),
    "dress": GarmentType("dress", dresses.DRESSES),
    "skirt": GarmentType("skirt", bottoms.SKIRTS),
    "trousers": GarmentType("trousers", bottoms.TROUSERS),
    "shorts": GarmentType("trousers", bottoms.SHORTS),
    "shoes": GarmentType("shoes", accessories.SHOES),
    "bag": GarmentType("bag", accessories.BAGS),
    "hat": GarmentType("hat", accessories.HATS),
}
CLOTHING_TYPES = [garment_type for garment_type in GARMENT_TYPES if garment_type not in ("shoes", "bag", "hat")]


@dataclass(frozen=True)
class GarmentDesign:
    """One garment. `seed` determines the style, so changing only `colour` gives another colourway of it."""

    garment_type: str
    colour: str
    pattern: str = "solid"
    seed: int = 0

    def __post_init__(self) -> None:
        for parameter, value, choices in (
            ("garment_type", self.garment_type, GARMENT_TYPES),
            ("colour", self.colour, PALETTE),
            ("pattern", self.pattern, PATTERN_WEIGHTS),
        ):
            if value not in choices:
                raise ValueError(f"Unknown {parameter}={value!r}: choose from {', '.join(choices)}")

    @property
    def region(self) -> str:
        return GARMENT_TYPES[self.garment_type].region

    @property
    def name(self) -> str:
        """A product name such as "Striped t-shirt"."""
        name = self._template_name if self.pattern == "solid" else f"{self.pattern} {self._template_name}"
        return name.capitalize()

    @property
    def seed_key(self) -> str:
        """A string that identifies the design when seeding a generator. Changing its format changes every photo."""
        return (
            f"Design(kind={self.garment_type!r}, colour={self.colour!r}, pattern={self.pattern!r}, seed={self.seed!r})"
        )

    @property
    def _template_name(self) -> str:
        names = list(GARMENT_TYPES[self.garment_type].templates)
        return names[self.seed % len(names)]

    def generate_shapes(self, rng: Random) -> list[Shape]:
        return GARMENT_TYPES[self.garment_type].templates[self._template_name](rng)


def generate_designs(style_count: int, seed: int = 0) -> list[list[GarmentDesign]]:
    """Return `style_count` styles, each as a list of one to three colourways.

    A garment type repeats a combination of colour and pattern only after it has used them all.
    """
    rng = Random(seed)
    unused_colours_by_type: dict[str, dict[str, list[str]]] = {garment_type: {} for garment_type in GARMENT_TYPES}
    styles = []
    for garment_type in islice(cycle([*GARMENT_TYPES, *CLOTHING_TYPES]), style_count):
        unused_colours = unused_colours_by_type[garment_type]
        if not any(unused_colours.values()):
            unused_colours.update({pattern: rng.sample(list(PALETTE), len(PALETTE)) for pattern in PATTERN_WEIGHTS})
        weights = [PATTERN_WEIGHTS[pattern] * len(colours) for pattern, colours in unused_colours.items()]
        (pattern,) = rng.choices(list(unused_colours), weights)
        colours = unused_colours[pattern]
        style_seed = rng.randrange(1_000_000)
        colourway_count = min(rng.randint(1, MAX_COLOURWAYS), len(colours))
        styles.append([GarmentDesign(garment_type, colours.pop(), pattern, style_seed) for _ in range(colourway_count)])
    return styles
