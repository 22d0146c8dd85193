"""Times the segmentation of one photo against one fp32 forward pass of DINOv2-small at 224 pixels."""

from functools import partial
from pathlib import Path

import torch
from threadpoolctl import threadpool_limits
from transformers import AutoModel

from models.inference.checkpoints import DINOV2_MODEL, Checkpoint
from models.inference.runtime import InferenceRuntime
from models.segmentation.segmenter import Segmenter
from scripts.benchmark.timing import print_header, print_timing, time_interleaved
from scripts.support.datasets import load_phone_samples, load_street_samples
from search.settings import Settings

PHOTO_COUNT = 40


def benchmark_segmentation_speed(data_directory: Path) -> None:
    print_header(f"Segmentation, median of {PHOTO_COUNT}", "DINOv2")
    segmenter = Segmenter(InferenceRuntime(Settings().model_cache))
    baseline = AutoModel.from_pretrained(Checkpoint.fetch(DINOV2_MODEL).directory)
    run_baseline = partial(baseline, torch.randn(1, 3, 224, 224))
    with torch.inference_mode(), threadpool_limits(1, "blas"):
        for name, load_samples in (("street", load_street_samples), ("phone", load_phone_samples)):
            samples = load_samples(data_directory, "test")[: PHOTO_COUNT + 1]  # One more, for the warm-up.
            rounds = [(partial(segmenter.segment_images, [sample.load_image()]), run_baseline) for sample in samples]
            print_timing(f"{name} photos", *time_interleaved(rounds))
