"""Sizes as values: what a shop's label covers, whether a shopper's size matches it, and the order of sizes."""

from search.sizes.ordering import get_size_sort_key, list_size_choices
from search.sizes.parsing import parse_size, split_size_list
from search.sizes.size import Scale, Size, SizeKind

__all__ = ["Scale", "Size", "SizeKind", "get_size_sort_key", "list_size_choices", "parse_size", "split_size_list"]
