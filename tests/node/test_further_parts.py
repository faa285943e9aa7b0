"""What the exam does for any further part: a report with no stack, and a place in the comparison."""

import math

import pytest

from db.models import JobState
from dicom_io.study.roles import AcquisitionRole
from dicom_io.write.publication import PICTURES, Publication
from node.exams.correction import InvalidChange
from node.exams.registry import MR
from pipeline.catalogue import LeastChange
from pipeline.cine.partial import NO_STACK
from pipeline.maps.summary import Kind
from tests.support import flow, maps, studies
from tests.support.dicom_checks import number, texts, validator_errors
from tests.support.reading import circle
from tests.support.reading_node import ReadingNode, tiny_exam
from tests.support.studies import flat
from tests.support.toy_part import HALO, RADIUS_MM, Halo

pytestmark = pytest.mark.slow
AUTOMATIC = round(math.pi * RADIUS_MM**2 / 100, 1)


class FollowedHalo(Halo):
    def applies_to(self, inventory):
        return bool(inventory.with_role(AcquisitionRole.SINGLE_PLANE))

    def follows(self, report, before):
        return {HALO.key: LeastChange(20, relative=True)}


@pytest.fixture
def node(tmp_path):
    return ReadingNode(tmp_path / "data", FollowedHalo)


def ring(node, job, radius):
    (sketch,) = node.exams["cine"].parts["halo"].load(node.data.results / job.result.folder)
    return {"part": "halo", "digest": sketch.digest, "phase": 1, "label": "halo", "paths": [circle((80, 80), radius)]}


def test_a_study_with_no_stack_is_measured_edited_and_signed_and_a_late_stack_amends_it(node, tmp_path):
    stack, view, _ = tiny_exam()
    first = node.take(view)
    found = first.result.document
    assert (found["partial"], found["status"], list(found["measurements"])) == (True, "review", [HALO.key])
    assert found["limitations"] == found["reasons"]
    assert "no usable short-axis cine stack" in found["reasons"][0]

    with pytest.raises(InvalidChange, match="no short-axis stack"):
        node.preview(first, weight_kg=90)
    node.remove_images()
    shown = node.sign_as_shown(first, annotations=[ring(node, first, 10)])
    signed = node.settle().result
    (report,) = node.verified()
    assert number(report, "HALO") == shown["measurements"][HALO.key] == 3.1
    assert {"SIGNED", NO_STACK} <= {*texts(report)}
    assert not [each for each in texts(report) if "incomplete" in each.lower() or "pattern" in each.lower()]
    assert validator_errors(report, tmp_path) == []
    folder = node.data.results / signed.folder
    pictures = MR.presentation.render(folder, MR.report_type.read(folder), Publication(), PICTURES, {})
    assert [each.kind for each in pictures] == ["pages", "pdf"]

    amendment = node.take(stack + view).result
    assert (amendment.amends, amendment.document["partial"]) == (signed.version, False)
    assert amendment.document["measurements"][HALO.key] == 3.1


def test_what_is_left_of_a_purged_study_does_not_replace_its_whole_result(node):
    stack, view, other = tiny_exam()
    whole = node.take(stack + view).result
    node.remove_images()
    assert node.take(other).state is JobState.FAILED
    assert node.current(stack).id == whole.id


def test_its_number_joins_the_comparison_and_leaves_it_with_its_section(node):
    node.sign_as_shown(node.take(flat(tiny_exam(PatientID="P", StudyDate="20250101"))))
    node.settle()
    # A later study with no stack must not hide the last LVEF.
    node.sign_as_shown(node.take(tiny_exam(PatientID="P", StudyDate="20250601")[1]))
    between = node.settle().result.document
    assert between["comparison"]["earlier"].keys() == {HALO.key}
    assert between["comparison"]["changed"] == []

    job = node.take(flat(tiny_exam(PatientID="P", StudyDate="20260101")))
    smaller = [ring(node, job, 10)]
    without = node.preview(job, annotations=smaller, left_out=["halo"])["report"]
    assert "lv_ef_pct" in without["comparison"]["earlier"]
    assert "halo" not in str(without["comparison"]).lower()
    assert node.preview(job, annotations=smaller, left_out=["comparison"])["report"]["comparison"] is None

    shown = node.sign_as_shown(job, annotations=smaller)
    node.settle()
    assert (shown["comparison"]["study_date"], shown["comparison"]["changed"]) == ("2025-01-01", [HALO.key])
    before = shown["comparison"]["earlier"][HALO.key]
    said = f"Halo has fallen from {before} cm2 to 3.1 cm2, and a change is at least 20%."
    assert before == pytest.approx(AUTOMATIC, abs=0.11)
    assert any(said in each for each in texts(node.verified()[-1]))
    assert number(node.verified()[-1], "D-HALO") == round(3.1 - before, 1)


def test_a_flows_magnitude_is_not_taken_for_a_cine_that_could_not_be_used(node):
    like = studies.phantom(count=1)[0]
    found = node.take(flow.siemens_xa(*flow.pair(flow.AORTIC, like, 10), flow.AORTIC.venc_cm_s)).result.document
    assert found["flow"]
    assert found["limitations"] == []


def test_the_trend_sets_a_map_only_beside_those_of_the_same_scanner(node):
    def signed(year, serial):
        like = studies.phantom(count=1, PatientID="P", StudyDate=f"{year}0101")[0]
        job = node.take(maps.sources(Kind.T2, like, DeviceSerialNumber=serial))
        digest = job.result.document["map_slices"][0]["digest"]
        septum = {"part": "maps", "digest": digest, "phase": 1, "label": "septum", "paths": [circle((87.5, 88), 2.6)]}
        changes = {"annotations": [septum], f"maps.{digest[:16]}.accepted": True}
        trend = node.preview(job, **changes)["trend"]
        node.sign_as_shown(job, **changes)
        node.settle()
        return trend

    signed(2023, "A")
    assert signed(2024, "B") is None
    assert signed(2025, "A")["dates"] == ["2023-01-01", "2025-01-01"]
