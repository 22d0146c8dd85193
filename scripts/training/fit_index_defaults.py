"""Fit the defaults that every index starts from, and overwrite the shipped file.

They are the visual vocabulary and, for each pinned encoder, the embedding means and the within-class directions.
No shop's images are used, since what is fitted to one shop's style does harm in another.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click
import numpy as np

from models.arrays import FloatArray, l2_normalize
from models.encoders import ImageEncoder
from models.features.visual_words import VisualVocabulary
from models.inference.checkpoints import PINNED_REVISIONS
from models.inference.runtime import InferenceRuntime
from models.parallel import map_in_threads
from models.pipeline import GarmentAnalyser
from models.taxonomy import GARMENT_REGIONS, Region
from scripts.support.analysis import analyse_image_files
from scripts.support.cache import load_or_compute
from scripts.support.datasets import load_phone_samples, load_street_samples
from scripts.support.options import data_directory_argument, work_directory_option
from scripts.training.augmentation.garment_views import generate_view_crops, has_clear_garment
from scripts.training.scene import Scene
from search.index.defaults import save_defaults
from search.index.projection import EmbeddingPrior, get_features
from search.index.whitening import estimate_within_class_directions
from search.settings import Settings

SAMPLES_PER_DATASET = 200
MAX_GARMENTS_PER_REGION = 70
OWN_STREET_VIEW = 0
STUDIO_VIEWS = slice(2, None)
"""Indices into the result of `generate_view_crops`."""


def embed_simulated_views(encoder: ImageEncoder, street_scenes: Sequence[Scene]) -> list[FloatArray]:
    """Return an array of shape (garments, views, dimensions) for each of `GARMENT_REGIONS`."""

    def embed_views(region: Region, indexed_scene: tuple[int, Scene]) -> FloatArray:
        index, scene = indexed_scene
        rng = np.random.default_rng([region, index])
        return encoder.embed_images(generate_view_crops(rng, scene, region, street_scenes))

    def embed_region(region: Region) -> FloatArray:
        scenes = [scene for scene in street_scenes if has_clear_garment(scene, region)][:MAX_GARMENTS_PER_REGION]
        return np.array(list(map_in_threads(partial(embed_views, region), enumerate(scenes))))

    return [embed_region(region) for region in GARMENT_REGIONS]


def fit_prior(views_by_region: Sequence[FloatArray]) -> EmbeddingPrior:
    overall_mean = np.mean([views.mean((0, 1)) for views in views_by_region], 0)
    view_groups = l2_normalize(np.concatenate(views_by_region) - overall_mean)
    return EmbeddingPrior(
        studio_means=np.stack([views[:, STUDIO_VIEWS].mean((0, 1)) for views in views_by_region]),
        street_means=np.stack([views[:, OWN_STREET_VIEW].mean(0) for views in views_by_region]),
        within_class_directions=estimate_within_class_directions(list(view_groups)),
    )


@click.command(help=__doc__)
@data_directory_argument
@work_directory_option
def main(data_directory: Path, work_directory: Path) -> None:
    runtime = InferenceRuntime(Settings().model_cache, thread_count=1)
    street_samples = load_street_samples(data_directory, "train")
    street_scenes = [Scene.from_sample(sample) for sample in street_samples if sample.mask_path]
    priors = {}
    for encoder_name in PINNED_REVISIONS:
        analyser = GarmentAnalyser(runtime, encoder_name)
        assert analyser.image_encoder
        views_by_region = load_or_compute(
            work_directory / f"simulated_views_{Path(encoder_name).name}.pickle",
            partial(embed_simulated_views, analyser.image_encoder, street_scenes),
        )
        priors[analyser.feature_space] = fit_prior(views_by_region)

    samples = street_samples[:SAMPLES_PER_DATASET] + load_phone_samples(data_directory, "train")[:SAMPLES_PER_DATASET]
    garments = analyse_image_files(GarmentAnalyser(runtime), [sample.image_path for sample in samples])
    save_defaults(VisualVocabulary.fit(get_features(garments)), priors)


if __name__ == "__main__":
    main()
