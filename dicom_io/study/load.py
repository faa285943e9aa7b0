"""Turns a stack into arrays on one grid, in one standard orientation."""

from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from dicom_io.study.files import UNDECODABLE, read_frames
from dicom_io.study.frames import Frame
from dicom_io.study.gating import times_of
from dicom_io.study.plane import Plane
from dicom_io.study.stacks import Stack
from pipeline.errors import Rejection
from pipeline.imaging.arrays import Floats
from pipeline.imaging.geometry import Geometry, Placement, Turn
from pipeline.imaging.series import ImageSeries

# What a machine of 4 GB can analyse. A pixel takes 4 bytes, and a frame's crop 100 kB.
MAX_STACK_PIXELS, MAX_STACK_FRAMES = 200_000_000, 4000


class Undecodable(Rejection):
    def __init__(self, message: str, paths: frozenset[Path] = frozenset()) -> None:
        super().__init__(message)
        self.paths = paths


def load_stack(stack: Stack) -> ImageSeries:
    grid = stack.plane
    phases, turn = len(stack.frames_by_phase), Turn.standardising(grid.across, grid.down)
    if phases * len(stack.loops) * grid.shape[0] * grid.shape[1] > MAX_STACK_PIXELS:
        raise Rejection(f"The stack has over {MAX_STACK_PIXELS:,} pixels, which is the limit.")
    if phases * len(stack.loops) > MAX_STACK_FRAMES:
        raise Rejection(f"The stack has over {MAX_STACK_FRAMES:,} frames, which is the limit.")
    wanted = defaultdict(list)
    for phase, frames in enumerate(stack.frames_by_phase):
        for index, frame in enumerate(frames):
            wanted[frame.path].append((phase, index, frame))
    shape = grid.shape[::-1] if turn.transpose else grid.shape
    pixels = np.empty((phases, len(stack.loops), *shape), np.float32)
    damaged, mapping = set(), cache(lambda plane: _mapping(plane.levelled(stack.normal), grid))
    for path, places in wanted.items():
        try:
            stored = read_frames(path, "an image")
        except Rejection:
            damaged.add(path)
            continue
        for phase, index, frame in places:
            image = _brightness(stored[frame.index], frame)
            pixels[phase, index] = turn.apply(_on_grid(image, mapping(frame.plane), grid))
    if damaged:
        raise Undecodable(f"The pixels of {len(damaged)} of the stack's files are {UNDECODABLE}.", frozenset(damaged))

    across, down = grid.across, grid.down
    corners = [np.array(grid.origin) + stack.normal * (p - stack.normal @ grid.origin) for p in stack.positions_mm]
    squared_down = np.cross(np.cross(across, down), across) / np.linalg.norm(np.cross(across, down))
    placement = Placement(
        origins=tuple((float(x), float(y), float(z)) for x, y, z in corners),
        orientation=tuple(map(float, (*across, *squared_down))),
        pixel_mm=(grid.pixel_mm[0], grid.pixel_mm[1]),
        thickness_mm=stack.loops[0].first.thickness_mm or median(np.diff(stack.positions_mm).tolist() or [1.0]),
        turn=turn,
    )
    positions = tuple(round(position - stack.positions_mm[0], 3) for position in stack.positions_mm)
    geometry = replace(Geometry.placed(placement), slice_positions_mm=positions)
    beside = sorted({index for dropped in stack.dropped for index in stack.slices_beside(dropped)})
    return ImageSeries(pixels, geometry, replace(times_of(stack.loops), beside_dropped=tuple(beside)))


def _brightness(stored: NDArray[Any], frame: Frame) -> Floats:
    image: Floats = stored.astype(np.float32)
    image *= np.float32(frame.rescale.slope)
    image += np.float32(frame.rescale.intercept)
    if frame.padding:
        image = _unpadded(image, (frame.padding[0] <= stored) & (stored <= frame.padding[1]), frame.inverted)
    # Air is the darkest thing in every frame, so this puts it back at zero.
    return image.max() - image if frame.inverted else image


def _unpadded(image: Floats, padded: NDArray[np.bool_], inverted: bool) -> Floats:
    """Makes the padding as dark as air, since each slice is scaled from its darkest pixel to its brightest."""
    if padded.all() or not padded.any():
        return image
    low, high, value = image[~padded].min(), image[~padded].max(), image[padded].mean()
    # A few pixels of tissue may happen to hold a padding value that lies among the real ones.
    by_chance = low < value < high and padded.mean() < 0.005
    if by_chance or (value >= high if inverted else 0 <= value <= low):
        return image
    return np.where(padded, high if inverted else min(low, np.float32(0)), image)


def _mapping(plane: Plane, grid: Plane) -> NDArray[np.float64] | None:
    """From the grid's columns and rows to the plane's. None if they are the same."""

    def axes(of: Plane) -> NDArray[np.float64]:
        return np.array([of.across * of.pixel_mm[1], of.down * of.pixel_mm[0]])

    to_pixels = axes(plane) / np.square(plane.pixel_mm[::-1])[:, None]
    matrix = np.column_stack([to_pixels @ axes(grid).T, to_pixels @ np.subtract(grid.origin, plane.origin)])
    corners = np.array([[0, 0, 1], [grid.shape[1], 0, 1], [0, grid.shape[0], 1]]).T
    return None if plane.shape == grid.shape and np.abs(matrix @ corners - corners[:2]).max() < 0.1 else matrix


def _on_grid(image: Floats, matrix: NDArray[np.float64] | None, grid: Plane) -> Floats:
    if matrix is None:
        return image
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cast(
        Floats, cv2.warpAffine(image, matrix, grid.shape[::-1], flags=flags, borderValue=(float(image.min()),) * 4)
    )
