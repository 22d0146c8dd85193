"""The size value types, and the rules for matching them. No size is ever converted to another scale or system."""

import re
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import NamedTuple

from models.taxonomy import Region

MAX_SHOE_SIZE = 52
MAX_CLOTHING_SIZE = 78
WAIST_INCHES = range(22, 61)
CHILD_HEIGHTS_CM = range(44, 189)
BRA_SIZE_REGEX = re.compile(r"\d{2,3}[a-k]{1,3}")


class SizeKind(StrEnum):
    CLOTHING = "clothing"
    WAIST_LENGTH = "waist_length"
    SHOE = "shoe"
    CHILD = "child"


class Scale(IntEnum):
    """What the values of a `SizeSpan` measure, in the order in which sizes are listed."""

    LETTER = 0
    """Steps from M: S is -1, and XL is 2."""
    NUMBER = 1
    WAIST = 2
    MONTHS = 3
    YEARS = 4
    ONE_SIZE = 5
    UNRECOGNIZED = 6


class SizeSpan(NamedTuple):
    """The consecutive sizes that one garment fits, on one scale: `M`, `38/40`, `W32 L34` or `6-9M`."""

    scale: Scale
    values: frozenset[float] = frozenset()
    system: str | None = None
    """Such as "EU", where it is stated."""
    length: int | None = None
    """The inside leg in inches, on the `WAIST` scale."""
    text: str = ""
    """The normalized label, on the `UNRECOGNIZED` scale."""

    @property
    def kinds(self) -> frozenset[SizeKind]:
        """The kinds that this may be. A number can be several: 38 is a dress size, a shoe size and a waist."""
        match self.scale:
            case Scale.LETTER:
                return frozenset({SizeKind.CLOTHING})
            case Scale.WAIST:
                return frozenset({SizeKind.WAIST_LENGTH})
            case Scale.MONTHS | Scale.YEARS:
                return frozenset({SizeKind.CHILD})
            case Scale.NUMBER:
                return frozenset(kind for value in self.values for kind in _infer_number_kinds(value))
            case Scale.UNRECOGNIZED if BRA_SIZE_REGEX.fullmatch(self.text):
                return frozenset({SizeKind.CLOTHING})
            case _:
                return frozenset(SizeKind)

    def matches(self, requested: "SizeSpan") -> bool:
        """Return whether one span contains the other, so `6-9M` matches `6M` but not `3-6M`.

        A system or a length has to agree only if both spans state it.
        """
        is_bare_number = requested.scale == Scale.NUMBER and len(requested.values) == 1 and not requested.system
        return (
            (self.scale == requested.scale or (self.scale == Scale.WAIST and is_bare_number))
            and self.text == requested.text
            and (self.values <= requested.values or requested.values <= self.values)
            and (self.system == requested.system or None in (self.system, requested.system))
            and (self.length == requested.length or None in (self.length, requested.length))
        )


@dataclass(frozen=True)
class Size:
    """A parsed label. `covered` has several spans for a list (`36, 38`) or for equivalents (`M (38)`)."""

    label: str
    covered: tuple[SizeSpan, ...]

    @property
    def kinds(self) -> frozenset[SizeKind]:
        return frozenset(kind for span in self.covered for kind in span.kinds)

    def matches(self, requested: "Size") -> bool:
        """Return whether a garment of this size passes the size filter `requested`."""
        return any(span.matches(other) for span in self.covered for other in requested.covered)

    def applies_to(self, region: Region) -> bool:
        """Return whether this size says anything about a garment of `region`: M doesn't about shoes or bags."""
        if region in (Region.BAG, Region.HAT):
            return any(span.kinds == set(SizeKind) and not span.values for span in self.covered)
        if region == Region.SHOES:
            return SizeKind.SHOE in self.kinds
        if region == Region.TROUSERS:
            return self.kinds != {SizeKind.SHOE}
        return not region.is_clothing or not self.kinds.isdisjoint({SizeKind.CLOTHING, SizeKind.CHILD})


def _infer_number_kinds(value: float) -> set[SizeKind]:
    if value % 1:
        return {SizeKind.SHOE}
    is_possible = {
        SizeKind.SHOE: 0 < value <= MAX_SHOE_SIZE,
        SizeKind.CLOTHING: value <= MAX_CLOTHING_SIZE or value > CHILD_HEIGHTS_CM[-1],
        SizeKind.WAIST_LENGTH: int(value) in WAIST_INCHES,
        SizeKind.CHILD: int(value) in CHILD_HEIGHTS_CM,
    }
    return {kind for kind in SizeKind if is_possible[kind]}
