"""One slice of one mapping acquisition, before and after it has been turned into milliseconds."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from pipeline.errors import Rejection
from pipeline.imaging.annotation import Region
from pipeline.imaging.arrays import Floats
from pipeline.imaging.geometry import Geometry
from pipeline.imaging.planes import ImagePlane
from pipeline.imaging.series import ImageSeries
from pipeline.maps.fitting import Fit, Samples, fit, noise_floor
from pipeline.maps.kinds import Contrast, Method, Quantity, Scanner

# A burnt-in scale lies within this share of the image from an edge. Its ticks and figures reach this far from it.
BAR_REACH, BAR_MARGIN = 0.15, 0.02
# For a map that states no unit: a quantile of its even tissue, and between what that lies in milliseconds. The
# quantiles pass over blood for T2, and over a liver that iron has darkened for T2*. Neither spans a factor of ten.
TISSUE_MS = {Quantity.T1: (0.9, 50, 5000), Quantity.T2: (0.25, 22, 150), Quantity.T2_STAR: (0.75, 15, 110)}
TENTH = 0.1
# A phantom is mostly water, whose T2 is no longer than this.
LONGEST_MS = 3000
# Tissue differs from its neighbours by less than this share, and the noise of a background by more.
EVEN = 0.15
# A scanner's map and our fit of its images differ by less than this factor.
AGREEMENT = 1.2


@dataclass(frozen=True)
class About:
    """What the headers say of it."""

    quantity: Quantity
    geometry: Geometry
    series: int | None
    scanner: Scanner
    # None for a scanner's map whose images did not come, and whose name does not say.
    method: Method | None
    is_fitted: bool
    motion_corrected: bool = False
    # It was read as tenths of a millisecond, which its header does not say.
    in_tenths: bool = False
    # After the R wave, and the length of the beat.
    trigger_ms: float | None = None
    beat_ms: float | None = None
    # What its description says, which technologists get wrong.
    called: Contrast | None = None


@dataclass(frozen=True, eq=False)
class Scan:
    """It has the scanner's map, or the images to fit one to, or both."""

    about: About
    given: Floats | None
    samples: Samples | None

    @cached_property
    def digest(self) -> str:
        """Images that follow the scanner's map change none of its values, so they leave this as it was."""
        times: tuple[float, ...]
        if self.given is not None:
            pixels, times = self.given[None], ()
        else:
            assert self.samples
            pixels, times = self.samples.images, self.samples.times_ms
        content = ImageSeries(pixels[:, None], self.about.geometry).digest()
        return hashlib.sha256(f"{content} {self.about.quantity} {times}".encode()).hexdigest()

    def in_ms(self) -> Fit:
        """A scanner's map comes with no error."""
        if self.given is not None:
            return Fit(self.given, np.zeros_like(self.given))
        assert self.samples
        return fit(self.samples)


@dataclass(frozen=True, eq=False)
class Map:
    about: About
    digest: str
    fit: Fit
    samples: Samples | None

    @property
    def pixel_mm(self) -> tuple[float, float]:
        return self.about.geometry.pixel_mm

    @cached_property
    def plane(self) -> ImagePlane:
        return ImagePlane.of(self.about.geometry, self.fit.ms.shape)

    @cached_property
    def tissue_ms(self) -> Floats:
        """What is shown and measured."""
        return self.fit.ms if self.about.is_fitted else without_scale(self.fit.ms)

    @cached_property
    def noise_floor(self) -> float:
        return noise_floor(self.samples) if self.samples else 0.0


def without_scale(image: Floats) -> Floats:
    """With 0 in place of a colour scale that is burnt in along an edge."""
    return np.where(_bar(image) | _bar(image.T).T, np.float32(0), image)


def _bar(image: Floats) -> Region:
    """Of one that runs down the image: each column of it is a ramp, and nearly the same as the next."""
    (rows, columns), found = image.shape, np.zeros(image.shape, bool)
    reach, margin = round(BAR_REACH * columns), round(BAR_MARGIN * columns)
    for column in (*range(min(reach, columns - 1)), *range(columns - reach - 1, columns - 1)):
        same = np.flatnonzero((image[:, column] == image[:, column + 1]) & (image[:, column] > 0))
        ramp = image[same, column]
        if len(same) > rows / 4 and len(np.unique(ramp)) > rows / 8 and abs(np.corrcoef(same, ramp)[0, 1]) > 0.98:
            found[max(same[0] - margin, 0) : same[-1] + margin + 1, max(column - margin, 0) : column + margin + 2] = (
                True
            )
    return found


def ratio_of(one: Floats, other: Floats) -> float | None:
    """The usual one, where both have a value."""
    both = (one > 0) & (other > 0)
    return float(np.median(one[both] / other[both])) if both.any() else None


def agree(ratio: float | None, expected: float = 1) -> bool:
    return ratio is not None and 1 / AGREEMENT < ratio / expected < AGREEMENT


def ms_per_unit(image: Floats, quantity: Quantity, may_be_tenths: bool) -> float:
    """Of a scanner's map that does not say, by what tissue can be. Raises Rejection."""
    share, low, high = TISSUE_MS[quantity]
    values = without_scale(image)
    mean, square = cv2.blur(values, (5, 5)), cv2.blur(values**2, (5, 5))
    even = values[(values > 0) & (square - mean**2 < (EVEN * mean) ** 2)]
    if not len(even):
        raise Rejection("It shows no tissue.")
    typical = float(np.quantile(even, share))
    if low <= typical <= (high if may_be_tenths else max(high, LONGEST_MS)):
        return 1
    if may_be_tenths and low <= typical * TENTH <= high:
        return TENTH
    raise Rejection(f"Its header gives no unit, and its values of about {typical:.3g} do not show which it has.")
