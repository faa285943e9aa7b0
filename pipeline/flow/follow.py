"""Outlines a vessel from one point in it, and follows that outline through the beat."""

import cv2
import numpy as np
from scipy import ndimage

from pipeline.flow.edges import Search, Surroundings, refined
from pipeline.flow.plane import FlowPlane
from pipeline.flow.track import RAYS, Track, rounded
from pipeline.imaging.arrays import Floats, Values

SMALLEST_MM, LARGEST_MM = 3.0, 32.0  # radii
ANY_SIZE = Search(np.arange(0, np.log(LARGEST_MM / SMALLEST_MM), 0.035), stiffness=14)
# Where another vessel touches it there may be no edge, and only its being round says where it ends.
NEAR_ELLIPSE = Search(np.arange(-0.35, 0.26, 0.025), stiffness=25, pull=1.5)
# A vein is pressed into any shape by its neighbours.
INTO_CORNERS = Search(np.arange(-0.2, 0.65, 0.05), stiffness=2)
NEAR_KEY = Search(np.arange(-0.4, 0.21, 0.025), stiffness=45, pull=0.5)
NEAR_NEIGHBOURS = Search(np.arange(-0.15, 0.151, 0.0125), stiffness=40, pull=2.5)
# The roots of the great arteries move by a centimetre, and narrow by up to a fifth between beats.
FURTHEST_MM, SIZES = 14.0, (1.0, 0.9, 0.8)
RIM_MM = 2.5
# Of each square millimetre of a move from one frame to the next, beside a contrast of up to 1.
MOVE_COST = 0.012


def outline_at(plane: FlowPlane, frame: int, seed: Values) -> tuple[Track, Values]:
    """A track of that frame alone, and the steepness of its edge on each ray."""
    around = Surroundings.of(plane, seed, 2 * LARGEST_MM, slice(frame, frame + 1))
    smallest = np.full((1, RAYS), SMALLEST_MM)
    track = Track(seed[None], smallest * 1.5)
    for _ in range(3):
        track, _steepness = refined(around, Track(track.centres, smallest), ANY_SIZE, inner=track)
    for _ in range(2):
        track, steepness = refined(around, Track(track.centres, rounded(track.radii, 2)), NEAR_ELLIPSE)
    return track, steepness[0]


def into_corners(plane: FlowPlane, frame: int, outline: Track) -> Track:
    around = Surroundings.of(plane, outline.centres[0], 2 * LARGEST_MM, slice(frame, frame + 1))
    for _ in range(2):
        outline, _steepness = refined(around, outline, INTO_CORNERS)
    return outline


def followed(plane: FlowPlane, frame: int, key: Track) -> Track:
    """`key` is its outline on that one frame."""
    frames = len(plane.brightness)
    around = Surroundings.of(plane, key.centres[0], 1.3 * key.radii.max() + FURTHEST_MM + RIM_MM)
    track = Track(key.centres.repeat(frames, axis=0), key.radii.repeat(frames, axis=0))
    track = Track(track.centres + _shifts(around, track, frame), track.radii)
    for search in (NEAR_KEY, NEAR_NEIGHBOURS):
        track, _ = refined(around, Track(_steadied(track.centres, 0.7), _steadied(track.radii, 1.2)), search)
    return track


def _steadied(values: Values, frames: float) -> Values:
    return np.asarray(ndimage.gaussian_filter1d(values, frames, axis=0, mode="wrap"))


def _shifts(around: Surroundings, still: Track, frame: int) -> Values:
    """How far the outline has moved in each frame: to where its inside is brightest against its outside."""
    pixel_mm = np.array(around.pixel_mm[::-1])
    bright, moving = around.lumen_like(still)
    reach = np.ceil(FURTHEST_MM / pixel_mm).astype(int)
    images = np.pad(bright + 0.3 * moving, ((0, 0), (reach[1],) * 2, (reach[0],) * 2), "edge")
    rims = [_rim(around, still.centres[frame], still.radii[frame] * size) for size in SIZES]
    matches = [[cv2.matchTemplate(image, rim, cv2.TM_CCORR) for rim in rims] for image in images]
    contrast = _steadied(np.max(matches, axis=1), 0.6).reshape(len(images), -1)
    grid = np.stack(np.meshgrid(*(np.arange(-each, each + 1) for each in reach)), axis=-1).reshape(-1, 2) * pixel_mm
    shifts = np.zeros((len(images), 2))
    # Half of the beat each way, so that no error is carried all the way round.
    for way, steps in ((1, len(images) // 2), (-1, (len(images) - 1) // 2)):
        for step in range(1, steps + 1):
            here = (frame + way * step) % len(images)
            moves = np.square(grid - shifts[(here - way) % len(images)]).sum(axis=1)
            shifts[here] = grid[np.argmax(contrast[here] - MOVE_COST * moves)]
    return shifts


def _rim(around: Surroundings, centre: Values, radii: Values) -> Floats:
    """Weights that give the mean just inside this outline, less the mean just outside."""
    rows, columns = np.indices(around.brightness.shape[1:]) + 0.5
    x, y = (
        columns * around.pixel_mm[1] + around.corner[0] - centre[0],
        rows * around.pixel_mm[0] + around.corner[1] - centre[1],
    )
    depth = np.interp(np.arctan2(y, x) * RAYS / (2 * np.pi), range(RAYS), radii, period=RAYS) - np.hypot(x, y)
    weights = depth * np.exp(-np.square(depth / RIM_MM))
    inner, outer = np.maximum(weights, 0), np.maximum(-weights, 0)
    return np.asarray(inner / max(inner.sum(), 1e-6) - outer / max(outer.sum(), 1e-6), np.float32)
