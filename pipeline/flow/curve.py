"""What flows through a vessel's outlines. All of it is in shares of the VENC, until that is known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from pipeline.flow.background import Background
from pipeline.flow.plane import Beat, FlowPlane
from pipeline.flow.unwrap import unwrap
from pipeline.imaging.arrays import Values
from pipeline.imaging.outlines import Ring, coverage

# With the ECG as trigger, an artery's flow peaks within this time, and within this share of the beat.
EJECTION_MS, EJECTION_SHARE = 380.0, 0.5
# A pulse trigger puts systole late. A peak there is taken for it if it is this many times any early one.
LATE_PEAK = 2.5
# A pixel with less of the lumen's brightness than this has noise for a phase.
SIGNAL = 0.35


@dataclass(frozen=True, eq=False)
class Curve:
    """Forward is positive, and that is the way in which it flows in systole."""

    # By frame, in cm² times shares of the VENC.
    corrected: Values
    uncorrected: Values
    areas_cm2: Values
    # The frame of its greatest forward flow, and the sign of the images' phase there.
    systole: int
    sign: int
    peak: float
    peak_uncorrected: float
    unwrapped_frames: tuple[int, ...]
    aliased: bool


def is_early(beat: Beat) -> np.ndarray:
    return np.less_equal(beat.times_ms, min(EJECTION_MS, EJECTION_SHARE * beat.length_ms))


def curve_through(plane: FlowPlane, outlines: Sequence[Sequence[Ring]], background: Background | None) -> Curve:
    """`outlines` are by frame. Each pixel counts by the share of it that they cover."""
    points = np.concatenate([ring for rings in outlines for ring in rings])
    margin = 2 * max(plane.pixel_mm)
    window = plane.window(points.min(axis=0) - margin, points.max(axis=0) + margin)
    brightness, corner = plane.brightness[:, *window], plane.corner_of(window)
    shape = brightness.shape[1:]
    moved = ([(ring - corner).tolist() for ring in rings] for rings in outlines)
    covered = np.array([coverage(rings, shape, plane.pixel_mm) for rings in moved])
    pixels = np.maximum(covered.sum(axis=(1, 2)), 1e-6)
    usual = (brightness * covered).sum(axis=(1, 2)) / pixels
    lumen = (covered > 0.7) & (brightness > SIGNAL * usual[:, None, None])
    unwrapped = unwrap(plane.shares[:, *window], lumen, is_early(plane.beat))
    offset = background.over(plane, window) if background else np.zeros(shape, np.float32)
    pixel_cm2 = plane.pixel_mm[0] * plane.pixel_mm[1] / 100
    uncorrected = (unwrapped.shares * covered).sum(axis=(1, 2)) * pixel_cm2
    corrected = uncorrected - (offset * covered).sum(axis=(1, 2)) * pixel_cm2
    systole = int(np.argmax(np.abs(corrected) * np.where(is_early(plane.beat), LATE_PEAK, 1)))
    sign = 1 if corrected[systole] >= 0 else -1
    peak, peak_offset = _peak(sign * unwrapped.shares * lumen, sign * offset)
    return Curve(
        corrected=sign * corrected,
        uncorrected=sign * uncorrected,
        areas_cm2=pixels * pixel_cm2,
        systole=systole,
        sign=sign,
        peak=peak - peak_offset,
        peak_uncorrected=peak,
        unwrapped_frames=unwrapped.frames,
        aliased=unwrapped.remains,
    )


def _peak(forward: np.ndarray, offset: np.ndarray) -> tuple[float, float]:
    """The fastest median of five neighbouring pixels, which one noisy pixel cannot raise, and the offset there."""
    fastest = np.argsort(np.square(np.maximum(forward, 0)).sum(axis=(1, 2)))[-8:]
    medians = ndimage.median_filter(forward[fastest], footprint=ndimage.generate_binary_structure(2, 1)[None])
    place = np.unravel_index(medians.argmax(), medians.shape)
    return float(medians[place]), float(offset[place[1:]])


def volumes(flow: Values, beat: Beat) -> tuple[float, float]:
    """Forward and backward, by the sign of each frame's whole flow."""
    return float(np.maximum(flow, 0) @ beat.durations_s), float(np.maximum(-flow, 0) @ beat.durations_s)
