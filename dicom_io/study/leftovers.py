"""Finds, among the images that a stack does not use, those that were acquired as slices of it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dicom_io.study.frames import Frame
from dicom_io.study.loops import Loop
from dicom_io.study.plane import NOWHERE, Plane
from dicom_io.study.stacks import MAX_TILT_DEGREES, Dropped, Stack
from pipeline.imaging.series import MIN_SLICES

# A plane further from the stack's than this is another view of the heart.
SAME_VIEW_DEGREES = 20.0


@dataclass(frozen=True)
class Leftover:
    """Frames of one position that are in no loop, or a single frame or file that could not be read."""

    why: str
    # These are None for a file whose header could not be read.
    series_uid: str | None = None
    label: str | None = None
    plane: Plane | None = None
    is_cine: bool = False
    # One of its frames, if their headers are sound.
    frame: Frame | None = None

    @classmethod
    def of(cls, frame: Frame, why: str, is_cine: bool) -> "Leftover":
        return cls(why, frame.series_uid, frame.label, frame.plane, is_cine, frame)

    @classmethod
    def flawed(cls, frame: Frame, why: str, is_cine: bool) -> "Leftover":
        """A frame whose header lacks something that a cine needs."""
        return cls(why, frame.series_uid, frame.label, None if frame.plane is NOWHERE else frame.plane, is_cine)


def with_dropped(stack: Stack, stacks: Sequence[Stack], leftovers: Sequence[Leftover]) -> Stack:
    if len(stack.loops) < MIN_SLICES:
        return stack
    unused = [Leftover.of(loop.first, why, True) for loop, why in stack.passed_over]
    for other in stacks:
        if other is not stack:
            unused += _from_another_stack(stack, other)
    placed = _placed(stack, [*unused, *leftovers])
    return replace(stack, dropped=(*placed, *_unplaced(stack, [each for each in leftovers if each.plane is None])))


def _from_another_stack(stack: Stack, other: Stack) -> list[Leftover]:
    degrees = other.plane.degrees_from(stack.normal)
    if degrees > SAME_VIEW_DEGREES:
        return []
    # A stack that covers the same levels is another pass, and its extra slices are its own.
    shared = sum(_steps_away(stack, loop.plane.depth_mm(stack.normal)) <= 0.5 for loop in other.loops)
    if shared > 2:
        return []
    return [Leftover.of(loop.first, _why_apart(stack, loop), True) for loop in other.loops]


def _why_apart(stack: Stack, loop: Loop) -> str:
    if (degrees := loop.plane.degrees_from(stack.normal)) > MAX_TILT_DEGREES:
        return f"it is tilted {degrees:.0f} degrees from the other slices"
    if loop.first.contrast != stack.loops[0].first.contrast:
        return "its sequence, image type or description differs from the other slices'"
    return "it seems to belong to another pass through the heart"


def _placed(stack: Stack, leftovers: Iterable[Leftover]) -> list[Dropped]:
    own_series, normal = {frame.series_uid for frame in stack.frames}, stack.normal
    near = [
        (each.plane.depth_mm(normal), each)
        for each in leftovers
        if each.plane and each.plane.degrees_from(normal) <= SAME_VIEW_DEGREES
    ]
    levels, spacing, dropped = list(stack.positions_mm), _spacing(stack), []
    # From the stack outwards, so that one dropped slice leads on to the next.
    for depth, leftover in sorted(near, key=lambda entry: _steps_away(stack, entry[0])):
        steps = np.abs(np.subtract(levels, depth)).min() / spacing
        is_next = abs(steps - 1) < 0.25 and _resembles(leftover, stack, len(own_series) > 1)
        if steps > 0.5 and (leftover.series_uid in own_series or is_next):
            levels.append(depth)
            dropped.append(Dropped(leftover.why, depth))
    return dropped


def _resembles(leftover: Leftover, stack: Stack, series_per_slice: bool) -> bool:
    """Whether images of another series might be a slice of this cine, and not a still taken in its geometry."""
    first, frame = stack.loops[0].first, leftover.frame
    alike = leftover.label == first.label and (frame is None or frame.contrast == first.contrast)
    return leftover.is_cine or (series_per_slice and alike)


def _unplaced(stack: Stack, leftovers: Sequence[Leftover]) -> Iterator[Dropped]:
    """Images that do not say where they lie count if there are enough of them to be a slice."""
    own_series, label = {frame.series_uid for frame in stack.frames}, stack.loops[0].first.label
    reasons = Counter(
        each.why
        for each in leftovers
        if each.series_uid is None or each.series_uid in own_series or (each.is_cine and each.label == label)
    )
    files_in_a_slice = min(len({frame.path for frame in loop.frames}) for loop in stack.loops)
    if reasons.total() - sum(loop.missing for loop in stack.loops) >= files_in_a_slice:
        yield Dropped(reasons.most_common(1)[0][0], None)


def _spacing(stack: Stack) -> float:
    return float(np.quantile(np.diff(stack.positions_mm), 0.5, method="lower"))


def _steps_away(stack: Stack, depth_mm: float) -> float:
    return float(np.abs(np.subtract(stack.positions_mm, depth_mm)).min()) / _spacing(stack)
