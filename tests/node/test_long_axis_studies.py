"""Studies with long-axis cines, from their files to the stored result, with the real networks."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from dicom_io.write.cine.stored import StoredCine
from node.exams.long_axis import drawing
from node.exams.long_axis.standing import correction_for
from node.exams.part import Previous, Request
from node.exams.registry import MR
from pipeline.cine.atria.tracings import Traced, Tracing
from pipeline.cine.long_axis import manifest
from pipeline.cine.phantom.long_axis import PhantomView
from pipeline.imaging.contours import Phase
from tests.support import forms, studies
from tests.support.examining import exam_with, examine
from tests.support.studies import SMALL_EXAM, changed, new_series, repainted

pytestmark = pytest.mark.slow

NAMED = {"2ch": 6, "3ch": 7, "4ch": 8}


@pytest.fixture(scope="module")
def series():
    """The stack, and the two-, three- and four-chamber views."""
    images = studies.exam()
    return [[image for image in images if image.SeriesNumber == number] for number in (5, 6, 7, 8)]


@pytest.fixture(scope="module")
def first(series, cine_exam, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exam")
    found = examine(cine_exam, studies.save(studies.flat(series), folder / "in"), folder / "out")
    return found, Previous(folder / "out", found.basis.digest)


def names(result):
    return {view.view: view.series for view in result.long_axis}


def reason_of(result, number):
    return next(each.reason for each in result.series if each.number == number)


def mending(previous):
    view = StoredCine.load(previous.folder).long_axis[-1]
    es = view.phases[Phase.ES]
    tracing = Tracing(Traced.LV, es, tuple(map(tuple, view.automatic[es - 2].tolist())))
    return replace(correction_for(view.digest, view.kind, "reader", (), (tracing,)), id=1)


def test_the_phantoms_views_are_named_and_measured_near_their_truth(first):
    result = first[0].report
    assert (result.status, names(result)) == ("ok", NAMED)
    drawn, phases = PhantomView.named(SMALL_EXAM, "4ch"), SMALL_EXAM.truth().phases
    ed, es = (np.linalg.norm(np.diff(drawn.endocardium(phase), axis=0), axis=1).sum() for phase in phases)
    assert result.measurements["lv_gls_pct"] == pytest.approx(100 * (es / ed - 1), abs=1.5)
    assert result.measurements["mapse_mm"] == pytest.approx(SMALL_EXAM.descent_mm, abs=1.5)
    assert [each.number for each in result.series if each.used] == [5]


def test_the_stack_alone_gives_the_same_volumes_and_nothing_of_the_long_axis(series, first, examined):
    alone, stored = examined(series[0])
    assert (alone.report.long_axis, alone.report.valve_plane, stored.long_axis) == ([], None, ())
    assert alone.report.measurements.items() < first[0].report.measurements.items()
    # So views that come late give a new version.
    assert alone.basis.facts != first[0].basis.facts


@pytest.mark.parametrize(
    "form",
    [
        lambda views: new_series(studies.flat(views), SeriesNumber=9),
        lambda views: [forms.enhanced(view, number) for number, view in enumerate(views, start=6)],
        lambda views: forms.turned(studies.flat(views[::-1]), 1, transpose=True),
    ],
    ids=["one series", "enhanced", "turned"],
)
def test_another_form_of_the_views_gives_the_same_numbers(form, series, first, examined):
    result = examined(series[0] + form(series[1:]))[0].report
    assert list(names(result)) == list(NAMED)
    assert result.measurements == pytest.approx(first[0].report.measurements, abs=0.11)


def test_the_last_repeat_that_passes_its_checks_is_used(series, examined):
    stack, two, three, four = series
    noise = np.random.default_rng(0)
    failed = repainted(forms.later(two, 2), lambda pixels, _: noise.permutation(pixels))
    result = examined(stack + two + three + four + forms.later(four) + failed + forms.tagged(forms.later(three, 3)))[
        0
    ].report
    assert names(result) == NAMED | {"4ch": 50_001}
    assert reason_of(result, 8) == "Left out: another four-chamber view was used."
    assert "tag lines" in reason_of(result, 50_003)


def test_of_parallel_slices_the_one_on_the_axis_is_used(examined):
    views = [PhantomView.named(SMALL_EXAM, "4ch", mm) for mm in (-12, 0, 12)]
    assert names(examined(studies.exam(views=views))[0].report) == {"4ch": 7}


def test_damaged_or_half_sent_views_cost_the_study_nothing_else(series, first, examined):
    stack, two, three, four = series
    result = examined(stack + changed(two, PixelData=bytes(8)) + three[:12] + four)[0].report
    assert (result.status, names(result)) == ("ok", {"4ch": 8})
    assert "lacks 4 of its 16 phases" in reason_of(result, 7)
    assert result.measurements["lv_ef_pct"] == first[0].report.measurements["lv_ef_pct"]


def test_an_internal_error_costs_the_study_nothing_else(series, examined, monkeypatch):
    monkeypatch.setattr(drawing, "segment_view", lambda *_: 1 / 0)
    result = examined(studies.flat(series))[0].report
    assert (result.volumes_complete, result.long_axis) == (True, [])
    assert ["no long-axis view places the valve" in reason for reason in result.reasons] == [True]
    assert any("internal error" in note for note in result.notes)


@pytest.mark.parametrize("damaged", [False, True])
def test_without_the_weights_the_views_are_still_named(damaged, series, cine_exam, tmp_path, monkeypatch):
    exam = exam_with(MR, cine_exam.first.models)
    exam.first.run_networks = cine_exam.first.run_networks
    if damaged:
        bundle = shutil.copytree(manifest.SHIPPED_BUNDLE, tmp_path / "bundle")
        (bundle / "cavity.onnx").write_bytes(b"")
        cine = exam.settings.cine.model_copy(update={"long_axis_bundle": bundle})
        exam.parts["long_axis"].settings = exam.settings.model_copy(update={"cine": cine})
    monkeypatch.setattr(manifest, "SHIPPED_BUNDLE", tmp_path / "removed")
    assert len(exam.warm().failures) == damaged
    result = examine(exam, studies.save(studies.flat(series), tmp_path / "in"), tmp_path / "out").report
    # With no valve placed, the base is in question, and nothing else is.
    assert (names(result), ["base is missing" in each for each in result.reasons]) == (NAMED, [True])
    assert all("not available" in view.reason for view in result.long_axis)


def test_a_stored_result_is_corrected_without_its_images_or_the_network(first, cine_exam, tmp_path, monkeypatch):
    found, previous = first
    monkeypatch.setattr(drawing, "segment_view", None)

    def reissued(name, *corrections):
        return cine_exam.examine(None, Request(corrections, previous), tmp_path / name)

    same, mended = reissued("same"), reissued("mended", mending(previous))
    assert (same.report.measurements, same.basis) == (found.report.measurements, found.basis)
    assert mended.applied == (1,)
    assert mended.report.measurements["mapse_4ch_mm"] < found.report.measurements["mapse_4ch_mm"] - 1
    assert mended.basis.contours != found.basis.contours


def test_a_later_repeat_replaces_a_view_unless_a_reader_has_drawn_on_it(series, first, examined):
    previous = first[1]
    images = studies.flat(series) + repainted(forms.later(series[3]), lambda pixels, _: pixels + 1)
    replaced, kept = (examined(images, previous=previous, corrections=made)[0] for made in ((), (mending(previous),)))
    assert (names(replaced.report)["4ch"], replaced.basis.facts == first[0].basis.facts) == (50_001, False)
    assert (names(kept.report), kept.basis.facts == first[0].basis.facts, kept.applied) == (NAMED, True, (1,))


def test_views_outlast_a_stack_that_is_sent_again_alone_but_not_another_stack(series, first, examined):
    found, previous = first
    assert examined(series[0], previous=previous)[0].basis == found.basis
    assert examined(series[0], previous=replace(previous, digest="other"))[0].report.long_axis == []
