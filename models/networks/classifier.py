"""The category and pattern classifier on a garment's pooled DINOv2 tokens."""

from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from models.networks.base import ShippedModule
from models.networks.dimensions import CLASS_TOKEN_DIM, PATCH_TOKEN_DIM, POOLED_GRID_SIZE
from models.networks.layers import HybridAttention, NarrowPooling, ResidualBlock
from models.taxonomy import CATEGORIES, PATTERNS

SPATIAL_DIM = 64
GLOBAL_DIM = 3 * SPATIAL_DIM
COVERAGE_INPUT_SCALE = 8


class GarmentClassifier(ShippedModule):
    """Combines a spatial branch over the token grid with a global branch over the mean token and the class token.

    Without `weights_path` it is randomly initialized, for training.
    """

    stored_names: ClassVar[Mapping[str, str]] = {
        "input_projection": "read",
        "residual_block": "block",
        "branch": "branch",
        "channel_attention": "channel",
        "spatial_attention": "spatial",
        "row_conv": "rows",
        "column_conv": "columns",
        "gate": "fuse",
        "global_branch": "direct",
        "output_layer": "answer",
    }

    def __init__(self, weights_path: Path | None = None) -> None:
        super().__init__()
        self.input_projection = nn.Sequential(
            nn.Linear(PATCH_TOKEN_DIM + 1, SPATIAL_DIM), nn.LayerNorm(SPATIAL_DIM), nn.ReLU()
        )
        self.residual_block = ResidualBlock(
            SPATIAL_DIM, SPATIAL_DIM, HybridAttention(SPATIAL_DIM), NarrowPooling(SPATIAL_DIM)
        )
        self.global_branch = nn.Sequential(
            nn.BatchNorm1d(PATCH_TOKEN_DIM + CLASS_TOKEN_DIM),
            nn.Dropout(0.4),
            nn.Linear(PATCH_TOKEN_DIM + CLASS_TOKEN_DIM, GLOBAL_DIM),
            nn.GELU(),
        )
        self.output_layer = nn.Sequential(
            nn.Dropout(0.2), nn.Linear(SPATIAL_DIM + GLOBAL_DIM, len(CATEGORIES) + len(PATTERNS))
        )
        if weights_path:
            self.load_stored_tensors(load_file(weights_path))

    def forward(self, cell_tokens: Tensor, coverage: Tensor, class_token: Tensor) -> tuple[Tensor, Tensor]:
        """Return (batch, len(CATEGORIES)) and (batch, len(PATTERNS)) log-probabilities.

        `cell_tokens` and `coverage` are batches of the result of `pool_instance_tokens`.
        """
        cell_features = self.input_projection(torch.cat([cell_tokens, COVERAGE_INPUT_SCALE * coverage], dim=3))
        spatial_features = self.residual_block(cell_features.permute(0, 3, 1, 2)).mean((2, 3))
        mean_token = (cell_tokens * coverage).sum((1, 2)) / coverage.sum((1, 2))
        global_features = self.global_branch(torch.cat([mean_token, class_token], dim=1))
        logits = self.output_layer(torch.cat([spatial_features, global_features], dim=1))
        return logits[:, : len(CATEGORIES)].log_softmax(1), logits[:, len(CATEGORIES) :].log_softmax(1)

    def create_example_inputs(self) -> tuple[Tensor, Tensor, Tensor]:
        return (
            torch.zeros(1, POOLED_GRID_SIZE, POOLED_GRID_SIZE, PATCH_TOKEN_DIM),
            torch.ones(1, POOLED_GRID_SIZE, POOLED_GRID_SIZE, 1),
            torch.zeros(1, CLASS_TOKEN_DIM),
        )
