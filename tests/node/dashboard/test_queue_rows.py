"""The queue has one row for a study, and its CSV has the same rows."""

import csv
import re

import pytest
from sqlalchemy import update

from db.models import Job, JobState, ResultVersion
from tests.support import studies
from tests.support.still_dashboard import one_image


def rows(admin, show=""):
    """The jobs on the page, and the versions in the CSV."""
    table = csv.DictReader(admin.get("/api/measurements.csv", params={"show": show}).text.splitlines())
    page = admin.get("/", params={"show": show}).text
    return [int(each) for each in re.findall(r'<tr id="job-(\d+)"', page)], [int(row["version"]) for row in table]


def act(site, admin, job, action, **body):
    admin.call(f"jobs/{job.id}/{action}", **body).raise_for_status()
    return site.settle()


@pytest.fixture
def signed(site, admin):
    """Its first version needed review."""
    first = site.take(image := one_image())
    job = act(site, admin, first, "sign", conclusion="Normal.")
    with site.database.write() as session:
        session.execute(update(ResultVersion).where(ResultVersion.version == 1).values(status="review"))
    return job, image


def test_a_replaced_version_is_folded_away_and_needs_no_review(signed, admin):
    job, _ = signed
    assert rows(admin) == rows(admin, "ok") == ([job.id], [2])
    assert rows(admin, "review") == ([], [])
    assert admin.get("/api/jobs?show=review").json()["jobs"] == []
    assert "2 versions Version 2 : signed by ann, current Version 1 : review, replaced" in admin.words("/")
    assert [len(admin.get(f"/api/jobs?folded={each}").json()["jobs"]) for each in (False, True)] == [2, 1]


def test_a_draft_amendment_needs_review_until_it_is_dismissed_and_the_signed_version_stands(signed, site, admin):
    amended = site.take(studies.new_series(signed[1], SeriesNumber=9, InstanceNumber=9, TriggerTime=99))
    assert rows(admin) == rows(admin, "review") == ([amended.id], [2])
    assert "signed draft amendment 3 versions" in admin.words("/")
    act(site, admin, amended, "dismiss")
    assert (rows(admin, "review"), rows(admin)) == (([], []), ([amended.id], [2]))


def test_a_failure_is_listed_until_a_later_job_makes_up_for_it(site, admin):
    first = site.study()
    with site.database.write() as session:
        session.execute(update(Job).values(state=JobState.FAILED))
    assert rows(admin, "failed") == rows(admin, "attention") == ([first.id], [1])
    with site.database.write() as session:
        session.add(Job(study_id=first.study_id, exam=first.exam, state=JobState.DONE, reason="", due_at=first.due_at))
    assert (rows(admin, "failed"), rows(admin)) == (([], []), ([first.id + 1], [1]))
