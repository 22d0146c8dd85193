"""The analysis pipeline shared by catalogue images and query photos: segment, select, embed, extract features."""

from collections.abc import Sequence
from functools import cached_property

from models.analysis import Analysis, AnalysisBuilder, AnalysisInput
from models.encoders import ImageEncoder, TextEncoder, prepare_text_network
from models.inference.runtime import InferenceRuntime
from models.networks.model_config import read_text_length
from models.networks.specs import NetworkSpec
from models.segmentation.classification import EmbeddingClassifier
from models.segmentation.segmenter import Segmenter
from models.weights import COLOUR_NAMES_PATH, PROMPT_EMBEDDINGS_PATH, compute_digest
from models.zero_shot import ZeroShotClassifier

FEATURES_VERSION = 1
"""Increment when new features can't be compared with old ones. An older index then can't serve during its rebuild."""
ANALYSIS_VERSION = 2
"""Increment when the same image would give another garment. Sites analyse their images again, and keep serving."""


class GarmentAnalyser:
    """Runs the pipeline on batches of images. Without `encoder_name`, features have no embedding."""

    def __init__(self, runtime: InferenceRuntime, encoder_name: str | None = None) -> None:
        self.runtime = runtime
        self.segmenter = Segmenter(runtime)
        self.image_encoder = ImageEncoder(runtime, encoder_name) if encoder_name else None
        self._encoder_fingerprint = self.image_encoder.checkpoint.fingerprint if self.image_encoder else None
        self._embedding_classifier = EmbeddingClassifier(self._encoder_fingerprint)
        self._zero_shot_classifier = ZeroShotClassifier.load(self._encoder_fingerprint)

    @cached_property
    def text_encoder(self) -> TextEncoder:
        assert self.image_encoder
        return TextEncoder(self.runtime, self.image_encoder.checkpoint)

    @property
    def feature_space(self) -> str:
        """Features are comparable only if this identifier is equal."""
        return f"features-{FEATURES_VERSION} {self._encoder_fingerprint or ''}"

    @property
    def fingerprint(self) -> str:
        """Analysers with equal fingerprints produce the same garments from the same image."""
        weights_digest = compute_digest(COLOUR_NAMES_PATH, PROMPT_EMBEDDINGS_PATH)
        return f"{self.segmenter.fingerprint} analysis-{ANALYSIS_VERSION}@{weights_digest} {self.feature_space}"

    @property
    def network_specs(self) -> list[NetworkSpec]:
        """The networks that analysing an image needs."""
        encoder_specs = [self.image_encoder.network_spec] if self.image_encoder else []
        return [*self.segmenter.network_specs, *encoder_specs]

    def export_networks(self) -> None:
        """Put the image networks in the model cache, without loading them."""
        for spec in self.network_specs:
            self.runtime.export_network(spec)

    def prepare_text_encoder(self) -> None:
        """Download and export what `text_encoder` loads, if the encoder has a text tower."""
        if self.image_encoder and read_text_length(self.image_encoder.checkpoint.directory):
            prepare_text_network(self.runtime, self.image_encoder.checkpoint)

    def load_networks(self) -> None:
        """Load the image networks now instead of on first use."""
        for spec in self.network_specs:
            self.runtime.load_session(spec)

    def analyse_images(self, inputs: Sequence[AnalysisInput]) -> list[Analysis]:
        """Return one analysis per input, batching each network's work across the inputs."""
        unsegmented_images = [item.image for item in inputs if item.segmentation is None]
        new_segmentations = iter(self.segmenter.segment_images(unsegmented_images))
        builders = [
            AnalysisBuilder(
                item,
                item.segmentation or next(new_segmentations),
                self._embedding_classifier,
                self._zero_shot_classifier,
            )
            for item in inputs
        ]
        self._embed_requested_boxes(builders)
        return [builder.build_analysis() for builder in builders]

    def _embed_requested_boxes(self, builders: Sequence[AnalysisBuilder]) -> None:
        """Run the encoder in rounds, because one embedding can determine which box a builder needs next."""
        while self.image_encoder:
            requests = {builder: builder.list_missing_boxes() for builder in builders}
            crops = [crop for builder, boxes in requests.items() for crop in builder.crop_images(boxes)]
            if not crops:
                return
            embeddings = iter(self.image_encoder.embed_images(crops))
            for builder, boxes in requests.items():
                builder.embeddings.update((box, next(embeddings)) for box in boxes)
