"""Resizing and cropping of images, label maps and garments."""

import cv2
import numpy as np

from models.arrays import Array, Mask, RgbImage
from models.geometry import Box

SWATCH_SIZE = 80
"""The side, in pixels, of the square that a garment's box is resized to for feature extraction."""
MIN_ERODED_AREA_RATIO = 0.3
"""A swatch mask that would keep less than this fraction of its area isn't eroded."""
MAX_SMOOTH_UPSAMPLING_FACTOR = 4
CONTEXT_MARGIN = 0.1
"""The encoder sees this fraction of a garment's longer side beyond each of its ends."""


def resize_image(image: Array, width: int, height: int) -> Array:
    """Resize by area averaging when shrinking, so that fine stripes don't alias, and bicubically when enlarging."""
    is_shrinking = width * height < image.shape[0] * image.shape[1]
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if is_shrinking else cv2.INTER_CUBIC)


def letterbox_image(image: RgbImage, side: int) -> RgbImage:
    """Fit `image` into a white square. Stretching it would turn skinny jeans into wide ones."""
    scale = side / max(image.shape[:2])
    height, width = (max(1, round(length * scale)) for length in image.shape[:2])
    top, left = (side - height) // 2, (side - width) // 2
    square = np.full((side, side, 3), 255, np.uint8)
    square[top : top + height, left : left + width] = resize_image(image, width, height)
    return square


def compute_context_box(box: Box, shape: tuple[int, ...]) -> Box:
    """Return the square around `box` that the encoder sees, clipped to an image of the given (height, width, ...)."""
    height, width = shape[:2]
    side = (1 + 2 * CONTEXT_MARGIN) * max(box.width * width, box.height * height)
    return box.expand((side / width - box.width) / 2, (side / height - box.height) / 2)


def resize_label_map(label_map: Array, width: int, height: int) -> Array:
    """Resize with nearest-neighbour interpolation."""
    return cv2.resize(label_map, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


def upsample_label_map(label_map: Array, width: int, height: int) -> Array:
    """Enlarge with smooth boundaries, by interpolating each label's mask and taking the argmax."""
    intermediate_size = (
        min(width, MAX_SMOOTH_UPSAMPLING_FACTOR * label_map.shape[1]),
        min(height, MAX_SMOOTH_UPSAMPLING_FACTOR * label_map.shape[0]),
    )
    labels = np.unique(label_map)
    coverages = [
        cv2.resize(np.uint8(255) * (label_map == label), intermediate_size, interpolation=cv2.INTER_LINEAR)
        for label in labels
    ]
    return resize_label_map(labels[np.argmax(coverages, axis=0)], width, height)


class GarmentCrop:
    """The crop of an image to a garment's bounding box. The mask may have a different resolution from the image."""

    def __init__(self, image: RgbImage, mask: Mask) -> None:
        self.box = Box.from_mask(mask)
        self.image = image[self.box.to_slices(image.shape)]
        self.swatch_mask = _compute_swatch_mask(mask[self.box.to_slices(mask.shape)])
        """(SWATCH_SIZE, SWATCH_SIZE): the swatch's pixels that belong to the garment."""

    def resize_to_swatch(self) -> RgbImage:
        """Return the crop at a fixed size, so that features don't depend on the image's resolution."""
        return resize_image(self.image, SWATCH_SIZE, SWATCH_SIZE)

    def sample_pixels(self) -> Array:
        """Return (n, 3) garment pixels, sampled without averaging so that fine stripes remain two colours."""
        size = (SWATCH_SIZE, SWATCH_SIZE)
        return cv2.resize(self.image, size, interpolation=cv2.INTER_NEAREST_EXACT)[self.swatch_mask]


def _compute_swatch_mask(mask: Mask) -> Mask:
    """Resize a mask to the swatch and erode its boundary, where background colour bleeds in."""
    coverage = cv2.resize(mask.astype(np.float32), (SWATCH_SIZE, SWATCH_SIZE), interpolation=cv2.INTER_AREA)
    resized: Mask = coverage >= 0.5 * coverage.max()
    eroded: Mask = cv2.erode(resized.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    return eroded if eroded.sum() > MIN_ERODED_AREA_RATIO * resized.sum() else resized
