"""Writes a full stock list, which is complete for the stores that it names and for the variants that are listed."""

from collections.abc import Collection, Mapping
from datetime import datetime

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from indexer.imports.offer_writer import OfferFields, StoreOfferWriter
from indexer.imports.summary import ImportSummary
from indexer.imports.withdrawals import describe_withdrawal, is_majority_withdrawal, is_mass_withdrawal
from search.catalogue.availability import BEFORE_ALL_FULL_LISTS, is_covered_by_full_list, load_shown_product_ids
from search.catalogue.tables import Availability, Colourway, Store, Variant

NEVER_CONFIRMED_AT = datetime(1970, 1, 1)
"""An offer of unknown availability with this time resolves like no offer at a store without a full list."""

_WITHOUT_STOCK = frozenset({Availability.UNKNOWN, Availability.OUT_OF_STOCK})


class FullListWriter:
    """Call `write_store` for each store that the list names, and then `finish`."""

    def __init__(self, session: Session, retailer_id: int, summary: ImportSummary) -> None:
        self._session = session
        self._retailer_id = retailer_id
        self._summary = summary
        latest_number = select(func.max(Store.last_full_list)).filter_by(retailer_id=retailer_id)
        self._list_number = (session.scalar(latest_number) or 0) + 1
        statement = (
            select(Variant.id, Variant.is_manual, Variant.withdrawn, Variant.first_full_list, Colourway.product_id)
            .join_from(Variant, Colourway)
            .where(Variant.retailer_id == retailer_id)
        )
        self._variants = {variant[0]: variant for variant in session.connection().execute(statement)}
        self._manual_ids = {variant_id for variant_id, is_manual, *_ in self._variants.values() if is_manual}
        self._withdrawable_ids = {
            variant_id
            for variant_id, is_manual, withdrawn, *_ in self._variants.values()
            if not (is_manual or withdrawn)
        }
        self._shown_product_ids = load_shown_product_ids(session, retailer_id)
        self._named_ids: set[int] = set()
        self._stocked_count = 0
        self._withdrawn_count = 0

    def write_store(self, store: Store, offers: Mapping[int, OfferFields], rejected_ids: Collection[int]) -> None:
        """Replace the store's offers, except those of manual variants and of the variants in `rejected_ids`."""
        writer = StoreOfferWriter(self._session, store.id, offers, load_all=True)
        stored = writer.get_stored_availabilities()
        omitted_ids = (stored.keys() - offers.keys() - self._manual_ids).difference(rejected_ids)
        self._summary.counts += writer.write_offers()
        writer.delete_offers(sorted(omitted_ids))
        if omitted_ids:
            self._summary.counts["withdrawn"] += len(omitted_ids)
        self._keep_unknown(store, rejected_ids)
        store.last_full_list = self._list_number

        stocked_ids = {variant_id for variant_id, availability in stored.items() if availability not in _WITHOUT_STOCK}
        stocked_ids &= self._withdrawable_ids
        self._stocked_count += len(stocked_ids)
        self._withdrawn_count += len(stocked_ids & omitted_ids)
        self._named_ids.update(offers)

    def finish(self) -> None:
        """Record which variants the list is complete for, and whether what it withdraws requires confirmation."""
        self._session.flush()
        statement = update(Variant).filter_by(retailer_id=self._retailer_id)
        is_new = ~Variant.withdrawn & Variant.first_full_list.is_(None)
        self._session.connection().execute(statement.where(is_new).values(first_full_list=self._list_number))
        # The list says nothing about a withdrawn variant, which therefore counts as new if it is listed again.
        has_missed_list = Variant.withdrawn & (Variant.first_full_list != BEFORE_ALL_FULL_LISTS)
        self._session.connection().execute(statement.where(has_missed_list).values(first_full_list=None))
        self._summary.confirmation_reason = self._find_confirmation_reason()

    def _keep_unknown(self, store: Store, rejected_ids: Collection[int]) -> None:
        """Add placeholder offers, without which a rejected row would count as left out."""
        placeholders = {
            variant_id: {"availability": Availability.UNKNOWN}
            for variant_id in rejected_ids
            if not is_covered_by_full_list(self._variants[variant_id].first_full_list, store.last_full_list)
        }
        StoreOfferWriter(self._session, store.id, placeholders).write_offers(stated_at=NEVER_CONFIRMED_AT)

    def _find_confirmation_reason(self) -> str | None:
        offer_counts = self._withdrawn_count, self._stocked_count
        if is_mass_withdrawal(*offer_counts) or is_majority_withdrawal(*offer_counts):
            return describe_withdrawal(*offer_counts)
        # A first list withdraws no offer, but hides every product that it omits.
        named_product_ids = {self._variants[variant_id].product_id for variant_id in self._named_ids}
        omitted_product_ids = self._shown_product_ids - named_product_ids
        hidden_count = len(omitted_product_ids - load_shown_product_ids(self._session, self._retailer_id))
        if is_majority_withdrawal(hidden_count, len(self._shown_product_ids)):
            return f"would hide {hidden_count:,} of the {len(self._shown_product_ids):,} products that are shown now"
        return None
