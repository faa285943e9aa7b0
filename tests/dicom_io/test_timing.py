"""Gating, rates and lost slices, from the headers to the result. The phantom's own masks stand in for the networks."""

import numpy as np
import pytest

from node.exams.registry import MR
from pipeline.cine.measurement.phases import find_ed_and_es, smooth, stops_short
from pipeline.cine.models import load_standards
from pipeline.cine.phantom import BEAT_TIMES, EJECTED
from pipeline.cine.quality.acquisition import unfinished_systole
from pipeline.cine.segmented import Cycle, Segmented
from pipeline.imaging.contours import Contours, DrawnBy, Structure
from pipeline.imaging.window import Window
from tests.support import forms, studies
from tests.support.examining import exam_with, examine
from tests.support.loading import TINY, loaded, tiny_stack
from tests.support.studies import changed, flat

OUTPUT, EJECTION, FILLING = "lv_co_l_min", "lv_peak_ejection_ml_s", "lv_peak_filling_ml_s"


def true_masks(series, _):
    labels = TINY.labels[: len(series.pixels), : series.pixels.shape[1]]
    voxel_ml = series.geometry.pixel_area_mm2 * series.geometry.slice_spacing_mm / 1000
    lv_ml, rv_ml = ((labels == cavity).sum(axis=(1, 2, 3)) * voxel_ml for cavity in (Structure.LV, Structure.RV))
    phases, window = find_ed_and_es(lv_ml), Window.square((19.5, 19.5), series.geometry.pixel_mm, 5, 40)
    contours = Contours(series.geometry, labels[list(phases)], phases, DrawnBy.BUNDLE)
    return Segmented(contours, Cycle(window, labels, lv_ml, rv_ml))


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    exam = exam_with(MR, load_standards(None))
    exam.first.run_networks = true_masks

    def run(images):
        folder = tmp_path_factory.mktemp("study")
        return examine(exam, studies.save(images, folder / "in"), folder / "out")

    return run


def prospective(counts, beat_share=1.0):
    """A fixed time for each frame, so that a shorter beat has fewer."""
    return flat(
        changed(loop[:count], CardiacNumberOfImages=count, NominalInterval=round(900 * count / 16 / beat_share))
        for loop, count in zip(tiny_stack(), counts, strict=True)
    )


@pytest.mark.parametrize("counts", [(16, 13, 14, 12) * 2, (16,) * 7 + (15,), (13,) * 7 + (16,)])
def test_prospective_slices_are_matched_by_time(counts, tmp_path):
    series = loaded(prospective(counts), tmp_path).series
    assert np.array_equal(series.pixels, TINY.cine().pixels[: min(counts)])
    assert (series.times.cut_short, series.times.patched_slices) == (True, ())
    assert series.times.frame_interval_ms == pytest.approx(900 / 16, abs=0.05)


def test_retrospective_slices_are_matched_by_rank_whatever_their_beat_and_count(tmp_path):
    stack = tiny_stack()
    stack[1] = changed(stack[1], NominalInterval=720, TriggerTime=lambda image: f"{image.TriggerTime * 0.8:.1f}")
    between = studies.new_series(
        stack[2], SeriesInstanceUID=stack[2][0].SeriesInstanceUID, TriggerTime=lambda i: f"{i.TriggerTime + 28:.1f}"
    )
    stack[2] = changed(stack[2] + between, CardiacNumberOfImages=32)
    series = loaded(flat(stack), tmp_path).series
    assert np.array_equal(series.pixels, TINY.cine().pixels)
    assert not series.times.cut_short


@pytest.mark.parametrize(
    ("images", "left_out", "note"),
    [
        (lambda: flat(tiny_stack(HeartRate=67)), set(), None),
        (lambda: prospective((16, 13, 14, 12) * 2), {FILLING}, "stop before the end of diastole"),
        (lambda: prospective((16,) * 8, beat_share=0.85), {FILLING}, "stop before the end of diastole"),
        # Here the headers claim a whole beat, and only the curve shows otherwise.
        (lambda: prospective((12,) * 8), {FILLING}, "stop before the end of diastole"),
        (lambda: flat(tiny_stack(HeartRate=200)), {OUTPUT, EJECTION, FILLING}, "contradict"),
        (lambda: flat(tiny_stack(HeartRate=200, NominalInterval=None)), {OUTPUT, EJECTION, FILLING}, "contradict"),
        (lambda: flat(tiny_stack(HeartRate=30, NominalInterval=None)), {OUTPUT, EJECTION, FILLING}, "contradict"),
        (lambda: flat(tiny_stack(HeartRate=67, NominalInterval=300)), {OUTPUT, EJECTION, FILLING}, "contradict"),
        (lambda: in_units_of(1000), {EJECTION, FILLING}, "not in milliseconds"),
        (lambda: in_units_of(9), {EJECTION, FILLING}, "not in milliseconds"),
        (lambda: in_units_of(9, NominalInterval=None, HeartRate=67), {EJECTION, FILLING}, "not in milliseconds"),
    ],
)
def test_a_rate_is_given_only_where_the_timing_supports_it(images, left_out, note, measured):
    result = measured(images()).report
    assert {OUTPUT, EJECTION, FILLING} - set(result.measurements) == left_out
    about_timing = [text for text in result.notes if "rate" in text]
    assert [note in text for text in about_timing] == ([True] if note else [])
    assert result.stack.es_phase == 7


def test_a_cine_that_ends_before_the_ventricle_fills_again_asks_for_review():
    def reasons(phases):
        lv_ml = 150 - 90 * np.interp(np.arange(phases) / 30, BEAT_TIMES, EJECTED)
        return list(unfinished_systole(TINY.cine(), Cycle(None, None, lv_ml, lv_ml)))

    assert [len(reasons(phases)) for phases in (10, 12, 20, 30)] == [1, 1, 0, 0]


def in_units_of(milliseconds, **values):
    return changed(flat(tiny_stack(**values)), TriggerTime=lambda image: f"{image.TriggerTime / milliseconds:.4f}")


@pytest.mark.parametrize("phases", [10, 20, 30, 50])
def test_the_curve_shows_whether_the_beat_is_whole(phases):
    def curve(share):
        return 150 - 90 * np.interp(np.arange(phases) / phases * share, BEAT_TIMES, EJECTED)

    assert not any(stops_short(np.roll(curve(1), shift)) for shift in range(0, phases, 3))
    assert stops_short(curve(0.8))
    assert np.abs(smooth(curve(0.8)) - curve(0.8)).max() < 6


@pytest.mark.parametrize(("slices", "holds_heart"), [(7, True), (9, False)])
def test_a_dropped_slice_asks_for_review_and_is_waited_for(slices, holds_heart, measured):
    stack = tiny_stack()
    beyond = studies.new_series(forms.moved(stack[-1], through_mm=10), SeriesInstanceUID=stack[0][0].SeriesInstanceUID)
    stack = [*stack, beyond][:slices]
    found = measured(flat(stack[:-1]) + stack[-1][:5])
    reasons = " ".join(found.report.reasons)
    assert (found.report.status, found.looks_unfinished) == ("review", True)
    assert f"A slice after slice {slices - 1} was left out" in reasons
    assert ("a slice next to it could not be used" in reasons) == holds_heart
    assert not (holds_heart and found.report.volumes_complete)
