"""Werkzeug URL converters."""

from werkzeug.routing import IntegerConverter

ID_PATTERN = "[0-9]{1,9}"
"""At most nine digits, so that the value fits a 32-bit integer column."""


class IdConverter(IntegerConverter):
    """Matches a database row id."""

    regex = ID_PATTERN
