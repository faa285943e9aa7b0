"""Carries the cine's wall onto a map, by geometry and trigger time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.cine.measurement.rings import DIRECTIONS, cavity_centre, measure_ring
from pipeline.cine.measurement.wall import measure_wall
from pipeline.cine.segmented import Segmented
from pipeline.errors import Rejection
from pipeline.imaging.arrays import Labels, Values
from pipeline.imaging.contours import Phase, Structure
from pipeline.imaging.planes import ImagePlane
from pipeline.imaging.series import ImageSeries
from pipeline.imaging.window import Window
from pipeline.maps.scan import Map

MAX_TILT_DEGREES = 20.0
# Where the headers do not say: maps are taken in mid-diastole.
USUAL_SHARE_OF_BEAT = 0.75
# Systole lasts about this long at any heart rate, and diastole takes up the difference.
SYSTOLE_MS = 350.0
# A smaller cavity is cut so obliquely that its wall is mostly a mix of tissues.
MIN_CAVITY_RADIUS_MM = 7.0
MIN_CLOSED_SHARE = 0.9


@dataclass(frozen=True, eq=False)
class CarriedWall:
    """In the map's own millimetres."""

    centre: Values
    # By ray: its direction, and how far along it the borders lie.
    rays: Values
    inner_mm: Values
    outer_mm: Values
    # The direction of the septum's middle.
    septum: Values
    # From 0 at the base to 1 at the apex.
    depth: float

    def at(self, radii_mm: Values) -> Values:
        """The points at these distances, whose last axis is the rays'."""
        return np.asarray(self.centre + radii_mm[..., None] * self.rays)

    def through(self, share: float) -> Values:
        """The distances to this share of the way from the endocardium to the epicardium."""
        return self.inner_mm + share * (self.outer_mm - self.inner_mm)


@dataclass(frozen=True, eq=False)
class Cine:
    series: ImageSeries
    segmented: Segmented

    def wall_on(self, on: Map) -> CarriedWall:
        """Raises Rejection, with why there is none."""
        geometry, contours = self.series.geometry, self.segmented.contours
        if geometry.placement is None or self._septum is None:
            raise Rejection("The cine does not show where the septum is.")
        if abs(self._planes[0].normal @ on.plane.normal) < np.cos(np.radians(MAX_TILT_DEGREES)):
            raise Rejection("It is not in the short axis.")
        with_lv = contours.lv_slices(Phase.ED)
        middles = [self._in_patient(index, cavity_centre(contours.labels[Phase.ED, index])) for index in with_lv]
        gaps = on.plane.distance_mm(np.array(middles))
        index = with_lv[int(np.abs(gaps).argmin())]
        labels, window = self._labels(index, on)
        pixel_mm = (geometry.pixel_mm[0] * window.step[0], geometry.pixel_mm[1] * window.step[1])
        if np.abs(gaps).min() > 0.75 * geometry.slice_spacing_mm or not (labels[index] == Structure.LV).any():
            raise Rejection("The cine shows no left ventricle at its level.")
        ring = measure_ring(labels[index], pixel_mm)
        if np.isfinite(ring.thickness_mm).mean() < MIN_CLOSED_SHARE:
            raise Rejection("The cine's wall is not a closed ring at its level.")
        if ring.cavity_radius_mm.mean() < MIN_CAVITY_RADIUS_MM:
            raise Rejection("It is too near the apex.")
        # At that phase, since the base descends.
        ends = gaps[[place for place, each in enumerate(with_lv) if (labels[each] == Structure.LV).any()]][[0, -1]]
        margin = geometry.slice_spacing_mm / 2
        depth = (margin - ends[0] * np.sign(ends[1] - ends[0])) / (abs(ends[1] - ends[0]) + 2 * margin)
        turn = self._planes[index].axes @ on.plane.axes.T
        centre = on.plane.in_image(self._in_patient(index, np.array(window.locate(*cavity_centre(labels[index])))))
        rays = DIRECTIONS[:, ::-1] @ turn
        return CarriedWall(centre, rays, ring.cavity_radius_mm, ring.outer_radius_mm, self._septum @ turn, float(depth))

    @cached_property
    def _planes(self) -> list[ImagePlane]:
        shape = self.series.pixels.shape
        return [ImagePlane.of(self.series.geometry, shape, index) for index in range(shape[1])]

    @cached_property
    def _septum(self) -> Values | None:
        """Its direction, as x and y."""
        wall = measure_wall(self.segmented.contours)
        if wall is None or wall.degrees is None:
            return None
        direction = np.cos(np.radians(wall.degrees)) @ DIRECTIONS[:, ::-1]
        return np.asarray(direction / np.linalg.norm(direction))

    def _in_patient(self, index: int, pixel: Values) -> Values:
        return self._planes[index].in_patient(((pixel + 0.5) * self.series.geometry.pixel_mm)[::-1])

    def _labels(self, index: int, on: Map) -> tuple[Labels, Window]:
        """Of every slice, at the moment of the map."""
        if cycle := self.segmented.cycle:
            return cycle.labels[self._phase(index, on)], cycle.window
        labels = self.segmented.contours.labels[Phase.ED]
        rows, columns = labels.shape[1:]
        return labels, Window(((rows - 1) / 2, (columns - 1) / 2), (1, 1), (rows, columns))

    def _phase(self, index: int, on: Map) -> int:
        times, trigger_ms = np.array([each[index] for each in self.series.times.trigger_ms], float), on.about.trigger_ms
        if not (trigger_ms and len(times) and np.isfinite(times).all()):
            return int(USUAL_SHARE_OF_BEAT * len(self.series.pixels))
        beat_ms = times.max() * len(times) / (len(times) - 1)
        own_beat_ms = max(on.about.beat_ms or beat_ms, SYSTOLE_MS + 1)
        moment = np.interp(trigger_ms, (0, SYSTOLE_MS, own_beat_ms), (0, SYSTOLE_MS, beat_ms))
        return int(np.abs(times - moment).argmin())
