"""Segmentation and classification metrics."""

from collections.abc import Iterable, Sequence

import numpy as np
from sklearn.metrics import f1_score

from models.arrays import Array
from models.taxonomy import Region


def print_region_iou(region_map_pairs: Iterable[tuple[Array, Array]]) -> None:
    """Print the mean and per-region intersection over union of (ground-truth, predicted) region maps."""
    region_count = len(Region)
    confusion_matrix = np.zeros((region_count, region_count), int)
    for expected, predicted in region_map_pairs:
        pair_counts = np.bincount((expected * region_count + predicted).ravel(), minlength=region_count**2)
        confusion_matrix += pair_counts.reshape(region_count, region_count)
    intersections = confusion_matrix.diagonal()
    ious = intersections / (confusion_matrix.sum(0) + confusion_matrix.sum(1) - intersections)
    print(f"mIoU {ious.mean():.3f}:", ", ".join(f"{region.label} {ious[region]:.3f}" for region in Region))


def print_classification_metrics(title: str, label_pairs: Sequence[tuple[str, str | None]]) -> None:
    """Print the accuracy and macro F1 of (ground-truth, predicted) labels. A prediction of None counts as wrong."""
    expected = [label for label, _ in label_pairs]
    predicted = [str(label) for _, label in label_pairs]
    accuracy = np.mean(np.equal(expected, predicted))
    macro_f1 = f1_score(expected, predicted, labels=sorted(set(expected)), average="macro", zero_division=0)
    unknown_count = sum(label is None for _, label in label_pairs)
    print(
        f"{title}: accuracy {accuracy:.3f} of {len(label_pairs)}, macro F1 {macro_f1:.2f}, {unknown_count} unknown",
        flush=True,
    )
