"""Sorts a mapping acquisition's frames into slices and breath-holds, and says by their headers what each is."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from dicom_io.study.frames import Frame
from dicom_io.study.mr_signal import Component
from dicom_io.study.plane import Plane
from dicom_io.study.roles import MIN_SAMPLES, inversion_times_ms
from pipeline.errors import Rejection
from pipeline.maps.kinds import Method, Quantity

CALLED_SHMOLLI, CALLED_MOLLI = re.compile(r"sh[ _-]?molli", re.I), re.compile(r"molli", re.I)
CALLED_SATURATION = re.compile(r"sasha|sapphire|smart[ _]?1|saturation", re.I)
CALLED_T2_STAR = re.compile(r"[TR]2[ _]?(star|\*)|T2s(?![a-z])|iron|m[ _]?ffe|m[ef]gre", re.I)
CALLED_T2 = re.compile(r"T2[ _]?(map|prep)|T2p(?![a-z])", re.I)
CALLED_FAT_WATER = re.compile(r"dixon|ideal|lava|vibe|fat[ _/-]?water", re.I)
# The images of one breath-hold follow each other more closely than this.
PAUSE_S = 12.0
MIN_MOLLI_IMAGES, MIN_T2_STAR_ECHOES = 5, 4
# MOLLI has up to three inversions, whose first images lie within this of each other. No heartbeat is so short.
MAX_INVERSIONS, FIRST_IMAGES_MS = 3, 330.0
LONGEST_BEAT_MS = 2000.0
# Its last image comes between these times after its inversion.
LAST_IMAGE_MS = (1300.0, 12_000.0)
# The gradient echoes of a T2* map start sooner and lie closer together than this, and T2 preparations further apart.
ECHO_STEP_MS = 10.0
# Some sequences write a longer preparation for an image that is saturated, or not prepared at all.
LONGEST_PREPARATION_MS = 300.0


@dataclass(frozen=True)
class Shot:
    """The frames of one slice in one breath-hold: a scanner's map, or the images to fit one to."""

    frames: tuple[Frame, ...]
    description: str

    @property
    def first(self) -> Frame:
        return self.frames[0]

    @property
    def is_map(self) -> bool:
        """Some scanners give the images the map's type or name."""
        signal = self.first.signal
        return bool(signal.quantity or signal.scale.unit) and len(set(_times_ms(self.frames))) < MIN_SAMPLES

    @cached_property
    def rank(self) -> tuple[bool, bool, bool, bool]:
        """Of the series of one acquisition, the highest is used."""
        signal = self.first.signal
        return self.is_map, signal.motion_corrected, signal.component is Component.MAGNITUDE, not self.first.uncorrected

    @property
    def span_s(self) -> tuple[float, float] | None:
        known = [frame.acquired_s for frame in self.frames if frame.acquired_s is not None]
        return (min(known), max(known)) if known else None


def same_plane(one: Plane, other: Plane) -> bool:
    is_near = one.shape == other.shape and math.dist(one.origin, other.origin) < 0.5
    return is_near and math.dist((*one.orientation, *one.pixel_mm), (*other.orientation, *other.pixel_mm)) < 0.01


def by_plane(frames: Sequence[Frame]) -> list[list[Frame]]:
    planes: list[list[Frame]] = []
    for frame in frames:
        # The frames of one slice mostly come together, so the search starts from the last.
        if here := next((each for each in reversed(planes) if same_plane(each[0].plane, frame.plane)), None):
            here.append(frame)
        else:
            planes.append([frame])
    return planes


def breath_holds(here: Sequence[Frame]) -> Iterator[tuple[Frame, ...]]:
    """Of the frames of one plane. A pause splits them, unless it only lies between the times of one slow curve."""
    ordered = sorted(here, key=lambda frame: (frame.acquired_s or 0, frame.instance_number or 0, frame.index))
    times = _times_ms(ordered)
    cuts = [
        place
        for place, (before, after) in enumerate(pairwise(ordered), 1)
        if (after.acquired_s or 0) - (before.acquired_s or 0) > PAUSE_S
    ]
    is_repeated = not times or len(set(times)) < len(times) or all(b - a >= MIN_SAMPLES for a, b in _runs(cuts, times))
    for start, end in _runs(cuts if is_repeated else [], ordered):
        yield tuple(ordered[start:end])


def _runs(cuts: Sequence[int], of: Sequence[object]) -> Iterator[tuple[int, int]]:
    return pairwise([0, *cuts, len(of)])


def _times_ms(frames: Sequence[Frame]) -> list[float]:
    """The inversion times if those vary, and else the echo times. Empty if a frame has none."""
    if frames[0].signal.inversion_recovery and (inversions := inversion_times_ms(frames)):
        return inversions
    echoes = [frame.signal.echo_ms for frame in frames if frame.signal.echo_ms is not None]
    return echoes if len(echoes) == len(frames) else []


def quantity_of(shot: Shot) -> Quantity:
    """Of a scanner's map. Raises Rejection."""
    quantity = shot.first.signal.quantity
    if quantity is None:
        raise Rejection("It is a map in milliseconds, and its header does not say of what.")
    if quantity is Quantity.ECV:
        raise Rejection("It is an ECV map, and the haematocrit that the scanner assumed for it is not known.")
    # Philips gives the map of a gradient-echo sequence the type of a T2 map.
    is_star = CALLED_T2_STAR.search(shot.description) and not shot.first.signal.spin_echo
    return Quantity.T2_STAR if quantity is Quantity.T2 and is_star else quantity


