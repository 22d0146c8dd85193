"""The colour, the size and the labels in WooCommerce's attributes, each of which may list several values."""

import re
from collections.abc import Container, Iterable, Mapping
from functools import cache
from itertools import islice, product
from typing import NamedTuple

from indexer.feeds.columns import normalize_header
from indexer.feeds.fields.labels import LABEL_COLUMNS
from indexer.feeds.fields.text import decode_entities
from indexer.feeds.fields.variant_options import OptionParser, VariantOptions
from indexer.feeds.formats.woocommerce_columns import ATTRIBUTE_COLUMNS
from indexer.feeds.questions import Question
from indexer.feeds.types import Cells

MAX_SIZE_COMBINATIONS = 1000
"""More give a label that exceeds its length limit anyway."""
LIST_SEPARATOR_REGEX = re.compile(r"(?<!\\),")
LABEL_COLUMN_BY_NAME = {
    normalize_header(name): column for column, aliases in LABEL_COLUMNS.items() for name in (column, *aliases)
}


class _Attribute(NamedTuple):
    name: str
    values: tuple[str, ...]


class AttributeParser:
    """Parses the attributes of one file. Read `questions` after the last row."""

    def __init__(self, columns: Container[str], rows: Iterable[Cells], option_roles: Mapping[str, str]) -> None:
        self._columns = [pair for pair in ATTRIBUTE_COLUMNS.values() if pair[1] in columns]
        self.has_attributes = bool(self._columns)
        self._parse_attribute = cache(_parse_attribute)
        self._parse_options = cache(self._combine_values)
        attributes = dict.fromkeys(attribute for cells in rows for attribute in self._list_attributes(cells))
        self._label_columns = {name: column for name, _ in attributes if (column := _find_label_column(name))}
        self._option_parser = OptionParser(
            ((name, value) for name, values in attributes for value in values), option_roles
        )

    @property
    def questions(self) -> list[Question]:
        return self._option_parser.questions

    def parse_options(self, cells: Cells, parent: Cells) -> VariantOptions:
        """Return a row's colour and size. A variation that leaves an attribute blank has all of its parent's values."""
        attributes_by_name: dict[str, _Attribute] = {}
        for attribute in (*self._list_attributes(cells), *self._list_attributes(parent)):
            attributes_by_name.setdefault(attribute.name.casefold(), attribute)
        return self._parse_options(tuple(attributes_by_name.values()))

    def fill_label_cells(self, cells: Cells) -> Cells:
        """Return `cells` with attributes such as "Gender" as columns. One that any row has is a column of every row."""
        if not self._label_columns:
            return cells
        filled_cells = dict.fromkeys(self._label_columns.values(), "") | cells
        for name, values in self._list_attributes(cells):
            if (column := self._label_columns.get(name)) and not filled_cells[column]:
                filled_cells[column] = ", ".join(values)
        return filled_cells

    def _list_attributes(self, cells: Cells) -> list[_Attribute]:
        attributes = (self._parse_attribute(cells.get(name, ""), cells[values]) for name, values in self._columns)
        return [attribute for attribute in attributes if attribute.values]

    def _combine_values(self, attributes: tuple[_Attribute, ...]) -> VariantOptions:
        """Give several sizes as one list label, such as `S, M, L`. Several colours specify none."""
        names = [attribute.name for attribute in attributes]

        def parse_values(values: Iterable[str]) -> VariantOptions:
            return self._option_parser.parse_options(zip(names, values, strict=True))

        first_values = [attribute.values[0] for attribute in attributes]
        first_options = parse_values(first_values)
        colour = first_options.colour
        size_choices = []
        for index, attribute in enumerate(attributes):
            # An attribute's role shows in what its last value changes.
            changed = parse_values([*first_values[:index], attribute.values[-1], *first_values[index + 1 :]])
            if changed.colour != first_options.colour:
                colour = ""
            size_choices.append(attribute.values if changed.size != first_options.size else attribute.values[:1])
        sizes = (parse_values(values).size for values in islice(product(*size_choices), MAX_SIZE_COMBINATIONS))
        return VariantOptions(colour, ", ".join(dict.fromkeys(filter(None, sizes))) or None)


def split_list(cell: str) -> list[str]:
    """Split a comma-separated list, in which a backslash escapes a comma."""
    return [value.strip().replace("\\,", ",") for value in LIST_SEPARATOR_REGEX.split(cell) if value.strip()]


def _find_label_column(attribute_name: str) -> str | None:
    return LABEL_COLUMN_BY_NAME.get(normalize_header(attribute_name.removeprefix("pa_")))


def _parse_attribute(name: str, values: str) -> _Attribute:
    return _Attribute(decode_entities(name), tuple(dict.fromkeys(map(decode_entities, split_list(values)))))
