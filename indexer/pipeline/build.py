"""Incremental index builds: analyse the images that the index lacks, then extend the index or fit a new one."""

import heapq
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock, Timeout
from sqlalchemy.orm import Session

from indexer.console import format_count
from indexer.feeds.types import RowIssue
from indexer.pipeline.batch import create_batch_analyser
from indexer.pipeline.encoder_choice import get_site_encoder, save_site_encoder
from indexer.pipeline.extraction import analyse_new_entries
from models.pipeline import GarmentAnalyser
from search.catalogue.analyses import (
    IndexEntry,
    expand_hash_prefix,
    find_analysed_entries,
    get_image_source,
    load_analysed_keys,
    load_garments,
    load_listed_entries,
    load_listed_keys,
    load_view_groups,
)
from search.errors import NotReadyError
from search.index.index import SearchIndex, compute_entry_key, compute_entry_keys, get_image_hash_prefix
from search.index.storage import load_index, save_index
from search.paths import get_file_signature
from search.site import Site

logger = logging.getLogger(__name__)

MAX_FIT_SAMPLES = 30_000
MAX_FIT_GROUPS = 2_000
MAX_VIEWS_PER_GROUP = 4
MAX_OBSOLETE_FRACTION = 0.1
"""The index is rebuilt once more than this fraction of its rows belongs to withdrawn or deleted products."""


@dataclass(frozen=True)
class BuildSummary:
    analysed_count: int
    reused_count: int
    skipped: list[RowIssue]
    duration_seconds: float

    @property
    def indexed_count(self) -> int:
        return self.analysed_count + self.reused_count

    def __str__(self) -> str:
        return (
            f"Indexed {format_count(self.indexed_count, 'picture')} in {self.duration_seconds:.1f} s: "
            f"{self.analysed_count:,} analysed, {self.reused_count:,} already known, {len(self.skipped):,} skipped."
        )


class _BuildPlan(NamedTuple):
    base_index: SearchIndex | None
    """The saved index if it can be extended, or None to fit a new one."""
    pending_entries: list[IndexEntry]
    """The listed entries that are missing from `base_index`, or have no stored analysis."""
    up_to_date_count: int
    """The number of other listed entries."""


def build_index(site: Site, ray_address: str | None = None) -> BuildSummary:
    """Bring the site's index file up to date with its catalogue. The file is rewritten only if it changes."""
    start_time = time.monotonic()
    with _acquire_build_lock(site.paths.build_lock):  # First, because the build that holds it may change the encoder.
        analyser = create_batch_analyser(site.settings, get_site_encoder(site))
        refit_request = get_file_signature(site.paths.refit_marker_file)
        saved_index = None if refit_request else _load_compatible_index(site.paths.index_file, analyser.fingerprint)
        with site.database.read_transaction() as session:
            plan = _plan_build(session, saved_index, analyser.fingerprint)
        del saved_index  # Frees its memory if the plan is to fit a new index.
        if not plan.pending_entries and not plan.up_to_date_count:
            raise NotReadyError(
                "The catalogue has no images. Run `nearwear build PHOTO_DIRECTORY`, "
                "or `nearwear import products` first."
            )

        if plan.pending_entries and not ray_address:
            analyser.export_networks()  # A model that can't be exported must not become the site's encoder.
        assert analyser.image_encoder
        save_site_encoder(site.paths, analyser.image_encoder.checkpoint.name)

        new_count, errors = analyse_new_entries(
            site.database, site.image_store, analyser, plan.pending_entries, ray_address
        )
        analysed_entries = [entry for entry in plan.pending_entries if entry not in errors]

        with site.database.read_transaction() as session:
            skipped = sorted(RowIssue(get_image_source(session, entry), reason) for entry, reason in errors.items())
            if not analysed_entries and not plan.up_to_date_count:
                raise NotReadyError(f"None of the catalogue's images can be read. The first is {skipped[0]}")
            if updated_index := _extend_or_refit_index(session, analyser, plan.base_index, analysed_entries):
                save_index(updated_index, site.paths.index_file)
        if refit_request and refit_request == get_file_signature(site.paths.refit_marker_file):
            site.paths.refit_marker_file.unlink()

    analysed_count = new_count - len(errors)
    reused_count = plan.up_to_date_count + len(analysed_entries) - analysed_count
    return BuildSummary(analysed_count, reused_count, skipped, time.monotonic() - start_time)


