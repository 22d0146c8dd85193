"""Store lists, with Nearwear's, Google Business Profile's or OpenStreetMap's headers."""

import re
from collections.abc import Container, Mapping

from indexer.feeds.columns import ColumnSchema
from indexer.feeds.errors import RowError
from indexer.feeds.fields.coordinates import parse_coordinate_cells
from indexer.feeds.fields.hours import add_special_hours, describe_replaced_rule, parse_hours, parse_weekly_hours
from indexer.feeds.fields.text import normalize_text, parse_text
from indexer.feeds.table import Table
from indexer.feeds.types import Cells, Feed, ParseOptions, StoreRow
from indexer.feeds.urls import parse_web_link
from models.errors import NearwearError
from search.geo.borders import resolve_country
from search.geo.countries import find_address_country, parse_country
from search.geo.timezones import parse_time_zone
from search.geo.weekly_table import WEEKDAYS

EXTRA_ADDRESS_COLUMNS = ("address_line_2", "address_line_3", "address_line_4", "address_line_5", "sub_locality")
LOCALITY_COLUMNS = ("postal_code", "city", "administrative_area")
TEXT_COLUMNS = ("name", "unit", "address", *EXTRA_ADDRESS_COLUMNS, *LOCALITY_COLUMNS, "country")
SCHEMA = ColumnSchema(
    aliases={
        "store_code": ("osm_node",),
        "name": ("store_name", "business_name"),
        "latitude": ("lat",),
        "longitude": ("lon", "lng", "long"),
        "phone": ("primary_phone", "telephone"),
        "website": (),
        "unit": ("floor",),
        "hours": ("opening_hours",),
        "time_zone": (),
        "address": ("address_line_1", "street"),
        "house_number": (),
        **dict.fromkeys(EXTRA_ADDRESS_COLUMNS, ()),
        "postal_code": ("postcode", "zip", "zip_code"),
        "city": ("locality", "town"),
        "administrative_area": ("state",),
        "country": ("country_region", "country_code"),
        **{f"{weekday}_hours": (weekday,) for weekday in WEEKDAYS},
        "special_hours": (),
    },
    required=[["store_code"], ["name"], ["latitude", "address"], ["longitude", "address"]],
)
FOOTER_LABEL_REGEX = re.compile(r"totals?:?|sum|\W+", re.IGNORECASE)


def parse_stores(table: Table, _options: ParseOptions) -> Feed[StoreRow]:
    return table.parse_rows(["store_code"], _parse_store)


def parse_store_fields(cells: Cells, invalid_columns: Container[str] = ()) -> dict[str, object]:
    """Parse the `Store` fields except the hours, from a feed row or a form. `country` is set only if it is stated."""
    position = parse_coordinate_cells(cells.get("latitude", ""), cells.get("longitude", ""))
    fields: dict[str, object] = {
        column: normalize_text(cells[column]) or None for column in ("phone", "unit") if column in cells
    }
    if "latitude" in cells or cells.get("address"):
        fields["latitude"] = position.latitude if position else None
        fields["longitude"] = position.longitude if position else None
    if cells["name"]:
        fields["name"] = normalize_text(cells["name"])
    if "address" in cells:
        fields["address"] = _format_address(cells, has_position=position is not None)
    if "website" in cells:
        fields["website"] = parse_web_link(cells["website"])
    if cells.get("time_zone") and "time_zone" not in invalid_columns:
        fields["time_zone"] = parse_time_zone(cells["time_zone"])

    country: str | None
    if cells.get("country") and "country" not in invalid_columns:
        country = parse_country(cells["country"])
    else:
        country = find_address_country(cells.get("address", ""))
    resolved_country = resolve_country(position, country) if position else country
    return fields | {"country": resolved_country} if country else fields


def _parse_store(row_cells: Cells) -> StoreRow:
    """Parse a row. An unreadable time zone, country or hours cell gives a note, and the stored value is kept."""
    store_code = row_cells["store_code"]
    if not row_cells["name"] and FOOTER_LABEL_REGEX.fullmatch(store_code):
        raise RowError("It has no name, and looks like a total or a divider instead of a store.")
    cells = {column: parse_text(text) if column in TEXT_COLUMNS else text for column, text in row_cells.items()}
    notes = []
    invalid_columns = set()
    for column, parse_cell in (("time_zone", parse_time_zone), ("country", parse_country)):
        try:
            if cells.get(column):
                parse_cell(cells[column])
        except NearwearError as error:
            notes.append(f"Its {column} was ignored. {error}")
            invalid_columns.add(column)

    fields = parse_store_fields(cells, invalid_columns)
    defaults = {}
    try:
        # If only the special hours are unreadable, a store that has no hours yet still gets the regular ones.
        defaults = _parse_regular_hours(cells)
        fields |= _add_special_hours(defaults, cells.get("special_hours", ""))
    except RowError as error:
        notes.append(f"{error} Any hours that the store already had are kept.")
    if (hours := defaults.get("hours")) and (warning := describe_replaced_rule(hours)):
        notes.append(warning)
    return StoreRow(store_code, fields, " ".join(notes) or None, defaults)


def _parse_regular_hours(cells: Cells) -> dict[str, str | None]:
    """Return the `hours` field, if the row has a column for it. An `hours` cell precedes the weekday columns."""
    cells_by_weekday = {weekday: cells[f"{weekday}_hours"] for weekday in WEEKDAYS if f"{weekday}_hours" in cells}
    if cells_by_weekday and not cells.get("hours"):
        return {"hours": parse_weekly_hours(cells_by_weekday)}
    return {"hours": parse_hours(cells["hours"])} if "hours" in cells else {}


def _add_special_hours(fields: dict[str, str | None], special_hours: str) -> Mapping[str, str | None]:
    if not special_hours:
        return fields
    if not (hours := fields.get("hours")):
        raise RowError("Its special_hours need the regular hours in the same row.")
    return {"hours": add_special_hours(hours, special_hours)}


def _format_address(cells: Cells, *, has_position: bool) -> str | None:
    """Join the address columns. Return None without a street, because a geocoder would return the town's centre."""
    if not cells["address"]:
        return None
    parts = [
        f"{cells['address']} {cells.get('house_number', '')}",
        *(cells.get(column, "") for column in EXTRA_ADDRESS_COLUMNS),
        f"{cells.get('postal_code', '')} {cells.get('city', '')}",
        cells.get("administrative_area", ""),
    ]
    # An address in one cell, as a form or an export has it, gains the country only if a geocoder needs that.
    country = cells.get("country", "")
    is_complete = has_position or cells["address"].endswith(f", {country}")
    if not is_complete or any(map(cells.get, LOCALITY_COLUMNS)):
        parts.append(country)
    return ", ".join(filter(None, map(normalize_text, parts)))
