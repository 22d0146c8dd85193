"""Encodes one retailer's columns from the database as its inventory tables."""

import numpy as np
from sqlalchemy import Connection

from models.arrays import Array, FloatArray, IntArray
from models.taxonomy import Region
from search.catalogue.availability import AVAILABILITY_ORDER, OUT_OF_STOCK_RANK, UNKNOWN_RANK
from search.inventory.availability import (
    NEVER_CONFIRMED,
    compute_stale_ranks,
    is_in_stock,
    select_implicit_offers,
    select_reported_offers,
)
from search.inventory.columns import (
    NO_STORE_PRICE,
    ListingColumns,
    VariantColumns,
    find_indices,
    load_listing_columns,
    load_offer_columns,
    load_store_columns,
    load_variant_columns,
)
from search.inventory.prices import clear_invalid_store_sales, compute_price_bounds, resolve_currency_ids
from search.inventory.sizes import SizeRecord, compute_size_bits
from search.inventory.tables import (
    COLOURWAY_DTYPE,
    CURRENCY_COUNT_DTYPE,
    LISTING_DTYPE,
    NEVER_EXPIRES,
    OFFER_DTYPE,
    RESTRICTION_DTYPE,
    SUMMARY_DTYPE,
    TERMS_DTYPE,
    InventoryTables,
    dictionary_encode,
)


def load_inventory_tables(connection: Connection, retailer_id: int) -> InventoryTables:
    """Load everything that a retailer offers to shoppers. Out-of-stock offers are omitted."""
    listings = load_listing_columns(connection, retailer_id)
    variants = load_variant_columns(connection, retailer_id)
    reported = load_offer_columns(connection, retailer_id, variants)
    is_visible = select_reported_offers(reported)
    implicit = select_implicit_offers(variants, reported, load_store_columns(connection, retailer_id))

    variant_indices = np.concatenate([reported.variant_indices[is_visible], implicit.variant_indices])
    colourway_order = variants.colourway_ids[variant_indices].argsort(kind="stable")
    variant_indices = variant_indices[colourway_order]

    def build_column(reported_values: IntArray, implicit_value: int) -> IntArray:
        implicit_values = np.full(len(implicit.variant_indices), implicit_value)
        return np.concatenate([reported_values[is_visible], implicit_values])[colourway_order]

    ranks = build_column(reported.ranks, UNKNOWN_RANK)
    store_price_indices = build_column(reported.store_price_indices, NO_STORE_PRICE)
    # A colourway without an image is found at -1, which selects the appended element.
    regions = np.append(listings.regions, 0)[find_indices(listings.colourway_ids, variants.colourway_ids)]
    terms, terms_indices, sizes = _encode_terms(
        variants,
        variants.group_indices[variant_indices],
        regions[variant_indices],
        reported.store_prices,
        store_price_indices,
        ranks,
    )
    offers = _build_records(
        OFFER_DTYPE,
        outlet_id=build_column(reported.store_ids, -retailer_id),
        variant_id=variants.ids[variant_indices],
        confirmed_at=build_column(reported.confirmed_at, NEVER_CONFIRMED),
        terms_index=terms_indices,
    )

    colourway_ids, offer_starts, offer_counts = np.unique(
        variants.colourway_ids[variant_indices], return_index=True, return_counts=True
    )
    return InventoryTables(
        offers=offers,
        terms=terms,
        colourways=_build_records(COLOURWAY_DTYPE, id=colourway_ids, offer_count=offer_counts),
        listings=_encode_listings(listings, colourway_ids, _summarize_offers(offers, terms, sizes, offer_starts)),
        restrictions=_build_records(
            RESTRICTION_DTYPE,
            variant_id=variants.ids[implicit.restricted_variant_indices],
            first_full_list=variants.first_full_lists[implicit.restricted_variant_indices],
            excluded_store_count=implicit.excluded_store_counts,
        ),
        excluded_store_ids=implicit.excluded_store_ids.astype(np.int32),
        currency_counts=_count_currencies(offers, terms),
        sizes=np.fromiter(map(list, sizes), object),
        colourway_names=listings.colourway_names,
    )


