"""A vessel's outline in every frame, as distances from its centre along evenly spread rays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.imaging.arrays import Values

RAYS = 48
ANGLES = np.arange(RAYS) * 2 * np.pi / RAYS
# Clockwise on the screen, as an outer ring runs.
DIRECTIONS = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
LEAST_RADIUS_MM = 0.5


@dataclass(frozen=True, eq=False)
class Track:
    centres: Values  # frame, x and y
    radii: Values  # frame, ray

    @classmethod
    def of(cls, rings: Values) -> "Track":
        """From rings of one length, each about its own centroid."""
        centres = centroids(rings)
        return cls(centres, radii_of(rings, centres))

    @cached_property
    def rings(self) -> Values:
        return np.asarray(self.centres[:, None] + self.radii[..., None] * DIRECTIONS)

    def holds(self, frame: int, point: Values) -> bool:
        x, y = point - self.centres[frame]
        return bool(np.hypot(x, y) < self.radii[frame, round(np.arctan2(y, x) / ANGLES[1]) % RAYS])


def _cross(one: Values, other: Values) -> Values:
    return np.asarray(one[..., 0] * other[..., 1] - one[..., 1] * other[..., 0])


def areas_mm2(rings: Values) -> Values:
    return np.asarray(np.abs(_cross(rings, np.roll(rings, -1, axis=-2)).sum(axis=-1)) / 2)


def centroids(rings: Values) -> Values:
    middle = rings.mean(axis=-2, keepdims=True)
    points = rings - middle
    following = np.roll(points, -1, axis=-2)
    doubled = _cross(points, following)[..., None]
    total = doubled.sum(axis=-2)
    # A ring that encloses nothing has the mean of its points.
    shift = ((points + following) * doubled).sum(axis=-2) / (3 * np.where(np.abs(total) > 1, total, np.inf))
    return np.asarray(middle[..., 0, :] + shift)


def radii_of(rings: Values, centres: Values) -> Values:
    """How far each ray runs until it last leaves its ring."""
    starts = (rings - centres[:, None])[:, None]
    steps, rays = np.roll(starts, -1, axis=2) - starts, DIRECTIONS[None, :, None]
    slant = _cross(rays, steps)
    slant[slant == 0] = np.nan
    along, reach = _cross(starts, rays) / slant, _cross(starts, steps) / slant
    return np.asarray(np.where((along >= -1e-9) & (along <= 1 + 1e-9), reach, 0).max(axis=2, initial=LEAST_RADIUS_MM))


def rounded(radii: Values, harmonics: int) -> Values:
    """Without finer waves than these. Two leave an ellipse."""
    return np.asarray(np.exp(np.fft.irfft(np.fft.rfft(np.log(radii))[..., : harmonics + 1], RAYS)))


def elongation(radii: Values) -> float:
    """The longer axis over the shorter, of the ellipse that is nearest to one outline."""
    return float(np.exp(4 * np.abs(np.fft.rfft(np.log(radii))[2]) / RAYS))
