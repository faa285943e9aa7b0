"""From a view's borders to its numbers and to the valve plane, on the phantom's true contours."""

from dataclasses import replace

import numpy as np
import pytest

from pipeline.body import Body
from pipeline.cine.analysis import quantify
from pipeline.cine.atria.tracings import Traced, Tracing
from pipeline.cine.long_axis import quantify as long_axis
from pipeline.cine.long_axis.annulus import base_and_apex, opened_at_valve, outline_of
from pipeline.cine.long_axis.breathing import find_shift
from pipeline.cine.long_axis.crossing import StackFrame, slice_lines
from pipeline.cine.long_axis.measure import biplane_volume_ml
from pipeline.cine.long_axis.naming import BESIDE_AXIS, NO_SEPTUM, OUTFLOW_VIEW, RV_VIEW, Cut, Heart, name_views
from pipeline.cine.long_axis.stored import load_views, save_views
from pipeline.cine.long_axis.timing import matching_phase
from pipeline.cine.models import load_standards
from pipeline.cine.phantom.long_axis import PhantomView
from pipeline.cine.phantom.stack import TO_APEX
from pipeline.cine.segmented import Segmented
from pipeline.imaging.contours import DrawnBy, Phase, Structure
from pipeline.imaging.geometry import Geometry, Placement, Turn
from pipeline.imaging.planes import ImagePlane, sample
from pipeline.imaging.series import ImageSeries, Times
from tests.support.long_axis import BLANK, TRUTH, plane_of, true_view, true_views, with_border
from tests.support.studies import SMALL_EXAM

ED, ES = TRUTH.phases
HEART = Heart(TRUTH)


@pytest.fixture(scope="module")
def cine():
    return SMALL_EXAM.cine()


def found_with(views, contours=TRUTH, segmented=None):
    stack = ImageSeries(np.zeros((len(BLANK), contours.labels.shape[1], 1, 1), np.float32), contours.geometry)
    return long_axis.quantify_views(views, stack, segmented or Segmented(contours))


def only(slices):
    return replace(TRUTH, geometry=TRUTH.geometry.only(list(slices)), labels=TRUTH.labels[:, list(slices)])


def relabelled(phase, index, like=None):
    labels = TRUTH.labels.copy()
    labels[phase, index] = 0 if like is None else labels[phase, like]
    return replace(TRUTH, labels=labels)


def tracing(phase, border):
    return Tracing(Traced.LV, phase, tuple(map(tuple, border.tolist())))


def lv_ef(contours):
    edv, esv = contours.volumes_ml(Structure.LV)
    return round(100 * (edv - esv) / edv, 1)


@pytest.mark.parametrize("turn", [Turn(*map(bool, flags)) for flags in np.ndindex(2, 2, 2)], ids=str)
def test_a_pixel_keeps_its_place_in_the_patient_however_the_array_is_turned(turn):
    scanned = np.zeros((5, 8))
    scanned[1, 6] = 1
    geometry = Geometry.placed(Placement(((10, 20, 30),), (0, 1, 0, 0, 0, -1), (2.0, 3.0), 8, turn))
    image = turn.apply(scanned)
    point = ImagePlane.of(geometry, image.shape).in_image(np.array([[10, 20 + 6 * 3, 30 - 1 * 2]]))
    assert sample(image, geometry.pixel_mm, point) == pytest.approx([1])


@pytest.mark.parametrize("tilt", [-0.35, 0, 0.35])
def test_the_hinges_are_the_ends_of_the_valves_line(tilt):
    down, across = np.indices((400, 400)) - 200.0
    outline = outline_of((np.hypot(down / 180, across / 80) < 1) & (down < 90 + tilt * across))
    hinges = opened_at_valve(outline)[[0, -1]] - 200
    assert hinges[:, 1] == pytest.approx(90 + tilt * hinges[:, 0], abs=2)
    assert np.hypot(hinges[:, 1] / 180, hinges[:, 0] / 80) == pytest.approx([1, 1], abs=0.04)
    assert base_and_apex(outline)[1] == pytest.approx((200, 20), abs=8)


@pytest.mark.parametrize(
    ("degrees", "names"),
    [
        ((90, 135, 15), ("2ch", "3ch", "4ch")),
        ((195, 270, 315), ("4ch", "2ch", "3ch")),
        ((30, 150, 95), ("4ch", "3ch", "2ch")),
        ((0, 120, 70), ("4ch", "3ch", "2ch")),
        ((135,), ("3ch",)),
        ((75,), ("2ch",)),
    ],
)
def test_views_are_named_by_their_angle_from_the_septum(degrees, names):
    cuts = [HEART.cut_by(plane_of(PhantomView(SMALL_EXAM, each))) for each in degrees]
    assert name_views(cuts) == {name: [index] for index, name in enumerate(names)}


