"""The colour, category and department words of each language, and the functions that find them in text."""

from search.vocabulary.categories import find_head_category
from search.vocabulary.classification import Classification, ProductLabels, classify_product
from search.vocabulary.colours import find_colours
from search.vocabulary.departments import find_department
from search.vocabulary.google_taxonomy import expand_google_category

__all__ = [
    "Classification",
    "ProductLabels",
    "classify_product",
    "expand_google_category",
    "find_colours",
    "find_department",
    "find_head_category",
]
