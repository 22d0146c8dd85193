"""WooCommerce's product CSV. A variation inherits the values that it lacks from its parent, a variable product."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from indexer.feeds.errors import ExcludedRowError, RowError
from indexer.feeds.fields.availability import parse_availability, parse_quantity, reconcile_availability
from indexer.feeds.fields.category import merge_category_paths
from indexer.feeds.fields.dates import parse_period
from indexer.feeds.fields.images import ProductGallery, parse_image_sources
from indexer.feeds.fields.labels import LabelParser
from indexer.feeds.fields.prices import PriceParser
from indexer.feeds.fields.text import normalize_text, parse_boolean, parse_text
from indexer.feeds.formats.merchant import create_price_parser
from indexer.feeds.formats.woocommerce_attributes import AttributeParser, split_list
from indexer.feeds.table import KeyedCells, Table
from indexer.feeds.types import Cells, Feed, ParseOptions, ProductRow, RowIssue
from search.catalogue.tables import Availability

DRAFT_VALUES = ("-1", "2")
"""The values of the `published` column that mean a draft."""


def parse_products(table: Table, options: ParseOptions) -> Feed[ProductRow]:
    price_parser = create_price_parser(table, options, "regular_price", "sale_price")
    rows = list(table.iter_well_formed_rows())
    attribute_parser = AttributeParser(table.column_indices, rows, options.option_roles)
    label_parser = LabelParser(table.collect_values)
    stored_ids = options.load_stored_skus()
    get_external_id = _create_id_resolver(rows, stored_ids if "id" in table.column_indices else {})
    variable_rows = [cells for cells in rows if _is_variable_product(cells)]
    # A variation refers to its parent as `id:123` or by SKU. A bare ID comes from an edited file, and yields to a SKU.
    parents = {cells.get("id", ""): cells for cells in variable_rows if not cells.get("sku")}
    parents |= {reference: cells for cells in variable_rows for reference in (cells.get("sku", ""), _tag_id(cells))}
    parents.pop("", None)
    childless_ids = set(map(get_external_id, variable_rows))
    galleries = _build_galleries(rows, parents, attribute_parser, options)
    del rows  # Frees their memory for the records.

    def get_parent(cells: Cells) -> Cells:
        """Return the parent's row, or the row itself if it has no parent in the file."""
        return parents.get(cells.get("parent", ""), cells)

    def split_row(cells: Cells) -> list[KeyedCells]:
        external_id = get_external_id(cells)
        if not external_id:
            raise RowError("It has neither an ID nor a SKU.")
        if _is_variable_product(cells):
            return []
        childless_ids.discard(get_external_id(get_parent(cells)))
        return [((external_id,), cells)]

    def parse_record(cells: Cells) -> ProductRow:
        parent = get_parent(cells)
        if reason := _find_exclusion_reason(cells, options) or _find_exclusion_reason(parent, options):
            raise ExcludedRowError(get_external_id(cells), reason)
        if parent is cells and "variation" in cells["type"].casefold():
            raise RowError("Its parent isn't in the file. Export variable products with their variations.")
        if not parent["name"]:
            raise RowError("It has no name.")

        colour, size = attribute_parser.parse_options(cells, parent)
        if parent is cells:
            gallery = ProductGallery(parse_image_sources(cells["images"], options), variant_images=())
        else:
            gallery = galleries[_get_row_key(parent)]
        images = gallery.get_images(colour)
        stock = _parse_stock(cells, parent)
        fields: dict[str, object] = {"size": size} if attribute_parser.has_attributes else {}
        fields |= _parse_variant_fields(cells, parent, price_parser, options)
        if "in_stock" in cells or "stock" in cells:
            fields["sold_out"] = stock is not None and stock["availability"] == Availability.OUT_OF_STOCK
        return ProductRow(
            get_external_id(cells),
            images.main,
            images.additional,
            title=parse_text(parent["name"]),
            group_id=get_external_id(parent),
            colour=colour if attribute_parser.has_attributes else None,
            category=merge_category_paths(tuple(split_list(parent.get("categories", "")))),
            labels=label_parser.parse_labels(attribute_parser.fill_label_cells(parent)),
            fields=fields,
            stock=stock,
        )

    feed = table.parse_records(split_row, parse_record, key_name="SKU")
    # A simple product that has become variable must not keep its former variant.
    group_ids = {row.group_id for _, row in feed.records}
    feed.excluded_ids |= {key for key in stored_ids if key in group_ids and (key,) not in feed.keys}
    for external_id in sorted(childless_ids):
        feed.notes.append(RowIssue(normalize_text(external_id), "Left out, since it has no variations."))
    feed.add_findings(price_parser.notes, price_parser.questions, attribute_parser.questions)
    feed.is_web_shop = True
    return feed


