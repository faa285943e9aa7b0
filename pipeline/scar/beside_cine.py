"""What the cine says of each late-enhancement slice: where the heart is, how large, and which segments it cuts."""

from dataclasses import dataclass

import numpy as np

from pipeline.cine.measurement.wall import measure_wall
from pipeline.cine.segmented import Segmented
from pipeline.imaging.arrays import Values
from pipeline.imaging.contours import Contours, Phase, Structure
from pipeline.imaging.planes import ImagePlane
from pipeline.imaging.regions import centroid
from pipeline.imaging.series import ImageSeries
from pipeline.scar.segments import Layout

# Where the headers do not say: late enhancement is taken in mid-diastole.
USUAL_SHARE_OF_BEAT = 0.75


@dataclass(frozen=True)
class CineLevel:
    """The cine's frame that is nearest to one slice, counting from 0."""

    slice: int
    phase: int
    # Of circles with the areas of its cavity and of its whole LV.
    cavity_radius_mm: float
    outer_radius_mm: float
    has_lv_at_ed: bool


@dataclass(frozen=True, eq=False)
class BesideCine:
    # By slice: the row and the column of the LV's middle, and the cine there, unless that stops short of it.
    centres: Values
    levels: list[CineLevel | None]
    # The slices at whose level the cine shows an atrium.
    above_base: list[int]
    # The share of the LV's length that the slices span.
    covered: float
    # None if the cine cannot name its own walls.
    layout: Layout | None


def beside_cine(late: ImageSeries, cine: ImageSeries, segmented: Segmented) -> BesideCine | None:
    """Both must say where they lie, in one frame of reference. None if the cine shows no LV."""
    contours, geometry = segmented.contours, cine.geometry
    with_lv = contours.lv_slices(Phase.ED)
    if not with_lv:
        return None
    planes = [ImagePlane.of(geometry, cine.pixels.shape, index) for index in range(cine.pixels.shape[1])]
    middles = np.array([planes[index].in_patient(_middle_mm(contours, index)) for index in with_lv])
    towards_apex = planes[0].normal * np.sign(planes[0].normal @ (planes[-1].corner - planes[0].corner))
    towards_apex *= 1 if contours.base_first else -1
    cine_depths = np.array([plane.corner @ towards_apex for plane in planes])
    own = [ImagePlane.of(late.geometry, late.pixels.shape, index) for index in range(late.pixels.shape[1])]
    points = np.array([plane.in_image(middles[np.abs(plane.distance_mm(middles)).argmin()]) for plane in own])
    depths = np.array([plane.in_patient(point) @ towards_apex for plane, point in zip(own, points, strict=True)])

    def span(first: int, last: int) -> tuple[float, float]:
        return cine_depths[first] - geometry.slab_mm[first] / 2, cine_depths[last] + geometry.slab_mm[last] / 2

    levels, layout = [], None
    for depth, trigger_ms in zip(depths, late.times.trigger_ms[0], strict=True):
        index = int(np.abs(cine_depths - depth).argmin())
        is_near = abs(cine_depths[index] - depth) <= 0.75 * geometry.slice_spacing_mm
        levels.append(_level(segmented, index, _nearest_phase(cine, index, trigger_ms)) if is_near else None)
    if contours.can_name_walls and (wall := measure_wall(contours)) and wall.degrees is not None:
        # The first ray runs to the right, and the rays turn clockwise.
        sense = np.sign(wall.degrees[1] - wall.degrees[0])
        turns = np.radians(sense * (np.array([0, 90]) - wall.degrees[0]))
        septum, inferior = np.column_stack([np.cos(turns), np.sin(turns)]) @ planes[0].axes @ own[0].axes.T
        clockwise = septum[0] * inferior[1] > septum[1] * inferior[0]
        ends = span(next(iter(wall.ed_by_slice)), with_lv[-1])
        layout = Layout(float(np.arctan2(septum[1], septum[0])), bool(clockwise), depths, ends)
    top, bottom = span(with_lv[0], with_lv[-1])
    reach = late.geometry.slab_mm / 2
    covered = (np.clip(depths + reach, top, bottom) - np.clip(depths - reach, top, bottom)).sum() / (bottom - top)
    above_base = [index for index, level in enumerate(levels) if level and depths[index] < top]
    return BesideCine(points[:, ::-1] / late.geometry.pixel_mm - 0.5, levels, above_base, float(covered), layout)


def _middle_mm(contours: Contours, index: int) -> Values:
    centre = centroid(contours.labels[Phase.ED, index] == Structure.LV)
    return np.asarray(((centre + 0.5) * contours.geometry.pixel_mm)[::-1])


def _nearest_phase(cine: ImageSeries, index: int, trigger_ms: float | None) -> int:
    times = np.array([each[index] for each in cine.times.trigger_ms], float)
    # Some scanners count from the beat before, when they invert on every second one.
    if trigger_ms and len(times) and 0 < trigger_ms <= 1.1 * times.max():
        return int(np.abs(times - trigger_ms).argmin())
    return int(USUAL_SHARE_OF_BEAT * len(cine.pixels))


def _level(segmented: Segmented, index: int, phase: int) -> CineLevel:
    contours, cycle = segmented.contours, segmented.cycle
    labels, pixel_mm2 = contours.labels[Phase.ED, index], contours.geometry.pixel_area_mm2
    has_lv = bool((labels >= Structure.MYOCARDIUM).any())
    if cycle:
        labels, pixel_mm2 = cycle.labels[phase, index], pixel_mm2 * cycle.window.step[0] * cycle.window.step[1]
    cavity, outer = np.sqrt(np.array([(labels >= Structure.LV).sum(), (labels >= Structure.MYOCARDIUM).sum()]) / np.pi)
    return CineLevel(index, phase, cavity * pixel_mm2**0.5, outer * pixel_mm2**0.5, has_lv)
