"""Shopify's product CSV, with the legacy or the current headers.

Rows with the same handle form a product, whose first titled row has the product-level values.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import quote

from indexer.feeds.columns import ColumnSchema
from indexer.feeds.errors import ExcludedRowError, RowError
from indexer.feeds.fields.availability import parse_quantity
from indexer.feeds.fields.category import build_category_path
from indexer.feeds.fields.images import ProductGallery
from indexer.feeds.fields.labels import LABEL_COLUMNS, LabelParser
from indexer.feeds.fields.stock import build_stock
from indexer.feeds.fields.text import decode_entities, normalize_text, parse_boolean, parse_text
from indexer.feeds.fields.variant_options import OptionParser
from indexer.feeds.formats.merchant import create_price_parser
from indexer.feeds.table import KeyedCells, Table
from indexer.feeds.types import Cells, Feed, ParseOptions, ProductRow
from search.vocabulary import find_colours

OPTION_PREFIXES = ("option1", "option2", "option3")
OPTION_NAME_COLUMNS = [f"{prefix}_name" for prefix in OPTION_PREFIXES]
OPTION_VALUE_COLUMNS = [f"{prefix}_value" for prefix in OPTION_PREFIXES]
DEFAULT_OPTION_VALUE = "Default Title"
"""Shopify's placeholder for a product without options."""
EXCLUDED_STATUSES = ("draft", "archived", "unlisted")
VARIANT_COLUMNS = {
    "handle": ("url_handle",),
    "title": (),
    "sku": ("variant_sku",),
    **{f"{prefix}_{suffix}": () for prefix in OPTION_PREFIXES for suffix in ("name", "value")},
}
GOOGLE_SHOPPING_FALLBACKS = {"gender": "google_shopping_gender", "age_group": "google_shopping_age_group"}
SCHEMA = ColumnSchema(
    aliases={
        **VARIANT_COLUMNS,
        "image_src": ("product_image_url",),
        "variant_image": ("variant_image_url",),
        "price": ("variant_price",),
        "compare_at_price": ("variant_compare_at_price",),
        "inventory_tracker": ("variant_inventory_tracker",),
        "inventory_quantity": ("variant_inventory_qty",),
        "product_category": (),
        "google_product_category": ("google_shopping_google_product_category",),
        **LABEL_COLUMNS,
        "brand": ("vendor",),
        "gender": ("product.metafields.shopify.target-gender", "product.metafields.custom.gender"),
        "age_group": ("product.metafields.shopify.age-group",),
        **dict.fromkeys(GOOGLE_SHOPPING_FALLBACKS.values(), ()),
        "color": ("product.metafields.shopify.color-pattern", "google_shopping_color"),
        "size_system": ("google_shopping_size_system",),
        "type": (),
        "status": (),
        "published": ("published_on_online_store",),
        "gift_card": (),
    },
    required=[["handle"], ["title"], ["image_src"]],
    repeatable=(*LABEL_COLUMNS, "color"),
)

OptionValues = tuple[str, ...]


@dataclass
class _ShopifyProduct:
    """The product-level data in the rows of one handle."""

    title_row: Cells = field(default_factory=dict)
    image_links: list[str] = field(default_factory=list)
    variant_images: list[tuple[OptionValues, str]] = field(default_factory=list)
    option_values: list[OptionValues] = field(default_factory=list)

    def pair_options(self, values: OptionValues) -> list[tuple[str, str]]:
        """Pair the option names of the title row with a variant's values."""
        return [
            (decode_entities(self.title_row.get(name_column, "")), decode_entities(value))
            for name_column, value in zip(OPTION_NAME_COLUMNS, values, strict=True)
            if value and value != DEFAULT_OPTION_VALUE
        ]

    def build_gallery(self, option_parser: OptionParser, options: ParseOptions) -> ProductGallery:
        variant_images = (
            (option_parser.parse_options(self.pair_options(values)).colour, options.resolve_image_source(link))
            for values, link in self.variant_images
        )
        return ProductGallery([options.resolve_image_source(link) for link in self.image_links], variant_images)

    @cached_property
    def label_cells(self) -> Cells:
        """The title row's label columns, with Google Shopping's in place of empty metafields."""
        cells = {column: self.title_row[column] for column in LABEL_COLUMNS if column in self.title_row}
        for column, fallback_column in GOOGLE_SHOPPING_FALLBACKS.items():
            if fallback_column in self.title_row and not cells.get(column):
                cells[column] = self.title_row[fallback_column]
        return cells

    @cached_property
    def category(self) -> str | None:
        fallback_columns = () if self.title_row.get("product_category") else ("google_product_category",)
        return build_category_path(self.title_row, *fallback_columns, "product_category", "type")

    @cached_property
    def metafield_colour(self) -> str:
        """The metafield's colour if it lists just one. It also lists patterns, and the colours of all variants."""
        values = [value for value in self.title_row.get("color", "").split(";") if find_colours(value)]
        return parse_text(values[0].replace("-", " ")).capitalize() if len(values) == 1 else ""

    def find_exclusion_reason(self, options: ParseOptions) -> str | None:
        if parse_boolean(self.title_row.get("gift_card", ""), "Gift card", default=False):
            return "a gift card"
        status = self.title_row.get("status", "").casefold()
        if status in EXCLUDED_STATUSES:
            return status
        if status not in ("", "active"):
            raise RowError(
                f"Its Status is {self.title_row['status']!r}. Write one of active, {', '.join(EXCLUDED_STATUSES)}."
            )
        is_published = parse_boolean(self.title_row.get("published", ""), "Published", default=True)
        return None if is_published or options.include_unpublished else "not published in the web shop"


