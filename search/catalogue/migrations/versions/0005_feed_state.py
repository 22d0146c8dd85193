"""Add the columns for full stock lists, a retailer's answers, size systems and revalidation. No table is copied."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("retailer", sa.Column("encoding", sa.String()))
    op.add_column("retailer", sa.Column("shelf_store_code", sa.String()))
    op.add_column("retailer", sa.Column("option_roles", sa.JSON(), server_default="{}", nullable=False))
    op.add_column("store", sa.Column("country", sa.String()))
    op.add_column("store", sa.Column("last_full_list", sa.Integer(), server_default="0", nullable=False))
    op.add_column("variant", sa.Column("size_system", sa.String()))
    op.add_column("variant", sa.Column("first_full_list", sa.Integer()))
    op.add_column("colourway_image", sa.Column("etag", sa.String()))
    op.add_column("colourway_image", sa.Column("last_modified", sa.String()))
    op.add_column("colourway_image", sa.Column("checked_at", sa.DateTime()))
    op.add_column("schedule", sa.Column("encoding", sa.String()))
    op.add_column("schedule", sa.Column("content_hash", sa.String()))
    op.add_column("schedule", sa.Column("content_changed_at", sa.DateTime()))
