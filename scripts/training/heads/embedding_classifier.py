"""Fits the linear classifier that predicts an unworn garment's category from its SigLIP embedding."""

from collections.abc import Mapping, Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from models.arrays import FloatArray
from models.encoders import ImageEncoder
from models.geometry import Box
from models.parallel import map_in_threads
from models.taxonomy import CATEGORIES, Region
from scripts.training.scene import Scene


def embed_box_crops(encoder: ImageEncoder, flat_lays: Sequence[Scene]) -> list[dict[Region, FloatArray]]:
    """Embed the bounding box of each flat lay's garment. Shoes, bags and hats give an empty dictionary."""

    def embed_scene(scene: Scene) -> dict[Region, FloatArray]:
        region = Region(scene.region_map.max())
        crop = scene.crop_to_box(Box.from_mask(scene.foreground)).image
        return {region: encoder.embed_images([crop])[0]} if region.is_clothing else {}

    return list(map_in_threads(embed_scene, flat_lays))


def fit_embedding_classifier(
    flat_lays: Sequence[Scene], embeddings_by_scene: Sequence[Mapping[Region, FloatArray]]
) -> FloatArray:
    """Return weights of shape (dimensions + 1, categories), with the bias as the last row.

    Categories that the labels do not distinguish form one class and get identical columns. A category with no
    training sample gets NaN.
    """
    label_sets = sorted({scene.categories for scene in flat_lays}, key=len, reverse=True)
    embeddings = []
    labels = []
    for scene, scene_embeddings in zip(flat_lays, embeddings_by_scene, strict=True):
        largest_superset = next(label_set for label_set in label_sets if label_set >= scene.categories)
        for embedding in scene_embeddings.values():
            embeddings.append(embedding)
            labels.append(largest_superset)

    classes = sorted(set(labels), key=sorted)
    regression = LogisticRegression(C=30, class_weight="balanced", max_iter=300)
    regression.fit(embeddings, [classes.index(label) for label in labels])
    weights_by_class = np.column_stack([regression.coef_, regression.intercept_])
    weights = np.full((len(CATEGORIES), weights_by_class.shape[1]), np.nan, np.float32)
    for categories, class_weights in zip(classes, weights_by_class, strict=True):
        weights[[CATEGORIES.index(category) for category in categories]] = class_weights
    return weights.T.copy()