def test_of_repeats_the_last_is_best_unless_it_is_planned_worse():
    assert name_views([Cut(170), Cut(175), Cut(165, 2, 3)]) == {"4ch": [2, 1, 0]}
    assert name_views([Cut(170), Cut(170, 4, 14), Cut(170, 8, 8)]) == {"4ch": [0, 2, 1]}
    # A four-chamber view that was planned again is no three-chamber view.
    assert list(name_views([Cut(178), Cut(20)])) == ["4ch"]


def test_other_planes_are_told_apart_and_not_named():
    four, two = (plane_of(PhantomView.named(SMALL_EXAM, name)) for name in ("4ch", "2ch"))
    to_rv = next(way for way in (two.normal, -two.normal) if way @ four.axes[1] > 0)
    middle = (HEART.base + HEART.apex) / 2
    oblique = ImagePlane(middle, np.array([(four.axes[0] + four.normal) / np.sqrt(2), four.axes[1]]))
    planes = [
        two.moved(45 * to_rv),
        oblique,
        four.moved(20 * four.normal),
        two.moved(-70 * to_rv),
        HEART.frame.planes[4],
    ]
    cuts = list(map(HEART.cut_by, planes))
    assert [cut.what for cut in cuts] == [RV_VIEW, OUTFLOW_VIEW, BESIDE_AXIS, None, None]
    assert name_views(cuts) == {}
    without_rv = replace(TRUTH, labels=np.where(TRUTH.labels == Structure.RV, 0, TRUTH.labels).astype(np.uint8))
    assert Heart(without_rv).cut_by(four).what == NO_SEPTUM


def test_true_borders_give_the_true_numbers():
    found = found_with(true_views())
    assert [view.reason for view in found.views] == [None] * 3
    assert found.values["mapse_mm"] == pytest.approx(SMALL_EXAM.valve_mm(ES) - SMALL_EXAM.valve_mm(ED), abs=0.1)
    assert found.values["lv_length_ed_mm"] == pytest.approx(SMALL_EXAM.tip_mm - SMALL_EXAM.valve_mm(ED), abs=0.5)
    assert found.values["lv_biplane_ef_pct"] == pytest.approx(lv_ef(TRUTH), abs=2)
    drawn = PhantomView.named(SMALL_EXAM, "4ch")
    ed, es = (np.linalg.norm(np.diff(drawn.endocardium(phase), axis=0), axis=1).sum() for phase in (ED, ES))
    assert found.values["lv_gls_4ch_pct"] == pytest.approx(100 * (es / ed - 1), abs=0.3)
    plane = found.valve_plane
    truth = SMALL_EXAM.valve_mm(ED), SMALL_EXAM.valve_mm(ES), SMALL_EXAM.tip_mm
    assert (plane.ed_mm, plane.es_mm, plane.apex_mm) == pytest.approx(truth, abs=0.3)
    assert (found.ends.missing, found.ends.queries) == ((), ())


def test_the_biplane_volume_of_half_an_ellipsoid():
    angles = np.linspace(0, np.pi, 101)
    two, four = (np.column_stack([radius * np.cos(angles), 90 * np.sin(angles)]) for radius in (30, 20))
    assert biplane_volume_ml(two, four) == pytest.approx(2 / 3 * np.pi * 30 * 20 * 90 / 1000, rel=0.005)


def test_each_slices_line_lies_in_both_planes():
    view = true_view("3ch")
    for plane, ends in zip(StackFrame.of(TRUTH).planes, slice_lines(view, TRUTH), strict=True):
        assert plane.distance_mm(view.plane.in_patient(ends)) == pytest.approx([0, 0], abs=1e-6)


@pytest.mark.parametrize("moved", [(0, 0, 0), (7.5, -4.5, 0), (-6, 6, 3)])
def test_the_shift_between_breath_holds_is_found(moved, cine):
    drawn = PhantomView.named(SMALL_EXAM, "4ch")
    plane, series = plane_of(drawn), drawn.cine()
    error = np.array(moved) @ [*plane.axes, plane.normal]
    placement = replace(drawn.placement, origins=(tuple(drawn.placement.origins[0] + error),))
    misplaced = replace(series, geometry=Geometry.placed(placement))
    shift = find_shift(misplaced, [ED, ES], cine, [ED, ES], HEART.frame, TRUTH.lv_slices(Phase.ED))
    assert plane.axes @ (shift + error) == pytest.approx([0, 0], abs=1.6)


