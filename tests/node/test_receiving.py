"""The listener and the queue, against the real process."""

import random
import socket
import stat
import time
from contextlib import ExitStack

import psutil
import pytest
from pydicom import dcmread, uid
from pynetdicom import AE, build_context
from pynetdicom.sop_class import Verification

from node.exams.registry import MR
from node.storage import DataFolder
from pipeline.cine.models import load_models
from pipeline.inference.selection import Choice
from tests.support import forms, studies
from tests.support.dicom_checks import number, texts
from tests.support.examining import exam_with, examine
from tests.support.light_bundle import light_bundle
from tests.support.processes import LOOPBACK, wait_for
from tests.support.raw_sender import RawSender
from tests.support.studies import changed, loops

LVEDV = "8821-1"


def test_a_study_goes_in_and_its_results_come_out_in_order(node, archive):
    study = studies.phantom()
    assert set(node.send(study)) == {0}
    job = node.deliver(study)
    assert [each.Modality for each in archive.held(study)] == ["MR"] * 10 + ["SEG"] + ["MR"] * 10 + ["SEG", "SR"]
    assert {each.Modality for each in archive.held(study) if each.file_meta.TransferSyntaxUID.is_compressed} == {"MR"}
    assert number(archive.held(study, "SR")[0], LVEDV) == job.result.document["measurements"]["lv_edv_ml"]
    assert sum(event.seconds is not None for event in job.events) == 5
    assert node.get("/healthz").json()["status"] == "ok"


@pytest.mark.parametrize("names", [("phantom", "phantom"), studies.REAL[:2], ("siemens-bivme", "phantom")], ids=str)
def test_studies_shuffled_interleaved_split_and_sent_twice_each_give_one_right_result(names, node, archive, tmp_path):
    models = load_models(light_bundle(), Choice())
    pair = [studies.phantom() if name == "phantom" else studies.real(name) for name in names]
    mixed = random.Random(0).sample(pair[0] + pair[1], len(pair[0] + pair[1]))
    # One association stays open throughout, as the studies' other associations come and go.
    link = node.associate(mixed)
    assert [link.send_c_store(study[0]).Status for study in pair] == [0, 0]
    for part in range(8):
        assert set(node.send(mixed[part::8])) == {0}
    link.release()
    for study in pair:
        measured = node.deliver(study).result.document["measurements"]
        paths = studies.save(study, tmp_path / study[0].StudyInstanceUID)
        alone = examine(exam_with(MR, models), paths, tmp_path / "out")
        assert measured == pytest.approx(alone.report.measurements, rel=0.005)
        node.send(study)
        assert len(node.jobs(study)) == len(archive.held(study, "SR")) == 1


def test_a_study_stays_open_while_its_association_does(node):
    study = studies.phantom()
    link = node.associate(study)
    for image in study[:50]:
        link.send_c_store(image)
    time.sleep(4 * node.settings.listener.quiet_seconds)
    assert [job.state for job in node.jobs(study)] == ["receiving"]
    for image in study[50:]:
        link.send_c_store(image)
    link.release()
    assert node.deliver(study).result.version == 1


@pytest.mark.parametrize("syntax", forms.SYNTAXES, ids=lambda syntax: syntax.keyword)
def test_each_transfer_syntax_is_accepted_and_stored_as_it_came(syntax, node, tmp_path):
    (image,) = changed(studies.phantom()[:1], TriggerTime=None, CardiacNumberOfImages=None)
    forms.transcode(paths := studies.save([image], tmp_path), syntax)
    link = node.associate([dcmread(paths[0])])
    assert link.send_c_store(paths[0]).Status == 0
    link.release()
    kept = dcmread(DataFolder(node.settings.data_dir).image(image.StudyInstanceUID, image.SOPInstanceUID))
    assert kept.file_meta.TransferSyntaxUID == syntax
    assert (kept.pixel_array == studies.pixels_of(image)).all()
    assert "Nothing was sent. The study holds no usable short-axis cine" in node.finish([image]).reason


def test_a_syntax_that_cannot_be_decoded_is_not_accepted(node):
    (image,) = studies.phantom()[:1]
    image.file_meta.TransferSyntaxUID = uid.JPEGExtended12Bit
    assert not node.associate([image]).accepted_contexts


