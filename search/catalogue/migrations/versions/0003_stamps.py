"""Add an inventory version per retailer, so that servers reload only the inventory that has changed."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("retailer", sa.Column("stamp", sa.BigInteger(), server_default="0", nullable=False))
    op.execute(sa.table("retailer", sa.column("stamp", sa.BigInteger())).update().values(stamp=secrets.randbits(63)))
