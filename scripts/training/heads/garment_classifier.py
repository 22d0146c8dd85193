"""Trains the head that classifies a garment's category and pattern from its pooled patch tokens."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from models.arrays import Array, FloatArray, Mask
from models.networks.classifier import GarmentClassifier
from models.segmentation.classification import pool_instance_tokens
from models.taxonomy import CATEGORIES, GARMENT_REGIONS, PATTERNS, REGION_BY_CATEGORY
from scripts.training.examples import TrainingExample
from scripts.training.optimization import train_network

BATCH_SIZE = 128
EPOCHS = 6
MIN_AREA_FRACTION = 0.008
LOGIT_ADJUSTMENT_SCALE = 0.6
LABEL_SMOOTHING = 0.05
MASKED_LOG_PROBABILITY = -1e4


class _GarmentExample(NamedTuple):
    cell_tokens: Array
    coverage: FloatArray
    class_token: Array
    is_candidate: Mask
    """Which of `CATEGORIES` the dataset's tags allow."""
    pattern_probabilities: FloatArray
    """All zeros if the pattern is not labelled, which makes the pattern loss 0."""


def _extract_garments(example: TrainingExample) -> Iterator[_GarmentExample]:
    for region in GARMENT_REGIONS:
        mask = example.region_map == region
        is_candidate = np.array(
            [category in example.categories and REGION_BY_CATEGORY[category] == region for category in CATEGORIES]
        )
        if is_candidate.any() and mask.mean() > MIN_AREA_FRACTION:
            cell_tokens, coverage = pool_instance_tokens(example.patch_tokens.astype(np.float32), mask)
            probabilities = example.pattern_probabilities.get(region, np.zeros(len(PATTERNS), np.float32))
            yield _GarmentExample(
                cell_tokens.astype(np.float16), coverage, example.class_token, is_candidate, probabilities
            )


def train_garment_classifier(examples: Sequence[TrainingExample]) -> GarmentClassifier:
    """Train with a partial-label loss for the category, in which any candidate counts, and soft pattern targets."""
    torch.manual_seed(0)
    garments = [garment for example in examples for garment in _extract_garments(example)]
    cell_tokens, coverage, class_tokens, is_candidate, pattern_targets = (
        torch.from_numpy(np.stack(column)) for column in zip(*garments, strict=True)
    )
    category_priors = (is_candidate / is_candidate.sum(1, keepdim=True)).mean(0)
    # Logit adjustment: rare categories must win by a margin in training, so that they survive at inference.
    logit_adjustments = LOGIT_ADJUSTMENT_SCALE * category_priors.log()
    classifier = GarmentClassifier()

    def compute_losses(batch: Tensor) -> dict[str, Tensor]:
        category_scores, pattern_scores = classifier(cell_tokens[batch].float(), coverage[batch], class_tokens[batch])
        adjusted_scores = (category_scores + logit_adjustments).log_softmax(1)
        candidate_scores = adjusted_scores.masked_fill(~is_candidate[batch], MASKED_LOG_PROBABILITY).logsumexp(1)
        return {
            "category": -(1 - LABEL_SMOOTHING) * candidate_scores.mean() - LABEL_SMOOTHING * adjusted_scores.mean(),
            "pattern": -(pattern_scores * pattern_targets[batch]).sum(1).mean(),
        }

    batch_count = len(garments) // BATCH_SIZE
    batches_by_epoch = [torch.randperm(len(garments)).tensor_split(batch_count) for _ in range(EPOCHS)]
    train_network(classifier, batches_by_epoch, compute_losses, learning_rate=3e-3, weight_decay=0.3)
    return classifier
