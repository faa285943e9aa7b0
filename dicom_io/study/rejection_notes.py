"""Reads a rejection note (IHE IOCM): a Key Object Selection whose title says that its images must not be used."""

import io
from dataclasses import dataclass
from enum import Enum
from typing import IO

from pydicom import Dataset, uid
from pydicom.filereader import read_dataset

from dicom_io import values
from dicom_io.study.files import TooLarge, Unreadable, blocks_of, inflated, is_our_own

NOTE_CLASS = uid.KeyObjectSelectionDocumentStorage
# Enough to name every image of the largest study that the node takes.
MAX_NOTE_BYTES = 32 << 20


class Cause(Enum):
    """PS3.16 CID 7010. An expired retention period (113039) is not among them: it finds no fault with the images."""

    QUALITY = ("113001", "Rejected for Quality Reasons")
    PATIENT_SAFETY = ("113037", "Rejected for Patient Safety Reasons")
    WRONG_WORKLIST_ENTRY = ("113038", "Incorrect Modality Worklist Entry")

    def __init__(self, code: str, meaning: str) -> None:
        self.code, self.meaning = code, meaning


@dataclass(frozen=True)
class RejectionNote:
    cause: Cause
    # By Study UID: the series of each image that it names.
    images: dict[str, dict[str, str]]


def read_note(encoded: IO[bytes], syntax: uid.UID) -> RejectionNote | None:
    """None for any other selection, such as key images, and for a note of our own. Raises Unreadable."""
    content = io.BytesIO()
    try:
        for block in inflated(encoded) if syntax.is_deflated else blocks_of(encoded):
            if content.tell() + len(block) > MAX_NOTE_BYTES:
                raise TooLarge(f"it is a selection of over {MAX_NOTE_BYTES >> 20} MiB, which is the limit")
            content.write(block)
        content.seek(0)
        return _note_in(read_dataset(content, syntax.is_implicit_VR, syntax.is_little_endian))
    except Unreadable:
        raise
    except Exception as error:  # A damaged object makes pydicom raise almost anything.
        raise Unreadable("it is malformed or cut short") from error


def _note_in(dataset: Dataset) -> RejectionNote | None:
    titles = [
        (values.text(title, "CodingSchemeDesignator"), values.text(title, "CodeValue"))
        for title in dataset.get("ConceptNameCodeSequence", [])
    ]
    cause = next((each for each in Cause if ("DCM", each.code) in titles), None)
    if cause is None or is_our_own(dataset):
        return None
    images: dict[str, dict[str, str]] = {}
    for study in dataset.CurrentRequestedProcedureEvidenceSequence:
        images.setdefault(values.text(study, "StudyInstanceUID"), {}).update(
            (values.text(image, "ReferencedSOPInstanceUID"), values.text(series, "SeriesInstanceUID"))
            for series in study.ReferencedSeriesSequence
            for image in series.ReferencedSOPSequence
        )
    return RejectionNote(cause, images)
