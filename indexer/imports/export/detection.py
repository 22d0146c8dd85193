"""Recognizes a retailer's export by the names of its files."""

from collections.abc import Collection
from pathlib import Path, PurePosixPath

from indexer.feeds.readers.bundle import list_member_paths

ACCOUNT_FILE = "account.json"
STORES_FILE = "stores.csv"
CLOSED_STORES_FILE = "closed-stores.csv"
PRODUCTS_FILE = "products.csv"
WITHDRAWN_PRODUCTS_FILE = "withdrawn-products.csv"
STOCK_FILE = "stock.csv"
PENDING_STOCK_FILE = "pending-stock.csv"
COUNTS_FILE = "counts.csv"
IMAGES_FILE = "pictures.csv"


def is_export(path: Path) -> bool:
    """Return whether `path` is an export, or a directory into which one was unpacked."""
    member_paths = [PurePosixPath(child.name) for child in path.iterdir()] if path.is_dir() else list_member_paths(path)
    return find_export_root(member_paths) is not None


def find_export_root(member_paths: Collection[PurePosixPath]) -> PurePosixPath | None:
    """Return the directory of the export's files. An export that was unpacked and zipped again has one."""
    roots = (member_path.parent for member_path in member_paths if member_path.name == ACCOUNT_FILE)
    root = min(roots, key=lambda root: len(root.parts), default=None)
    if root is None or not any(root / name in member_paths for name in (STORES_FILE, PRODUCTS_FILE)):
        return None
    return root
