"""Full names, and accounts that an OpenID provider vouches for."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("accounts", sa.Column("full_name", sa.Text, nullable=False, server_default=""))
    op.add_column("accounts", sa.Column("subject", sa.Text))
    op.create_index("ix_accounts_subject", "accounts", ["subject"], unique=True)
    op.add_column("signings", sa.Column("full_name", sa.Text, nullable=False, server_default=""))
