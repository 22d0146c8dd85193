import pytest
from hypothesis import given
from hypothesis import strategies as st

from search.errors import QueryError
from search.geo.gazetteer import Gazetteer
from search.geo.towns import find_town, resolve_units, suggest_towns
from search.settings import Settings
from tests.support.site import SiteHarness

STORE_COORDINATES = {
    "Dallas": (32.78, -96.80),
    "Lyon": (45.76, 4.84),
    "Leeds": (53.80, -1.55),
    "Toronto": (43.65, -79.38),
}


@pytest.fixture(scope="module")
def gazetteer():
    return Gazetteer(Settings().model_cache)


@pytest.fixture(scope="module")
def databases(tmp_path_factory):
    """By city, a database with one store in that city. "empty" has no store."""
    harnesses = {city: SiteHarness(tmp_path_factory.mktemp(city)) for city in (*STORE_COORDINATES, "empty")}
    for city, (latitude, longitude) in STORE_COORDINATES.items():
        row = {"store_code": 1, "name": city, "latitude": latitude, "longitude": longitude}
        harnesses[city].import_feed("stores", [row])
    return {city: harness.site.database for city, harness in harnesses.items()}


@pytest.mark.parametrize(
    ("store_city", "text", "expected"),
    [
        ("Dallas", "Paris", "Paris, Texas, United States"),
        ("Lyon", "Paris", "Paris, France"),
        ("Toronto", "london", "London, Canada"),
        ("Leeds", " LONDON ", "London, United Kingdom"),
        ("empty", "London", "London, United Kingdom"),
        ("Dallas", "Paris, France", "Paris, France"),
        ("Lyon", "Paris, TX", "Paris, Texas, United States"),
        ("Toronto", "London, UK", "London, United Kingdom"),
        ("Lyon", "st etienne", "Saint-Étienne, France"),
        ("Lyon", "Tromso", "Tromsø, Norway"),
        ("Lyon", "München", "Munich, Germany"),
        ("Lyon", "東京", "Tokyo, Japan"),
    ],
)
def test_name_resolves_to_town_nearest_the_stores(databases, gazetteer, store_city, text, expected):
    town = find_town(databases[store_city], gazetteer, text)
    assert f"{town.name}, {town.area}" == expected


def test_suggestions_include_other_towns_with_the_same_name(databases, gazetteer):
    best, *alternatives = suggest_towns(databases["Leeds"], gazetteer, "Boston")
    assert (best.area, round(best.nearest_store_km, -1)) == ("United Kingdom", 140)
    assert "Massachusetts, United States" in [town.area for town in alternatives]


def test_prefix_gives_suggestions_but_does_not_resolve(databases, gazetteer):
    assert suggest_towns(databases["Leeds"], gazetteer, "Bradf")[0].name == "Bradford"
    with pytest.raises(QueryError, match="Did you mean Bradford"):
        find_town(databases["Leeds"], gazetteer, "Bradf")


@given(st.text(max_size=30))
def test_any_text_gives_at_most_six_suggestions(databases, gazetteer, text):
    assert len(suggest_towns(databases["Lyon"], gazetteer, text)) <= 6


def test_units_follow_country_of_stores_unless_configured(databases):
    units_by_city = {city: resolve_units(database, "auto") for city, database in databases.items()}
    assert units_by_city == {"Dallas": "miles", "Lyon": "km", "Leeds": "miles", "Toronto": "km", "empty": "km"}
    assert resolve_units(databases["empty"], "miles") == "miles"
