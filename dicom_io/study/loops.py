"""Groups frames into loops: one breath-hold's pass through the cardiac cycle, at one position."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median

import numpy as np

from dicom_io.study.breath_holds import BreathHold, breath_holds, usual_step
from dicom_io.study.frames import Frame
from dicom_io.study.plane import Plane
from pipeline.imaging.series import MIN_PHASES

SAME_POSITION_MM = 1.0
SAME_ANGLE_COSINE = np.cos(np.radians(2))
LONGEST_BEAT_MS = 2400.0
# A loop that lacks more of its phases than this is not used at all.
MIN_PRESENT_SHARE = 2 / 3
# Two accounts of one beat's length agree within this factor.
SAME_BEAT = 1.3


@dataclass(frozen=True)
class Loop:
    frames: tuple[Frame, ...]  # in trigger order
    # Each frame's phase among the `phases` that the scanner made.
    slots: tuple[int, ...]
    phases: int
    interval_ms: float | None
    # Its trigger times run in seconds, percent or some other unit, and so give only the order.
    odd_units: bool = False
    # Pairs of one of `frames` and another frame that the headers cannot tell from it.
    twins: tuple[tuple[Frame, Frame], ...] = ()
    # It was picked from the frames of two breath-holds that carry the same numbers.
    guessed: bool = False
    # How many of its frames had to be taken out because their pixels could not be read.
    undecoded: int = 0

    @property
    def first(self) -> Frame:
        return self.frames[0]

    @property
    def plane(self) -> Plane:
        return self.first.plane

    @property
    def missing(self) -> int:
        return self.phases - len(self.frames)

    @property
    def shortfall(self) -> str | None:
        """Why too little of it is there to be used."""
        if len(self.frames) >= MIN_PRESENT_SHARE * self.phases:
            return None
        return f"only {len(self.frames)} of a slice's {self.phases} phases are there, and a cine needs the whole beat"

    @property
    def stated_beat_ms(self) -> float | None:
        first = self.first
        return first.beat_ms or (first.heart_rate_bpm and 60000 / first.heart_rate_bpm)

    @property
    def beat_ms(self) -> float | None:
        return self.first.beat_ms or (self.interval_ms and self.interval_ms * self.phases)

    @cached_property
    def order(self) -> tuple[float, int, int, str]:
        """When it was acquired: by time, or else by series number."""
        first = self.first
        return first.acquired_s or 0, first.series_number or 0, first.instance_number or 0, first.sop_uid

    def frame_at(self, slot: float) -> Frame:
        distance = np.abs(np.array(self.slots) - slot)
        return self.frames[int(np.minimum(distance, self.phases - distance).argmin())]


@dataclass(frozen=True)
class Remnant:
    """Frames at one position that make no loop."""

    frames: tuple[Frame, ...]
    why: str
    # More of the loop may still arrive.
    unfinished: bool = False


def find_loops(frames: list[Frame]) -> tuple[list[Loop], list[Remnant]]:
    found = [
        _loop(each) for at_position in _by_position(frames) for each in breath_holds(_ordered_in_time(at_position))
    ]
    return [each for each in found if isinstance(each, Loop)], [each for each in found if isinstance(each, Remnant)]


def holds_one_phase(frames: list[Frame]) -> bool:
    """Whether a series has a single frame at each of its positions."""
    # The first test is quick, and the second allows for positions that differ in their last digits.
    return len({frame.plane for frame in frames}) == len(frames) == len(_by_position(frames))


def parallel(one: Plane, other: Plane) -> bool:
    return bool(abs(one.normal @ other.normal) >= SAME_ANGLE_COSINE)


def _by_position(frames: list[Frame]) -> list[list[Frame]]:
    def kind(frame: Frame) -> tuple[object, ...]:
        return frame.contrast, frame.uncorrected, frame.plane.shape

    exact = defaultdict(list)
    for frame in frames:
        exact[kind(frame), frame.plane].append(frame)
    groups: list[list[Frame]] = []
    normals, origins = np.empty((len(exact), 3)), np.empty((len(exact), 3))
    for (own_kind, plane), alike in exact.items():
        normal, count = plane.normal, len(groups)
        near = (np.abs(normals[:count] @ normal) >= SAME_ANGLE_COSINE) & (
            np.linalg.norm(origins[:count] - plane.origin, axis=1) < SAME_POSITION_MM
        )
        if match := next((groups[n] for n in np.flatnonzero(near) if kind(groups[n][0]) == own_kind), None):
            match += alike
        else:
            normals[count], origins[count] = normal, plane.origin
            groups.append(alike)
    return groups


def _ordered_in_time(frames: list[Frame]) -> list[Frame]:
    """Some writers give every phase one trigger time, or only some phases any, and count the temporal position."""
    timed = {frame.trigger for frame in frames if frame.trigger_in_ms}
    positions = {frame.temporal_position for frame in frames}
    if None in positions or len(positions) <= 2 or (len(timed) > 1 and all(frame.trigger_in_ms for frame in frames)):
        return frames
    return [replace(frame, trigger_ms=None) for frame in frames]


def _loop(breath_hold: BreathHold) -> Loop | Remnant:
    frames = tuple(sorted(breath_hold.frames, key=lambda frame: frame.trigger))
    first = frames[0]
    triggers = np.array([frame.trigger for frame in frames])
    declared = first.declared_phases or 0
    if len(frames) < 3 or triggers[0] == triggers[-1]:
        return Remnant(frames, "it has too few phases at each position to be a cine", declared >= MIN_PHASES)
    steps, step = np.diff(triggers), usual_step(triggers)
    # No heart beats in 100 ms, and no cine shows so little of a beat in such fine steps.
    odd_units = bool(first.trigger_in_ms and triggers[-1] <= 100 and step <= 100 / MIN_PHASES)
    in_ms = first.trigger_in_ms and not odd_units
    beat_ms = _likelier_beat(first, triggers[-1] + step) if in_ms else None
    if in_ms and np.ptp(triggers) > (1.5 * beat_ms if beat_ms else LONGEST_BEAT_MS):
        return Remnant(frames, "it spans several heartbeats, as a perfusion or real-time series does")
    if steps.min() <= 0.3 * median(steps):
        return Remnant(frames, "its trigger times repeat at one position, so its phases cannot be put in order")
    slots = np.concatenate([[0], np.cumsum(np.maximum(np.floor(steps / step + 0.3), 1))]).astype(int)
    phases = int(slots[-1]) + 1
    # Fewer frames than declared are a whole loop still, if they are spread over the whole beat.
    spans_beat = beat_ms and abs(phases * step / beat_ms - 1) < 0.5 / phases
    if declared > phases and not spans_beat:
        # Times count from 0, and temporal positions from 1.
        late = int(triggers[0] / step + 0.25) if first.trigger_in_ms else max(round(triggers[0] / step) - 1, 0)
        slots, phases = slots + min(max(late, 0), declared - phases), declared
    elif beat_ms and phases * step < 0.7 * beat_ms:
        # Prospective gating leaves out the end of the beat, but never this much of it.
        phases = round(beat_ms / step)
    interval = float(np.ptp(triggers) / (slots[-1] - slots[0])) if in_ms else None
    loop = Loop(frames, tuple(map(int, slots)), phases, interval, odd_units, breath_hold.twins, breath_hold.guessed)
    if loop.shortfall:
        return Remnant(frames, loop.shortfall, unfinished=True)
    if phases < MIN_PHASES:
        return Remnant(frames, f"it has {phases} phases, and at least {MIN_PHASES} are needed")
    return loop


def _likelier_beat(frame: Frame, span_ms: float) -> float | None:
    """The nominal interval, unless the trigger times contradict it and bear the heart rate out."""
    if frame.beat_ms and frame.heart_rate_bpm and not same_beat(frame.beat_ms, span_ms):
        by_rate = 60000 / frame.heart_rate_bpm
        if same_beat(by_rate, span_ms) and not same_beat(by_rate, frame.beat_ms):
            return by_rate
    return frame.beat_ms


def same_beat(one_ms: float, other_ms: float) -> bool:
    return one_ms < SAME_BEAT * other_ms and other_ms < SAME_BEAT * one_ms
