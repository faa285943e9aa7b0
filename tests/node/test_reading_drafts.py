"""From outlines to labels and back, with no node and no network."""

import gc
import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from node.exams.correction import InvalidChange
from node.exams.editor import Draft, check_frame
from node.exams.function.borders import SHAPES, Border, annotated, describe_redrawing
from node.exams.function.reasons import place_of
from node.exams.function.room import wall_cautions
from pipeline.cine.phantom import Phantom
from pipeline.imaging.contours import Contours, Phase, Structure
from pipeline.imaging.outlines import outlines_of, redrawn
from pipeline.imaging.series import ImageSeries
from tests.support.reading import circle

PIXEL_SIZES = st.sampled_from([(1.0, 1.0), (0.7, 0.7), (1.37, 2.1), (2.0, 1.25)])
SLICE = 4


@pytest.fixture(scope="module")
def heart():
    truth = Phantom(phases=10, pixels=144).truth()
    return Contours(truth.geometry, truth.labels, (0, 4))


def own_outlines(heart, border, phase=Phase.ED):
    return outlines_of(border.region(heart.labels[phase, SLICE - 1]), heart.geometry.pixel_mm)


def draw(heart, automatic=None, phase=1, **borders):
    drawn = [{"phase": phase, "slice": SLICE, "border": name, "outlines": each} for name, each in borders.items()]
    labels, problems = annotated(heart, automatic or heart, Draft.read({"drawn": drawn}).of("function", SHAPES))
    return Contours(heart.geometry, labels, heart.phases), problems


def scaled(rings, factor):
    centre = np.mean(rings[0], axis=0)
    return [(centre + factor * (np.array(ring) - centre)).tolist() for ring in rings]


@settings(max_examples=40)
@given(arrays(bool, (9, 12)), PIXEL_SIZES)
def test_outlines_that_have_not_moved_give_back_the_same_pixels_with_islands_holes_and_edges(region, pixel_mm):
    assert np.array_equal(redrawn(region, outlines_of(region, pixel_mm), pixel_mm), region)


@settings(max_examples=60)
@given(st.floats(6, 40), st.floats(55, 65), st.floats(55, 65), PIXEL_SIZES, st.booleans(), st.booleans())
def test_a_circle_has_its_area_within_two_per_cent(radius, x, y, pixel_mm, backwards, over_another):
    before = np.zeros((170, 180), bool)
    if over_another:
        before = redrawn(before, [circle((60, 60), radius + 0.4)], pixel_mm)
    ring = circle((x, y), radius)
    region = redrawn(before, [ring[::-1] if backwards else ring], pixel_mm)
    assert region.sum() * math.prod(pixel_mm) == pytest.approx(math.pi * radius**2, rel=0.02)
    centre = (np.mean(np.nonzero(region), axis=1) + 0.5) * pixel_mm
    assert centre == pytest.approx((y, x), abs=0.5)


def test_outer_rings_run_clockwise_on_the_screen_and_holes_the_other_way():
    region = np.zeros((30, 30), bool)
    region[5:25, 5:25], region[12:18, 12:18] = True, False
    rings = [np.array(ring) for ring in outlines_of(region, (1, 1))]
    areas = sorted(
        np.sum(each[:, 0] * np.roll(each[:, 1], -1) - each[:, 1] * np.roll(each[:, 0], -1)) / 2 for each in rings
    )
    assert areas == pytest.approx([-36, 400], rel=0.1)


def test_what_is_drawn_off_the_image_is_cut_off():
    nothing = np.zeros((40, 40), bool)
    assert redrawn(nothing, [circle((0, 20), 10)], (1, 1)).sum() == pytest.approx(50 * math.pi, abs=1)
    assert not redrawn(nothing, [circle((-500, 900), 10)], (1, 1)).any()


def test_moving_one_part_of_one_border_leaves_every_other_pixel(heart):
    ring = np.array(own_outlines(heart, Border.ENDO)[0])
    left = ring[:, 0] < ring[:, 0].min() + 5
    ring[left, 0] += 4
    after, problems = draw(heart, endo=[ring.tolist()])
    phases, slices, _, columns = np.nonzero(after.labels != heart.labels)
    assert (set(phases), set(slices), problems) == ({Phase.ED}, {SLICE - 1}, [])
    assert (columns.max() + 0.5) * heart.geometry.pixel_mm[1] < ring[left, 0].max() + 2
    assert np.array_equal(after.labels > 0, heart.labels > 0)
    assert describe_redrawing(heart, after) == "the LV endocardium on slice 4 at ED"


