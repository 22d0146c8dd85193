"""Templates of shoes, bags and hats."""

import re
from dataclasses import replace
from functools import partial
from random import Random

from indexer.demo.synthetic.fabric import IVORY, LEATHER, METAL, PALETTE
from indexer.demo.synthetic.shapes import (
    Buttons,
    Cord,
    Fold,
    Lining,
    PatternedPanel,
    PlainPanel,
    RibbedPanel,
    Seam,
    Shape,
    Stitching,
    Template,
)

_PATH_POINT_REGEX = re.compile(r"(?P<x>\S+),(?P<y>[^\s!]+)")

TRAINER = [
    PlainPanel("96,30! 124,-8 144,-4 160,30!", brightness=-0.12),
    PatternedPanel("6,120! 2,70 14,12! 36,18 72,36 106,28 132,8! 186,46 250,72 300,88 316,120!"),
    PlainPanel("6,120! 2,70 9,36! 44,66 62,120!", brightness=-0.1),
    PlainPanel("246,120! 250,92 266,77! 300,88 316,120!", colour=IVORY),
    Stitching("112,30 160,70 232,92"),
    *(Cord(f"{x},{x * 0.55 - 64} {x - 13},{x * 0.55 - 42}", 5, colour=IVORY) for x in range(146, 226, 19)),
    PlainPanel("2,112! 160,118 318,112! 320,130 304,144 160,147 8,144! 1,132 2,112", colour=IVORY),
    Seam("3,130 160,135 318,127"),
]
ANKLE_BOOT = [
    PlainPanel("10,130! 84,134! 80,168! 16,168!", colour=LEATHER),
    PatternedPanel("10,136! 4,90 20,20 18,-70! 70,-64 124,-72! 128,0 160,60 230,96 282,114 294,152! 190,156 90,140!"),
    RibbedPanel("48,-65! 96,-66! 94,20 72,46 52,20 48,-65", brightness=-0.38),
    Fold("140,36 126,60 122,84"),
    Stitching("12,70 56,90 76,134"),
    Cord("10,137 86,141 190,160 294,155", 11, colour=LEATHER),
]
COURT_SHOE = [
    PlainPanel("6,50! 54,76! 40,110 36,176! 24,176! 20,110 6,50", brightness=-0.2),
    Lining("18,-6! 90,36 196,112! 150,140! 30,50!", colour=PALETTE["beige"], brightness=-0.1),
    PatternedPanel("18,-6! 70,44 140,112 196,110! 246,138 292,168! 230,176 160,172 110,124 50,80 4,50 18,-6"),
    Cord("52,82 110,126 160,174 230,178 290,170", 4, colour=LEATHER),
]
BEANIE = [
    PatternedPanel("0,0 62,14 112,70 128,190! 0,196"),
    Fold("16,8 52,60 66,150", 1.5),
    RibbedPanel("0,152 70,155 134,164! 137,200 132,240! 70,234 0,232", 2),
]
BUCKET_HAT = [
    PatternedPanel("0,110 110,108! 140,146 168,190! 100,222 0,232"),
    *(Stitching(f"0,{y} {y * 0.43},{y - 9} {y * 0.73},{y * 0.86 - 9}") for y in (180, 198, 216)),
    PatternedPanel("0,0 56,3 90,18! 102,64 112,118! 64,140 0,146"),
    Seam("0,36 56,31 90,18"),
    PlainPanel("0,120 62,114 108,94! 112,118! 64,140 0,146", brightness=-0.14),
]


def _build_shoe_pair(shoe: list[Shape], rng: Random) -> list[Shape]:
    offset_x = rng.uniform(36, 60)
    offset_y = rng.uniform(70, 100)

    def translate_point(point: re.Match[str]) -> str:
        return f"{float(point['x']) - offset_x},{float(point['y']) + offset_y}"

    front_shoe = [replace(shape, path=_PATH_POINT_REGEX.sub(translate_point, shape.path)) for shape in shoe]
    return [replace(shape, mirrored=False) for shape in shoe + front_shoe]


def _build_tote_bag(rng: Random) -> list[Shape]:
    height = rng.uniform(210, 270)
    base_x = rng.uniform(104, 128)
    handle_height = rng.uniform(110, 150)
    return [
        Cord(f"0,{-handle_height - 8} 34,{-handle_height + 18} 48,0", 9, brightness=-0.25, colour=LEATHER),
        PatternedPanel(f"0,0 132,-3! {base_x + 2},{height - 24} {base_x - 18},{height}! 0,{height + 3}"),
        Stitching("0,16 131,13"),
        Fold(f"104,40 {base_x - 24},{height / 2} {base_x - 14},{height - 14}", 2),
        Cord(f"0,{-handle_height} 42,{-handle_height + 30} 58,0 58,48", 10, colour=LEATHER),
        Buttons("58,40", size=3, colour=METAL),
    ]


def _build_flap_bag(strap_path: str, rng: Random) -> list[Shape]:
    height = rng.uniform(165, 200)
    flap_y = rng.uniform(90, 120)
    return [
        Cord(strap_path, 10, brightness=-0.1),
        PatternedPanel(f"0,4 118,4! 136,{height - 34} 112,{height}! 0,{height + 2}"),
        PatternedPanel(f"0,-2 116,0! 124,{flap_y - 40} 96,{flap_y - 6} 0,{flap_y + 6}", brightness=0.05),
        Stitching(f"0,{flap_y - 2} 92,{flap_y - 14} 116,{flap_y - 44} 109,4"),
        PlainPanel(
            f"0,{flap_y - 14} 16,{flap_y - 14}! 16,{flap_y + 18}! 0,{flap_y + 18}", colour=METAL, brightness=0.12
        ),
        Buttons(f"0,{flap_y + 2}", colour=METAL),
    ]


SHOES: dict[str, Template] = {
    "trainers": partial(_build_shoe_pair, TRAINER),
    "ankle boots": partial(_build_shoe_pair, ANKLE_BOOT),
    "court shoes": partial(_build_shoe_pair, COURT_SHOE),
}
BAGS: dict[str, Template] = {
    "tote bag": _build_tote_bag,
    "handbag": partial(_build_flap_bag, "0,-90 44,-68 62,8"),
    "shoulder bag": partial(_build_flap_bag, "0,-220 56,-174 110,10"),
}
HATS: dict[str, Template] = {"beanie": lambda _: BEANIE, "bucket hat": lambda _: BUCKET_HAT}
