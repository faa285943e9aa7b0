"""Drafts and the worklist on PostgreSQL, which is stricter than SQLite about types and text."""

import pytest
from sqlalchemy import delete, select

from db import drafts, worklist
from db.database import Database, database_url
from db.models import Study
from tests.support.rows import add_result


@pytest.mark.slow
def test_a_draft_is_kept_shows_on_the_worklist_and_goes_with_its_study(postgres, tmp_path):
    database = Database(database_url(tmp_path, postgres[0], None))
    database.migrate(lambda *_: None)
    content = {"written": {"text": "Ünal\0 100%", "basis": ""}}
    with database.write() as session:
        doubtful, wrong, passed, signed = jobs = [add_result(session, uid) for uid in "1234"]
        for job in jobs:
            job.result.document = {"reasons": []}
        doubtful.result.status, wrong.result.marked_wrong_by, signed.result.signed_by = "review", "bob", "bob"
        drafts.save(session, passed.result_id, "ann", content, 0, "page")
    with database.write() as session:
        assert drafts.find(session, passed.result_id, "ann").content == content
        rows, total = worklist.waiting(session, ["cine"], "ann", "a1", 10)
        assert [(row["job"], row["drafts"]) for row in rows] == [
            (doubtful.id, []),
            (wrong.id, []),
            (passed.id, ["ann"]),
        ]
        assert (total, len(worklist.last_jobs(session, "a1", "", ["cine"]))) == (3, 4)
        session.execute(delete(Study))
        assert session.scalars(select(drafts.DraftRow)).all() == []
    database.engine.dispose()
