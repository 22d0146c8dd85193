"""Replace `retailer.reports_stock` with numbered full stock lists, so that shoppers see what they saw before.

It also adds what undoes a manual sold-out mark, the stock that waits for a store, and a retailer's former names.
No table is copied.
"""

from datetime import datetime

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

REPORTING_RETAILER_IDS = "SELECT id FROM retailer WHERE reports_stock"
NEVER_CONFIRMED_AT = datetime(1970, 1, 1)


def upgrade() -> None:
    op.add_column("retailer", sa.Column("former_names", sa.JSON(), server_default="[]", nullable=False))
    op.add_column("offer", sa.Column("previous_availability", sa.String(32)))
    op.add_column("offer", sa.Column("previous_quantity", sa.Integer()))
    op.add_column("offer", sa.Column("previous_confirmed_at", sa.DateTime()))
    op.add_column("offer", sa.Column("is_product_mark", sa.Boolean()))
    op.create_table(
        "pending_offer",
        sa.Column("variant_id", sa.Integer(), nullable=False),
        sa.Column("store_code", sa.String(), nullable=False),
        sa.Column("availability", sa.String(32), nullable=False),
        sa.Column("quantity", sa.Integer()),
        sa.Column("confirmed_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["variant_id"], ["variant.id"], name="fk_pending_offer_variant_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("variant_id", "store_code", name="pk_pending_offer"),
    )
    _convert_reporting_retailers()
    _convert_other_retailers()
    op.execute("ALTER TABLE retailer DROP COLUMN reports_stock")
    for table_name in ("variant", "offer"):
        for column_name in ("price", "sale_price"):
            op.execute(f"UPDATE {table_name} SET {column_name} = NULL WHERE {column_name} = 0")


def _convert_reporting_retailers() -> None:
    """Record a full list for all the stores and variants of each retailer that reports stock."""
    op.execute(f"UPDATE store SET last_full_list = 1 WHERE retailer_id IN ({REPORTING_RETAILER_IDS})")
    op.execute(f"UPDATE variant SET first_full_list = 1 WHERE retailer_id IN ({REPORTING_RETAILER_IDS})")
    # The flag had no effect for these retailers, but would now hide a stale offer.
    op.execute(f"""
        UPDATE variant SET sold_out = false
        WHERE sold_out AND retailer_id IN ({REPORTING_RETAILER_IDS})
        AND EXISTS (SELECT 1 FROM offer WHERE variant_id = variant.id AND availability != 'OUT_OF_STOCK')
    """)


def _convert_other_retailers() -> None:
    # A variant with any offer was hidden at each store where it had none.
    op.execute(f"""
        UPDATE variant SET first_full_list = 0
        WHERE retailer_id NOT IN ({REPORTING_RETAILER_IDS})
        AND (SELECT count(*) FROM offer WHERE variant_id = variant.id)
            BETWEEN 1 AND (SELECT count(*) - 1 FROM store WHERE retailer_id = variant.retailer_id)
    """)
    # The sold-out flag overrode every offer, and now overrides only a stale one. Unknown offers were placeholders.
    statement = sa.text(f"""
        UPDATE offer SET availability = 'UNKNOWN', confirmed_at = :confirmed_at
        WHERE store_id IN (SELECT id FROM store WHERE retailer_id NOT IN ({REPORTING_RETAILER_IDS}))
        AND availability != 'OUT_OF_STOCK'
        AND (availability = 'UNKNOWN' OR variant_id IN (SELECT id FROM variant WHERE sold_out))
    """)
    op.execute(statement.bindparams(sa.bindparam("confirmed_at", NEVER_CONFIRMED_AT, sa.DateTime())))
