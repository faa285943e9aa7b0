"""Whatever happens to an MR exam, in whatever order: every verified object says what its signer was shown, and no
signature, correction or draft is lost. It drives the real parts, on a tiny heart."""

import json
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import hypothesis
import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from db import drafts, jobs
from db.models import Job, JobState, Role
from db.terms import NotAllowed
from node.reading import actions
from node.web import reading
from node.web.access import User
from pipeline.imaging.contours import Phase, Structure
from tests.support import studies
from tests.support.dicom_checks import content_items, seg_labels
from tests.support.reading_node import ReadingNode, brighter, says_what_was_shown, tiny_exam
from tests.support.segs import seg_of, sent, without
from tests.support.still_node import Crash
from tests.support.studies import changed, flat

READERS = st.sampled_from(["ann", "bob"])
EDITS = st.sampled_from(["nothing", "take the RV out", "weigh", "another ES", "trace"])
BY_READERS = st.tuples(st.sampled_from(["sign", "sign", "look", "send_unsigned"]), READERS, EDITS)
BY_OTHERS = st.tuples(
    st.sampled_from(
        [
            *("repaint", "reweigh", "respell", "send_views", "send_prior", "return_seg", "route_segs_again"),
            *("switch_bundle", "analyse_again", "cancel", "dismiss", "sign_what_was_seen"),
        ]
    )
)
EVENTS = st.one_of(BY_READERS, BY_OTHERS, BY_OTHERS)


@cache
def scanned():
    earlier = studies.past_the_base(tiny_exam(PatientID="ONE", StudyDate="20200101")[0])
    return tiny_exam(PatientID="ONE", StudyDate="20210101"), earlier


