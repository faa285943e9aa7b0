"""Everything around the networks, with a stand-in for them."""

import copy
import json
import re

import cv2
import highdicom as hd
import numpy as np
import pytest
from pydicom import Dataset, uid

from dicom_io.study.patients import IdentityConflict
from dicom_io.study.runs import angles_deg, load_run
from dicom_io.write.angio.pictures import render_pictures
from dicom_io.write.angio.render import render_measurements
from dicom_io.write.angio.stored import StoredAngio
from dicom_io.write.publication import OutputKind, Publication
from node.exams.angio.findings import standing_on
from node.exams.exam import Basis
from node.exams.part import digest_of
from node.exams.registry import ANGIO
from pipeline.angio.evaluation.run import polygon_f1
from pipeline.angio.outlines import rasterise
from pipeline.angio.phantom import phantom_run
from pipeline.angio.result import Candidate
from pipeline.formats.coco import Outline
from tests.support import studies
from tests.support.angiograms import real_frames, real_run, run_of
from tests.support.dicom_checks import number, seg_labels, texts, validator_errors
from tests.support.examining import exam_with, examine
from tests.support.rendered import pdf_pages

ALL_CLEAR = re.compile(r"no (stenos|lesion|disease)|normal|checks passed|unremarkable", re.I)


@pytest.fixture(scope="module")
def stored(angio_models, tmp_path_factory):
    def run(images):
        folder = tmp_path_factory.mktemp("xa")
        examine(exam_with(ANGIO, angio_models), studies.save(images, folder / "in"), folder / "out")
        return StoredAngio.load(folder / "out")

    return run


@pytest.fixture(scope="module")
def real(stored):
    return stored(real_run())


def test_the_real_run_is_read_on_a_filled_frame(real):
    (run,) = real.result.runs
    assert (real.result.status, run.projection) == ("review", "RAO 32, cranial 2")
    assert 30 <= run.key_frame <= 90
    assert np.array_equal(real.pixels[0], real_frames()[run.key_frame - 1])


def test_its_objects_are_valid_and_say_candidates_with_the_sensitivity(real, angio_models, tmp_path):
    outputs = [*render_measurements(real, Publication()), *render_pictures(real, Publication(), set(OutputKind))]
    assert {output.kind for output in outputs} == {"images", "seg", "sr", "pages", "pdf"}
    assert [error for each in outputs for error in validator_errors(each.dataset, tmp_path)] == []
    report = next(output.dataset for output in outputs if output.kind == "sr")
    assert number(report, "SENSITIVITY") == round(100 * angio_models.manifest.sensitivity)
    assert any("Candidates only" in text for text in texts(report))


@pytest.mark.parametrize("marked", [True, False])
def test_a_candidate_is_listed_with_its_place_and_none_never_reads_as_an_all_clear(marked, stored, tmp_path):
    found = stored(run_of(phantom_run(), PositionerPrimaryAngle=40, PositionerSecondaryAngle=-15))
    (run,) = found.result.runs
    # The phantom narrows at about (112, 235).
    left, top, width, height = run.candidates[0].box
    assert (left < 112 < left + width, top < 235 < top + height, run.candidates[0].segment) == (True, True, "2")
    run.candidates = run.candidates[:marked]
    report = render_measurements(found, Publication())[-1].dataset
    assert validator_errors(report, tmp_path) == []
    assert not ALL_CLEAR.search(" ".join([*texts(report), run.sentence, report.SeriesDescription]))
    if marked:
        assert [number(report, code) for code in ("KEY_FRAME", "112011", "112012")] == [run.key_frame, 40, -15]
        groups = hd.sr.ComprehensiveSR.from_dataset(report).content.get_image_measurement_groups()
        assert groups[1].get_qualitative_evaluations()[0].value.value == "SYNTAX-2"
    else:
        assert "does not clear the artery" in run.sentence


CALIBRATED = {"ImagerPixelSpacing": [0.3, 0.3], "DistanceSourceToDetector": 1200, "DistanceSourceToPatient": 800}


@pytest.fixture(scope="module")
def calibrated(stored):
    return stored(run_of(phantom_run(), **CALIBRATED))