def parse_products(table: Table, options: ParseOptions) -> Feed[ProductRow]:
    products = _group_by_handle(table)
    price_parser = create_price_parser(table, options, "price", "compare_at_price")
    label_parser = LabelParser(table.collect_values)
    option_parser = OptionParser(
        (
            pair
            for product in products.values()
            for values in product.option_values
            for pair in product.pair_options(values)
        ),
        options.option_roles,
    )
    galleries = {handle: product.build_gallery(option_parser, options) for handle, product in products.items()}

    def split_row(cells: Cells) -> list[KeyedCells]:
        external_id = build_variant_id(cells)
        is_image_only = not any(cells.get(column) for column in ("title", "option1_value", "price"))
        return [] if is_image_only else [((external_id,), cells)]

    def parse_record(cells: Cells) -> ProductRow:
        handle = cells["handle"]
        product = products[handle]
        if not product.title_row:
            raise RowError("No valid row with its handle has a title.")
        if reason := product.find_exclusion_reason(options):
            raise ExcludedRowError(handle, reason)

        colour, size = option_parser.parse_options(product.pair_options(_get_option_values(cells)))
        has_options = "option1_name" in cells
        fields = options.build_link_field(f"/products/{quote(handle)}")
        if has_options:
            fields["size"] = size
        if "sku" in cells:
            fields["sku"] = parse_sku(cells) or None
        if "size_system" in cells:
            fields["size_system"] = parse_text(cells["size_system"] or product.title_row["size_system"]) or None
        if "price" in cells and "compare_at_price" in cells:
            fields |= price_parser.parse_compare_at_prices(cells["price"], cells["compare_at_price"])
        elif "price" in cells:
            fields |= price_parser.parse_prices({"price": cells["price"]})
        quantity = parse_quantity(cells.get("inventory_quantity", "")) if cells.get("inventory_tracker") else None
        if "inventory_quantity" in cells:
            fields["sold_out"] = quantity == 0
        images = galleries[handle].get_images(colour)
        return ProductRow(
            build_variant_id(cells),
            images.main,
            images.additional,
            title=parse_text(product.title_row["title"]),
            group_id=handle,
            colour=colour or product.metafield_colour or ("" if has_options else None),
            category=product.category,
            labels=label_parser.parse_labels(product.label_cells),
            fields=fields,
            stock=build_stock(quantity),
        )

    feed = table.parse_records(split_row, parse_record, key_name="handle and options")
    feed.add_findings(price_parser.notes, price_parser.questions, option_parser.questions)
    feed.is_web_shop = True
    return feed


def build_variant_id(cells: Cells) -> str:
    """Return an external id like `aria/Red/S` from the handle and the option values, because SKUs are optional."""
    if not cells["handle"]:
        raise RowError("It has no handle.")
    values = map(normalize_text, _get_option_values(cells))
    return "/".join([cells["handle"], *(value for value in values if value and value != DEFAULT_OPTION_VALUE)])


def parse_sku(cells: Cells) -> str:
    """Return the SKU without the apostrophe that marks it as text for spreadsheets."""
    return cells.get("sku", "").removeprefix("'")


def _get_option_values(cells: Cells) -> OptionValues:
    return tuple([cells.get(column, "") for column in OPTION_VALUE_COLUMNS])


def _group_by_handle(table: Table) -> dict[str, _ShopifyProduct]:
    products: dict[str, _ShopifyProduct] = defaultdict(_ShopifyProduct)
    for cells in table.iter_well_formed_rows():
        product = products[cells["handle"]]
        if cells["title"] and not product.title_row:
            product.title_row = cells
        if cells["image_src"]:
            product.image_links.append(cells["image_src"])
        values = _get_option_values(cells)
        product.option_values.append(values)
        if cells.get("variant_image"):
            product.variant_images.append((values, cells["variant_image"]))
    return products
