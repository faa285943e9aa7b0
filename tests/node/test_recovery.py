"""The database alone is restored, from a backup that is older than the files."""

import os
import shutil
from datetime import timedelta

import pytest
from sqlalchemy import select

from db import outbox
from db.models import Delivery, Hold, Job, ReturnedSeg, now
from node.storage import UNRECORDED
from node.upkeep import retention
from tests.support.reading_node import back_up
from tests.support.still_node import DESTINATION, Crash, StillNode
from tests.support.studies import changed, new_series
from tests.support.toy_exam import Brightness, toy_exam, toy_study


class KeptBrightness(Brightness):
    case_files = ("result.json", "source.json")

    def export_case(self, case, out, patient):
        shutil.copytree(case, out)


@pytest.fixture
def still(tmp_path):
    still = StillNode(
        tmp_path / "data", toy_exam(KeptBrightness), destinations=[DESTINATION | {"callers": ["SCANNER"]}]
    )
    yield still
    still.database.engine.dispose()


def rows(still, *columns):
    with still.database.read() as session:
        return session.execute(select(*columns)).all()


def files(still):
    return {path for path in still.data.root.glob("*/**/*") if path.is_file()}


def test_a_study_that_was_only_acknowledged_is_measured_and_sent(still):
    expected = still.take(toy_study()).result.document["measurements"]
    restore = back_up(still)
    still.receive(study := toy_study())
    restore()
    job = still.settle()
    assert (job.study.uid, job.result.document["measurements"]) == (study[0].StudyInstanceUID, expected)
    assert len(still.pacs.objects) == 2


@pytest.mark.parametrize("as_copied", [False, True], ids=["as written", "with new times"])
def test_later_images_and_corrections_of_a_known_study_are_taken_in(as_copied, still):
    late, corrected, untouched = toy_study(), toy_study(), toy_study()
    for images in (late[:5], corrected, untouched):
        still.take(images)
    restore = back_up(still)
    still.receive([*late[5:], *changed(corrected, PatientName="New^Name")])
    for path in files(still) if as_copied else ():
        os.utime(path)
    restore()
    still.settle()
    versions = {each.study_id: (each.version, each.patient_name == "New^Name") for each in still.results()}
    assert versions == {1: (2, False), 2: (2, True), 3: (1, False)}
    assert len(rows(still, Job.id)) == 5


def test_a_readers_work_is_set_aside_and_no_automatic_result_goes_over_it_unasked(still):
    restore = back_up(still)
    still.reissue(still.take(study := toy_study()), threshold=50)
    still.sign(still.settle(), conclusion="The reader's own words.")
    assert still.settle().result.signed_by
    restore()
    job = still.settle()
    assert (still.pacs.objects, set(rows(still, Delivery.hold))) == ([], {(Hold.RESTORED,)})
    assert any("set aside" in each["text"] for each in still.view(job)["timeline"])

    # New rows get the old ids, and must not take the old files with them.
    other = still.take(toy_study())
    still.sign(other)
    still.settle()
    still.retention.delete_study(other.study_id)
    still.retention.run()
    signed = [path for path in still.data.set_aside() if "own words" in (path / "result.json").read_text()]
    assert [path.name.partition("-")[0] for path in signed] == ["cases", "results"]

    with still.database.write() as session:
        assert outbox.release(session, "PACS") == 2
    still.reissue(job, threshold=60)
    still.settle()
    assert {each.SeriesNumber for each in still.pacs.objects if each.PatientID == study[0].PatientID} == {2}
    still.retention.delete_study(job.study_id)
    assert files(still) == set()


def test_what_is_set_aside_never_goes_early_and_does_not_stay_for_ever(still, monkeypatch):
    restore = back_up(still)
    still.sign(still.take(toy_study()))
    still.settle()
    still.remove_images()
    (still.data.spool / "unknown").mkdir()
    (still.data.spool / "unknown" / "damaged.dcm").write_text("not DICOM")
    restore()
    monkeypatch.setattr(retention.Retention, "_enough_room", lambda _: False)
    kept = []
    for days in (89, 91, 1826):
        monkeypatch.setattr(retention, "now", lambda days=days: now() + timedelta(days=days))
        still.retention.run()
        kept.append(sorted(path.name.partition("-")[0] for path in still.data.set_aside()))
    assert kept == [["cases", "results", "results", "spool"], ["cases"], []]
    assert files(still) == set()


def test_starting_once_on_the_wrong_database_loses_nothing(still):
    wrong = back_up(still)
    still.sign(still.take(toy_study()))
    still.settle()
    before, right = files(still), back_up(still)
    wrong()
    assert files(still) != before
    right()
    assert (files(still), still.run_next_job()) == (before, False)


def test_a_seg_that_came_after_the_backup_waits_to_be_read(still):
    still.take(study := toy_study())
    restore = back_up(still)
    still.data.returned_seg(study[0].StudyInstanceUID, "digest").write_text("a reader's contours")
    restore()
    still.catch_up()
    assert rows(still, ReturnedSeg.digest, ReturnedSeg.waiting) == [("digest", True)]


def test_an_ordinary_start_changes_nothing_but_what_a_crash_left_half_done(still):
    still.take(replaced := toy_study())
    still.take(new_series(replaced, PatientName="New^Name"))
    still.receive(study := toy_study())
    before, jobs = files(still), rows(still, Job.id)

    def crash():
        raise Crash

    still.workers.meanwhile["compare_and_render"] = crash
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Crash):  # noqa: PT012
        patch.setattr(shutil, "rmtree", lambda *_, **__: None)
        still.run_next_job()
    (still.data.study(study[0].StudyInstanceUID) / "0123.partial").touch()
    assert any(path.name == UNRECORDED for path in files(still))
    still.catch_up()
    assert (files(still), rows(still, Job.id)) == (before, jobs)
    still.settle()
    assert set(rows(still, Delivery.state)) == {("sent",)}
