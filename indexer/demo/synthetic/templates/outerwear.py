"""Templates of jackets and coats."""

from functools import partial
from random import Random

from indexer.demo.synthetic.fabric import LEATHER, METAL
from indexer.demo.synthetic.shapes import (
    Buttons,
    Cord,
    Fold,
    PatternedPanel,
    PlainPanel,
    RibbedPanel,
    Seam,
    Shape,
    Stitching,
    Template,
    build_vertical_path,
)
from indexer.demo.synthetic.templates.tops import (
    CREW_NECK,
    SHIRT_COLLAR,
    build_long_sleeves,
    build_patch_pocket,
    build_ribbed_hem,
    build_torso,
    build_zip,
)


def _build_tailored_body(hem_y: float, hem_x: float, pocket_y: float) -> list[Shape]:
    return [
        *build_long_sleeves(PatternedPanel),
        *build_torso(CREW_NECK, hem_y, hem_x),
        Seam(f"72,110 64,200 {hem_x * 0.64},{hem_y + 3}"),
        Cord(f"0,150 0,{hem_y + 4}", 1, brightness=-0.3),
        PatternedPanel(f"46,{pocket_y}! 98,{pocket_y - 4}! 99,{pocket_y + 16}! 47,{pocket_y + 20}", brightness=0.06),
        PlainPanel("0,-12 36,-10! 40,20 0,160", brightness=-0.42),
        PlainPanel("0,-14 36,-12! 38,4! 0,4", brightness=-0.06),
        PatternedPanel("36,-12! 54,4 68,42! 50,52! 30,48! 36,-12", brightness=0.05, pattern_angle=-0.3),
        PatternedPanel("31,40! 52,54! 74,60! 46,116 1,166! 20,96 31,40", brightness=0.07, pattern_angle=-0.3),
    ]


def _build_blazer(rng: Random) -> list[Shape]:
    return [*_build_tailored_body(rng.uniform(325, 350), 112, 250), Buttons("0,182 0,228", size=6, colour=LEATHER)]


def _build_coat(rng: Random, *, is_belted: bool) -> list[Shape]:
    coat = _build_tailored_body(rng.uniform(480, 560), rng.uniform(122, 140), 290)
    if not is_belted:
        return [*coat, Buttons(build_vertical_path(0, 184, 360, 4), size=6.5, colour=LEATHER)]
    belt = PlainPanel("0,212 104,208! 105,230! 0,234", brightness=-0.05)
    buckle = Cord("0,208 14,208! 14,238! 0,238", 3, colour=METAL)
    return [*coat, Buttons("32,180 32,262 32,330", size=6, colour=LEATHER), belt, buckle]


def _build_trucker_jacket(rng: Random) -> list[Shape]:
    hem_y = rng.uniform(265, 295)
    return [
        *build_long_sleeves(PlainPanel),
        *build_torso(CREW_NECK, hem_y),
        PlainPanel(f"0,{hem_y} 101,{hem_y - 5}! 100,{hem_y + 22}! 0,{hem_y + 27}"),
        Seam("0,88 101,84"),
        *(Stitching(f"{x},150 {x / 2 + 26},{hem_y}") for x in (42, 74)),
        *build_patch_pocket(32, 98, 52),
        PlainPanel("30,96! 86,96! 86,114! 58,126! 30,114", brightness=0.05),
        PlainPanel(f"0,42 11,42! 11,{hem_y + 27}! 0,{hem_y + 27}"),
        Buttons(build_vertical_path(0, 70, hem_y + 13, 6), colour=METAL),
        Buttons("58,114 164,340", size=4, colour=METAL),
        *SHIRT_COLLAR,
    ]


def _build_puffer_jacket(rng: Random) -> list[Shape]:
    hem_y = rng.randint(285, 315)
    pitch = rng.randint(42, 54)
    quilting_paths = [f"0,{y + 5} 55,{y + 3} 102,{y - 3}" for y in range(76, hem_y - 20, pitch)]
    quilting_paths += [f"{80 + y * 0.17},{y + 4} {134 + y * 0.15},{y - 6}" for y in range(150, 300, pitch)]
    return [
        *build_long_sleeves(),
        build_ribbed_hem(hem_y - 14),
        *build_torso(CREW_NECK, hem_y, 104),
        *(shape for path in quilting_paths for shape in (Fold(path, 1.8), Seam(path))),
        PatternedPanel("0,-30 44,-28! 54,14! 30,38 0,46", brightness=0.05),
        RibbedPanel("0,-24 38,-23! 22,-4 0,8", brightness=-0.36),
        *build_zip(8, hem_y + 21),
    ]


JACKETS: dict[str, Template] = {
    "jacket": _build_trucker_jacket,
    "blazer": _build_blazer,
    "puffer jacket": _build_puffer_jacket,
}
COATS: dict[str, Template] = {
    "coat": partial(_build_coat, is_belted=False),
    "trench coat": partial(_build_coat, is_belted=True),
}
