"""What the node proposes for each segment, and what a report then says."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.wall_motion import fit, movements
from pipeline.cine.interpret import Person
from pipeline.cine.labelled.folders import read_labelled_case, read_training_cases
from pipeline.cine.motion.propose import LIMITS, Movement, measure_movement, propose, wall_motion_of
from pipeline.cine.motion.summary import NUMBERS, WallMotion
from pipeline.cine.quality.checks import Quality
from pipeline.cine.reasoning.audit import audit
from pipeline.cine.reasoning.regions import motion_sentence
from pipeline.cine.result import CineReport
from pipeline.imaging.contours import Contours, Structure
from tests.support import needs
from tests.support.hearts import drawn, result_for, reversed_stack

SOUND = dict.fromkeys(NUMBERS, "normal")
WEAK = dict.fromkeys(NUMBERS, "hypokinetic")


def abnormal(scores):
    return {number: score for number, score in scores.items() if score != "normal"}


def said(**motion):
    return motion_sentence(CineReport(status="ok", reasons=[], wall_motion=WallMotion(**motion)))


def moving(segments, apex=8.0, tip=8.0, rest=(5.0, 9.0), ef=55):
    """`segments` has a thickening and an inward motion, by AHA number."""
    return Movement(*np.array([segments.get(number, rest) for number in range(1, 17)]).T, apex, tip, ef)


@pytest.mark.parametrize(("name", "overall"), [("NOR", "normal"), ("HCM", "normal"), ("DCM", "global")])
def test_a_drawn_heart_reads_as_it_was_drawn(name, overall, models):
    result = result_for(name, models)
    assert (result.wall_motion.overall, len(result.wall_motion.segments)) == (overall, 17)
    assert motion_sentence(result) in result.narrative
    assert audit(result.narrative, result) == []
    assert CineReport.model_validate_json(result.model_dump_json()).wall_motion == result.wall_motion


def test_the_wall_that_was_drawn_still_is_akinetic_from_whichever_end_the_stack_is_stored():
    masks = drawn("MINF")[1]
    scores = wall_motion_of(masks, True, {}).segments
    assert (scores[7], scores[4], scores[10], scores[15]) == ("akinetic", "normal", "normal", "normal")
    assert wall_motion_of(reversed_stack(masks), True, {}).segments == scores


def test_an_apex_that_is_wider_in_systole_is_dyskinetic():
    masks = drawn("NOR")[1]
    labels, (*_, wider, before_last, last) = masks.labels.copy(), masks.lv_slices(0)
    labels[1, [before_last, last]] = np.where(labels[0, wider] == Structure.RV, 0, labels[0, wider])
    assert propose(measure_movement(replace(masks, labels=labels)))[17] == "dyskinetic"


@pytest.mark.parametrize(
    ("movement", "expected"),
    [
        (moving({7: (2, 5), 8: (0.5, 3), 13: (-1, -2)}, apex=3), {7: "h", 8: "a", 13: "d", 17: "h"}),
        (moving({7: (0, 2)}), {}),
        (moving({7: (1, 9), 8: (1, 9), 9: (5, 4), 10: (5, 4)}), {}),
        (moving({}, apex=3), {}),
        (moving({}, tip=-2), {}),
        (moving({7: (-1, 1), 8: (0, 2)}, rest=(5, 5), ef=35), {7: "a", 8: "a"}),
        (
            moving({7: (0, 2), 8: (3.2, 3)}, apex=0, tip=-2, rest=(1.5, 3), ef=20),
            dict.fromkeys(NUMBERS, "h") | {17: "d"},
        ),
    ],
    ids=["each score", "one alone", "only one sign", "a slow apex alone", "a speck at the tip", "uneven", "even"],
)
def test_the_proposal(movement, expected):
    assert {number: score[0] for number, score in abnormal(propose(movement)).items()} == expected


def test_a_segment_that_was_not_measured_gets_no_score():
    scores = propose(moving({2: (np.nan, np.nan)}))
    assert scores.keys() == set(NUMBERS) - {2}
    assert said(proposed=scores).endswith("Not every segment is scored.")


@pytest.mark.parametrize(
    ("motion", "words"),
    [
        ({"proposed": WEAK}, "There is global hypokinesis."),
        ({"unoriented": WEAK}, "There is global hypokinesis."),
        ({"proposed": WEAK, "scored": SOUND}, "No regional wall motion abnormality is seen."),
        ({"proposed": WEAK, "scored": {17: "dyskinetic"}}, "There is global hypokinesis, with dyskinesis of the apex."),
        (
            {"proposed": SOUND | {4: "hypokinetic"}, "scored": dict.fromkeys((10, 15, 17), "akinetic")},
            "There is akinesis of the mid and apical inferior wall and the apex, "
            "and hypokinesis of the basal inferior wall.",
        ),
        (
            {"unoriented": SOUND | {7: "akinetic", 14: "akinetic"}},
            "There is akinesis of part of the mid and apical wall. "
            "No wall is named, since it is not known how the patient lay.",
        ),
    ],
)
def test_the_sentence(motion, words):
    assert said(**motion) == words


def test_without_an_orientation_the_node_names_no_segment():
    masks = drawn("MINF")[1]
    unplaced = replace(masks, geometry=replace(masks.geometry, placement=None))
    motion = wall_motion_of(unplaced, True, {})
    assert (motion.overall, motion.segments) == ("regional", {})
    assert wall_motion_of(unplaced, True, {4: "akinetic"}).segments == {4: "akinetic"}


def test_nothing_is_proposed_for_an_incomplete_stack_or_a_child(models):
    assert result_for("MINF", models, quality=Quality().with_missing("Cut.")).wall_motion is None
    assert result_for("MINF", models, Person("M", 9)).wall_motion is None


@pytest.mark.slow
def test_the_limits_are_those_of_the_training_hearts():
    assert fit(movements(read_training_cases(needs.data("acdc"))[0])) == LIMITS


def test_a_dilated_test_heart_reads_global():
    case = read_labelled_case(needs.data("acdc") / "testing" / "patient113")
    assert wall_motion_of(Contours(case.cine.geometry, case.masks), True, {}).overall == "global"
