"""The wall's motion, thickness and thickening in the AHA segments."""

from collections.abc import Sequence
from dataclasses import replace

from pipeline.cine.measurement.catalogue import CATALOGUE, SEGMENT_THICKENING, SEGMENT_THICKNESS
from pipeline.cine.motion.summary import COLOURS, NUMBERS, Motion, WallMotion
from pipeline.cine.reasoning.regions import motion_sentence
from pipeline.cine.result import CineReport
from pipeline.report.blocks import Block, Bullseye, Columns, Key, Legend, Page, Text

NOTE = (
    "Outer ring: basal. Middle ring: mid-cavity. Inner ring: apical. The apex has no thickness here. Segments are "
    "placed by the RV insertion points, and the small figure in each is its AHA number. Thickness is measured in "
    "the plane of each slice, so it reads high where the wall curves towards the apex. A grey segment with a dash "
    "is one where the same piece of wall could not be found at both ED and ES."
)
UNORIENTED = "It is not known how the patient lay, so the anterior and inferior walls cannot be told apart."
PROPOSED = (
    "The node proposes each score from the contours at ED and ES alone, so it cannot see a wall that moves late. "
    "It judges the apex by the cavity in the last slices."
)
# Three bullseyes share the page at this size.
SMALL = 205


def has_bullseyes(result: CineReport) -> bool:
    is_measured = any(key in result.segments for key in (*SEGMENT_THICKNESS, *SEGMENT_THICKENING))
    return is_measured or bool(result.wall_motion and result.wall_motion.segments)


def bullseye_page(result: CineReport) -> Page:
    pair = [
        bullseye(result, "Thickness at end-diastole (mm)", SEGMENT_THICKNESS, (3, 18), range(4, 19, 2)),
        bullseye(result, "Systolic thickening (%)", SEGMENT_THICKENING, (-10, 110), range(0, 101, 20)),
    ]
    measured = [each for each in pair if any(each.segments)]
    unoriented = [Text(UNORIENTED, ink="alert")] if result.unoriented_segments else []
    if not (result.wall_motion and result.wall_motion.segments):
        blocks = [Text("", 40), _in_a_row(measured), Text(NOTE, ink="faint"), *unoriented]
        return Page("bullseyes", "Wall thickness and thickening by segment", blocks)
    motion = _motion(result.wall_motion, motion_sentence(result), [Text(NOTE, 17, "faint")] if measured else [])
    below = [_in_a_row([replace(each, radius=SMALL) for each in measured]), *unoriented] if measured else []
    return Page("bullseyes", "The wall by segment", [motion, *below])


def _in_a_row(bullseyes: Sequence[Bullseye]) -> Block:
    return Columns([None] * len(bullseyes), [[each] for each in bullseyes])


def motion_wheel(motion: WallMotion) -> Bullseye:
    segments = [(COLOURS[score], score[0].upper()) if score else None for score in map(motion.segments.get, NUMBERS)]
    return Bullseye("Wall motion", segments, radius=SMALL)


def motion_keys() -> list[Key]:
    return [Key(f"{state[0].upper()}: {state}", COLOURS[state], width=16) for state in Motion]


def _motion(motion: WallMotion, sentence: str, notes: Sequence[Text]) -> Block:
    beside: list[Block] = [Text(sentence, 22), Legend(motion_keys(), 19, stacked=True)]
    if motion.scored:
        beside.append(Text(f"Segments that a reader scored: {', '.join(map(str, motion.scored))}.", 17, "faint"))
    if motion.proposed.keys() - motion.scored.keys():
        beside.append(Text(PROPOSED, 17, "faint"))
    return Columns([None, None], [[motion_wheel(motion)], [*beside, *notes]])


def bullseye(result: CineReport, title: str, keys: Sequence[str], ends: tuple[float, float], ticks: range) -> Bullseye:
    values = result.segments
    segments = [(values[key], CATALOGUE[key].number(values[key])) if key in values else None for key in keys]
    return Bullseye(title, segments, ends, ticks, oriented=not result.unoriented_segments)
