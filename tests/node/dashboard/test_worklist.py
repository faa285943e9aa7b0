"""Which studies need a reader, why, in what order, and who gets which next."""

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, Table, create_engine, insert, select, text

from db import drafts, worklist
from db.models import Job, JobState, ResultVersion, Role, now
from node.web import presence, reading
from tests.support.rows import add_result

FALL = "LVEF has fallen from 59.5% to 45.1% since 03 February 2020."
SIGNED = {"signed_by": "bob"}


@pytest.fixture
def add(site, monkeypatch):
    """Adds a study with a version for each set of columns, and gives the job of its last."""
    monkeypatch.setattr(reading, "editable", lambda node: ["toy"])
    monkeypatch.setattr(reading, "warm_up", lambda node: None)

    def add(name, *versions):
        with site.database.write() as session:
            job = add_result(session, name)
            for number, columns in enumerate(versions or [{}], start=1):
                if number > 1:
                    job.result.latest, job.result.current = False, "amends" in columns
                    result = ResultVersion(study=job.study, version=number, facts="", status="ok", folder=name)
                    job = Job(study=job.study, result=result, state=JobState.DONE, reason="", due_at=now())
                usual = {"patient_name": name, "patient_id": "", "accession_number": "", "document": {"reasons": []}}
                job.exam = job.result.exam = "toy"
                for column, value in (usual | columns).items():
                    setattr(job.result, column, value)
                session.add(job)
        return job

    return add


def listed(browser):
    rows = browser.get("/api/read").json()["results"]
    return [(row["patient_name"], *(why["kind"] for why in row["why"])) for row in rows]


def test_each_study_that_needs_someone_has_one_row_that_says_why(site, add, admin):
    add("fall", {"urgent": FALL})
    add("amended", SIGNED, {"amends": 1, "news": ["The images have changed."], "current": False})
    add("moved", SIGNED | {"moved": True}, {})
    add("reissued", SIGNED, {})
    add("withdrawn", SIGNED | {"marked_wrong_by": "cy", "folder": None})
    add("doubtful", {"status": "review"})
    add("wrong", {"marked_wrong_by": "cy", "urgent": FALL})
    add("plain", {}, {})
    add("outdated", SIGNED | {"outdated": "The earlier study has been corrected."})
    add("signed", SIGNED)
    add("replaced", SIGNED | {"marked_wrong_by": "cy"}, SIGNED)
    add("kept", SIGNED, {"amends": 1, "dismissed": True, "current": False})
    add("not measured", {"status": "rejected"})
    add("removed", {"folder": None})
    assert listed(admin) == [
        ("fall", "urgent", "unsigned"),
        ("amended", "amendment"),
        ("withdrawn", "withdrawn"),
        ("reissued", "changed"),
        ("moved", "withdrawn"),
        ("doubtful", "unsigned"),
        ("wrong", "withdrawn"),
        ("plain", "unsigned"),
        ("outdated", "changed"),
    ]
    page = admin.words("/read")
    for words in (FALL, "New since version 1 was signed: The images have changed.", "since bob signed version 1"):
        assert words in page
    assert "Signed version 1 has not been replaced. cy marked this result as wrong." in page
    assert admin.get("/api/read?limit=2").json()["total"] == 9


def test_an_unsent_draft_lists_a_signed_study_for_its_writer_alone(site, add, admin):
    names = ("on it", "left behind", "emptied", "sent", "failed")
    jobs = {name: add(name, *[{}] * (name == "left behind"), SIGNED) for name in names}
    with site.database.write() as session:
        for name, job in jobs.items():
            first = session.scalar(select(ResultVersion.id).filter_by(study_id=job.study_id, version=1))
            drafts.save(session, first, "ann", {} if name == "emptied" else {"written": "Thrombus."}, 0, "page")
            drafts.find(session, first, "ann").job_id = job.id if name in ("sent", "failed") else None
        session.get(Job, jobs["failed"].id).state = JobState.FAILED
    assert listed(admin) == [("failed", "draft"), ("left behind", "draft"), ("on it", "draft")]
    assert worklist.OWN_DRAFT in admin.words("/read")
    assert listed(site.browser("bob")) == []


def test_next_study_skips_one_that_a_colleague_has_open(site, add, admin, monkeypatch):
    third, second, first = (add(name).id for name in ("third", "second", "first"))
    add("gone", SIGNED | {"marked_wrong_by": "cy", "folder": None})
    bob, cy, viewer = site.browser("bob"), site.browser("cy"), site.browser("vi", Role.VIEWER)

    def next_for(browser, **params):
        return browser.get("/api/read/next", params=params).raise_for_status().json()["job"]

    viewer.get(f"/api/read/{second}/state").raise_for_status()
    bob.get(f"/api/read/{first}/state").raise_for_status()
    assert "open by bob" in admin.words("/read")
    assert [next_for(admin), next_for(cy), next_for(bob, after=first), next_for(bob)] == [second, third, None, first]
    monkeypatch.setattr(presence, "OPEN_FOR_S", 0)
    assert [next_for(admin, after=job) for job in (first, second, third)] == [second, third, first]
    assert admin.get("/api/read/next?after=999").status_code == 404


def test_a_pacs_s_link_finds_a_study_of_any_exam(site, admin):
    job = site.study(AccessionNumber="XA1")
    assert admin.get("/read?accession=xa1").headers["location"] == f"/read/{job.id}"


def test_an_upgrade_finds_a_fall_that_was_stored_as_no_change(tmp_path):
    config, engine = Config(), create_engine(f"sqlite:///{tmp_path}/old.db")
    config.set_main_option("script_location", "db:migrations")
    with engine.begin() as connection:
        config.attributes.update(connection=connection, describe_result=None)
        command.upgrade(config, "0007")
        results = Table("results", MetaData(), autoload_with=connection)
        needed = {each.name: 0 for each in results.c if not (each.nullable or each.primary_key)}
        for version, (before, after) in enumerate([(59.5, 45.1), (65.0, 52.0), (50.0, 45.0)]):
            changes = {"earlier": {"lv_ef_pct": before}, "changes": {"lv_ef_pct": after - before}}
            document = {"measurements": {"lv_ef_pct": after}, "comparison": {"study_date": "2020-02-03", **changes}}
            row = {"version": version, "document": document, "created_at": now(), "compared_with_id": 9}
            connection.execute(insert(results).values(needed | row | {"latest": True, "folder": "kept"}))
        command.upgrade(config, "0008")
        assert connection.scalars(text("SELECT urgent FROM results ORDER BY id")).all() == [FALL, None, None]
    engine.dispose()
