"""Add a product's brand, audience and tags, and classify the stored products by their category and title."""

import sqlalchemy as sa
from alembic import op

from search.catalogue.tables import generate_inventory_version
from search.vocabulary import ProductLabels, classify_product, expand_google_category

revision = "0009"
down_revision = "0008"

BATCH_SIZE = 2000
SELECT_PRODUCTS = sa.text("""
    SELECT product.id, category, region, first_variant.title, first_variant.is_manual
    FROM product LEFT JOIN variant AS first_variant ON first_variant.id = (
        SELECT variant.id FROM colourway JOIN variant ON variant.colourway_id = colourway.id
        WHERE colourway.product_id = product.id ORDER BY variant.withdrawn, variant.id LIMIT 1
    )
    WHERE product.id > :last_id ORDER BY product.id LIMIT :batch_size
""")
UPDATE_PRODUCT = sa.text("""
    UPDATE product
    SET department = :department, garment_category = :garment_category, region = :region, title_colour = :title_colour
    WHERE id = :id
""")
INVALIDATE_INVENTORIES = sa.text("UPDATE retailer SET inventory_version = :version")
REQUEST_INDEX_BUILD = sa.text("UPDATE catalogue_version SET products_version = products_version + 1")


def upgrade() -> None:
    for column_name in ("brand", "gender", "age_group", "tags", "title_colour"):
        op.add_column("product", sa.Column(column_name, sa.String()))
    for column_name in ("department", "garment_category"):
        op.add_column("product", sa.Column(column_name, sa.Integer(), server_default="0", nullable=False))

    connection = op.get_bind()
    last_id = 0
    has_new_regions = False
    while rows := connection.execute(SELECT_PRODUCTS, {"last_id": last_id, "batch_size": BATCH_SIZE}).all():
        updates = []
        for product_id, category, stored_region, title, is_manual in rows:
            first_level, separator, other_levels = (category or "").partition(" > ")
            labels = ProductLabels(expand_google_category(first_level) + separator + other_levels)
            columns = classify_product(title or "", labels, is_manual=bool(is_manual)).to_columns()
            columns["region"] = columns["region"] or stored_region
            has_new_regions |= columns["region"] != stored_region
            updates.append({"id": product_id, **columns})
        connection.execute(UPDATE_PRODUCT, updates)
        last_id = rows[-1].id
    if has_new_regions:  # Index rows and cached inventories are keyed by their product's region.
        connection.execute(INVALIDATE_INVENTORIES, {"version": generate_inventory_version()})
        connection.execute(REQUEST_INDEX_BUILD)