def test_late_images_make_a_new_result_only_if_they_change_what_is_measured(node, archive):
    study = studies.phantom()
    stack, _ = loops(study)
    node.send(study)
    node.deliver(study)
    clutter = (each for each in forms.clutter(stack) if each.SOPClassUID == uid.MRImageStorage)
    node.send([each for each in clutter if each.get("SeriesDescription") in ("localiser", "perfusion")])
    assert node.deliver(study).result.version == 1
    node.send(forms.later(stack[4]))
    assert node.deliver(study).result.version == 2
    first, second = archive.held(study, "SR")
    replaced = second.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence[0]
    assert replaced.ReferencedSOPInstanceUID == first.SOPInstanceUID
    assert second.SeriesNumber > first.SeriesNumber

    before = [(job.id, job.study.images, job.study.last_image_at) for job in node.jobs(study)]
    assert set(node.send(archive.held(study))) == {0}
    assert [(job.id, job.study.images, job.study.last_image_at) for job in node.jobs(study)] == before


@pytest.mark.parametrize("sop_class", [uid.CTImageStorage, uid.BasicTextSRStorage, "1.3.12.2.1107.5.9.1"])
def test_a_class_that_the_node_does_not_use_is_acknowledged_and_dropped(sop_class, node):
    objects = changed(studies.phantom()[:2], SOPClassUID=sop_class)
    assert node.send(objects) == [0, 0]
    assert node.jobs(objects) == []
    assert not DataFolder(node.settings.data_dir).study(objects[0].StudyInstanceUID).exists()


def test_truncated_malformed_and_oversized_objects_get_a_status(node, tmp_path):
    study = studies.phantom()
    cut, garbled = studies.save(study[:2], tmp_path)
    cut.write_bytes(cut.read_bytes()[:-1000])
    garbled.write_bytes(garbled.read_bytes()[:400] + b"\xff" * 5000)
    link = node.associate(study)
    replies = [link.send_c_store(each) for each in (cut, garbled, *changed(study[:1], NumberOfFrames=20_000))]
    link.release()
    assert [reply.Status for reply in replies] == [0xC000, 0xC000, 0xA700]
    assert "cut short" in replies[0].ErrorComment
    assert node.jobs(study) == []


def test_a_uid_or_a_name_never_becomes_a_path_or_a_log_line(node):
    marker = "escaped-from-spool"
    study = changed(
        studies.phantom()[:1],
        StudyInstanceUID=f"../../{marker}",
        SOPInstanceUID=f"../{marker}",
        PatientName=f"../{marker}",
    )
    assert node.send(study) == [0]
    node.finish(study)
    assert list(node.config.parent.parent.rglob(f"*{marker}*")) == []
    assert marker not in node.log


def test_two_patient_ids_under_one_study_stop_the_job(node, archive):
    study = studies.phantom()
    node.send(study[:50] + changed(study[50:], PatientID="OTHER"))
    job = node.finish(study)
    assert (job.state, job.result, archive.held(study)) == ("failed", None, [])
    assert "different patient IDs" in job.reason


def test_a_cine_that_cannot_be_measured_gets_a_report_that_says_why(node, archive):
    study = forms.tagged(studies.phantom())
    node.send(study)
    node.deliver(study)
    (report,) = archive.held(study)
    assert any("tag lines" in text for text in texts(report))


def test_a_later_study_is_compared_with_the_latest_earlier_ok_one(node):
    def result(day, images=slice(None), **values):
        study = studies.past_the_base(studies.phantom(**{"PatientID": "RETURNING", "StudyDate": day} | values))[images]
        node.send(study)
        return node.finish(study).result.document

    assert result("20200101")["status"] == "ok"
    assert result("20200101")["comparison"] is None
    assert result("20210101", slice(0, 60))["comparison"] is None
    later = result("20220101")["comparison"]
    assert (later["study_date"], later["changes"]["lv_ef_pct"], later["same_bundle"]) == ("2020-01-01", 0, True)
    assert result("20230101", PatientBirthDate="19710101")["comparison"] is None


def test_a_store_in_tiny_fragments_is_whole_and_echoes_pass_between_stores(node):
    first, second = study = studies.phantom()[:2]
    sender = AE("SCANNER")
    sender.add_requested_context(first.SOPClassUID, first.file_meta.TransferSyntaxUID)
    sender.add_requested_context(Verification)
    link = sender.associate(LOOPBACK, node.port, ae_title="CINENODE")
    # The command itself then needs several PDUs.
    link.acceptor.primitive.maximum_length_received = 70
    answers = [link.send_c_echo(), link.send_c_store(first), link.send_c_echo(), link.send_c_store(second)]
    link.release()
    assert ([answer.Status for answer in answers], link.is_released) == ([0] * 4, True)
    for image in study:
        kept = dcmread(DataFolder(node.settings.data_dir).image(image.StudyInstanceUID, image.SOPInstanceUID))
        assert (kept.PixelData, kept.file_meta.MediaStorageSOPInstanceUID) == (image.PixelData, image.SOPInstanceUID)


