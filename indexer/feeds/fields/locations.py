"""Matches the locations of an inventory file to the retailer's stores."""

from collections import Counter
from collections.abc import Collection

from indexer.feeds.errors import FeedError, UnmatchedLocationsError
from indexer.feeds.types import ParseOptions

MAX_LOCATIONS = 2000


def match_locations(locations: Collection[str], options: ParseOptions) -> dict[str, str]:
    """Return the store code of each location, omitting those that the retailer skips.

    The retailer's mapping takes precedence over a store with that code or unique name. Even a single location must
    match, because it may be a warehouse.
    """
    if len(locations) > MAX_LOCATIONS:
        raise FeedError(
            f"The file has {len(locations):,} locations; the limit is {MAX_LOCATIONS:,}. Split it into several files."
        )
    store_names = options.store_names
    name_counts = Counter(name.casefold() for name in store_names.values())
    codes_by_label = {name.casefold(): code for code, name in store_names.items() if name_counts[name.casefold()] == 1}
    codes_by_label |= {code.casefold(): code for code in store_names}

    store_codes = {
        location: options.location_store_codes.get(location, codes_by_label.get(location.casefold()))
        for location in locations
    }
    if unmatched := [location for location, code in store_codes.items() if code is None]:
        raise UnmatchedLocationsError(unmatched)
    return {location: code for location, code in store_codes.items() if code}
