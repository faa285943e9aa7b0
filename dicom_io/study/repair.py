"""Mends a stack for what only its pixels show: images that cannot be decoded, and twins that are not copies."""

from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from dicom_io.study.files import UNDECODABLE, read_frames
from dicom_io.study.frames import Frame
from dicom_io.study.load import Undecodable, load_stack
from dicom_io.study.loops import Loop
from dicom_io.study.stacks import Dropped, Stack
from pipeline.errors import Rejection
from pipeline.imaging.arrays import Floats
from pipeline.imaging.series import MIN_SLICES, ImageSeries


def load_repaired(stack: Stack) -> tuple[Stack, ImageSeries]:
    """The stack as it was in the end loaded, and its arrays."""
    stack = replace(stack, loops=tuple(_of_one_breath_hold(loop) if loop.twins else loop for loop in stack.loops))
    # A frame that stands in for a damaged one may not have been read yet, and may be damaged too.
    while True:
        try:
            return stack, load_stack(stack)
        except Undecodable as fault:
            stack = _without(stack, fault.paths)
            if len(stack.loops) < MIN_SLICES:
                raise


def _without(stack: Stack, paths: Collection[Path]) -> Stack:
    loops, dropped = [], list(stack.dropped)
    for loop, depth_mm in zip(stack.loops, stack.positions_mm, strict=True):
        kept = {slot: frame for slot, frame in zip(loop.slots, loop.frames, strict=True) if frame.path not in paths}
        undecoded = loop.undecoded + len(loop.frames) - len(kept)
        rest = replace(loop, frames=tuple(kept.values()), slots=tuple(kept), undecoded=undecoded)
        if rest.shortfall:
            dropped.append(Dropped(f"its pixels are {UNDECODABLE}", depth_mm))
        else:
            loops.append(rest)
    return replace(stack, loops=tuple(loops), dropped=tuple(dropped))


def _of_one_breath_hold(loop: Loop) -> Loop:
    """Of frames with equal headers, takes the one that follows best from the phase before it."""

    @lru_cache(maxsize=8)
    def pixels(frame: Frame) -> Floats | None:
        try:
            return np.asarray(read_frames(frame.path, "an image")[frame.index] * frame.rescale.slope, np.float32)
        except Rejection:
            return None

    choices = [[frame, *(twin for own, twin in loop.twins if own == frame)] for frame in loop.frames]
    start = min(range(len(choices)), key=lambda phase: len(choices[phase]))
    frames, differ, before = list(loop.frames), loop.guessed, None
    for phase in np.roll(range(len(choices)), -start):
        readable = {frame: image for frame in choices[phase] if (image := pixels(frame)) is not None}
        if not readable:
            continue
        first, *others = readable.values()
        differ |= any(not np.array_equal(first, other) for other in others)
        changes = {frame: 0 if before is None else np.abs(image - before).mean() for frame, image in readable.items()}
        frames[phase] = min(changes, key=changes.__getitem__)
        before = readable[frames[phase]]
    return replace(loop, frames=tuple(frames), twins=(), guessed=differ)
