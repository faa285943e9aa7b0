"""The worklist knows which results cannot wait, and finds the unsigned ones without reading their documents."""

from datetime import date

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

FALL_POINTS, UNDER_PCT = 10, 50


def upgrade() -> None:
    op.add_column("results", sa.Column("urgent", sa.Text))
    columns = "signed_by latest dismissed pipeline study_id version status amends marked_wrong_by urgent folder"
    op.create_index("ix_results_waiting", "results", columns.split())
    connection = op.get_bind()
    results = sa.Table("results", sa.MetaData(), autoload_with=connection)
    compared = sa.select(results.c.id, results.c.document).where(results.c.compared_with_id > 0)
    waiting = compared.where(results.c.latest, results.c.signed_by.is_(None), results.c.folder.is_not(None))
    for row in connection.execute(waiting).all():
        comparison = row.document.get("comparison")
        if not comparison or comparison["changes"].get("lv_ef_pct", 0) > -FALL_POINTS:
            continue
        before, now = comparison["earlier"]["lv_ef_pct"], row.document["measurements"]["lv_ef_pct"]
        if now < UNDER_PCT:
            since = date.fromisoformat(comparison["study_date"])
            urgent = f"LVEF has fallen from {before:.1f}% to {now:.1f}% since {since:%d %B %Y}."
            connection.execute(results.update().where(results.c.id == row.id).values(urgent=urgent))