def test_taking_the_lv_out_at_es_leaves_the_rv_and_ed(heart):
    after, _ = draw(heart, phase=5, endo=[], epi=[])
    expected = heart.labels.copy()
    image = expected[Phase.ES, SLICE - 1]
    image[image != Structure.RV] = 0
    assert image.any()
    assert np.array_equal(after.labels, expected)
    assert describe_redrawing(heart, after) == "the LV on slice 4 at ES (taken out)"
    restored, _ = draw(after, heart, phase=5, endo="automatic", epi="automatic")
    assert np.array_equal(restored.labels, heart.labels)


def test_an_rv_that_is_drawn_over_the_lv_takes_nothing_from_it(heart):
    after, _ = draw(heart, rv=scaled(own_outlines(heart, Border.EPI), 1.3))
    assert np.array_equal(np.where(after.labels > 1, after.labels, 0), np.where(heart.labels > 1, heart.labels, 0))
    assert describe_redrawing(heart, after) == "the RV on slice 4 at ED"


def test_an_endocardium_outside_the_epicardium_is_named_with_its_image(heart):
    epicardium = own_outlines(heart, Border.EPI, Phase.ES)
    assert draw(heart, phase=5, endo=epicardium)[1] == []
    for borders in ({"endo": scaled(epicardium, 1.15)}, {"epi": scaled(epicardium, 0.3)}):
        assert draw(heart, phase=5, **borders)[1] == [(Phase.ES, SLICE - 1)]


def test_a_cavity_without_a_wall_gets_a_caution(heart):
    after, problems = draw(heart, epi=[])
    assert (problems, [(each.phase, each.slice) for each in wall_cautions(heart, after)]) == ([], [(1, SLICE)])


def test_what_was_drawn_on_a_phase_that_is_not_measured_counts_for_nothing(heart):
    assert np.array_equal(draw(heart, phase=3, endo=[], epi=[], rv=[])[0].labels, heart.labels)


@pytest.mark.parametrize(
    "fault",
    [
        {"slice": 99},
        {"slice": 0},
        {"border": "atrium"},
        {"outlines": [[[0, 0], [1, 1]]]},
        {"outlines": [[[0, 0], [1, 1], [math.nan, 2]]]},
        {"outlines": [[[0, 0], [1, 1], [1e9, 2]]]},
        {"outlines": [[[0, 0], [5, 300]] * 100]},
    ],
)
def test_a_malformed_draft_is_refused(heart, fault):
    drawn = {"phase": 1, "slice": 1, "border": "rv", "outlines": []} | fault
    series = ImageSeries(heart.labels, heart.geometry)
    with pytest.raises(InvalidChange):
        [check_frame(each, series, "stack") for each in Draft.read({"drawn": [drawn]}).of("function", SHAPES)]


@pytest.mark.parametrize(
    ("reason", "phase", "number", "label"),
    [
        ("The networks disagree on the RV cavity, most on slice 2 at end-systole.", 5, 2, "rv"),
        ("The RV has 9 mL on slice 1 at end-diastole, which lies above the LV.", 1, 1, "rv"),
        ("No LV was found on slice 11 at end-diastole, inside the ventricle.", 1, 11, "endo"),
        ("A slice is missing between slices 3 and 4, inside the heart.", None, 3, None),
        ("The LV volume curve jumps at phase 7, so ED or ES may be misplaced.", 7, None, "endo"),
        ("RVEDV is 1,954 mL.", None, None, "rv"),
        ("The slices are 17.7 mm apart.", None, None, None),
    ],
)
def test_a_reason_leads_to_the_image_and_the_contour_that_it_names(heart, reason, phase, number, label):
    place = place_of(reason, heart)
    assert (place.phase, place.slice, place.label) == (phase, number, label)


def test_dense_outlines_are_not_kept_in_memory_once_they_are_filled(heart):
    turns = np.linspace(0, 2 * math.pi, 4000, endpoint=False)

    def preview(radius):
        return draw(heart, rv=[(60 + radius * np.c_[np.cos(turns), np.sin(turns)]).tolist()])[0].labels

    first = preview(10)
    tracemalloc.start()
    areas = {int((preview(radius) == Structure.RV).sum()) for radius in range(11, 16)}
    gc.collect()
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    # One such outline takes 450 kB.
    assert (len(areas), kept < 200_000) == (5, True)
    assert np.array_equal(preview(10), first)
