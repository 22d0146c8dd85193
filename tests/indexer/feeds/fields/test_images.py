import pytest

from indexer.feeds.fields.images import ProductGallery, parse_image_sources
from indexer.feeds.types import ParseOptions

SEPARATORS = [",", ", ", "|", " | ", ";", "; ", " ", "\n", "\r\n", ",\n"]
URLS = [
    "https://cdn.example/w_300,h_200/a.jpg",
    "https://cdn.example/b.jpg;maxHeight=640;maxWidth=550",
    "https://cdn.example/l_logo.png,w_50/c.jpg",
    "HTTP://cdn.example/image?id=4&crop=1,2|3",
    "https://cdn.example/fetch/https://shop.example/shirt, red.png",
]
FILE_NAMES = ["shirt, red.jpg", "photos/summer dress.JPEG", "a;b.webp"]


@pytest.mark.parametrize("separator", SEPARATORS)
@pytest.mark.parametrize("links", [URLS, FILE_NAMES, [*FILE_NAMES, *URLS]])
def test_image_list_is_split_between_links_only(links, separator):
    assert parse_image_sources(separator.join(links) + separator, ParseOptions()) == tuple(links)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (r"http://a/shirt\, red.jpg, http://a/2.jpg", ("http://a/shirt, red.jpg", "http://a/2.jpg")),
        (r"a.jpg\, copy.jpg, b\,c.jpg", ("a.jpg, copy.jpg", "b,c.jpg")),
        ("http://a/1.jpg,2.jpg, photos/3.jpg", ("http://a/1.jpg", "2.jpg", "photos/3.jpg")),
        ("front, back", ("front", "back")),
        (" , ", ()),
        ("", ()),
    ],
)
def test_image_list_with_escapes_or_without_suffixes(cell, expected):
    assert parse_image_sources(cell, ParseOptions()) == expected


def test_colour_gets_its_own_images_before_shared_images():
    gallery = ProductGallery(["side", "red", "blue"], variant_images=[("Red", "red"), ("Blue", "blue")])
    assert gallery.get_images("Red") == ("red", ("side",))
    assert gallery.get_images("Green") == ("side", ())


def test_colour_falls_back_to_first_image_when_none_is_shared():
    assert ProductGallery(["red"], variant_images=[("Red", "red")]).get_images("Green") == ("red", ())
    assert ProductGallery([], variant_images=[]).get_images("Green") == ("", ())
