"""The DINOv2 backbone, restructured for fewer operators: fused attention, folded LayerScale and a separable resize."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.networks.dimensions import PATCH_SIZE
from models.networks.pretrained import PretrainedModule, compute_self_attention


class Dinov2Backbone(PretrainedModule):
    """Extracts multi-layer patch tokens and the class token from images of any multiple of the patch size."""

    dynamic_axes = (1, 2)
    output_layers = (5, 9, 12)
    """The 1-based layers whose outputs are concatenated. The first encodes edges and texture, the others semantics."""

    def __init__(self, directory: Path) -> None:
        super().__init__(directory)
        del self.model.encoder.layer[self.output_layers[-1] :]
        for layer in self.model.encoder.layer:
            _fold_layer_scale(layer.attention.o_proj, layer.layer_scale1.lambda1)
            _fold_layer_scale(layer.mlp.fc2, layer.layer_scale2.lambda1)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Map (batch, height, width, 3) uint8 images to (batch, rows, columns, dim) patch tokens and class tokens."""
        embeddings = self.model.embeddings
        rows = images.shape[1] // self.model.config.patch_size
        columns = images.shape[2] // self.model.config.patch_size
        patches = embeddings.patch_embeddings(self.normalize_images(images))
        patches = patches + self._interpolate_position_embeddings(rows, columns)
        class_token = (embeddings.cls_token + embeddings.position_embeddings[:, :1]).expand(images.shape[0], -1, -1)

        x = torch.cat([class_token, patches], dim=1)
        layer_outputs = []
        for layer_number, layer in enumerate(self.model.encoder.layer, 1):
            x = x + layer.attention.o_proj(compute_self_attention(layer.attention, layer.norm1(x)))
            x = x + layer.mlp.fc2(functional.gelu(layer.mlp.fc1(layer.norm2(x)), approximate="tanh"))
            if layer_number in self.output_layers:
                layer_outputs.append(self.model.layernorm(x))
        patch_tokens = torch.unflatten(torch.cat(layer_outputs, dim=2)[:, 1:], 1, (rows, columns))
        return patch_tokens, layer_outputs[-1][:, 0]

    def _interpolate_position_embeddings(self, rows: int, columns: int) -> Tensor:
        """Compute the model's own bicubic resize as two small matrix products, which saves a fifth of a pass."""
        grid_size = self.model.config.image_size // self.model.config.patch_size
        table = self.model.embeddings.position_embeddings[0, 1:].unflatten(0, (grid_size, grid_size))
        identity = torch.eye(grid_size, device=table.device)[None, None]
        row_weights = functional.interpolate(identity, (rows, grid_size), mode="bicubic")[0, 0]
        column_weights = functional.interpolate(identity, (columns, grid_size), mode="bicubic")[0, 0]
        resized_rows = (row_weights @ table.flatten(1)).unflatten(1, (grid_size, -1))
        return (column_weights @ resized_rows).flatten(0, 1)

    def create_example_inputs(self) -> tuple[Tensor]:
        return (torch.zeros(1, 20 * PATCH_SIZE, 15 * PATCH_SIZE, 3, dtype=torch.uint8),)


class Dinov2RoiBackbone(Dinov2Backbone):
    """The first six layers, which suffice to separate people and clothes from the background."""

    output_layers = (2, 4, 6)


@torch.no_grad()
def _fold_layer_scale(linear: nn.Linear, scales: Tensor) -> None:
    linear.weight.mul_(scales[:, None])
    linear.bias.mul_(scales)
