"""Which of several measurements of one vessel counts."""

import math
from collections.abc import Collection, Sequence

from pipeline.flow.report import VesselFlow

SAME_PLACE_MM = 12.0


def without_repeats(
    vessels: Sequence[VesselFlow], named_by_reader: Collection[str]
) -> tuple[list[VesselFlow], list[VesselFlow]]:
    """Those that count, and the others. `vessels` are in the order of scanning, and a reader's are by `place_key`."""

    def merit(place: int) -> tuple[object, ...]:
        each = vessels[place]
        return each.place_key in named_by_reader, each.vessel is not None, not each.is_spoilt, not each.doubts, place

    counted: list[VesselFlow] = []
    for each in (vessels[place] for place in sorted(range(len(vessels)), key=merit, reverse=True)):
        if not any(_is_repeat(each, other) for other in counted):
            counted.append(each)
    return [each for each in vessels if each in counted], [each for each in vessels if each not in counted]


def _is_repeat(one: VesselFlow, other: VesselFlow) -> bool:
    if one.vessel:
        return one.vessel is other.vessel
    return one.plane != other.plane and math.dist(one.centre_mm, other.centre_mm) < SAME_PLACE_MM
