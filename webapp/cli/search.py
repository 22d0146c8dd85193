"""`nearwear search`."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING

import click

from indexer.cli import open_site
from models.taxonomy import Attributes, Category, HemLength, HemType, Pattern, SleeveLength
from webapp.cli.photo_batch import (
    compute_threads_per_photo,
    json_option,
    photos_argument,
    print_response,
    process_photos,
)

if TYPE_CHECKING:
    from search.geo.position import Position
    from search.geo.units import Units
    from search.query.parameters import RankingMethod
    from search.schemas import ResultResponse, SearchResponse


def _create_choice(attribute_type: type[StrEnum]) -> "click.Choice[str]":
    return click.Choice([member.value for member in attribute_type], case_sensitive=False)


@click.command("search")
@photos_argument
@click.option("--text", metavar="WORDS", help="What to find or, beside a photo, how it should differ.")
@click.option("--like", "like_external_id", metavar="ID", help="In place of a photo: more like this product.")
@click.option("--like-retailer", metavar="NAME", help="That product's retailer, where several use its id.")
@click.option("--like-colour", metavar="COLOUR", help="That product's colour, where it has several.")
@click.option(
    "--garment", "garment_index", type=int, metavar="N", help="The garment to search for, as `describe` numbers them."
)
@click.option("--box", metavar="L,T,R,B", help="The garment to search for, in shares of the photo.")
@click.option("--outfit", is_flag=True, help="Search for every garment of the outfit.")
@click.option("--near", "coordinates", metavar="LAT,LON", help="Your position. Without it, similarity alone ranks.")
@click.option("--town", metavar="NAME", help="In place of --near: a town, such as Espoo or 'Paris, Texas'.")
@click.option("--radius", "radius_km", type=float, metavar="KM", help="How far to look.  [default: 25]")
@click.option("--department", metavar="[women|men|kids]", help="Only this department. With --like, by default its own.")
@click.option("--size", help="Only this size.")
@click.option("--colour", "--color", help="Only this colour.")
@click.option("--in-stock", is_flag=True, help="Only what a store has confirmed to be on its shelf.")
@click.option("--open-now", is_flag=True, help="Only stores that are known to be open.")
@click.option("--min-price", type=float, help="Only offers that cost at least this, with any sale applied.")
@click.option("--max-price", type=float, help="Only offers that cost at most this.")
@click.option("--currency", metavar="CODE", help="Of those two. By default, the site's or the commonest in range.")
@click.option("--limit", type=int, help="The most results.  [default: 24]")
@click.option("--stores", "max_stores", type=int, help="The most offers that a result lists.  [default: 50]")
@click.option("--method", type=click.Choice(["fused", "words"]), help="`words` is visual words alone.")
@click.option("--distance-weight", type=float, help="From 0, most alike first, to 1, nearest first.")
@click.option("--units", type=click.Choice(["km", "miles"]), help="For distances in words.  [default: km]")
@json_option
@click.option("--category", type=_create_choice(Category), help="Only this category.")
@click.option("--pattern", type=_create_choice(Pattern), help="Only this pattern.")
@click.option("--sleeve-length", type=_create_choice(SleeveLength), help="Only this sleeve length.")
@click.option("--hem-length", type=_create_choice(HemLength), help="Only this hem length.")
@click.option("--hem-type", type=_create_choice(HemType), help="Only this hem type.")
def search_command(
    *,
    photos: Sequence[str],
    text: str | None,
    like_external_id: str | None,
    like_retailer: str | None,
    like_colour: str | None,
    garment_index: int | None,
    box: str | None,
    outfit: bool,
    coordinates: str | None,
    town: str | None,
    radius_km: float | None,
    department: str | None,
    size: str | None,
    colour: str | None,
    in_stock: bool,
    open_now: bool,
    min_price: float | None,
    max_price: float | None,
    currency: str | None,
    limit: int | None,
    max_stores: int | None,
    method: "RankingMethod | None",
    distance_weight: float | None,
    units: "Units | None",
    as_json: bool,
    category: str | None,
    pattern: str | None,
    sleeve_length: str | None,
    hem_length: str | None,
    hem_type: str | None,
) -> None:
    """Find what is like each photo's main garment, a product or some words."""
    if not (photos or like_external_id or text) or (photos and like_external_id):
        raise click.UsageError("Give photos or --like, with or without --text, or --text alone.")
    if box and not photos:
        raise click.UsageError("--box needs a photo.")
    if (like_retailer or like_colour) and not like_external_id:
        raise click.UsageError("--like-retailer and --like-colour need --like. To filter by colour, use --colour.")
    if coordinates and town:
        raise click.UsageError("Give --near or --town, not both.")
    from search.engine import SearchEngine
    from search.query.features import ProductRef
    from search.query.parameters import SearchQuery, parse_box, parse_department

    # The defaults are resolved here and not by click, because importing SearchQuery would slow `--help` down.
    query = SearchQuery(
        position=_resolve_position(coordinates, town),
        radius_km=radius_km,
        department=parse_department(department),
        size=size,
        colour=colour,
        in_stock=in_stock,
        open_now=open_now,
        min_price=min_price,
        max_price=max_price,
        currency=currency,
        attributes=Attributes(
            category=Category(category) if category else None,
            pattern=Pattern(pattern) if pattern else None,
            sleeve_length=SleeveLength(sleeve_length) if sleeve_length else None,
            hem_length=HemLength(hem_length) if hem_length else None,
            hem_type=HemType(hem_type) if hem_type else None,
        ),
        box=None if box is None else parse_box(box),
        garment_index=garment_index,
        outfit=outfit,
        text=text,
        limit=SearchQuery.limit if limit is None else limit,
        max_stores=SearchQuery.max_stores if max_stores is None else max_stores,
        method=method or SearchQuery.method,
        distance_weight=SearchQuery.distance_weight if distance_weight is None else distance_weight,
        units=units or SearchQuery.units,
    )
    engine = SearchEngine(open_site(), compute_threads_per_photo(len(photos)))
    format_lines = partial(_format_response, units=query.units)

    def search_photo(photo_path: str, photo: bytes) -> "SearchResponse":
        return engine.search_photo(click.format_filename(photo_path), photo, query)

    if photos:
        process_photos(photos, search_photo, format_lines, as_json=as_json)
        return
    features = None
    if like_external_id:
        features = engine.load_product_features(ProductRef(like_external_id, like_retailer, like_colour))
    print_response(engine.search(features, query), format_lines, as_json=as_json)


