"""Matches the phases of a view with those of the stack, and judges how smoothly a view's borders move."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from pipeline.cine.atria.shapes import cross
from pipeline.cine.long_axis.annulus import BORDER_POINTS
from pipeline.cine.long_axis.borders import evenly, length_mm
from pipeline.imaging.arrays import Values
from pipeline.imaging.series import ImageSeries

# How far the annulus, or the wall on average, may lie from halfway between the neighbouring phases. It is a share of
# the LV's length, for a cine of 25 phases.
MAX_JUMP, USUAL_PHASES = 0.08, 25
# These weights cancel what alternates from phase to phase. Unlike a mean, they keep the peak of systole.
STEADYING = np.array([-1, 4, 10, 4, -1]) / 16
MIN_PHASES_TO_STEADY = 20


def matching_phase(phase: int, of: ImageSeries, to: ImageSeries) -> int:
    count, other_count = len(of.pixels), len(to.pixels)
    interval, other_interval = of.times.frame_interval_ms, to.times.frame_interval_ms
    # Systole lasts about as long in every beat, so it is matched by time. The end of the beat is matched by rank.
    if interval and other_interval and phase < 0.6 * count:
        return min(round(phase * interval / other_interval), other_count - 1)
    return min(round(phase * other_count / count), other_count - 1)


def jumps(borders: Sequence[Values]) -> list[int]:
    """The phases whose border is far from its neighbours', the worst first. Takes borders of equally many points.

    The first and the last phase are not neighbours, since a cine may stop before the beat does.
    """
    lines = np.array(borders)
    expected = np.concatenate(
        [2 * lines[1:2] - lines[2:3], (lines[:-2] + lines[2:]) / 2, 2 * lines[-2:-1] - lines[-3:-2]]
    )
    moved = lines - expected
    off = np.maximum(
        np.linalg.norm(moved, axis=-1).mean(axis=1), np.linalg.norm(moved[:, [0, -1]].mean(axis=1), axis=-1)
    )
    # A guess from one side is less sure than one from both.
    off[[0, -1]] /= 2
    limit = MAX_JUMP * max(map(length_mm, borders)) * max(USUAL_PHASES / len(borders), 1)
    return [int(phase) for phase in np.argsort(-off) if off[phase] > limit]


def alike(borders: tuple[Values | None, ...]) -> list[Values]:
    """With equally many points, and running the same way, whoever drew them. Those that are missing are left out."""
    found = [evenly(border, BORDER_POINTS) for border in borders if border is not None]
    return [line if cross(line[-1] - line[0], line.mean(axis=0) - line[0]) < 0 else line[::-1] for line in found]


def smooth_beat(borders: tuple[Values | None, ...]) -> list[Values] | None:
    found = [border for border in borders if border is not None]
    return found if len(found) == len(borders) and not jumps(alike(borders)) else None


def steadied(borders: Sequence[Values | None], whole_beat: bool) -> list[Values | None]:
    """Evens out the network's jitter. Borders that jump stay as they are, for the check and the reader to see."""
    found = [border for border in borders if border is not None]
    if len(found) < len(borders) or jumps(found):
        return list(borders)
    # With few phases, five of them span too much of the beat.
    if len(found) < MIN_PHASES_TO_STEADY:
        return list(found)
    return list(ndimage.convolve1d(np.array(found), STEADYING, axis=0, mode="wrap" if whole_beat else "nearest"))
