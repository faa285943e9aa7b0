"""Relaxation times from the images that sample them.

Both models are linear in everything but the time itself. So each pixel is projected on a grid of times in one matrix
product, and a parabola through the best three places it between them.
"""

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.imaging.arrays import Floats, Values
from pipeline.maps.kinds import Method, Quantity

# The times that are tried, in ms. MOLLI's are apparent ones, before the correction.
GRIDS = {
    Method.MOLLI: np.geomspace(40, 4500, 80),
    Method.T2_PREPARED: np.geomspace(3, 2000, 96),
    Method.SPIN_ECHO: np.geomspace(2, 3000, 96),
    Method.GRADIENT_ECHO: np.geomspace(0.4, 500, 96),
}
# B/A is 2 after a perfect inversion that the readout does not disturb. Outside these, nothing was inverted.
INVERSIONS = (1.2, 3.5)
MAX_T1_MS = 5000.0
# A recovery that leaves more of the signal's variance unexplained is of something that moved, or is no recovery.
MOST_UNEXPLAINED = 0.05
# As multiples of the noise floor: the least that is tissue, the same where iron may have taken most of the first
# echo, and the least that an echo must keep to count.
TISSUE, TISSUE_WITH_IRON, TRUNCATION = 4.0, 2.5, 2.0
# Where the background is blanked the floor is unknown, so an echo must also keep this share of the first.
LEAST_SHARE = 0.1
# The darkest pixels are air if their faintest image has most of their brightest, and if that is no higher than the
# floor of many coils can be: beside bright tissue, and beside the scatter.
AIR_SHARE, STEADY, HIGHEST_FLOOR, HIGHEST_OVER_SCATTER = 0.08, 0.75, 0.15, 15
# The first of a train of spin echoes lacks the stimulated echoes that the others have. With fewer it cannot be spared.
ECHOES_TO_SPARE = 4
CHUNK = 4096
Counts = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Samples:
    """The images of one slice, in the order of their times."""

    method: Method
    times_ms: tuple[float, ...]
    images: Floats

    @property
    def can_be_fitted(self) -> bool:
        return self.method in GRIDS

    @property
    def brightest(self) -> int:
        """The place of the last image of a recovery, or of the first of a decay."""
        return len(self.times_ms) - 1 if self.method.quantity is Quantity.T1 else 0

    def thinned(self, step: int) -> "Samples":
        return Samples(self.method, self.times_ms, np.ascontiguousarray(self.images[:, ::step, ::step]))


@dataclass(frozen=True, eq=False)
class Fit:
    """Both are 0 where there is nothing to fit."""

    ms: Floats
    # One standard deviation, from the scatter of each pixel's samples about its own curve.
    error_ms: Floats


@dataclass(frozen=True)
class Curve:
    """A region's mean signal, and the fit to that."""

    times_ms: Values
    # Those before the null of an inversion are negative.
    signal: Values
    used: NDArray[np.bool_]
    # These are None and empty if it cannot be fitted.
    ms: float | None
    line_ms: Values
    line: Values


def fit(samples: Samples) -> Fit:
    images, times = samples.images, np.array(samples.times_ms)
    # Judged on single pixels, an echo would be kept for its noise, and that lengthens the time.
    smooth = np.stack([cast(Floats, cv2.blur(image, (3, 3))) for image in images])
    floor = noise_floor(samples)
    least = floor * (TISSUE_WITH_IRON if samples.method is Method.GRADIENT_ECHO else TISSUE)
    inside = np.minimum(smooth.max(axis=0), images.max(axis=0)) > least
    signal = images[:, inside].T.astype(np.float64)
    if samples.method is Method.MOLLI:
        found = _recovery(signal, times)[:2]
    else:
        first = _first_echo(samples)
        counts = _echoes_above(smooth[first:, inside].T, floor, samples.method)
        found = _decay(signal[:, first:], times[first:], counts, GRIDS[samples.method], floor)
    ms, error = np.zeros((2, *inside.shape), np.float32)
    ms[inside], error[inside] = found
    return Fit(ms, error)


