"""The storefront's server-rendered HTML, without a browser."""

import io

from bs4 import BeautifulSoup

from models.features.colour_names import COLOUR_NAMES
from tests.support.images import render_query_photo

CHROMIUM_ACCEPT_HEADER = (
    "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8,application/signed-exchange;v=b3;q=0.7"
)


def test_search_page_hides_text_search_if_encoder_has_no_text_tower(indexed_client):
    assert '<form id="text-search" role="search" hidden>' in indexed_client.get("/").text


def test_search_page_has_swatch_for_every_colour_name(indexed_client):
    swatches = BeautifulSoup(indexed_client.get("/").text, "html.parser").select("#colours button")
    assert {swatch["value"] for swatch in swatches} == set(COLOUR_NAMES)


def test_product_page_is_readable_without_scripts(indexed_client):
    form = {"photo": (io.BytesIO(render_query_photo("red-dress")), "photo.jpg")}
    page_url = indexed_client.post("/api/v1/search", data=form).json["results"][0]["page"]
    html = indexed_client.get(page_url).text
    for expected_text in ('property="og:title" content="red-dress"', "€49.90", "Suburb"):
        assert expected_text in html


def test_unknown_product_or_url_gives_404_page(indexed_client):
    for path in ("/product?id=gone", "/product", "/nothing"):
        response = indexed_client.get(path, headers={"Accept": CHROMIUM_ACCEPT_HEADER})
        assert response.status_code == 404
        assert "That isn’t here" in response.text
    assert indexed_client.post("/api/v1/product", data={"id": "gone"}).status_code == 404
