"""Finds a study's phase-contrast cines, and pairs each one's velocity with its magnitude. It reads no pixels."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dicom_io.study.copies import without_copies
from dicom_io.study.frames import Frame
from dicom_io.study.inventory import Inventory
from dicom_io.study.loops import SAME_POSITION_MM, Loop, find_loops, parallel
from dicom_io.study.mr_signal import Component
from dicom_io.study.roles import AcquisitionRole
from pipeline.imaging.series import MIN_SLICES

MOST_PLANES = 16
SAME_TRIGGER_MS = 2.0
IN_PLANE = "its velocity is encoded within the plane, and only flow through a plane is measured"
VOLUME = "it is 4D flow or a stack of flow planes, and only single planes are measured"


@dataclass(frozen=True)
class FlowCine:
    velocity: Loop
    # The likeliest first. Without a VENC, only the pixels tell a magnitude from a complex difference.
    magnitudes: tuple[Loop, ...]
    # Whatever was reconstructed with it, magnitudes included.
    frames: tuple[Frame, ...]


@dataclass(frozen=True)
class PassedOver:
    frames: tuple[Frame, ...]
    # Completes "… was not measured, because …".
    why: str
    # A reader would expect it to have been measured.
    is_fault: bool = False


@dataclass(frozen=True)
class FlowCines:
    inventory: Inventory
    # In the order of scanning.
    cines: list[FlowCine]
    passed_over: list[PassedOver]


def flow_cines(inventory: Inventory) -> FlowCines:
    groups = [group for each in inventory.acquisitions if each.role in _MAY_HOLD_FLOW for group in _alike(each.frames)]
    velocities, passed_over = [], []
    for frames in (group for group in groups if _is_velocity(group[0])):
        loops, passed = _velocity_loops(frames)
        velocities += loops
        # Without a word of flow in its header it may be any sequence's phase.
        passed_over += passed if frames[0].signal.phase_contrast else []
    if not velocities:
        return FlowCines(inventory, [], passed_over)
    velocities, copies = without_copies(_one_direction(velocities, passed_over))
    passed_over += [PassedOver(loop.frames, why) for loop, why in copies]
    others = [loop for group in groups if not _is_velocity(group[0]) for loop in find_loops(group)[0]]
    for stack in (each.stack for each in inventory.with_role(AcquisitionRole.SINGLE_PLANE) if each.stack):
        others += [*stack.loops, *(loop for loop, _ in stack.passed_over)]
    cines = []
    for velocity in sorted(velocities, key=lambda loop: loop.order):
        beside = _beside(velocity, velocities, others)
        if magnitudes := tuple(loop for loop in beside if loop.first.signal.component is Component.MAGNITUDE):
            cines.append(FlowCine(velocity, magnitudes, tuple(f for loop in (velocity, *beside) for f in loop.frames)))
        elif velocity.first.signal.phase_contrast:
            passed_over.append(PassedOver(velocity.frames, "its magnitude images are missing", is_fault=True))
    too_many = f"the study has over {MOST_PLANES} flow planes, and only the last {MOST_PLANES} are measured"
    passed_over += [PassedOver(each.velocity.frames, too_many, is_fault=True) for each in cines[:-MOST_PLANES]]
    return FlowCines(inventory, cines[-MOST_PLANES:], passed_over)


_MAY_HOLD_FLOW = (AcquisitionRole.FLOW, AcquisitionRole.OTHER)


def _alike(frames: Iterable[Frame]) -> list[list[Frame]]:
    groups = defaultdict(list)
    for frame in frames:
        if not (frame.fault or frame.signal.quantity) and (frame.signal.venc or not frame.signal.inversion_recovery):
            groups[frame.signal.component, frame.signal.venc].append(frame)
    return list(groups.values())


def _is_velocity(frame: Frame) -> bool:
    signal = frame.signal
    return signal.component is Component.PHASE or (signal.component is Component.REAL and signal.scale.unit == "cm/s")


def _velocity_loops(frames: list[Frame]) -> tuple[list[Loop], list[PassedOver]]:
    venc = frames[0].signal.venc
    by_orientation = Counter(plane.orientation for plane in {frame.plane for frame in frames})
    if len({frame.series_uid for frame in frames}) == 1 and max(by_orientation.values()) >= MIN_SLICES:
        return [], [PassedOver(tuple(frames), VOLUME)]
    if venc and venc.through_plane is False:
        return [], [PassedOver(tuple(frames), IN_PLANE)]
    loops, remnants = find_loops(frames)
    # One frame is a scout for the VENC.
    return loops, [PassedOver(each.frames, each.why, is_fault=len(each.frames) > 2) for each in remnants]


def _one_direction(loops: Sequence[Loop], passed_over: list[PassedOver]) -> list[Loop]:
    """Of several directions that are encoded at once, the axis nearest the normal is through the plane."""

    def is_through(loop: Loop) -> bool:
        venc = loop.first.signal.venc
        return bool(venc and (venc.through_plane or venc.axis == np.abs(loop.plane.normal).argmax()))

    kept = []
    for loop in loops:
        if not is_through(loop) and any(is_through(other) and _same_beats(loop, other) for other in loops):
            passed_over.append(PassedOver(loop.frames, IN_PLANE))
        else:
            kept.append(loop)
    return kept


def _same_beats(one: Loop, other: Loop) -> bool:
    if one.plane.shape != other.plane.shape or not parallel(one.plane, other.plane):
        return False
    if np.linalg.norm(np.subtract(one.plane.origin, other.plane.origin)) > SAME_POSITION_MM:
        return False
    return one.first.uncorrected == other.first.uncorrected and 2 * len([*pairs_of(one, other)]) > 1.3 * len(one.frames)


def pairs_of(one: Loop, other: Loop) -> Iterator[tuple[Frame, Frame]]:
    """The frames of each moment that both have."""
    triggers = np.array([frame.trigger for frame in other.frames])
    for frame in one.frames:
        nearest = other.frames[int(np.abs(triggers - frame.trigger).argmin())]
        if abs(nearest.trigger - frame.trigger) <= (SAME_TRIGGER_MS if one.interval_ms else 0):
            yield frame, nearest


def _beside(velocity: Loop, velocities: Sequence[Loop], others: Sequence[Loop]) -> list[Loop]:
    """A repeat may have the very same trigger times, so each image goes with the velocity written next to it."""
    rivals = [loop for loop in velocities if _same_beats(velocity, loop)]
    here = sorted([*rivals, *(loop for loop in others if _same_beats(velocity, loop))], key=lambda loop: loop.order)
    if here[0] in rivals:
        here.reverse()
    own: list[Loop] = []
    for loop in here[: here.index(velocity)]:
        own = [] if loop in rivals else [*own, loop]
    # Where the order says nothing, only a lone velocity can be sure of what lies after it.
    after = here[here.index(velocity) + 1 :] if len(rivals) == 1 else []
    return sorted([*own, *after], key=lambda loop: (loop.first.contrast.derived, loop.order))
