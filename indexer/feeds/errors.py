"""Feed errors: a `FeedError` rejects the whole file, and a `RowError` one row."""

from collections.abc import Sequence

from indexer.feeds.header_mapping import HeaderMapping
from models.errors import NearwearError

MAX_LISTED_LOCATIONS = 10


class FeedError(NearwearError):
    """The whole file is rejected."""

    code = "invalid_feed"


class EmptyFeedError(FeedError):
    """The file has no content, not even a header."""

    code = "empty_feed"

    def __init__(self, name: str, cause: str = "is empty") -> None:
        super().__init__(f"{name} {cause}. Nothing was changed.")


class EncodingError(FeedError):
    """The file isn't in the encoding that the retailer chose."""

    code = "wrong_encoding"


class UnmappedColumnsError(FeedError):
    """The file's header matches no format. `header_mapping` is the partial mapping for the retailer to complete."""

    code = "unmapped_columns"

    def __init__(self, message: str, header_mapping: HeaderMapping) -> None:
        super().__init__(message)
        self.header_mapping = header_mapping


class UnmatchedLocationsError(FeedError):
    """The file names inventory locations that match no store."""

    code = "unmatched_locations"

    def __init__(self, locations: Sequence[str]) -> None:
        names = ", ".join(map(repr, locations[:MAX_LISTED_LOCATIONS]))
        super().__init__(f"No store is named {names}. Map each location to a store code.")
        self.locations = list(locations)


class RowError(NearwearError):
    """One row is rejected. The other rows are still imported."""

    code = "invalid_row"


class ExcludedRowError(RowError):
    """The row is valid, but marks its product as not for sale in stores."""

    code = "excluded_row"

    def __init__(self, external_id: str, reason: str) -> None:
        super().__init__(f"Left out, since it is {reason}.")
        self.external_id = external_id
