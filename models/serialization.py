"""The stored formats of garments (safetensors) and segmentations (compressed .npz).

Both are kept in the database, and garments also in search tokens, so the keys must not change.
"""

import io

import numpy as np
from safetensors.numpy import load, save

from models.arrays import Array
from models.garment import Garment, GarmentFeatures, NamedColour
from models.geometry import Box
from models.segmentation.result import Segmentation
from models.taxonomy import DEPARTMENT_BY_CODE, Attributes, Region

_NO_REGION = 0
_OUTLINE_KEY_PREFIX = "outline "


def serialize_garment(garment: Garment) -> bytes:
    """Serialize everything except the pose. Features are rounded to float16."""
    colour_names = ",".join(colour.name for colour in garment.colours)
    tensors: dict[str, Array] = {
        "region": np.array([garment.region or _NO_REGION], np.uint8),
        "box": np.array(garment.box, np.float32),
        "names": np.frombuffer(colour_names.encode(), np.uint8),
        "colours": np.array([(*colour.lab, colour.fraction) for colour in garment.colours], np.float32),
        "attributes": np.array(garment.attributes.to_codes(), np.uint8),
    }
    if garment.department:
        tensors["department"] = np.array([DEPARTMENT_BY_CODE.index(garment.department)], np.uint8)
    if garment.is_in_street:
        tensors["street"] = np.ones(1, np.uint8)
    for index, polygon in enumerate(garment.outline):
        tensors[f"{_OUTLINE_KEY_PREFIX}{index}"] = polygon
    if features := garment.features:
        tensors["dominant"] = features.band_colours.astype(np.float16)
        tensors["hog"] = features.hog.astype(np.float16)
        tensors["histogram"] = features.colour_histogram.astype(np.float16)
        if features.embedding is not None:
            tensors["embedding"] = features.embedding.astype(np.float16)
    return save(tensors)


def deserialize_garment(data: bytes) -> Garment:
    """Invert `serialize_garment`. Only the region, the box and the colours are required."""
    tensors = load(data)
    region_value = int(tensors["region"][0])
    return Garment(
        region=None if region_value == _NO_REGION else Region(region_value),
        box=Box(*tensors["box"].tolist()),
        colours=_read_colours(tensors),
        attributes=Attributes.from_codes(tensors["attributes"]) if "attributes" in tensors else Attributes(),
        features=_read_features(tensors),
        outline=tuple(tensors[key] for key in sorted(tensors) if key.startswith(_OUTLINE_KEY_PREFIX)),
        department=DEPARTMENT_BY_CODE[tensors["department"][0]] if "department" in tensors else None,
        is_in_street="street" in tensors,
    )


def _read_colours(tensors: dict[str, Array]) -> tuple[NamedColour, ...]:
    names = tensors["names"].tobytes().decode().split(",")
    return tuple(
        NamedColour(name, (lightness, a, b), fraction)
        for name, (lightness, a, b, fraction) in zip(names, tensors["colours"].tolist(), strict=True)
    )


def _read_features(tensors: dict[str, Array]) -> GarmentFeatures | None:
    if "dominant" not in tensors:
        return None
    return GarmentFeatures(
        band_colours=tensors["dominant"].astype(np.float32),
        hog=tensors["hog"].astype(np.float32),
        colour_histogram=tensors["histogram"].astype(np.float32),
        embedding=tensors["embedding"].astype(np.float32) if "embedding" in tensors else None,
    )


def serialize_segmentation(segmentation: Segmentation) -> bytes:
    arrays = {
        "labels": segmentation.region_map,
        "numbers": segmentation.instance_map,
        "classes": segmentation.class_indices,
        "odds": segmentation.category_log_probabilities,
        "joints": segmentation.keypoints,
        "light": segmentation.illuminant,
    }
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)  # type: ignore[arg-type]  # mypy matches a key against `allow_pickle`.
    return buffer.getvalue()


def deserialize_segmentation(data: bytes) -> Segmentation:
    with np.load(io.BytesIO(data)) as arrays:
        return Segmentation(
            region_map=arrays["labels"],
            instance_map=arrays["numbers"],
            class_indices=arrays["classes"],
            category_log_probabilities=arrays["odds"],
            keypoints=arrays["joints"],
            illuminant=arrays["light"],
        )
