"""The registry of network architectures: picklable descriptions that import torch only when a module is built."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from models.networks.base import ExportableModule


@dataclass(frozen=True)
class Architecture:
    """A kind of network, without its weights."""

    cache_id: str
    """An opaque part of the ONNX cache key, never imported. Changing it invalidates every cached export."""
    factory: Callable[[Path], "ExportableModule"]
    """Builds the module from a weights file or a checkpoint directory. Must be a module-level function, for pickle."""
    reduced_precision: bool = True
    """Whether to run in int8 on a CPU and in bfloat16 on a GPU."""


@dataclass(frozen=True)
class NetworkSpec:
    """An architecture with its weights."""

    architecture: Architecture
    weights_path: Path
    """A weights file or a checkpoint directory."""
    fingerprint: str
    """Identifies the weights."""

    def build_module(self) -> "ExportableModule":
        """Import torch and build the module in evaluation mode."""
        return self.architecture.factory(self.weights_path).eval()


def _build_dinov2_backbone(directory: Path) -> "ExportableModule":
    from models.networks.dinov2 import Dinov2Backbone

    return Dinov2Backbone(directory)


def _build_dinov2_roi_backbone(directory: Path) -> "ExportableModule":
    from models.networks.dinov2 import Dinov2RoiBackbone

    return Dinov2RoiBackbone(directory)


def _build_segmentation_head(weights_path: Path) -> "ExportableModule":
    from models.networks.segmentation_head import SegmentationHead

    return SegmentationHead(weights_path)


def _build_garment_classifier(weights_path: Path) -> "ExportableModule":
    from models.networks.classifier import GarmentClassifier

    return GarmentClassifier(weights_path)


def _build_siglip_encoder(directory: Path) -> "ExportableModule":
    from models.networks.siglip import TokenMergingSiglip

    return TokenMergingSiglip(directory)


def _build_image_encoder(directory: Path) -> "ExportableModule":
    from models.networks.pretrained import ImageTower

    return ImageTower(directory)


def _build_text_encoder(directory: Path) -> "ExportableModule":
    from models.networks.pretrained import TextTower

    return TextTower(directory)


DINOV2_BACKBONE = Architecture("models.runtime.dinov2:PatchTokens", _build_dinov2_backbone)
DINOV2_ROI_BACKBONE = Architecture("models.runtime.dinov2:GlanceTokens", _build_dinov2_roi_backbone)
SEGMENTATION_HEAD = Architecture("models.parser.head:Head", _build_segmentation_head, reduced_precision=False)
GARMENT_CLASSIFIER = Architecture(
    "models.parser.classifier:Classifier", _build_garment_classifier, reduced_precision=False
)
SIGLIP_ENCODER = Architecture("models.runtime.siglip:LeanSiglip", _build_siglip_encoder)
IMAGE_ENCODER = Architecture("models.runtime.vision:Embedding", _build_image_encoder)
TEXT_ENCODER = Architecture("models.runtime.text:TextEmbedding", _build_text_encoder)
