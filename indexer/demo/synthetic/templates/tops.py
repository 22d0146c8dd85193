"""Templates of T-shirts, shirts, sweaters and hoodies, and the parts that other templates share."""

from functools import partial
from random import Random

from indexer.demo.synthetic.fabric import IVORY, METAL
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
    build_vertical_path,
)

CREW_NECK = "0,40 28,30 42,0!"
SCOOP_NECK = "0,64 32,48 44,0!"
V_NECK = "0,72! 26,40 42,0!"
SHORT_SLEEVES = [
    PatternedPanel("104,24! 130,48 176,134! 148,152 116,163! 92,112!", pattern_angle=0.55),
    Stitching("171,124 143,142 111,153"),
    Fold("112,70 120,105 134,138"),
]
SHIRT_COLLAR = [
    PatternedPanel("0,-16 36,-13! 42,4! 0,44", brightness=-0.1),
    Lining("0,0 32,-2! 0,42"),
    PatternedPanel("36,-14! 48,-2 56,16! 52,44 40,70! 20,52 1,40! 24,16 36,-14", brightness=0.04, pattern_angle=0.7),
]


def build_long_sleeves(cuff_class: type[Shape] = RibbedPanel) -> list[Shape]:
    return [
        cuff_class("131,318! 175,314! 174,356! 135,359!", pattern_angle=0.05),
        PatternedPanel("104,24! 130,50 156,150 176,255 176,320! 154,326 131,325! 116,230 88,116!", pattern_angle=0.18),
        Fold("118,80 126,140 136,195", 1.3),
        Fold("124,226 140,214 158,212", 0.8),
        Fold("152,260 156,295 154,320"),
    ]


def build_torso(neck_path: str, hem_y: float, hem_x: float = 100, hem_dip: float = 6) -> list[Shape]:
    side_path = (
        f"106,24! 100,75 106,125! 104,200 {hem_x},{hem_y}! {hem_x / 2},{hem_y + hem_dip * 0.8} 0,{hem_y + hem_dip}"
    )
    return [
        Lining("0,8 42,0! 46,80! 0,90"),
        PatternedPanel(f"{neck_path} 76,11 {side_path}"),
        Fold("100,122 84,150 74,200", 1.2),
        Fold(f"78,215 {hem_x - 42},{hem_y / 2 + 105} {hem_x - 40},{hem_y - 6}", 2),
    ]


def _build_neckband(neck_path: str) -> list[Shape]:
    return [Cord("0,9 24,7 41,1", 7, brightness=-0.08), Cord(neck_path, 9)]


def build_ribbed_hem(hem_y: float) -> Shape:
    return RibbedPanel(f"0,{hem_y - 10} 99,{hem_y - 10}! 97,{hem_y + 32}! 0,{hem_y + 37}")


def build_zip(top: float, bottom: float) -> list[Shape]:
    return [Cord(f"0,{top} 0,{bottom}", 3, colour=METAL), Cord(f"0,{top + 8} 0,{top + 24}", 6, colour=METAL)]


def _build_placket(bottom: float, button_count: int) -> list[Shape]:
    return [
        PatternedPanel(f"0,42 9,42! 9,{bottom}! 0,{bottom}"),
        Buttons(build_vertical_path(0, 62, bottom - 26, button_count), size=4),
    ]


def build_patch_pocket(left: float, top: float, width: float, mirrored: bool = True) -> list[Shape]:
    right = left + width
    bottom = top + width
    tip_point = f"{left + width / 2},{bottom + 9}"
    outline_path = f"{left},{top}! {right},{top}! {right},{bottom}! {tip_point}! {left},{bottom}"
    stitching_path = f"{left},{top + 11} {right},{top + 11}"
    return [
        PatternedPanel(outline_path, brightness=0.05, mirrored=mirrored),
        Stitching(stitching_path, mirrored=mirrored),
    ]


def _build_t_shirt(neck_path: str, rng: Random) -> list[Shape]:
    hem_y = rng.uniform(305, 350)
    hem_x = rng.uniform(102, 114)
    stitching = Stitching(f"0,{hem_y - 5} {hem_x / 2},{hem_y - 6} {hem_x},{hem_y - 11}")
    pocket = build_patch_pocket(34, 92, 42, mirrored=False) if rng.random() < 0.3 else []
    return [*SHORT_SLEEVES, *build_torso(neck_path, hem_y, hem_x), stitching, *_build_neckband(neck_path), *pocket]


def _build_shirt(sleeves: list[Shape], rng: Random) -> list[Shape]:
    hem_y = rng.uniform(315, 345)
    pockets = build_patch_pocket(32, 100, 48, mirrored=rng.random() < 0.3)
    return [*sleeves, *build_torso(CREW_NECK, hem_y, 108, 30), *pockets, *_build_placket(hem_y + 30, 7), *SHIRT_COLLAR]


def _build_sweater(neck_path: str, collar: list[Shape], rng: Random) -> list[Shape]:
    hem_y = rng.uniform(270, 310)
    return [*build_long_sleeves(), build_ribbed_hem(hem_y), *build_torso(neck_path, hem_y), *collar]


def _build_hoodie(rng: Random, *, has_zip: bool) -> list[Shape]:
    hem_y = rng.uniform(285, 312)
    drawstring_end_y = rng.uniform(125, 160)
    return [
        *build_long_sleeves(),
        build_ribbed_hem(hem_y),
        *build_torso(CREW_NECK, hem_y),
        PatternedPanel(
            f"0,{hem_y - 98} 52,{hem_y - 98}! 62,{hem_y - 62} 82,{hem_y - 42}! 76,{hem_y - 8}! 0,{hem_y - 6}"
        ),
        Stitching(f"44,{hem_y - 97} 55,{hem_y - 58} 80,{hem_y - 33}"),
        *(build_zip(56, hem_y + 35) if has_zip else []),
        PatternedPanel("0,-78 40,-68 66,-30 74,10 46,44 0,62", brightness=0.04),
        Lining("0,-54 30,-44 44,-10 28,26 0,52", brightness=-0.34),
        Seam("0,-54 0,10"),
        Stitching("0,-63 36,-52 53,-10 35,31 3,57"),
        Cord(f"20,44 24,90 21,{drawstring_end_y}", 3, colour=IVORY),
    ]


T_SHIRTS: dict[str, Template] = {
    "t-shirt": partial(_build_t_shirt, CREW_NECK),
    "v-neck t-shirt": partial(_build_t_shirt, V_NECK),
    "scoop-neck t-shirt": partial(_build_t_shirt, SCOOP_NECK),
}
SHIRTS: dict[str, Template] = {
    "shirt": partial(_build_shirt, [*build_long_sleeves(PlainPanel), Buttons("164,340", size=3)]),
    "short-sleeved shirt": partial(_build_shirt, SHORT_SLEEVES),
}
SWEATERS: dict[str, Template] = {
    "sweater": partial(_build_sweater, CREW_NECK, _build_neckband(CREW_NECK)),
    "v-neck sweater": partial(_build_sweater, V_NECK, _build_neckband(V_NECK)),
    "roll-neck sweater": partial(_build_sweater, "0,20 42,0!", [RibbedPanel("0,-30 40,-33! 41,-8 46,16! 26,31 0,35")]),
}
HOODIES: dict[str, Template] = {
    "hoodie": partial(_build_hoodie, has_zip=False),
    "zip hoodie": partial(_build_hoodie, has_zip=True),
}
