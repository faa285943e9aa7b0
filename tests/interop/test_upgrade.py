"""What each released version stored opens whole. That version itself, taken from git, writes it."""

import re
import subprocess
from collections import namedtuple
from dataclasses import replace

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select, text

from config.settings import Settings
from db import accounts, jobs
from db.models import AuditEntry, Base, Role
from dicom_io.write.cine.stored import StoredCine
from node.exams.exam import Exam
from node.exams.registry import MR
from node.jobs import learning
from node.web import reading
from node.web.access import User
from tests.support import studies
from tests.support.archive import Archive
from tests.support.dicom_checks import number, seg_labels, texts
from tests.support.reading_node import WithoutPictures, tiny_exam
from tests.support.released import PASSWORD, Released, bundle_of, check_out, node_of, row_counts
from tests.support.segs import seg_of, without
from tests.support.still_node import StillNode
from tests.support.studies import changed, flat

pytestmark = pytest.mark.slow
Row = namedtuple("Row", "id")


@pytest.fixture(scope="module")
def first_release(tmp_path_factory):
    return check_out("aec3841", tmp_path_factory.mktemp("released"))


@pytest.fixture(scope="module")
def second_release(tmp_path_factory):
    return check_out("77004fe", tmp_path_factory.mktemp("released"))


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"])
def test_a_data_folder_a_database_and_a_bundle_of_the_first_release_open_whole(
    engine, first_release, tmp_path, request
):
    database = {"url": request.getfixturevalue("postgres")[0]} if engine == "postgresql" else {}
    bundle = bundle_of(first_release)
    reissued, marked, unsent = (studies.phantom(PatientID="ONE", StudyDate=f"202{year}0101") for year in (0, 1, 2))
    with (
        Archive() as archive,
        node_of(first_release, tmp_path, database=database, destinations=[archive.destination()]) as node,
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


def without_an_rv(sheet, nth=0):
    with_rv = [number for number, image in enumerate(sheet["images"][1], 1) if image["start"]["rv"]]
    return {"phase": sheet["measured_phases"][1], "slice": with_rv[nth], "border": "rv", "outlines": []}


def another_lv(sheet):
    view = sheet["views"][-1]
    es = view["measured_phases"][1]
    return {"view": view["digest"], "what": "lv", "phase": es, "points": view["automatic"][es - 2]}


def numbers_in(shown):
    return {each["key"]: each.get("value") for each in shown["numbers"] + shown["further_numbers"]}


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"])
def test_the_second_releases_signatures_corrections_drafts_and_cases_open_whole(
    engine, second_release, tmp_path, request
):
    database = {"url": request.getfixturevalue("postgres")[0]} if engine == "postgresql" else {}
    whole, undone, on_its_way, cancelled = flat(tiny_exam()), *(tiny_exam()[0] for _ in range(3))
    with Archive() as archive:
        destinations = [archive.destination()]
        with node_of(second_release, tmp_path, database=database, destinations=destinations) as node:
            old = Released(node)
            old.log_in("ann", "administrator")
            old.log_in("bob", "reader")

            def preview(job, **changes):
                return old.post("ann", f"read/{job['id']}/preview", changes=changes)

            def send(who, job, conclusion, **changes):
                return old.post(who, f"read/{job['id']}/send", changes=changes, conclusion=conclusion)["job"]

            sheet = preview(first := old.take(whole))["sheet"]
            mended = old.finished(send("bob", first, None, drawn=[without_an_rv(sheet)], weight_kg=90))
            drawn = {"drawn": [without_an_rv(sheet, 1)], "traced": [another_lv(sheet)]}
            signed = old.finished(send("ann", mended, "Ann's words.", **drawn))
            unsent = {"drawn": [without_an_rv(sheet, 2)], "traced": [another_lv(sheet) | {"points": []}], "sex": "F"}
            draft = {"content": {"changes": unsent, "written": "Bob's words."}, "revision": 0, "page": "page"}
            old.clients["bob"].put(f"read/{signed['id']}/draft", json=draft).raise_for_status()
            drafted = numbers_in(preview(signed, **unsent))

            before_seg = old.take(undone)
            ours, images = seg_labels(archive.held(undone, "SEG")[-1], archive.held(undone, "MR"))
            node.send([seg := seg_of(without(ours, np.flatnonzero((ours == 1).any(axis=(1, 2)))[0], 1), images)])
            restored = old.finished(send("ann", old.finished(before_seg["id"] + 1), "Undone.", from_automatic=True))

            waiting, void = old.take(on_its_way), old.take(cancelled)
            for worker in node.workers():
                worker.suspend()
            late = {"drawn": [without_an_rv(preview(waiting)["sheet"])]}
            seen = numbers_in(preview(waiting, **late))
            send("ann", waiting, "On its way.", **late)
            old.post("ann", f"jobs/{send('ann', void, 'Cancelled.')}/cancel")
        before = row_counts(node.database)
        node.database.engine.dispose()

    settings = Settings(data_dir=tmp_path, cine={"bundle": bundle_of(second_release)})
    cine = Exam(replace(MR, presentation=WithoutPictures()), settings)
    new = StillNode(node.settings.data_dir, cine, database=database, destinations=destinations)
    new.catch_up()
    assert row_counts(new.database) == before | {"jobs": before["jobs"] + 1}
    assert cine.first.models.manifest.identity == signed["result"]["document"]["software"]["bundle"]
    with new.database.read() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), Base.metadata) == []
        assert learning.export_cases(session, new.settings, tmp_path / "cases") == 2
    assert len(list(tmp_path.glob("cases/training/*/long_axis/masks/*.png"))) == 1
    now = new.view(Row(signed["id"]))
    assert (now["result"]["document"], now["result"]["override"]) == (
        signed["result"]["document"],
        signed["result"]["override"],
    )
    assert [(each["author"], each["changes"], each["state"]) for each in now["corrections"]] == [
        (each["author"], each["changes"], "stands") for each in signed["corrections"]
    ]

    content = reading.opening(User("bob", Role.READER, "", "", new), signed["id"])["draft"]["content"]
    assert (content["written"], content["changes"].keys()) == ("Bob's words.", {"annotations", "sex"})
    assert numbers_in(new.preview(Row(signed["id"]), "bob", **content["changes"])).items() >= drafted.items()
    credits = " ".join(new.preview(Row(signed["id"]), "eve", sex="F")["report"]["corrections"])
    for author, nth in (("bob", 0), ("ann", 1)):
        assert re.search(
            rf"{author}, who [^.]*redrew the RV on slice {without_an_rv(sheet, nth)['slice']} at ES", credits
        )

    new.settle()
    (report,) = new.pacs.having("SR")
    assert ("On its way." in texts(report), number(report, "8824-5")) == (True, seen["rv_esv_ml"])
    assert not new.take(changed(cancelled, PatientName="New^Name")).result.signed_by

    new.take(changed([seg], PatientName="New^Name"))
    assert [each["signed_by"] for each in new.view(Row(restored["id"]))["versions"]] == ["ann", None, None]

    labels = StoredCine.load(
        new.data.results / next(each.folder for each in new.results() if each.signed_by)
    ).views.labels
    respelt = new.take(changed(whole, PatientName="New^Name")).result
    assert (respelt.version, respelt.latest, "Ann's words." in texts(new.pacs.having("SR")[-1])) == (4, True, True)
    assert respelt.document["measurements"] == signed["result"]["document"]["measurements"]
    assert np.array_equal(StoredCine.load(new.data.results / respelt.folder).views.labels, labels)
    new.database.engine.dispose()
