"""Caches the inventory of every approved retailer, and reloads only those whose inventory version has changed.

Loading a million offers from the database takes a second or two, so a large site also saves the cache to a file for
the next start.
"""

import json
import logging
import threading
from contextlib import suppress
from itertools import count
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from models.atomic_write import write_atomically
from models.errors import DiskFullError
from search.catalogue.tables import Retailer
from search.inventory.loading import load_inventory_tables
from search.inventory.tables import EMPTY_TABLES, InventoryTables, MergedInventory, RetailerVersion

logger = logging.getLogger(__name__)

CACHE_WRITE_THRESHOLD = 300_000
"""The file is rewritten once this many offers have been loaded from the database since the last write."""

MANIFEST_KEY = "contents.4"
"""The suffix is the format version. Increment it whenever the same catalogue would produce different bytes."""


class InventoryCache:
    """A thread-safe cache. `refresh` never writes the file: call `save_in_background` after it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._inventory: MergedInventory | None = None
        self._unsaved_offer_count = 0
        self._state_lock = threading.Lock()
        self._file_lock = threading.Lock()

    def refresh(self, session: Session) -> MergedInventory:
        """Return the inventory as of the session's transaction."""
        statement = select(Retailer.id, Retailer.inventory_version).where(Retailer.approved).order_by(Retailer.id)
        versions = list(map(RetailerVersion._make, session.execute(statement)))
        with self._state_lock:
            if self._inventory is None:
                self._inventory = _read_cache_file(self._path)
            cached = self._inventory.by_retailer
            if versions == list(cached):
                return self._inventory

            current = {}
            for version in versions:
                if version in cached:
                    current[version] = cached[version]
                else:
                    current[version] = load_inventory_tables(session.connection(), version.retailer_id)
                    self._unsaved_offer_count += len(current[version].offers)
            self._inventory = MergedInventory.from_retailers(current)

            if not self._path.exists():
                self._unsaved_offer_count = len(self._inventory.tables.offers)
            elif {version.retailer_id for version in cached} - {version.retailer_id for version in current}:
                self._unsaved_offer_count = CACHE_WRITE_THRESHOLD  # A removed retailer's data must not stay on disk.
            return self._inventory

    def save_in_background(self) -> None:
        """Write the file if enough has changed, on a thread that the process waits for at exit.

        A failure is only logged, since the file is an optimization.
        """
        if self._claim_pending_save():
            threading.Thread(target=self._save_latest, name="inventory-cache-writer", daemon=False).start()

    def _claim_pending_save(self) -> bool:
        with self._state_lock:
            if self._unsaved_offer_count < CACHE_WRITE_THRESHOLD:
                return False
            self._unsaved_offer_count = 0
            return True

    def _save_latest(self) -> None:
        try:
            with self._file_lock:
                inventory = self._inventory  # Read under the lock, so that a writer that waited saves the newest.
                assert inventory
                _write_cache_file(inventory, self._path)
        except (OSError, DiskFullError) as error:
            logger.warning("The next start will be slower, since %s can't be written: %s", self._path, error)
            with suppress(OSError):
                self._path.unlink()  # The outdated file may hold a removed retailer's data.


def _write_cache_file(inventory: MergedInventory, path: Path) -> None:
    """Save the numeric tables as positional arrays, and the tables of Python objects in the JSON manifest."""
    lengths = [list(map(len, part)) for part in inventory.by_retailer.values()]
    object_tables = [table.tolist() for table in inventory.tables if table.dtype.hasobject]
    manifest = json.dumps([list(inventory.by_retailer), lengths, object_tables]).encode()
    numeric_tables = (table for table in inventory.tables if not table.dtype.hasobject)
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez(file, *numeric_tables, allow_pickle=False, **{MANIFEST_KEY: np.frombuffer(manifest, np.uint8)})


def _read_cache_file(path: Path) -> MergedInventory:
    """Return the saved inventory, or an empty one if the file is missing, damaged or in another format."""
    with suppress(OSError, EOFError, BadZipFile, KeyError, ValueError, RuntimeError), np.load(path) as archive:
        versions, lengths, object_tables = json.loads(archive[MANIFEST_KEY].tobytes())
        array_names = (f"arr_{index}" for index in count())
        # Reinterpreted by byte layout, so that the records' field names are no part of the format.
        tables = InventoryTables._make(
            np.fromiter(object_tables.pop(0), object)
            if table.dtype.hasobject
            else archive[next(array_names)].view(table.dtype)
            for table in EMPTY_TABLES
        )
        return MergedInventory([RetailerVersion(*version) for version in versions], tables, lengths)
    return MergedInventory.from_retailers({})
