"""Reports for a RIS, and rejection notes in both directions."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("artifacts", sa.Column("letter", sa.JSON))
    op.add_column("deliveries", sa.Column("offered", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("deliveries", sa.Column("hidden_by_id", sa.Integer))
    op.create_table(
        "rejected_images",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("study_id", sa.Integer, nullable=False),
        sa.Column("sop_uid", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_rejected_images"),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name="fk_rejected_images_study_id", ondelete="CASCADE"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_rejected_images_study_id", "rejected_images", ["study_id"])
