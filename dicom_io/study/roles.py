"""What an acquisition is for, as far as its headers can tell."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import StrEnum

from dicom_io.study.frames import Frame
from dicom_io.study.mr_signal import Component
from pipeline.imaging.series import MIN_PHASES

CALLED_LATE = re.compile(r"(?<![a-z])(LGE|MDE|PSIR)(?![a-z])|(late|delayed)[ _]?(gad|enh)", re.I)
CALLED_SCOUT = re.compile(r"TI[ _]?scout|look[ _-]?locker", re.I)
# A relaxation time is fitted to at least this many images, whose times span at least these ratios.
MIN_SAMPLES, INVERSION_RATIO, ECHO_RATIO = 3, 3.0, 1.5
# A scout's inversion times lie within one heartbeat. A T1 map's reach over several, with at most so many images.
SCOUT_MS, MAX_INVERSIONS = 1500.0, 17


class AcquisitionRole(StrEnum):
    # Frames through the heartbeat. The inventory makes one of the next two of them, if they are enough.
    CINE = "cine"
    # Parallel cines. Only the anatomy can confirm that they are short-axis ones.
    STACK = "cine stack"
    # A cine of too few slices for a stack, as the two-, three- and four-chamber views are.
    SINGLE_PLANE = "single-plane cine"
    FLOW = "flow"
    LATE_ENHANCEMENT = "late enhancement"
    # The images by which the inversion time of late enhancement is chosen.
    TI_SCOUT = "TI scout"
    # A map that the scanner made, or the images that one is fitted to.
    MAP = "map"
    ANGIOGRAM = "angiogram"
    # A picture of an angiogram, or of its dose sheet, without the attributes of a run.
    CAPTURED_ANGIOGRAM = "captured angiogram"
    OWN_RESULT = "earlier result"
    SEG = "segmentation"
    OTHER = "other"


def acquired_together(frames: Iterable[Frame]) -> list[list[Frame]]:
    """The groups that `role_of` judges. A series may hold several, and one may be a series for each slice or time."""
    by_series = defaultdict(list)
    for frame in frames:
        by_series[frame.series_uid, _kind(frame)].append(frame)
    groups: dict[object, list[Frame]] = defaultdict(list)
    for (series_uid, kind), alike in by_series.items():
        first = alike[0]
        may_be_spread = not first.signal.quantity and len({frame.plane for frame in alike}) == len(alike)
        groups[(first.study_uid, first.label, first.contrast) if may_be_spread else series_uid, kind] += alike
    return list(groups.values())


def _kind(frame: Frame) -> tuple[object, ...]:
    signal = frame.signal
    if signal.phase_contrast:
        # The magnitude and the velocity belong together, and only the second may state the VENC.
        return (frame.fault,)
    shows = signal.component, signal.quantity, signal.beside_a_map
    return frame.fault, frame.untimed, frame.tagged, *shows, signal.inversion_recovery


def role_of(frames: Sequence[Frame]) -> AcquisitionRole:
    """Of frames that were acquired together. Those with a fault have none but OTHER."""
    first, signal = frames[0], frames[0].signal
    if first.fault or signal.beside_a_map:
        return AcquisitionRole.OTHER
    if signal.phase_contrast:
        # Signed inversion recovery and a T1 sequence's phase look like velocities, so nothing but a VENC counts.
        return AcquisitionRole.FLOW if any(frame.signal.venc for frame in frames) else AcquisitionRole.OTHER
    if signal.quantity or signal.scale.unit == "ms":
        return AcquisitionRole.MAP
    if role := _role_by_preparation(at_fullest_position(frames)):
        return role
    is_cine = signal.component is Component.MAGNITUDE and not first.tagged and not first.untimed
    return AcquisitionRole.CINE if is_cine else AcquisitionRole.OTHER


def _role_by_preparation(here: Sequence[Frame]) -> AcquisitionRole | None:
    """From the frames of one position."""
    first, signal, triggers = here[0], here[0].signal, {frame.trigger for frame in here}
    inversions = inversion_times_ms(here) if signal.inversion_recovery else []
    if _sample_a_curve(inversions, INVERSION_RATIO):
        is_scout = len(set(inversions)) >= MIN_PHASES and max(inversions) < SCOUT_MS
        return AcquisitionRole.TI_SCOUT if is_scout else AcquisitionRole.MAP
    if signal.inversion_recovery and len(triggers) >= MIN_PHASES and CALLED_SCOUT.search(first.label):
        return AcquisitionRole.TI_SCOUT
    echoes = [frame.signal.echo_ms for frame in here if frame.signal.echo_ms is not None]
    if _sample_a_curve(echoes, ECHO_RATIO) and len(triggers) <= len(set(echoes)):
        return AcquisitionRole.MAP
    # A position may be repeated with a better inversion time. Black-blood images are inverted spin echoes.
    is_still = len(here) < MIN_PHASES and (first.declared_phases or 0) <= 1
    is_inverted = signal.inversion_recovery and not signal.spin_echo
    if is_still and signal.component in (Component.MAGNITUDE, Component.REAL):
        return AcquisitionRole.LATE_ENHANCEMENT if is_inverted or CALLED_LATE.search(first.label) else None
    return None


def at_fullest_position(frames: Sequence[Frame]) -> list[Frame]:
    by_position = defaultdict(list)
    for frame in frames:
        by_position[tuple(map(round, frame.plane.origin))].append(frame)
    return max(by_position.values(), key=len)


def inversion_times_ms(frames: Sequence[Frame]) -> list[float]:
    """Of the frames of one position: from the first place in their headers that varies. Empty if none does."""
    triggers = [frame.trigger_ms or 0 for frame in frames]
    # A cine's trigger times vary too, within one beat, and a perfusion series' over dozens.
    by_trigger = [triggers] if len(frames) <= MAX_INVERSIONS and max(triggers) > SCOUT_MS else []
    for stated in (*zip(*(frame.signal.inversions_ms for frame in frames), strict=True), *by_trigger):
        if all(stated) and len(set(stated)) > 1:
            return list(stated)
    return []


def _sample_a_curve(times_ms: Sequence[float], ratio: float) -> bool:
    return len(set(times_ms)) >= MIN_SAMPLES and max(times_ms) >= ratio * min(times_ms)


def why_no_cine(role: AcquisitionRole, frame: Frame) -> str:
    """Completes "Left out because …"."""
    signal = frame.signal
    if role is AcquisitionRole.MAP:
        is_map = signal.quantity or signal.scale.unit
        return "it is a parametric map" if is_map else "it holds the images that a parametric map is fitted to"
    if role is AcquisitionRole.FLOW:
        return "it is a flow measurement"
    if role is not AcquisitionRole.OTHER:
        return "it is a TI scout" if role is AcquisitionRole.TI_SCOUT else "it is late enhancement"
    if signal.phase_contrast:
        return frame.fault or "it is a flow measurement whose headers give no velocity encoding (VENC)"
    if signal.beside_a_map:
        return frame.fault or "it holds a parameter or the error of a map's fit, and not the map"
    if signal.component is not Component.MAGNITUDE:
        return frame.fault or f"it holds {signal.component} images, not magnitude images"
    return "it is tagged" if frame.tagged else frame.fault or frame.untimed or ""


def might_be_cine(frame: Frame) -> bool:
    """Whether only a flaw in its header keeps it out of a stack."""
    signal = frame.signal
    is_other = signal.phase_contrast or signal.quantity or signal.beside_a_map or frame.tagged
    return signal.component is Component.MAGNITUDE and not is_other
