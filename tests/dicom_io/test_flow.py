"""From each vendor's files to volumes, and what is listed and not measured."""

from dataclasses import replace

import numpy as np
import pytest

from config.settings import Settings
from dicom_io.study.inventory import take_inventory
from node.exams.exam import Exam
from node.exams.part import Request
from node.exams.registry import MR
from pipeline.cine.partial import NO_STACK
from pipeline.flow.phantom import AORTA, TRUNK
from tests.support import flow, forms, studies
from tests.support.flow import AORTIC, AWKWARD, PULMONARY, VENDORS, pair
from tests.support.studies import changed, flat

LIKE = studies.phantom(count=1)[0]


@pytest.fixture
def measured(tmp_path):
    exam = Exam(MR, Settings(data_dir=tmp_path))
    return lambda images: (
        exam.report_on(exam.draw(take_inventory(studies.save(images, tmp_path / "in")), Request())).report
    )


def aortic(number=30, phantom=AORTIC, **values):
    return pair(phantom, LIKE, number, **values)


def named(report):
    return [(each.vessel, each.series) for each in report.flow]


def said(report):
    return " ".join(next(each for each in report.sections if each.key == "flow").sentences)


@pytest.mark.parametrize("vendor", VENDORS)
def test_volumes_are_within_3_percent_despite_noise_offset_wrap_around_and_aliasing(vendor, measured):
    written = (VENDORS[vendor](*pair(each, LIKE, number), 70) for each, number in zip(AWKWARD, (30, 40), strict=True))
    report = measured(flat(written))
    assert named(report) == [("aorta", 31), ("pulmonary", 41), ("descending_aorta", 31), (None, 41)]
    for found, tube in zip(report.flow, (AORTA, TRUNK), strict=False):
        assert found.forward_ml == pytest.approx(tube.forward_ml, rel=0.03)
        assert found.net_ml == pytest.approx(tube.forward_ml - tube.backward_ml, rel=0.03)
        assert found.regurgitant_pct == pytest.approx(100 * tube.backward_ml / tube.forward_ml, abs=2)
        assert found.unwrapped_frames
        assert found.doubts == ["background"]
    assert report.measurements["qp_qs"] == pytest.approx(78 / 76, abs=0.03)
    assert all(each.used and each.part == "flow" for each in report.series)


@pytest.mark.parametrize("vendor", ["Philips", "GE, weighted"])
def test_real_pixels_bear_out_the_headers_scale(vendor, measured):
    up, down = measured(VENDORS[vendor](*pair(None, LIKE, 30), 150)).flow
    assert (up.vessel, down.vessel) == ("aorta", "descending_aorta")
    assert (up.net_ml, down.net_ml) == pytest.approx((64, 45), abs=1)


def test_of_three_directions_at_once_only_that_through_the_plane_is_measured(measured):
    magnitudes, phases = pair(PULMONARY, LIKE, 40)
    through = 150 * flow.normal_of(phases[0])
    images = []
    for number, vector in ((41, [*through]), (42, [150, 0, 0]), (43, [0, 0, 150])):
        own = [each for each in flow.philips(magnitudes, phases, 150) if number == 41 or "P" in each.ImageType]
        images += flow.with_private(
            changed(own, SeriesNumber=number), (0x2001, "Philips Imaging DD 001", 0x1A, "FL", vector)
        )
    report = measured(images)
    assert (named(report)[0], [each.venc_cm_s for each in report.flow_planes]) == (("pulmonary", 41), [150])
    assert "series 42 and 43 is not measured, because its velocity is encoded within" in said(report)


def test_a_centre_is_in_the_patients_coordinates_however_the_image_is_turned(measured):
    across, down = np.reshape(AORTIC.orientation, (2, 3))
    place = AORTIC.centre_mm + across * (AORTA.place_mm[0] + 2) + down * (AORTA.place_mm[1] - 3)
    report = measured(forms.turned(flat(aortic()), 1, transpose=False))
    assert named(report) == [("aorta", 31), ("descending_aorta", 31)]
    assert report.flow[0].centre_mm == pytest.approx(place, abs=1)
    assert (report.status, report.partial) == ("ok", True)


WITHOUT_VENC = {
    "no sequence name": lambda m, p: changed(flow.siemens(m, p, 150), SequenceName=None),
    "Philips, anonymised": lambda m, p: [each.remove_private_tags() or each for each in flow.philips(m, p, 150)],
    "a rescale that was lost": lambda m, p: m + changed(p, **flow.UNSCALED),
}


@pytest.mark.parametrize("form", WITHOUT_VENC)
def test_there_are_no_volumes_without_a_venc_whatever_the_description_says(form, measured):
    report = measured(WITHOUT_VENC[form](*aortic()))
    assert (report.flow, report.measurements, report.status) == ([], {}, "review")
    assert [each.venc_cm_s for each in report.flow_planes] == [None]
    assert any("Enter the VENC" in each for each in report.reasons)


def volume(images):
    return flow.one_series(*(forms.moved(images, through_mm=3 * step) for step in range(5)))


NOT_MEASURED = {
    "within the plane": lambda m, p: changed(m + p, SequenceName="fl2d1_v150fh"),
    "4D flow": lambda m, p: volume(m) + changed(volume(p), SeriesNumber=42),
    "magnitude images are missing": lambda m, p: p,
    "phases are there": lambda m, p: m + p[:8],
    "stand for velocities": lambda m, p: m + studies.repainted(p, lambda pixels, _: pixels * 0 + 4000),
}


@pytest.mark.parametrize("why", NOT_MEASURED)
def test_what_cannot_be_measured_is_listed_with_its_cause(why, measured):
    report = measured(flat(aortic()) + NOT_MEASURED[why](*pair(PULMONARY, LIKE, 40)))
    assert named(report) == [("aorta", 31), ("descending_aorta", 31)]
    assert why in said(report)
    assert why in report.series[-1].reason
    assert any(why in each for each in report.reasons) is (why not in ("within the plane", "4D flow"))


def test_of_repeats_the_last_sound_one_counts_and_each_keeps_its_own_magnitude(measured):
    moved = replace(
        AORTIC, tubes=tuple(replace(each, place_mm=(each.place_mm[0] + 9, each.place_mm[1])) for each in AORTIC.tubes)
    )
    cut_short = [each[:13] for each in aortic(50, replace(AORTIC, seed=2), CardiacNumberOfImages=13)]
    report = measured(flat([*aortic(), *aortic(32, moved), *cut_short]))
    assert named(report) == [("aorta", 33), ("descending_aorta", 33)]
    assert [(each.series, each.doubts) for each in report.flow_repeats if each.vessel == "aorta"] == [
        (31, []),
        (51, ["beat"]),
    ]
    assert report.flow[0].forward_ml == pytest.approx(AORTA.forward_ml, rel=0.03)
    assert [each.used for each in report.series] == [False, False, True, True, False, False]
    assert (report.status, "ascending aorta (series 31), net" in said(report)) == ("ok", True)


@pytest.mark.parametrize("kept", [slice(13), np.r_[:4, 5:16]])
def test_a_beat_that_is_not_covered_asks_for_review(kept, measured):
    report = measured(flat([each[index] for index in np.arange(16)[kept]] for each in aortic()))
    assert "do not cover exactly one beat" in report.reasons[-2]
    assert report.flow[0].heart_rate_bpm == 67
    rest = report.leaving_out(["flow_aorta", "flow_descending_aorta"])
    assert (rest.status, rest.reasons, rest.narrative, rest.measurements) == ("ok", [], NO_STACK, {})
