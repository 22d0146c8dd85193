"""Every form field and command-line option reaches the `SearchQuery`."""

from dataclasses import fields, replace

import pytest
from click.testing import CliRunner

from models.geometry import Box
from models.taxonomy import HEM_LENGTHS, HEM_TYPES, PATTERNS, SLEEVE_LENGTHS, Attributes, Category, Department
from search.engine import SearchEngine
from search.errors import QueryError
from search.geo.position import Position
from search.query.parameters import SearchQuery
from webapp.api.search import SearchRequest
from webapp.cli.search import search_command

ATTRIBUTES = Attributes(Category.DRESS, PATTERNS[1], SLEEVE_LENGTHS[1], HEM_LENGTHS[1], HEM_TYPES[1])
FILTERED_QUERY = SearchQuery(
    position=Position(60.0, 25.0),
    radius_km=3,
    department=Department.MEN,
    size="M",
    colour="red",
    in_stock=True,
    open_now=True,
    min_price=10,
    max_price=20,
    currency="EUR",
    attributes=ATTRIBUTES,
    text="linen",
    limit=5,
    max_stores=6,
    distance_weight=0.9,
    units="miles",
)
FILTER_FORM = {
    "lat": "60",
    "lon": "25",
    "radius_km": "3",
    "department": "Men",
    "size": "M",
    "colour": "red",
    "in_stock": "true",
    "open_now": "true",
    "min_price": "10",
    "max_price": "20",
    "currency": "EUR",
    "text": "linen",
    "limit": "5",
    "stores": "6",
    "distance_weight": "0.9",
    "units": "miles",
    **{name: member.value for name, member in ATTRIBUTES.to_dict().items()},
}
FILTER_OPTIONS = [
    *("--near", "60,25", "--radius", "3", "--size", "M", "--colour", "red", "--in-stock", "--open-now"),
    *("--min-price", "10", "--max-price", "20", "--currency", "EUR", "--text", "linen", "--limit", "5"),
    *("--stores", "6", "--distance-weight", "0.9", "--units", "miles", "--department", "MEN"),
    *(f"--{name.replace('_', '-')}={member.value}" for name, member in ATTRIBUTES.to_dict().items()),
]
# Some parameters exclude each other, so no one query has them all.
CASES = [
    ({}, [], SearchQuery()),
    (FILTER_FORM, FILTER_OPTIONS, FILTERED_QUERY),
    (
        {"garment": "1", "method": "words"},
        ["--garment=1", "--method=words"],
        SearchQuery(garment_index=1, method="words"),
    ),
    ({"box": "0,0,0.5,1"}, ["--box=0,0,0.5,1"], SearchQuery(box=Box(0, 0, 0.5, 1))),
    ({"outfit": "true"}, ["--outfit"], replace(SearchQuery(), outfit=True)),
]


def test_cases_cover_every_query_field():
    for field in fields(SearchQuery):
        assert any(getattr(query, field.name) != getattr(SearchQuery(), field.name) for *_, query in CASES), field.name


@pytest.mark.parametrize(("form", "expected_query"), [(form, query) for form, _, query in CASES])
def test_form_fields_reach_query(form, expected_query):
    assert SearchRequest.model_validate({"like": "red-dress", **form}).to_query() == expected_query


@pytest.mark.parametrize(("options", "expected_query"), [(options, query) for _, options, query in CASES])
def test_cli_options_reach_query(harness, monkeypatch, options, expected_query):
    queries = []

    def record_query(_engine, _photo_name, _photo, query):
        queries.append(query)
        raise QueryError("The query is recorded.")

    monkeypatch.setattr(SearchEngine, "search_photo", record_query)
    _ = harness.site.database
    photo_path = harness.write_file("photo.jpg", b"not decoded")
    CliRunner().invoke(search_command, [str(photo_path), *options], env={"NEARWEAR_HOME": str(harness.site.paths.home)})
    assert queries == [expected_query]
