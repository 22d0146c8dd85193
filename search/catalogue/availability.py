"""The rule that derives the availability shown to shoppers from the stock that retailers report.

`resolve_availability` is the reference implementation. The SQL expressions in this module and the vectorized form in
`search.inventory` are tested against it.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, case, exists, func, select
from sqlalchemy.orm import Session, aliased

from search.catalogue.database import get_max_stock_age
from search.catalogue.tables import Availability, Colourway, Offer, Retailer, Store, Variant, get_utc_now

AVAILABILITY_ORDER = (
    Availability.IN_STOCK,
    Availability.LIMITED,
    Availability.ON_DISPLAY,
    Availability.UNKNOWN,
    Availability.OUT_OF_STOCK,
)
"""Best first. The rank of an availability is its index here. The inventory cache file stores ranks."""

IN_STOCK_AVAILABILITIES = (Availability.IN_STOCK, Availability.LIMITED)
"""The availabilities that pass a shopper's "in stock" filter."""

MAX_IN_STOCK_RANK = max(map(AVAILABILITY_ORDER.index, IN_STOCK_AVAILABILITIES))
UNKNOWN_RANK = AVAILABILITY_ORDER.index(Availability.UNKNOWN)
OUT_OF_STOCK_RANK = AVAILABILITY_ORDER.index(Availability.OUT_OF_STOCK)

OFFER_RANK = case(
    (Store.withdrawn, OUT_OF_STOCK_RANK),
    *((Offer.availability == availability, rank) for rank, availability in enumerate(AVAILABILITY_ORDER)),
)
"""The rank of an `Offer` joined to its `Store`, ignoring staleness. A withdrawn store has nothing in stock."""

IS_REPORTED_OFFER = Offer.availability != Availability.UNKNOWN
"""False for an offer that states no stock, whose `confirmed_at` therefore confirms none."""

IS_AVAILABLE_OFFER = Offer.availability != Availability.OUT_OF_STOCK

BEFORE_ALL_FULL_LISTS = 0
"""The `first_full_list` of a variant that is offered only where it has an offer, even at a store without a list."""

_HAS_NO_OFFER = ~exists().where(Offer.variant_id == Variant.id, Offer.store_id == Store.id).correlate(Variant, Store)

_IS_SHOWN_WITHOUT_STORE = (
    ~Variant.sold_out & Variant.first_full_list.is_(None) & ~exists().where(Offer.variant_id == Variant.id)
)
"""Whether a retailer without an open store shows a `Variant`, as unknown. Closing a last store must reveal nothing."""


class ReportedOffer(NamedTuple):
    """The stock that a retailer reported for one variant at one store."""

    availability: Availability
    confirmed_at: datetime
    """Naive UTC."""


def resolve_availability(
    offer: ReportedOffer | Offer | None,
    *,
    sold_out: bool,
    first_full_list: int | None,
    last_full_list: int,
    stale_before: datetime,
) -> Availability:
    """Return the availability that shoppers see for one listed variant at one store that is not withdrawn.

    `offer` is the variant's offer at that store. `sold_out` and `first_full_list` are the variant's columns, and
    `last_full_list` is the store's.
    """
    if offer is None:
        if is_covered_by_full_list(first_full_list, last_full_list):
            return Availability.OUT_OF_STOCK
    elif offer.availability == Availability.OUT_OF_STOCK or offer.confirmed_at >= stale_before:
        return offer.availability
    return Availability.OUT_OF_STOCK if sold_out else Availability.UNKNOWN


def is_covered_by_full_list(first_full_list: int | None, last_full_list: int) -> bool:
    """Return whether a store has had a full stock list since a variant was listed."""
    return first_full_list is not None and last_full_list >= first_full_list


def select_best_availability(availabilities: Iterable[Availability]) -> Availability:
    """Return the availability with the lowest rank, or `OUT_OF_STOCK` if there is none."""
    return min(availabilities, key=AVAILABILITY_ORDER.index, default=Availability.OUT_OF_STOCK)


def get_stale_cutoff(session: Session) -> datetime:
    """Return the naive UTC time before which a stock confirmation is stale."""
    return get_utc_now() - get_max_stock_age(session)


def build_shown_offer_condition(stale_before: datetime) -> ColumnElement[bool]:
    """Return the condition that an `Offer`, joined to its `Variant`, resolves to anything but out of stock."""
    return IS_AVAILABLE_OFFER & (~Variant.sold_out | (Offer.confirmed_at >= stale_before))


