"""Loads the index that is being served, and hot-reloads it and its inventory snapshot when they change."""

import ctypes
import logging
import threading
from contextlib import suppress
from functools import cached_property

from sqlalchemy.orm import Session

from models.inference.runtime import InferenceRuntime
from models.pipeline import GarmentAnalyser
from search.catalogue.database import get_catalogue_version, get_max_stock_age
from search.errors import DatabaseUnavailableError, NotReadyError
from search.index.index import SearchIndex
from search.index.storage import load_index
from search.inventory.cache import InventoryCache
from search.inventory.snapshot import InventorySnapshot
from search.paths import FileSignature
from search.site import Site

logger = logging.getLogger(__name__)


class LoadedIndex:
    """An index in memory, with the analyser that produces its query features and its current inventory snapshot."""

    def __init__(self, index: SearchIndex, runtime: InferenceRuntime, inventory_cache: InventoryCache) -> None:
        self.index = index
        self._runtime = runtime
        self._inventory_cache = inventory_cache
        self._snapshot: InventorySnapshot | None = None
        self._snapshot_version: int | None = None
        self._snapshot_lock = threading.Lock()

    @cached_property
    def analyser(self) -> GarmentAnalyser:
        analyser = GarmentAnalyser(self._runtime, self.index.metadata.encoder)
        if analyser.feature_space != self.index.metadata.feature_space:
            raise NotReadyError("The encoder has changed since the index was built. Run `nearwear build`.")
        return analyser

    def load_snapshot(self, session: Session) -> InventorySnapshot:
        """Return the snapshot of the session's catalogue version.

        If that version is new, rebuild the snapshot and let the inventory cache save itself in the background.
        """
        version = get_catalogue_version(session)
        with self._snapshot_lock:
            if self._snapshot is None or self._snapshot_version != version:
                inventory = self._inventory_cache.refresh(session)
                self._inventory_cache.save_in_background()
                self._snapshot = InventorySnapshot(
                    session, self.index, inventory, get_max_stock_age(session), previous=self._snapshot
                )
                self._snapshot_version = version
                _release_freed_memory()
            return self._snapshot


class IndexLoader:
    """Reloads the index when its file is replaced. If the new file is unusable, the last good index keeps serving."""

    def __init__(self, site: Site, runtime: InferenceRuntime) -> None:
        self._site = site
        self._runtime = runtime
        self._inventory_cache = InventoryCache(site.paths.inventory_cache_file)
        self._file_signature: FileSignature | None = None
        self._current: LoadedIndex | None = None
        self._reload_lock = threading.Lock()

    @property
    def feature_space(self) -> str | None:
        """That of the index in memory, or None if there is none yet. Reading it loads nothing."""
        return self._current.index.metadata.feature_space if self._current else None

    def get_loaded_index(self) -> LoadedIndex:
        """Return the newest index. While one thread loads a replacement, the others get the previous one."""
        is_stale = self._current is None or self._file_signature != self._site.paths.get_index_signature()
        if is_stale and self._reload_lock.acquire(blocking=self._current is None):
            try:
                self._reload_if_changed()
            finally:
                self._reload_lock.release()
        assert self._current
        return self._current

    def _reload_if_changed(self) -> None:
        file_signature = self._site.paths.get_index_signature()
        if self._current is None:
            self._current = self._load_index()
        elif file_signature != self._file_signature:
            try:
                self._current = self._load_index()
            except NotReadyError as error:
                logger.warning("Still serving the last good index. %s", error)
        self._file_signature = file_signature
        _release_freed_memory()

    def _load_index(self) -> LoadedIndex:
        index = load_index(self._site.paths.index_file).with_scanner("cuda" if self._runtime.uses_gpu else None)
        settings = self._site.settings
        if "encoder" in settings.model_fields_set and not index.metadata.uses_encoder(settings.encoder):
            logger.warning(
                "Searches use %s until the index is built with %s.", index.metadata.encoder, settings.encoder
            )
        loaded_index = LoadedIndex(index, self._runtime, self._inventory_cache)
        # Build the snapshot before the index goes live, so that no search waits for it.
        with suppress(DatabaseUnavailableError), self._site.database.read_transaction() as session:
            loaded_index.load_snapshot(session)
        return loaded_index


def _release_freed_memory() -> None:
    """Return freed heap to the OS. glibc would keep the previous snapshot's: 200 MB at a million images."""
    with suppress(AttributeError, TypeError):  # Other C libraries have no malloc_trim.
        ctypes.CDLL(None).malloc_trim(0)
