"""The velocity that eddy currents give to tissue that does not move."""

from dataclasses import dataclass

import cv2
import numpy as np

from pipeline.flow.plane import FlowPlane
from pipeline.imaging.arrays import Floats, Values

CELL_MM = 8.0
# Of the tissue, the share that varies least over the beat.
STILL_SHARE = 0.4
LEAST_CELLS = 40
# Tissue that wraps around is taken to reach at most this share of the image in from an edge.
WRAP_REACH = 0.27
# The offset is not quite a plane, so tissue counts for less the further it is from the middle of the image.
NEAR_MM = 110.0
# However little noise it has, a cell is taken to be off the plane by this share of the VENC.
UNEVENNESS = 0.002
# Tukey's biweight gives no weight beyond so many robust standard deviations.
OUTLYING, LEAST_SPREAD = 3.5, 0.4


@dataclass(frozen=True)
class Background:
    """A plane, in shares of the VENC."""

    at_corner: float
    per_mm: tuple[float, float]

    def over(self, plane: FlowPlane, window: tuple[slice, slice]) -> Floats:
        y, x = ((np.arange(part.start, part.stop) + 0.5) * mm for part, mm in zip(window, plane.pixel_mm, strict=True))
        return np.asarray(self.at_corner + self.per_mm[0] * x + self.per_mm[1] * y[:, None], np.float32)


def fit_background(plane: FlowPlane) -> Background | None:
    """None if there is too little still tissue."""
    if plane.tissue.sum() < LEAST_CELLS:
        return None
    points, offsets, noise = _still_cells(plane)
    wraps = _wrapped_axes(plane)
    # Folded tissue brings the offset of the place that it came from. There can be so much of it that a robust fit
    # follows it, so the middle of the image is fitted first, and the rest joins only where it agrees.
    inner = (np.abs(points / plane.size_mm - 0.5)[:, wraps] < 0.5 - WRAP_REACH).all(axis=1)
    if inner.sum() < LEAST_CELLS or np.linalg.eigvalsh(np.cov(points[inner].T))[0] < CELL_MM**2:
        return None
    weights = 1 / (1 + np.square(points - plane.size_mm / 2).sum(axis=1) / NEAR_MM**2)
    errors = np.hypot(noise, UNEVENNESS)
    design, offsets = np.column_stack([np.ones(len(points)), points]) / errors[:, None], offsets / errors
    terms = _least_deviation(design[inner], offsets[inner], weights[inner])
    spread = max(1.48 * float(np.median(np.abs(offsets - design @ terms)[inner])), LEAST_SPREAD)
    for _ in range(4):
        agreement = np.square(np.maximum(1 - np.square((offsets - design @ terms) / (OUTLYING * spread)), 0))
        terms = _fit(design, offsets, weights * agreement)
    return Background(float(terms[0]), (float(terms[1]), float(terms[2])))


def _still_cells(plane: FlowPlane) -> tuple[Values, Values, Values]:
    """Of each small square that holds still tissue: where that lies, its mean phase, and the noise of that mean."""
    variation = plane.shares.std(axis=0)
    # Tissue far from the coil is dark, and varies by noise alone.
    measures = (variation, variation * plane.brightness.mean(axis=0))
    steady = [each <= np.quantile(each[plane.tissue], STILL_SHARE) for each in measures]
    still = (plane.tissue & np.any(steady, axis=0)).astype(np.float32)
    y, x = (np.indices(still.shape, np.float32) + 0.5) * np.array(plane.pixel_mm, np.float32)[:, None, None]
    cells = tuple(np.maximum(plane.size_mm // CELL_MM, 1).astype(int))
    filled, *sums = (
        cv2.resize(still * each, cells, interpolation=cv2.INTER_AREA).astype(float)
        for each in (1, x, y, plane.shares.mean(axis=0), variation)
    )
    kept = filled > 0.2
    xs, ys, offsets, spreads = (each[kept] / filled[kept] for each in sums)
    # Neighbours in space and in time share much of their noise.
    samples = filled[kept] * plane.shares.size / filled.size / 8
    return np.column_stack([xs, ys]), offsets, spreads / np.sqrt(samples)


def _wrapped_axes(plane: FlowPlane) -> np.ndarray:
    """For x and for y, whether tissue leaves the image at one edge and comes in at the other."""

    def crossing(tissue: np.ndarray) -> float:
        # Distortion correction blanks a margin.
        margin = max(len(tissue) // 25, 2)
        return float((tissue[:margin].any(axis=0) & tissue[-margin:].any(axis=0)).mean())

    # Only the phase-encoding direction wraps, and that is never the longer side.
    shares = np.array([crossing(plane.tissue.T), crossing(plane.tissue)]) * (plane.size_mm < 1.02 * plane.size_mm.min())
    return np.asarray((shares > 0.04) & (np.arange(2) == shares.argmax()))


def _least_deviation(design: Values, offsets: Values, weights: Values) -> Values:
    terms = _fit(design, offsets, weights)
    for _ in range(15):
        terms = _fit(design, offsets, weights / np.maximum(np.abs(offsets - design @ terms), LEAST_SPREAD))
    return terms


def _fit(design: Values, offsets: Values, weights: Values) -> Values:
    root = np.sqrt(weights)
    return np.asarray(np.linalg.lstsq(design * root[:, None], offsets * root)[0])
