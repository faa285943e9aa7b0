"""The LV's cavity and wall in one slice, measured along rays from the cavity's centre."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pipeline.imaging.arrays import Labels, Values
from pipeline.imaging.contours import Structure
from pipeline.imaging.regions import centroid
from pipeline.imaging.remembering import remembered

RAYS = 72
ANGLES = np.arange(RAYS) * 2 * np.pi / RAYS
DIRECTIONS = np.stack([np.sin(ANGLES), np.cos(ANGLES)], axis=1)  # row, column
# An outline has four points for each ray.
FINE_ANGLES = np.arange(4 * RAYS) * 2 * np.pi / (4 * RAYS)
FINE_DIRECTIONS = np.stack([np.sin(FINE_ANGLES), np.cos(FINE_ANGLES)])
STEP_MM = 0.5
RADII_MM = np.arange(STEP_MM / 2, 80, STEP_MM)
# Thinner than this is the outflow tract or a gap in the mask, not a wall.
MIN_WALL_MM = 1.5
RV_REACH_MM = 4.0


@dataclass(frozen=True)
class Ring:
    """Each field has a value for each ray."""

    cavity_radius_mm: Values
    outer_radius_mm: Values
    thickness_mm: Values  # NaN where there is no wall
    beside_rv: NDArray[np.bool_]


def cavity_centre(labels: Labels) -> Values:
    """The row and the column that the rays start from."""
    return centroid(labels == Structure.LV)


@remembered
def measure_ring(labels: Labels, pixel_mm: tuple[float, float]) -> Ring:
    """Takes a slice that holds LV cavity."""
    centre = cavity_centre(labels)
    left_ventricle = labels >= Structure.MYOCARDIUM
    # The rays stop where there is nothing more to find, which halves the work.
    farthest_mm = np.hypot(*((np.argwhere(left_ventricle) - centre) * pixel_mm).T).max()
    radii = RADII_MM[: np.searchsorted(RADII_MM, farthest_mm + 2 * max(pixel_mm) + RV_REACH_MM)]
    points = centre[:, None, None] + (DIRECTIONS / pixel_mm).T[:, :, None] * radii

    def radius(region: NDArray[np.bool_]) -> Values:
        # Summing the interpolated mask places the edge more finely than a pixel.
        along_rays = ndimage.map_coordinates(region.view(np.uint8), points, output=np.float64, order=1)
        return np.asarray(ndimage.uniform_filter1d(along_rays.sum(axis=1) * STEP_MM, 3, mode="wrap"))

    inner, outer = radius(labels == Structure.LV), radius(left_ventricle)
    # A ray crosses an oval wall at a slant. The distance from mid-wall to each border does not.
    middle = DIRECTIONS * ((inner + outer) / 2)[:, None]
    thickness = sum(_distances_to(_outline(border), middle) for border in (inner, outer))
    just_outside = (outer[:, None] < radii) & (outer[:, None] + RV_REACH_MM > radii)
    in_rv = np.zeros_like(just_outside)
    in_rv[just_outside] = ndimage.map_coordinates(labels, points[:, just_outside], order=0) == Structure.RV
    thickness = np.where(outer - inner >= MIN_WALL_MM, thickness, np.nan)
    return Ring(inner, outer, thickness, np.asarray(in_rv.any(axis=1)))


def sector_means(rings: Values, degrees: int) -> Values:
    """The mean of a sector centred on each ray, so that one ragged ray is never an extreme."""
    rays = degrees * RAYS // 360 | 1
    return np.asarray(ndimage.convolve1d(rings, np.full(rays, 1 / rays), axis=-1, mode="wrap"))


def _outline(radii: Values) -> Values:
    """Its rows, and its columns."""
    return np.asarray(FINE_DIRECTIONS * np.interp(FINE_ANGLES, ANGLES, radii, period=2 * np.pi))


def _distances_to(outline: Values, points: Values) -> Values:
    down, across = (np.subtract.outer(points[:, axis], outline[axis]) for axis in (0, 1))
    return np.asarray(np.sqrt((down**2 + across**2).min(axis=1)))