def test_the_valve_plane_allows_for_the_shift():
    shifted = [replace(view, shift_mm=tuple(3 * TO_APEX)) for view in true_views()]
    assert found_with(shifted).valve_plane.ed_mm == pytest.approx(SMALL_EXAM.valve_mm(ED) + 3, abs=0.2)


def test_systole_is_matched_by_time_and_the_end_of_the_beat_by_rank():
    fast, slow = (replace(true_view("2ch").series, times=Times(frame_interval_ms=ms)) for ms in (40, 60))
    assert [matching_phase(phase, fast, slow) for phase in (0, 6, 15)] == [0, 4, 15]


@pytest.mark.parametrize(
    ("spoil", "why"),
    [
        (lambda view: with_border(view, 4, view.automatic[4] + 12), "jumps at frame 5"),
        (lambda view: with_border(view, 4, None), "no LV was found in its frame 5"),
        (lambda view: replace(view, automatic=(None,) * len(BLANK)), "no LV was found in it"),
        (lambda view: replace(view, automatic=(None,) * len(BLANK), bundle=None), "network is not available"),
        (lambda view: replace(view, automatic=(view.automatic[ED],) * len(BLANK)), "no smaller at ES"),
        (lambda view: replace(view, shift_mm=tuple(12 * view.plane.axes[1])), "12 mm from the stack's"),
        (lambda view: replace(view, shift_mm=tuple(60 * TO_APEX)), "does not lie where"),
    ],
)
def test_a_bad_view_gives_no_numbers_and_says_why(spoil, why):
    found = found_with([true_view("2ch"), spoil(true_view("4ch"))])
    assert why in found.views[1].reason
    assert not any("4ch" in key or "biplane" in key for key in found.values)
    assert found.values["lv_gls_pct"] == found.values["lv_gls_2ch_pct"]


def test_a_view_off_the_apex_gives_only_what_the_annulus_shows():
    found = found_with([replace(true_view("4ch"), off_apex_mm=14)], only(range(6)))
    assert set(found.values) == {"mapse_mm", "mapse_4ch_mm"}
    assert "14 mm beside the apex" in found.views[0].reason
    assert (found.valve_plane.apex_mm, found.ends.missing) == (None, ())


def test_a_reader_mends_a_jump_or_draws_ed_and_es_in_any_direction():
    view = true_view("4ch")
    expected, jumping = found_with([view]).values, with_border(view, 4, view.automatic[4] + 12)
    assert found_with([jumping.traced([tracing(4, view.automatic[4][::-2])])]).values == expected
    lost = replace(view, automatic=(None,) * len(BLANK))
    found = found_with([lost.traced([tracing(ED, view.automatic[ED]), tracing(ES, view.automatic[ES][::-1])])])
    assert found.values == pytest.approx(expected)
    assert found.views[0].strain_curve_pct == []


def test_the_numbers_and_the_valve_plane_follow_a_mended_annulus():
    view = true_view("4ch")
    before, border = found_with([view]), view.automatic[ES].copy()
    border[[0, -1]] -= 3 * view.plane.axes @ TO_APEX
    after = found_with([view.traced([tracing(ES, border)])])
    assert after.values["mapse_mm"] == pytest.approx(before.values["mapse_mm"] - 3, abs=0.05)
    assert after.valve_plane.es_mm == pytest.approx(before.valve_plane.es_mm - 3, abs=0.15)
    assert after.values["lv_gls_pct"] > before.values["lv_gls_pct"] + 2


@pytest.mark.parametrize("first", [1, 2])
def test_a_stack_that_starts_too_low_is_incomplete_by_so_many_millimetres(first):
    mm = round(10 * first - 5 - SMALL_EXAM.valve_mm(ED))
    found = found_with(true_views(), only(range(first, 10)))
    assert (found.valve_plane.base_missing_mm, found.valve_plane.apex_missing_mm) == (mm, None)
    assert f"stops {mm} mm short of the base" in found.ends.missing[0]