def test_the_sr_has_the_measurements_under_standard_codes(calibrated, tmp_path):
    (run,) = calibrated.result.runs
    (candidate,) = run.candidates
    assert candidate.frames_measured == len(run.measured_frames) > 1
    assert candidate.reference_diameter_mm == pytest.approx(
        0.3 * 800 / 1200 * candidate.reference_diameter_px, abs=0.01
    )
    report = render_measurements(calibrated, Publication())[-1].dataset
    assert validator_errors(report, tmp_path) == []
    assert number(report, "408715008") == candidate.diameter_stenosis_pct
    assert (number(report, "STENOSIS_LEAST"), number(report, "STENOSIS_MOST")) == candidate.stenosis_range_pct
    assert number(report, "397413000") == pytest.approx(candidate.minimum_diameter_mm, abs=0.051)
    assert number(report, "408716009") == pytest.approx(candidate.length_mm, abs=0.51)
    assert any("at the isocentre" in text for text in texts(report))


def test_the_detectors_spacing_alone_gives_no_millimetres(stored):
    found = stored(run_of(phantom_run(1), ImagerPixelSpacing=[0.3, 0.3]))
    report = render_measurements(found, Publication())[-1].dataset
    assert "'mm'" not in str(report)
    assert any("Sizes are in pixels" in text for text in texts(report))


def test_segments_and_candidates_are_both_whole_in_the_segs(calibrated, tmp_path):
    image, *segs, _ = (output.dataset for output in render_measurements(calibrated, Publication()))
    key = calibrated.source.key_frames[0]
    segments, candidates = (seg_labels(seg, [image])[0][0] for seg in segs)
    assert np.array_equal(segments, rasterise(key.segments, (512, 512)))
    assert np.array_equal(candidates > 0, rasterise(key.candidates, (512, 512)) > 0)
    assert np.count_nonzero((candidates > 0) & (segments == 2)) > 50
    assert [error for seg in segs for error in validator_errors(seg, tmp_path)] == []


def test_every_mark_of_a_crowded_run_is_on_its_pages_and_in_its_sr(calibrated):
    crowded = copy.deepcopy(calibrated)
    (run,) = crowded.result.runs
    run.candidates *= 3
    run.other_marks = [Candidate(segment=None, box=(0, 0, 30, 30), not_measurable="the vessel is too faint")]
    (pdf,) = render_pictures(crowded, Publication(), {OutputKind.PDF})
    words = " ".join(pdf_pages(pdf.dataset))
    assert [words.count(f"{name}, segment") for name in ("C1", "C3", "M1")] == [2, 2, 2]
    report = render_measurements(crowded, Publication())[-1].dataset
    assert sum("not measurable, as the vessel is too faint" in text for text in texts(report)) == 2


def test_a_result_stored_without_measurements_renders_and_keeps_its_basis(calibrated, tmp_path):
    calibrated.save(tmp_path)
    result, source = (json.loads((tmp_path / name).read_text()) for name in ("result.json", "source.json"))
    for new in ("measured_frames", "calibration", "vessels", "other_marks"):
        del result["runs"][0][new]
    result["runs"][0]["candidates"] = [{"segment": "2", "box": [100, 210, 30, 50]}]
    for new in ("candidate_polygons", "curves", "history"):
        del source["key_frames"][0][new]
    (tmp_path / "result.json").write_text(json.dumps(result))
    (tmp_path / "source.json").write_text(json.dumps(source))
    old = StoredAngio.load(tmp_path)
    outputs = [*render_measurements(old, Publication()), *render_pictures(old, Publication(), {OutputKind.PAGES})]
    assert [output.kind for output in outputs] == ["images", "seg", "seg", "sr", "pages"]
    assert any("mid RCA: not measured" in text for text in texts(outputs[3].dataset))
    basis = Basis.of(standing_on(old))
    assert (
        basis.contours
        == digest_of([basis.digest, old.source.key_frames[0].polygons])
        != Basis.of(standing_on(calibrated)).contours
    )


def enlarged(frames):
    return np.stack([cv2.resize(frame.astype(np.uint16) * 16, (1024, 1024)) for frame in frames])


