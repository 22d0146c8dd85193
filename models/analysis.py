"""Turns one image's segmentation and embeddings into its garments."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from models.arrays import FloatArray, RgbImage, l2_normalize
from models.attributes.estimation import estimate_attributes
from models.decoding import MIN_DECODED_SIDE, decode_region
from models.features.backdrop import has_studio_backdrop
from models.features.colour import compute_band_colours, compute_colour_histogram
from models.features.colour_names import name_colours
from models.features.colour_spaces import apply_white_balance
from models.features.hog import compute_hog
from models.garment import Garment, GarmentFeatures
from models.geometry import FULL_IMAGE_BOX, Box, trace_outline
from models.pose import CONFIDENT_VISIBILITY, KNEE_KEYPOINTS
from models.segmentation.classification import EmbeddingClassifier
from models.segmentation.result import NO_INSTANCE, GarmentInstance, Segmentation
from models.selection import GarmentSelection, GarmentSelector, find_outfit_indices, select_garment
from models.taxonomy import CATEGORIES, REGION_BY_CATEGORY
from models.transforms import GarmentCrop, compute_context_box
from models.zero_shot import ZeroShotClassifier

MIN_WHOLE_IMAGE_AREA = 0.9
"""A context box of this area is replaced by the whole image, which saves a product's image one pass of the encoder."""
WHOLE_IMAGE_WEIGHT = 0.7
"""The weight of the whole image in a product's embedding, relative to the garment's context box."""
MIN_CROP_SIDE = 150
"""A context box with fewer pixels along its longer side is decoded again, if the file has more."""
MIN_DOMINANT_FRACTION = 0.8
"""An embedding tells a garment's category only if the garment has this fraction of the clothes in its context box."""
MIN_CLOTHING_MARGIN = 0.02
"""Below this zero-shot margin, an embedding shows something other than clothes."""
MIN_UNSEGMENTED_CLOTHING_MARGIN = 0.04
"""From this margin, an image in which the segmenter finds nothing is a close-up of a garment."""


@dataclass(frozen=True)
class AnalysisInput:
    """An image, and which of its garments to extract features for."""

    image: RgbImage
    selector: GarmentSelector = field(default_factory=GarmentSelector)
    segmentation: Segmentation | None = None
    """A stored segmentation of the same image, which skips that stage."""
    data: bytes | None = None
    """The file that `image` was decoded from, in which a small garment has more pixels."""
    is_product_image: bool = False
    """A shop frames its image on the product, so the whole image describes that too. A shopper's photo doesn't."""


@dataclass(frozen=True)
class Analysis:
    """The garments of one image."""

    garments: list[Garment]
    """The most prominent first. Never empty: an image with no clothes has one garment with no region."""
    selected_index: int
    segmentation: Segmentation

    @property
    def selected_garment(self) -> Garment:
        """It has features, as does the rest of its outfit if the selector's `include_outfit` was set."""
        return self.garments[self.selected_index]


