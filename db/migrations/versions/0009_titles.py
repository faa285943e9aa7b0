"""The title that follows a reader's name."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    for table in ("accounts", "signings"):
        op.add_column(table, sa.Column("title", sa.Text, nullable=False, server_default=""))
