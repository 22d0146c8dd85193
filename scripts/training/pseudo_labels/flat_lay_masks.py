"""Model-labelled masks for flat lays: a self-trained linear probe on patch tokens, refined by GrabCut."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression

from models.arrays import Array, FloatArray, Mask, RgbImage
from models.parallel import map_in_threads
from models.segmentation.backbone import Backbone, ImageTokens
from models.taxonomy import Region
from models.transforms import resize_image, resize_label_map
from scripts.support.datasets import Sample
from scripts.training.scene import IGNORE_LABEL, Scene

LAST_LAYER_DIM = 384
"""A patch token concatenates several layers' outputs, and the probe reads only the last."""
PATCH_SAMPLING_RATE = 0.1
GRABCUT_LONGER_SIDE = 168
GRABCUT_ITERATIONS = 2


class LabelledFlatLay(NamedTuple):
    scene: Scene
    tokens: ImageTokens


def label_flat_lays(backbone: Backbone, samples: Sequence[Sample]) -> list[LabelledFlatLay]:
    """Predict masks for photos of one garment each, omitting photos whose mask is unreliable.

    Across many photos, the centre is garment and the border is not. A linear probe learns that from the tokens, and
    is refitted on its own confident predictions. GrabCut then aligns the mask with the photo's edges.
    """

    def extract_tokens(image: RgbImage) -> ImageTokens:
        (tokens,) = backbone.extract_tokens([image])
        return ImageTokens(tokens.patch_tokens.astype(np.float16), tokens.class_token)

    images = [sample.load_image() for sample in samples]
    image_tokens = list(map_in_threads(extract_tokens, images))
    token_grids = [tokens.patch_tokens[..., -LAST_LAYER_DIM:] for tokens in image_tokens]
    initial_probe = _fit_probe(token_grids, [_make_centre_prior_labels(grid.shape[:2]) for grid in token_grids])
    probe = _fit_probe(token_grids, [_predict_confident_labels(initial_probe, grid) for grid in token_grids])

    def label_sample(index: int) -> LabelledFlatLay | None:
        region = min(samples[index].regions)
        probabilities = _predict_foreground(probe, token_grids[index])
        # The probe mistakes the floor between trouser legs for fabric.
        mask = _refine_with_grabcut(images[index], probabilities, trust_interior=region != Region.TROUSERS)
        if mask is None:
            return None
        height, width = images[index].shape[:2]
        region_map = resize_label_map(mask.astype(np.uint8) * np.uint8(region), width, height)
        return LabelledFlatLay(Scene.from_sample(samples[index], region_map), image_tokens[index])

    return [flat_lay for flat_lay in map_in_threads(label_sample, range(len(samples))) if flat_lay]


def _make_centre_prior_labels(grid_shape: tuple[int, ...]) -> Array:
    """Label the central patches 1, the corners and the side columns 0, and the rest `IGNORE_LABEL`."""
    rows, columns = grid_shape
    labels = np.full(grid_shape, IGNORE_LABEL)
    labels[rows // 4 : 2 * rows // 3, columns // 3 : 2 * columns // 3 + 1] = 1
    labels[[0, -1], :3] = 0
    labels[[0, -1], -3:] = 0
    labels[:, [0, -1]] = 0
    return labels


def _fit_probe(token_grids: Sequence[FloatArray], label_grids: Sequence[Array]) -> LogisticRegression:
    rng = np.random.default_rng(0)
    sampled_tokens = []
    sampled_labels = []
    for tokens, labels in zip(token_grids, label_grids, strict=True):
        is_sampled = (labels != IGNORE_LABEL) & (rng.random(labels.shape) < PATCH_SAMPLING_RATE)
        sampled_tokens.append(tokens[is_sampled])
        sampled_labels.append(labels[is_sampled])
    # Strong regularization stops the probe from learning a patch's position instead of its content.
    probe = LogisticRegression(C=2e-5, class_weight="balanced", max_iter=60)
    return probe.fit(np.concatenate(sampled_tokens).astype(np.float32), np.concatenate(sampled_labels))


def _predict_foreground(probe: LogisticRegression, token_grid: FloatArray) -> FloatArray:
    """Return the probability that each patch is garment, shape (rows, columns)."""
    tokens = token_grid.reshape(-1, token_grid.shape[-1]).astype(np.float32)
    return probe.predict_proba(tokens)[:, 1].reshape(token_grid.shape[:2]).astype(np.float32)


def _predict_confident_labels(probe: LogisticRegression, token_grid: FloatArray) -> Array:
    probabilities = _predict_foreground(probe, token_grid)
    return np.select([probabilities > 0.9, probabilities < 0.1], [1, 0], IGNORE_LABEL)


def _refine_with_grabcut(image: RgbImage, probabilities: FloatArray, *, trust_interior: bool) -> Mask | None:
    """Return the garment's mask at GrabCut's resolution, or None if GrabCut and the probe disagree.

    With `trust_interior`, GrabCut may not remove the interior of the probe's mask.
    """
    scale = GRABCUT_LONGER_SIDE / max(image.shape)
    size = (round(image.shape[1] * scale), round(image.shape[0] * scale))
    coarse_mask = cv2.resize(probabilities, size, interpolation=cv2.INTER_CUBIC) > 0.5
    if not 0.06 < coarse_mask.mean() < 0.9:
        return None
    kernel = np.ones((13, 13), np.uint8)
    trimap = np.where(coarse_mask, cv2.GC_PR_FGD, cv2.GC_PR_BGD).astype(np.uint8)
    if trust_interior:
        trimap[cv2.erode(coarse_mask.astype(np.uint8), kernel) > 0] = cv2.GC_FGD
    trimap[cv2.dilate(coarse_mask.astype(np.uint8), kernel) == 0] = cv2.GC_BGD
    colour_models = np.zeros((1, 65)), np.zeros((1, 65))  # OpenCV's buffers for the two Gaussian mixtures.
    small_image = resize_image(image, *size)
    cv2.grabCut(small_image, trimap, (0, 0, 0, 0), *colour_models, GRABCUT_ITERATIONS, cv2.GC_INIT_WITH_MASK)
    mask: Mask = cv2.medianBlur(trimap & 1, 3) > 0  # The low bit is set in GC_FGD and GC_PR_FGD.
    min_iou = 0.76 if trust_interior else 0.6
    return mask if (mask & coarse_mask).sum() > min_iou * (mask | coarse_mask).sum() else None
