"""Turns a frame of any size and depth into network input. Training and serving both use it."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.imaging.regions import filled

Image = NDArray[np.float32]
Mask = NDArray[np.bool_]

SIDE = 512
# The background is the median over this width. A mean would leave a halo beside the collimator.
BACKGROUND_PIXELS = 84
# The networks see fewer pixels than SIDE, and would take aliased noise for detail.
SMOOTHING_SIGMA = 0.6
# Keeps the noise of a nearly black region from being amplified without limit.
DARK_FLOOR = 0.12
# The grey of the flattened background, and of one standard deviation. Vessels are darker, so they get more room.
NEUTRAL, STEP = 0.7, 0.075


class Enhancement(StrEnum):
    NONE = "none"
    CLAHE = "clahe"
    CLAHE_GABOR = "clahe_gabor"
    FLATTENED = "flattened"


@dataclass(frozen=True)
class Field:
    """The part of a frame that X-rays reached, and where it lies in the network's square."""

    mask: Mask

    @classmethod
    def of(cls, brightest: NDArray[Any], shutter: Mask | None = None) -> "Field":
        """Leaves out a border of one flat grey that touches the frame's edge, as a collimator or an archive adds."""
        inside = np.ones(brightest.shape, bool) if shutter is None else shutter.copy()
        values = brightest.astype(np.float32)
        # Lossy compression ripples a flat border a little.
        tolerance = 0.012 * float(np.ptp(values))
        rim = np.r_[values[0], values[-1], values[:, 0], values[:, -1]]
        for level in {float(np.median(values[[0, 0, -1, -1], [0, -1, 0, -1]])), float(values.min())}:
            flat = np.abs(values - level) <= tolerance
            if np.mean(np.abs(rim - level) <= tolerance) > 0.3:
                parts = _parts(flat)
                touching = np.r_[parts[0], parts[-1], parts[:, 0], parts[:, -1]]
                inside &= ~(flat & np.isin(parts, touching))
        if inside.all() or not inside.any():
            return cls(np.ones_like(inside))
        # Text burnt into the border is not part of the field.
        parts = _parts(inside)
        largest = parts == 1 + np.bincount(parts.ravel())[1:].argmax()
        return cls(filled(largest) if largest.mean() > 0.05 else np.ones_like(inside))

    @cached_property
    def box(self) -> tuple[slice, slice]:
        rows, columns = (np.flatnonzero(self.mask.any(axis=axis)) for axis in (1, 0))
        return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)

    def _layout(self, side: int) -> tuple[NDArray[np.int_], NDArray[np.int_]]:
        """The box's width and height in the square, and its left and top."""
        extent = np.array([axis.stop - axis.start for axis in self.box[::-1]])
        size = np.maximum((extent * side / extent.max()).round().astype(int), 1)
        return size, (side - size) // 2

    def to_square(self, frame: NDArray[Any], side: int = SIDE) -> Image:
        (width, height), (left, top) = self._layout(side)
        cut = frame[self.box].astype(np.float32)
        method = cv2.INTER_AREA if cut.shape[1] > width else cv2.INTER_LINEAR
        square = np.zeros((side, side), np.float32)
        square[top : top + height, left : left + width] = cv2.resize(cut, (width, height), interpolation=method)
        return square

    def inside(self, side: int = SIDE) -> Mask:
        return self.to_square(self.mask, side) > 0.99

    def _scale_and_shift(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        size, corner = self._layout(SIDE)
        start, stop = np.array([(axis.start, axis.stop) for axis in self.box[::-1]]).T
        scale = (stop - start) / size
        return scale, start - corner * scale

    @property
    def scale(self) -> float:
        """The frame's pixels for each of the square's."""
        return float(self._scale_and_shift()[0].mean())

    def points_in_frame(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        scale, shift = self._scale_and_shift()
        return np.asarray(np.clip(points * scale + shift, 0, self.mask.shape[::-1]))

    def points_in_square(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        scale, shift = self._scale_and_shift()
        return (points - shift) / scale


def _parts(mask: Mask) -> NDArray[np.int32]:
    return np.asarray(cv2.connectedComponents(mask.view(np.uint8), connectivity=4)[1], np.int32)


def to_unit_range(square: Image, inside: Mask) -> Image:
    low, high = np.quantile(square[inside][::7], (0.001, 0.999)) if inside.any() else (0, 1)
    return cast(Image, np.clip((square - np.float32(low)) / np.float32(max(high - low, 1e-6)), 0, 1))


def enhance(square: Image, inside: Mask, method: Enhancement) -> Image:
    """Gives the unit range, with a plain grey outside the field."""
    image = to_unit_range(square, inside)
    image[~inside] = image[inside].mean() if inside.any() else 0
    image = cast(Image, cv2.GaussianBlur(image, (0, 0), SMOOTHING_SIGMA))
    if method is Enhancement.FLATTENED:
        return _flattened(image, inside)
    if method is not Enhancement.NONE:
        image = np.asarray(cv2.createCLAHE(2.0, (8, 8)).apply((image * 255).astype(np.uint8)) / 255, np.float32)
    if method is Enhancement.CLAHE_GABOR:
        kernels = (cv2.getGaborKernel((21, 21), 3.5, angle, 14, 0.6, 0) for angle in np.arange(6) * np.pi / 6)
        ridges = np.min([cv2.filter2D(image, -1, (k - k.mean()) / np.abs(k).sum()) for k in kernels], axis=0)
        image = np.clip(image + 2 * ridges, 0, 1)
    return image


def _flattened(image: Image, inside: Mask) -> Image:
    """Attenuation multiplies, so in the logarithm an artery is as dark over the spine as over the lung."""
    small = (cv2.resize(image, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA) * 255).round().astype(np.uint8)
    median = cv2.medianBlur(small, BACKGROUND_PIXELS // 4).astype(np.float32) / 255
    background = cv2.resize(cv2.GaussianBlur(median, (0, 0), 1.5), image.shape[::-1])
    detail = np.log((image + np.float32(DARK_FLOOR)) / (background + np.float32(DARK_FLOOR))) * inside
    # The edge of a collimator would swamp the spread, so it is taken in the middle.
    middle = detail[SIDE // 6 : -SIDE // 6, SIDE // 6 : -SIDE // 6]
    return cast(Image, np.clip(NEUTRAL + detail * np.float32(STEP / max(float(middle.std()), 1e-3)), 0, 1))


def centred(images: Any) -> Any:
    """From the unit range to about zero mean and unit spread. Takes an array or a tensor."""
    return (images - images.mean(axis=(-2, -1), keepdims=True)) * 8
