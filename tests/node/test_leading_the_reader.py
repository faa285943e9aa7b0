"""What the room says of the ends of the ventricles, the mends that its reasons offer, and its answers to clicks."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from node.exams.correction import InvalidChange
from node.exams.function import clicks
from node.exams.function.borders import POOLS, annotated
from node.exams.function.canvas import stack_canvas
from node.exams.function.clicks import Mending
from node.exams.function.ends import stack_ends
from node.exams.function.reasons import place_of
from node.exams.gestures import Click, Gesture, Step
from pipeline.body import Body
from pipeline.cine.analysis import quantify
from pipeline.cine.long_axis.misplaced import Misplaced, query_about
from pipeline.cine.measurement.measure import measure_volumes
from pipeline.cine.models import load_standards
from pipeline.cine.segmented import Segmented
from pipeline.evaluation.overlap import dice
from pipeline.imaging.annotation import CanvasId
from pipeline.imaging.contours import DrawnBy, Phase, Structure
from pipeline.imaging.outlines import outlines_of, redrawn
from pipeline.inference.selection import Choice
from tests.support.hearts import drawn, reversed_stack

RV, WALL, LV = Structure
CINE, TRUTH = drawn("NOR")
MENDING = Mending.beside_studies(None, Choice())


def without(contours, group, phase, index):
    labels = contours.labels.copy()
    labels[phase, index] *= (labels[phase, index] == RV) == (group == "LV")
    return replace(contours, labels=labels)


def switches_of(contours, automatic=TRUTH, is_measured=True):
    found = stack_ends("", contours, [automatic], is_measured).switches
    return {(each.group, Phase(TRUTH.phases.index(each.phase - 1)), each.slice - 1): each for each in found}


def points(switch):
    return float(switch.text.replace("\N{MINUS SIGN}", "-"))


def ef(contours, group):
    return measure_volumes(contours)[f"{group.lower()}_ef_pct"]


@pytest.mark.parametrize("stack", [TRUTH, reversed_stack(TRUTH)])
def test_both_ends_of_both_ventricles_are_shown_at_both_phases_with_their_neighbours(stack):
    switches = switches_of(stack, stack)
    for group, pool in POOLS.items():
        for phase in Phase:
            base, *_, apex = np.flatnonzero(stack.areas_mm2(pool)[phase])[:: 1 if stack.base_first else -1]
            wanted = {end + step: name for name, end in (("Base", base), ("Apex", apex)) for step in (-1, 0, 1)}
            shown = {at[2]: each.end for at, each in switches.items() if at[:2] == (group, phase)}
            assert shown.items() >= {index: name for index, name in wanted.items() if 0 <= index < 10}.items()
            assert all(stack.areas_mm2(pool)[phase, index] for index in shown.keys() - wanted)
    assert {4, 5} - {index for _, _, index in switches}


def test_a_speck_beyond_a_gap_does_not_hide_where_the_ventricle_ends():
    labels = TRUTH.labels * ~((TRUTH.labels == RV) & (np.arange(10) > 4)[:, None, None])
    labels[Phase.ED, 9, 20:23, 20:23] = RV
    found = replace(TRUTH, labels=labels)
    assert {("RV", Phase.ED, index) for index in (3, 4, 5, 8, 9)} <= switches_of(found, found).keys()


def test_each_switch_says_what_it_does_to_the_ef_and_stays_in_view_to_be_switched_back():
    for (group, phase, index), switch in switches_of(TRUTH).items():
        if TRUTH.areas_mm2(POOLS[group])[phase, index]:
            after = without(TRUTH, group, phase, index)
            assert points(switch) == pytest.approx(ef(after, group) - ef(TRUTH, group), abs=0.051)
            assert switch.title.endswith(f"{group}EF from {ef(TRUTH, group):.1f}% to {ef(after, group):.1f}%.")
            assert points(switches_of(after)[group, phase, index]) == -points(switch)


@pytest.mark.parametrize("group", POOLS)
def test_a_slice_that_nobody_drew_gets_an_estimate(group):
    found = without(TRUTH, group, Phase.ES, 0)
    switch = switches_of(found, found)[group, Phase.ES, 0]
    assert points(switch) == pytest.approx(ef(TRUTH, group) - ef(found, group), rel=0.2)
    assert ("to about" in switch.title, switch.stands_out) == (True, True)


def test_a_ventricle_with_no_ef_gets_no_figure():
    no_rv = replace(TRUTH, labels=TRUTH.labels * (TRUTH.labels != RV))
    assert {each.text for each in switches_of(no_rv).values() if each.group == "RV"} == {""}
    assert {each.group for each in switches_of(no_rv, no_rv).values()} == {"LV"}
    assert {each.text for each in switches_of(TRUTH, is_measured=False).values()} == {""}


def test_the_valve_planes_reason_offers_every_step_that_it_asks_for():
    misplaced = [Misplaced(Phase.ED, 0, 6, 20), Misplaced(Phase.ES, 0, -16, -8), Misplaced(Phase.ES, 1, -6, -8)]
    mend = place_of(query_about(Segmented(TRUTH), misplaced).text, TRUTH).mend
    assert mend.words == "Take the LV into slice 1 at ED and out of slices 1, 2 at ES"
    assert [(each.phase, each.slice, each.take_in) for each in mend.steps] == [
        (1, 1, True),
        (5, 1, False),
        (5, 2, False),
    ]
    assert place_of("No LV is drawn on slice 5 at end-diastole, inside the ventricle.", TRUTH).mend is None


def test_an_rv_above_the_lv_can_be_taken_out_from_its_reason():
    found = replace(without(TRUTH, "LV", Phase.ED, 0), drawn_by=DrawnBy.BUNDLE)
    reasons = quantify(CINE, Segmented(found), Body(), load_standards(None)).quality.reasons
    (mend,) = filter(None, (place_of(reason, found).mend for reason in reasons))
    assert mend.steps == (Step(phase=1, slice=1, group="RV", take_in=False),)


def middle_of(region):
    row, column = np.unravel_index(ndimage.distance_transform_edt(region).argmax(), region.shape)
    return (column + 0.5) * TRUTH.geometry.pixel_mm[1], (row + 0.5) * TRUTH.geometry.pixel_mm[0]


def after_gesture(contours, group, *made, mending=MENDING, phase=5):
    """On the first slice at ES, by way of the outlines that the page is sent."""
    answer = mending.answer(Gesture(part="function", phase=phase, slice=1, group=group, clicks=made), CINE, contours)
    labels, leaking = annotated(contours, contours, answer.annotations)
    assert leaking == []
    return replace(contours, labels=labels)


@pytest.mark.parametrize("by_key", [False, True])
@pytest.mark.parametrize("group", POOLS)
def test_a_click_or_the_key_draws_a_missing_ventricle_and_nothing_else_changes(group, by_key):
    true, found = TRUTH.labels[Phase.ES, 0] == POOLS[group], without(TRUTH, group, Phase.ES, 0)
    mended = after_gesture(found, group, *[Click(at=middle_of(true), label="epi")] * (not by_key))
    assert dice(mended.labels[Phase.ES, 0] == POOLS[group], true) > 0.8
    assert np.array_equal(without(mended, group, Phase.ES, 0).labels, found.labels)


def test_a_no_on_the_wall_is_about_the_wall_and_a_yes_is_only_if_the_epicardium_is_chosen():
    wall = TRUTH.labels[Phase.ES, 0] == WALL
    at, pixel = middle_of(wall), np.unravel_index(ndimage.distance_transform_edt(wall).argmax(), wall.shape)
    made = Click(at=at, inside=False), Click(at=at, label="endo"), Click(at=at, label="epi")
    no, cavity, still_wall = (after_gesture(TRUTH, "LV", each).labels[Phase.ES, 0][pixel] for each in made)
    assert (no != WALL, cavity, still_wall) == (True, LV, WALL)


def test_what_cannot_be_mended_is_refused_in_words():
    in_lv = Click(at=middle_of(TRUTH.labels[Phase.ES, 0] == LV))
    with pytest.raises(InvalidChange, match="other ventricle"):
        after_gesture(TRUTH, "RV", in_lv)
    with pytest.raises(InvalidChange, match="neither ED nor ES"):
        after_gesture(TRUTH, "LV", in_lv, phase=2)
    with pytest.raises(InvalidChange, match="one of LV, RV"):
        after_gesture(TRUTH, "LA", in_lv)
    with pytest.raises(InvalidChange, match="No other slice"):
        after_gesture(replace(TRUTH, labels=TRUTH.labels * (TRUTH.labels != RV)), "RV")


def test_readers_who_click_at_once_each_get_their_own_answer():
    def taken_in(group):
        return after_gesture(without(TRUTH, group, Phase.ES, 0), group).digest()

    with ThreadPoolExecutor(4) as readers:
        assert list(readers.map(taken_in, [*POOLS] * 4)) == list(map(taken_in, POOLS)) * 4


def test_without_its_weights_or_with_damaged_ones_the_room_opens_and_clicks_are_refused(monkeypatch, tmp_path, caplog):
    damaged = Mending(tmp_path, Choice("openvino"))
    damaged.warm()
    assert "mending network FAILED" in caplog.text
    monkeypatch.setattr(clicks, "is_shipped", lambda: False)
    MENDING.warm()
    canvas = stack_canvas(CanvasId("function", ""), CINE, Segmented(TRUTH), TRUTH, MENDING.is_installed)
    assert [group.mend_key for group in canvas.groups] == ["", ""]
    for mending, words in ((MENDING, "not installed"), (damaged, "cannot be read")):
        with pytest.raises(InvalidChange, match=words):
            after_gesture(without(TRUTH, "RV", Phase.ES, 0), "RV", mending=mending)


@settings(max_examples=30)
@given(st.integers(0, 999), st.tuples(*[st.floats(0.6, 2.5)] * 2))
def test_an_answers_outlines_give_back_its_very_pixels(seed, pixel_mm):
    before, region = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(2, 40, 40)), (0, 2, 2)) > 0.1
    assert np.array_equal(redrawn(before, outlines_of(region, pixel_mm), pixel_mm), region)