FORMS = {
    "1024 pixels of 12 bits": (lambda frames: run_of(enlarged(frames)), 2, 0),
    "signed": (lambda frames: run_of(frames.astype(np.int16) - 100), 1, 0),
    "MONOCHROME1": (lambda frames: run_of(255 - frames, PhotometricInterpretation="MONOCHROME1"), 1, 0),
    "an inverse shape": (lambda frames: run_of(255 - frames, PresentationLUTShape="INVERSE"), 1, 0),
    "MONOCHROME1, with its inverse shape": (
        lambda frames: run_of(255 - frames, PhotometricInterpretation="MONOCHROME1", PresentationLUTShape="INVERSE"),
        1,
        0,
    ),
    "a falling rescale": (lambda frames: run_of(255 - frames, RescaleSlope=-1, RescaleIntercept=255), 1, 0),
    "in a wide border": (lambda frames: run_of(np.pad(frames, ((0, 0), (150, 40), (150, 260)))), 1, 150),
    "behind a shutter": (
        lambda frames: run_of(
            np.pad(frames, ((0, 0), (90, 90), (90, 90)), "wrap"),
            ShutterShape="RECTANGULAR",
            ShutterLeftVerticalEdge=91,
            ShutterRightVerticalEdge=602,
            ShutterUpperHorizontalEdge=91,
            ShutterLowerHorizontalEdge=602,
        ),
        1,
        90,
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_size_depth_and_border_gives_the_same_segments_and_stenosis(form, stored):
    first = stored(run_of(frames := phantom_run(1)))
    plain = first.source.key_frames[0].outlines
    assert [outline.category for outline in plain] == [1, 2, 3, 26]
    rewrite, scale, shift = FORMS[form]
    second = stored(rewrite(frames))
    (before,), (after,) = (each.result.runs[0].candidates for each in (first, second))
    assert after.diameter_stenosis_pct == pytest.approx(before.diameter_stenosis_pct, abs=3)
    moved = {each.category: each for each in second.source.key_frames[0].outlines}
    for outline in plain[:3]:
        assert polygon_f1(moved[outline.category], Outline(0, outline.points * scale + shift)) > 0.9


SKIPPED = {
    "a catheter alone": (lambda: run_of(phantom_run(contrast=0)), "no contrast"),
    "blank": (lambda: run_of(np.zeros((4, 256, 256), np.uint8)), "no contrast"),
    "still vessels": (lambda: run_of(phantom_run(30, beat_pixels=0)), "do not move with the heartbeat"),
    "a leg": (lambda: run_of(phantom_run(1), BodyPartExamined="LEG"), "other than the heart"),
    "cut short": (lambda: run_of(phantom_run(1), NumberOfFrames=2), "damaged"),
}


@pytest.mark.parametrize("kind", SKIPPED)
def test_a_run_that_cannot_be_read_is_skipped_with_its_reason(kind, stored):
    make, words = SKIPPED[kind]
    found = stored(make())
    assert (found.result.status, words in found.result.reasons[0]) == ("rejected", True), found.result.reasons
    assert [output.kind for output in render_measurements(found, Publication())] == ["sr"]


def test_a_skipped_run_stops_no_other_and_two_patients_stop_all(stored):
    empty, filled = run_of(phantom_run(1, contrast=0), SeriesNumber=1), run_of(phantom_run(1), SeriesNumber=2)
    result = stored([*filled, *empty, *filled]).result
    assert [(bool(run.skipped), use.used) for run, use in zip(result.runs, result.series, strict=True)] == [
        (True, False),
        (False, True),
    ]
    with pytest.raises(IdentityConflict):
        stored([*filled, *studies.changed(empty, PatientID="OTHER")])


def test_angles_follow_a_rotational_run_and_an_enhanced_object():
    (header,) = run_of(np.zeros((3, 8, 8), np.uint8), PositionerPrimaryAngle=-30, PositionerSecondaryAngle=20)
    header.PositionerPrimaryAngleIncrement, header.PositionerSecondaryAngleIncrement = 5, [0, -1, -4]
    assert angles_deg(header, 2) == (-20, 16)

    def at(angle):
        position, groups = Dataset(), Dataset()
        position.PositionerPrimaryAngle, groups.PositionerPositionSequence = angle, [position]
        return groups

    (enhanced,) = run_of(np.zeros((2, 8, 8), np.uint8), SOPClassUID=uid.EnhancedXAImageStorage)
    enhanced.PerFrameFunctionalGroupsSequence = [at(10), at(25)]
    assert angles_deg(enhanced, 1) == (25, None)


def test_shutters_of_each_shape_combine(tmp_path):
    shutters = {
        "ShutterShape": ["CIRCULAR", "POLYGONAL"],
        "CenterOfCircularShutter": [50, 100],
        "RadiusOfCircularShutter": 40,
        "VerticesOfThePolygonalShutter": [1, 1, 1, 100, 200, 100, 200, 1],
    }
    (header,) = images = run_of(np.zeros((1, 200, 200), np.uint8), **shutters)
    rows, columns = np.nonzero(load_run(studies.save(images, tmp_path)[0], header).shutter)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (9, 89, 59, 99)
