"""One description for each MR frame, whether it came as a classic image or inside an enhanced object.

It says what the header says. What the frame is for is decided afterwards, in `roles.py`.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from pydicom import Dataset, uid

from dicom_io import values
from dicom_io.study.files import compression_fault, pixel_size_fault, shows_negative
from dicom_io.study.functional_groups import flattened
from dicom_io.study.mr_signal import Scale, Signal, signal_of
from dicom_io.study.plane import NOWHERE, Plane, plane_of

STRESS = re.compile(r"stress|dobut|adenos|exercise", re.I)
TAGGED = re.compile(r"tag|grid|spamm", re.I)
# How Siemens names the copy without distortion correction, and the copy that its own analysis makes.
UNCORRECTED = re.compile(r"_ND$")
INLINE_COPY = re.compile(r"inline_?VF", re.I)
MAX_THICKNESS_MM = 30.0


@dataclass(frozen=True)
class Contrast:
    """How a cine was made. Frames that differ in this are never put in one stack."""

    derived: bool
    stress: bool
    called_tagged: bool
    sequence: str


@dataclass(frozen=True)
class Frame:
    path: Path
    index: int
    sop_class: str
    sop_uid: str
    study_uid: str
    series_uid: str
    series_number: int | None
    # The series' description without its digits, which count slices or phases.
    label: str
    instance_number: int | None
    # Why nothing can be measured on it. It completes "Left out because …".
    fault: str | None

    plane: Plane
    thickness_mm: float | None
    frame_of_reference: str
    # Not corrected for the distortion of the gradients.
    uncorrected: bool
    inline_copy: bool

    # After the R wave.
    trigger_ms: float | None
    temporal_position: float | None
    # Why it has neither.
    untimed: str | None
    acquired_s: float | None
    declared_phases: int | None
    beat_ms: float | None
    heart_rate_bpm: float | None

    contrast: Contrast
    tagged: bool
    # Its component, VENC, inversion and echo time, and unit.
    signal: Signal
    # To the brightness that a viewer shows.
    rescale: Scale
    inverted: bool
    # The lowest and the highest stored value that stands for no measurement.
    padding: tuple[int, int] | None

    @property
    def trigger(self) -> float:
        """Puts the frames of a beat in order, in whatever unit there is."""
        return (self.temporal_position or 0) if self.trigger_ms is None else self.trigger_ms

    @property
    def trigger_in_ms(self) -> bool:
        return self.trigger_ms is not None


def frames_of(path: Path, header: Dataset) -> list[Frame]:
    """Of an MR image. An object that is at fault as a whole gives one frame, which says why."""
    fault = pixel_size_fault(header) or compression_fault(header)
    photometric = values.text(header, "PhotometricInterpretation")
    if not photometric.startswith("MONOCHROME") and not (photometric == "PALETTE COLOR" and _is_map(path, header)):
        fault = fault or "it is not a greyscale image"
    per_frame = values.value(header, "PerFrameFunctionalGroupsSequence")
    if fault or not per_frame or values.text(header, "SOPClassUID") == uid.MRImageStorage:
        return [_frame(path, 0, header, fault)]
    if len(per_frame) != values.integer(header, "NumberOfFrames"):
        return [_frame(path, 0, header, "its frame descriptions do not match its number of frames")]
    shared = flattened(header, *(values.value(header, "SharedFunctionalGroupsSequence") or []))
    return [_frame(path, index, flattened(shared, groups), None) for index, groups in enumerate(per_frame)]


def _is_map(path: Path, header: Dataset) -> bool:
    """A palette colours a map's values and leaves them as they are."""
    return _frame(path, 0, header, None).signal.quantity is not None


