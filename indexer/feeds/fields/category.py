"""Category paths, such as `Women > Dresses`."""

from collections.abc import Mapping
from functools import lru_cache

from indexer.feeds.fields.text import parse_text
from indexer.feeds.limits import MAX_FIELD_LENGTHS
from search.vocabulary import ProductLabels, classify_product, expand_google_category

GOOGLE_CATEGORY_COLUMN = "google_product_category"


def build_category_path(cells: Mapping[str, str], *columns: str) -> str | None:
    """Join `columns`, broadest first, into a path. Return None if the file has none of them."""
    levels = [
        expand_google_category(cells[column]) if column == GOOGLE_CATEGORY_COLUMN else cells[column]
        for column in columns
        if column in cells
    ]
    return parse_text(" > ".join(filter(None, levels))) if levels else None


@lru_cache(maxsize=2**12)
def merge_category_paths(paths: tuple[str, ...]) -> str | None:
    """Return one text for a product in several categories, or None for none.

    It is the deepest path that names a garment, after one path for each other department: `Men, Women > Tops`.
    """
    classifications = {path: classify_product("", ProductLabels(path)) for path in map(parse_text, paths)}
    if not classifications:
        return None
    main_path = max(classifications, key=lambda path: (bool(classifications[path].region), path.count(">")))
    paths_by_department = {
        classification.department: path
        for path, classification in classifications.items()
        if classification.department not in (None, classifications[main_path].department)
    }
    return ", ".join([*paths_by_department.values(), main_path])


@lru_cache(maxsize=2**12)
def build_directory_category(directory_names: tuple[str, ...]) -> str | None:
    """Return the path of a photo's subdirectories, or None if they name neither a department nor a garment."""
    path = parse_text(" > ".join(directory_names))
    names_product = any(classify_product("", ProductLabels(path)))
    return path if names_product and len(path) <= MAX_FIELD_LENGTHS["category"] else None