@pytest.mark.parametrize(
    "fragment",
    [b"\0\0\0\xff\1\3", b"\0\0\0\1\1\3", b"\0\0\0\5\1\3abc"],
    ids=["longer than its PDU", "shorter than its header", "a torn command"],
)
def test_a_malformed_fragment_aborts_its_own_association_and_no_other(fragment, node):
    study = studies.phantom()[:1]
    link = node.associate(study)
    link.dul.socket.send(b"\4\0" + len(fragment).to_bytes(4, "big") + fragment)
    wait_for(lambda: link.is_aborted, "the abort")
    assert node.send(study) == [0]


def test_a_late_idle_loop_cannot_take_a_response_from_its_sender(node):
    link = node.associate(studies.phantom()[:1])
    link._reactor_checkpoint.clear()
    link.dimse.msg_queue.put((1, "the response"))
    assert (link.dimse.get_msg(block=False), link.dimse.get_msg(block=True)) == ((None, None), (1, "the response"))
    link._reactor_checkpoint.set()
    link.release()


def test_probes_and_aborts_leak_nothing_and_block_nobody(node):
    process = psutil.Process(node.process.pid)
    threads, descriptors = process.num_threads(), process.num_fds()
    for turn in range(120):
        with socket.create_connection((LOOPBACK, node.port)) as probe:
            probe.sendall([b"", b"GET / HTTP/1.0\r\n\r\n", b"\x01\x00\xff\xff\xff\xff"][turn % 3])
    for _ in range(5):
        node.associate(studies.phantom()[:1]).abort()
    link = AE().associate(LOOPBACK, node.port, [build_context(Verification)], ae_title="CINENODE")
    assert link.send_c_echo().Status == 0
    link.release()
    wait_for(
        lambda: process.num_threads() <= threads + 6 and process.num_fds() <= descriptors + 12,
        "the probes' threads to end",
        25,
    )


def test_associations_past_the_limit_are_told_to_try_later(node):
    image = studies.phantom()[:1]
    with ExitStack() as stack:
        # Fifty of pynetdicom's own would keep this process busy with their polling.
        for _ in range(node.settings.listener.max_associations - 1):
            stack.enter_context(RawSender(node.port))
        last, one_more = node.associate(image), node.associate(image)
        assert last.is_established
        last.release()
        assert (one_more.is_rejected, one_more.acceptor.primitive.result) == (True, 2)


def test_a_call_to_another_title_is_rejected(node):
    assert node.associate(studies.phantom()[:1], called="OTHER").is_rejected


def test_a_second_node_on_the_same_folder_is_refused(node):
    second = node.command("serve")
    assert (second.returncode, second.stderr.strip()) == (
        1,
        f"Error: Another cinenode is already serving from {node.settings.data_dir}.",
    )


def test_files_are_private_and_logs_and_metrics_name_no_patient(node):
    study = studies.phantom(PatientName="Quixote^Zebedee", PatientID="ZQ4711", AccessionNumber="ACC0815")
    node.send(study)
    job = node.deliver(study)
    wait_for(lambda: f"job {job.id}: " in node.log, "the delivery's log line")
    public = node.log + node.get("/metrics").text + node.get("/healthz").text
    assert not [secret for secret in ("Quixote", "ZQ4711", "ACC0815", study[0].StudyInstanceUID) if secret in public]
    assert not [
        path for path in node.settings.data_dir.rglob("*") if path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)
    ]


def test_jobs_and_retry_from_the_command_line(node, archive):
    study = studies.phantom(AccessionNumber="CLI-1", PatientID="[red]\x1b[2J")
    node.send(study)
    job = node.deliver(study)
    listed = node.command("jobs", "--search", "cli-1").stdout
    assert "sent 23/23" in listed
    assert "[red]" in listed
    assert "\x1b" not in listed
    assert "Measured and checked them." in node.command("jobs", job.id).stdout

    assert "23 objects will be sent" in node.command("retry", job.id).stdout
    node.deliver(study)
    copies = [
        content
        for dataset, content, _ in archive.offered
        if dataset.SOPInstanceUID == archive.held(study, "SR")[0].SOPInstanceUID
    ]
    assert len(copies) == 2
    assert copies[0] == copies[1]
    assert node.command("retry", job.id, "--analyse").returncode == 0
    assert node.deliver(study).result.version == 2
    assert node.command("retry", 99999).stderr.strip() == "Error: There is no job 99999."
