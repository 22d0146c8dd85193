"""Feature extraction for new catalogue images: read, analyse and save each batch, locally or on a Ray cluster."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from indexer.pipeline.batch import Batch, BatchResult, analyse_batch
from indexer.pipeline.ray_executor import RayExecutor, connect_to_cluster
from indexer.progress import track_progress
from models.decoding import read_image_file
from models.errors import ImageError
from models.parallel import map_in_threads
from models.pipeline import GarmentAnalyser
from search.catalogue.analyses import (
    IndexEntry,
    find_analysed_entries,
    load_segmentations,
    save_analysis,
    save_decode_error,
    split_into_batches,
)
from search.catalogue.database import CacheScope, Database
from search.catalogue.images import ImageStore

CPU_BATCH_SIZE = 4
GPU_BATCH_SIZE = 64


class ExtractionSummary(NamedTuple):
    new_count: int
    """The number of entries that had no stored analysis, including those that failed."""
    errors: dict[IndexEntry, str]
    """The error message for each entry whose image couldn't be read or decoded."""


def analyse_new_entries(
    database: Database,
    image_store: ImageStore,
    analyser: GarmentAnalyser,
    entries: Iterable[IndexEntry],
    ray_address: str | None = None,
) -> ExtractionSummary:
    """Analyse and store the entries that have no stored analysis, on the Ray cluster at `ray_address` if given.

    Each batch is committed as it completes, so a killed process loses only the batches in flight.
    """
    distinct_entries = set(entries)
    with database.read_transaction() as session:
        new_entries = sorted(distinct_entries - find_analysed_entries(session, analyser, distinct_entries))

    extractor = _FeatureExtractor(database, image_store, analyser)
    errors: dict[IndexEntry, str] = {}
    if ray_address:
        with connect_to_cluster(ray_address) as executor:
            errors = _collect_errors(extractor.run_on_cluster(executor, new_entries), len(new_entries))
    elif new_entries:
        analyser.load_networks()
        errors = _collect_errors(extractor.run_locally(new_entries), len(new_entries))
    return ExtractionSummary(len(new_entries), errors)


@dataclass(frozen=True)
class _FeatureExtractor:
    """Runs the read, analyse and save stages. Both `run_*` methods yield each result after committing it."""

    database: Database
    image_store: ImageStore
    analyser: GarmentAnalyser

    def run_locally(self, entries: Sequence[IndexEntry]) -> Iterable[BatchResult]:
        batch_size = GPU_BATCH_SIZE if self.analyser.runtime.uses_gpu else CPU_BATCH_SIZE
        return map_in_threads(self._process_batch, split_into_batches(entries, batch_size))

    def run_on_cluster(self, executor: RayExecutor, entries: Sequence[IndexEntry]) -> Iterator[BatchResult]:
        batch_size = GPU_BATCH_SIZE if executor.uses_gpu else CPU_BATCH_SIZE
        batches = map(self._read_batch, split_into_batches(entries, batch_size))
        for result in executor.analyse_batches(self.analyser, batches):
            self._save_result(result)
            yield result

    def _process_batch(self, entries: Sequence[IndexEntry]) -> BatchResult:
        result = analyse_batch(self.analyser, self._read_batch(entries))
        self._save_result(result)
        return result

    def _read_batch(self, entries: Sequence[IndexEntry]) -> Batch:
        with self.database.read_transaction() as session:
            batch = Batch(load_segmentations(session, self.analyser, [entry.image_hash for entry in entries]))
        for entry in entries:
            try:
                batch.files[entry] = read_image_file(self.image_store.get_path(entry.image_hash))
            except ImageError as error:
                batch.errors[entry] = str(error)
        return batch

    def _save_result(self, result: BatchResult) -> None:
        with self.database.write_transaction(invalidates=CacheScope.NONE) as session:
            for entry, analysis in result.analyses.items():
                save_analysis(session, self.analyser, entry, analysis)
            for entry, message in result.errors.items():
                save_decode_error(session, entry.image_hash, message)


def _collect_errors(results: Iterable[BatchResult], entry_count: int) -> dict[IndexEntry, str]:
    """Consume `results` while reporting progress, and return their merged errors."""
    errors: dict[IndexEntry, str] = {}
    with track_progress("Analysing pictures", entry_count, persistent=True) as advance:
        for result in results:
            errors |= result.errors
            advance(len(result.analyses) + len(result.errors))
    return errors