class AnalysisBuilder:
    """Holds one image's intermediate results while the encoder runs on a whole batch.

    With an encoder, the caller fills `embeddings` until `list_missing_boxes` returns none, and then builds.
    """

    def __init__(
        self,
        analysis_input: AnalysisInput,
        segmentation: Segmentation,
        embedding_classifier: EmbeddingClassifier,
        zero_shot_classifier: ZeroShotClassifier | None,
    ) -> None:
        self.embeddings: dict[Box, FloatArray] = {}
        self._input = analysis_input
        self._original_segmentation = segmentation
        self._segmentation = segmentation
        self._embedding_classifier = embedding_classifier
        self._zero_shot = zero_shot_classifier
        self._is_studio_image = has_studio_backdrop(analysis_input.image, segmentation.region_map)

    def list_missing_boxes(self) -> list[Box]:
        """Return the boxes to embed next: a product's whole image, the targets, then the whole of a doubtful photo."""
        if self._input.is_product_image and FULL_IMAGE_BOX not in self.embeddings:
            return [FULL_IMAGE_BOX]
        boxes = [self._get_context_box(self._selection.instances[index]) for index in self._target_indices]
        if missing_boxes := [box for box in dict.fromkeys(boxes) if box not in self.embeddings]:
            return missing_boxes
        return [FULL_IMAGE_BOX] if FULL_IMAGE_BOX not in self.embeddings and self._is_detection_doubtful() else []

    def crop_images(self, boxes: Sequence[Box]) -> list[RgbImage]:
        """Return the encoder's white-balanced input for each box."""
        image = self._input.image
        crops = {box: image[box.to_slices(image.shape)] for box in boxes}
        small_boxes = [box for box, crop in crops.items() if max(crop.shape[:2]) < MIN_CROP_SIDE]
        may_be_downscaled = max(image.shape[:2]) >= MIN_DECODED_SIDE
        if self._input.data and may_be_downscaled and small_boxes:
            crops |= _decode_boxes(self._input.data, small_boxes, image.shape)
        return [apply_white_balance(crop, self._segmentation.illuminant) for crop in crops.values()]

    def build_analysis(self) -> Analysis:
        instances, selected_index = self._selection
        target_indices = self._target_indices
        if self._is_detection_doubtful() and self._shows_no_clothes(self.embeddings[FULL_IMAGE_BOX]):
            self._segmentation = self._segmentation.without_instances()
            instances, selected_index = select_garment([], self._segmentation.region_map.shape, GarmentSelector())
            target_indices = [selected_index]
        garments = [
            self._build_garment(instance, is_target=index in target_indices) for index, instance in enumerate(instances)
        ]
        # A product's segmentation is stored for other regions and encoders too, so it must be the segmenter's own.
        segmentation = self._original_segmentation if self._input.is_product_image else self._segmentation
        return Analysis(garments, selected_index, segmentation)

    @cached_property
    def _selection(self) -> GarmentSelection:
        """If the feed names no region, a product's whole image tells which of a model's garments is for sale."""
        selector = self._input.selector
        instances = self._segmentation.get_instances()
        shape = self._segmentation.region_map.shape
        selection = select_garment(instances, shape, selector)
        if self._zero_shot and self._input.is_product_image and selector.region is None and len(instances) > 1:
            prior = self._segmentation.get_category_log_probabilities(selection.instances[0])
            category = self._zero_shot.predict_category(self.embeddings[FULL_IMAGE_BOX], prior)
            return select_garment(instances, shape, replace(selector, region=REGION_BY_CATEGORY[category]))
        return selection

    @cached_property
    def _target_indices(self) -> list[int]:
        """The indices of the instances that get features."""
        instances, selected_index = self._selection
        if self._input.selector.include_outfit:
            return find_outfit_indices(instances, selected_index)
        return [selected_index]

    def _get_context_box(self, instance: GarmentInstance) -> Box:
        box = compute_context_box(Box.from_mask(instance.mask), self._input.image.shape)
        return FULL_IMAGE_BOX if box.area >= MIN_WHOLE_IMAGE_AREA else box

    def _is_in_street(self, instance: GarmentInstance) -> bool:
        return instance.pose is not None and not (self._is_studio_image or self._input.is_product_image)

    def _is_detection_doubtful(self) -> bool:
        """Return whether nobody has pointed at the selected instance, and its embedding shows no clothes."""
        selector = self._input.selector
        if not self._zero_shot or selector.region or selector.box or selector.garment_index:
            return False
        instances, selected_index = self._selection
        return self._shows_no_clothes(self.embeddings[self._get_context_box(instances[selected_index])])

    def _shows_no_clothes(self, embedding: FloatArray) -> bool:
        assert self._zero_shot
        return self._zero_shot.compute_clothing_margin(embedding) < MIN_CLOTHING_MARGIN

    def _build_garment(self, instance: GarmentInstance, *, is_target: bool) -> Garment:
        embedding = self.embeddings.get(self._get_context_box(instance)) if is_target else None
        zero_shot = self._zero_shot
        colour_logits = None
        if zero_shot and embedding is not None:
            instance = self._reclassify_instance(instance, embedding, zero_shot)
            colour_logits = zero_shot.compute_colour_logits(embedding)
        department = None
        if self._input.is_product_image and embedding is not None:
            whole_embedding = self.embeddings[FULL_IMAGE_BOX]
            embedding = l2_normalize(embedding + WHOLE_IMAGE_WEIGHT * whole_embedding)
            if zero_shot:
                department = zero_shot.predict_department(whole_embedding, is_worn=instance.pose is not None)

        crop = GarmentCrop(self._input.image, instance.mask)
        is_detected = instance.region is not None
        return Garment(
            region=instance.region,
            box=crop.box,
            colours=name_colours(
                crop.sample_pixels(),
                self._segmentation.illuminant if is_detected else None,
                is_studio_image=self._is_studio_image,
                encoder_logits=colour_logits,
            ),
            attributes=estimate_attributes(instance, self._segmentation.region_map),
            pose=instance.pose,
            features=self._extract_features(crop, embedding) if is_target else None,
            outline=trace_outline(instance.mask) if is_detected else (),
            department=department,
            is_in_street=self._is_in_street(instance),
        )

    def _reclassify_instance(
        self, instance: GarmentInstance, embedding: FloatArray, zero_shot: ZeroShotClassifier
    ) -> GarmentInstance:
        """Let the encoder correct the category of a garment that dominates its crop, as it does on a mannequin."""
        if instance.instance_id == NO_INSTANCE:
            if zero_shot.compute_clothing_margin(embedding) < MIN_UNSEGMENTED_CLOTHING_MARGIN:
                return instance
            return replace(instance, category=zero_shot.predict_category(embedding, np.zeros(len(CATEGORIES))))

        # The segmenter was trained on people at full length in the street, and is the more accurate there.
        is_full_length = instance.pose and instance.pose.visibilities[KNEE_KEYPOINTS].max() >= CONFIDENT_VISIBILITY
        if instance.is_partial or (is_full_length and self._is_in_street(instance)):
            return instance
        instance_map = self._segmentation.instance_map
        clothes_area = np.count_nonzero(instance_map[self._get_context_box(instance).to_slices(instance_map.shape)])
        if np.count_nonzero(instance.mask) < MIN_DOMINANT_FRACTION * clothes_area:
            return instance
        prior = self._segmentation.get_category_log_probabilities(instance)
        category = zero_shot.predict_category(embedding, prior)
        if REGION_BY_CATEGORY[category].is_clothing and self._embedding_classifier.is_applicable(instance):
            category = self._embedding_classifier.predict_category(embedding, prior)
        self._segmentation = self._segmentation.reclassify_instance(instance, category)
        pattern = instance.pattern if REGION_BY_CATEGORY[category].is_clothing else None
        return replace(instance, category=category, pattern=pattern)

    def _extract_features(self, crop: GarmentCrop, embedding: FloatArray | None) -> GarmentFeatures:
        swatch = apply_white_balance(crop.resize_to_swatch(), self._segmentation.illuminant)
        band_colours = compute_band_colours(swatch, crop.swatch_mask)
        return GarmentFeatures(
            band_colours=band_colours,
            hog=compute_hog(swatch, crop.swatch_mask, band_colours),
            colour_histogram=compute_colour_histogram(swatch[crop.swatch_mask]),
            embedding=embedding,
        )


def _decode_boxes(data: bytes, boxes: Sequence[Box], shape: tuple[int, ...]) -> dict[Box, RgbImage]:
    """Decode `data` once, finely enough to give each box `MIN_CROP_SIDE` pixels. `shape` gives the aspect ratio."""

    def get_longer_side(box: Box) -> float:
        return max(box.height * shape[0], box.width * shape[1])

    union = Box(*np.min(boxes, 0)[:2].tolist(), *np.max(boxes, 0)[2:].tolist())
    min_side = round(MIN_CROP_SIDE * get_longer_side(union) / min(map(get_longer_side, boxes)))
    image = decode_region(data, union, min_side)
    return {box: image[box.to_roi_coordinates(union).to_slices(image.shape)] for box in boxes}