def fit_index(session: Session, analyser: GarmentAnalyser, entries: Sequence[IndexEntry]) -> SearchIndex:
    """Fit a new index on a sample of `entries`, then add all of them in order. Their garments must be stored."""
    view_groups = _select_view_groups(session, entries)
    # Entries sort by content hash, so the smallest are an unbiased and reproducible sample.
    sample = dict(load_garments(session, analyser, heapq.nsmallest(MAX_FIT_SAMPLES, entries)))
    unsampled_views = [entry for entry in chain.from_iterable(view_groups) if entry not in sample]
    loaded_garments = sample | dict(load_garments(session, analyser, unsampled_views))
    garment_groups = ([loaded_garments[entry] for entry in views] for views in view_groups)
    index = SearchIndex.fit(analyser, list(sample.values()), len(entries), garment_groups)

    # The remaining garments are streamed, so that they are never all in memory.
    remaining_garments = load_garments(session, analyser, [entry for entry in entries if entry not in loaded_garments])
    return index.with_entries(
        (entry, loaded_garments[entry]) if entry in loaded_garments else next(remaining_garments) for entry in entries
    )


@contextmanager
def _acquire_build_lock(lock_path: Path) -> Iterator[None]:
    lock = FileLock(lock_path)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        logger.info("Waiting for another build to finish.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _load_compatible_index(index_file: Path, analyser_fingerprint: str) -> SearchIndex | None:
    """Return the saved index, or None if it is missing, damaged or was built by another analyser."""
    try:
        index = load_index(index_file)
    except NotReadyError:
        return None
    return index if index.metadata.analyser_fingerprint == analyser_fingerprint else None


def _plan_build(session: Session, index: SearchIndex | None, analyser_fingerprint: str) -> _BuildPlan:
    """Compare the index with the catalogue by integer key, so that only pending entries are loaded as rows."""
    if index is None:
        return _BuildPlan(None, load_listed_entries(session), 0)

    hash_prefixes, regions = load_listed_keys(session)
    listed_keys, first_indices = np.unique(compute_entry_keys(hash_prefixes, regions), return_index=True)
    analysed_keys = compute_entry_keys(*load_analysed_keys(session, analyser_fingerprint))
    is_up_to_date = index.contains_keys(listed_keys) & np.isin(listed_keys, analysed_keys, assume_unique=True)
    if is_up_to_date.sum() < (1 - MAX_OBSOLETE_FRACTION) * len(index):
        return _BuildPlan(None, load_listed_entries(session), 0)

    pending_keys = listed_keys[~is_up_to_date].tolist()
    pending_regions = regions[first_indices[~is_up_to_date]].tolist()
    pending_entries = [
        IndexEntry(expand_hash_prefix(session, get_image_hash_prefix(key)), region)
        for key, region in zip(pending_keys, pending_regions, strict=True)
    ]
    return _BuildPlan(index, pending_entries, len(listed_keys) - len(pending_entries))


def _extend_or_refit_index(
    session: Session, analyser: GarmentAnalyser, index: SearchIndex | None, entries: list[IndexEntry]
) -> SearchIndex | None:
    """Return an index that includes `entries`, or None if `index` already contains all of them."""
    if index is None:
        return fit_index(session, analyser, entries)

    keys = np.array([compute_entry_key(*entry) for entry in entries], np.int64)
    missing_entries = list(compress(entries, ~index.contains_keys(keys)))
    if not missing_entries:
        return None
    if index.has_capacity_for(len(missing_entries)):
        return index.with_entries(load_garments(session, analyser, missing_entries))

    # Products imported since the build was planned have no analysis yet, and are left for the next build.
    listed_entries = load_listed_entries(session)
    analysed_entries = find_analysed_entries(session, analyser, listed_entries)
    return fit_index(session, analyser, [entry for entry in listed_entries if entry in analysed_entries])


def _select_view_groups(session: Session, entries: Sequence[IndexEntry]) -> list[list[IndexEntry]]:
    """Return groups of `entries` that show the same garment, from which the index learns within-class variation."""
    entry_set = set(entries)
    view_groups = [
        [entry for entry in views if entry in entry_set][:MAX_VIEWS_PER_GROUP] for views in load_view_groups(session)
    ]
    return [views for views in view_groups if len(views) > 1][:MAX_FIT_GROUPS]