def _resolve_position(coordinates: str | None, town: str | None) -> "Position | None":
    from search.query.parameters import parse_position

    if town:
        from search.geo.gazetteer import Gazetteer
        from search.geo.towns import find_town

        site = open_site()
        return find_town(site.database, Gazetteer(site.settings.model_cache), town)
    return None if coordinates is None else parse_position(coordinates)


def _format_response(response: "SearchResponse", units: "Units") -> Iterator[str]:
    if response.has_no_clothes:
        yield f"{response.photo_name}: {' '.join(response.notes)}"
        return
    for section_index, garment_results in enumerate(response.outfit or [response]):
        if garment_results.garment_index is not None:
            yield f"{response.photo_name or 'Like'}: {response.garments[garment_results.garment_index].description}"
        if section_index == 0:
            yield from (f"  {note}" for note in response.notes)
        for rank, result in enumerate(garment_results.results, start=1):
            yield f"{rank:4}. {_format_result(result, units)}"
    if response.outfit and response.single_store:
        results = response.single_store.results
        yield f"{results[0].offers[0].store_name} has {len(results)} of {len(response.outfit)}:"
        yield from (f"      {_format_result(result, units)}" for result in results)


def _format_result(result: "ResultResponse", units: "Units") -> str:
    fields = [*_format_product_fields(result), *_format_offer_fields(result, units)]
    return f"{result.similarity:5.2f} {result.match_level:<10}  {' · '.join(field for field in fields if field)}"


def _format_product_fields(result: "ResultResponse") -> Iterator[str]:
    from babel.numbers import get_currency_precision

    decimal_count = get_currency_precision(result.currency or "")
    yield result.title if result.title == result.external_id else f"{result.title} ({result.external_id})"
    if result.brand:
        yield result.brand
    if result.colour:
        yield result.colour if result.colour_confirmed else f"{result.colour}, colour not confirmed"
    if result.price is not None:
        yield f"{result.price:.{decimal_count}f} {result.currency or ''}".strip()
    if result.regular_price is not None:
        yield f"was {result.regular_price:.{decimal_count}f}"


def _format_offer_fields(result: "ResultResponse", units: "Units") -> Iterator[str]:
    """Yield the fields of the result's first offer, or its retailer if it has none."""
    from search.geo.units import format_distance

    if not result.offers:
        yield result.retailer
        return
    offer = result.offers[0]
    if offer.distance_km is None:
        yield offer.store_name
    else:
        yield f"{offer.store_name}, {format_distance(offer.distance_km, units)}"
    yield "ask the shop" if offer.availability == "unknown" else offer.availability.replace("_", " ")
    if offer.open_status != "unknown":
        yield f"{offer.open_status} now"
