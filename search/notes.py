"""The `notes` of a search response: messages that explain its results to the shopper and suggest a next step."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from babel.lists import format_list

from models.garment import Garment
from models.taxonomy import Department, Region
from search.geo.position import Town
from search.geo.units import format_distance
from search.inventory.currencies import CurrencySelection
from search.query.parameters import SearchQuery
from search.schemas import GarmentResultsResponse

NO_CLOTHES_NOTE = (
    "No clothes were found, so nothing matches the whole photo. Put a box around the garment, or try another photo."
)
MAX_NAMED_RETAILERS = 3
PLURAL_BY_REGION = {
    Region.TOP: "tops",
    Region.OUTERWEAR: "outerwear",
    Region.DRESS: "dresses",
    Region.SKIRT: "skirts",
    Region.TROUSERS: "trousers",
    Region.SHOES: "shoes",
    Region.BAG: "bags",
    Region.HAT: "hats",
}


def build_notes(
    garment: Garment | None,
    query: SearchQuery,
    response: GarmentResultsResponse,
    implied_department: Department | None,
) -> list[str]:
    """Return the notes on a search for `garment`, which is None for a text-only search.

    `implied_department` is the filter that a "more like this" search took from its product.
    """
    notes = []
    if isinstance(query.position, Town):
        notes.append(f"Distances are from the middle of {query.position.name}, {query.position.area}.")
    if garment and garment.region is None:
        notes.append(f"No garment was found, so the whole {'box' if query.box else 'photo'} was searched.")

    radius_phrase = f" within {format_distance(query.max_distance_km, query.units)}" if query.position else ""
    if not response.results:
        filter_phrase = "that passes the filters" if query.has_filters else "on offer"
        subject = "anything else in this product's department" if implied_department else "anything"
        notes.append(f"No shop{radius_phrase} has {subject} {filter_phrase}.{_build_suggestion(query, response)}")
    elif response.no_good_match:
        notes.append(f"Nothing close{radius_phrase}: these are only loose matches.{_build_suggestion(query, response)}")
    return notes


def iter_no_effect_notes(
    query: SearchQuery, garment: Garment | None, exempt_regions: Collection[Region]
) -> Iterator[str]:
    """Yield a note for each parameter that had no effect. The size had none on the results in `exempt_regions`."""
    if query.position is None and query.radius_km is not None:
        yield "The radius had no effect, because the search has no position."
    if query.position is None and query.distance_weight != SearchQuery.distance_weight:
        yield "The distance weight had no effect, because the search has no position."
    if query.currency and not query.has_price_filter:
        yield "The currency had no effect, because the search has no minimum or maximum price."
    if garment is None and query.garment_index is not None:
        yield "The garment number had no effect, because the search has no photo."
    if garment is None and query.outfit:
        yield "The outfit option had no effect, because the search has no photo."
    if exempt_regions:
        plurals = _join_names([PLURAL_BY_REGION[region] for region in sorted(exempt_regions)])
        yield f"Size {query.size} doesn't apply to {plurals}, so it had no effect on them."


def iter_currency_notes(selection: CurrencySelection, retailer_names: Mapping[int, str]) -> Iterator[str]:
    """Yield a note if a price filter left out offers in other currencies."""
    if not selection.excluded_currencies:
        return
    currencies = _join_names([currency or "an unstated currency" for currency in selection.excluded_currencies])
    names = [retailer_names[retailer_id] for retailer_id in selection.excluded_retailer_ids[:MAX_NAMED_RETAILERS]]
    if unnamed_count := len(selection.excluded_retailer_ids) - len(names):
        names.append(f"{unnamed_count:,} more")
    retailers = _join_names(names)
    yield f"The price limit is in {selection.currency}, so offers in {currencies} were left out, from {retailers}."


def _join_names(names: Sequence[str]) -> str:
    return format_list(names, locale="en_GB")


def _build_suggestion(query: SearchQuery, response: GarmentResultsResponse) -> str:
    """Return a suggestion with a leading space, or an empty string."""
    if response.nearest_match:
        offer = response.nearest_match.offers[0]
        distance_km = offer.distance_km or 0
        location = f"{format_distance(distance_km, query.units)} away, at {offer.store_name}"
        remedy = "a wider radius" if distance_km > query.max_distance_km else "less weight on distance"
        return f" The nearest good match is {location}. Try {remedy}."
    if query.has_filters:
        return " Try fewer filters."
    return " Try a wider radius." if query.position and not response.results else ""
