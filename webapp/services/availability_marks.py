"""Manual changes of a product's availability: marking it as sold out, undoing that, and stating that it is back."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from indexer.schemas import RequestSchema, SingleLineText
from search.catalogue.availability import (
    ReportedOffer,
    get_stale_cutoff,
    is_covered_by_full_list,
    resolve_availability,
)
from search.catalogue.database import CacheScope, Database
from search.catalogue.queries import get_product_variants
from search.catalogue.tables import Availability, Offer, Retailer, Store, Variant, get_utc_now
from webapp.services.stores import get_store_row


class AvailabilityRequest(RequestSchema):
    availability: Availability
    item: str = Field(
        "",
        description="The id of one size. If empty, all sizes, or after marking them all as sold out, those it hid.",
    )
    store_code: SingleLineText = Field("", description="If empty, every store that offers the item.")
    restore: bool = Field(
        False,
        description="Undo the latest sold-out mark exactly. `availability` applies if there is none to undo.",
    )


@dataclass
class _StoreVariant:
    """One variant at one store, with its offer there."""

    session: Session
    variant: Variant
    store: Store
    offer: Offer | None

    @property
    def is_offered(self) -> bool:
        """False if a full list left it out."""
        return bool(self.offer) or not is_covered_by_full_list(self.variant.first_full_list, self.store.last_full_list)

    @property
    def marked_at(self) -> datetime | None:
        return self.offer.confirmed_at if self.offer and self.offer.previous_availability else None

    @property
    def has_product_mark(self) -> bool:
        return bool(self.marked_at and self.offer and self.offer.is_product_mark)

    def is_shown(self) -> bool:
        return self._is_shown_with(self.offer)

    def is_shown_without_mark(self) -> bool:
        return self._is_shown_with(self._get_previous_offer())

    def set_availability(self, availability: Availability, timestamp: datetime) -> Offer:
        if self.offer is None:
            self.offer = Offer(variant_id=self.variant.id, store_id=self.store.id)
            self.session.add(self.offer)
        fields = {"availability": availability, "quantity": None, "confirmed_at": timestamp}
        self.offer.update_fields({**fields, "previous_availability": None})
        return self.offer

    def mark_sold_out(self, timestamp: datetime, *, is_product_mark: bool) -> None:
        if not self.is_offered or (self.offer and self.offer.availability == Availability.OUT_OF_STOCK):
            return
        mark_fields = {
            "previous_availability": self.offer.availability if self.offer else Availability.UNKNOWN,
            "previous_quantity": self.offer and self.offer.quantity,
            "previous_confirmed_at": self.offer and self.offer.confirmed_at,
            "is_product_mark": is_product_mark,
        }
        self.set_availability(Availability.OUT_OF_STOCK, timestamp).update_fields(mark_fields)

    def undo_mark(self) -> None:
        if previous_offer := self._get_previous_offer():
            offer = self.set_availability(*previous_offer)
            offer.quantity = offer.previous_quantity
        else:
            self.session.delete(self.offer)

    def _get_previous_offer(self) -> ReportedOffer | None:
        if self.offer and self.offer.previous_availability and self.offer.previous_confirmed_at:
            return ReportedOffer(self.offer.previous_availability, self.offer.previous_confirmed_at)
        return None

    def _is_shown_with(self, offer: Offer | ReportedOffer | None) -> bool:
        availability = resolve_availability(
            offer,
            sold_out=self.variant.sold_out,
            first_full_list=self.variant.first_full_list,
            last_full_list=self.store.last_full_list,
            stale_before=get_stale_cutoff(self.session),
        )
        return availability != Availability.OUT_OF_STOCK


def set_availability(database: Database, retailer: Retailer, external_id: str, request: AvailabilityRequest) -> None:
    """Set the availability of one or all of a product's variants, at one or all stores."""
    with database.write_transaction(invalidates=CacheScope.for_retailer(retailer.id)) as session:
        if request.store_code:
            stores = [get_store_row(session, retailer, request.store_code)]
        else:
            stores = list(session.scalars(select(Store).filter_by(retailer_id=retailer.id, withdrawn=False)))
        variants = get_product_variants(session, retailer.id, external_id, request.item)
        if not stores:
            # Without a store there is no offer to hold the state, so each variant's own flag does.
            for variant in variants:
                variant.sold_out = request.availability == Availability.OUT_OF_STOCK
        elif request.availability == Availability.OUT_OF_STOCK:
            timestamp = get_utc_now()
            for target in _load_store_variants(session, variants, stores):
                target.mark_sold_out(timestamp, is_product_mark=not request.item)
        else:
            _put_on_sale(_load_store_variants(session, variants, stores), request)


def _load_store_variants(session: Session, variants: Sequence[Variant], stores: Sequence[Store]) -> list[_StoreVariant]:
    statement = select(Offer).where(Offer.variant_id.in_([variant.id for variant in variants]))
    offers = {(offer.variant_id, offer.store_id): offer for offer in session.scalars(statement)}
    return [
        _StoreVariant(session, variant, store, offers.get((variant.id, store.id)))
        for variant in variants
        for store in stores
    ]


def _put_on_sale(candidates: Sequence[_StoreVariant], request: AvailabilityRequest) -> None:
    if any(candidate.is_shown() for candidate in candidates):
        if request.restore:
            return  # A repeated request must not undo an earlier mark too.
        marked = []
    else:
        marked = _select_latest_mark(candidates)
    hidden_by_mark = [candidate for candidate in marked if candidate.is_shown_without_mark()]
    if hidden_by_mark and request.restore:
        for candidate in marked:
            candidate.undo_mark()
        return

    undoes_product_mark = not request.item and any(candidate.has_product_mark for candidate in hidden_by_mark)
    timestamp = get_utc_now()
    for target in hidden_by_mark if undoes_product_mark else _select_offered(candidates):
        target.set_availability(request.availability, timestamp)
        if target.variant.is_manual:
            target.variant.sold_out = False  # No feed will ever clear it.


def _select_latest_mark(candidates: Sequence[_StoreVariant]) -> list[_StoreVariant]:
    """Return the candidates that the most recent sold-out mark changed, which share its timestamp."""
    latest_timestamp = max(filter(None, (candidate.marked_at for candidate in candidates)), default=None)
    return [candidate for candidate in candidates if latest_timestamp and candidate.marked_at == latest_timestamp]


def _select_offered(candidates: Sequence[_StoreVariant]) -> list[_StoreVariant]:
    """Return each variant at the stores that offer it or, if none does, at all of them."""
    offered_ids = {candidate.variant.id for candidate in candidates if candidate.is_offered}
    return [candidate for candidate in candidates if candidate.is_offered or candidate.variant.id not in offered_ids]
