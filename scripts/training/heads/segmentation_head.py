"""Trains the segmentation head, which predicts regions, person centres, keypoints and the illuminant."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from models.arrays import Array
from models.networks.dimensions import CELLS_PER_PATCH
from models.networks.segmentation_head import SegmentationHead
from models.taxonomy import Region
from scripts.training.examples import TrainingExample
from scripts.training.optimization import train_network
from scripts.training.scene import IGNORE_LABEL

BATCH_SIZE = 16
CHANNEL_DROPOUT_RATE = 0.25
REGION_CLASS_WEIGHTS = torch.tensor([0.7, 1.2, 1.2, 1.0, 1.0, 1.2, 1.0, 1.0, 1.2, 1.2, 1.5, 1.5])
"""By `Region` value. Skin, shoes and hats cover few pixels, and would otherwise lose to the background."""
IOU_SMOOTHING_CELLS = 20
MIN_IOU_REGION_CELLS = 20
HEATMAP_SIGMA_PATCHES = 0.8


def train_segmentation_head(
    examples: Sequence[TrainingExample],
    epochs: int,
    initial_head: SegmentationHead | None = None,
    learning_rate: float = 4e-3,
) -> SegmentationHead:
    """Train a new head, or continue to train `initial_head` in place."""
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    head = initial_head or SegmentationHead()
    batches_by_epoch = [_make_bucketed_batches(rng, examples) for _ in range(epochs)]
    train_network(
        head, batches_by_epoch, partial(_compute_losses, head), learning_rate=learning_rate, weight_decay=0.15
    )
    return head


def _make_bucketed_batches(rng: Generator, examples: Sequence[TrainingExample]) -> list[list[TrainingExample]]:
    """Shuffle `examples` into batches that each have a single patch grid shape."""
    buckets = defaultdict(list)
    for index in rng.permutation(len(examples)):
        buckets[examples[index].patch_tokens.shape].append(examples[index])
    batches = [
        bucket[start : start + BATCH_SIZE] for bucket in buckets.values() for start in range(0, len(bucket), BATCH_SIZE)
    ]
    return [batches[index] for index in rng.permutation(len(batches))]


def _stack_to_tensor(arrays: Iterable[Array]) -> Tensor:
    return torch.from_numpy(np.stack(list(arrays)))


def _compute_losses(head: SegmentationHead, batch: Sequence[TrainingExample]) -> dict[str, Tensor]:
    patch_tokens = _stack_to_tensor(example.patch_tokens for example in batch)
    small_images = _stack_to_tensor(example.small_image for example in batch)
    region_maps = _stack_to_tensor(example.region_map for example in batch)
    target_offsets = _stack_to_tensor(example.centre_offsets for example in batch)
    target_keypoints = _stack_to_tensor(example.keypoints for example in batch)
    target_illuminants = _stack_to_tensor(example.illuminant for example in batch)

    # Whole channels are dropped, because element-wise dropout averages out over a garment.
    channel_mask = functional.dropout(torch.ones(len(batch), 1, 1, patch_tokens.shape[-1]), CHANNEL_DROPOUT_RATE)
    region_logits, offsets, keypoint_votes, illuminants = head(patch_tokens.float().mul_(channel_mask), small_images)
    offset_loss = _compute_offset_loss(offsets, target_offsets, region_maps)
    return {
        **_compute_region_losses(region_logits, region_maps.long()),
        "offsets": offset_loss,
        "keypoints": _compute_keypoint_loss(keypoint_votes, target_keypoints),
        "illuminant": 3 * functional.smooth_l1_loss(illuminants, target_illuminants, beta=0.02),
    }


def _compute_region_losses(logits: Tensor, region_maps: Tensor) -> dict[str, Tensor]:
    """Return weighted cross-entropy, and a soft IoU loss that weights each region in the batch equally.

    `logits` has shape (batch, regions, height, width), and `region_maps` (batch, height, width).
    """
    is_labelled = region_maps != IGNORE_LABEL
    targets = region_maps[is_labelled]
    log_probabilities = logits.permute(0, 2, 3, 1)[is_labelled].log_softmax(1)
    target_log_probabilities = log_probabilities.gather(1, targets[:, None])[:, 0]
    region_sizes = torch.bincount(targets, minlength=len(Region))
    intersections = torch.zeros(len(Region)).index_add(0, targets, target_log_probabilities.exp())
    soft_ious = intersections / (log_probabilities.exp().sum(0) + region_sizes - intersections + IOU_SMOOTHING_CELLS)
    weights = REGION_CLASS_WEIGHTS[targets]
    return {
        "cross-entropy": -(target_log_probabilities @ weights) / weights.sum(),
        "soft IoU": 0.7 * (1 - soft_ious[region_sizes > MIN_IOU_REGION_CELLS].mean()),
    }


def _compute_offset_loss(offsets: Tensor, target_offsets: Tensor, region_maps: Tensor) -> Tensor:
    """Return the smooth L1 loss of the centre offsets, over patches whose central cell is foreground."""
    patch_labels = region_maps[:, CELLS_PER_PATCH // 2 :: CELLS_PER_PATCH, CELLS_PER_PATCH // 2 :: CELLS_PER_PATCH]
    is_foreground = (patch_labels != Region.BACKGROUND) & (patch_labels != IGNORE_LABEL)
    errors = functional.smooth_l1_loss(offsets, target_offsets, reduction="none", beta=0.5)
    return 0.1 * (errors * is_foreground).sum() / is_foreground.sum().clamp(min=1)


def _compute_keypoint_loss(votes: Tensor, keypoints: Tensor) -> Tensor:
    """Return a heatmap loss plus an offset regression loss. Each patch's target is the nearest person's keypoint.

    `votes` has shape (batch, rows, columns, keypoints, 3), holding a heatmap logit and an x and y offset.
    `keypoints` has shape (batch, people, keypoints, 2), in patches.
    """
    rows, columns = votes.shape[1:3]
    grid = torch.meshgrid(torch.arange(columns), torch.arange(rows), indexing="xy")
    patch_centres = torch.stack(grid, dim=-1) + 0.5
    offsets_by_person = keypoints[:, :, None, None] - patch_centres[:, :, None]
    squared_distances, nearest_people = offsets_by_person.square().sum(-1).min(1)
    target_offsets = offsets_by_person.take_along_dim(nearest_people[:, None, ..., None], 1)[:, 0].clamp(-3, 3)
    heatmaps = (squared_distances.clamp(max=30) / (-2 * HEATMAP_SIGMA_PATCHES**2)).exp()
    offset_errors = functional.smooth_l1_loss(votes[..., 1:], target_offsets, reduction="none", beta=0.1).sum(-1)
    heatmap_loss = functional.binary_cross_entropy_with_logits(votes[..., 0], heatmaps)
    return 8 * heatmap_loss + 0.15 * (offset_errors * heatmaps).sum() / heatmaps.sum().clamp(min=1)
