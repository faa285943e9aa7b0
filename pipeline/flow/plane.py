"""One through-plane phase-contrast cine. Points are x and y in millimetres from the top left corner of the image."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from pipeline.imaging.arrays import Floats, Values
from pipeline.imaging.planes import ImagePlane
from pipeline.imaging.series import ImageSeries

# Frames that span the beat within these shares of it were gated retrospectively.
WHOLE_BEAT = (0.93, 1.15)


@dataclass(frozen=True)
class Beat:
    # Of each frame, after the trigger.
    times_ms: tuple[float, ...]
    step_ms: float
    # The length that the header gives it.
    stated_ms: float | None = None

    @property
    def span_ms(self) -> float:
        return self.times_ms[-1] - self.times_ms[0] + self.step_ms

    @property
    def length_ms(self) -> float:
        if self.stated_ms and not WHOLE_BEAT[0] <= self.span_ms / self.stated_ms <= WHOLE_BEAT[1]:
            return self.stated_ms
        return self.span_ms

    @property
    def rate_bpm(self) -> float:
        return 60000 / self.length_ms

    @property
    def covered(self) -> float:
        """The share of the beat that has frames. It is over 1 if they run on into the next."""
        return len(self.times_ms) * self.step_ms / self.length_ms

    @cached_property
    def durations_s(self) -> Values:
        """What each frame stands for. Its neighbours stand in for a missing one, and nothing for a missing end."""
        times = np.subtract(self.times_ms, self.times_ms[0])
        edges = np.concatenate([[0], (times[1:] + times[:-1] + self.step_ms) / 2, [self.span_ms]])
        return np.asarray(np.diff(np.minimum(edges, self.length_ms)) / 1000)

    def apart_ms(self, frame: int) -> Values:
        """How long after that frame each one comes, from half a beat before it to half a beat after."""
        half = self.length_ms / 2
        return np.asarray((np.subtract(self.times_ms, self.times_ms[frame]) + half) % self.length_ms - half)


@dataclass(frozen=True, eq=False)
class FlowPlane:
    magnitude: ImageSeries
    # The velocity as a share of the VENC, from -1 to 1, so that vessels can be found where the VENC is not known.
    phase: ImageSeries
    beat: Beat
    venc_cm_s: float | None

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256((self.magnitude.digest() + self.phase.digest()).encode()).hexdigest()

    @property
    def brightness(self) -> Floats:
        """By frame, row and column, as `shares` is."""
        return self.magnitude.pixels[:, 0]

    @property
    def shares(self) -> Floats:
        return self.phase.pixels[:, 0]

    @property
    def pixel_mm(self) -> tuple[float, float]:
        return self.magnitude.geometry.pixel_mm

    @property
    def size_mm(self) -> Values:
        """Its width and its height."""
        return np.multiply(self.brightness.shape[1:], self.pixel_mm)[::-1]

    @cached_property
    def place(self) -> ImagePlane:
        return ImagePlane.of(self.magnitude.geometry, self.brightness.shape)

    @cached_property
    def tissue(self) -> np.ndarray:
        """Where the phase holds steady from pixel to pixel, as it does in neither air nor lung."""
        some = self.shares[:: max(len(self.shares) // 6, 1)] * np.float32(np.pi)
        cosine, sine = (ndimage.uniform_filter(part(some), (1, 3, 3)) for part in (np.cos, np.sin))
        steady, mean = np.hypot(cosine, sine).mean(axis=0) > 0.9, self.brightness.mean(axis=0)
        # Some scanners blank the phase of air, which then is as steady as can be.
        return np.asarray(steady & (mean > 0.06 * np.quantile(mean, 0.98)) & some.any(axis=0))

    def window(self, low_mm: Values, high_mm: Values) -> tuple[slice, slice]:
        """The rows and columns that hold this box, as far as the image does."""
        shape = np.array(self.brightness.shape[1:])
        first = np.clip(np.floor(low_mm[::-1] / self.pixel_mm), 0, shape - 1).astype(int)
        last = np.clip(np.ceil(high_mm[::-1] / self.pixel_mm), first + 1, shape).astype(int)
        return slice(first[0], last[0]), slice(first[1], last[1])

    def corner_of(self, window: tuple[slice, slice]) -> Values:
        return np.multiply([window[0].start, window[1].start], self.pixel_mm)[::-1]