def curve_of(samples: Samples, region: NDArray[np.bool_], floor: float) -> Curve:
    times, signal = np.array(samples.times_ms), samples.images[:, region].mean(axis=1, dtype=np.float64)
    used, line_ms = np.ones(len(times), bool), np.linspace(times[0], times[-1], 40)
    unfitted = Curve(times, signal, used, None, np.empty(0), np.empty(0))
    if not samples.can_be_fitted:
        return unfitted
    if samples.method is Method.MOLLI:
        (ms,), _, (apparent,), (signal,) = _recovery(signal[None], times)
        slope, level = np.polyfit(np.exp(-times / apparent), signal, 1)
        line = level + slope * np.exp(-line_ms / apparent)
    else:
        first = _first_echo(samples)
        counts = _echoes_above(signal[None, first:], floor, samples.method)
        (ms,), _ = _decay(signal[None, first:], times[first:], counts, GRIDS[samples.method], floor)
        used[:first] = used[first + counts[0] :] = False
        shape = np.exp(-(times[used] - times[first]) / (ms or 1))
        line = signal[used] @ shape / (shape @ shape) * np.exp(-(line_ms - times[first]) / (ms or 1))
    return Curve(times, signal, used, float(ms), line_ms, line) if ms else unfitted


def noise_floor(samples: Samples) -> float:
    """What a magnitude image shows where there is no signal. Scanners blank some of that, so zeros do not count."""
    images, peak = samples.images, samples.images.max(axis=0)
    is_whole = cv2.erode((peak > 0).view(np.uint8), np.ones((5, 5), np.uint8)) > 0
    if not is_whole.any():
        return 0.0
    smooth = cv2.blur(peak, (5, 5))
    darkest = images[:, is_whole & (smooth <= np.quantile(smooth[is_whole], AIR_SHARE))].mean(axis=1)
    # Where no air is left, only the scatter between neighbours shows the noise. One coil's floor is about as high.
    scatter = np.median(np.abs(np.diff(images[-1], axis=1))[is_whole[:, 1:]])
    highest = min(HIGHEST_FLOOR * np.quantile(peak, 0.99), HIGHEST_OVER_SCATTER * scatter)
    return float(darkest.min() if STEADY * darkest.max() <= darkest.min() <= highest else scatter)


def _first_echo(samples: Samples) -> int:
    return int(samples.method is Method.SPIN_ECHO and len(samples.times_ms) >= ECHOES_TO_SPARE)


def _echoes_above(signal: NDArray[np.floating], floor: float, method: Method) -> Counts:
    """Truncation: how many echoes count, before the first that has sunk into the noise."""
    if method is Method.T2_PREPARED:
        # It has too few to lose any, and they stay far above the noise.
        return np.full(len(signal), signal.shape[1])
    above = signal >= np.maximum(TRUNCATION * floor, LEAST_SHARE * signal[:, :1])
    return np.asarray(np.maximum(np.logical_and.accumulate(above, axis=1).sum(axis=1), 2))


def _decay(signal: Values, times: Values, counts: Counts, grid: Values, floor: float) -> tuple[Values, Values]:
    """S = A exp(-t/T), on the signal itself: on logarithms the noise of late echoes would count most."""
    ms, error = np.zeros((2, len(signal)))
    for count in np.unique(counts):
        own, since = signal[counts == count, :count], times[:count] - times[0]
        shapes = np.exp(-since / grid[:, None])
        lengths = np.linalg.norm(shapes, axis=1)
        time, nearest, along = _best(own, shapes / lengths[:, None], grid)
        # Two points leave no scatter to judge by.
        noise = np.sqrt(np.maximum((own**2).sum(axis=1) - along**2, 0) / (count - 2)) if count > 2 else floor
        slopes = shapes * since / grid[:, None] ** 2
        leverage = np.sqrt((slopes**2).sum(axis=1) - ((slopes * shapes).sum(axis=1) / lengths) ** 2)
        spread = noise / np.maximum(along / lengths[nearest] * leverage[nearest], 1e-12)
        is_fitted = (nearest > 0) & (along > 0)
        ms[counts == count], error[counts == count] = time * is_fitted, np.minimum(spread, time) * is_fitted
    return ms, error


