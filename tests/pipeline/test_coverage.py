"""Coverage is a fact about the images: no edit clears what they earn, and every fault of the contours can be mended."""

from dataclasses import replace

import numpy as np
import pytest

from pipeline.body import Body
from pipeline.cine.analysis import quantify
from pipeline.cine.interpret import interpret
from pipeline.cine.long_axis.quantify import LongAxisFindings
from pipeline.cine.models import load_standards
from pipeline.cine.quality.checks import JUDGED_INCOMPLETE, NOT_WHOLE_FOR_ALL_THAT, doubts_coverage
from pipeline.cine.quality.ends import UNSEEN, Coverage, Extent, SeenEnds
from pipeline.cine.segmented import Segmented
from pipeline.imaging.contours import DrawnBy, Phase, Structure
from tests.support.hearts import MAN, drawn, only_slices, reversed_stack

STANDARDS = load_standards(None)
NO_BASE, NO_APEX = [3, 4, 5, 6, 7, 8, 9], [0, 1, 2, 3, 4, 5]


def heart(slices=range(10)):
    cine, masks = only_slices(*drawn("NOR"), slices)
    return cine, Segmented(masks)


def quality_of(cine, segmented):
    return quantify(cine, segmented, Body(), STANDARDS).quality


def redrawn(segmented, where, labels):
    edited = segmented.contours.labels.copy()
    edited[where] = labels
    return segmented.redrawn(edited, DrawnBy.READER)


def as_the_networks_drew(segmented, where, labels):
    return Segmented(redrawn(segmented, where, labels).contours)


def with_two_slices_above_the_base():
    cine, truth = drawn("NOR")
    positions = tuple(10.0 * index for index in range(12))
    first, step = np.array(truth.geometry.placement.origins[0]), np.diff(truth.geometry.placement.origins, axis=0)[0]
    placement = replace(truth.geometry.placement, origins=tuple(tuple(first + step * index) for index in range(12)))
    geometry = replace(truth.geometry, slice_positions_mm=positions, placement=placement)
    shown = [9, 9, *range(10)]
    masks = replace(truth, geometry=geometry, labels=truth.labels[:, shown])
    return replace(cine, geometry=geometry, pixels=cine.pixels[:, shown]), Segmented(masks)


@pytest.mark.parametrize(
    ("slices", "words", "named"), [(NO_BASE, "reach the base", 0), (NO_APEX, "short of the apex", 5)]
)
def test_no_edit_clears_a_stack_that_is_cut(slices, words, named):
    cine, found = heart(slices)
    labels = found.contours.labels
    inwards = 1 if named == 0 else -1
    edits = [
        found,
        found.leaving_out([named]),
        found.leaving_out([named, named + inwards]),
        redrawn(found, np.s_[:, named], 0),
        redrawn(found, np.s_[Phase.ES, named], 0),
        redrawn(found, np.s_[:, named], drawn("NOR")[1].labels[:, 8]),
        redrawn(found, np.s_[:, named], np.where(labels[:, named] == Structure.RV, 0, labels[:, named])),
    ]
    for segmented in edits:
        (reason,) = quality_of(cine, segmented).missing
        assert words in reason
        assert f"slice {named + 1}" in reason


def test_an_incomplete_stack_gets_no_grade_and_no_pattern(site):
    cine, found = heart(NO_BASE)
    result = interpret(quantify(cine, found, Body(), STANDARDS), cine, Body(), MAN, site)
    assert (result.status, result.volumes_complete, result.diagnosis, result.ranges) == ("review", False, None, {})
    assert [result.ef_grade(side) for side in ("lv", "rv")] == [None, None]


def test_leaving_out_the_slices_around_a_missing_one_clears_nothing():
    cine, found = heart([0, 2, 3, 4, 5, 6, 7, 8, 9])
    for segmented in (found, found.leaving_out([0]), found.leaving_out([0, 1])):
        assert "missing between slice 1 and slice 2" in quality_of(cine, segmented).missing[0]


