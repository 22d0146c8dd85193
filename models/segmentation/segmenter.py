"""The segmentation pipeline: detect an ROI, segment it, refine the ROI if needed, and classify each instance."""

from collections.abc import Mapping, Sequence
from itertools import islice

from safetensors.numpy import load_file

from models.arrays import RgbImage
from models.geometry import Box
from models.inference.runtime import InferenceRuntime
from models.networks.specs import GARMENT_CLASSIFIER, SEGMENTATION_HEAD, NetworkSpec
from models.segmentation.backbone import Backbone, RoiBackbone, resize_to_output_grid
from models.segmentation.classification import ClassPrediction, pool_instance_tokens
from models.segmentation.postprocessing import HeadOutput, RoiPrediction
from models.segmentation.result import Segmentation
from models.segmentation.roi import detect_roi, refine_roi
from models.weights import (
    EMBEDDING_CLASSIFIER_PATH,
    GARMENT_CLASSIFIER_PATH,
    ROI_DETECTOR_PATH,
    SEGMENTATION_HEAD_PATH,
    compute_digest,
)

SEGMENTATION_VERSION = 5
"""Increment when the same weights would give a different segmentation, so that stored ones are recomputed."""


class Segmenter:
    """Finds the garments in images, with their categories, patterns and wearers' poses."""

    def __init__(self, runtime: InferenceRuntime) -> None:
        weights_digest = compute_digest(
            ROI_DETECTOR_PATH, SEGMENTATION_HEAD_PATH, GARMENT_CLASSIFIER_PATH, EMBEDDING_CLASSIFIER_PATH
        )
        self.fingerprint = f"parser-{SEGMENTATION_VERSION}@{weights_digest}"
        """Stored with each segmentation, which is reused for as long as this is equal."""
        self._runtime = runtime
        self._backbone = Backbone(runtime)
        self._roi_backbone = RoiBackbone(runtime)
        self._roi_weights = load_file(ROI_DETECTOR_PATH)["weights"]
        self._head_spec = NetworkSpec(SEGMENTATION_HEAD, SEGMENTATION_HEAD_PATH, self.fingerprint)
        self._classifier_spec = NetworkSpec(GARMENT_CLASSIFIER, GARMENT_CLASSIFIER_PATH, self.fingerprint)

    @property
    def network_specs(self) -> tuple[NetworkSpec, ...]:
        return self._roi_backbone.network_spec, self._backbone.network_spec, self._head_spec, self._classifier_spec

    def segment_images(self, images: Sequence[RgbImage]) -> list[Segmentation]:
        predictions = self._predict_rois(images, self._detect_rois(images))
        refined_rois = {
            index: roi
            for index, prediction in predictions.items()
            if (roi := refine_roi(prediction.roi, prediction.cell_region_map, prediction.image.shape))
        }
        predictions |= self._predict_rois(images, refined_rois)
        return self._classify_instances(list(predictions.values()))

    def _detect_rois(self, images: Sequence[RgbImage]) -> dict[int, Box]:
        return {
            index: detect_roi(tokens.patch_tokens, self._roi_weights, images[index].shape)
            for index, tokens in enumerate(self._roi_backbone.extract_tokens(images))
        }

    def _predict_rois(self, images: Sequence[RgbImage], rois: Mapping[int, Box]) -> dict[int, RoiPrediction]:
        """Run the backbone and the head on `rois`, which is keyed by index in `images`."""
        crops = [images[index][roi.to_slices(images[index].shape)] for index, roi in rois.items()]
        crop_tokens = self._backbone.extract_tokens(crops)
        head_inputs = [
            (tokens.patch_tokens, resize_to_output_grid(crop)) for tokens, crop in zip(crop_tokens, crops, strict=True)
        ]
        head_outputs = self._runtime.run_network(self._head_spec, head_inputs)
        return {
            index: RoiPrediction(rois[index], images[index], tokens, HeadOutput(*outputs))
            for index, tokens, outputs in zip(rois, crop_tokens, head_outputs, strict=True)
        }

    def _classify_instances(self, predictions: Sequence[RoiPrediction]) -> list[Segmentation]:
        """Classify the instances of all images in one batch, and build each image's segmentation."""
        inputs = [
            (*pool_instance_tokens(prediction.tokens.patch_tokens, proposal.mask), prediction.tokens.class_token)
            for prediction in predictions
            for proposal in prediction.grouping.proposals
        ]
        class_predictions = (
            ClassPrediction(*outputs) for outputs in self._runtime.run_network(self._classifier_spec, inputs)
        )
        return [
            prediction.build_segmentation(list(islice(class_predictions, len(prediction.grouping.proposals))))
            for prediction in predictions
        ]
