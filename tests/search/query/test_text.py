import pytest

from search.errors import QueryError
from search.query.text import parse_text_query


@pytest.mark.parametrize(
    ("text", "expected_colour", "expected_attributes"),
    [
        ("green linen shirt", "green", ("shirt", None, None)),
        ("in RED", "red", (None, None, None)),
        ("light blue long-sleeved T-shirt", "light blue", ("t-shirt", None, "long")),
        ("navy blue polka dot shirt dress with cap sleeves", "navy", ("dress", "spot", "cap")),
        ("gray boot cut jeans", "grey", ("trousers", None, None)),
        ("not in red but blue, without stripes", "blue", (None, None, None)),
        ("tailored", None, (None, None, None)),
    ],
)
def test_parser_extracts_colour_and_attributes(text, expected_colour, expected_attributes):
    parsed = parse_text_query(text)
    assert (parsed.colour, parsed.attributes[:3]) == (expected_colour, expected_attributes)


@pytest.mark.parametrize(
    ("text", "expected_text"),
    [
        ("dress, not navy blue", "dress"),
        ("dress, not dark red", "dress"),
        ("a dress without polka dots", "a dress"),
        ("dress with no long sleeves", "dress with"),
        ("dress, not red or blue", "dress"),
        ("dress that isn’t too pink", "dress that"),
        ("non-striped shirt", "shirt"),
        ("any colour but black", "any colour"),
        ("no-iron shirt", "no-iron shirt"),
        ("not red but blue", "but blue"),
        ("dress without sleeves", "dress sleeveless"),
    ],
)
def test_parser_removes_whole_negated_phrases(text, expected_text):
    assert parse_text_query(text).text == expected_text


@pytest.mark.parametrize("text", ["?!", "not red", "no stripes, no dots."])
def test_parser_rejects_text_with_only_negations_or_punctuation(text):
    with pytest.raises(QueryError, match="what you do want") as raised:
        parse_text_query(text)
    assert raised.value.code == "invalid_text"
