"""The right answer or a clear refusal."""

import cv2
import numpy as np
import pytest
from pydicom import uid

from dicom_io.study.files import Unreadable, read_header
from dicom_io.study.patients import IdentityConflict
from node.exams.correction import Correction
from pipeline.errors import Rejection
from tests.support import forms, studies
from tests.support.studies import changed, flat, loops, pixels_of, repainted

NAMES = ("phantom", "ge-SCD0000101")


def stack_of(name):
    return loops(studies.phantom() if name == "phantom" else studies.real(name))[0]


def with_pixels(stack, source):
    """`source` gets a slice's and a phase's number, and gives that frame's pixels."""
    return [
        repainted([image], lambda *_, s=s, p=p: source(s, p))[0]
        for s, loop in enumerate(stack)
        for p, image in enumerate(loop)
    ]


def long_axis(stack):
    """The same heart, cut along its length."""
    size, middle = stack[0][0].Rows, stack[0][0].Rows // 2
    depth = round(len(stack) * 10 / float(stack[0][0].PixelSpacing[0]))

    def cut(index, phase):
        rows = np.array([pixels_of(loop[phase])[middle + 5 * (index - len(stack) // 2)] for loop in stack], np.float32)
        return np.pad(
            cv2.GaussianBlur(cv2.resize(rows, (size, depth)), (0, 0), 0.5, sigmaY=3),
            (((size - depth) // 2, (size - depth + 1) // 2), (0, 0)),
            "edge",
        )

    return with_pixels(stack, cut)


def not_a_heart(stack):
    size, random = stack[0][0].Rows, np.random.default_rng(0)
    tissue = cv2.GaussianBlur(random.random((size, size), np.float32), (0, 0), 4)
    return with_pixels(
        stack, lambda s, p: np.roll(3000 * (tissue - tissue.min()), s) + 10 * random.random((size, size))
    )


def three_beats(stack):
    return with_pixels(stack, lambda s, p: pixels_of(stack[s][3 * p % len(stack[s])]))


REJECTED = {
    "tagged": (lambda stack: forms.tagged(flat(stack)), "tag lines"),
    "long axis": (long_axis, "left ventricle"),
    "axial": (
        lambda stack: changed(
            flat(stack),
            ImageOrientationPatient=[1, 0, 0, 0, 1, 0],
            ImagePositionPatient=lambda i: [0, 0, f"{studies.position(i):.2f}"],
        ),
        "axial",
    ),
    "perfusion": (forms.perfusion, "several heartbeats"),
    "perfusion stamped as a cine": (lambda stack: forms.perfusion(stack, one_beat_stamps=True), "brightness changes"),
    "real time": (
        lambda stack: changed(flat(stack), TriggerTime=lambda i: round(4 * i.TriggerTime)),
        "several heartbeats",
    ),
    "real time stamped as one beat": (three_beats, "3 heartbeats"),
    "not a heart": (not_a_heart, "left ventricle"),
    "still": (lambda stack: with_pixels(stack, lambda s, _: pixels_of(stack[s][0])), "does not beat"),
    "CT": (lambda stack: changed(flat(stack), SOPClassUID=uid.CTImageStorage, Modality="CT"), "not an MR image"),
    "no pixel spacing": (lambda stack: changed(flat(stack), PixelSpacing=None), "no pixel spacing"),
    "spacing in metres": (
        lambda stack: changed(flat(stack), PixelSpacing=[0.0015, 0.0015]),
        "pixel spacing may be wrong",
    ),
    "four slices": (lambda stack: flat(stack[3:7]), "4 slices"),
    "five phases": (
        lambda stack: changed(flat(loop[:: len(loop) // 5] for loop in stack), CardiacNumberOfImages=5),
        "5 phases",
    ),
    "half of the beat": (lambda stack: flat(loop[: len(loop) // 2] for loop in stack), "whole beat"),
    "damaged pixels": (lambda stack: changed(flat(stack), PixelData=b"\0\0"), "damaged"),
}


@pytest.mark.parametrize("kind", REJECTED)
@pytest.mark.parametrize("name", NAMES)
def test_what_is_no_short_axis_cine_is_rejected_with_its_reason(name, kind, examined):
    make, expected = REJECTED[kind]
    found, stored = examined(make(stack_of(name)))
    assert (found.report.status, found.report.measurements, found.report.diagnosis) == ("rejected", {}, None)
    assert expected in found.report.reasons[0]
    # It looks like a cine, so the reader is told why there are no numbers.
    assert stored.views is None


def test_real_long_axis_cines_dressed_as_a_stack_are_rejected(examined):
    stack, others = loops(studies.real("siemens-bivme"))
    for number in sorted({image.SeriesNumber for image in others}):
        view = sorted((image for image in others if image.SeriesNumber == number), key=lambda image: image.TriggerTime)
        result = examined(with_pixels(stack, lambda _, phase, view=view: pixels_of(view[phase])))[0].report
        assert result.status == "rejected", number


def test_a_study_without_a_cine_has_nothing_to_send(examined):
    stills = changed([loop[0] for loop in stack_of("phantom")], TriggerTime=None, CardiacNumberOfImages=None)
    found, _ = examined(stills)
    assert found.identity is None
    assert "no trigger times" in found.report.reasons[0]


@pytest.mark.parametrize(
    ("name", "kept", "expected"),
    [
        ("phantom", slice(0, 6), "short of the apex"),
        ("phantom", slice(4, None), "reach the base"),
        ("ge-SCD0000101", slice(0, 8), "short of the apex"),
        ("ge-SCD0000101", slice(5, None), "reach the base"),
        ("ge-SCD0000301", slice(3, None), "reach the base"),
    ],
)
def test_a_stack_without_its_base_or_apex_is_marked_incomplete(name, kept, expected, examined):
    found, _ = examined(flat(stack_of(name)[kept]))
    assert_incomplete(found, expected)


@pytest.mark.parametrize("name", NAMES)
def test_a_missing_slice_is_reported_and_not_filled_in(name, examined):
    stack = stack_of(name)
    found, _ = examined(flat(stack[:4] + stack[5:]))
    assert_incomplete(found, "missing between slice 4 and slice 5")
    assert found.report.measurements["lv_edv_ml"] < 0.93 * examined(flat(stack))[0].report.measurements["lv_edv_ml"]


def assert_incomplete(found, expected):
    result = found.report
    assert (result.status, result.volumes_complete, found.looks_unfinished) == ("review", False, True)
    assert expected in " ".join(result.reasons)
    assert (result.diagnosis, result.protocol, result.ranges) == (None, None, {})
    assert result.measurements["lv_edv_ml"] > 0


@pytest.mark.parametrize("dropped", [0, 4, 9])
def test_a_missing_phase_is_never_filled_in_silently(dropped, examined):
    stack = stack_of("phantom")
    del stack[3][dropped]
    found, _ = examined(flat(stack))
    assert "Phases are missing from slice 4. The nearest phases stand in for them." in found.report.reasons
    assert found.looks_unfinished


@pytest.mark.parametrize("offset_mm", [0, 4])
@pytest.mark.parametrize("layout", ["one series", "a series per slice"])
def test_rest_and_stress_are_never_mixed(layout, offset_mm, examined):
    rest = studies.phantom(AcquisitionTime=lambda image: f"10{(image.InstanceNumber - 1) // 10:02d}00")
    drawn = studies.phantom(
        studies.Phantom(phases=10, pixels=144, cavity_radius_mm=22),
        AcquisitionTime=lambda image: f"11{(image.InstanceNumber - 1) // 10:02d}00",
    )
    stress = changed(
        forms.moved(drawn, through_mm=offset_mm),
        StudyInstanceUID=rest[0].StudyInstanceUID,
        PatientID=rest[0].PatientID,
        SeriesNumber=200,
    )
    if layout != "one series":
        rest, stress = (forms.EQUIVALENT[layout](images) for images in (rest, stress))
    found, _ = examined(stress + rest)
    assert found.report.status == "review"
    assert any("several short-axis stacks" in reason and "begun at 10:00" in reason for reason in found.report.reasons)
    assert found.report.measurements == examined(rest)[0].report.measurements

    other = next(key for key, name in found.alternatives.items() if "11:00" in name)
    chosen, _ = examined(
        stress + rest, corrections=(Correction("function", found.basis.digest, "reader", {"stack": other}, id=1),)
    )
    assert chosen.report.measurements == examined(stress)[0].report.measurements
    assert "Reissued by reader, who chose the stack." in chosen.report.notes


def test_three_stress_slices_do_not_replace_their_resting_ones(examined):
    rest = studies.phantom()
    fast = {"NominalInterval": 450, "TriggerTime": lambda image: image.TriggerTime / 2}
    stress = forms.later(forms.spoilt(flat(loops(rest)[0][2:7:2])), **fast)
    assert examined(rest + stress)[0].report.measurements == examined(rest)[0].report.measurements


def test_two_patients_under_one_study_stop_the_job(examined):
    images = studies.phantom()
    with pytest.raises(IdentityConflict, match="different patient IDs"):
        examined(images[:50] + changed(images[50:], PatientID="OTHER"))


def test_two_studies_in_one_folder_are_refused(examined):
    with pytest.raises(Rejection, match="more than one study"):
        examined(studies.phantom() + studies.phantom())


def test_a_file_that_cannot_be_opened_is_not_called_damaged(tmp_path):
    with pytest.raises(Unreadable, match=r"cannot be opened \(No such file"):
        read_header(tmp_path / "gone.dcm")