def build_stale_offer_condition(stale_before: datetime) -> ColumnElement[bool]:
    """Return the condition that an `Offer`, joined to its listed `Variant`, has expired to unknown availability."""
    has_expired = IS_REPORTED_OFFER & (Offer.confirmed_at < stale_before)
    return has_expired & ~Variant.withdrawn & build_shown_offer_condition(stale_before)


def load_variant_availability(
    session: Session, retailer: Retailer, variants: Sequence[Variant], store_id: int | None = None
) -> dict[int, Availability]:
    """Return the availability that shoppers see by variant id: at `store_id`, or else the best of all open stores."""
    variant_ids = [variant.id for variant in variants]
    is_selected_store = (Store.retailer_id == retailer.id) & (
        ~Store.withdrawn if store_id is None else Store.id == store_id
    )
    if not session.scalar(select(exists().where(is_selected_store))):
        shown_ids = set(session.scalars(select(Variant.id).where(Variant.id.in_(variant_ids), _IS_SHOWN_WITHOUT_STORE)))
        return {key: Availability.UNKNOWN if key in shown_ids else Availability.OUT_OF_STOCK for key in variant_ids}

    offers_by_variant = _load_latest_offers(session, variant_ids, is_selected_store)
    # Of the stores without an offer, the one with the oldest full list has the best availability.
    oldest_list = select(func.min(Store.last_full_list)).where(is_selected_store, _HAS_NO_OFFER).scalar_subquery()
    oldest_lists = dict(session.execute(select(Variant.id, oldest_list).where(Variant.id.in_(variant_ids))).all())
    stale_before = get_stale_cutoff(session)

    def resolve_variant(variant: Variant) -> Availability:
        offers: list[ReportedOffer | None] = [*offers_by_variant[variant.id]]
        if oldest_lists[variant.id] is not None:
            offers.append(None)
        return select_best_availability(
            resolve_availability(
                offer,
                sold_out=variant.sold_out,
                first_full_list=variant.first_full_list,
                last_full_list=oldest_lists[variant.id] or 0,
                stale_before=stale_before,
            )
            for offer in offers
        )

    return {variant.id: resolve_variant(variant) for variant in variants}


def load_shown_product_ids(session: Session, retailer_id: int) -> set[int]:
    """Return the ids of a retailer's products that have a listed variant that isn't out of stock at every store."""
    statement = (
        select(Colourway.product_id)
        .join_from(Variant, Colourway)
        .where(Variant.retailer_id == retailer_id, ~Variant.withdrawn, _build_shown_condition(session, retailer_id))
    )
    return set(session.connection().scalars(statement.distinct()))


def _build_shown_condition(session: Session, retailer_id: int) -> ColumnElement[bool]:
    """Return the condition that one of the retailer's variants resolves to anything but out of stock somewhere."""
    is_open_store = (Store.retailer_id == retailer_id) & ~Store.withdrawn
    oldest_list = session.scalar(select(func.min(Store.last_full_list)).where(is_open_store))
    if oldest_list is None:
        return _IS_SHOWN_WITHOUT_STORE

    def build_uncovered_condition(last_full_list: ColumnElement[int] | int) -> ColumnElement[bool]:
        return Variant.first_full_list.is_(None) | (Variant.first_full_list > last_full_list)

    offer_store = aliased(Store)
    has_shown_offer = exists().where(
        Offer.variant_id == Variant.id,
        build_shown_offer_condition(get_stale_cutoff(session)),
        exists().where(offer_store.id == Offer.store_id, ~offer_store.withdrawn),
    )
    # The comparison with `oldest_list` is redundant, but saves a scan of the stores for most variants.
    is_shown_without_offer = (
        ~Variant.sold_out
        & build_uncovered_condition(oldest_list)
        & exists().where(is_open_store, build_uncovered_condition(Store.last_full_list.expression), _HAS_NO_OFFER)
    )
    return has_shown_offer | is_shown_without_offer


def _load_latest_offers(
    session: Session, variant_ids: Sequence[int], store_condition: ColumnElement[bool]
) -> defaultdict[int, list[ReportedOffer]]:
    """Return each variant's most recently confirmed offer per availability, at the stores that match."""
    statement = (
        select(Offer.variant_id, Offer.availability, func.max(Offer.confirmed_at))
        .join(Store)
        .where(Offer.variant_id.in_(variant_ids), store_condition)
        .group_by(Offer.variant_id, Offer.availability)
    )
    offers_by_variant = defaultdict(list)
    for variant_id, availability, confirmed_at in session.execute(statement):
        offers_by_variant[variant_id].append(ReportedOffer(availability, confirmed_at))
    return offers_by_variant
