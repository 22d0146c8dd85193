"""Train and evaluate the segmentation baseline: a compact SegNet, trained from scratch on the masked street photos.

As in the dress attribute paper, the decoder unpools with the encoder's max-pooling indices, and the cross-entropy
has median-frequency class weights.
"""

from itertools import pairwise
from pathlib import Path

import click
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from models.arrays import Array
from models.networks.layers import build_conv_norm
from models.taxonomy import Region
from models.transforms import resize_image, resize_label_map
from scripts.support.datasets import load_masked_street_samples
from scripts.support.metrics import print_region_iou
from scripts.support.options import data_directory_argument
from scripts.training.optimization import make_shuffled_batches, train_network

INPUT_WIDTH = 96
INPUT_HEIGHT = 144
CHANNELS = (3, 16, 32, 48, 64)
BATCH_SIZE = 8
MAX_SHIFT_PIXELS = 8


def _build_stage(*channels: int) -> nn.Sequential:
    return nn.Sequential(*(build_conv_norm(*pair).append(nn.ReLU(inplace=True)) for pair in pairwise(channels)))


class SegNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(
            _build_stage(in_channels, out_channels, out_channels) for in_channels, out_channels in pairwise(CHANNELS)
        )
        self.decoder = nn.ModuleList(
            _build_stage(in_channels, in_channels, max(out_channels, CHANNELS[1]))
            for in_channels, out_channels in pairwise(CHANNELS[::-1])
        )
        self.classifier = nn.Conv2d(CHANNELS[1], len(Region), 1)

    def forward(self, images: Tensor) -> Tensor:
        """Map uint8 images (batch, height, width, 3) to logits (batch, regions, height, width)."""
        x = images.permute(0, 3, 1, 2) / 64 - 2
        pooling_indices = []
        for stage in self.encoder:
            x, indices = functional.max_pool2d(stage(x), 2, return_indices=True)
            pooling_indices.append(indices)
        for stage in self.decoder:
            x = stage(functional.max_unpool2d(x, pooling_indices.pop(), (2, 2)))
        return self.classifier(x)


def compute_median_frequency_weights(region_maps: Tensor) -> Tensor:
    """Return class weights. A class's frequency is its mean pixel count over the images that contain it."""
    pixel_counts = torch.stack([torch.bincount(labels.ravel(), minlength=len(Region)) for labels in region_maps])
    frequencies = pixel_counts.sum(0) / (pixel_counts > 0).sum(0)
    return frequencies.median() / frequencies


def load_split(data_directory: Path, split: str) -> tuple[Tensor, list[Array]]:
    """Return the images at the network's input size, and their region maps at full size."""
    samples = load_masked_street_samples(data_directory, split)
    images = [resize_image(sample.load_image(), INPUT_WIDTH, INPUT_HEIGHT) for sample in samples]
    return torch.from_numpy(np.stack(images)), [sample.load_region_map() for sample in samples]


def train_segnet(data_directory: Path, epochs: int) -> SegNet:
    torch.manual_seed(0)
    images, region_maps = load_split(data_directory, "train")
    resized_maps = [resize_label_map(region_map, INPUT_WIDTH, INPUT_HEIGHT) for region_map in region_maps]
    targets = torch.from_numpy(np.stack(resized_maps)).long()
    class_weights = compute_median_frequency_weights(targets)
    network = SegNet()

    def compute_losses(batch: Tensor) -> dict[str, Tensor]:
        shifts = torch.randint(-MAX_SHIFT_PIXELS, MAX_SHIFT_PIXELS + 1, (2,)).tolist()
        flipped_axes = [2] if torch.randint(2, ()) else []
        batch_images = images[batch].roll(shifts, (1, 2)).flip(flipped_axes)
        batch_targets = targets[batch].roll(shifts, (1, 2)).flip(flipped_axes)
        return {"loss": functional.cross_entropy(network(batch_images), batch_targets, class_weights)}

    batches_by_epoch = make_shuffled_batches(len(images), BATCH_SIZE, epochs)
    train_network(network, batches_by_epoch, compute_losses, learning_rate=6e-3, weight_decay=0.1)
    return network


@torch.inference_mode()
def predict_region_map(network: SegNet, image: Tensor, output_shape: tuple[int, ...]) -> Array:
    logits = functional.interpolate(network(image[None]), output_shape, mode="bilinear")
    return logits[0].argmax(0).numpy()


@click.command(help=__doc__)
@data_directory_argument
@click.option("--epochs", default=20, show_default=True)
def main(data_directory: Path, epochs: int) -> None:
    network = train_segnet(data_directory, epochs)
    images, region_maps = load_split(data_directory, "test")
    print_region_iou(
        (region_map, predict_region_map(network, image, region_map.shape))
        for image, region_map in zip(images, region_maps, strict=True)
    )


if __name__ == "__main__":
    main()
