from models.pose import KEYPOINT_NAMES, Keypoint
from search.geo.position import Town
from search.query.parameters import SearchQuery
from search.schemas import SearchResponse, TownResponse
from tests.support.images import render_query_photo
from tests.support.site import ORIGIN


def test_response_is_dumped_with_json_names_by_default():
    response = TownResponse.from_town(Town(60.2, 24.7, "Espoo", "Finland", 3.5))
    expected = {"name": "Espoo", "area": "Finland", "latitude": 60.2, "longitude": 24.7, "km_to_shops": 3.5}
    assert response.model_dump() == expected


def test_search_response_round_trips_through_json(indexed_harness):
    query = SearchQuery(position=ORIGIN, outfit=True)
    response = indexed_harness.engine.search_photo("photo.jpg", render_query_photo("red-dress"), query)
    assert SearchResponse.model_validate_json(response.model_dump_json()) == response

    dumped = response.model_dump()
    assert {"photo", "chosen", "nothing_close", "one_shop"} <= dumped.keys()
    assert {"id", "picture", "page", "match"} <= dumped["results"][0].keys()
    assert {"door", "door_until"} <= dumped["results"][0]["offers"][0].keys()


def test_every_keypoint_has_a_json_name():
    assert list(KEYPOINT_NAMES) == list(Keypoint)
