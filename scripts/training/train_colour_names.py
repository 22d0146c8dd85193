"""Fit the colour name classifier to segmented garments and synthetic swatches, and overwrite the shipped weights.

`colours.csv` is model-labelled. For each garment in it, it lists every acceptable colour name.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from numpy.random import Generator
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression

from models.arrays import Array, FloatArray
from models.features.colour import compute_colour_histogram
from models.features.colour_names import COLOUR_NAMES, remove_colour_cast
from models.features.colour_spaces import lab_to_rgb, rgb_to_hsv, rgb_to_lab
from models.inference.runtime import InferenceRuntime
from models.parallel import map_in_threads
from models.segmentation.segmenter import Segmenter
from models.transforms import GarmentCrop
from models.weights import COLOUR_NAMES_PATH
from scripts.support.datasets import load_phone_samples, load_street_samples, read_csv_rows
from scripts.support.options import data_directory_argument
from search.settings import Settings

LABELS_PATH = Path(__file__).with_name("colours.csv")
AUGMENTATIONS_PER_GARMENT = 4
AUGMENTED_PIXEL_COUNT = 500
SWATCH_COUNT = 6000
SWATCH_PIXEL_COUNT = 30
INF = float("inf")


class ColourExample(NamedTuple):
    rgb: Array
    """Shape (pixels, 3): sRGB from 0 to 255."""
    names: list[str]


class NamingRule(NamedTuple):
    name: str
    hue_range: tuple[float, float]
    """HSV degrees, inclusive, wrapping at 360. CIELAB's hue is unsuitable, because it bends blue towards purple."""
    lightness_range: tuple[float, float]
    chroma_range: tuple[float, float]

    def matches_colour(self, hue: float, lightness: float, chroma: float) -> bool:
        hue_start, hue_end = self.hue_range
        return (
            (hue - hue_start) % 360 <= ((hue_end - hue_start) % 360 or 360)
            and self.lightness_range[0] <= lightness < self.lightness_range[1]
            and self.chroma_range[0] <= chroma < self.chroma_range[1]
        )


# The first rule that matches a swatch names it.
# fmt: off
NAMING_RULES = (
    NamingRule("black",      (0, 360),    (0, 17),    (0, 11)),
    NamingRule("black",      (0, 360),    (0, 26),    (0, 7)),
    NamingRule("black",      (200, 270),  (0, 24),    (0, 11)),
    NamingRule("white",      (0, 360),    (77, INF),  (0, 8)),
    NamingRule("white",      (215, 270),  (82, INF),  (0, 11)),
    NamingRule("grey",       (0, 360),    (0, INF),   (0, 7)),
    NamingRule("grey",       (200, 270),  (24, 77),   (0, 12)),
    NamingRule("brown",      (5, 16),     (0, 55),    (0, 32)),
    NamingRule("burgundy",   (325, 16),   (0, 30),    (0, 58)),
    NamingRule("pink",       (315, 22),   (64, INF),  (0, 52)),
    NamingRule("pink",       (315, 16),   (48, INF),  (0, 36)),
    NamingRule("red",        (342, 16),   (0, INF),   (0, INF)),
    NamingRule("orange",     (16, 42),    (48, INF),  (44, INF)),
    NamingRule("yellow",     (42, 72),    (60, INF),  (28, INF)),
    NamingRule("beige",      (16, 72),    (60, INF),  (0, INF)),
    NamingRule("brown",      (16, 46),    (0, INF),   (0, INF)),
    NamingRule("olive",      (46, 95),    (0, 60),    (0, 62)),
    NamingRule("green",      (46, 168),   (0, INF),   (0, INF)),
    NamingRule("light blue", (180, 240),  (68, INF),  (0, INF)),
    NamingRule("teal",       (168, 195),  (0, INF),   (0, INF)),
    NamingRule("navy",       (195, 255),  (0, 27),    (0, INF)),
    NamingRule("blue",       (195, 245),  (0, INF),   (0, INF)),
    NamingRule("pink",       (305, 342),  (38, INF),  (30, INF)),
    NamingRule("purple",     (0, 360),    (0, INF),   (0, INF)),
)
# fmt: on


