"""The index's file format.

Every tensor name and JSON key is a literal here, so that renaming a Python field can't invalidate stored indexes.
"""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from models.arrays import Array
from models.features.visual_words import VisualVocabulary
from models.taxonomy import Region
from search.errors import NotReadyError
from search.index.index import LABEL_COUNT, IndexMetadata, SearchIndex
from search.index.inverted_file import InvertedFile
from search.index.projection import FeatureProjection
from search.index.quantization import QuantizedVectors
from search.index.tensor_file import DAMAGED_INDEX_MESSAGE, read_tensors, write_tensors

METADATA_KEY = "origin.2"
"""The suffix is the format version. An index in any other format counts as damaged and is rebuilt."""


def save_index(index: SearchIndex, path: Path) -> None:
    """Replace the file at `path` atomically. Running servers load it at their next search."""
    tensors = {
        METADATA_KEY: _encode_metadata(index.metadata),
        "keys": index.keys,
        "traits": index.label_codes,
        "metric.mean": index.projection.means,
        "metric.embedding_axes": index.projection.embedding_axes,
        "metric.colour_axes": index.projection.colour_axes,
        "metric.nuisance": index.projection.within_class_directions,
        "vocabularies.colour": index.vocabulary.colour_centroids,
        "vocabularies.hog": index.vocabulary.hog_centroids,
        "vectors.middles": index.vectors.offsets,
        "vectors.steps": index.vectors.scales,
        "vectors.codes": index.vectors.codes,
        "vectors.sketches": index.vectors.ivfpq_data,
        "words.bars": index.inverted_file.postings,
        "words.starts": index.inverted_file.row_offsets,
    }
    write_tensors(tensors, path)


def load_index(path: Path) -> SearchIndex:
    """Read an index. Raise `NotReadyError` if the file is missing, damaged or in another format."""
    tensors = read_tensors(path)
    try:
        # An index of release 0.1.0 has one mean for all images, and no departments.
        stored_means, label_codes = tensors["metric.mean"], tensors["traits"]
        if missing_count := LABEL_COUNT - label_codes.shape[1]:
            label_codes = np.pad(label_codes, ((0, 0), (0, missing_count)))
        return SearchIndex(
            metadata=_decode_metadata(tensors[METADATA_KEY]),
            keys=tensors["keys"],
            label_codes=label_codes,
            projection=FeatureProjection(
                means=np.broadcast_to(stored_means, (2, len(Region), stored_means.shape[-1])).copy(),
                embedding_axes=tensors["metric.embedding_axes"],
                colour_axes=tensors["metric.colour_axes"],
                within_class_directions=tensors["metric.nuisance"],
            ),
            vocabulary=VisualVocabulary(
                colour_centroids=tensors["vocabularies.colour"], hog_centroids=tensors["vocabularies.hog"]
            ),
            vectors=QuantizedVectors(
                offsets=tensors["vectors.middles"],
                scales=tensors["vectors.steps"],
                codes=tensors["vectors.codes"],
                ivfpq_data=tensors["vectors.sketches"],
            ),
            inverted_file=InvertedFile(postings=tensors["words.bars"], row_offsets=tensors["words.starts"]),
        )
    except (LookupError, TypeError, ValueError) as error:
        raise NotReadyError(DAMAGED_INDEX_MESSAGE) from error


def read_index_encoder(path: Path) -> str | None:
    """Return the index's encoder without reading the other tensors, or None if the file is missing or damaged."""
    with suppress(OSError, SafetensorError, KeyError, ValueError), safe_open(path, "numpy") as file:
        return _decode_metadata(file.get_tensor(METADATA_KEY)).encoder
    return None


def _encode_metadata(metadata: IndexMetadata) -> Array:
    record = {
        "encoder": metadata.encoder,
        "space": metadata.feature_space,
        "analyser": metadata.analyser_fingerprint,
        "fitted_on": metadata.fitted_count,
        "colour_names": metadata.colour_names,
    }
    return np.frombuffer(json.dumps(record).encode(), np.uint8)


def _decode_metadata(tensor: Array) -> IndexMetadata:
    record = json.loads(tensor.tobytes())
    return IndexMetadata(
        encoder=record["encoder"],
        feature_space=record["space"],
        analyser_fingerprint=record["analyser"],
        fitted_count=record["fitted_on"],
        colour_names=record["colour_names"],
    )
