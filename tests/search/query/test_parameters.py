import math

import pytest

from models.geometry import Box
from search.errors import QueryError
from search.query.parameters import SearchQuery


@pytest.mark.parametrize(
    ("fields", "expected_message", "expected_code"),
    [
        ({"text": "x" * 301}, "301 characters, and the maximum is 300", "invalid_text"),
        ({"text": "red", "method": "words"}, "method or the text", "invalid_text"),
        ({"garment_index": -1}, "garment number must be 0 or more, not -1", "invalid_query"),
        ({"garment_index": 0, "box": Box(0, 0, 1, 1)}, "not both", "invalid_query"),
        ({"radius_km": 0}, "radius must be more than 0 km, not 0", "invalid_query"),
        ({"radius_km": math.nan}, "radius must be more than 0 km, not nan", "invalid_query"),
        ({"limit": 1001}, "limit must be between 1 and 1000, not 1001", "invalid_query"),
        ({"max_stores": 0}, "number of stores must be between 1 and 50, not 0", "invalid_query"),
        ({"distance_weight": 1.5}, "distance weight must be between 0 and 1, not 1.5", "invalid_query"),
        ({"method": "magic"}, "method must be fused or words, not 'magic'", "invalid_query"),
        ({"currency": "euros"}, "three-letter code", "invalid_query"),
        ({"min_price": -1}, "minimum price must be 0 or more, not -1", "invalid_query"),
        ({"max_price": math.nan}, "maximum price must be 0 or more, not nan", "invalid_query"),
        ({"min_price": 9, "max_price": 5}, "minimum price (9) is above the maximum price (5)", "invalid_query"),
    ],
)
def test_invalid_parameter_is_named_in_error(fields, expected_message, expected_code):
    with pytest.raises(QueryError) as raised:
        SearchQuery(**fields)
    assert expected_message in str(raised.value)
    assert raised.value.code == expected_code


def test_blank_fields_are_unset_and_currency_is_upper_cased():
    assert SearchQuery(size=" ", colour="", text="\t", currency=" ") == SearchQuery()
    assert SearchQuery(currency=" eur ").currency == "EUR"
