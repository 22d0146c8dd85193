"""Add server-side sessions, the origin of API keys and currency signs' meanings, and stop SQLite from reusing ids.

SQLite can add AUTOINCREMENT only by copying a table, so there the duration grows with the number of variants. Offers,
images and analyses are not copied.
"""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

AUTOINCREMENT_TABLES = ("retailer", "store", "product", "colourway", "variant", "account", "api_key", "schedule")
OLD_STAMP_CONSTRAINT = "uq_account_session_token"
NEW_STAMP_CONSTRAINT = "uq_account_security_stamp"


def upgrade() -> None:
    op.add_column("retailer", sa.Column("sign_currencies", sa.JSON(), server_default="{}", nullable=False))
    op.add_column("api_key", sa.Column("is_from_password", sa.Boolean(), server_default=sa.false(), nullable=False))
    # These names are the only record of a key's origin.
    op.execute("UPDATE api_key SET is_from_password = true WHERE name IN ('Made at login', 'Made at sign-up')")
    op.alter_column("account", "session_token", new_column_name="security_stamp")

    if op.get_bind().dialect.name == "sqlite":
        for table_name in AUTOINCREMENT_TABLES:
            _add_autoincrement(table_name)
    else:
        op.execute(f"ALTER TABLE account RENAME CONSTRAINT {OLD_STAMP_CONSTRAINT} TO {NEW_STAMP_CONSTRAINT}")
        # The driver's message, which names the database server, was stored where retailers can read it.
        op.execute(
            "UPDATE job SET message = 'The database was unavailable. Nothing was changed.' "
            "WHERE message LIKE 'The database can''t be used:%'"
        )
    _create_session_tables()


def _add_autoincrement(table_name: str) -> None:
    """Rebuild a SQLite table from its stored definition. Foreign keys are not enforced, so nothing cascades.

    Alembic's batch mode would do the same, but its reflection doubles the time to create a new database.
    """
    connection = op.get_bind()
    statement = sa.text("SELECT sql FROM sqlite_master WHERE tbl_name = :name AND type = :type AND sql IS NOT NULL")
    table_statement = connection.scalars(statement, {"name": table_name, "type": "table"}).one()
    index_statements = connection.scalars(statement, {"name": table_name, "type": "index"}).all()
    definition = (
        table_statement[table_statement.index("(") :]
        .replace("PRIMARY KEY (id)", "PRIMARY KEY (id AUTOINCREMENT)")
        .replace(OLD_STAMP_CONSTRAINT, NEW_STAMP_CONSTRAINT)
    )
    for rebuild_statement in (
        f"CREATE TABLE new_table {definition}",
        f"INSERT INTO new_table SELECT * FROM {table_name}",
        f"DROP TABLE {table_name}",
        f"ALTER TABLE new_table RENAME TO {table_name}",
        *index_statements,
    ):
        connection.exec_driver_sql(rebuild_statement)


def _create_session_tables() -> None:
    op.create_table(
        "login_session",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("account_id", sa.Integer(), sa.ForeignKey("account.id", ondelete="CASCADE"), nullable=False),
        sa.Column("token_hash", sa.String(), nullable=False, unique=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
    )
    op.create_index("ix_login_session_account_id", "login_session", ["account_id"])
    op.create_index("ix_login_session_created_at", "login_session", ["created_at"])
    op.create_table(
        "form_submission",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column(
            "login_session_id", sa.Integer(), sa.ForeignKey("login_session.id", ondelete="CASCADE"), nullable=False
        ),
        sa.Column("hash", sa.String(), nullable=False, unique=True),
    )
    op.create_index("ix_form_submission_login_session_id", "form_submission", ["login_session_id"])
