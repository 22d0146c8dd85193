"""Maps index rows to the colourways that they show, and builds a filter bitmap of rows for each filter."""

from collections.abc import Callable, Hashable
from functools import cached_property
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np

from models.arrays import Array, IntArray, Mask, concatenate_ranges
from models.descriptions import describe_garment
from models.taxonomy import ATTRIBUTE_NAMES, Attributes, Category, Department, Region
from search.index.bitmaps import Bitmap, RetailerBitmaps, pack_bitmap
from search.index.index import SearchIndex
from search.inventory.colours import matches_colour, resolve_colour_name
from search.inventory.departments import combine_image_departments, match_department_codes
from search.inventory.sizes import SizeFilter
from search.inventory.tables import dictionary_encode
from search.query.stated_category import apply_stated_category, get_category_code, resolve_category_codes

LabelT = TypeVar("LabelT", bound=str)

CATEGORY_INDEX = ATTRIBUTE_NAMES.index("category")
MAX_CACHED_BITMAPS = 128
STOCK_CUTOFF_RESOLUTION_SECONDS = 3600
"""The staleness cutoff is rounded down to this, so that one cached bitmap serves many searches."""


class _ColourPair(NamedTuple):
    label: str
    """The colourway's name."""
    detected: str
    """The main colour in the image."""