@dataclass
class Signed:
    job_id: int
    shown: dict


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.node = ReadingNode(Path(self.folder.name))
        self.node.pacs.on_arrival = self.check_object
        (self.stack, *self.views), self.prior = scanned()
        self.has_views, self.is_repainted, self.header = False, False, {}
        # By their conclusions, which differ.
        self.signed, self.void = {}, set()
        self.seen, self.segs, self.unsigned_jobs, self.drafts, self.authors = None, [], set(), {}, []

    @initialize(with_views=st.booleans(), edit=st.none() | EDITS)
    def begin(self, with_views, edit):
        self.has_views = with_views
        self.send_study()
        self.node.settle()
        if edit:
            self.sign("ann", edit)

    @property
    def latest(self):
        return self.node.version(self.stack)

    def user(self, name):
        return User(name, Role.READER, "", "", self.node)

    # What readers do, through the reading room's own requests.

    def look(self, name, edit):
        job, user = self.latest, self.user(name)
        sheet = reading.preview(user, job.id, {}, None)["sheet"]
        es, changes = sheet["measured_phases"][1], {}
        if edit == "take the RV out":
            with_rv = [number for number, image in enumerate(sheet["images"][1], 1) if image["start"]["rv"]]
            changes = {"drawn": [{"phase": es, "slice": with_rv[0], "border": "rv", "outlines": []}]}
        elif edit == "weigh":
            changes = {"weight_kg": 60 + len(self.signed)}
        elif edit == "another ES":
            changes = {"es_phase": 5 if es != 5 else None}
        elif edit == "trace" and sheet["views"]:
            view = sheet["views"][-1]
            at = view["measured_phases"][1]
            changes = {
                "traced": [{"view": view["digest"], "what": "lv", "phase": at, "points": view["automatic"][at - 2]}]
            }
        self.drafts[job.result.id, name] = content = {"changes": changes, "written": "Not yet sent."}
        reading.save_draft(user, job.id, content, 0, "the page")
        self.seen = job, user, changes, reading.preview(user, job.id, changes, None)

    def sign_what_was_seen(self):
        """Perhaps long after it was shown."""
        if self.seen:
            (job, user, changes, shown), conclusion = self.seen, f"Conclusion {len(self.signed)}."
            following = reading.send(user, job.id, changes, conclusion, shown["digest"], None)
            self.signed[conclusion] = Signed(following, shown)
            self.authors += [(following, user.name)] if shown["changes"] else []

    def sign(self, name, edit):
        self.look(name, edit)
        self.sign_what_was_seen()

    def send_unsigned(self, name, edit):
        self.look(name, edit)
        job, user, changes, shown = self.seen
        self.unsigned_jobs.add(reading.send(user, job.id, changes, None, shown["digest"], None))
        self.authors.append((None, name))

    def dismiss(self):
        self.node.act(actions.dismiss, self.latest)

    # What the PACS and an administrator do.

    def send_study(self):
        stack = brighter(self.stack) if self.is_repainted else self.stack
        self.node.receive(changed(stack + (flat(self.views) if self.has_views else []), **self.header))

    def repaint(self):
        self.is_repainted = not self.is_repainted
        self.send_study()

    def reweigh(self):
        self.header["PatientWeight"] = self.header.get("PatientWeight", 90) + 10
        self.send_study()

    def respell(self):
        self.header["PatientName"] = self.header.get("PatientName", "Name^") + "x"
        self.send_study()

    def send_views(self):
        self.has_views = True
        self.node.receive(changed(flat(self.views), **self.header))

    def send_prior(self):
        self.node.receive(self.prior)

    def return_seg(self):
        ours, images = sent(self.node.pacs.of(self.stack), Phase.ED)
        index = np.flatnonzero((ours == Structure.RV).any(axis=(1, 2)))[-1]
        self.segs.append(seg_of(without(ours, index, Structure.RV), images))
        self.node.receive(self.segs[-1:])

    def route_segs_again(self):
        self.node.receive(changed([*self.segs, *self.node.pacs.having("SEG")], PatientName=f"N{len(self.signed)}"))

    def switch_bundle(self):
        self.node.switch_bundle()

    def analyse_again(self):
        self.node.act(lambda session, job, who: jobs.run_again(session, job, who, renew=True), self.latest)

    def cancel(self):
        self.node.act(actions.cancel, job := self.node.last_job())
        self.void.add(job.id)

    def crash(self):
        raise Crash

    @rule(event=EVENTS)
    def happen(self, event):
        with suppress(NotAllowed):
            getattr(self, event[0])(*event[1:])

    @rule(
        stage=st.sampled_from(["examine", "compare", "compare_and_render", "render_measurements", "render_pictures"]),
        event=st.one_of(st.just(("crash",)), EVENTS),
    )
    def run_a_job_while(self, stage, event):
        self.node.workers.meanwhile = {stage: lambda: self.happen(event)}
        with suppress(Crash):
            self.node.run_next_job()
        self.node.workers.meanwhile = {}

    @rule(event=EVENTS)
    def happen_and_catch_up(self, event):
        self.happen(event)
        self.node.settle()

    # What must hold.

    def signature_in(self, report):
        (words,) = {each.TextValue for each in content_items(report) if each.get("TextValue", "") in self.signed}
        return self.signed[words]

    def check_object(self, dataset):
        if dataset.get("VerificationFlag") != "VERIFIED":
            return
        signed, pacs = self.signature_in(dataset), self.node.pacs
        assert signed.job_id not in self.void
        assert says_what_was_shown(dataset, signed.shown["report"], self.node.exams["cine"].catalogue)
        evidence = dataset.CurrentRequestedProcedureEvidenceSequence[0].ReferencedSeriesSequence
        series = {each.SeriesInstanceUID for each in evidence}
        segs = {each.SeriesInstanceUID: each for each in pacs.having("SEG") if each.SeriesInstanceUID in series}
        in_order = sorted(segs.values(), key=lambda each: "ES contours" in each.SeriesDescription)
        for seg, shown_mm2 in zip(in_order, signed.shown["areas_mm2"]["rv"], strict=True):
            assert (seg_labels(seg, pacs.objects)[0] == Structure.RV).sum(axis=(1, 2)) * 1.5**2 == pytest.approx(
                shown_mm2, abs=0.5
            )

    @invariant()
    def only_a_person_replaces_a_signed_report(self):
        versions = self.versions()
        assert ([each.latest for each in versions].count(True), [each.current for each in versions].count(True)) == (
            1,
            1,
        )
        issued = [each for each in versions if not each.amends]
        assert issued[-1].current
        with self.node.database.read() as session:
            sent_unsigned = {session.get(Job, job_id).result_id for job_id in self.unsigned_jobs}
        for before, after in pairwise(issued):
            assert after.signed_by or not before.signed_by or after.id in sent_unsigned

    def versions(self):
        study_id = self.latest.result.study_id
        return [each for each in self.node.results() if each.study_id == study_id]

    def teardown(self):
        try:
            self.send_study()
            self.node.settle()
            self.check_end()
        finally:
            self.node.database.engine.dispose()
            self.folder.cleanup()

    def check_end(self):
        node, versions = self.node, self.versions()
        with node.database.read() as session:
            every_job = session.query(Job).all()
            assert [job.reason for job in every_job if job.state not in (JobState.DONE, JobState.CANCELLED)] == []
            for (result_id, name), content in self.drafts.items():
                assert drafts.find(session, result_id, name).content == json.loads(json.dumps(content))
        issued = {each.document["signature"]["conclusion"] for each in versions if each.signed_by}
        assert issued == {words for words, each in self.signed.items() if each.job_id not in self.void}
        if (current := node.current(self.stack)).signed_by:
            last = node.pacs.of(self.stack).having("SR")[-1]
            assert self.signature_in(last) is self.signed[current.document["signature"]["conclusion"]]
            assert last.PatientName == self.header.get("PatientName", self.stack[0].PatientName)

        latest, corrections = self.latest.result, node.view(self.latest)["corrections"]
        by_readers = [each["author"] for each in corrections if "SEG" not in each["author"]]
        assert by_readers == [name for job_id, name in self.authors if job_id not in self.void]
        assert len(corrections) - len(by_readers) <= len(self.segs)
        assert "pending" not in {each["state"] for each in corrections}
        if lapsed := [each for each in corrections if each["part"] == "function"][-1:]:
            said = " ".join([*latest.document["reasons"], *latest.document["cleared_reasons"]])
            assert lapsed[0]["state"] == "stands" or "have lapsed" in said
        assert latest.document["subject"]["weight_kg"] == latest.changes.get(
            "weight_kg", self.header.get("PatientWeight", self.stack[0].PatientWeight)
        )


TestHistory = pytest.mark.slow(History.TestCase)
# Shrinking a failure would take hours.
TestHistory.settings = settings(max_examples=10, stateful_step_count=10, phases=[hypothesis.Phase.generate])
