"""Templates of dresses: a fitted bodice with random sleeves, over a draped skirt."""

from functools import partial
from random import Random

from indexer.demo.synthetic.shapes import (
    Cord,
    Fold,
    Lining,
    PatternedPanel,
    PlainPanel,
    Shape,
    Template,
)
from indexer.demo.synthetic.templates.bottoms import build_draped_skirt
from indexer.demo.synthetic.templates.tops import CREW_NECK, SCOOP_NECK, V_NECK

SLEEVE_OPTIONS: list[list[Shape]] = [
    [],
    [PatternedPanel("80,14! 104,30 126,72! 104,90 78,98! 60,60", pattern_angle=0.6)],
    [PatternedPanel("80,14! 104,34 136,120! 98,137! 76,98! 60,60", pattern_angle=0.35), Fold("92,50 104,90 116,124")],
    [
        PatternedPanel("80,14! 102,38 134,160 160,290! 130,299! 102,190 76,98! 60,60", pattern_angle=0.26),
        Fold("94,70 144,270"),
    ],
]
SASH = [Cord("3,182 16,220 20,270", 7), PlainPanel("2,180! 28,163 42,178 30,196 2,181"), Cord("0,176 0,184", 9)]


def _build_dress(length: float, rng: Random) -> list[Shape]:
    neck_path = rng.choice([CREW_NECK, SCOOP_NECK, V_NECK])
    return [
        *rng.choice(SLEEVE_OPTIONS),
        *build_draped_skirt(180, 62, length * rng.uniform(0.94, 1.06), rng.uniform(105, 150) + length / 12),
        Lining("0,14 24,11 42,0! 46,80! 0,90"),
        PatternedPanel(f"{neck_path} 82,14! 72,56 82,98! 73,140 62,182! 0,184"),
        Cord(neck_path, 3),
        Fold("46,96 42,140 34,178", 1.2),
        PlainPanel("0,174 65,171! 65,188! 0,191", brightness=-0.04),
        *(SASH if rng.random() < 0.4 else []),
    ]


DRESSES: dict[str, Template] = {
    "midi dress": partial(_build_dress, 320),
    "mini dress": partial(_build_dress, 210),
    "maxi dress": partial(_build_dress, 440),
}
