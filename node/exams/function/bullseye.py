"""The bullseye on which a reader scores the wall's motion."""

from node.exams.bullseye import Bullseye, BullseyeState
from node.exams.segments import aha_segment
from pipeline.cine.motion.summary import COLOURS, NUMBERS, WALL_MOTION, Motion, WallMotion
from pipeline.cine.result import CineReport

STATES = [BullseyeState(value=state, name=state.capitalize(), colour=COLOURS[state]) for state in Motion]
NOT_PROPOSED = "The node proposes no score by segment for this study. Those that you give go into the report."


def motion_bullseye(result: CineReport) -> Bullseye:
    motion = result.wall_motion or WallMotion()
    segments = [
        aha_segment(
            number,
            value=motion.segments.get(number),
            proposed=motion.proposed.get(number),
            chosen=number in motion.scored,
        )
        for number in NUMBERS
    ]
    note = "" if motion.proposed else NOT_PROPOSED
    return Bullseye(
        key=WALL_MOTION,
        section="lv",
        title="Wall motion",
        choice=WALL_MOTION,
        states=STATES,
        segments=segments,
        note=note,
    )