def name_swatch(rgb: FloatArray) -> str:
    hue = rgb_to_hsv(rgb)[0, 0]
    lightness, a, b = rgb_to_lab(rgb)[0]
    return next(rule.name for rule in NAMING_RULES if rule.matches_colour(hue, lightness, np.hypot(a, b)))


def generate_swatches(rng: Generator) -> Iterator[ColourExample]:
    """Generate uniform colours, some with shading. Most have low chroma, like fabric; every fourth is saturated."""
    for index in range(SWATCH_COUNT):
        chroma = rng.uniform(0, 110) * rng.random() ** 1.5
        hue_radians = rng.uniform(0, 2 * np.pi)
        lab = np.array([rng.uniform(0, 100), chroma * np.cos(hue_radians), chroma * np.sin(hue_radians)])
        rgb = lab_to_rgb(lab) if index % 4 else 255 * rng.beta(0.4, 0.4, 3)
        shading = np.exp(rng.normal(0, rng.choice([0, 0.1, 0.2]), (SWATCH_PIXEL_COUNT, 1)))
        yield ColourExample((rgb * shading).clip(0, 255), [name_swatch(rgb)])


def load_garment_examples(data_directory: Path) -> list[ColourExample]:
    """Segment each labelled photo and sample the largest instance of the labelled region, if there is one."""
    segmenter = Segmenter(InferenceRuntime(Settings().model_cache, thread_count=1))
    samples = load_street_samples(data_directory, "train") + load_phone_samples(data_directory, "train")
    samples_by_stem = {sample.image_path.stem: sample for sample in samples}

    def extract_example(row: dict[str, str]) -> ColourExample | None:
        image = samples_by_stem[row["photo"]].load_image()
        (segmentation,) = segmenter.segment_images([image])
        masks = [
            instance.mask
            for instance in segmentation.get_instances()
            if instance.region and instance.region.label == row["region"]
        ]
        if not masks:
            return None
        largest_mask = sorted(masks, key=np.count_nonzero)[-1]
        rgb = remove_colour_cast(GarmentCrop(image, largest_mask).sample_pixels(), segmentation.illuminant)
        return ColourExample(rgb, row["names"].split("/"))

    return [example for example in map_in_threads(extract_example, read_csv_rows(LABELS_PATH)) if example]


def augment_example(rng: Generator, example: ColourExample) -> ColourExample:
    """Resample the pixels with a random black level, exposure and white balance."""
    black_level = rng.uniform(-13, 5)
    gains = np.exp(rng.normal(0, 0.07) + rng.normal(0, 0.015, 3))
    rgb = (rng.choice(example.rgb, AUGMENTED_PIXEL_COUNT) + black_level) / (1 + black_level / 255) * gains
    return ColourExample(rgb.clip(0, 255), example.names)


def fit_colour_classifier(garment_examples: list[ColourExample]) -> dict[str, FloatArray]:
    """Return each name's weights over the colour histogram. An example's weight is split evenly among its names."""
    rng = np.random.default_rng(0)
    augmented_examples = [augment_example(rng, example) for example in garment_examples * AUGMENTATIONS_PER_GARMENT]
    histograms = []
    labels = []
    sample_weights = []
    for example in (*garment_examples, *augmented_examples, *generate_swatches(rng)):
        histogram = compute_colour_histogram(example.rgb)
        for name in example.names:
            histograms.append(histogram)
            labels.append(name)
            sample_weights.append(1 / len(example.names))
    regression = LogisticRegression(C=8, fit_intercept=False, max_iter=500).fit(histograms, labels, sample_weights)
    weights_by_name = dict(zip(regression.classes_, regression.coef_.astype(np.float32, order="C"), strict=True))
    return {name: weights_by_name[name] for name in COLOUR_NAMES}


@click.command(help=__doc__)
@data_directory_argument
def main(data_directory: Path) -> None:
    save_file(fit_colour_classifier(load_garment_examples(data_directory)), COLOUR_NAMES_PATH)


if __name__ == "__main__":
    main()