class ListingTable:
    """The searchable listings. A listing is one index row shown for one colourway.

    A listing is identified by its position in `rows` and `retailer_indices`, which are sorted by row. The size, stock
    and price bitmaps are built from offer summaries, so they can have false positives but no false negatives.
    """

    def __init__(
        self, index: SearchIndex, rows: IntArray, records: Array, record_counts: IntArray, colourway_names: list[Array]
    ) -> None:
        """Build from the concatenated `LISTING_DTYPE` records of all retailers.

        `rows` has each record's index row, or -1 to omit it. `record_counts` and `colourway_names` are per retailer.
        """
        self._index = index
        self._records = records
        self._record_counts = record_counts
        self._summaries = records["summary"]
        self._colourway_names = colourway_names
        self._record_indices = rows.argsort(kind="stable")[np.count_nonzero(rows < 0) :].astype(np.int32)
        self._bitmap_cache: dict[Hashable, Bitmap] = {}

        self.retailer_count = len(record_counts)
        self.rows = rows[self._record_indices]
        record_retailer_indices = np.arange(self.retailer_count, dtype=np.int32).repeat(record_counts)
        self.retailer_indices = record_retailer_indices[self._record_indices]
        self.retailer_bitmaps = RetailerBitmaps(self.rows, self.retailer_indices, len(index))
        self._row_offsets = np.append(0, np.bincount(self.rows, minlength=len(index)).cumsum()).astype(np.int32)

    def find_by_rows(self, rows: IntArray) -> tuple[IntArray, IntArray]:
        """Return the concatenated listings of `rows`, and the number for each row."""
        starts = self._row_offsets.take(rows)
        counts = self._row_offsets[1:].take(rows) - starts
        return concatenate_ranges(starts, counts), counts

    def get_colourway_ids(self, listing_indices: IntArray) -> IntArray:
        return self._records["colourway_id"][self._record_indices[listing_indices]]

    def get_product_ids(self, listing_indices: IntArray) -> IntArray:
        return self._records["product_id"][self._record_indices[listing_indices]]

    def get_regions(self, listing_indices: IntArray) -> IntArray:
        return self._index.get_regions(self.rows[listing_indices])

    def get_department_codes(self, listing_indices: IntArray) -> IntArray:
        """Return the department that the feed states, else the one that the product's images suggest, else 0."""
        return self._department_codes[listing_indices]

    def get_category_codes(self, listing_indices: IntArray) -> IntArray:
        """Return the category that the feed states, else the one that was detected in the image, else 0."""
        record_indices = self._record_indices[listing_indices]
        stated_codes = self._records["category_code"][record_indices]
        detected_codes = self._index.get_attribute_codes(self.rows[listing_indices])[:, CATEGORY_INDEX]
        return resolve_category_codes(stated_codes, self._records["region"][record_indices], detected_codes)

    def describe_listing(self, listing_index: int) -> str:
        """Describe the garment in the listing's image, with the colour and the category that the feed states."""
        record = self._records[self._record_indices[listing_index]]
        row = self.rows[listing_index]
        label = self._colourway_names[self.retailer_indices[listing_index]][record["colour_index"]]
        detected_colour = self._index.metadata.colour_names[self._index.get_colour_ids(row)]
        (codes,) = self._index.get_attribute_codes(np.array([row])).tolist()
        attributes = apply_stated_category(Attributes.from_codes(codes), record["category_code"], record["region"])
        return describe_garment(resolve_colour_name(label, detected_colour), attributes)

    def find_retailers_by_regions(self, region_mask: Mask) -> Mask:
        """Return, by retailer index, whether a retailer has a listing in any of the selected regions."""
        return np.logical_or.reduce(self._retailer_regions[:, region_mask], axis=1)

    def match_expired(self, listing_indices: IntArray, stale_before: float) -> Mask:
        """Return which listings have only offers that are out of stock because they are stale."""
        return self._summaries["offered_at"][self._record_indices[listing_indices]] < stale_before

    def match_colour(self, listing_indices: IntArray, colour: str) -> Mask:
        """Return which listings pass the colour filter. Each distinct label and detected colour is compared once."""
        pairs, pair_indices = self._colour_pairs
        distinct_pair_indices, inverse = np.unique(pair_indices[listing_indices], return_inverse=True)
        matches = [matches_colour(colour, *pairs[pair_index]) for pair_index in distinct_pair_indices.tolist()]
        return np.array(matches, bool)[inverse]

    def match_department(self, listing_indices: IntArray, department: Department) -> Mask:
        return match_department_codes(self.get_department_codes(listing_indices), department)

    def match_category(self, listing_indices: IntArray, category: Category) -> Mask:
        return self.get_category_codes(listing_indices) == get_category_code(category)

    def get_size_bitmap(self, size_filter: SizeFilter) -> Bitmap:
        def find_rows() -> IntArray:
            matching_bits = self._summaries["size_bits"] & size_filter.retailer_bits.repeat(self._record_counts)
            is_exempt = size_filter.exempt_regions[self._index.get_regions(self.rows)]
            return self.rows[(matching_bits > 0)[self._record_indices] | is_exempt]

        return self._get_cached_bitmap(("size", size_filter.label, size_filter.exempt_regions.any()), find_rows)

    def get_in_stock_bitmap(self, stale_before: float) -> Bitmap:
        # At least 1, since 0 stands for a colourway that is not in stock anywhere.
        cutoff = max(1, stale_before // STOCK_CUTOFF_RESOLUTION_SECONDS * STOCK_CUTOFF_RESOLUTION_SECONDS)
        return self._get_cached_bitmap(
            ("in_stock", cutoff), lambda: self._select_rows(self._summaries["in_stock_at"] >= cutoff)
        )

    def get_price_bitmap(self, min_price: float, max_price: float) -> Bitmap:
        def find_rows() -> IntArray:
            # As float64, since a Python float would be cast to the summaries' float32 and could overflow.
            reaches_minimum = self._summaries["max_price"] >= np.float64(min_price)
            return self._select_rows(reaches_minimum & (self._summaries["min_price"] <= np.float64(max_price)))

        return self._get_cached_bitmap(("price", min_price, max_price), find_rows)

    def get_colour_bitmap(self, colour: str) -> Bitmap:
        return self._get_label_bitmap(self.match_colour, colour)

    def get_department_bitmap(self, department: Department) -> Bitmap:
        return self._get_label_bitmap(self.match_department, department)

    def get_category_bitmap(self, category: Category) -> Bitmap:
        return self._get_label_bitmap(self.match_category, category)

    def get_attribute_bitmap(self, attribute_index: int, code: int) -> Bitmap:
        return self._get_cached_bitmap(
            ("attribute", attribute_index, code), lambda: self._index.match_attribute(attribute_index, code)
        )

    def _get_label_bitmap(self, match_label: Callable[[IntArray, LabelT], Mask], label: LabelT) -> Bitmap:
        """Return the rows of which any listing passes `match_label`."""
        return self._get_cached_bitmap(
            (match_label.__name__, label), lambda: self.rows[match_label(np.arange(len(self.rows)), label)]
        )

    def _select_rows(self, record_mask: Mask) -> IntArray:
        return self.rows[record_mask[self._record_indices]]

    def _get_cached_bitmap(self, key: Hashable, find_rows: Callable[[], Array]) -> Bitmap:
        """Return the shared, read-only bitmap for `key`. On a miss, `find_rows` gives its rows as indices or a mask."""
        if (bitmap := self._bitmap_cache.get(key)) is None:
            mask = np.zeros(len(self._index), bool)
            mask[find_rows()] = True
            if len(self._bitmap_cache) >= MAX_CACHED_BITMAPS:
                self._bitmap_cache = {}
            bitmap = self._bitmap_cache[key] = pack_bitmap(mask)
        return bitmap

    @cached_property
    def _retailer_regions(self) -> Mask:
        has_listing = np.zeros((self.retailer_count, len(Region)), bool)
        has_listing[self.retailer_indices, self._index.get_regions(self.rows)] = True
        return has_listing

    @cached_property
    def _department_codes(self) -> IntArray:
        stated_codes = self._records["department_code"][self._record_indices]
        product_ids = self._records["product_id"][self._record_indices]
        suggested_codes = combine_image_departments(self._index.get_department_codes(self.rows), product_ids)
        return np.where(stated_codes, stated_codes, suggested_codes)

    @cached_property
    def _colour_pairs(self) -> tuple[list[_ColourPair], IntArray]:
        """The distinct colour pairs, and the index of each listing's."""
        labels, label_ids = dictionary_encode(chain.from_iterable(self._colourway_names))
        name_offsets = np.cumsum([0, *map(len, self._colourway_names)])
        name_indices = name_offsets[self.retailer_indices] + self._records["colour_index"][self._record_indices]

        detected_names = self._index.metadata.colour_names
        radix = len(detected_names)
        pair_keys = label_ids[name_indices] * radix + self._index.get_colour_ids(self.rows)
        distinct_keys, pair_indices = np.unique(pair_keys, return_inverse=True)
        pairs = [_ColourPair(labels[key // radix], detected_names[key % radix]) for key in distinct_keys.tolist()]
        return pairs, pair_indices.astype(np.int32)
