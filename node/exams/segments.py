"""The AHA's segments on a bullseye."""

from typing import Any

from node.exams.bullseye import BullseyeSegment
from pipeline.cine.measurement.wall import LEVELS, SEGMENTS

NAMES = (*SEGMENTS, "apex")
# Seen from the apex, the septum is on the left. A ring's first segment, the anterior one, is at the top.
SEPTUM_DEGREES = 180
# Each segment's ring, and the angles between which it lies.
PLACES = (
    *(
        (ring, SEPTUM_DEGREES + start + place * 360 // count, SEPTUM_DEGREES + start + (place + 1) * 360 // count)
        for ring, (count, start) in enumerate(LEVELS)
        for place in range(count)
    ),
    (len(LEVELS), 0, 360),
)


def aha_segment(number: int, **particulars: Any) -> BullseyeSegment:
    """One of the AHA's 17, whose key is its number."""
    ring, first, last = PLACES[number - 1]
    name = NAMES[number - 1].capitalize()
    return BullseyeSegment(key=str(number), name=name, ring=ring, from_degrees=first, to_degrees=last, **particulars)
