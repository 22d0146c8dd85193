"""A photo with no clothes, through the API and the command line."""

import io

import pytest
from click.testing import CliRunner
from PIL import Image

from search.notes import NO_CLOTHES_NOTE
from tests.support.images import encode_image
from webapp.app import create_app
from webapp.cli.search import search_command

SEARCH_URL = "/api/v1/search"
BLANK_PHOTO = encode_image(Image.new("RGB", (99, 99), "grey"))


@pytest.fixture
def search_twice(indexed_harness):
    """A function that returns the responses to a search by `BLANK_PHOTO` and to one by its token."""
    client = create_app(indexed_harness.site, indexed_harness.engine).test_client()

    def search(box="", **fields):
        photo = (io.BytesIO(BLANK_PHOTO), "photo.jpg")
        body = client.post(SEARCH_URL, data={"photo": photo, "box": box, **fields}).json
        return body, client.post(SEARCH_URL, data={"token": body["token"], **fields}).json

    return search


def test_every_result_is_loose_however_similar(search_twice, monkeypatch):
    monkeypatch.setattr("search.ranking.rerank.classify_match_level", lambda *_: "very close")
    for body in search_twice(lat=60.17, lon=24.94, outfit=True):
        assert (body["no_clothes"], body["nothing_close"], body["notes"]) == (True, True, [NO_CLOTHES_NOTE])
        assert [(garment["region"], garment["category"]) for garment in body["garments"]] == [(None, None)]
        assert {result["match"] for result in body["results"]} == {"loose"}
        assert (body["nearest_match"], body["one_shop"]) == (None, None)


def test_box_overrides_the_decision_even_if_it_is_the_whole_photo(search_twice):
    assert [body["no_clothes"] for body in search_twice(box="0,0,1,1")] == [False, False]


def test_command_prints_the_note_and_no_results(indexed_harness, tmp_path):
    photo_path = tmp_path / "wall.jpg"
    photo_path.write_bytes(BLANK_PHOTO)
    result = CliRunner().invoke(search_command, [str(photo_path)], env=indexed_harness.environment)
    assert (result.exit_code, result.stdout) == (0, f"{photo_path}: {NO_CLOTHES_NOTE}\n")
