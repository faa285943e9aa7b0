"""The bullseye on which a reader scores the wall's motion."""

from node.exams.bullseye import Bullseye, BullseyeSegment, BullseyeState
from pipeline.cine.measurement.wall import LEVELS, SEGMENTS
from pipeline.cine.motion.summary import COLOURS, NUMBERS, WALL_MOTION, Motion, WallMotion
from pipeline.cine.result import CineReport

NAMES = (*SEGMENTS, "apex")
# Seen from the apex, the septum is on the left. A ring's first segment, the anterior one, is at the top.
SIDES, SEPTUM_DEGREES = ("Anterior", "Septal", "Inferior", "Lateral"), 180
# Each segment's ring, and the angles between which it lies.
PLACES = (
    *(
        (ring, SEPTUM_DEGREES + start + place * 360 // count, SEPTUM_DEGREES + start + (place + 1) * 360 // count)
        for ring, (count, start) in enumerate(LEVELS)
        for place in range(count)
    ),
    (len(LEVELS), 0, 360),
)
STATES = [BullseyeState(value=state, name=state.capitalize(), colour=COLOURS[state]) for state in Motion]
NOT_PROPOSED = "The node proposes no score by segment for this study. Those that you give go into the report."


def motion_bullseye(result: CineReport) -> Bullseye:
    motion = result.wall_motion or WallMotion()
    segments = [
        BullseyeSegment(
            key=str(number),
            name=name.capitalize(),
            ring=ring,
            from_degrees=first,
            to_degrees=last,
            value=motion.segments.get(number),
            proposed=motion.proposed.get(number),
            chosen=number in motion.scored,
        )
        for number, name, (ring, first, last) in zip(NUMBERS, NAMES, PLACES, strict=True)
    ]
    note = "" if motion.proposed else NOT_PROPOSED
    return Bullseye(
        key=WALL_MOTION,
        section="lv",
        title="Wall motion",
        choice=WALL_MOTION,
        sides=SIDES,
        states=STATES,
        segments=segments,
        note=note,
    )
