"""A stack of our own, to carry a SEG. A viewer draws one on the wrong image of a series that holds anything more."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from pydicom import Dataset, uid

from dicom_io import values
from dicom_io.pixel_history import PixelHistory
from dicom_io.write.attributes import decimals, lasting_uid
from dicom_io.write.publication import OutputKind
from dicom_io.write.sharing import shared_images
from dicom_io.write.writer import Output, OutputSeries, Writer
from pipeline.imaging.arrays import Floats, Labels
from pipeline.imaging.geometry import Placement

ALLOWED = {
    "ScanningSequence": ({"SE", "GR", "EP", "RM"}, "RM"),
    "SequenceVariant": ({"SK", "MTC", "SS", "TRSS", "SP", "MP", "OSP", "NONE"}, "NONE"),
    "PatientPosition": ({"HFS", "HFP", "FFS", "FFP", "HFDR", "HFDL", "FFDR", "FFDL"}, ""),
}


class Original(Protocol):
    sop_class: str
    sop_uid: str
    frame: int | None
    trigger_ms: float | None


@dataclass(frozen=True)
class CopiedFrom:
    # Such as "One phase of the cine stack".
    words: str
    images: Sequence[Original]
    placement: Placement
    spacing_mm: float
    frame_of_reference: str
    # The values of the keywords in ALLOWED.
    acquisition: Mapping[str, Sequence[str]]
    history: PixelHistory


def derived_stack(
    writer: Writer, series: OutputSeries, name: str, source: CopiedFrom, pixels: np.ndarray, labels: Labels
) -> list[Output]:
    """`pixels` are from `as_integers`. They and the labels are on the scanner's grid."""
    reference, window, images = source.frame_of_reference, _window(pixels, labels), []
    if not values.is_valid_uid(reference):
        reference = lasting_uid(writer.identity.study_uid, source.placement)
    for index, image in enumerate(source.images):
        dataset = _derived_image(writer, series, source, image, index)
        _place(dataset, source.placement, index, reference, source.spacing_mm)
        _fill(dataset, pixels[index], window)
        images.append(Output(OutputKind.IMAGES, f"{name}-{index + 1:02d}", dataset))
    return shared_images(writer, images, source.history)


def as_integers(images: Floats) -> np.ndarray:
    """The scanner's own values where they fit 16 bits, and else the whole range stretched over 12."""
    low, high = float(images.min()), float(images.max())
    if low < 0 or not 100 <= high <= 65535:
        images = (images - low) * np.float32(4095 / max(high - low, 1e-9))
    return images.round().astype("<u2")


def _window(pixels: np.ndarray, labels: np.ndarray) -> float:
    """Set by the heart, since fat near the coil is far brighter."""
    return max(round(1.25 * float(np.quantile(pixels[labels > 0] if labels.any() else pixels, 0.99))), 1)


def _derived_image(writer: Writer, series: OutputSeries, source: CopiedFrom, image: Original, index: int) -> Dataset:
    dataset = writer.instance(series, uid.MRImageStorage, "MR", index + 1)
    dataset.ImageType = ["DERIVED", "SECONDARY", "OTHER"]
    dataset.DerivationDescription = f"{source.words}, copied to carry a segmentation"
    dataset.ImageComments = writer.comment
    for keyword, (allowed, fallback) in ALLOWED.items():
        written = source.acquisition.get(keyword, [])
        # PS3.3 C.8.3.1.1.1 rules out this pair, which some scanners write for balanced SSFP.
        valid = written and set(written) <= allowed and not {"SE", "GR"} <= set(written)
        setattr(dataset, keyword, list(written) if valid else fallback)
    dataset.RepetitionTime = dataset.EchoTime = dataset.EchoTrainLength = None
    dataset.MRAcquisitionType = "2D"
    dataset.ScanOptions = "" if image.trigger_ms is None else "CG"
    if image.trigger_ms is not None:
        dataset.TriggerTime = f"{image.trigger_ms:.1f}"
    if values.is_valid_uid(image.sop_uid):
        reference = Dataset()
        reference.ReferencedSOPClassUID, reference.ReferencedSOPInstanceUID = image.sop_class, image.sop_uid
        if image.frame:
            reference.ReferencedFrameNumber = image.frame
        dataset.SourceImageSequence = [reference]
    return dataset


def _place(dataset: Dataset, placement: Placement, index: int, frame_of_reference: str, spacing_mm: float) -> None:
    dataset.FrameOfReferenceUID, dataset.PositionReferenceIndicator = frame_of_reference, ""
    dataset.ImagePositionPatient = decimals(*placement.origins[index])
    dataset.ImageOrientationPatient = decimals(*placement.orientation)
    dataset.PixelSpacing = decimals(*placement.pixel_mm)
    dataset.SliceThickness, dataset.SpacingBetweenSlices = decimals(placement.thickness_mm, spacing_mm)


def _fill(dataset: Dataset, pixels: np.ndarray, window: float) -> None:
    dataset.SamplesPerPixel, dataset.PhotometricInterpretation = 1, "MONOCHROME2"
    dataset.Rows, dataset.Columns = pixels.shape
    dataset.BitsAllocated, dataset.BitsStored, dataset.HighBit, dataset.PixelRepresentation = 16, 16, 15, 0
    dataset.WindowCenter, dataset.WindowWidth = f"{window / 2:g}", f"{window:g}"
    dataset.add_new("PixelData", "OW", pixels.tobytes())
