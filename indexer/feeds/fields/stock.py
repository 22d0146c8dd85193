"""The stock that a row of a products file states."""

from indexer.feeds.fields.availability import reconcile_availability
from search.catalogue.tables import Availability


def build_stock(quantity: int | None, *, is_unavailable: bool = False) -> dict[str, object] | None:
    """Return a `ProductRow.stock`, or None without a quantity. `is_unavailable` overrides a positive quantity."""
    if quantity is None:
        return None
    reported = Availability.OUT_OF_STOCK if is_unavailable else None
    return {"availability": reconcile_availability(reported, quantity), "quantity": quantity}
