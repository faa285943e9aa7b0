"""What the released version stored opens whole. That version itself, taken from git, writes it."""

import io
import json
import os
import subprocess
import tarfile
from collections import namedtuple

import httpx
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select, text

from config.settings import Settings
from db import accounts, jobs
from db.models import AuditEntry, Base
from node.exams.exam import Exam
from node.exams.registry import MR
from tests.support import needs, studies
from tests.support.archive import Archive
from tests.support.dicom_checks import texts
from tests.support.processes import wait_for
from tests.support.running_node import RunningNode
from tests.support.still_node import StillNode
from tests.support.studies import changed

pytestmark = pytest.mark.slow
RELEASED = "aec3841"
PASSWORD = "correct horse battery"
Row = namedtuple("Row", "id")
TABLES = ("studies", "instances", "jobs", "events", "results", "measurements", "artifacts", "deliveries", "audit")


@pytest.fixture(scope="module")
def released(tmp_path_factory, request):
    """Its code. Its bundle is cut down to the scout, for time."""
    folder = tmp_path_factory.mktemp("released")
    archived = subprocess.run(["git", "archive", RELEASED], cwd=request.config.rootpath, capture_output=True)
    if archived.returncode:
        needs.missing(f"commit {RELEASED} in the git history")
    with tarfile.open(fileobj=io.BytesIO(archived.stdout)) as files:
        files.extractall(folder, filter="data")
    path = folder / "pipeline" / "cine" / "bundle" / "manifest.json"
    manifest = json.loads(path.read_text())
    manifest["segmenter"] |= {"members": {"scout": 1.0}, "mirrored_views": 1}
    path.write_text(json.dumps(manifest))
    return folder


class Released:
    """A running node of that version, seen through its API alone."""

    def __init__(self, node):
        self.node, self.clients = node, {}

    def log_in(self, name, role):
        added = self.node.command("accounts", "add", name, "--role", role, input=PASSWORD, env=self.node.env)
        assert added.returncode == 0, added.stderr
        client = self.clients[name] = httpx.Client(base_url=f"{self.node.url}/api", trust_env=False, timeout=60)
        token = client.post("login", json={"name": name, "password": PASSWORD}).json()["token"]
        client.headers["Authorization"] = f"Bearer {token}"

    def finished(self, job_id, delivered=True):
        def ended():
            job = self.clients["ann"].get(f"jobs/{job_id}").json()
            states = {row["state"] for row in job.get("deliveries", [])}
            return job.get("state") == "done" and (states == {"sent"} or not delivered) and job

        return wait_for(ended, lambda: self.node.log, 300)

    def take(self, study, delivered=True):
        self.node.send(study)
        return self.finished(self.clients["ann"].get("jobs").json()["jobs"][0]["id"], delivered)

    def post(self, who, path, **changes):
        return self.clients[who].post(path, json=changes).raise_for_status().json()


def row_counts(database):
    with database.read() as session:
        return {table: session.scalar(text(f"SELECT count(*) FROM {table}")) for table in TABLES}


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"])
def test_a_data_folder_a_database_and_a_bundle_of_the_released_version_open_whole(engine, released, tmp_path, request):
    database = {"url": request.getfixturevalue("postgres")[0]} if engine == "postgresql" else {}
    bundle = released / "pipeline" / "cine" / "bundle"
    reissued, marked, unsent = (studies.phantom(PatientID="ONE", StudyDate=f"202{year}0101") for year in (0, 1, 2))
    # With this, `python -m node` does not look in the working directory first.
    env = os.environ | {"PYTHONPATH": str(released), "PYTHONSAFEPATH": "1"}
    with (
        Archive() as archive,
        RunningNode(
            tmp_path, env=env, cine={"bundle": bundle}, database=database, destinations=[archive.destination()]
        ) as node,
    ):
        old = Released(node)
        old.log_in("ann", "administrator")
        old.log_in("bob", "reader")
        first = old.take(reissued)
        second = old.finished(old.post("ann", f"jobs/{first['id']}/reissue", es_phase=4)["job"])
        third = old.finished(old.post("bob", f"jobs/{second['id']}/reissue", es_phase=4, weight_kg=90)["job"])
        wrong = old.take(marked)
        old.post("bob", f"jobs/{wrong['id']}/mark-wrong")
        old.post("ann", "destinations/PACS/pause")
        waiting = old.take(unsent, delivered=False)
        deleted = old.take(studies.phantom(count=2, PatientName="Quixote^Zebedee"), delivered=False)
        old.clients["ann"].get("measurements.csv", params={"q": "Quixote"}).raise_for_status()
        old.post("ann", f"jobs/{deleted['id']}/delete")
        assert node.stop() == 0
        with node.database.read() as session:
            assert session.scalar(text("SELECT version_num FROM alembic_version")) == "0001"
        before = row_counts(node.database)

    cine = Exam(MR, Settings(data_dir=tmp_path, cine={"bundle": bundle}))
    new = StillNode(node.settings.data_dir, cine, database=database, destinations=[archive.destination()])
    assert cine.first.models.manifest.identity == first["result"]["document"]["software"]["bundle"]
    files = set(new.data.root.glob("*/*/*"))
    new.catch_up()
    new.retention.eraser.scrub_database()
    assert (row_counts(new.database), set(new.data.root.glob("*/*/*"))) == (before, files)
    assert subprocess.run(["grep", "-rqi", "Quixote", new.data.root]).returncode == 1
    with new.database.read() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), Base.metadata) == []
        assert accounts.password_matches(PASSWORD, accounts.find_account(session, "bob").password_hash)
        assert session.scalar(select(func.count()).where(AuditEntry.action == "reissue")) == 2
    jobs_by_name = {"third": third, "wrong": wrong, "waiting": waiting}
    now = {name: new.view(Row(job["id"])) for name, job in jobs_by_name.items()}
    assert [now[name]["result"]["document"] for name in jobs_by_name] == [
        job["result"]["document"] for job in jobs_by_name.values()
    ]
    assert [(each["author"], each["changes"], each["state"]) for each in now["third"]["corrections"]] == [
        ("ann", {"es_phase": 4}, "stands"),
        ("bob", {"weight_kg": 90}, "stands"),
    ]

    new.pause(False)
    new.settle()
    assert [each.StudyDate for each in new.pacs.objects] == ["20220101"] * 23 + ["20210101"]
    assert "bob marked this result as wrong" in " ".join(texts(new.pacs.objects[-1]))

    new.act(jobs.run_again, Row(waiting["id"]))
    assert new.settle().result.version == 1
    assert new.take(changed(marked, PatientName="New^Name")).result.marked_wrong_by == "bob"
    respelt = new.take(changed(reissued, PatientName="New^Name"))
    assert (respelt.result.version, respelt.result.changes) == (4, {"es_phase": 4, "weight_kg": 90})
    assert "Reissued by ann, who set ES to phase 4." in respelt.result.document["notes"]
    new.mark(respelt)
    assert "marked as wrong" in new.view(Row(waiting["id"]))["result"]["outdated"]
    new.database.engine.dispose()
