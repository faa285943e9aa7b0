"""The strain of one slice, ray by ray, and how far it can be trusted."""

import weakref
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pipeline.cine.measurement.rings import ANGLES, DIRECTIONS, MIN_WALL_MM, Ring, cavity_centre, sector_means
from pipeline.cine.strain.tracking import Layer, Track, track
from pipeline.imaging.arrays import Values
from pipeline.imaging.contours import Contours, Phase
from pipeline.imaging.remembering import remembered
from pipeline.imaging.series import ImageSeries

# Means over a slice, beyond which none of it counts. A drift is mostly along the wall, where it does little harm.
MAX_DRIFT_MM, MAX_MISS_MM = 4.0, 2.5
# A sector is left out of the bullseye if it is this many times beyond either limit.
SECTOR_DEGREES, SECTOR_ALLOWANCE = 45, 1.6
# A length is taken between the rays this far to either side, since a ragged line is longer than the wall.
CHORD_RAYS = 2


@dataclass(frozen=True)
class TrackedSlice:
    """The arrays are by ray, and the first two by phase from ED before that."""

    circumferential_pct: Values
    radial_pct: Values
    drift_mm: Values
    # How far the tracked borders are from the ES contour.
    miss_mm: Values
    # The area of muscle at ED. It is 0 where the ring is open.
    weights: Values
    # As in `Track`.
    points_mm: Values

    @property
    def fault(self) -> str | None:
        if not (drift := self.drift_mm.mean()) <= MAX_DRIFT_MM:
            return f"its tracking drifts by {drift:.1f} mm over the beat"
        if not (miss := self.miss_mm.mean()) <= MAX_MISS_MM:
            return f"its tracking ends {miss:.1f} mm from the ES contour"
        return None

    @property
    def trusted_rays(self) -> NDArray[np.bool_]:
        worst = np.maximum(self.drift_mm / MAX_DRIFT_MM, self.miss_mm / MAX_MISS_MM)
        return np.asarray((sector_means(worst, SECTOR_DEGREES) <= SECTOR_ALLOWANCE) & (self.weights > 0))


def tracked_slice(cine: ImageSeries, contours: Contours, index: int, ed: Ring, es: Ring) -> TrackedSlice:
    ed_centre, es_centre = (cavity_centre(contours.labels[phase, index]) * cine.geometry.pixel_mm for phase in Phase)
    radii = np.linspace(ed.cavity_radius_mm, np.maximum(ed.outer_radius_mm, ed.cavity_radius_mm + MIN_WALL_MM), 3)
    ed_phase, es_phase = contours.phases[Phase.ED], contours.phases[Phase.ES]
    found = _last_track(cine, index, ed_phase, (ed_centre + radii[..., None] * DIRECTIONS).round(3))
    points = found.points_mm
    circumferential_pct, radial_pct, areas = _strains(points)
    at_es = points[(es_phase - ed_phase) % len(points)] - es_centre
    return TrackedSlice(
        circumferential_pct=circumferential_pct,
        radial_pct=radial_pct,
        drift_mm=found.drift_mm,
        miss_mm=_miss_mm(at_es, es.cavity_radius_mm, es.outer_radius_mm),
        weights=np.where(np.isfinite(ed.thickness_mm), areas, 0),
        points_mm=points,
    )


@remembered
def _strains(points: Values) -> tuple[Values, Values, Values]:
    """Along the wall and across it, in percent; and each ray's area of muscle at ED."""
    chords = np.roll(points, -CHORD_RAYS, axis=2) - np.roll(points, CHORD_RAYS, axis=2)
    lengths = np.linalg.norm(chords, axis=-1)
    along = chords[:, Layer.MID_WALL] / lengths[:, Layer.MID_WALL, :, None]
    across = points[:, Layer.EPICARDIUM] - points[:, Layer.ENDOCARDIUM]
    # At right angles to the wall, so that layers which slide on each other do not count as thickening.
    thickness = across[..., 1] * along[..., 0] - across[..., 0] * along[..., 1]
    circumferential, radial = (lengths / lengths[0]).mean(axis=1), thickness / thickness[0]
    return 100 * (circumferential - 1), 100 * (radial - 1), thickness[0] * lengths[0, Layer.MID_WALL]


@remembered
def _miss_mm(from_centre: Values, cavity_radius_mm: Values, outer_radius_mm: Values) -> Values:
    misses = []
    for layer, drawn in ((Layer.ENDOCARDIUM, cavity_radius_mm), (Layer.EPICARDIUM, outer_radius_mm)):
        down, across = from_centre[layer].T
        misses.append(np.hypot(down, across) - np.interp(np.arctan2(down, across), ANGLES, drawn, period=2 * np.pi))
    return np.asarray(np.abs(misses).mean(axis=0))


# For each series in memory, the last track of each slice and what it started from.
_TRACKS: dict[int, dict[int, tuple[tuple[int, bytes], Track]]] = {}


def _last_track(cine: ImageSeries, index: int, ed_phase: int, wall_mm: Values) -> Track:
    """The reading room measures after every edit, and an edit moves the ED wall of one slice at most."""
    if id(cine) not in _TRACKS:
        weakref.finalize(cine, _TRACKS.pop, id(cine), None)
    tracks, start = _TRACKS.setdefault(id(cine), {}), (ed_phase, wall_mm.tobytes())
    last = tracks.get(index)
    if last is None or last[0] != start:
        last = tracks[index] = start, track(cine.pixels[:, index], cine.geometry.pixel_mm, ed_phase, wall_mm)
    return last[1]
