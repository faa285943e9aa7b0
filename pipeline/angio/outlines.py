"""Between masks and polygons, without shrinking or fattening a vessel that is only a few pixels wide."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.angio.preprocessing import Mask
from pipeline.formats.coco import Outline

FINE = 4
SUBPIXEL_BITS = 4


def rasterise(outlines: Iterable[Outline], shape: tuple[int, ...]) -> NDArray[np.uint8]:
    """A pixel takes the category of the last outline that holds its centre."""
    labels = np.zeros(shape, np.uint8)
    for outline in outlines:
        low = np.clip(np.floor(outline.points.min(axis=0)), 0, shape[::-1]).astype(int)
        high = np.clip(np.ceil(outline.points.max(axis=0)), 0, shape[::-1]).astype(int)
        if (high <= low).any():
            continue
        fine = np.zeros((high - low)[::-1] * FINE, np.uint8)
        points = ((outline.points - low) * FINE * 2**SUBPIXEL_BITS).round().astype(np.int32)
        cv2.fillPoly(fine, [points], (1,), shift=SUBPIXEL_BITS)
        held = fine[FINE // 2 :: FINE, FINE // 2 :: FINE] > 0
        labels[low[1] : high[1], low[0] : high[0]][held] = outline.category
    return labels


def trace(mask: Mask) -> NDArray[np.float64]:
    """One simple polygon around a connected region."""
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    cut = np.pad(mask[top : top + height, left : left + width], 1).astype(np.float32)
    fine = (cv2.resize(cut, None, fx=FINE, fy=FINE) > 0.42).astype(np.uint8)
    # A polygon has no holes, so a vessel that loops is cut open.
    contours, family = cv2.findContours(fine, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    for contour, (*_, parent) in zip(contours, family[0], strict=True):
        if parent >= 0:
            x, y = contour[contour[:, 0, 1].argmin(), 0]
            fine[np.flatnonzero(fine[:y, x] == 0).max(initial=0) : y + 1, x] = 0
    outer = max(cv2.findContours(fine, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=cv2.contourArea)
    return np.asarray((outer[:, 0] + 0.5) / FINE + (left - 1, top - 1))
