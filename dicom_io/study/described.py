"""What the inventory needs of each file's header. The headers themselves would fill the memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pydicom import Dataset, uid

from dicom_io import values
from dicom_io.limits import CAPTURE_CLASSES, MR_CLASSES, XA_CLASSES
from dicom_io.study.files import Unreadable, is_captured_angiogram, is_our_own, read_header
from dicom_io.study.frames import Frame, frames_of
from dicom_io.study.patients import StudyFile
from dicom_io.study.roles import AcquisitionRole


@dataclass(frozen=True)
class NotMr:
    role: AcquisitionRole
    # Completes "Left out because …".
    why: str


@dataclass(frozen=True)
class Described:
    file: StudyFile
    series_number: int | None
    series_description: str
    trigger: float | None
    declares_phases: bool
    frames: list[Frame]
    # Of an object that has no frames.
    not_mr: NotMr | None


def describe(path: Path, header: Dataset) -> Described:
    ours = is_our_own(header)
    not_mr = _not_mr(header, ours)
    return Described(
        StudyFile.of(path, header),
        values.integer(header, "SeriesNumber"),
        values.text(header, "SeriesDescription"),
        trigger=None if ours else values.number(header, "TriggerTime"),
        declares_phases=not ours and (values.integer(header, "CardiacNumberOfImages") or 0) > 1,
        frames=[] if not_mr else frames_of(path, header),
        not_mr=not_mr,
    )


def _not_mr(header: Dataset, ours: bool) -> NotMr | None:
    sop_class = values.text(header, "SOPClassUID")
    if sop_class == uid.SegmentationStorage:
        return NotMr(AcquisitionRole.SEG, "it is a segmentation")
    if ours:
        return NotMr(AcquisitionRole.OWN_RESULT, "it is an earlier result of this software")
    if sop_class in MR_CLASSES:
        return None
    if is_captured_angiogram(header):
        return NotMr(AcquisitionRole.CAPTURED_ANGIOGRAM, "it is an angiogram saved as Secondary Capture")
    if sop_class in CAPTURE_CLASSES:
        why = "it was saved as Secondary Capture, which is a picture and not an MR image or an angiographic run"
        return NotMr(AcquisitionRole.OTHER, why)
    return NotMr(
        AcquisitionRole.ANGIOGRAM if sop_class in XA_CLASSES else AcquisitionRole.OTHER, "it is not an MR image"
    )


def headers_of(paths: Iterable[Path], damaged: list[str]) -> Iterator[tuple[Path, Dataset]]:
    """Adds the fault of each file that cannot be read to `damaged`."""
    for path in paths:
        try:
            header = read_header(path)
        except Unreadable as fault:
            damaged.append(str(fault))
            continue
        if header is None or "DirectoryRecordSequence" in header:
            continue
        if values.text(header, "StudyInstanceUID") and values.text(header, "SOPInstanceUID"):
            yield path, header
        else:
            damaged.append("its header is damaged")
