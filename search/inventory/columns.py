"""Reads one retailer's variants, offers, stores and listings from the database into parallel arrays.

Each statement packs whole columns into strings, and groups by the values that many rows share, so that Python handles
a few result rows rather than one per offer.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, Row, bindparam, func, select

from models.arrays import Array, FloatArray, IntArray, Mask, repeat_group_indices
from search.catalogue.availability import OFFER_RANK
from search.catalogue.column_packing import (
    PAIR_RADIX,
    pack_hash_prefixes,
    pack_integers,
    pack_pair,
    unpack_hash_prefixes,
    unpack_integers,
    unpack_pairs,
)
from search.catalogue.tables import Colourway, ColourwayImage, Offer, Product, Store, Variant
from search.index.index import compute_entry_keys
from search.inventory.prices import EMPTY_PRICE_RECORD, get_price_columns, parse_price_records
from search.inventory.unix_time import UnixSeconds

NO_STORE_PRICE = 0
"""The index of the empty record in `OfferColumns.store_prices`."""
NO_FULL_LIST = 2**31 - 1
"""Stands for a variant's missing `first_full_list`. It is above every store's `last_full_list`."""

_RETAILER_ID = bindparam("retailer_id", type_=Store.retailer_id.type)
_ROW_COUNT = func.count().label("row_count")
_OFFER_KEYS = pack_integers(pack_pair(Offer.variant_id, Offer.store_id)).label("offer_keys")
_RETAILER_OFFERS = select().select_from(Offer).join(Store).where(Store.retailer_id == _RETAILER_ID)

SELECT_STORES = select(pack_integers(pack_pair(Store.id, Store.last_full_list))).where(
    Store.retailer_id == _RETAILER_ID, ~Store.withdrawn
)
SELECT_VARIANT_GROUPS = (
    select(
        _ROW_COUNT,
        pack_integers(pack_pair(Variant.id, Variant.colourway_id)).label("id_pairs"),
        pack_integers(func.coalesce(Variant.first_full_list, NO_FULL_LIST)).label("first_full_lists"),
        Variant.size,
        Variant.size_system,
        Variant.sold_out,
        *get_price_columns(Variant),
    )
    .where(Variant.retailer_id == _RETAILER_ID, ~Variant.withdrawn)
    .group_by(Variant.size, Variant.size_system, Variant.sold_out, *get_price_columns(Variant))
)
SELECT_OFFERS = _RETAILER_OFFERS.add_columns(
    _OFFER_KEYS,
    pack_integers(pack_pair(OFFER_RANK, UnixSeconds(Offer.confirmed_at))),
    func.count(func.coalesce(Offer.price, Offer.sale_price)),
)
SELECT_STORE_PRICE_GROUPS = (
    _RETAILER_OFFERS.add_columns(_ROW_COUNT, _OFFER_KEYS, *get_price_columns(Offer))
    .where(Offer.price.is_not(None) | Offer.sale_price.is_not(None))
    .group_by(*get_price_columns(Offer))
)
SELECT_LISTING_GROUPS = (
    select(
        _ROW_COUNT,
        pack_integers(pack_pair(Colourway.id, Product.id)).label("id_pairs"),
        pack_integers(Product.region).label("regions"),
        pack_integers(pack_pair(Product.department, Product.garment_category)).label("code_pairs"),
        pack_hash_prefixes(ColourwayImage.image_hash).label("hash_prefixes"),
        Colourway.name,
        Product.title_colour,
    )
    .join_from(ColourwayImage, Colourway)
    .join(Product)
    .where(Product.retailer_id == _RETAILER_ID)
    .group_by(Colourway.name, Product.title_colour)
)


class StoreColumns(NamedTuple):
    """A retailer's stores that are not withdrawn."""

    ids: IntArray
    last_full_lists: IntArray


class VariantColumns(NamedTuple):
    """A retailer's listed variants. Those with the same size, sold-out flag and price form a group."""

    ids: IntArray
    colourway_ids: IntArray
    first_full_lists: IntArray
    sold_out: Mask
    group_indices: IntArray
    group_sold_out: Mask
    group_sizes: list[tuple[str | None, str | None]]
    """The label and the system."""
    group_list_prices: FloatArray