def _recovery(signal: Values, times: Values) -> tuple[Values, Values, Values, Values]:
    """S = A - B exp(-t/T1*), and then T1 = T1* (B/A - 1), which is the Look-Locker correction.

    Gives T1, its error, T1*, and the signal with its polarity restored.
    """
    grid = GRIDS[Method.MOLLI]
    shapes = np.exp(-times / grid[:, None])
    centred = shapes.mean(axis=1, keepdims=True) - shapes
    centred /= np.linalg.norm(centred, axis=1, keepdims=True)
    # The null lies just before the faintest image, or just after it.
    faintest, tries = signal.argmin(axis=1)[:, None], []
    for last_inverted in (faintest - 1, faintest):
        signed = np.where(np.arange(len(times)) <= last_inverted, -signal, signal)
        varying = signed - signed.mean(axis=1, keepdims=True)
        apparent, nearest, along = _best(varying, centred, grid)
        tries.append((signed, apparent, nearest, (varying**2).sum(axis=1) - np.maximum(along, 0) ** 2))
    is_second = tries[1][3] < tries[0][3]
    signed, apparent, nearest, left = (np.where(is_second, b.T, a.T).T for a, b in zip(*tries, strict=True))

    shape = np.exp(-times / apparent[:, None])
    mean_shape = shape.mean(axis=1)
    shape -= mean_shape[:, None]
    depth = np.maximum(-(signed * shape).sum(axis=1) / np.maximum((shape**2).sum(axis=1), 1e-12), 1e-12)
    level = np.maximum(signed.mean(axis=1) + depth * mean_shape, 1e-12)
    ratio = depth / level
    ms = apparent * (ratio - 1)
    # By A, B and B × T1*, the model's slopes depend on the grid's time alone, so they are inverted once for each.
    slopes = np.stack([np.ones_like(shapes), -shapes, -shapes * times / grid[:, None] ** 2], axis=2)
    covariance = np.linalg.pinv(slopes.swapaxes(1, 2) @ slopes, 1e-20, hermitian=True)
    gradient = np.stack([-apparent * ratio / level, apparent / level, (ratio - 1) / depth], axis=1)
    variance = np.einsum("pi,pij,pj->p", gradient, covariance[nearest], gradient) * left / (len(times) - 3)
    is_fitted = (nearest > 0) & (nearest < len(grid) - 1) & (ratio > INVERSIONS[0]) & (ratio < INVERSIONS[1])
    is_fitted &= (ms < MAX_T1_MS) & (left < MOST_UNEXPLAINED * len(times) * signed.var(axis=1))
    ms = np.where(is_fitted, ms, 0)
    return ms, np.minimum(np.sqrt(np.maximum(variance, 0)), ms), apparent, signed


def _best(signal: Values, shapes: Values, grid: Values) -> tuple[Values, Counts, Values]:
    """The time whose unit shape takes most of each pixel, the grid's nearest place, and how much it takes."""
    nearest, three = np.empty(len(signal), np.intp), np.empty((len(signal), 3))
    for start in range(0, len(signal), CHUNK):
        # A piece at a time stays in the processor's cache.
        piece = slice(start, start + CHUNK)
        taken = signal[piece] @ shapes.T
        nearest[piece] = taken.argmax(axis=1)
        around = np.clip(nearest[piece, None] + (-1, 0, 1), 0, len(grid) - 1)
        three[piece] = np.take_along_axis(taken, around, axis=1)
    before, at, after = three.T
    is_inner = (nearest > 0) & (nearest < len(grid) - 1)
    step = is_inner * 0.5 * (after - before) / np.maximum(2 * at - before - after, 1e-300)
    return grid[nearest] * (grid[1] / grid[0]) ** step, nearest, at + 0.25 * (after - before) * step
