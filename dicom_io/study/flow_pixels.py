"""Reads a phase-contrast cine's pixels, and believes its header's scale only where they bear it out."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from dicom_io.study.files import read_frames
from dicom_io.study.flow import FlowCine, pairs_of
from dicom_io.study.frames import Frame
from dicom_io.study.loops import Loop
from dicom_io.study.mr_signal import Scale
from dicom_io.study.venc import Venc
from pipeline.errors import Rejection
from pipeline.flow.plane import WHOLE_BEAT, Beat, FlowPlane
from pipeline.imaging.arrays import Floats
from pipeline.imaging.geometry import Geometry, Placement
from pipeline.imaging.series import ImageSeries, Times

MOST_PIXELS = 30_000_000
# Tissue varies over the beat by less than this share of its brightness. A complex difference is noise there.
STEADY = 0.35


class NotMeasurable(Exception):
    """The message completes "… was not measured, because …"."""


def load_flow(cine: FlowCine) -> FlowPlane:
    velocity = cine.velocity
    if len(velocity.frames) * np.prod(velocity.plane.shape) > MOST_PIXELS:
        raise NotMeasurable(f"it has over {MOST_PIXELS:,} pixels, which is the limit")
    read = cache(_read)
    for magnitude in cine.magnitudes:
        frames, partners = zip(*pairs_of(velocity, magnitude), strict=True)
        brightness = _scaled(_stored(partners, read), [frame.rescale for frame in partners])
        brightness = brightness.max() - brightness if partners[0].inverted else brightness - min(brightness.min(), 0)
        if _shows_tissue(brightness):
            break
    else:
        raise NotMeasurable("its magnitude images are missing")
    shares, venc_cm_s = _shares(_stored(frames, read), frames, brightness)
    beat, plane = _beat(velocity, frames), velocity.plane
    x, y, z = plane.origin
    pixel_mm, orientation = (plane.pixel_mm[0], plane.pixel_mm[1]), tuple(map(float, (*plane.across, *plane.down)))
    geometry = Geometry.placed(Placement(((x, y, z),), orientation, pixel_mm, frames[0].thickness_mm or 1.0))
    times = Times(round(beat.rate_bpm, 1), round(beat.step_ms, 2))
    magnitudes, phases = (ImageSeries(each[:, None], geometry, times) for each in (brightness, shares))
    return FlowPlane(magnitudes, phases, beat, venc_cm_s)


def _read(path: Path) -> np.ndarray:
    try:
        return read_frames(path, "an image")
    except Rejection:
        raise NotMeasurable("the pixels of some of its images cannot be decoded") from None


def _stored(frames: Sequence[Frame], read: Callable[[Path], np.ndarray]) -> Floats:
    return np.array([read(frame.path)[frame.index] for frame in frames], np.float32)


def _scaled(stored: Floats, scales: Sequence[Scale]) -> Floats:
    slopes, intercepts = np.array([(each.slope, each.intercept) for each in scales], np.float32).T[..., None, None]
    return np.asarray(stored * slopes + intercepts)


def _shows_tissue(brightness: Floats) -> bool:
    mean = brightness.mean(axis=0)
    bright = brightness[:, mean >= np.quantile(mean, 0.85)]
    return bool(mean.any() and np.median(bright.std(axis=0)) < STEADY * np.median(bright))


def _shares(stored: Floats, frames: Sequence[Frame], brightness: Floats) -> tuple[Floats, float | None]:
    """Velocity as a share of the VENC, and the VENC unless the header lacks it or the pixels contradict it."""
    venc, rescale = frames[0].signal.venc, frames[0].rescale
    mean = brightness.mean(axis=0)
    air = mean <= np.quantile(mean[mean > 0], 0.1)
    air &= mean > 0
    in_unit = bool(venc and frames[0].signal.scale.unit == "cm/s")
    if venc and (unweighted := _unweighted(stored, brightness, air, venc)) is not None:
        return unweighted, venc.cm_s
    if venc and in_unit:
        shares = _scaled(stored, [frame.signal.scale for frame in frames]) / np.float32(venc.cm_s)
        if venc.says_weighted and not _is_noise(shares[:, air]):
            raise NotMeasurable("its velocities are weighted by the magnitude, in a way that could not be undone")
        if _is_whole_range(shares, air):
            return shares, venc.cm_s
    # A phase runs from minus to plus the VENC, and so does a rescale that is centred, and so does the noise of air.
    believed = venc.cm_s if venc and not in_unit else None
    if rescale.intercept < 0:
        shares = _scaled(stored, [frame.rescale for frame in frames]) / np.float32(-rescale.intercept)
        if _is_whole_range(shares, air):
            return shares, believed
    shares = (2 * stored - stored.min() - stored.max()) / max(np.ptp(stored), np.float32(1))
    if _is_noise(shares[:, air]) and _is_whole_range(shares, air):
        return shares, believed
    raise NotMeasurable("its header does not say how its values stand for velocities")


def _is_noise(shares: Floats) -> bool:
    """Whether they are spread over most of the range, as the phase of air is."""
    return bool(np.median(np.abs(shares)) > 0.25)


def _is_whole_range(shares: Floats, air: np.ndarray) -> bool:
    """Most of a chest is still, nothing exceeds the VENC, and the noise of air, where it is not blanked, reaches it."""
    some = shares[::3, ::2, ::2]
    reach = float(np.quantile(np.abs(some), 0.999))
    falls_short = 0 < reach < 0.7 and np.median(np.abs(shares[:, air])) > 0.4 * reach
    return bool(abs(np.median(some)) < 0.15 and 0 < reach < 1.1 and not falls_short)


def _unweighted(stored: Floats, brightness: Floats, air: np.ndarray, venc: Venc) -> Floats | None:
    """GE's flag for this is unconfirmed, so it is undone only where that leaves air with a phase of pure noise."""
    if not venc.steps_per_radian or _is_noise(stored[:, air] / np.float32(10 * venc.cm_s)):
        return None
    shares = (stored / (np.maximum(brightness, 1) * np.pi * venc.steps_per_radian)).astype(np.float32)
    return np.clip(shares, -1, 1) if _is_noise(shares[:, air]) and _is_whole_range(shares, air) else None


def _beat(loop: Loop, frames: Sequence[Frame]) -> Beat:
    first = loop.first
    stated = [each for each in (first.beat_ms, first.heart_rate_bpm and 60000 / first.heart_rate_bpm) if each]
    if step_ms := loop.interval_ms:
        times = [frame.trigger for frame in frames]
    elif stated:
        step_ms = stated[0] / loop.phases
        times = [loop.slots[loop.frames.index(frame)] * step_ms for frame in frames]
    else:
        raise NotMeasurable("its header gives neither the times of its frames nor the length of the beat")
    span_ms = loop.phases * step_ms
    agreeing = [each for each in stated if WHOLE_BEAT[0] <= span_ms / each <= WHOLE_BEAT[1]]
    # With frames missing, the beat is as long as all the scanner's phases were.
    return Beat(tuple(times), step_ms, span_ms if agreeing or not stated else stated[0])