def test_drawing_what_the_networks_missed_completes_the_result():
    cine, whole = heart()
    found = as_the_networks_drew(whole, np.s_[:, 4], 0)
    assert quality_of(cine, found).missing[0] == "No LV is drawn on slice 5 at end-diastole, inside the ventricle."
    assert not quality_of(cine, found.leaving_out([4])).complete
    assert quality_of(cine, found.redrawn(whole.contours.labels, DrawnBy.READER)).reasons == ()


def test_drawing_a_wide_last_slice_that_the_networks_missed_shows_that_the_apex_is_cut():
    cine, whole = heart(NO_APEX)
    found = as_the_networks_drew(whole, np.s_[:, 5], 0)
    assert "short of the apex" in quality_of(cine, found.redrawn(whole.contours.labels, DrawnBy.READER)).missing[0]


@pytest.mark.parametrize("apex_first", [False, True])
def test_an_atrium_beyond_an_empty_slice_is_not_taken_for_the_apex_and_can_be_taken_out(apex_first):
    cine, whole = with_two_slices_above_the_base()
    atrium = np.where(np.hypot(*(np.indices((144, 144)) - 72)) < 45, Structure.LV, 0)
    found, end = as_the_networks_drew(whole, np.s_[:, 0], atrium), 0
    if apex_first:
        found, end = Segmented(reversed_stack(found.contours)), 11
        cine = replace(cine, geometry=found.contours.geometry, pixels=cine.pixels[:, ::-1])
    for masks in (found.contours, replace(found.contours, geometry=replace(cine.geometry, placement=None))):
        assert masks.base_first is not apex_first
    missing = " ".join(quality_of(cine, found).missing)
    assert "No LV is drawn" in missing
    assert "apex" not in missing
    assert quality_of(cine, found.leaving_out([end])).reasons == ()
    assert quality_of(cine, redrawn(found, np.s_[:, end], 0)).reasons == ()


def test_a_stomach_drawn_on_the_last_slice_can_be_taken_out():
    cine, whole = heart()
    found = as_the_networks_drew(whole, np.s_[:, 9], whole.contours.labels[Phase.ED, 5])
    assert "short of the apex" in quality_of(cine, found).missing[0]
    assert quality_of(cine, found.leaving_out([9])).reasons == ()


def test_the_geometry_says_which_end_is_the_base_when_the_shape_misleads():
    # The ventricle is drawn narrow at the valves, and the stack stops before it tapers.
    masks = heart(NO_APEX)[1].contours
    widening = replace(masks, labels=drawn("NOR")[1].labels[:, [7, 3, 0, 0, 1, 2]])
    assert not replace(widening, geometry=replace(masks.geometry, placement=None)).base_first
    assert widening.base_first
    assert not reversed_stack(widening).base_first


def test_a_heart_that_plainly_narrows_the_other_way_overrules_its_header():
    masks = drawn("NOR")[1]
    assert not replace(masks, labels=masks.labels[:, ::-1]).base_first


def test_a_reader_may_leave_out_a_basal_slice_but_three_ask_for_review():
    cine, found = heart()
    assert quality_of(cine, found.leaving_out([0])).reasons == ()
    quality = quality_of(cine, found.leaving_out([0, 1, 2]))
    assert quality.complete
    assert "left out or erased, down to slice 3." in quality.reasons[0]


def test_contours_from_a_file_that_begin_in_mid_ventricle_ask_for_review():
    cine, found = heart(NO_BASE[1:])
    assert "begin below the base" in quality_of(cine, as_the_networks_drew(found, np.s_[:, 0], 0)).reasons[0]


def test_an_apex_that_was_left_out_or_never_drawn_asks_for_review():
    cine, found = heart()
    assert quality_of(cine, found.leaving_out([8])).reasons == ()
    assert "left out or erased, up to slice 7." in quality_of(cine, found.leaving_out([6, 7, 8])).reasons[0]
    undrawn = quality_of(cine, as_the_networks_drew(found, np.s_[:, 6:], 0))
    assert undrawn.reasons == ("The contours seem to end before the apex of the heart: look at slice 7.",)


