"""The pipeline's unit of work. Analysing a batch needs no database or home directory, so any node can do it."""

from dataclasses import dataclass, field

from models.analysis import Analysis, AnalysisInput
from models.decoding import decode_image
from models.errors import ImageError
from models.inference.runtime import InferenceRuntime
from models.pipeline import GarmentAnalyser
from models.segmentation.result import Segmentation
from models.selection import GarmentSelector
from models.taxonomy import Region
from search.catalogue.analyses import IndexEntry
from search.settings import Settings


@dataclass(frozen=True)
class Batch:
    segmentations: dict[str, Segmentation]
    """Previously stored segmentations to reuse, by image hash."""
    files: dict[IndexEntry, bytes] = field(default_factory=dict)
    """The encoded image of each entry."""
    errors: dict[IndexEntry, str] = field(default_factory=dict)
    """The error message for each entry whose file couldn't be read."""


@dataclass(frozen=True)
class BatchResult:
    analyses: dict[IndexEntry, Analysis]
    errors: dict[IndexEntry, str]


def create_batch_analyser(settings: Settings, encoder: str) -> GarmentAnalyser:
    """Return a single-threaded analyser, because batches run in parallel on one core each."""
    return GarmentAnalyser(InferenceRuntime(settings.model_cache, settings.device, thread_count=1), encoder)


def analyse_batch(analyser: GarmentAnalyser, batch: Batch) -> BatchResult:
    """Decode and analyse a batch. An image that can't be decoded is reported in `errors`, and fails no other."""
    inputs = {}
    errors = dict(batch.errors)
    for entry, data in batch.files.items():
        try:
            image = decode_image(data)
        except ImageError as error:
            errors[entry] = str(error)
        else:
            selector = GarmentSelector(region=Region(entry.region) if entry.region else None)
            segmentation = batch.segmentations.get(entry.image_hash)
            inputs[entry] = AnalysisInput(image, selector, segmentation, data, is_product_image=True)
    analyses = analyser.analyse_images(list(inputs.values()))
    return BatchResult(dict(zip(inputs, analyses, strict=True)), errors)
