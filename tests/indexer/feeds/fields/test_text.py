import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.feeds.fields.text import escape_entities, parse_text


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("Men&#039;s tee &#8211; Salt &amp; Pine", "Men's tee – Salt & Pine"),
        ("HeatTec&reg;&nbsp;Caf&#xE9;", "HeatTec® Café"),
        ("&amp;amp;", "&amp;"),
        ("&lt;b&gt;Tee", "<b>Tee"),
        ("Tee&#10;&#27;[2J", "Tee [2J"),
        ("&#0;&#xD800;&#9999999;", "\ufffd" * 3),
    ],
)
def test_entities_are_decoded_once(cell, expected):
    assert parse_text(cell) == expected


@pytest.mark.parametrize("cell", ["R&B", "H&M; Zara", "A&copy=1", "Black&notable;", "https://a.example/?a=1&reg=2"])
def test_other_ampersands_are_kept(cell):
    assert parse_text(cell) == cell


@given(st.lists(st.sampled_from(["&", "amp", ";", "#39", "lt", "M"])).map("".join))
def test_escaped_text_round_trips(text):
    assert parse_text(escape_entities(text)) == text
