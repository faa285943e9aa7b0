import time

import pytest

from db import outbox
from tests.support import studies
from tests.support.dicom_checks import number
from tests.support.running_node import RunningNode
from tests.support.studies import changed, loops

WAIT_S = 12


@pytest.fixture(scope="module")
def node(archive, tmp_path_factory):
    sections = {"listener": {"incomplete_wait_seconds": WAIT_S}, "results": {"hold_older_than_days": 7}}
    with RunningNode(tmp_path_factory.mktemp("node"), destinations=[archive.destination()], **sections) as running:
        yield running


def pause(node, paused):
    with node.database.write() as session:
        outbox.set_paused(session, "PACS", paused)


def test_slices_sent_as_they_are_acquired_give_one_result(node, archive):
    stack, _ = loops(studies.phantom())
    for loop in stack[:7]:
        node.send(loop)
        node.await_state(loop, "waiting")
    assert archive.held(stack[0]) == []
    node.send(stack[7] + stack[8] + stack[9])
    result = node.deliver(stack[0]).result
    assert (result.version, result.document["stack"]["slices"], len(archive.held(stack[0], "SR"))) == (1, 10, 1)


def test_a_stack_that_stays_incomplete_is_sent_for_review_after_the_wait(node):
    study = studies.phantom()[:60]
    node.send(study)
    node.await_state(study, "waiting")
    job = node.deliver(study)
    assert job.result.status == "review"
    assert (job.result.created_at - job.study.last_image_at).total_seconds() >= WAIT_S


def test_a_correction_holds_unsent_results_and_rebuilds_once_the_whole_stack_agrees(node, archive):
    study = studies.phantom()
    pause(node, True)
    node.send(study)
    first = node.finish(study)
    corrected = changed(study, PatientID="RIGHT", PatientName="Right^Patient", PatientWeight="90")
    node.send(corrected[:40])
    assert "Only part of the stack" in node.await_state(study, "waiting").reason
    pause(node, False)
    assert {each.state for each in node.deliveries(first)} == {"held"}
    assert "being corrected" in node.command("retry", first.id).stderr
    node.send(corrected[40:])
    node.deliver(study)
    assert {(each.PatientID, str(each.PatientName)) for each in archive.held(study)} == {("RIGHT", "Right^Patient")}
    assert number(archive.held(study, "SR")[0], "8277-6") == 2.10
    assert {each.state for each in node.deliveries(first)} == {"cancelled"}


def test_what_went_out_under_the_old_identity_is_listed(node, archive):
    study = studies.phantom(AccessionNumber="OLD")
    node.send(study)
    node.deliver(study)
    sent = {each.SeriesInstanceUID for each in archive.held(study)}
    node.send(changed(study, AccessionNumber="NEW"))
    job = node.deliver(study)
    listed = [event.text for event in job.events if "under the old identity" in event.text]
    assert {text.rpartition("series ")[2].rstrip(".") for text in listed} == sent
    assert all("accession OLD" in text for text in listed)
    assert job.study.accession_number == archive.held(study, "SR")[1].AccessionNumber == "NEW"


def test_a_correction_that_never_ends_fails_with_a_reason(node):
    study = studies.phantom()
    node.send(study)
    node.deliver(study)
    node.send(changed(study[:10], PatientSex="F"))
    assert "Send the whole study again" in node.await_state(study, "failed").reason


def test_an_old_study_is_measured_and_held_until_it_is_released(node, archive):
    study = studies.past_the_base(studies.phantom(StudyDate="20200101"))
    node.send(study)
    job = node.finish(study)
    time.sleep(1.5)
    assert (job.result.status, archive.held(study)) == ("ok", [])
    assert {each.hold for each in node.deliveries(job)} == {"old study"}
    with node.database.write() as session:
        assert outbox.release(session, "PACS") == 23
    node.deliver(study)
