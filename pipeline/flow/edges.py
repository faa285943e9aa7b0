"""Finds a lumen's edge along rays from its centre, as the cheapest closed path across them."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pipeline.flow.plane import FlowPlane
from pipeline.flow.track import DIRECTIONS, RAYS, Track, rounded
from pipeline.imaging.arrays import Floats, Values

# Brightness is a share of the lumen's. Fat that is brighter still must not offer a stronger edge.
BRIGHTEST = 1.1
# The lumen's is this quantile of it, since blood that lingers is darker than blood that has just come in.
SLOW_BLOOD = 0.25
# What is darker than this is wall, and each millimetre of it that an outline takes in costs so much.
DARK, DARK_COST = 0.7, 0.45
# Blood that moves at this share of the lumen's speed is as surely lumen as any.
MOVING = 0.35
# An eccentric jet has an edge inside the lumen, so the speed's edge counts for less than the brightness's.
SPEED_WEIGHT = 0.4
# A path moves by at most so many samples from one ray to the next.
LONGEST_STEP = 3


@dataclass(frozen=True)
class Search:
    # The radii to try, as logarithms of their ratio to the expected one.
    offsets: Values
    # The cost of the square of a change in that logarithm from ray to ray, and of the logarithm itself.
    stiffness: float
    pull: float = 0.0


@dataclass(frozen=True, eq=False)
class Surroundings:
    """Some frames of the images around one vessel."""

    brightness: Floats
    speed: Floats
    corner: Values
    pixel_mm: tuple[float, float]

    @classmethod
    def of(cls, plane: FlowPlane, centre: Values, reach_mm: float, frames: slice = slice(None)) -> "Surroundings":
        window = plane.window(centre - reach_mm, centre + reach_mm)
        brightness, shares = (np.ascontiguousarray(each[frames, *window]) for each in (plane.brightness, plane.shares))
        return cls(brightness, np.abs(shares), plane.corner_of(window), plane.pixel_mm)

    def along_rays(self, images: Floats, centres: Values, radii: Values) -> Floats:
        """By frame, ray and sample, as `radii` is."""
        points = (centres - self.corner)[:, None, None] + radii[..., None] * DIRECTIONS[:, None]
        places = (points / self.pixel_mm[::-1] - 0.5).astype(np.float32)
        return np.array(
            [
                cv2.remap(image, place, np.empty(0), cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
                for image, place in zip(images, places, strict=True)
            ]
        )

    def inside(self, images: Floats, track: Track, share: float) -> Floats:
        """That quantile of each frame, clear of the wall."""
        samples = self.along_rays(images, track.centres, track.radii[..., None] * (0.3, 0.5, 0.7))
        return np.asarray(np.maximum(np.quantile(samples, share, axis=(1, 2), keepdims=True), 1e-6), np.float32)

    def lumen_like(self, track: Track) -> tuple[Floats, Floats]:
        """How much each pixel looks like the inside of this track, by its brightness and by its speed."""
        bright = np.clip(self.brightness / self.inside(self.brightness, track, SLOW_BLOOD), 0, BRIGHTEST)
        speeds = self.inside(self.speed, track, 0.5)
        # Between beats the speed shows no edge.
        moving = np.minimum(self.speed / (MOVING * speeds.max()), 1) * np.square(speeds / speeds.max())
        return bright, moving * np.minimum(bright, 1)


def refined(around: Surroundings, expected: Track, search: Search, inner: Track | None = None) -> tuple[Track, Values]:
    """Also gives each ray's fall in brightness per millimetre. `inner` is surely lumen, if `expected` is not."""
    radii = expected.radii[..., None] * np.exp(search.offsets)
    bright, moving = (around.along_rays(each, expected.centres, radii) for each in around.lumen_like(inner or expected))
    steps = np.gradient(radii, axis=-1)
    fall = -np.gradient(bright + SPEED_WEIGHT * moving, axis=-1) / steps
    taken_in = np.cumsum(np.maximum(DARK - bright, 0) * steps, axis=-1)
    cost = DARK_COST * taken_in - fall + search.pull * np.square(search.offsets)
    if len(cost) > 2:
        cost = (2 * cost + np.roll(cost, 1, axis=0) + np.roll(cost, -1, axis=0)) / 4
    path = _cheapest(cost, search.stiffness * (search.offsets[1] - search.offsets[0]) ** 2)[..., None]
    found, steepness = (np.take_along_axis(each, path, axis=-1)[..., 0] for each in (radii, fall))
    return Track.of(Track(expected.centres, rounded(found, 6)).rings), steepness


def _cheapest(cost: Values, step_cost: float) -> np.ndarray:
    """The sample on each ray. The path runs on for part of a lap at either end, which closes it."""
    count, _, samples = cost.shape
    lead, moves = RAYS // 3, np.arange(-LONGEST_STEP, LONGEST_STEP + 1)
    padded = np.full((count, samples + 2 * LONGEST_STEP), np.inf)
    total, reachable = padded[:, LONGEST_STEP:-LONGEST_STEP], sliding_window_view(padded, samples, axis=1)
    total[:] = 0
    move_costs, totals = step_cost * np.square(moves), []
    for ray in range(-lead, RAYS + lead):
        total[:] = (reachable + move_costs[:, None]).min(axis=1) + cost[:, ray % RAYS]
        totals.append(padded.copy())
    path, rows = [total.argmin(axis=1)], np.arange(count)[:, None]
    for before in totals[lead:-1][::-1]:
        path.append(
            path[-1] + moves[(before[rows, path[-1][:, None] + LONGEST_STEP + moves] + move_costs).argmin(axis=1)]
        )
    return np.array(path[::-1][:RAYS]).T
