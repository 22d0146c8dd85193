"""The search index: one row per catalogue entry, with the fitted models that turn features into rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from models.arrays import IntArray, Mask
from models.features.colour_names import COLOUR_NAMES
from models.features.visual_words import VISUAL_WORD_COUNT, VisualVocabulary
from models.garment import Garment
from models.pipeline import GarmentAnalyser
from models.taxonomy import ATTRIBUTE_NAMES, DEPARTMENT_BY_CODE
from search.catalogue.analyses import IndexEntry
from search.catalogue.column_packing import HASH_PREFIX_DIGITS
from search.index.defaults import load_default_prior, load_default_vocabulary
from search.index.inverted_file import InvertedFile
from search.index.projection import FeatureProjection, get_features
from search.index.quantization import QuantizedVectors, Scanner

MIN_VOCABULARY_SAMPLES = 200
"""A smaller catalogue has too few samples for k-means, and uses the shipped vocabulary."""
MIN_STABLE_FIT_COUNT = 1_000
"""A fit on fewer entries generalises poorly to new ones, and takes only a second to repeat."""
MAX_GROWTH_FACTOR = 2
"""An index is refitted once it would reach this multiple of the size that it was fitted for."""
ENCODING_BATCH_SIZE = 500

# The columns of `SearchIndex.label_codes`.
REGION_COLUMN = 0
COLOUR_COLUMN = 1
ATTRIBUTE_COLUMNS = slice(2, 2 + len(ATTRIBUTE_NAMES))
DEPARTMENT_COLUMN = ATTRIBUTE_COLUMNS.stop
LABEL_COUNT = DEPARTMENT_COLUMN + 1

KEY_REGION_BITS = 4


def compute_entry_key(image_hash: str, region: int) -> int:
    """Return an entry's 60-bit key. It is derived from the image's content, so it is valid in any database."""
    return compute_entry_keys(int(image_hash[:HASH_PREFIX_DIGITS], 16), region)


def compute_entry_keys(hash_prefixes: Any, regions: Any) -> Any:
    """Pack integer hash prefixes and regions, as scalars or arrays, into entry keys."""
    return hash_prefixes << KEY_REGION_BITS | regions


def get_image_hash_prefix(key: int) -> str:
    """Return the leading hexadecimal digits of the image hash in an entry key."""
    return f"{key >> KEY_REGION_BITS:0{HASH_PREFIX_DIGITS}x}"


@dataclass(frozen=True)
class IndexMetadata:
    """The models that an index was built with, and the size that it was fitted for."""

    encoder: str
    """A model name or an absolute directory."""
    feature_space: str
    analyser_fingerprint: str
    fitted_count: int
    colour_names: list[str]

    def uses_encoder(self, encoder: str) -> bool:
        return self.encoder in (encoder, str(Path(encoder).expanduser().resolve()))


@dataclass(frozen=True)
class SearchIndex:
    """An immutable index. Row i of `keys`, `label_codes`, `vectors` and `inverted_file` describes the same entry."""

    metadata: IndexMetadata
    projection: FeatureProjection
    vocabulary: VisualVocabulary
    keys: IntArray
    """(N,) int64 entry keys."""
    label_codes: IntArray
    """(N, LABEL_COUNT) uint8: the region, the main colour's id, the attribute codes and the department's code."""
    vectors: QuantizedVectors
    inverted_file: InvertedFile
    scanner: Scanner | None = None
    """Without one, retrieval is exhaustive."""

    @classmethod
    def fit(
        cls,
        analyser: GarmentAnalyser,
        sample: Sequence[Garment],
        total_count: int,
        view_groups: Iterable[Sequence[Garment]] = (),
    ) -> Self:
        """Fit an empty index for `total_count` garments distributed like `sample`.

        Each of `view_groups` holds several views of one garment, from which the whitening is learned.
        """
        assert analyser.image_encoder
        features = get_features(sample)
        # Beside a busy server, BLAS threads spend seconds waiting for one another.
        with threadpool_limits(1, "blas"):
            prior = load_default_prior(analyser.feature_space)
            projection = FeatureProjection.fit(sample, prior, list(view_groups))
        use_gpu = analyser.runtime.uses_gpu
        can_fit_words = len(sample) >= MIN_VOCABULARY_SAMPLES
        vocabulary = VisualVocabulary.fit(features, use_gpu=use_gpu) if can_fit_words else load_default_vocabulary()
        return cls(
            metadata=IndexMetadata(
                encoder=analyser.image_encoder.checkpoint.name,
                feature_space=analyser.feature_space,
                analyser_fingerprint=analyser.fingerprint,
                fitted_count=total_count,
                colour_names=list(COLOUR_NAMES),
            ),
            projection=projection,
            vocabulary=vocabulary,
            keys=np.zeros(0, np.int64),
            label_codes=np.zeros((0, LABEL_COUNT), np.uint8),
            vectors=QuantizedVectors.train(projection.project_garments(sample), total_count, use_gpu=use_gpu),
            inverted_file=InvertedFile.from_histograms(np.zeros((0, VISUAL_WORD_COUNT))),
        )

    def __len__(self) -> int:
        return len(self.keys)

    def has_capacity_for(self, new_row_count: int) -> bool:
        """Return whether that many rows can be added without refitting."""
        fitted_count = self.metadata.fitted_count
        return fitted_count >= MIN_STABLE_FIT_COUNT and len(self) + new_row_count < MAX_GROWTH_FACTOR * fitted_count

    def with_entries(self, entries: Iterable[tuple[IndexEntry, Garment]]) -> Self:
        """Return a copy with a row appended for each entry. Existing rows don't change."""
        keys = [self.keys]
        label_codes = [self.label_codes]
        codes = []
        inverted_files = []
        remaining_entries = iter(entries)
        with threadpool_limits(1, "blas"):
            while batch := list(islice(remaining_entries, ENCODING_BATCH_SIZE)):
                garments = [garment.with_stated_region(entry.region) for entry, garment in batch]
                features = get_features(garments)
                keys.append(np.array([compute_entry_key(*entry) for entry, _ in batch], np.int64))
                label_codes.append(np.array([self._encode_labels(garment) for garment in garments], np.uint8))
                codes.append(self.vectors.quantize(self.projection.project_garments(garments)))
                inverted_files.append(InvertedFile.from_histograms(self.vocabulary.compute_histograms(features)))
            return replace(
                self,
                keys=np.concatenate(keys),
                label_codes=np.concatenate(label_codes),
                vectors=self.vectors.with_codes(codes),
                inverted_file=self.inverted_file.concatenate(inverted_files),
            )

    def with_scanner(self, device: str | None = None) -> Self:
        """Return a copy for serving, with a scanner on the torch `device` or else on the CPU.

        The copy drops the serialized IVF-PQ index to save memory, so it must not be saved.
        """
        vectors = replace(self.vectors, ivfpq_data=np.zeros(0, np.uint8))
        return replace(self, vectors=vectors, scanner=self.vectors.create_scanner(device))

    def contains_keys(self, keys: IntArray) -> Mask:
        sorted_keys, _ = self._sorted_keys_and_rows
        return sorted_keys.take(np.searchsorted(sorted_keys, keys), mode="clip") == keys

    def find_rows(self, keys: IntArray) -> IntArray:
        """Return the row of each key, or -1 if its image isn't indexed.

        An absent key falls back to a row of the same image with another region, so that a retitled product stays
        searchable until the next build.
        """
        sorted_keys, sorted_rows = self._sorted_keys_and_rows
        hash_prefixes = keys >> KEY_REGION_BITS
        successors = np.searchsorted(sorted_keys, keys)
        successor_matches = sorted_keys.take(successors, mode="clip") >> KEY_REGION_BITS == hash_prefixes
        neighbours = np.where(successor_matches, successors, successors - 1)
        is_found = sorted_keys.take(neighbours, mode="clip") >> KEY_REGION_BITS == hash_prefixes
        return np.where(is_found, sorted_rows.take(neighbours, mode="clip"), -1)

    def get_regions(self, rows: IntArray) -> IntArray:
        return self.label_codes[rows, REGION_COLUMN]

    def get_colour_ids(self, rows: IntArray) -> IntArray:
        """Return each row's main colour as an index into `metadata.colour_names`."""
        return self.label_codes[rows, COLOUR_COLUMN]

    def get_attribute_codes(self, rows: IntArray) -> IntArray:
        """Return (len(rows), attribute count) codes, as from `Attributes.to_codes`."""
        return self.label_codes.take(rows, 0)[:, ATTRIBUTE_COLUMNS]

    def match_attribute(self, attribute_index: int, code: int) -> Mask:
        """Return an (N,) mask of the rows whose attribute at `attribute_index` has that code."""
        return self.label_codes[:, ATTRIBUTE_COLUMNS][:, attribute_index] == code

    def get_department_codes(self, rows: IntArray) -> IntArray:
        """Return the department that each row's image suggests, as a stored code. 0 means unknown."""
        return self.label_codes[rows, DEPARTMENT_COLUMN]

    def _encode_labels(self, garment: Garment) -> tuple[int, ...]:
        colour_id = self.metadata.colour_names.index(garment.colours[0].name)
        department_code = DEPARTMENT_BY_CODE.index(garment.department)
        return garment.region or 0, colour_id, *garment.attributes.to_codes(), department_code

    @cached_property
    def _sorted_keys_and_rows(self) -> tuple[IntArray, IntArray]:
        rows = np.argsort(self.keys).astype(np.int32)
        return self.keys[rows], rows