class OfferColumns(NamedTuple):
    """A retailer's rows of the offer table."""

    variant_indices: IntArray
    """Indices into `VariantColumns`, or -1 for a withdrawn variant."""
    store_ids: IntArray
    ranks: IntArray
    confirmed_at: IntArray
    store_price_indices: IntArray
    store_prices: FloatArray
    """The distinct price records."""


class ListingColumns(NamedTuple):
    """The images of a retailer's colourways."""

    entry_keys: IntArray
    colourway_ids: IntArray
    product_ids: IntArray
    regions: IntArray
    department_codes: IntArray
    category_codes: IntArray
    colour_indices: IntArray
    colourway_names: Array
    """The names, as objects. A colourway without one has the colour in its product's title."""


def load_store_columns(connection: Connection, retailer_id: int) -> StoreColumns:
    return StoreColumns(*unpack_pairs(connection.scalars(SELECT_STORES, {"retailer_id": retailer_id})))


def load_variant_columns(connection: Connection, retailer_id: int) -> VariantColumns:
    groups = connection.execute(SELECT_VARIANT_GROUPS, {"retailer_id": retailer_id}).all()
    group_indices = _expand_groups(groups)
    group_sold_out = np.array([group.sold_out for group in groups], bool)
    variant_ids, colourway_ids = unpack_pairs(group.id_pairs for group in groups)
    return VariantColumns(
        ids=variant_ids,
        colourway_ids=colourway_ids,
        first_full_lists=unpack_integers(group.first_full_lists for group in groups),
        sold_out=group_sold_out[group_indices],
        group_indices=group_indices,
        group_sold_out=group_sold_out,
        group_sizes=[(group.size, group.size_system) for group in groups],
        group_list_prices=parse_price_records(groups),
    )


def load_offer_columns(connection: Connection, retailer_id: int, variants: VariantColumns) -> OfferColumns:
    parameters = {"retailer_id": retailer_id}
    packed_keys, packed_ranks_and_times, priced_count = connection.execute(SELECT_OFFERS, parameters).one()
    offer_keys = unpack_integers([packed_keys])
    variant_ids, store_ids = np.divmod(offer_keys, PAIR_RADIX)
    ranks, confirmed_at = unpack_pairs([packed_ranks_and_times])

    price_groups = connection.execute(SELECT_STORE_PRICE_GROUPS, parameters).all() if priced_count else []
    store_prices = np.vstack([EMPTY_PRICE_RECORD, parse_price_records(price_groups)])
    priced_keys = unpack_integers(group.offer_keys for group in price_groups)
    # An offer without a price is found at -1, which selects the appended element.
    price_indices = np.append(_expand_groups(price_groups) + 1, NO_STORE_PRICE)[find_indices(priced_keys, offer_keys)]
    variant_indices = find_indices(variants.ids, variant_ids)
    return OfferColumns(variant_indices, store_ids, ranks, confirmed_at, price_indices, store_prices)


def load_listing_columns(connection: Connection, retailer_id: int) -> ListingColumns:
    groups = connection.execute(SELECT_LISTING_GROUPS, {"retailer_id": retailer_id}).all()
    colourway_ids, product_ids = unpack_pairs(group.id_pairs for group in groups)
    hash_prefixes = unpack_hash_prefixes(group.hash_prefixes for group in groups)
    regions = unpack_integers(group.regions for group in groups)
    department_codes, category_codes = unpack_pairs(group.code_pairs for group in groups)
    return ListingColumns(
        entry_keys=compute_entry_keys(hash_prefixes, regions),
        colourway_ids=colourway_ids,
        product_ids=product_ids,
        regions=regions,
        department_codes=department_codes,
        category_codes=category_codes,
        colour_indices=_expand_groups(groups),
        colourway_names=np.array([group.name or group.title_colour or "" for group in groups], object),
    )


def find_indices(values: IntArray, targets: IntArray) -> IntArray:
    """Return the index in `values` of each target, or -1 if it is absent."""
    order = np.append(values.argsort(), -1)
    indices = order[np.searchsorted(values, targets, sorter=order[:-1])]
    return np.where(np.append(values, -1)[indices] == targets, indices, -1)


def _expand_groups(groups: Sequence[Row[*tuple[Any, ...]]]) -> IntArray:
    """Return the group index of each member of these result rows."""
    return repeat_group_indices([group.row_count for group in groups])
