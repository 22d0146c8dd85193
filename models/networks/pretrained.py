"""Generic wrappers of transformers models, and the fused self-attention that the specialized wrappers share."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import AutoModel

from models.networks.base import ExportableModule
from models.networks.model_config import read_input_size, read_preprocessor_config, read_text_length


class PretrainedModule(ExportableModule):
    """A transformers checkpoint with its image normalization."""

    mean: Tensor
    std: Tensor

    def __init__(self, directory: Path) -> None:
        super().__init__()
        self.model, loading_info = AutoModel.from_pretrained(directory, dtype=torch.float32, output_loading_info=True)
        self.missing_keys: set[str] = set(loading_info["missing_keys"])
        self.input_size = read_input_size(directory)
        config = read_preprocessor_config(directory)
        self.register_buffer("mean", 255 * torch.tensor(config.get("image_mean", [0.0] * 3)))
        self.register_buffer("std", 255 * torch.tensor(config.get("image_std", [1.0] * 3)))

    def normalize_images(self, images: Tensor) -> Tensor:
        """Convert (batch, height, width, 3) sRGB from 0 to 255 into the model's (batch, 3, height, width) input."""
        return (images.permute(0, 3, 1, 2).float() - self.mean[:, None, None]) / self.std[:, None, None]


class ImageTower(PretrainedModule):
    """Maps (batch, input_size, input_size, 3) uint8 images to (batch, dim) embeddings, for any vision model."""

    def forward(self, images: Tensor) -> tuple[Tensor]:
        encode_images = getattr(self.model, "get_image_features", self.model)
        output = encode_images(pixel_values=self.normalize_images(images))
        pooled = getattr(output, "pooler_output", None)
        # A classification checkpoint has no pooler, and transformers initializes a random one.
        if pooled is None or any("pooler" in key for key in self.missing_keys):
            pooled = output.last_hidden_state[:, 0]
        return (pooled.flatten(1),)

    def create_example_inputs(self) -> tuple[Tensor]:
        return (torch.zeros(1, self.input_size, self.input_size, 3, dtype=torch.uint8),)


class TextTower(PretrainedModule):
    """Maps (batch, text_length) padded token ids to (batch, dim) embeddings."""

    def __init__(self, directory: Path) -> None:
        super().__init__(directory)
        self.text_length = read_text_length(directory) or 0

    def forward(self, token_ids: Tensor) -> tuple[Tensor]:
        return (self.model.get_text_features(input_ids=token_ids).pooler_output,)

    def create_example_inputs(self) -> tuple[Tensor]:
        return (torch.ones(1, self.text_length, dtype=torch.int64),)


def compute_self_attention(attention: Any, x: Tensor, key_bias: Tensor | None = None) -> Tensor:
    """Apply a transformers attention module, except its output projection, as one fused operator in ONNX or torch.

    `x` is (batch, tokens, dim). `key_bias` is (batch, tokens), and is added to the attention logits of each key.
    """
    query, key, value = attention.q_proj(x), attention.k_proj(x), attention.v_proj(x)
    head_count = x.shape[-1] // attention.head_dim
    mask = None if key_bias is None else key_bias[:, None, None].expand(-1, -1, x.shape[1], -1)
    if torch.onnx.is_in_onnx_export():
        return torch.onnx.ops.attention(query, key, value, mask, q_num_heads=head_count, kv_num_heads=head_count)[0]
    query, key, value = (tensor.unflatten(-1, (head_count, -1)).transpose(1, 2) for tensor in (query, key, value))
    return functional.scaled_dot_product_attention(query, key, value, mask).transpose(1, 2).flatten(2)
