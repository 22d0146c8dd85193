"""`Garment`, the result of image analysis that the other packages consume."""

from dataclasses import dataclass, field, replace
from typing import Self

from models.arrays import FloatArray
from models.descriptions import describe_garment
from models.geometry import Box, Outline
from models.pose import Pose
from models.taxonomy import Attributes, Department, Region


@dataclass(frozen=True)
class NamedColour:
    """One of a garment's dominant colours."""

    name: str
    lab: tuple[float, float, float]
    fraction: float
    """The fraction of the garment's pixels that have this colour."""


@dataclass(frozen=True)
class GarmentFeatures:
    """The descriptors that garments are compared by, all computed inside the garment's box."""

    band_colours: FloatArray
    """(5 bands, 3 colours, 4): L, a, b and pixel fraction."""
    hog: FloatArray
    """(5 rows, 5 columns, 8 orientations)."""
    colour_histogram: FloatArray
    """A soft-binned, L2-normalized CIELAB histogram."""
    embedding: FloatArray | None = None
    """The image encoder's L2-normalized output. Retrieval by visual words doesn't need it."""


@dataclass(frozen=True)
class Garment:
    """One garment in an image."""

    region: Region | None
    """None if no garment was detected, and the whole image or a user-drawn box is used instead."""
    box: Box
    colours: tuple[NamedColour, ...]
    """By descending pixel fraction."""
    attributes: Attributes = field(default_factory=Attributes)
    pose: Pose | None = None
    """The wearer's pose, or None if the garment isn't worn."""
    features: GarmentFeatures | None = None
    """Computed only for a garment that is indexed or used as a query."""
    outline: Outline = ()
    department: Department | None = None
    """What a product's image suggests. It is never predicted for a shopper's photo."""
    is_in_street: bool = False
    """Whether it is worn outside a studio, in a shopper's photo. Such a photo's embedding is centred separately."""

    def with_stated_region(self, region_value: int) -> Self:
        """Return the garment with the `Region` that a retailer states, which overrides the detected one unless 0."""
        return replace(self, region=Region(region_value)) if region_value else self

    @property
    def description(self) -> str:
        return describe_garment(self.colours[0].name, self.attributes)
