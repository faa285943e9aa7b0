"""Carries the mitral valve plane and the apex onto the stack, and holds the stack and its contours against them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.cine.atria.shapes import annulus_centre
from pipeline.cine.long_axis.borders import apex
from pipeline.cine.long_axis.checks import Checked
from pipeline.cine.long_axis.crossing import StackFrame
from pipeline.cine.long_axis.misplaced import Level, find_misplaced, lv_ef_pct, query_about
from pipeline.cine.long_axis.summary import ValvePlane
from pipeline.cine.long_axis.timing import matching_phase
from pipeline.cine.measurement.phases import find_ed_and_es
from pipeline.cine.quality.ends import End, SeenEnds
from pipeline.cine.segmented import Segmented
from pipeline.imaging.arrays import Values
from pipeline.imaging.contours import Phase, Structure
from pipeline.imaging.series import ImageSeries

# Of ventricle beyond the depth that the stack's end slice stands for. The tip holds little blood.
MAX_MISSING_MM = {End.BASE: 5.0, End.APEX: 8.0}
DOUBT_OF_ONE_VIEW_MM = 2.0
# The annulus is a saddle, so views differ by a few millimetres. Two that differ by more than this are not both right.
MAX_DISAGREEMENT_MM = 14.0

VIEWS_DISAGREE = "The long-axis views disagree on where the mitral valve lies, so the stack was not checked against it."
STOPS_SHORT = {
    End.BASE: "The stack stops {mm} mm short of the base of the heart: the mitral valve lies beyond slice {number}.",
    End.APEX: "The stack stops {mm} mm short of the apex: the LV goes on beyond slice {number}.",
}


@dataclass(frozen=True)
class _Beyond:
    """How far the ventricle goes on beyond one end of the stack. Negative if it ends inside."""

    end: End
    slice_index: int
    mm: float
    doubt_mm: float

    @property
    def is_missing(self) -> bool:
        return self.mm > MAX_MISSING_MM[self.end] + self.doubt_mm

    @property
    def is_surely_covered(self) -> bool:
        return self.mm <= 0 and not self.doubt_mm


def check_ends(
    views: Sequence[Checked], cine: ImageSeries, segmented: Segmented, frame: StackFrame
) -> tuple[ValvePlane | None, SeenEnds]:
    valves: dict[Phase, list[float]] = {phase: [] for phase in Phase}
    tips = []
    for each in views:
        if each.borders is None or not each.fits_stack:
            continue
        for phase in Phase:
            border = _in_stacks_phase(each, each.borders[phase], phase, cine, segmented)
            valves[phase].append(float(frame.depth_mm(each.view.plane.in_patient(annulus_centre(border)))))
        if each.shows_apex:
            tips.append(float(frame.depth_mm(each.view.plane.in_patient(apex(each.borders[Phase.ED])))))
    ed, es, tip = _agreed(valves[Phase.ED]), _agreed(valves[Phase.ES]), _agreed(tips)
    if ed is None or es is None:
        return None, SeenEnds(notes=(VIEWS_DISAGREE,) if valves[Phase.ED] else ())

    depths = frame.depth_mm(frame.centres)
    ends = _beyond_stack(ed, tip, depths, segmented)
    missing = {each.end: each for each in ends if each.is_missing}
    misplaced = [
        *find_misplaced(Phase.ED, ed, tip, depths, segmented),
        *find_misplaced(Phase.ES, es, None, depths, segmented),
    ]
    sense = 1 if segmented.contours.base_first else -1
    plane = ValvePlane(
        ed_mm=round(sense * ed.mm, 1),
        es_mm=round(sense * es.mm, 1),
        apex_mm=round(sense * tip.mm, 1) if tip else None,
        base_missing_mm=round(missing[End.BASE].mm) if End.BASE in missing else None,
        apex_missing_mm=round(missing[End.APEX].mm) if End.APEX in missing else None,
        lv_ef_by_plane_pct=lv_ef_pct(segmented, misplaced) if misplaced else None,
    )
    return plane, SeenEnds(
        missing=tuple(
            STOPS_SHORT[end].format(mm=round(each.mm), number=each.slice_index + 1) for end, each in missing.items()
        ),
        settled=frozenset(each.end for each in ends if each.is_missing or each.is_surely_covered),
        queries=(query_about(segmented, misplaced),) if misplaced else (),
        has_valve_plane=True,
    )


def _in_stacks_phase(each: Checked, own: Values, phase: Phase, cine: ImageSeries, segmented: Segmented) -> Values:
    """The view's `own` border at ED or ES, unless a reader took another moment of the beat for the stack's."""
    chosen, cycle = segmented.contours.phases[phase], segmented.cycle
    if cycle is None or each.beat is None or each.view.phases[phase] in each.view.redrawn:
        return own
    if chosen == find_ed_and_es(cycle.lv_ml)[phase]:
        return own
    return each.beat[matching_phase(chosen, cine, each.view.series)]


def _agreed(depths: list[float]) -> Level | None:
    if len(depths) == 1:
        return Level(depths[0], DOUBT_OF_ONE_VIEW_MM)
    if not depths or np.diff(np.sort(depths)).min() > MAX_DISAGREEMENT_MM:
        return None
    return Level(float(np.median(depths)), 0)


def _beyond_stack(valve: Level, tip: Level | None, depths: Values, segmented: Segmented) -> list[_Beyond]:
    masks = segmented.contours
    first, last, half_slab = int(depths.argmin()), int(depths.argmax()), masks.geometry.slab_mm / 2
    ends = [_Beyond(End.BASE, first, float(depths[first] - half_slab[first] - valve.mm), valve.doubt_mm)]
    if tip:
        ends.append(_Beyond(End.APEX, last, float(tip.mm - depths[last] - half_slab[last]), tip.doubt_mm))
    # An end slice on which nobody saw LV lies beyond the ventricle. Erasing a contour does not change that.
    has_lv = np.any([each.areas_mm2(Structure.LV)[Phase.ED] for each in (masks, segmented.automatic or masks)], axis=0)
    return [end for end in ends if has_lv[end.slice_index]]