def test_a_stack_that_ends_too_soon_is_incomplete_and_erasing_its_last_slice_does_not_clear_that():
    short = Segmented(only(range(7)))
    for segmented in (short, short.leaving_out([6])):
        found = found_with(true_views(), segmented.contours, segmented)
        assert found.valve_plane.apex_missing_mm == round(SMALL_EXAM.tip_mm - 65)


def test_a_stack_that_runs_from_the_apex_is_judged_alike():
    placement = replace(TRUTH.geometry.placement, origins=TRUTH.geometry.placement.origins[:1:-1])
    reversed_ = replace(TRUTH, geometry=Geometry.placed(placement), labels=TRUTH.labels[:, :1:-1])
    found = found_with(true_views(), reversed_)
    assert found.valve_plane.base_missing_mm == round(15 - SMALL_EXAM.valve_mm(ED))
    assert found.valve_plane.ed_mm == pytest.approx(90 - SMALL_EXAM.valve_mm(ED), abs=0.2)
    assert found.ends.missing[0].endswith("beyond slice 8.")


def quantified(cine, contours, views):
    segmented = Segmented(contours)
    return quantify(cine, segmented, Body(), load_standards(None), long_axis.quantify_views(views, cine, segmented))


def test_a_measured_shortfall_takes_the_place_of_the_guess(cine):
    cut = replace(cine, pixels=cine.pixels[:, :6], geometry=cine.geometry.only(list(range(6))))
    guessed, measured = (quantified(cut, only(range(6)), views).quality.missing for views in ((), true_views()))
    assert ["mm short" in reason for reason in (*guessed, *measured)] == [False, True]


def test_an_lv_in_the_atrium_gives_the_ef_both_ways():
    contours = relabelled(Phase.ES, 0, like=1)
    found = found_with(true_views(), contours)
    (reason,) = (query.text for query in found.ends.queries)
    assert "slice 1 at end-systole" in reason
    assert f"atrial side of the mitral valve plane. LVEF is {lv_ef(contours)}% as drawn, and {lv_ef(TRUTH)}%" in reason
    assert (found.valve_plane.lv_ef_by_plane_pct, found.ends.missing) == (lv_ef(TRUTH), ())


def test_a_ventricular_slice_left_empty_gives_the_ef_both_ways():
    labels = TRUTH.labels.copy()
    labels[Phase.ED, :2] = 0
    erased = Segmented(TRUTH).redrawn(labels, DrawnBy.READER)
    for segmented in (erased, Segmented(erased.contours)):
        found = found_with(true_views(), segmented.contours, segmented)
        assert "No LV is drawn on slice" in found.ends.queries[0].text
        assert lv_ef(erased.contours) + 3 < found.valve_plane.lv_ef_by_plane_pct <= lv_ef(TRUTH) + 1


def test_a_slice_that_the_plane_passes_through_may_go_either_way():
    # The plane then lies 2 mm from the middle of slice 2.
    views = [replace(view, shift_mm=tuple((8 - SMALL_EXAM.valve_mm(ES)) * TO_APEX)) for view in true_views()]
    assert [found_with(views, each).ends.queries for each in (TRUTH, relabelled(Phase.ES, 1))] == [(), ()]


def test_one_wrong_view_in_three_is_outvoted_and_two_that_disagree_decide_nothing():
    def into_atrium(view):
        leak = np.zeros_like(view.automatic[0])
        leak[[0, -1]] = -25 * view.plane.axes @ TO_APEX
        return replace(view, automatic=tuple(border + leak for border in view.automatic))

    two, three, four = true_views()
    assert found_with([two, three, into_atrium(four)]).valve_plane == found_with([two, three, four]).valve_plane
    found = found_with([two, into_atrium(four)])
    assert (found.valve_plane, found.ends.missing) == (None, ())
    assert "disagree" in found.ends.notes[0]


def test_a_fault_in_a_view_costs_only_the_views_numbers(monkeypatch, cine):
    monkeypatch.setattr(long_axis, "check_view", lambda *_: 1 / 0)
    findings = quantified(cine, TRUTH, true_views())
    assert findings.measurements["lv_ef_pct"] == lv_ef(TRUTH)
    assert "internal error" in findings.long_axis.views[0].reason


def test_stored_views_give_the_same_findings(tmp_path):
    two, _, four = true_views()
    views = [with_border(two, 3, None), four.traced([tracing(ES, four.automatic[ES] + 1)])]
    assert load_views(tmp_path) == ()
    save_views(views, tmp_path)
    assert found_with(load_views(tmp_path)) == found_with(views)
