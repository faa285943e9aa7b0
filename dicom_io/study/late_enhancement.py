"""Sorts a study's late enhancement into the stack to measure, its magnitude images, and what is only shown."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from dicom_io.study.frames import Frame
from dicom_io.study.inventory import Inventory
from dicom_io.study.load import load_stack
from dicom_io.study.loops import Loop
from dicom_io.study.mr_signal import Component
from dicom_io.study.roles import CALLED_LATE, AcquisitionRole
from dicom_io.study.stacks import MAX_TILT_DEGREES, Stack, common_plane
from pipeline.imaging.geometry import APEX
from pipeline.imaging.series import ImageSeries, Times

CALLED_EARLY = re.compile(r"(?<![a-z])(EGE|early)", re.I)
CALLED_OTHER = re.compile(r"perf|(?<![a-z])(AIF|loc)(?![a-z])|locali[sz]er|scout|survey|pre[ _-]?(gad|contr)", re.I)
CALLED_PSIR = re.compile(r"PSIR[\W_]*$", re.I)
# Muscle nulls well before this. A longer inversion time is for early enhancement, or to find a thrombus.
LONG_INVERSION_MS = 480.0
MIN_STACK_SLICES, MAX_VIEWS = 3, 24
# From the cine's slices or, with no cine, from the usual direction of the apex.
SHORT_AXIS_DEGREES, USUAL_AXIS_DEGREES = 20.0, 62.0
# A stack with about as many slices as the largest is as good.
RIVAL_SHARE = 0.75
# A repeat lies within this share of a slice's thickness of it, and another slice beyond that share.
REPEAT_SHARE, ROOM_SHARE, USUAL_THICKNESS_MM = 0.3, 0.7, 8.0


@dataclass(frozen=True, eq=False)
class LateImages:
    """Parallel slices of one contrast, towards the apex."""

    stack: Stack
    is_psir: bool

    @cached_property
    def frames(self) -> list[Frame]:
        return self.stack.frames

    def load(self) -> ImageSeries:
        """Raises Rejection."""
        times = Times(trigger_ms=(tuple(frame.trigger_ms for frame in self.frames),))
        return replace(load_stack(self.stack), times=times)


@dataclass
class LateEnhancement:
    stack: LateImages | None = None
    # The same slices as a PSIR stack.
    magnitude: LateImages | None = None
    # Long-axis images, and short-axis slices that are too few for a stack.
    views: list[LateImages] = field(default_factory=list)
    # By series UID. Each completes "Left out: …".
    left_out: dict[str, str] = field(default_factory=dict)

    @property
    def shown(self) -> list[LateImages]:
        return [each for each in (self.stack, self.magnitude, *self.views) if each]


def find_late_enhancement(inventory: Inventory, cine_normal: np.ndarray | None = None) -> LateEnhancement:
    found, late = LateEnhancement(), []
    for frame in (frame for each in inventory.with_role(AcquisitionRole.LATE_ENHANCEMENT) for frame in each.frames):
        if why := _why_not_late(frame):
            found.left_out[frame.series_uid] = why
        else:
            late.append(frame)
            found.left_out[frame.series_uid] = "other late-enhancement images of the same place were used"
    families = list(_families(late))
    stacks = [each for each in families if len(each.frames) >= MIN_STACK_SLICES and _is_short_axis(each, cine_normal)]
    most = max((len(each.frames) for each in stacks if not _has_long_inversion(each.frames[0])), default=0)

    def merit(each: LateImages) -> tuple[object, ...]:
        is_usual, count = not _has_long_inversion(each.frames[0]), len(each.frames)
        return is_usual, count >= RIVAL_SHARE * most, each.is_psir, count, max(loop.order for loop in each.stack.loops)

    if stack := max(stacks, key=merit, default=None):
        twins = (each for each in stacks if stack.is_psir and not each.is_psir and _lie_alike(each, stack))
        found.stack, found.magnitude = stack, max(twins, key=merit, default=None)
    found.views = [each for each in families if each not in (found.stack, found.magnitude)][:MAX_VIEWS]
    for frame in (frame for each in found.shown for frame in each.frames):
        found.left_out.pop(frame.series_uid, None)
    return found


def _why_not_late(frame: Frame) -> str | None:
    is_called_late = CALLED_LATE.search(frame.label)
    if CALLED_EARLY.search(frame.label) or (_has_long_inversion(frame) and not is_called_late):
        return "its name or its long inversion time marks it as early enhancement"
    if CALLED_OTHER.search(frame.label):
        return "its name says that it is not late enhancement"
    return None


def _has_long_inversion(frame: Frame) -> bool:
    return (frame.signal.inversion_ms or 0) >= LONG_INVERSION_MS


def _families(frames: Sequence[Frame]) -> Iterator[LateImages]:
    """Descriptions are not compared, since each slice may have its own."""
    with_signed = {frame.series_uid for frame in frames if frame.signal.component is Component.REAL}
    by_kind: dict[tuple[bool, object], list[list[Loop]]] = defaultdict(list)
    for loop in sorted((Loop((frame,), (0,), 1, None) for frame in frames), key=lambda loop: loop.order):
        frame = loop.first
        is_named = frame.series_uid not in with_signed and bool(CALLED_PSIR.search(frame.label))
        is_psir = frame.signal.component is Component.REAL or is_named
        alike = by_kind[is_psir, (frame.study_uid, frame.contrast, _has_long_inversion(frame))]
        parallel = (each for each in alike if loop.plane.degrees_from(each[0].plane.normal) <= MAX_TILT_DEGREES)
        if family := next(parallel, None):
            family.append(loop)
        else:
            alike.append([loop])
    for (is_psir, _), families in by_kind.items():
        yield from (LateImages(_one_for_each_slice(family), is_psir) for family in families)


def _one_for_each_slice(loops: Sequence[Loop]) -> Stack:
    """Takes them in the order of scanning. A slice is repeated because it was poor, so the last one counts."""
    normal, by_series = common_plane(loops).normal, defaultdict(list)
    depths = {id(loop): loop.plane.depth_mm(normal) for loop in loops}
    for loop in loops:
        by_series[loop.first.series_uid].append(loop)
    fullest = max(reversed(by_series.values()), key=lambda series: len({round(depths[id(each)]) for each in series}))
    taken: list[Loop] = []
    for loop in [*fullest, *loops] if len(fullest) >= MIN_STACK_SLICES else loops:
        thickness_mm = loop.first.thickness_mm or USUAL_THICKNESS_MM
        apart = [abs(depths[id(each)] - depths[id(loop)]) / thickness_mm for each in taken]
        place = int(np.argmin(apart)) if taken else None
        if place is not None and apart[place] <= REPEAT_SHARE:
            taken[place] = max(taken[place], loop, key=lambda each: each.order)
        # The slices of one series may overlap.
        elif place is None or apart[place] >= ROOM_SHARE or taken[place].first.series_uid == loop.first.series_uid:
            taken.append(loop)
    own_normal = common_plane(taken).normal
    return Stack(tuple(sorted(taken, key=lambda loop: loop.plane.depth_mm(own_normal))), ())


def _is_short_axis(images: LateImages, cine_normal: np.ndarray | None) -> bool:
    if cine_normal is None:
        return images.stack.plane.degrees_from(APEX / np.linalg.norm(APEX)) <= USUAL_AXIS_DEGREES
    return images.stack.plane.degrees_from(cine_normal) <= SHORT_AXIS_DEGREES


def _lie_alike(one: LateImages, other: LateImages) -> bool:
    return len(one.frames) == len(other.frames) and all(
        ours.plane.shape == theirs.plane.shape and np.allclose(ours.plane.origin, theirs.plane.origin, atol=1)
        for ours, theirs in zip(one.frames, other.frames, strict=True)
    )