def method_called(shot: Shot) -> Method | None:
    """Of a scanner's map whose images did not come."""
    if CALLED_SHMOLLI.search(shot.description):
        return Method.SHMOLLI
    return Method.MOLLI if CALLED_MOLLI.search(shot.description) else None


def sampling_of(shot: Shot) -> tuple[Method, list[tuple[float, Frame]]]:
    """Of the images that a map is fitted to, which come in the order of their times. Raises Rejection."""
    frames, signal, times = shot.frames, shot.first.signal, _times_ms(shot.frames)
    if signal.component not in (Component.MAGNITUDE, Component.REAL):
        raise Rejection(f"It holds {signal.component} images, and a map is fitted to the magnitude.")
    # Siemens XA's classic export makes a series of each echo. The receiver is set anew only between breath-holds.
    span = shot.span_s
    if len({frame.series_uid for frame in frames}) > 1 and not (span and span[1] - span[0] <= 2 * PAUSE_S):
        raise Rejection("Its times were acquired in a series each, whose brightness cannot be compared in one fit.")
    if len(set(times)) < MIN_SAMPLES:
        raise Rejection(f"This slice has images at fewer than {MIN_SAMPLES} times, and so cannot be fitted.")
    if len(times) >= 2 * len(set(times)):
        raise Rejection("It holds every time twice at one position, and nothing tells the two acquisitions apart.")
    timed = sorted(zip(times, frames, strict=True), key=lambda pair: pair[0])
    if signal.inversion_recovery and inversion_times_ms(frames):
        return _by_inversions(shot, sorted(times)), timed
    if signal.component is Component.REAL:
        raise Rejection("It holds real images, and a decay is fitted to the magnitude.")
    return _by_echoes(shot, sorted(set(times))), timed


def _by_inversions(shot: Shot, times: Sequence[float]) -> Method:
    """The Look-Locker correction would ruin any other kind of recovery, so MOLLI has to be recognised."""
    signal = shot.first.signal
    if CALLED_SATURATION.search(shot.description):
        raise Rejection("It is saturation recovery, of which only the scanner's own map is read.")
    if signal.spin_echo or (signal.repetition_ms or 0) > times[-1]:
        raise Rejection("It is plain inversion recovery, and only MOLLI is fitted.")
    if len(times) < MIN_MOLLI_IMAGES:
        raise Rejection(f"It has {len(times)} inversion times, and MOLLI needs {MIN_MOLLI_IMAGES}.")
    lengths, is_regular = _trains(times)
    is_possible = LAST_IMAGE_MS[0] < times[-1] < LAST_IMAGE_MS[1] and len(lengths) <= MAX_INVERSIONS
    # Its name speaks for one whose beats were irregular.
    if not (is_possible and (is_regular or CALLED_MOLLI.search(shot.description))):
        raise Rejection("Its inversion times are not a heartbeat apart, as MOLLI's are, and only MOLLI is fitted.")
    # ShMOLLI inverts again before the tissue has recovered. Its first inversion alone is an ordinary MOLLI.
    is_shortened = CALLED_SHMOLLI.search(shot.description) or max(lengths[1:], default=0) == 1
    return Method.SHMOLLI if len(lengths) > 1 and is_shortened else Method.MOLLI


def _trains(times: Sequence[float]) -> tuple[list[int], bool]:
    """How many images follow each inversion, the most first, and whether they follow it beat by beat."""
    ends = [time for time in times if time < times[0] + FIRST_IMAGES_MS]
    lengths, later = [1] * len(ends), times[len(ends) :]
    beat = later[0] - times[0] if later else 0
    is_regular = 0 < beat < LONGEST_BEAT_MS
    for time in later:
        train = int(np.abs(np.add(ends, beat - time)).argmin())
        is_regular &= 0.6 < (time - ends[train]) / beat < 1.5
        ends[train] = time
        lengths[train] += 1
    return sorted(lengths, reverse=True), is_regular


def _by_echoes(shot: Shot, times: Sequence[float]) -> Method:
    signal, name, steps = shot.first.signal, shot.description, np.diff(times)
    is_star = CALLED_T2_STAR.search(name)
    if signal.spin_echo and not signal.t2_prepared and times[0] > 0 and not is_star:
        return Method.SPIN_ECHO
    is_spread = np.median(steps) >= ECHO_STEP_MS
    if any(frame.signal.t2_prepared for frame in shot.frames) or (
        is_spread and not is_star and (times[0] == 0 or CALLED_T2.search(name))
    ):
        if times[-1] > LONGEST_PREPARATION_MS:
            raise Rejection(f"One of its T2 preparations is given as {times[-1]:g} ms, whose meaning is not known.")
        return Method.T2_PREPARED
    if CALLED_FAT_WATER.search(name):
        raise Rejection("Its echoes separate fat from water, and do not make a T2* map.")
    if (signal.gradient_echo or is_star) and not (signal.spin_echo or is_spread) and 0 < times[0] < ECHO_STEP_MS:
        if len(times) < MIN_T2_STAR_ECHOES:
            raise Rejection(f"It has {len(times)} echoes, and a T2* map needs {MIN_T2_STAR_ECHOES}.")
        return Method.GRADIENT_ECHO
    raise Rejection("Its header does not say whether its echoes decay with T2 or with T2*.")
