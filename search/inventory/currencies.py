"""Selects the one currency in which a query's price limits are compared, and finds the offers that this leaves out."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from models.arrays import FloatArray
from search.inventory.prices import decode_currency
from search.inventory.tables import MergedInventory


class CurrencySelection(NamedTuple):
    """In each field, None stands for prices that state no currency."""

    currency: str | None
    comparable_currencies: Collection[str | None]
    excluded_currencies: Sequence[str | None] = ()
    """The others in range, the commonest first."""
    excluded_retailer_ids: Sequence[int] = ()
    """The retailers in range that use those, nearest first."""


class CurrencyTable:
    """The number of priced offers by outlet and currency."""

    def __init__(self, inventory: MergedInventory) -> None:
        self._records = inventory.tables.currency_counts
        self._retailer_ids = inventory.retailer_ids.repeat(np.diff(inventory.offsets.currency_counts))
        currency_ids, self._currency_indices = np.unique(self._records["currency_id"], return_inverse=True)
        self._currencies = list(map(decode_currency, currency_ids.tolist()))

    def select_currency(
        self, requested_currency: str | None, site_currency: str | None, outlet_distances_km: FloatArray
    ) -> CurrencySelection:
        """Select the requested currency, else the site's if an offer in range uses it, else the commonest in range."""
        distances_km = outlet_distances_km.take(self._records["outlet_id"])
        is_in_range = distances_km < np.inf
        # With nothing in range, the currency still matters for the nearest match beyond it.
        offer_counts = self._records["offer_count"] * (is_in_range if is_in_range.any() else 1)
        totals = np.bincount(self._currency_indices, offer_counts, len(self._currencies))
        used_currencies = [self._currencies[index] for index in np.argsort(-totals, kind="stable") if totals[index]]
        stated_currencies = list(filter(None, used_currencies))

        uses_site_currency = site_currency and not {site_currency, None}.isdisjoint(used_currencies)
        default_currency = site_currency if uses_site_currency else next(iter(stated_currencies), None)
        currency = requested_currency or default_currency
        # A price without a currency is taken to be in the site's or, failing that, in the only one that it could be.
        includes_unstated = currency == site_currency if site_currency else set(stated_currencies) <= {currency}
        comparable_currencies = {currency, None} if includes_unstated else {currency}

        is_comparable = np.array([other in comparable_currencies for other in self._currencies], bool)
        (excluded,) = (is_in_range & ~is_comparable[self._currency_indices]).nonzero()
        if not len(excluded):
            return CurrencySelection(currency, comparable_currencies)
        retailer_ids = self._retailer_ids[excluded[distances_km[excluded].argsort(kind="stable")]]
        return CurrencySelection(
            currency,
            comparable_currencies,
            excluded_currencies=[other for other in used_currencies if other not in comparable_currencies],
            excluded_retailer_ids=list(dict.fromkeys(retailer_ids.tolist())),
        )