def _create_id_resolver(rows: Iterable[Cells], stored_ids: Mapping[str, str | None]) -> Callable[[Cells], str]:
    """Return a function from a row to its external id: its SKU, or else its ID.

    One product's SKU can be another's ID. Then the stored product, or else the first in the file, keeps that external
    id, and the other gets `id:123`. `stored_ids` has each stored variant's `sku`, which is its ID.
    """
    # Whether each numeric external id is its owner's ID, as opposed to its SKU.
    is_taken_as_id = {
        external_id: stored_id == external_id
        for external_id, stored_id in stored_ids.items()
        if external_id.isdecimal() and stored_id and stored_id.isdecimal()
    }
    for cells in rows:
        if (preferred_id := _get_preferred_id(cells)).isdecimal() and _tag_id(cells) not in stored_ids:
            is_taken_as_id.setdefault(preferred_id, preferred_id == cells.get("id"))

    def get_external_id(cells: Cells) -> str:
        preferred_id = _get_preferred_id(cells)
        if not (preferred_id.isdecimal() and cells.get("id")):
            return preferred_id
        is_id = preferred_id == cells["id"]
        is_taken = is_taken_as_id.get(preferred_id, is_id) != is_id
        return _tag_id(cells) if is_taken or _tag_id(cells) in stored_ids else preferred_id

    return get_external_id


def _get_preferred_id(cells: Cells) -> str:
    return cells.get("sku") or cells.get("id", "")


def _tag_id(cells: Cells) -> str:
    return f"id:{cells.get('id')}"


def _get_row_key(cells: Cells) -> tuple[str, str]:
    return cells.get("id", ""), cells.get("sku", "")


def _parse_variant_fields(
    cells: Cells, parent: Cells, price_parser: PriceParser, options: ParseOptions
) -> dict[str, object]:
    fields: dict[str, object] = {}
    if "id" in cells:
        fields["sku"] = cells["id"] or None  # The SKU is the external id, so this lets a stock file use the ID too.
    if parent.get("id", "").isdecimal():
        fields |= options.build_link_field(f"/?post_type=product&p={parent['id']}")
    if "regular_price" in cells and "sale_price" in cells:
        fields |= price_parser.parse_prices({"price": cells["regular_price"], "sale_price": cells["sale_price"]})
        fields["sale_starts"], fields["sale_ends"] = parse_period(
            cells.get("date_sale_price_starts", ""), cells.get("date_sale_price_ends", ""), options.time_zone
        )
    elif "regular_price" in cells:
        fields |= price_parser.parse_prices({"price": cells["regular_price"]})
    return fields


def _parse_stock(cells: Cells, parent: Cells) -> dict[str, object] | None:
    """Return the stock that a row states. With backorders, a product is "in stock" at a quantity of 0 or less."""
    reported = parse_availability(cells.get("in_stock", "").removesuffix(".0"))
    is_shared = cells.get("stock", "").casefold() == "parent"
    quantity = parse_quantity((parent if is_shared else cells).get("stock", ""))
    if quantity is None and reported is None:
        return None
    if quantity is not None and reported == Availability.IN_STOCK:
        reported = None  # The quantity tells limited stock from ample stock.
    # A parent's quantity is the total of all its variations, so it isn't this one's.
    return {"availability": reconcile_availability(reported, quantity), "quantity": None if is_shared else quantity}


def _build_galleries(
    rows: Iterable[Cells], parents: Mapping[str, Cells], attribute_parser: AttributeParser, options: ParseOptions
) -> dict[tuple[str, str], ProductGallery]:
    """Return the gallery of each variable product, by `_get_row_key`."""
    variant_images: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
    for cells in rows:
        if cells["images"] and (parent := parents.get(cells.get("parent", ""))):
            colour = attribute_parser.parse_options(cells, parent).colour
            sources = parse_image_sources(cells["images"], options)
            variant_images[_get_row_key(parent)] += [(colour, source) for source in sources]
    parents_by_key = {_get_row_key(parent): parent for parent in parents.values()}
    return {
        key: ProductGallery(parse_image_sources(parent["images"], options), variant_images[key])
        for key, parent in parents_by_key.items()
    }


def _is_variable_product(cells: Cells) -> bool:
    return "variable" in cells["type"].casefold()


def _find_exclusion_reason(cells: Cells, options: ParseOptions) -> str | None:
    if match := re.search("virtual|grouped|external", cells["type"].casefold()):
        return f"{match[0]}, and so not stocked in a store"
    published = cells.get("published", "").removesuffix(".0")
    if published in DRAFT_VALUES:
        return "a draft"
    is_published = parse_boolean(published, "Published", default=True)
    is_visible = is_published and cells.get("visibility_in_catalog", "").casefold() != "hidden"
    return None if is_visible or options.include_unpublished else "not published in the web shop"
