"""Carries what a reader did on some frames to all the others."""

from collections.abc import Mapping, Sequence

import numpy as np

from pipeline.flow.follow import followed, into_corners, outline_at
from pipeline.flow.plane import FlowPlane
from pipeline.flow.survey import Outline, as_outlines
from pipeline.flow.track import LEAST_RADIUS_MM, Track, areas_mm2
from pipeline.imaging.annotation import Point

# An outline whose centre has moved by this share of its radius is around something else, which is followed afresh.
ELSEWHERE = 0.6


def from_click(plane: FlowPlane, frame: int, point: Point) -> tuple[Outline, ...]:
    """The frame on show may be one in which the vessel is dark, so it is outlined where its blood is brightest."""
    seed = np.array(point)
    brightness = plane.brightness[:, *plane.window(seed - 3, seed + 3)].mean(axis=(1, 2))
    for start in (int(brightness.argmax()), frame):
        track = followed(plane, start, into_corners(plane, start, outline_at(plane, start, seed)[0]))
        if track.holds(frame, seed):
            break
    return as_outlines(track.rings)


def carried(
    plane: FlowPlane, before: Sequence[Outline] | None, drawn: Mapping[int, Sequence[Outline]]
) -> tuple[tuple[Outline, ...], ...]:
    """Each frame's outlines. The others are moved as those `drawn` were, and between two of those by a blend."""
    frames = sorted(drawn)
    largest = [
        max((np.array([ring]) for ring in drawn[frame]), key=lambda ring: areas_mm2(ring)[0]) for frame in frames
    ]
    own = [Track.of(ring) for ring in largest]
    track = None if before is None else Track.of(np.array(before))
    if track is None or all(_is_elsewhere(each, track, frame) for frame, each in zip(frames, own, strict=True)):
        track = followed(plane, frames[0], own[0])
    shifts = [each.centres[0] - track.centres[frame] for frame, each in zip(frames, own, strict=True)]
    growths = [each.radii[0] - track.radii[frame] for frame, each in zip(frames, own, strict=True)]
    count = len(track.radii)
    blend = np.column_stack([np.interp(range(count), frames, row, period=count) for row in np.eye(len(frames))])
    moved = Track(track.centres + blend @ shifts, np.maximum(track.radii + blend @ growths, LEAST_RADIUS_MM))
    return tuple(tuple(drawn.get(frame, (ring,))) for frame, ring in enumerate(as_outlines(moved.rings)))


def _is_elsewhere(own: Track, track: Track, frame: int) -> bool:
    return bool(np.linalg.norm(own.centres[0] - track.centres[frame]) > ELSEWHERE * track.radii[frame].mean())
