"""Collages: several photos of people, or several unworn items, in one image."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from models.geometry import Box
from scripts.training.augmentation.compositing import composite_scene
from scripts.training.scene import Scene

ITEM_GRIDS = ((1, 2), (2, 1), (2, 2), (2, 2), (2, 2), (2, 3), (3, 2))
"""Rows and columns."""
PHOTO_GRIDS = ((1, 2), (1, 3), (2, 1), (2, 1))
"""At most `MAX_PEOPLE` cells each."""
MAX_ITEM_CELL_OVERLAP = 0.13
"""As a fraction of the canvas's sides."""


def composite_item_collage(rng: Generator, canvas: Scene, items: Sequence[Scene]) -> Scene:
    """Paste random `items` on a grid whose cells overlap, as when an outfit is laid out on a bed."""
    rotation_sigma = rng.choice([2, 25])
    overlap = rng.uniform(0, MAX_ITEM_CELL_OVERLAP)
    for cell in _sample_grid_cells(rng, ITEM_GRIDS):
        box = cell.expand(*rng.uniform(0.3, 1, 2) * overlap)
        tile = composite_scene(
            rng,
            canvas.crop_to_box(box),
            items[int(rng.integers(len(items)))],
            height_fraction=rng.uniform(0.8, 1),
            rotation_sigma=rotation_sigma,
        )
        canvas = _paste_tile(canvas, tile, box)
    return canvas


def composite_photo_collage(rng: Generator, canvas: Scene, photos: Sequence[Scene]) -> Scene:
    """Fill the cells of a grid with random `photos`, each with its own background."""
    for box in _sample_grid_cells(rng, PHOTO_GRIDS):
        photo = photos[int(rng.integers(len(photos)))]
        tile = composite_scene(
            rng, canvas.crop_to_box(box), photo, height_fraction=rng.uniform(0.8, 0.97), cut_out=False
        )
        canvas = _paste_tile(canvas, tile, box)
    return canvas


def _sample_grid_cells(rng: Generator, grids: Sequence[tuple[int, int]]) -> list[Box]:
    """Return the cells of one of `grids`, in random order."""
    rows, columns = grids[int(rng.integers(len(grids)))]
    positions = (divmod(int(index), columns) for index in rng.permutation(rows * columns))
    return [Box(column / columns, row / rows, (column + 1) / columns, (row + 1) / rows) for row, column in positions]


def _paste_tile(canvas: Scene, tile: Scene, box: Box) -> Scene:
    """Invert `canvas.crop_to_box(box)`, given the modified crop. The arrays of `canvas` are written in place."""
    assert canvas.person_centre_x_map is not None
    assert tile.person_centre_x_map is not None
    rows, columns = box.to_slices(canvas.region_map.shape)
    canvas.image[rows, columns] = tile.image
    canvas.region_map[rows, columns] = tile.region_map
    canvas.person_centre_x_map[rows, columns] = tile.person_centre_x_map + columns.start
    previous_count = len(canvas.keypoints)
    keypoints = tile.keypoints + np.array([columns.start, rows.start])
    is_outside_tile = np.asarray(((tile.keypoints < 0) | (tile.keypoints > tile.region_map.shape[::-1])).any(-1))
    is_outside_tile[:previous_count] = False
    keypoints[is_outside_tile] = np.nan
    return replace(canvas, keypoints=keypoints)
