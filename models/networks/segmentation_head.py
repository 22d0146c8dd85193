"""The multi-task head on frozen DINOv2 tokens: semantic regions, person centres, keypoints and the illuminant."""

from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from models.networks.base import ShippedModule
from models.networks.dimensions import CELLS_PER_PATCH, PATCH_TOKEN_DIM
from models.networks.layers import NarrowPooling
from models.pose import Keypoint
from models.taxonomy import Region

HIDDEN_DIM = 96
DETAIL_CHANNELS = 16
ATTENTION_HEAD_COUNT = 2
ILLUMINANT_HIDDEN_DIM = 48

CENTRE_OFFSET_SCALE = 3
KEYPOINT_LOGIT_OFFSET = 4
"""Subtracted as a prior, because most patches contain no keypoint."""
LOG_COLOUR_EPSILON = 0.02
CHROMATICITY_INPUT_SCALE = 8
CHROMATICITY_CORRECTION_SCALE = 0.1


class ContextBlock(nn.Module):
    """A transformer block on (batch, rows, columns, HIDDEN_DIM), preceded by local and row-and-column mixing."""

    def __init__(self) -> None:
        super().__init__()
        self.local_mixer = nn.Sequential(
            nn.Conv2d(HIDDEN_DIM, HIDDEN_DIM, 3, padding=1, groups=HIDDEN_DIM), NarrowPooling(HIDDEN_DIM)
        )
        self.qkv_projection = nn.Sequential(nn.LayerNorm(HIDDEN_DIM), nn.Linear(HIDDEN_DIM, 3 * HIDDEN_DIM))
        self.output_projection = nn.Linear(HIDDEN_DIM, HIDDEN_DIM)
        self.mlp = nn.Sequential(
            nn.LayerNorm(HIDDEN_DIM),
            nn.Linear(HIDDEN_DIM, 2 * HIDDEN_DIM),
            nn.GELU(),
            nn.Linear(2 * HIDDEN_DIM, HIDDEN_DIM),
        )

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.local_mixer(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        qkv = self.qkv_projection(x).flatten(1, 2).unflatten(2, (3, ATTENTION_HEAD_COUNT, -1))
        query, key, value = qkv.permute(2, 0, 3, 1, 4)
        attention_output = functional.scaled_dot_product_attention(query, key, value)
        x = x + self.output_projection(attention_output.transpose(1, 2).reshape(x.shape))
        return x + self.mlp(x)


class SegmentationHead(ShippedModule):
    """The dense prediction head. Without `weights_path` it is randomly initialized, for training."""

    dynamic_axes = (1, 2)
    stored_names: ClassVar[Mapping[str, str]] = {
        "input_projection": "read",
        "context_blocks": "context",
        "local_mixer": "near",
        "row_conv": "rows",
        "column_conv": "columns",
        "gate": "fuse",
        "qkv_projection": "attend",
        "output_projection": "attended",
        "mlp": "mix",
        "coarse_classifier": "coarse",
        "detail_projection": "spread",
        "edge_conv": "edges",
        "fine_classifier": "fine",
        "offset_regressor": "offset",
        "keypoint_regressor": "joints",
        "illuminant_voter": "witness",
    }

    def __init__(self, weights_path: Path | None = None) -> None:
        super().__init__()
        self.input_projection = nn.Sequential(nn.Linear(PATCH_TOKEN_DIM, HIDDEN_DIM), nn.LayerNorm(HIDDEN_DIM))
        self.context_blocks = nn.Sequential(ContextBlock(), ContextBlock(), ContextBlock(), nn.LayerNorm(HIDDEN_DIM))
        self.coarse_classifier = nn.Linear(HIDDEN_DIM, len(Region))
        self.detail_projection = nn.Linear(HIDDEN_DIM, DETAIL_CHANNELS * CELLS_PER_PATCH**2)
        self.edge_conv = nn.Conv2d(3, DETAIL_CHANNELS, 3, padding=1)
        self.fine_classifier = nn.Sequential(
            nn.ReLU(),
            nn.Conv2d(DETAIL_CHANNELS, DETAIL_CHANNELS, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(DETAIL_CHANNELS, len(Region), 1),
        )
        self.offset_regressor = nn.Linear(HIDDEN_DIM, 1)
        self.keypoint_regressor = nn.Linear(HIDDEN_DIM, 3 * len(Keypoint))
        # From a patch's features, log colour and chromaticity to a confidence logit and an RGB correction.
        self.illuminant_voter = nn.Sequential(
            nn.Linear(HIDDEN_DIM + 6, ILLUMINANT_HIDDEN_DIM), nn.GELU(), nn.Linear(ILLUMINANT_HIDDEN_DIM, 4)
        )
        if weights_path:
            self.load_stored_tensors(load_file(weights_path))

    def forward(self, patch_tokens: Tensor, small_image: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Predict from (batch, rows, columns, PATCH_TOKEN_DIM) tokens and a (batch, height, width, 3) uint8 image.

        The image has CELLS_PER_PATCH pixels along each side of a patch. Returns:

        - Region logits, (batch, len(Region), height, width), with edges refined from the image.
        - Centre offsets, (batch, rows, columns): the x distance from each patch to its person's centre, in patches.
        - Keypoint votes, (batch, rows, columns, len(Keypoint), 3): a proximity logit, and x and y offsets in patches.
        - The illuminant, (batch, 3): the logarithms of its red, green and blue gains.
        """
        features = self.context_blocks(self.input_projection(patch_tokens))
        image = small_image.permute(0, 3, 1, 2).float() / 255

        coarse_logits = self.coarse_classifier(features).permute(0, 3, 1, 2)
        detail = functional.pixel_shuffle(self.detail_projection(features).permute(0, 3, 1, 2), CELLS_PER_PATCH)
        region_logits = functional.interpolate(coarse_logits, scale_factor=CELLS_PER_PATCH, mode="bilinear")
        region_logits = region_logits + self.fine_classifier(detail + self.edge_conv(4 * image - 2))

        keypoint_votes = self.keypoint_regressor(features).unflatten(3, (len(Keypoint), 3))
        keypoint_votes = keypoint_votes - features.new_tensor([KEYPOINT_LOGIT_OFFSET, 0, 0])
        centre_offsets = CENTRE_OFFSET_SCALE * self.offset_regressor(features)[..., 0]
        return region_logits, centre_offsets, keypoint_votes, self._estimate_illuminant(features, image)

    def _estimate_illuminant(self, features: Tensor, image: Tensor) -> Tensor:
        """Pool per-patch estimates by confidence: pavement, skin and white walls are informative, a red rug isn't."""
        log_colour = (functional.avg_pool2d(image, CELLS_PER_PATCH) + LOG_COLOUR_EPSILON).log().permute(0, 2, 3, 1)
        chromaticity = log_colour - log_colour.mean(-1, keepdim=True)
        voter_inputs = torch.cat([features, log_colour, CHROMATICITY_INPUT_SCALE * chromaticity], dim=-1)
        voter_outputs = self.illuminant_voter(voter_inputs).flatten(1, 2)
        estimates = chromaticity.flatten(1, 2) + CHROMATICITY_CORRECTION_SCALE * voter_outputs[..., 1:]
        confidences = voter_outputs[..., :1].softmax(dim=1)
        illuminant: Tensor = (confidences * estimates).sum(1)
        return illuminant - illuminant.mean(-1, keepdim=True)

    def create_example_inputs(self) -> tuple[Tensor, Tensor]:
        rows, columns = 20, 15
        patch_tokens = torch.zeros(1, rows, columns, PATCH_TOKEN_DIM)
        small_image = torch.zeros(1, rows * CELLS_PER_PATCH, columns * CELLS_PER_PATCH, 3, dtype=torch.uint8)
        return patch_tokens, small_image
