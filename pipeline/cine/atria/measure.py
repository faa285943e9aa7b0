"""The LA's volume, the RA's area and TAPSE, from what a reader has drawn. docs/long-axis.md defines them."""

import math
from collections.abc import Mapping, Sequence

from pipeline.cine.atria.shapes import area_mm2, length_mm
from pipeline.cine.atria.tracings import FOUR_CHAMBER, TWO_CHAMBER, Traced, Tracing


def largest(tracings: Sequence[Tracing], what: Traced) -> Tracing | None:
    """An atrium may be drawn on several phases, to find the one in which it is largest."""
    return max((each for each in tracings if each.what is what), key=lambda each: area_mm2(each.line), default=None)


def biplane_volume_ml(first: Tracing, second: Tracing) -> float:
    """Exact for an ellipsoid. The shorter length is the convention of the area-length method."""
    length = min(length_mm(first.line), length_mm(second.line))
    return 8 / (3 * math.pi) * area_mm2(first.line) * area_mm2(second.line) / length / 1000


def measure_atria(by_view: Mapping[str, Sequence[Tracing]]) -> dict[str, float]:
    """Takes the tracings by their view's name. What has not been drawn is absent, and nothing is rounded."""
    values = {}
    left = {name: la for name in (TWO_CHAMBER, FOUR_CHAMBER) if (la := largest(by_view.get(name, ()), Traced.LA))}
    if len(left) == 2:
        values["la_volume_ml"] = biplane_volume_ml(left[TWO_CHAMBER], left[FOUR_CHAMBER])
    for name, la in left.items():
        values[f"la_area_{name}_cm2"] = area_mm2(la.line) / 100
        values[f"la_length_{name}_mm"] = length_mm(la.line)
    four_chamber = by_view.get(FOUR_CHAMBER, ())
    if ra := largest(four_chamber, Traced.RA):
        values["ra_area_cm2"] = area_mm2(ra.line) / 100
    tricuspid = {each.what: each.points[0] for each in four_chamber if each.what.is_point}
    if len(tricuspid) == 2:
        values["tapse_mm"] = math.dist(tricuspid[Traced.TRICUSPID_ED], tricuspid[Traced.TRICUSPID_ES])
    return values