def _encode_terms(
    variants: VariantColumns,
    group_indices: IntArray,
    regions: IntArray,
    store_prices: FloatArray,
    store_price_indices: IntArray,
    ranks: IntArray,
) -> tuple[Array, IntArray, list[SizeRecord]]:
    """Return the distinct terms of these offers, the index of each offer's, and the sizes that the terms index."""
    # No dimension may be 0, even for a retailer without variants.
    shape = len(variants.group_sizes) + 1, len(Region), len(store_prices), len(AVAILABILITY_ORDER)
    keys = np.ravel_multi_index((group_indices, regions, store_price_indices, ranks), shape)
    distinct_keys, terms_indices = np.unique(keys, return_inverse=True)
    groups, distinct_regions, price_indices, distinct_ranks = np.unravel_index(distinct_keys, shape)
    sizes, size_indices = dictionary_encode(
        (*variants.group_sizes[group], region)
        for group, region in zip(groups.tolist(), distinct_regions.tolist(), strict=True)
    )
    list_prices = variants.group_list_prices[groups]
    terms = _build_records(
        TERMS_DTYPE,
        size_index=size_indices,
        availability_rank=distinct_ranks,
        stale_rank=compute_stale_ranks(variants.group_sold_out[groups]),
        list_price=list_prices,
        store_price=clear_invalid_store_sales(list_prices, store_prices[price_indices]),
    )
    return terms, terms_indices, list(map(SizeRecord._make, sizes))


def _count_currencies(offers: Array, terms: Array) -> Array:
    currency_ids, is_priced = resolve_currency_ids(terms["list_price"], terms["store_price"])
    parts = [np.zeros(0, CURRENCY_COUNT_DTYPE)]
    for currency_id in np.unique(currency_ids[is_priced]):
        has_currency = (is_priced & (currency_ids == currency_id))[offers["terms_index"]]
        outlet_ids, counts = np.unique(offers["outlet_id"][has_currency], return_counts=True)
        parts.append(
            _build_records(CURRENCY_COUNT_DTYPE, outlet_id=outlet_ids, currency_id=currency_id, offer_count=counts)
        )
    return np.concatenate(parts)


def _summarize_offers(offers: Array, terms: Array, sizes: list[SizeRecord], offer_starts: IntArray) -> Array:
    """Return a summary per colourway, whose offers begin at `offer_starts`."""
    terms_indices = offers["terms_index"]
    size_bits = compute_size_bits(size.label for size in sizes)[terms["size_index"]]
    min_prices, max_prices = compute_price_bounds(terms["list_price"], terms["store_price"])
    in_stock_at = offers["confirmed_at"] * is_in_stock(terms["availability_rank"])[terms_indices]
    can_expire = (terms["stale_rank"] == OUT_OF_STOCK_RANK)[terms_indices]
    return _build_records(
        SUMMARY_DTYPE,
        size_bits=np.bitwise_or.reduceat(size_bits[terms_indices], offer_starts),
        in_stock_at=np.maximum.reduceat(in_stock_at, offer_starts),
        offered_at=np.maximum.reduceat(np.where(can_expire, offers["confirmed_at"], NEVER_EXPIRES), offer_starts),
        min_price=np.fmin.reduceat(min_prices[terms_indices], offer_starts),
        max_price=np.fmax.reduceat(max_prices[terms_indices], offer_starts),
    )


def _encode_listings(listings: ListingColumns, offered_colourway_ids: IntArray, summaries: Array) -> Array:
    """Return the records of the listings whose colourways have an offer."""
    summary_indices = find_indices(offered_colourway_ids, listings.colourway_ids)
    selected = np.flatnonzero(summary_indices >= 0)
    selected = selected[listings.entry_keys[selected].argsort()]
    return _build_records(
        LISTING_DTYPE,
        entry_key=listings.entry_keys[selected],
        colourway_id=listings.colourway_ids[selected],
        product_id=listings.product_ids[selected],
        colour_index=listings.colour_indices[selected],
        region=listings.regions[selected],
        department_code=listings.department_codes[selected],
        category_code=listings.category_codes[selected],
        summary=summaries[summary_indices[selected]],
    )


def _build_records(dtype: np.dtype[np.void], **columns: Array) -> Array:
    """Return a structured array from one column for each field of `dtype`."""
    assert tuple(columns) == dtype.names
    records = np.empty(len(next(iter(columns.values()))), dtype)
    for name, column in columns.items():
        records[name] = column
    return records
