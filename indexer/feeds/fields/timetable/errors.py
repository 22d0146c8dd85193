"""The error of every stage of the opening hours parser."""

from indexer.feeds.errors import RowError


class HoursError(RowError):
    """The text is unreadable or ambiguous. The message is a sentence that names the cause."""
