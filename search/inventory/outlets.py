"""The locations of offers, and their distances from a query's position."""

from datetime import datetime

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from models.arrays import FloatArray, IntArray
from search.catalogue.tables import Retailer, Store
from search.geo.distances import approximate_distances_km, to_ecef
from search.geo.opening_hours import OpenStatus, get_opening_state
from search.query.parameters import SearchQuery


class OutletTable:
    """An outlet is one store or, for an implicit offer, all stores of a retailer.

    A store's outlet id is its own id. A retailer's is its negated id, so one array indexed by outlet id holds the
    stores at its start and the retailers at its end.
    """

    def __init__(self, session: Session) -> None:
        stores = session.scalars(select(Store).join(Retailer).where(Retailer.approved, ~Store.withdrawn)).all()
        for store in stores:
            session.expunge(store)  # They outlive this session, and every thread reads them.
        self.stores = {store.id: store for store in stores}

        self._store_ids = np.array([store.id for store in stores], int)
        self._retailer_outlet_ids = -np.array([store.retailer_id for store in stores], int)
        coordinates = np.array([(store.latitude, store.longitude) for store in stores], float).reshape(-1, 2)
        self._ecef_points = to_ecef(coordinates)
        self.retailer_names = dict(session.execute(select(Retailer.id, Retailer.name)).all())
        max_retailer_id = max(self.retailer_names, default=0)
        self._array_length = int(self._store_ids.max(initial=0)) + max_retailer_id + 1

    def compute_distances_km(self, query: SearchQuery, timestamp: datetime) -> FloatArray:
        """Return distances by outlet id: infinite if the radius or `open_now` excludes it, else 0 without a position.

        A retailer's distance is that of its nearest store that isn't excluded.
        """
        if query.position is None and not query.open_now:
            return np.zeros(self._array_length)
        if query.position:
            store_distances_km = approximate_distances_km(query.position, self._ecef_points)
        else:
            store_distances_km = np.zeros(len(self._store_ids))
        # Negated, so that a store without coordinates, whose distance is NaN, is excluded too.
        store_distances_km[~(store_distances_km <= query.max_distance_km)] = np.inf
        if query.open_now:
            in_range = np.flatnonzero(np.isfinite(store_distances_km))
            is_not_open = [
                get_opening_state(self.stores[store_id], timestamp).status != OpenStatus.OPEN
                for store_id in self._store_ids[in_range].tolist()
            ]
            store_distances_km[in_range[np.array(is_not_open, bool)]] = np.inf

        distances_km = np.full(self._array_length, np.inf)
        distances_km[self._store_ids] = store_distances_km
        np.minimum.at(distances_km, self._retailer_outlet_ids, store_distances_km)
        return distances_km

    def expand_to_stores(self, outlet_ids: IntArray, distances_km: FloatArray) -> list[int]:
        """Return the ids of these outlets' stores that are at a finite distance, nearest first."""
        is_selected = np.zeros(self._array_length, bool)
        is_selected[outlet_ids] = True
        is_covered = is_selected[self._store_ids] | is_selected[self._retailer_outlet_ids]
        store_ids = self._store_ids[is_covered & np.isfinite(distances_km[self._store_ids])]
        return store_ids[np.lexsort((store_ids, distances_km[store_ids]))].tolist()
