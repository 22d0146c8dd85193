"""Create the tables of the catalogue, its images and their analyses."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "picture",
        sa.Column("hash", sa.String(), nullable=False),
        sa.Column("problem", sa.String(), nullable=True),
        sa.PrimaryKeyConstraint("hash", name=op.f("pk_picture")),
    )
    op.create_table(
        "retailer",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("approved", sa.Boolean(), nullable=False),
        sa.Column("reports_stock", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_retailer")),
        sa.UniqueConstraint("name", name=op.f("uq_retailer_name")),
    )
    op.create_table(
        "revision",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_revision")),
    )
    op.create_table(
        "garment",
        sa.Column("picture_hash", sa.String(), nullable=False),
        sa.Column("region", sa.Integer(), nullable=False),
        sa.Column("analyser", sa.String(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["picture_hash"], ["picture.hash"], name=op.f("fk_garment_picture_hash"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("picture_hash", "region", "analyser", name=op.f("pk_garment")),
    )
    op.create_table(
        "parse",
        sa.Column("picture_hash", sa.String(), nullable=False),
        sa.Column("parser", sa.String(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["picture_hash"], ["picture.hash"], name=op.f("fk_parse_picture_hash"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("picture_hash", "parser", name=op.f("pk_parse")),
    )
    op.create_table(
        "product",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("retailer_id", sa.Integer(), nullable=False),
        sa.Column("code", sa.String(), nullable=False),
        sa.Column("category", sa.String(), nullable=True),
        sa.Column("region", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["retailer_id"], ["retailer.id"], name=op.f("fk_product_retailer_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_product")),
        sa.UniqueConstraint("retailer_id", "code", name=op.f("uq_product_retailer_id_code")),
    )
    op.create_table(
        "store",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("retailer_id", sa.Integer(), nullable=False),
        sa.Column("code", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("address", sa.String(), nullable=True),
        sa.Column("latitude", sa.Double(), nullable=True),
        sa.Column("longitude", sa.Double(), nullable=True),
        sa.Column("withdrawn", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["retailer_id"], ["retailer.id"], name=op.f("fk_store_retailer_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_store")),
        sa.UniqueConstraint("retailer_id", "code", name=op.f("uq_store_retailer_id_code")),
    )
    op.create_table(
        "colourway",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("product_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["product_id"], ["product.id"], name=op.f("fk_colourway_product_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_colourway")),
        sa.UniqueConstraint("product_id", "name", name=op.f("uq_colourway_product_id_name")),
    )
    op.create_table(
        "showing",
        sa.Column("colourway_id", sa.Integer(), nullable=False),
        sa.Column("picture_hash", sa.String(), nullable=False),
        sa.Column("main", sa.Boolean(), nullable=False),
        sa.Column("source", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["colourway_id"], ["colourway.id"], name=op.f("fk_showing_colourway_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["picture_hash"], ["picture.hash"], name=op.f("fk_showing_picture_hash")),
        sa.PrimaryKeyConstraint("colourway_id", "picture_hash", name=op.f("pk_showing")),
    )
    op.create_index(op.f("ix_showing_picture_hash"), "showing", ["picture_hash"], unique=False)
    op.create_table(
        "variant",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("retailer_id", sa.Integer(), nullable=False),
        sa.Column("colourway_id", sa.Integer(), nullable=False),
        sa.Column("code", sa.String(), nullable=False),
        sa.Column("title", sa.String(), nullable=False),
        sa.Column("link", sa.String(), nullable=True),
        sa.Column("size", sa.String(), nullable=True),
        sa.Column("sold_out", sa.Boolean(), nullable=False),
        sa.Column("withdrawn", sa.Boolean(), nullable=False),
        sa.Column("price", sa.BigInteger(), nullable=True),
        sa.Column("currency", sa.String(), nullable=True),
        sa.Column("sale_price", sa.BigInteger(), nullable=True),
        sa.Column("sale_starts", sa.DateTime(), nullable=True),
        sa.Column("sale_ends", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(
            ["colourway_id"], ["colourway.id"], name=op.f("fk_variant_colourway_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["retailer_id"], ["retailer.id"], name=op.f("fk_variant_retailer_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_variant")),
        sa.UniqueConstraint("retailer_id", "code", name=op.f("uq_variant_retailer_id_code")),
    )
    op.create_index(op.f("ix_variant_colourway_id"), "variant", ["colourway_id"], unique=False)
    op.create_table(
        "offer",
        sa.Column("variant_id", sa.Integer(), nullable=False),
        sa.Column("store_id", sa.Integer(), nullable=False),
        sa.Column("availability", sa.String(length=32), nullable=False),
        sa.Column("quantity", sa.Integer(), nullable=True),
        sa.Column("confirmed_at", sa.DateTime(), nullable=False),
        sa.Column("price", sa.BigInteger(), nullable=True),
        sa.Column("currency", sa.String(), nullable=True),
        sa.Column("sale_price", sa.BigInteger(), nullable=True),
        sa.Column("sale_starts", sa.DateTime(), nullable=True),
        sa.Column("sale_ends", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(["store_id"], ["store.id"], name=op.f("fk_offer_store_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["variant_id"], ["variant.id"], name=op.f("fk_offer_variant_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("variant_id", "store_id", name=op.f("pk_offer")),
    )
    op.create_index(op.f("ix_offer_store_id"), "offer", ["store_id"], unique=False)

    op.execute("INSERT INTO revision (id, number) VALUES (1, 0)")
