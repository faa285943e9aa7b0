"""From pixels to the smooth outlines that a reader edits, and back.

A point is x and y in millimetres from the top left corner of the image. Outer rings run clockwise on the screen, and
holes the other way.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from contourpy import contour_generator
from numpy.typing import NDArray

from pipeline.imaging.annotation import Region
from pipeline.imaging.arrays import Values

Ring = Sequence[tuple[float, float]]
PixelSize = tuple[float, float]  # between rows, between columns

SMOOTHING_PIXELS = 0.9
# How far from one half the smoothed region is held at each pixel's centre, so that the outline never crosses one.
CLEARANCE = 0.03
SAMPLES_PER_SIDE = 8


def outlines_of(region: Region, pixel_mm: PixelSize) -> list[Ring]:
    """They enclose the centres of exactly the region's pixels."""
    if not region.any():
        return []
    left, top, width, height = cv2.boundingRect(region.astype(np.uint8))
    margin = 4
    inside = np.pad(region[top : top + height, left : left + width], margin)
    smooth = cv2.GaussianBlur(inside.astype(np.float64), (0, 0), SMOOTHING_PIXELS)
    # Where smoothing has put a pixel on the wrong side, as it does with a speck, it goes as far back on the right one.
    smooth = 0.5 + np.where(inside, 1, -1) * np.maximum(np.abs(smooth - 0.5), CLEARANCE)
    corner = np.array([left, top]) - margin + 0.5
    lines = (np.asarray(line)[:-1] for line in contour_generator(z=smooth).lines(0.5))
    return [[(x, y) for x, y in ((line + corner) * pixel_mm[::-1]).round(2).tolist()] for line in lines]


def redrawn(before: Region, outlines: Sequence[Ring], pixel_mm: PixelSize) -> Region:
    """Where the outline has not moved, the pixels stay. Elsewhere those most covered are taken, up to the area drawn.

    Taking each pixel whose centre is inside would miss the area of a small cavity by several per cent.
    Outlines that are just as `outlines_of` gave them stand for its very region, whatever was there before.
    """
    centred = _sampled(outlines, before.shape, pixel_mm, samples=1) > 0
    if outlines_of(centred, pixel_mm) == [list(ring) for ring in outlines]:
        return centred
    covered = coverage(outlines, before.shape, pixel_mm)
    was_covered = coverage(outlines_of(before, pixel_mm), before.shape, pixel_mm)
    # Rounding the points moves an outline across a sample or two.
    moved = np.abs(covered - was_covered) > 2.5 / SAMPLES_PER_SIDE**2
    shares = covered[moved]
    taken = np.zeros(len(shares), bool)
    taken[np.argsort(-shares, kind="stable")[: round(shares.sum())]] = True
    after = before & (covered > 0)
    after[moved] = taken
    return after


def coverage(outlines: Sequence[Ring], shape: tuple[int, ...], pixel_mm: PixelSize) -> Values:
    """The share of each pixel that the outlines wind around."""
    return _sampled(outlines, shape, pixel_mm, SAMPLES_PER_SIDE)


def _sampled(outlines: Sequence[Ring], shape: tuple[int, ...], pixel_mm: PixelSize, samples: int) -> Values:
    covered = np.zeros(shape)
    rings = [np.array(ring) / pixel_mm[::-1] for ring in outlines]
    if not rings:
        return covered
    starts, ends = np.concatenate(rings), np.concatenate([np.roll(ring, -1, axis=0) for ring in rings])
    left, top = np.clip(np.floor(starts.min(axis=0)), 0, shape[::-1]).astype(int)
    right, bottom = np.clip(np.ceil(starts.max(axis=0)), 0, shape[::-1]).astype(int)
    rows, columns = bottom - top, right - left
    starts, ends = ((points - (left, top)) * samples - 0.5 for points in (starts, ends))
    inside = (_winding(starts, ends, rows * samples, columns * samples) != 0).reshape(rows, samples, columns, samples)
    covered[top:bottom, left:right] = inside.sum(axis=1, dtype=np.uint8).sum(axis=2) / samples**2
    return covered


def _winding(starts: Values, ends: Values, rows: int, columns: int) -> NDArray[np.int16]:
    """How often the edges wind around each point of a grid: the sum of their crossings of its row, to its left."""
    first, last = np.sort(np.clip(np.ceil([starts[:, 1], ends[:, 1]]), 0, rows).astype(int), axis=0)
    spans = last - first
    edge = np.repeat(np.arange(len(spans)), spans)
    row = first[edge] + np.arange(len(edge)) - (np.cumsum(spans) - spans)[edge]
    step = (ends - starts)[edge]
    x = starts[edge, 0] + (row - starts[edge, 1]) * step[:, 0] / step[:, 1]
    crossings = np.zeros((rows, columns + 1), np.int16)
    np.add.at(crossings, (row, np.clip(np.ceil(x), 0, columns).astype(int)), np.sign(step[:, 1]).astype(np.int16))
    return np.cumsum(crossings, axis=1, dtype=np.int16)[:, :-1]
