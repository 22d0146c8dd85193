"""Reproduce Ma et al.'s ablation: a ResNet on Fashion-MNIST, alone and with each extra module, at equal epochs.

DATASET_DIRECTORY holds the dataset's four files, as Debian's `dataset-fashion-mnist` installs them.
"""

import gzip
from collections.abc import Callable, Collection
from pathlib import Path

import click
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from models.networks.layers import REDUCTION_RATIO, HybridAttention, NarrowPooling, ResidualBlock, build_conv_norm
from scripts.support.options import EXISTING_DIRECTORY
from scripts.training.optimization import make_shuffled_batches, train_network

MODULES_BY_VARIANT = {"both": ("ham", "npm"), "resnet": (), "ham": ("ham",), "npm": ("npm",), "cbam": ("cbam",)}
"""HAM is the hybrid attention module, and NPM the narrow pooling module."""
STAGE_CHANNELS = (32, 48, 64, 64)
ATTENTION_STAGES = (0, 3)
DOWNSAMPLING_STAGES = (0, 2)
FINAL_GRID_SIZE = 4
BATCH_SIZE = 128

IMAGE_SIZE = 28
CLASS_COUNT = 10
PIXEL_MEAN = 73.0
PIXEL_STD = 90


class Cbam(nn.Module):
    """Woo et al.'s convolutional block attention module: channel attention, then spatial attention."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden_channels = channels // REDUCTION_RATIO
        self.channel_attention = nn.Sequential(
            nn.Conv2d(channels, hidden_channels, 1), nn.ReLU(), nn.Conv2d(hidden_channels, channels, 1)
        )
        self.spatial_attention = nn.Conv2d(2, 1, 7, padding=3)

    def forward(self, x: Tensor) -> Tensor:
        average_logits = self.channel_attention(x.mean((2, 3), keepdim=True))
        max_logits = self.channel_attention(x.amax((2, 3), keepdim=True))
        x = 2 * (average_logits + max_logits).sigmoid() * x
        spatial_logits = self.spatial_attention(torch.stack([x.mean(1), x.amax(1)], dim=1))
        return 2 * spatial_logits.sigmoid() * x


def build_resnet(module_names: Collection[str]) -> nn.Sequential:
    """Build four one-block stages. Attention goes in the first and the last, and narrow pooling in all."""
    in_channels = STAGE_CHANNELS[0]
    layers = nn.Sequential(
        build_conv_norm(1, 16), nn.ReLU(inplace=True), build_conv_norm(16, in_channels), nn.MaxPool2d(2), nn.ReLU()
    )
    for stage, channels in enumerate(STAGE_CHANNELS):
        module_types: dict[str, Callable[[int], nn.Module]] = {"npm": NarrowPooling}
        if stage in ATTENTION_STAGES:
            module_types |= {"ham": HybridAttention, "cbam": Cbam}
        extra_layers = [module_type(channels) for name, module_type in module_types.items() if name in module_names]
        layers.append(ResidualBlock(in_channels, channels, *extra_layers))
        if stage in DOWNSAMPLING_STAGES:
            layers.append(nn.MaxPool2d(2, ceil_mode=True))
        in_channels = channels
    return layers.extend([nn.Flatten(), nn.Dropout(0.2), nn.Linear(FINAL_GRID_SIZE**2 * in_channels, CLASS_COUNT)])


def load_split(dataset_directory: Path, split: str) -> tuple[Tensor, Tensor]:
    """Return standardized images, shape (samples, 1, 28, 28), and their labels. `split` is `train` or `t10k`."""

    def read_idx_file(name: str, header_bytes: int) -> Tensor:
        content = gzip.decompress((dataset_directory / f"{split}-{name}-ubyte.gz").read_bytes())
        return torch.tensor(np.frombuffer(content, np.uint8, offset=header_bytes))

    images = read_idx_file("images-idx3", header_bytes=16).view(-1, 1, IMAGE_SIZE, IMAGE_SIZE)
    labels = read_idx_file("labels-idx1", header_bytes=8).long()
    return (images - PIXEL_MEAN) / PIXEL_STD, labels


def train_resnet(dataset_directory: Path, module_names: Collection[str], epochs: int) -> nn.Module:
    torch.manual_seed(0)
    images, labels = load_split(dataset_directory, "train")
    padded_images = functional.pad(images, (1, 1, 1, 1), value=float(images.min()))
    network = build_resnet(module_names).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def compute_losses(batch: Tensor) -> dict[str, Tensor]:
        top, left = torch.randint(3, (2,)).tolist()  # A random shift of up to one pixel.
        logits = network(padded_images[batch, :, top : top + IMAGE_SIZE, left : left + IMAGE_SIZE])
        return {"loss": functional.cross_entropy(logits, labels[batch], label_smoothing=0.1)}

    batches_by_epoch = make_shuffled_batches(len(images), BATCH_SIZE, epochs)
    train_network(network, batches_by_epoch, compute_losses, learning_rate=6e-3, weight_decay=0.2)
    return network


@torch.inference_mode()
def compute_test_accuracy(network: nn.Module, dataset_directory: Path) -> float:
    images, labels = load_split(dataset_directory, "t10k")
    predictions = torch.cat([network(batch).argmax(1) for batch in torch.split(images, BATCH_SIZE)])
    return float((predictions == labels).float().mean())


@click.command(help=__doc__)
@click.argument("dataset_directory", type=EXISTING_DIRECTORY)
@click.option("--epochs", default=8, show_default=True)
@click.option(
    "--only",
    "variants",
    type=click.Choice(list(MODULES_BY_VARIANT)),
    multiple=True,
    help="Train only this variant. Repeatable.",
)
def main(dataset_directory: Path, epochs: int, variants: tuple[str, ...]) -> None:
    for variant in variants or MODULES_BY_VARIANT:
        network = train_resnet(dataset_directory, MODULES_BY_VARIANT[variant], epochs)
        print(f"{variant}: {100 * compute_test_accuracy(network, dataset_directory):.2f}", flush=True)


if __name__ == "__main__":
    main()