def _frame(path: Path, index: int, header: Dataset, fault: str | None) -> Frame:
    kinds = [part.upper() for part in values.texts(header, "FrameType") or values.texts(header, "ImageType")]
    sequence = values.text(header, "SequenceName") or values.text(header, "PulseSequenceName")
    sop_class, description = values.text(header, "SOPClassUID"), values.text(header, "SeriesDescription")
    plane, fault = (NOWHERE, fault) if fault else plane_of(header)
    if sop_class == uid.MRImageStorage:
        trigger = values.first_number(header, "TriggerTime", "NominalCardiacTriggerDelayTime")
    else:
        trigger = values.first_number(header, "NominalCardiacTriggerDelayTime", "TriggerTime")
    position, untimed = values.first_number(header, "TemporalPositionIndex", "TemporalPositionIdentifier"), None
    if trigger is None and position is None:
        untimed = values.why_unread(header, "TriggerTime") or "its images have no trigger times"
    beat_ms = values.first_number(header, "NominalInterval", "RRIntervalTimeNominal")
    heart_rate = values.number(header, "HeartRate")
    # Some converters give the thickness the sign of the direction in which the slices run.
    thickness_mm = abs(values.number(header, "SliceThickness") or 0)
    rescale = Scale(values.number(header, "RescaleSlope") or 1.0, values.number(header, "RescaleIntercept") or 0.0)
    return Frame(
        path=path,
        index=index,
        sop_class=sop_class,
        sop_uid=values.text(header, "SOPInstanceUID"),
        study_uid=values.text(header, "StudyInstanceUID"),
        series_uid=values.text(header, "SeriesInstanceUID"),
        series_number=values.integer(header, "SeriesNumber"),
        label=re.sub(r"\d", "", description),
        instance_number=values.integer(header, "InstanceNumber"),
        fault=fault,
        plane=plane,
        thickness_mm=thickness_mm if 0 < thickness_mm <= MAX_THICKNESS_MM else None,
        frame_of_reference=values.text(header, "FrameOfReferenceUID"),
        uncorrected=("ND" in kinds or bool(UNCORRECTED.search(description))) and not {"DIS2D", "DIS3D"} & {*kinds},
        inline_copy=bool(INLINE_COPY.search(description)),
        trigger_ms=trigger,
        temporal_position=position,
        untimed=untimed,
        acquired_s=_acquired(header),
        declared_phases=values.integer(header, "CardiacNumberOfImages"),
        beat_ms=beat_ms if beat_ms and 240 <= beat_ms <= 2400 else None,
        heart_rate_bpm=heart_rate if heart_rate and 25 <= heart_rate <= 250 else None,
        contrast=Contrast(
            derived=kinds[:1] == ["DERIVED"],
            stress=bool(STRESS.search(description)),
            called_tagged=bool(TAGGED.search(description)),
            # The digits count k-space lines per beat, which follow the heart rate from slice to slice.
            sequence=values.text(header, "ScanningSequence") + re.sub(r"\d", "", sequence),
        ),
        tagged=values.text(header, "Tagging") in ("GRID", "LINE"),
        signal=signal_of(header, kinds, sequence, description, rescale),
        rescale=rescale,
        inverted=shows_negative(header),
        padding=_padding(header),
    )


def _padding(header: Dataset) -> tuple[int, int] | None:
    """PS3.3 C.7.5.1.1.2. Writers mix up the signed and the unsigned form, so the value is read as a pixel is."""
    if (first := values.integer(header, "PixelPaddingValue")) is None:
        return None
    last = values.integer(header, "PixelPaddingRangeLimit")
    levels = 2 ** min(max(values.integer(header, "BitsStored") or 16, 1), 32)
    lowest = -levels // 2 if values.integer(header, "PixelRepresentation") else 0
    low, high = sorted((value - lowest) % levels + lowest for value in (first, first if last is None else last))
    return low, high


def _acquired(header: Dataset) -> float | None:
    stamp = values.text(header, "FrameAcquisitionDateTime")
    if not stamp and (time := values.text(header, "AcquisitionTime")):
        day = values.text(header, "AcquisitionDate")
    else:
        stamp = re.split(r"[+-]", stamp or values.text(header, "AcquisitionDateTime"))[0]
        day, time = stamp[:8], stamp[8:]
    if (seconds := values.parse_time(time)) is None:
        return None
    # The date orders a study that runs past midnight.
    known = values.parse_date(day)
    return seconds + (known.toordinal() * 86400 if known else 0)
