"""Trains the ROI detector: a linear classifier that separates people and garments from background."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from models.arrays import FloatArray
from models.networks.dimensions import PATCH_TOKEN_DIM
from models.segmentation.backbone import RoiBackbone
from models.segmentation.roi import ROI_CELLS_PER_PATCH
from models.transforms import resize_image
from scripts.training.optimization import make_shuffled_batches, train_network
from scripts.training.scene import Scene

BATCH_SIZE = 512
EPOCHS = 4
OUTPUT_COUNT = ROI_CELLS_PER_PATCH**2


class RoiExample(NamedTuple):
    patch_tokens: FloatArray
    """Shape (patches, PATCH_TOKEN_DIM), float16."""
    coverage: FloatArray
    """Shape (patches, OUTPUT_COUNT): the foreground fraction of each cell of each patch."""


def build_roi_example(roi_backbone: RoiBackbone, scene: Scene) -> RoiExample:
    (tokens,) = roi_backbone.extract_tokens([scene.image])
    rows, columns = tokens.patch_tokens.shape[:2]
    foreground = scene.foreground.astype(np.float32)
    coverage = resize_image(foreground, columns * ROI_CELLS_PER_PATCH, rows * ROI_CELLS_PER_PATCH)
    coverage_by_patch = coverage.reshape(rows, ROI_CELLS_PER_PATCH, columns, ROI_CELLS_PER_PATCH).swapaxes(1, 2)
    return RoiExample(
        patch_tokens=tokens.patch_tokens.reshape(-1, PATCH_TOKEN_DIM).astype(np.float16),
        coverage=coverage_by_patch.reshape(-1, OUTPUT_COUNT),
    )


def train_roi_detector(examples: Sequence[RoiExample]) -> FloatArray:
    """Return the weights, shape (PATCH_TOKEN_DIM + 1, OUTPUT_COUNT), with the bias as the last row."""
    torch.manual_seed(0)
    patch_tokens = torch.from_numpy(np.concatenate([example.patch_tokens for example in examples]))
    coverage = torch.from_numpy(np.concatenate([example.coverage for example in examples]))
    classifier = nn.Linear(PATCH_TOKEN_DIM, OUTPUT_COUNT)

    def compute_losses(batch: Tensor) -> dict[str, Tensor]:
        logits = classifier(patch_tokens[batch].float())
        return {"coverage": functional.binary_cross_entropy_with_logits(logits, coverage[batch])}

    batches_by_epoch = make_shuffled_batches(len(patch_tokens), BATCH_SIZE, EPOCHS)
    train_network(classifier, batches_by_epoch, compute_losses, learning_rate=5e-4, weight_decay=0)
    return torch.vstack([classifier.weight.T, classifier.bias]).detach().numpy()
