"""Rename tables and columns to standard terms, along with their constraints, indexes and sequences.

No table is copied. The only step whose duration grows with the catalogue is rebuilding one index on SQLite.
"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

TABLE_RENAMES = {
    "geocoded": "geocoding_result",
    "parse": "segmentation",
    "picture": "image",
    "revision": "catalogue_version",
    "showing": "colourway_image",
    "tally": "store_event_count",
}

# The next two are keyed by the new table name.
COLUMN_RENAMES = {
    "account": {"stamp": "session_token"},
    "api_key": {"ending": "suffix"},
    "catalogue_version": {"number": "version", "products": "products_version"},
    "colourway_image": {"picture_hash": "image_hash", "main": "is_main"},
    "garment": {"picture_hash": "image_hash", "analyser": "analyser_fingerprint"},
    "geocoding_result": {"asked_at": "requested_at"},
    "image": {"problem": "decode_error"},
    "product": {"code": "external_id"},
    "retailer": {"stamp": "inventory_version", "locations": "location_store_codes"},
    "segmentation": {"picture_hash": "image_hash", "parser": "segmenter_fingerprint"},
    "store_event_count": {"number": "event_count"},
    "variant": {"code": "external_id", "by_hand": "is_manual"},
}
CONSTRAINT_RENAMES = {
    "account": {"uq_account_stamp": "uq_account_session_token"},
    "catalogue_version": {"pk_revision": "pk_catalogue_version"},
    "colourway_image": {
        "pk_showing": "pk_colourway_image",
        "fk_showing_colourway_id": "fk_colourway_image_colourway_id",
        "fk_showing_picture_hash": "fk_colourway_image_image_hash",
    },
    "garment": {"fk_garment_picture_hash": "fk_garment_image_hash"},
    "geocoding_result": {"pk_geocoded": "pk_geocoding_result"},
    "image": {"pk_picture": "pk_image"},
    "product": {"uq_product_retailer_id_code": "uq_product_retailer_id_external_id"},
    "segmentation": {"pk_parse": "pk_segmentation", "fk_parse_picture_hash": "fk_segmentation_image_hash"},
    "store_event_count": {"pk_tally": "pk_store_event_count", "fk_tally_store_id": "fk_store_event_count_store_id"},
    "variant": {"uq_variant_retailer_id_code": "uq_variant_retailer_id_external_id"},
}


def upgrade() -> None:
    for old_name, new_name in TABLE_RENAMES.items():
        op.rename_table(old_name, new_name)
    for table_name, renames in COLUMN_RENAMES.items():
        for old_name, new_name in renames.items():
            op.alter_column(table_name, old_name, new_column_name=new_name)

    if op.get_bind().dialect.name == "sqlite":
        # SQLite cannot rename an index.
        op.drop_index("ix_showing_picture_hash")
        op.create_index("ix_colourway_image_image_hash", "colourway_image", ["image_hash"])
        _rename_sqlite_constraints()
    else:
        op.execute("ALTER INDEX ix_showing_picture_hash RENAME TO ix_colourway_image_image_hash")
        op.execute("ALTER SEQUENCE revision_id_seq RENAME TO catalogue_version_id_seq")
        _rename_postgresql_constraints()


def _rename_postgresql_constraints() -> None:
    for table_name, renames in CONSTRAINT_RENAMES.items():
        for old_name, new_name in renames.items():
            op.execute(f"ALTER TABLE {table_name} RENAME CONSTRAINT {old_name} TO {new_name}")


def _rename_sqlite_constraints() -> None:
    """Edit the names in the stored CREATE TABLE statements.

    SQLite has no RENAME CONSTRAINT, and recreating the tables would copy every stored analysis. Its ALTER TABLE
    documentation allows editing the schema table for changes that, like this one, do not affect the stored rows.
    """
    statement = sa.text("UPDATE sqlite_master SET sql = replace(sql, :old, :new) WHERE type = 'table' AND name = :name")
    parameters = [
        {"name": table_name, "old": f"CONSTRAINT {old_name} ", "new": f"CONSTRAINT {new_name} "}
        for table_name, renames in CONSTRAINT_RENAMES.items()
        for old_name, new_name in renames.items()
    ]
    op.execute("PRAGMA writable_schema = ON")
    try:
        op.get_bind().execute(statement, parameters)
    except sa.exc.OperationalError as error:
        # SQLite builds that run in defensive mode ignore the pragma. The constraints work under either name.
        if "may not be modified" not in str(error.orig):
            raise
    finally:
        op.execute("PRAGMA writable_schema = OFF")
