"""Analysis during the quiet time. The quiet time here is so long that only an administrator ends it."""

from contextlib import suppress

import pytest

from db import jobs
from db.models import Job
from dicom_io.study.files import Unreadable, read_header
from node.jobs.examining import HEAD_START
from node.jobs.head_start import FIRST_WAIT
from tests.support import studies
from tests.support.dicom_checks import number
from tests.support.processes import wait_for
from tests.support.running_node import RunningNode


@pytest.fixture(scope="module")
def node(archive, tmp_path_factory):
    with RunningNode(
        tmp_path_factory.mktemp("node"),
        destinations=[archive.destination()],
        listener={"quiet_seconds": 5 / FIRST_WAIT},
    ) as running:
        yield running
        assert "Traceback" not in running.log


def drafts(node):
    return list((node.settings.data_dir / "drafts").glob("*/result.json"))


def drafted_reports(node):
    """The SR is written last."""
    headers = (read_header(path) for path in (node.settings.data_dir / "drafts").glob("*/*.dcm"))
    with suppress(Unreadable):
        return [header.SOPInstanceUID for header in headers if header.get("Modality") == "SR"]


def drafted(node, study=None):
    node.send(study := study or studies.past_the_base(studies.phantom()))
    wait_for(lambda: drafted_reports(node), lambda: node.log)
    return study


def act(node, study, action):
    job_id = node.jobs(study)[-1].id
    with node.database.write() as session:
        action(session, session.get(Job, job_id), "a test")


def test_a_draft_is_sent_only_once_the_study_is_closed(node, archive):
    study = drafted(node)
    assert (node.jobs(study)[-1].state, archive.held(study)) == ("receiving", [])
    written = drafted_reports(node)
    act(node, study, jobs.close_now)
    job = node.deliver(study)
    assert [report.SOPInstanceUID for report in archive.held(study, "SR")] == written
    assert (job.result.status, HEAD_START in [event.text for event in job.events], drafts(node)) == ("ok", True, [])


def test_a_draft_is_not_used_once_the_same_files_hold_something_else(node, archive):
    study = drafted(node)
    node.send(studies.changed(study, PatientWeight="90"))
    act(node, study, jobs.close_now)
    node.deliver(study)
    assert [number(report, "8277-6") for report in archive.held(study, "SR")] == [2.10]
    assert drafts(node) == []


def test_a_drafted_report_is_written_again_if_an_earlier_study_has_been_measured_meanwhile(node, archive):
    patient = {"PatientID": "twice", "PatientBirthDate": "19600101"}
    later = drafted(node, studies.changed(studies.phantom(), StudyDate="20240101", **patient))
    (written,) = drafted_reports(node)
    node.send(earlier := studies.changed(studies.past_the_base(studies.phantom()), StudyDate="20200101", **patient))
    for study in (earlier, later):
        act(node, study, jobs.close_now)
        result = node.deliver(study).result
    assert result.document["comparison"]["study_date"] == "2020-01-01"
    assert written not in [report.SOPInstanceUID for report in archive.held(later, "SR")]
    assert not node.settings.data_dir.joinpath("results", result.folder, f"{written}.dcm").exists()


def test_a_cancelled_job_leaves_no_draft(node, archive):
    act(node, study := drafted(node), jobs.cancel)
    wait_for(lambda: not drafts(node), lambda: node.log)
    assert archive.held(study) == []
