"""Undoes aliasing. Velocities are shares of the VENC, so one that has wrapped is off by a multiple of two."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage

from pipeline.imaging.arrays import Floats

TURNS = 2 * np.array([0, -1, 1], np.float32)
# A lumen with fewer pixels than this beyond half the VENC, in any one frame, shows only noise.
LEAST_PIXELS = 3
# Settles a tie for the velocity as it was measured.
TURN_COST = 0.02
# Aliasing remains if more than this share of a frame's pixels differ from a neighbour by over the VENC.
TORN_SHARE = 0.03


@dataclass(frozen=True, eq=False)
class Unwrapped:
    shares: Floats
    # The frames in which anything was unwrapped.
    frames: tuple[int, ...] = ()
    remains: bool = False


def unwrap(shares: Floats, lumen: np.ndarray, is_early: np.ndarray) -> Unwrapped:
    """`lumen` marks, in each frame, the pixels that hold blood and signal. `is_early` marks the frames of systole."""
    if ((np.abs(shares) > 0.5) & lumen).sum(axis=(1, 2)).max() < LEAST_PIXELS:
        return Unwrapped(shares)
    speeds = (np.abs(shares) * lumen).sum(axis=(1, 2)) / np.maximum(lumen.sum(axis=(1, 2)), 1)
    # Blood at twice the VENC looks still.
    quietest = int((ndimage.uniform_filter1d(speeds, 3, mode="wrap") + is_early).argmin())
    whole = np.roll(_through_time(np.roll(shares, -quietest, axis=0)), quietest, axis=0)
    # Time misleads where the wall moves across a pixel, or noise does. Its neighbours put those right.
    weights = lumen.astype(np.float32) + np.float32(0.05)
    for _ in range(4):
        near = _of_neighbours(whole * weights) / _of_neighbours(weights)
        whole = (shares + 2 * np.round((near - shares) / 2)).astype(np.float32)
    changed = ((np.abs(whole - shares) > 1) & lumen).sum(axis=(1, 2))
    frames = tuple(map(int, np.flatnonzero(changed >= LEAST_PIXELS)))
    return Unwrapped(whole, frames, _is_torn(whole, lumen))


def _through_time(shares: Floats) -> Floats:
    """For each pixel, the smoothest course from the first frame round to it again."""
    options = shares[:, None] + TURNS[:, None, None]
    turning = (TURN_COST * np.abs(TURNS))[:, None, None]
    totals = [np.where(turning > 0, np.float32(np.inf), np.zeros_like(options[0]))]
    for before, now in pairwise(options):
        totals.append((totals[-1] + np.square(now[:, None] - before)).min(axis=1) + turning)
    whole, following = np.empty_like(shares), shares[0]
    for frame in reversed(range(len(shares))):
        best = (totals[frame] + np.square(options[frame] - following)).argmin(axis=0)
        whole[frame] = following = shares[frame] + TURNS[best]
    return whole


def _of_neighbours(images: Floats) -> Floats:
    return np.asarray(9 * ndimage.uniform_filter(images, (1, 3, 3)) - images)


def _is_torn(whole: Floats, lumen: np.ndarray) -> bool:
    down = (np.abs(np.diff(whole, axis=1)) > 1) & lumen[:, 1:] & lumen[:, :-1]
    across = (np.abs(np.diff(whole, axis=2)) > 1) & lumen[:, :, 1:] & lumen[:, :, :-1]
    pixels = np.maximum(lumen.sum(axis=(1, 2)), 1)
    tears = down.sum(axis=(1, 2)) + across.sum(axis=(1, 2))
    # A lumen that has wrapped as a whole is smooth within each frame, and leaps between them.
    means = (whole * lumen).sum(axis=(1, 2)) / pixels
    leaps = np.abs(means - np.roll(means, 1)).max() > 1
    return bool(leaps or (tears > np.maximum(TORN_SHARE * pixels, LEAST_PIXELS)).any())
