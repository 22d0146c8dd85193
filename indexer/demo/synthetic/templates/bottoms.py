"""Templates of skirts, trousers and shorts."""

from functools import partial
from random import Random

import numpy as np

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

WAISTBAND_PATH = "0,-14 44,-16 80,-22! 83,2! 44,8 0,10"
WAISTBAND = [Lining("0,-24 78,-22! 78,0! 0,0"), PlainPanel(WAISTBAND_PATH, brightness=0.04)]


def build_draped_skirt(top_y: float, waist_x: float, length: float, hem_x: float, pleat_count: int = 0) -> list[Shape]:
    """Return a skirt with pressed pleats, or with soft folds if `pleat_count` is 0. The x values are half-widths."""
    hem_y = top_y + length
    hip_x = waist_x + 22 + (hem_x - waist_x) * 14 / length**0.8
    wave_height = (hem_x - waist_x) / 30
    fractions = np.linspace(1, 0, 9)
    hem_points = [
        (hem_x * fraction, hem_y + hem_x * 0.13 * (1 - fraction * fraction) + wave_height * (index % 2))
        for index, fraction in enumerate(fractions)
    ]
    hem_path = " ".join(f"{x},{y}" for x, y in hem_points[1:])
    shapes: list[Shape] = [
        PatternedPanel(f"0,{top_y} {waist_x},{top_y}! {hip_x},{top_y + 78} {hem_x},{hem_y}! {hem_path}")
    ]
    fold_fractions = fractions[2:-1:2] if hem_x > hip_x else fractions[2:3]
    for fraction in np.linspace(0.07, 0.93, pleat_count) if pleat_count else fold_fractions:
        end_point = f"{hem_x * fraction},{hem_y + hem_x * 0.13 * (1 - fraction**2)}"
        path = f"{waist_x * fraction},{top_y + 8} {hip_x * fraction},{top_y + 84} {end_point}"
        shapes += [Fold(path, 0.8), Seam(path)] if pleat_count else [Fold(path, 1 + wave_height / 2)]
    return shapes


def _build_skirt(length: float, hem_x: float, pleat_count: int, rng: Random) -> list[Shape]:
    length *= rng.uniform(0.92, 1.08)
    is_buttoned = not pleat_count and rng.random() < 0.5
    shapes = [*build_draped_skirt(0, 81, length, hem_x * rng.uniform(0.94, 1.06), pleat_count), *WAISTBAND]
    if is_buttoned:
        shapes += [Seam(f"9,8 9,{length + 12}"), Buttons(build_vertical_path(0, 30, length - 20, 6), colour=METAL)]
    return shapes


def _build_legs(length: float, outer_x: float, inner_x: float, rng: Random) -> list[Shape]:
    hem_y = length * rng.uniform(0.93, 1.07)
    centre_x = (outer_x + inner_x) / 2
    opening_path = f"{outer_x},{hem_y - 5}! {inner_x},{hem_y + 3}!"
    turn_up = PlainPanel(f"{inner_x - 2},{hem_y - 17}! {outer_x + 1},{hem_y - 25}! {opening_path}", brightness=0.08)
    return [
        PatternedPanel(f"0,0 82,0! 102,84 {opening_path} {inner_x * 0.45 + 3},{hem_y / 2 + 75} 0,150"),
        turn_up if rng.random() < 0.4 else Stitching(f"{inner_x},{hem_y - 10} {outer_x},{hem_y - 18}"),
        Fold(f"52,70 {centre_x / 2 + 28},{hem_y / 2 + 30} {centre_x},{hem_y - 28}", 1.4),
        Fold("8,142 34,126 66,120", 0.9),
        Fold("12,166 36,160 60,164", 0.7),
        Seam("0,8 0,150"),
        Seam("50,8 62,44 96,64"),
        Stitching("44,8 57,48 97,71"),
        *WAISTBAND,
    ]


def _build_trousers(length: float, outer_x: float, inner_x: float, rng: Random) -> list[Shape]:
    fly = Stitching("19,10 19,78 13,96 0,104", mirrored=False)
    belt_loops = PlainPanel("42,-18! 50,-19! 51,12! 43,13", brightness=0.08)
    return [*_build_legs(length, outer_x, inner_x, rng), fly, belt_loops, Buttons("0,-2", colour=METAL)]


def _build_drawstring_shorts(rng: Random) -> list[Shape]:
    return [
        *_build_legs(205, 126, 14, rng),
        RibbedPanel(WAISTBAND_PATH, 1.4),
        Cord("5,-2 15,24 13,66", 3, colour=IVORY),
    ]


SKIRTS: dict[str, Template] = {
    "midi skirt": partial(_build_skirt, 350, 175, 0),
    "mini skirt": partial(_build_skirt, 205, 130, 0),
    "pleated skirt": partial(_build_skirt, 320, 170, 7),
    "pencil skirt": partial(_build_skirt, 320, 94, 0),
}
TROUSERS: dict[str, Template] = {
    "trousers": partial(_build_trousers, 520, 112, 34),
    "slim trousers": partial(_build_trousers, 520, 96, 40),
    "wide-leg trousers": partial(_build_trousers, 520, 136, 16),
}
SHORTS: dict[str, Template] = {
    "shorts": partial(_build_trousers, 240, 122, 18),
    "drawstring shorts": _build_drawstring_shorts,
}
