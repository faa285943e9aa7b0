"""What the scar network sees. Training and serving both use it."""

import math
from typing import TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from pipeline.imaging.arrays import Floats, Values

CROP_PIXELS = 80
# The network is at its best with each slice's LV in the middle, and the stack's widest epicardium of this radius.
RADIUS_PIXELS = 28
# Slices to either side that it sees as well.
CONTEXT = 1

Images = TypeVar("Images")

_offsets = np.arange(CROP_PIXELS) - (CROP_PIXELS - 1) / 2
_middle = np.hypot(_offsets[:, None], _offsets) < 1.15 * RADIUS_PIXELS
MIDDLE_WEIGHTS = (_middle / _middle.sum()).astype(np.float32)


def standardise_on_heart(crops: Images, weights: Images) -> Images:
    """By the middle alone, since fat, air and padding differ from scan to scan. Takes arrays or tensors."""
    values = cast(Floats, crops)
    centred = values - (values * cast(Floats, weights)).sum(axis=(-2, -1), keepdims=True)
    spread = (centred * centred * cast(Floats, weights)).sum(axis=(-2, -1), keepdims=True) ** 0.5
    return cast(Images, (centred / (spread + 1e-6)).clip(-3, 4.5))


def centres_of(hearts: NDArray[np.bool_]) -> Values:
    """Each slice's, as a row and a column. An empty slice takes its neighbours'."""
    filled = np.flatnonzero(hearts.any(axis=(1, 2)))
    found = np.array([np.argwhere(hearts[index]).mean(axis=0) for index in filled])
    return np.column_stack([np.interp(np.arange(len(hearts)), filled, axis) for axis in found.T])


def crop_pixel_mm(hearts: NDArray[np.bool_], pixel_mm: tuple[float, float]) -> float:
    widest_mm2 = float(hearts.sum(axis=(1, 2)).max()) * math.prod(pixel_mm)
    return math.sqrt(widest_mm2 / math.pi) / RADIUS_PIXELS
