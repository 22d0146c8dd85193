"""Feature extraction with the frozen DINOv2 backbone, whose patch tokens are the input of the trained heads."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from models.arrays import FloatArray, RgbImage
from models.inference.checkpoints import DINOV2_MODEL, Checkpoint
from models.inference.runtime import InferenceRuntime
from models.networks.dimensions import CELLS_PER_PATCH, PATCH_SIZE
from models.networks.specs import DINOV2_BACKBONE, DINOV2_ROI_BACKBONE, NetworkSpec
from models.transforms import resize_image

PatchGrid = tuple[int, int]
"""The number of rows and columns of patches."""

PATCH_GRIDS: tuple[PatchGrid, ...] = ((29, 9), (26, 10), (23, 11), (20, 13), (18, 14), (16, 16), (14, 18), (12, 21))
"""Aspect-ratio buckets of about equal cost. There are few, so that images can be batched."""
ROI_PATCH_GRIDS: tuple[PatchGrid, ...] = ((12, 5), (10, 6), (9, 7), (8, 8), (7, 9), (6, 10))


class ImageTokens(NamedTuple):
    patch_tokens: FloatArray
    """(rows, columns, PATCH_TOKEN_DIM)."""
    class_token: FloatArray
    """(CLASS_TOKEN_DIM,)."""


def select_patch_grid(image: RgbImage, grids: Sequence[PatchGrid] = PATCH_GRIDS) -> PatchGrid:
    """Return the grid whose aspect ratio is closest to the image's."""
    aspect_ratio = image.shape[0] / image.shape[1]
    return min(grids, key=lambda grid: abs(np.log(grid[0] / grid[1] / aspect_ratio)))


def resize_to_output_grid(image: RgbImage) -> RgbImage:
    """Resize to one pixel per output cell of the segmentation head, which takes edges and the illuminant from it."""
    rows, columns = select_patch_grid(image)
    return resize_image(image, columns * CELLS_PER_PATCH, rows * CELLS_PER_PATCH)


class Backbone:
    """DINOv2 at the resolution of the segmentation head."""

    _architecture = DINOV2_BACKBONE
    _patch_grids = PATCH_GRIDS

    def __init__(self, runtime: InferenceRuntime) -> None:
        self._runtime = runtime

    @cached_property
    def network_spec(self) -> NetworkSpec:
        checkpoint = Checkpoint.fetch(DINOV2_MODEL)
        return NetworkSpec(self._architecture, checkpoint.directory, checkpoint.fingerprint)

    def extract_tokens(self, images: Sequence[RgbImage]) -> list[ImageTokens]:
        inputs = [(self._resize_to_patch_grid(image),) for image in images]
        return [ImageTokens(*outputs) for outputs in self._runtime.run_network(self.network_spec, inputs)]

    def _resize_to_patch_grid(self, image: RgbImage) -> RgbImage:
        rows, columns = select_patch_grid(image, self._patch_grids)
        return resize_image(image, columns * PATCH_SIZE, rows * PATCH_SIZE)


class RoiBackbone(Backbone):
    """A cheap pass for ROI detection: half of the layers on a quarter of the patches."""

    _architecture = DINOV2_ROI_BACKBONE
    _patch_grids = ROI_PATCH_GRIDS
