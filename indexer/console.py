"""Console logging and text formatting, shared by the commands and by background workers."""

import logging

APPLICATION_PACKAGES = ("models", "search", "indexer", "webapp")
SILENCED_LIBRARIES = ("huggingface_hub", "urllib3")
"""urllib3's warnings quote URLs, which may contain API keys."""


def configure_logging() -> None:
    """Log Nearwear's own messages to standard error, from INFO level and without prefixes."""
    logging.basicConfig(format="%(message)s")
    for package in APPLICATION_PACKAGES:
        logging.getLogger(package).setLevel(logging.INFO)
    for library in SILENCED_LIBRARIES:
        logging.getLogger(library).setLevel(logging.ERROR)


def format_count(count: int, noun: str) -> str:
    """Format a count with a regular noun, such as "1 store" or "1,200 stores"."""
    suffix = "" if count == 1 else "s"
    return f"{count:,} {noun}{suffix}"
