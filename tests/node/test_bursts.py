"""Images whose rows wait for the commit of their burst."""

import os
from pathlib import Path

import pytest
from pynetdicom.dsutils import encode
from sqlalchemy import event, select
from sqlalchemy.exc import OperationalError

from db.jobs import NotAllowed
from db.models import Delivery, Hold, Instance, Job, Pull, PullState, Study
from node.receiving import register
from node.receiving.intake import Intake, Offer, Visit
from tests.support.still_node import StillNode
from tests.support.studies import changed
from tests.support.toy_exam import toy_exam, toy_study


@pytest.fixture
def still(tmp_path):
    still = StillNode(tmp_path, toy_exam())
    yield still
    still.database.engine.dispose()


def offer(still, images, visit=None):
    """On an association that stays open. Gives the statuses."""
    visit = visit or Visit("SCANNER")
    offers = (Offer(each.SOPClassUID, each.file_meta.TransferSyntaxUID, encode(each, False, True)) for each in images)
    return [still.intake.store(each, visit).code for each in offers]


def rows(still, *columns):
    with still.database.read() as session:
        return session.execute(select(*columns)).all()


def recorded(still):
    return [uid for _, uid in sorted(rows(still, Instance.arrival, Instance.sop_uid))]


def uids(images):
    return [image.SOPInstanceUID for image in images]


def start_again(still):
    still.intake = Intake(still.settings, still.database, still.exams)
    still.catch_up()


def test_a_burst_takes_one_commit_and_leaves_the_rows_that_single_images_would(still):
    commits, study = [], toy_study()
    event.listen(still.database.engine, "commit", commits.append)
    assert set(offer(still, study)) == {0}
    assert recorded(still) == uids(study[:1])
    still.intake.record_waiting()
    assert (len(commits), recorded(still)) == (2, uids(study))
    assert rows(still, Study.images, Study.arrivals) == [(len(study), len(study))]
    assert rows(still, Job.state) == [("receiving",)]


def test_each_file_and_its_name_are_synced_before_the_answer(still, monkeypatch):
    synced, sync = [], os.fsync

    def note(descriptor):
        path = Path(f"/proc/self/fd/{descriptor}").readlink()
        synced.append(sorted(path.iterdir()) if path.is_dir() else path.read_bytes())
        sync(descriptor)

    monkeypatch.setattr(os, "fsync", note)
    study, visit = toy_study(), Visit("SCANNER")
    folder = still.data.study(study[0].StudyInstanceUID)
    for image in [*study[:3], study[1]]:
        synced.clear()
        assert offer(still, [image], visit) == [0]
        content = still.data.image(image.StudyInstanceUID, image.SOPInstanceUID).read_bytes()
        assert content.endswith(image.PixelData)
        assert synced == [[folder]] * (image is study[0]) + [content, sorted(folder.iterdir())]


def test_a_crash_before_the_commit_loses_no_acknowledged_image(still):
    offer(still, study := toy_study())
    start_again(still)
    assert sorted(recorded(still)) == sorted(uids(study))
    assert still.settle().result.status == "ok"


def test_no_row_waits_once_the_patient_has_been_corrected(still):
    study = toy_study()
    offer(still, study[:3])
    offer(still, changed(study, PatientName="New^Name"))
    assert recorded(still) == uids(study)


def test_other_patient_data_holds_the_result_before_the_answer(still):
    study = toy_study()
    still.pause()
    still.take(study[:5])
    offer(still, study[5:7])
    assert set(rows(still, Delivery.hold)) == {(None,)}
    offer(still, changed(study[7:8], PatientName="New^Name"))
    assert (set(rows(still, Delivery.hold)), recorded(still)) == ({(Hold.CORRECTION,)}, uids(study[:8]))


def test_a_repeat_is_recorded_before_its_answer_and_after_those_that_came_first(still):
    study = toy_study()
    offer(still, [*study, study[1]])
    assert recorded(still) == uids([study[0], *study[2:], study[1]])
    assert rows(still, Study.images, Study.arrivals) == [(len(study), len(study) + 1)]


def test_images_that_retention_removed_can_come_again_in_a_burst(still):
    study = toy_study()
    still.take(study[:5])
    still.remove_images()
    still.receive(study[::-1])
    assert (recorded(still), set(rows(still, Instance.kept))) == (uids(study[::-1]), {(True,)})
    assert rows(still, Study.images) == [(len(study),)]


def test_the_limit_counts_the_images_that_wait(still, monkeypatch):
    monkeypatch.setattr(register, "MAX_IMAGES_PER_STUDY", 4)
    study = toy_study()[:6]
    assert offer(still, study) == [0] * 4 + [0xA700] * 2
    assert (recorded(still), len(list(still.data.spool.glob("*/*")))) == (uids(study[:4]), 4)


def test_back_fill_never_waits_since_a_late_row_would_have_its_result_sent(still):
    study = toy_study()
    with still.database.write() as session:
        session.add(Pull(study_uid=study[0].StudyInstanceUID, state=PullState.RETRIEVING, send=False))
    offer(still, study)
    assert (recorded(still), rows(still, Job.backfill, Job.send)) == (uids(study), [(True, False)])


def test_while_the_database_is_away_rows_wait_no_more_join_them_and_the_study_stays_open(still, monkeypatch):
    def fail():
        raise OperationalError("", (), OSError())

    study, visit = toy_study(), Visit("SCANNER")
    offer(still, study[:3], visit)
    with monkeypatch.context() as patch:
        patch.setattr(still.database, "connection", fail)
        with pytest.raises(OperationalError):
            still.intake.record_waiting()
        assert offer(still, study[3:5], visit) == [0xA700] * 2
        still.intake.end(visit, released=True)
    with pytest.raises(NotAllowed, match="being received"):
        still.retention.delete_study(1)
    still.intake.record_waiting()
    assert (recorded(still), still.intake.arriving()) == (uids(study[:3]), set())


def test_a_deleted_study_starts_afresh(still):
    study = toy_study()
    still.receive(study[:3])
    still.retention.delete_study(1)
    still.receive(study[3:])
    assert recorded(still) == uids(study[3:])


@pytest.mark.parametrize("damage", ["empty", "cut in the head", "cut before the pixels", "a block not written"])
def test_a_file_that_a_power_cut_tore_is_not_taken_for_an_image(damage, still):
    offer(still, study := toy_study())
    path = still.data.image(study[-1].StudyInstanceUID, study[-1].SOPInstanceUID)
    whole = path.read_bytes()
    torn = {
        "empty": b"",
        "cut in the head": whole[:140],
        "cut before the pixels": whole[: -len(study[-1].PixelData) - 12],
        "a block not written": whole[:-64] + b"\xaa" * 64,
    }
    path.write_bytes(torn[damage])
    start_again(still)
    assert (sorted(recorded(still)), path.exists(), still.data.set_aside()) == (sorted(uids(study[:-1])), False, [])


@pytest.mark.parametrize(
    ("changes", "status"),
    [({"PixelData": bytes(8)}, 0xC000), ({"Rows": 5000}, 0xA700), ({"SOPInstanceUID": ""}, 0xC000)],
)
def test_an_image_does_not_pass_on_the_checks_of_the_one_before(changes, status, still):
    study = toy_study()
    assert offer(still, study[:2] + changed(study[2:3], **changes)) == [0, 0, status]
