"""The inventory of one catalogue version, joined to the rows of one index."""

from datetime import timedelta

import numpy as np
from sqlalchemy.orm import Session

from models.arrays import IntArray
from search.index.index import SearchIndex
from search.inventory.listings import ListingTable
from search.inventory.offers import OfferTable
from search.inventory.outlets import OutletTable
from search.inventory.tables import MergedInventory, RetailerVersion


class InventorySnapshot:
    """Everything that filters read. It is shared between threads, and replaced when the catalogue changes."""

    def __init__(
        self,
        session: Session,
        index: SearchIndex,
        inventory: MergedInventory,
        max_stock_age: timedelta,
        previous: "InventorySnapshot | None" = None,
    ) -> None:
        """`previous` must be a snapshot for the same index. Its row lookups are reused for unchanged retailers."""
        self.index = index
        self.outlets = OutletTable(session)
        self.offers = OfferTable(inventory, self.outlets, max_stock_age)
        self.retailer_ids = inventory.retailer_ids
        """By retailer index."""

        cached_rows = previous._rows_by_retailer if previous else {}
        self._rows_by_retailer: dict[RetailerVersion, IntArray] = {
            version: cached_rows[version] if version in cached_rows else index.find_rows(tables.listings["entry_key"])
            for version, tables in inventory.by_retailer.items()
        }
        self.listing_table = ListingTable(
            index,
            rows=np.concatenate([np.zeros(0, np.int32), *self._rows_by_retailer.values()]),
            records=inventory.tables.listings,
            record_counts=np.diff(inventory.offsets.listings),
            colourway_names=[tables.colourway_names for tables in inventory.by_retailer.values()],
        )