SCANNED, WHOLE = Extent(is_as_scanned=True), Extent(is_as_scanned=True, judged=Coverage.WHOLE)


def quality_with(extent, cine, segmented, ends=UNSEEN):
    return quantify(cine, segmented, Body(), STANDARDS, LongAxisFindings(ends=ends), extent).quality


@pytest.mark.parametrize(("apex_first", "number"), [(False, 1), (True, 10)])
def test_a_scanners_stack_that_begins_in_the_lv_asks_about_its_base_and_keeps_its_grades(apex_first, number):
    cine, found = heart()
    if apex_first:
        found = Segmented(reversed_stack(found.contours))
        cine = replace(cine, geometry=found.contours.geometry, pixels=cine.pixels[:, ::-1])
    for segmented in (found, found.leaving_out([number - 1])):
        quality = quality_with(SCANNED, cine, segmented)
        (reason,) = quality.reasons
        assert f"edge of the stack, on slice {number} at end-diastole" in reason
        assert (quality.supports_diagnosis, doubts_coverage(reason)) == (True, True)


def test_nothing_is_asked_of_a_base_that_is_seen_or_known_to_be_cut():
    assert quality_with(SCANNED, *with_two_slices_above_the_base()).reasons == ()
    assert quality_with(SCANNED, *heart(), SeenEnds(has_valve_plane=True)).reasons == ()
    assert quality_with(WHOLE, *heart()).reasons == ()
    cut = quality_with(SCANNED, *heart(NO_BASE))
    assert cut.reasons == cut.missing != ()


@pytest.mark.parametrize("slices", [NO_BASE, NO_APEX])
def test_a_readers_word_overrules_a_guess_from_the_stack(slices):
    (guess,) = quality_with(SCANNED, *heart(slices)).missing
    assert doubts_coverage(guess)
    assert quality_with(WHOLE, *heart(slices)).reasons == ()


def test_a_readers_word_overrules_neither_the_valve_plane_nor_a_missing_slice():
    by_the_valve = quality_with(WHOLE, *heart(NO_BASE), SeenEnds(missing=("Short.",), has_valve_plane=True))
    for quality in (by_the_valve, quality_with(WHOLE, *heart([0, 2, 3, 4, 5, 6, 7, 8, 9]))):
        (reason,) = quality.missing
        assert not doubts_coverage(reason)
        assert NOT_WHOLE_FOR_ALL_THAT in quality.notes


def test_a_reader_who_finds_the_base_missing_takes_the_grades_away():
    quality = quality_with(Extent(is_as_scanned=True, judged=Coverage.INCOMPLETE), *heart())
    assert quality.reasons == quality.missing == (JUDGED_INCOMPLETE,)


@pytest.mark.parametrize(
    ("edv", "esv", "named"), [(1.19, 0.81, []), (1.22, 1, ["LVEDV"]), (0.78, 1.3, ["LVEDV", "LVESV"])]
)
def test_a_biplane_volume_over_a_fifth_from_the_stacks_gets_a_note_that_goes_with_it(edv, esv, named, site):
    cine, found = heart()
    stack_edv, stack_esv = found.contours.volumes_ml(Structure.LV)
    values = {"lv_biplane_edv_ml": edv * stack_edv, "lv_biplane_esv_ml": esv * stack_esv}
    findings = quantify(cine, found, Body(), STANDARDS, LongAxisFindings(values=values))
    result = interpret(findings, cine, Body(), MAN, site)
    notes = " ".join(note for note in result.notes if "biplane" in note)
    assert (result.status, [name for name in ("LVEDV", "LVESV") if name in notes]) == ("ok", named)
    for left_out in ("biplane", "view_2ch", "view_4ch", "lv_size"):
        assert "biplane" not in " ".join(result.leaving_out([left_out]).notes)
