"""Whatever happens to a study, in whatever order, three things hold."""

import shutil
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from db.terms import NotAllowed
from dicom_io.write.publication import OutputKind
from dicom_io.write.writer import new_uid
from node.reading import actions
from tests.support import studies
from tests.support.still_node import Crash, StillNode
from tests.support.toy_exam import LAPSED, small_object, toy_exam

IMAGES = 3
WITHDRAWN = "withdrawn"
patients, counts = st.sampled_from(["A", "B", "C"]), st.integers(1, IMAGES)
EVENTS = st.one_of(
    st.tuples(st.just("receive"), counts),
    st.tuples(st.just("correct"), patients, st.booleans(), counts),
    st.tuples(st.just("repaint"), st.integers(0, 1)),
    st.tuples(st.just("reissue"), st.sampled_from([50, 150, 250])),
    st.tuples(st.just("pause"), st.booleans()),
    st.tuples(st.sampled_from(["mark_wrong", "take_mark_off", "sign", "cancel", "delete", "deliver"])),
)


@cache
def empty_data_folder():
    folder = tempfile.TemporaryDirectory()
    StillNode(Path(folder.name)).database.engine.dispose()
    return folder


def plain_withdrawal(identity, marked, publication):
    return [small_object(identity, OutputKind.SR, publication.version, WITHDRAWN)]


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        shutil.copytree(empty_data_folder().name, self.folder.name, dirs_exist_ok=True)
        self.node = StillNode(Path(self.folder.name), toy_exam())
        self.node.pacs.on_arrival = self.check_object
        self.patch = mock.patch("dicom_io.write.withdrawal.withdrawal", plain_withdrawal)
        self.patch.start()
        # The study as the PACS has it.
        self.scanned = studies.phantom(TriggerTime=None, CardiacNumberOfImages=None)[:IMAGES]
        self.patient, self.paint, self.uids = "A", 0, [new_uid() for _ in range(IMAGES)]
        self.forget()

    def forget(self):
        # What readers asked for, with the images that they saw; and the contours that they marked.
        self.corrections, self.marked = [], set()
        self.node.pacs.objects.clear()

    def current(self):
        """The version that a reader opens."""
        return next((result for result in self.node.results() if result.latest), None)

    def job_with_result(self):
        job = self.node.last_job()
        shown = job and self.node.view(job)["versions"]
        return mock.Mock(id=shown[0]["job"]) if shown else None

    # What can happen.

    def receive(self, count):
        images = studies.repainted(
            self.scanned[:count],
            lambda _, image: np.arange(16).reshape(4, 4) * 20 + image.InstanceNumber + self.paint * 7,
            PatientID=self.patient,
            PatientName=f"Patient^{self.patient}",
            SOPInstanceUID=lambda image: self.uids[image.InstanceNumber - 1],
        )
        self.node.receive(images)

    def correct(self, patient, new_uids, count):
        # A PACS finishes sending one state of a study before it gives it new UIDs.
        if new_uids:
            self.receive(IMAGES)
            self.uids = [new_uid() for _ in range(IMAGES)]
        self.patient = patient
        self.receive(count)

    def repaint(self, paint):
        # Nothing tells an image with both new pixels and a new UID from a new image, so the node sees the UIDs first.
        self.receive(IMAGES)
        if not self.running:
            self.node.settle()
            self.paint = paint
            self.receive(IMAGES)

    def reissue(self, threshold):
        if job := self.job_with_result():
            self.node.reissue(job, threshold=threshold)
            self.corrections.append((self.current().digest, threshold))

    def sign(self):
        if job := self.job_with_result():
            self.node.sign(job)

    def mark_wrong(self):
        if job := self.job_with_result():
            self.node.mark(job)
            self.marked.add(self.current().contours)

    def take_mark_off(self):
        if job := self.job_with_result():
            self.node.unmark(job)
            self.marked.remove(self.current().contours)

    def cancel(self):
        if job := self.node.last_job():
            self.node.act(actions.cancel, job)

    def pause(self, paused):
        self.node.pause(paused)

    def delete(self):
        if job := self.node.last_job():
            self.node.retention.delete_study(job.study_id)
            self.forget()

    def deliver(self):
        self.node.deliver()

    def crash(self):
        raise Crash

    running = False

    @initialize()
    def begin(self):
        self.receive(IMAGES)
        self.node.run_next_job()

    @rule(event=EVENTS)
    def happen(self, event):
        with suppress(NotAllowed):
            getattr(self, event[0])(*event[1:])

    @rule(
        stage=st.sampled_from(["examine", "compare_and_render", "render_measurements", "render_pictures", "none"]),
        event=st.one_of(st.just(("crash",)), EVENTS),
    )
    def run_a_job_while(self, stage, event):
        self.node.workers.meanwhile, self.running = {stage: lambda: self.happen(event)}, True
        with suppress(Crash):
            self.node.run_next_job()
        self.node.workers.meanwhile, self.running = {}, False

    @rule()
    def catch_up(self):
        self.node.settle()

    # What must hold.

    def check_object(self, dataset):
        assert (dataset.PatientID, dataset.PatientName) == (self.patient, f"Patient^{self.patient}")
        (result,) = (each for each in self.node.results() if each.version == dataset.SeriesNumber)
        assert (result.contours in self.marked or result.moved) == (WITHDRAWN in dataset.SeriesDescription)

    @invariant()
    def a_study_has_one_current_result(self):
        results = self.node.results()
        assert [result for result in results if result.latest] == results[-1:]
        assert [result for result in results if result.current] == [each for each in results if not each.amends][-1:]
        assert [result.version for result in results] == list(range(1, len(results) + 1))

    def teardown(self):
        try:
            self.pause(False)
            self.receive(IMAGES)
            job = self.node.settle()
            assert (job.state, "unexpected" in job.reason) == ("done", False), job.reason
            self.check_end(self.current(), self.node.pacs.objects)
        finally:
            self.patch.stop()
            self.node.database.engine.dispose()
            self.folder.cleanup()

    def check_end(self, result, sent):
        assert result.patient_id == self.patient
        standing = [threshold for images, threshold in self.corrections if images == result.digest]
        assert result.changes.get("threshold") == (standing[-1] if standing else None)
        if self.corrections and self.corrections[-1][0] != result.digest:
            assert LAPSED in result.document["reasons"]
        assert bool(result.marked_wrong_by) == (result.contours in self.marked)
        result = next(each for each in self.node.results() if each.current)
        latest = max((each.SeriesNumber for each in sent), default=0)
        withdrawn = any(each.SeriesNumber == latest and WITHDRAWN in each.SeriesDescription for each in sent)
        if not result.marked_wrong_by:
            assert (latest, withdrawn) == (result.version, False)
        elif latest:
            assert withdrawn == bool(self.node.results()[latest - 1].withdrawn)


TestHistory = pytest.mark.slow(History.TestCase)
TestHistory.settings = settings(max_examples=30, stateful_step_count=16)
