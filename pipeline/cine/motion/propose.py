"""Proposes a score for each segment, from the contours at ED and ES alone."""

from dataclasses import dataclass

import numpy as np

from pipeline.cine.measurement.wall import LEVELS, by_segment, measure_wall
from pipeline.cine.motion.summary import APEX, MOST_SEGMENTS, Motion, Scores, WallMotion
from pipeline.imaging.arrays import Values
from pipeline.imaging.contours import Contours, Phase, Structure

# The last slice cuts the cavity obliquely, so those within this of it count towards how well the apex moves.
APEX_REACH_MM = 15.0
# One segment alone is as likely to be a fault of the contour.
FEWEST_ABNORMAL = 2
REDUCED_EF_PCT = 50
LEVEL_OF_SEGMENT = np.repeat(range(len(LEVELS)), [count for count, _ in LEVELS])
APICAL = range(13, APEX)


@dataclass(frozen=True)
class Movement:
    """From ED to ES. The arrays are by the first 16 segments, and NaN is unmeasured."""

    thickening_mm: Values
    # Towards the cavity's own centre, so a heart that swings in the chest is not taken for one that bulges.
    inward_mm: Values
    # No short-axis slice shows the apex's thickness, so it is judged by the cavity that it encloses.
    apex_inward_mm: float
    # Of the last slice alone. The slice above still contracts, and would hide a bulge.
    tip_inward_mm: float
    ef_pct: float


@dataclass(frozen=True)
class Limits:
    # The lower limits of normal, for the basal, mid and apical segments and for the apex.
    thickening_mm: tuple[float, ...]
    inward_mm: tuple[float, ...]
    apex_inward_mm: float
    # How far the contours alone move a segment's value. Less than this is no motion.
    scatter_mm: float
    # A weak ventricle whose thickening has a smaller standard deviation than this is weak everywhere.
    evenness_mm: float


# From the experts' contours of ACDC's training hearts, by `python -m benchmarks.wall_motion`.
LIMITS = Limits((1.6, 3.0, 2.2), (6.6, 6.7, 6.9), apex_inward_mm=5.6, scatter_mm=0.8, evenness_mm=1.12)


def wall_motion_of(contours: Contours, may_propose: bool, scored: Scores) -> WallMotion | None:
    """A reader's scores count whatever the node can tell."""
    movement = measure_movement(contours) if may_propose else None
    proposed = propose(movement) if movement else {}
    if contours.can_name_walls or scored:
        found = WallMotion(proposed=proposed if contours.can_name_walls else {}, scored=scored)
    else:
        found = WallMotion(unoriented=proposed)
    return found if proposed or scored else None


def measure_movement(contours: Contours) -> Movement | None:
    """None without a wall, or without an RV to place its segments by."""
    if (wall := measure_wall(contours)) is None or wall.degrees is None:
        return None
    ed, es = (by_segment(sheet, wall.degrees) for sheet in wall.paired())
    inward = by_segment(wall.ed.cavity_radius_mm - wall.es.cavity_radius_mm, wall.degrees)
    edv, esv = contours.volumes_ml(Structure.LV)
    apex, tip = (_apex_inward_mm(contours, reach_mm) for reach_mm in (APEX_REACH_MM, 0))
    return Movement(es - ed, inward, apex, tip, 100 * (1 - esv / edv))


def _apex_inward_mm(contours: Contours, reach_mm: float) -> float:
    """How much narrower a cylinder gets that holds the cavity's tip, with any of it that bulges past its end at ED."""
    geometry, areas = contours.geometry, contours.areas_mm2(Structure.LV)
    depths = np.array(geometry.slice_positions_mm) * (1 if contours.base_first else -1)
    tip = depths >= depths[contours.lv_slices(Phase.ED)[-1]] - reach_mm
    height = geometry.slab_mm[tip & (areas[Phase.ED] > 0)].sum()
    radii = np.sqrt(areas[:, tip] @ geometry.slab_mm[tip] / height / np.pi)
    return float(radii[Phase.ED] - radii[Phase.ES])


def propose(movement: Movement, limits: Limits = LIMITS) -> Scores:
    thickening, inward, scatter = movement.thickening_mm, movement.inward_mm, limits.scatter_mm
    sluggish = inward < np.take(limits.inward_mm, LEVEL_OF_SEGMENT)
    # A thick wall can move well and thicken little, and a small cavity leaves a sound wall little room to move.
    weak = sluggish & (thickening < np.take(limits.thickening_mm, LEVEL_OF_SEGMENT))
    measured = [int(index) for index in np.flatnonzero(np.isfinite(thickening + inward))]
    if not measured:
        return {}
    is_apex_slow = movement.apex_inward_mm < limits.apex_inward_mm
    bulges = is_apex_slow and movement.tip_inward_mm < -scatter
    is_reduced = movement.ef_pct < REDUCED_EF_PCT and sluggish[measured].sum() >= MOST_SEGMENTS
    if is_reduced and thickening[measured].std() < limits.evenness_mm:
        # Where all is weak, the scatter alone would call some segments normal and some akinetic.
        scores = {index + 1: Motion.HYPOKINETIC for index in measured}
        return scores | {APEX: Motion.DYSKINETIC if bulges else Motion.HYPOKINETIC}
    if weak.sum() < FEWEST_ABNORMAL:
        weak[:] = False
    scores = {
        index + 1: _severity(thickening[index], inward[index], scatter) if weak[index] else Motion.NORMAL
        for index in measured
    }
    if bulges:
        return scores | {APEX: Motion.DYSKINETIC}
    if is_apex_slow and any(weak[number - 1] for number in APICAL):
        return scores | {APEX: Motion.AKINETIC if movement.apex_inward_mm < scatter else Motion.HYPOKINETIC}
    return scores | {APEX: Motion.NORMAL}


def _severity(thickening_mm: float, inward_mm: float, scatter_mm: float) -> Motion:
    if thickening_mm >= scatter_mm:
        return Motion.HYPOKINETIC
    return Motion.DYSKINETIC if inward_mm < -scatter_mm else Motion.AKINETIC
