"""A first outline of an atrium, for the reader to mend: the smoothest path round the bright blood behind an annulus."""

from typing import cast

import cv2
import numpy as np

from pipeline.cine.atria.shapes import centroid, cross
from pipeline.imaging.arrays import Floats, Values

RAYS = 64
STEP_MM = 0.5
RADII_MM = np.arange(4, 60, STEP_MM)
# The first centre lies this many widths of the annulus behind it.
FIRST_DEPTH = 0.55
RECENTRINGS = 3
BLUR_MM = 1.0
# What a change of 1 in the radius's logarithm, for each radian, costs. A sharp edge earns 1.
STIFFNESS = 0.8
# As shares of the blood's brightness. The septum is thin and pale, so a steeper fall than its own earns no more.
SHARP_FALL_PER_MM, WALL_SHARE = 0.12, 0.6
COST_PER_MM_BEHIND_WALL = 0.3


def suggest_atrium(image: Floats, pixel_mm: tuple[float, float], hinges: Values, apex: Values) -> Values:
    """The open line from the first of the annulus's two `hinges` to the second, on the side away from the `apex`."""
    middle, across = hinges.mean(axis=0), hinges[1] - hinges[0]
    behind = np.array([-across[1], across[0]]) * -np.sign(cross(across, apex - middle) or 1)
    smooth = cast(Floats, cv2.GaussianBlur(image, (0, 0), sigmaX=BLUR_MM / pixel_mm[1], sigmaY=BLUR_MM / pixel_mm[0]))
    line = _around(smooth, pixel_mm, hinges, middle + FIRST_DEPTH * behind)
    for _ in range(RECENTRINGS):
        line = _around(smooth, pixel_mm, hinges, centroid(line))
    return line


def _around(image: Floats, pixel_mm: tuple[float, float], hinges: Values, centre: Values) -> Values:
    first, last = (np.arctan2(y, x) for x, y in hinges - centre)
    over_annulus = (last - first + np.pi) % (2 * np.pi) - np.pi
    angles = np.linspace(first, first + over_annulus - np.sign(over_annulus) * 2 * np.pi, RAYS)
    directions = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    places = (centre + RADII_MM[:, None] * directions[:, None]) / pixel_mm[::-1] - 0.5
    columns, rows = places.astype(np.float32).transpose(2, 0, 1)
    along_rays = cast(Floats, cv2.remap(image, columns, rows, cv2.INTER_LINEAR))
    ends = np.linalg.norm(hinges - centre, axis=1)
    radii = _cheapest_path(-_first_edges(along_rays), ends, abs(angles[1] - angles[0]))
    radii = np.convolve(np.pad(radii, 1, mode="edge"), [0.25, 0.5, 0.25], mode="valid")
    radii[[0, -1]] = ends
    return np.asarray(centre + radii[:, None] * directions)


def _first_edges(along_rays: Floats) -> Values:
    """By ray and radius. Only a fall to a new low counts, so the far side of fat or of another chamber is no edge."""
    blood = np.median(along_rays[:, RADII_MM < 8], axis=1, keepdims=True)
    darkest = np.minimum.accumulate(np.minimum(along_rays / np.maximum(blood, 1e-6), 1), axis=1)
    fall = -np.gradient(darkest, STEP_MM, axis=1)
    behind_wall = np.cumsum(np.maximum(WALL_SHARE - darkest, 0), axis=1) * STEP_MM
    return np.asarray(np.minimum(fall / SHARP_FALL_PER_MM, 1) - COST_PER_MM_BEHIND_WALL * behind_wall)


def _cheapest_path(costs: Values, ends_mm: Values, radians_per_ray: float) -> Values:
    """A radius on each ray, by dynamic programming. Its stiffness carries it across the mouths of veins."""
    first, last = (int(np.abs(RADII_MM - radius).argmin()) for radius in ends_mm)
    bending = STIFFNESS * (np.log(RADII_MM[:, None] / RADII_MM) / radians_per_ray) ** 2
    totals = np.where(np.arange(len(RADII_MM)) == first, 0, np.inf)
    came_from = []
    for ray in costs[1:]:
        ways = totals + bending
        came_from.append(ways.argmin(axis=1))
        totals = ways[np.arange(len(ways)), came_from[-1]] + ray
    path = [last]
    for previous in reversed(came_from):
        path.append(int(previous[path[-1]]))
    return np.asarray(RADII_MM[path[::-1]], float)
