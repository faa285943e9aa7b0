"""Scar in each of the AHA's 17 segments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pipeline.cine.measurement.rings import ANGLES
from pipeline.cine.measurement.wall import LEVELS, MIN_SEGMENT_SHARE, sector
from pipeline.cine.motion.summary import APEX
from pipeline.imaging.arrays import Values
from pipeline.imaging.contours import tapers
from pipeline.imaging.geometry import Geometry
from pipeline.scar.masks import Masked
from pipeline.scar.tissue import INFARCT, WALL, Tissue

HALF_SEPTUM_DEGREES, OBLIQUE_UNDER = 60, 0.98
# A ray with less scar than this only grazes it.
LEAST_RAY_SHARE = 0.1
# Less than this of a segment is taken for the edge of its neighbour's scar.
LEAST_EXTENT_PCT = 5


@dataclass(frozen=True, eq=False)
class Layout:
    """Where the segments lie."""

    # From the LV's middle, in radians clockwise from the right of the screen.
    septum: float
    # The way from the septum to the inferior wall.
    clockwise: bool
    # Towards the apex: each slice, and the two ends of the wall that is cut into thirds.
    depths_mm: Values
    ends_mm: tuple[float, float]

    @property
    def _sense(self) -> int:
        return 1 if self.clockwise else -1

    @property
    def degrees(self) -> Values:
        """Of each ray, as the cine's wall has them."""
        return np.asarray(np.degrees(self._sense * (ANGLES - self.septum)))

    @property
    def insertions(self) -> Values:
        """The angles at which the RV joins the anterior wall and the inferior one."""
        return np.asarray(self.septum + self._sense * np.radians([-HALF_SEPTUM_DEGREES, HALF_SEPTUM_DEGREES]))

    def between(self, anterior: float, inferior: float) -> "Layout":
        """With the septum on the shorter way from one insertion to the other."""
        turn = float(np.angle(np.exp(1j * (inferior - anterior))))
        return replace(self, septum=anterior + turn / 2, clockwise=turn > 0)


class Segment(NamedTuple):
    extent_pct: int
    # 0 where there is too little scar to count.
    transmurality_pct: int


def own_layout(slices: Sequence[Masked], geometry: Geometry) -> tuple[Layout, bool] | None:
    """Without a cine, and whether the way that the patient lay can be trusted to place the septum."""
    with_lv = [index for index, each in enumerate(slices) if each.pixels[Tissue.CAVITY]]
    if not with_lv or geometry.anterior is None:
        return None
    base_first = tapers(np.array([each.area_mm2(*Tissue) for each in slices]))
    depths = np.multiply(geometry.slice_positions_mm, 1 if base_first else -1)
    reach = geometry.slab_mm / 2
    ends = float((depths - reach)[with_lv].min()), float((depths + reach)[with_lv].max())
    # The header has put the apex last, and the images as they are seen from it, with the septum on the left.
    layout = Layout(float(np.arctan2(*geometry.anterior) - np.pi / 2), False, depths, ends)
    return layout, base_first and _is_oblique(geometry)


def _is_oblique(geometry: Geometry) -> bool:
    """A short-axis plane is. One along the body's axes is a converter's placeholder."""
    return bool(geometry.placement and np.abs(np.cross(*geometry.placement.array_axes)).max() < OBLIQUE_UNDER)


def by_segment(slices: Sequence[Masked], slab_mm: Values, layout: Layout) -> dict[int, Segment]:
    """A slice that straddles two levels counts towards both. A segment that was hardly imaged is absent."""
    third_mm = (layout.ends_mm[1] - layout.ends_mm[0]) / len(LEVELS)
    borders = np.array([-np.inf, layout.ends_mm[0] + third_mm, layout.ends_mm[1] - third_mm, np.inf])
    rings, cap = [], np.zeros(2)
    for each, depth, slab in zip(slices, layout.depths_mm, slab_mm, strict=True):
        if each.pixels[Tissue.CAVITY] and each.area_mm2(*WALL):
            rings.append((np.diff(np.clip(borders, depth - slab / 2, depth + slab / 2)), each.by_ray))
        elif depth > borders[2]:
            cap += slab * np.array([each.area_mm2(*WALL), each.area_mm2(*INFARCT)])
    found = {APEX: (cap[1] / cap[0],) * 2} if cap[0] else {}
    for level, (count, start) in enumerate(LEVELS):
        thick_mm = np.array([shares[level] for shares, _ in rings])
        if thick_mm.sum() < MIN_SEGMENT_SHARE * third_mm:
            continue
        wall, scar, through = np.stack([rays for _, rays in rings], axis=1)
        for place in range(count):
            weights = thick_mm[:, None] * sector(layout.degrees, start + 360 / count * (place + 0.5), 360 / count)
            scarred = weights * (through >= LEAST_RAY_SHARE)
            if volume := (weights * wall).sum():
                depth = (scarred * through).sum() / max(scarred.sum(), 1e-9)
                found[6 * level + place + 1] = (weights * scar).sum() / volume, depth
    # However small a scar is, it lies somewhere.
    least = min(LEAST_EXTENT_PCT / 100, max((extent for extent, _ in found.values()), default=0))
    return {
        number: Segment(round(100 * extent), round(100 * depth) if extent >= least else 0)
        for number, (extent, depth) in sorted(found.items())
    }
