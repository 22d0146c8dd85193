"""SigLIP's image tower, restructured for 30% less computation and a smaller int8 quantization error.

Similar tokens are merged in the middle layers, after Bolya and others, "Token Merging: Your ViT But Faster". Outlier
channels are scaled into the weights, after Xiao and others, "SmoothQuant".
"""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.networks.pretrained import ImageTower, compute_self_attention

TOKEN_COUNT_BY_LAYER = {5: 130, 6: 98, 7: 80}
"""How many of the 196 tokens remain after the attention of these 0-based layers. Merging earlier costs accuracy."""
MIN_TOKEN_SCALE = 0.2
CALIBRATION_GRID_SIZES = (2, 5, 12, 60)


class TokenMergingSiglip(ImageTower):
    """The default image encoder."""

    def __init__(self, directory: Path) -> None:
        super().__init__(directory)
        self.model = self.model.vision_model
        with torch.no_grad():
            x = self.model.embeddings(self.normalize_images(_generate_calibration_images(self.input_size)))
            for layer in self.model.encoder.layers:
                attention = layer.self_attn
                _apply_smoothquant(layer.layer_norm1, x, attention.q_proj, attention.k_proj, attention.v_proj)
                x = x + attention(layer.layer_norm1(x))[0]
                _apply_smoothquant(layer.layer_norm2, x, layer.mlp.fc1)
                x = x + layer.mlp(layer.layer_norm2(x))

    def forward(self, images: Tensor) -> tuple[Tensor]:
        x = self.model.embeddings(self.normalize_images(images))
        token_sizes = torch.ones_like(x[..., :1])  # The number of patches that each token represents.
        key_bias = None
        for layer_index, layer in enumerate(self.model.encoder.layers):
            x = x + layer.self_attn.out_proj(compute_self_attention(layer.self_attn, layer.layer_norm1(x), key_bias))
            if layer_index in TOKEN_COUNT_BY_LAYER:
                merge_matrix = _compute_merge_matrix(x, token_sizes, TOKEN_COUNT_BY_LAYER[layer_index])
                x = merge_matrix @ (x * token_sizes) / (merge_matrix @ token_sizes)
                token_sizes = merge_matrix @ token_sizes
                # Proportional attention: a merged token receives the attention of all the patches that it represents.
                key_bias = token_sizes.log()[..., 0]
            x = x + _apply_mlp_with_token_scaling(layer.mlp, layer.layer_norm2(x))

        x = self.model.post_layernorm(x)
        head = self.model.head
        pooled = head.attention(head.probe.expand(x.shape[0], -1, -1), x, x, key_padding_mask=key_bias)[0]
        return ((pooled + head.mlp(head.layernorm(pooled)))[:, 0],)


def _compute_merge_matrix(tokens: Tensor, token_sizes: Tensor, output_count: int) -> Tensor:
    """Return the binary (batch, output_count, tokens) assignment of bipartite soft matching.

    Even tokens are merged into odd tokens where that adds the least variance.
    """
    directions = functional.normalize(tokens, dim=-1)
    odd_count = tokens.shape[1] // 2
    cosine_distances = 1 - directions[:, ::2] @ directions[:, 1::2].mT
    merge_costs = cosine_distances / (1 / token_sizes[:, ::2] + 1 / token_sizes[:, 1::2].mT)
    min_costs, partner_indices = merge_costs.min(-1)
    # Odd tokens take the first output slots. Even tokens follow by descending cost, and those without a slot merge.
    even_slots = odd_count + (-min_costs).argsort().argsort()
    odd_slots = torch.arange(odd_count, device=tokens.device).expand_as(even_slots)
    even_slots = torch.where(even_slots < output_count, even_slots, partner_indices)
    slots = torch.stack([even_slots, odd_slots], dim=-1).flatten(1)
    return (slots[:, None] == torch.arange(output_count, device=tokens.device)[:, None]).to(tokens.dtype)


def _apply_mlp_with_token_scaling(mlp: Any, x: Tensor) -> Tensor:
    """Compute `mlp(x)`, scaling each token separately: int8 has one range per tensor, which outliers would dominate."""
    hidden = mlp.activation_fn(mlp.fc1(x))
    token_scales = hidden.amax(-1, keepdim=True).clamp(min=MIN_TOKEN_SCALE)
    return functional.linear(hidden * (1 / token_scales), mlp.fc2.weight) * token_scales + mlp.fc2.bias


def _apply_smoothquant(norm: nn.LayerNorm, x: Tensor, *linears: nn.Linear) -> None:
    """Balance each channel's range between `norm(x)` and the weights of `linears`, preserving their product."""
    activation_ranges = norm(x).abs().amax((0, 1))
    weight_ranges = torch.cat([linear.weight for linear in linears]).abs().amax(0)
    activation_ranges = activation_ranges.clamp(min=activation_ranges.median())
    weight_ranges = weight_ranges.clamp(min=weight_ranges.median())
    scales = (activation_ranges / weight_ranges).sqrt()
    norm.weight.div_(scales)
    norm.bias.div_(scales)
    for linear in linears:
        linear.weight.mul_(scales)


def _generate_calibration_images(size: int) -> Tensor:
    """Return smooth noise from coarse to fine. This suffices, as the outlier channels hardly depend on the image."""
    generator = torch.Generator().manual_seed(0)
    noise_grids = [255 * torch.rand(1, 3, side, side, generator=generator) for side in CALIBRATION_GRID_SIZES]
    return torch.cat([functional.interpolate(grid, size, mode="bilinear") for grid in noise_grids]).permute(0, 2, 3, 1)
