"""The images, SEGs and SR that go to the PACS."""

from collections.abc import Mapping
from uuid import NAMESPACE_OID, uuid5

import numpy as np
from pydicom import Dataset, uid
from pydicom.valuerep import DSfloat

from dicom_io import values
from dicom_io.write.cine.report import PHASES, SITES, cine_report
from dicom_io.write.cine.stored import CineSource, SourceImage, StoredCine
from dicom_io.write.further import Written
from dicom_io.write.publication import OutputKind, Publication
from dicom_io.write.segmentation import SegmentStyle, segmentation
from dicom_io.write.sharing import shared_images
from dicom_io.write.writer import Output, OutputSeries, Writer
from pipeline.cine.pages.contours import COLOURS
from pipeline.imaging.arrays import Floats
from pipeline.imaging.contours import Structure
from pipeline.imaging.geometry import Placement

SEGMENT_NAMES = {Structure.RV: "RV cavity", Structure.MYOCARDIUM: "LV myocardium", Structure.LV: "LV cavity"}
ALLOWED = {
    "ScanningSequence": ({"SE", "GR", "EP", "RM"}, "RM"),
    "SequenceVariant": ({"SK", "MTC", "SS", "TRSS", "SP", "MP", "OSP", "NONE"}, "NONE"),
    "PatientPosition": ({"HFS", "HFP", "FFS", "FFP", "HFDR", "HFDL", "FFDR", "FFDL"}, ""),
}


def render_measurements(
    stored: StoredCine, publication: Publication, further: Mapping[str, Written] = {}
) -> list[Output]:
    """A viewer draws a SEG on the wrong phase of a cine, so ED and ES each get a stack of their own to carry one."""
    writer = Writer(stored.source.identity, stored.result, publication)
    outputs, stacks, segs = [], [], []
    views = stored.views and stored.views.as_in(stored.result)
    if views and views.labels.any() and (placement := stored.source.placement):
        reference = stored.source.frame_of_reference or ""
        reference = reference if values.is_valid_uid(reference) else _own_frame_of_reference(stored.source)
        pixels, labels = (
            _as_integers(views.geometry.on_scanner_grid(views.images)),
            views.contours.on_scanner_grid(),
        )
        bundles = stored.result.stack.bundles if stored.result.stack else []
        for phase, short in enumerate(PHASES):
            series = writer.series(1 + 2 * phase, f"{short} images")
            window = _window(pixels[phase], labels[phase])
            images = []
            for index, image in enumerate(stored.source.images[phase]):
                dataset = _derived_image(writer, series, stored.source, image, index)
                _place(dataset, placement, index, reference, views.geometry.slice_spacing_mm)
                _fill(dataset, pixels[phase, index], window)
                images.append(Output(OutputKind.IMAGES, f"{short.lower()}-{index + 1:02d}", dataset))
            outputs += shared_images(writer, images, stored.source.history)
            stack = [image.dataset for image in images]
            edited = {edit.structure for edit in stored.result.edited if edit.phase == short}
            segments = [
                SegmentStyle(f"{SEGMENT_NAMES[part]} {short}", SITES[part], COLOURS[part], edited=part.name in edited)
                for part in Structure
            ]
            series, bundle = writer.series(2 + 2 * phase, f"{short} contours"), bundles[phase] if bundles else None
            outputs.append(segmentation(writer, f"seg-{short.lower()}", series, stack, labels[phase], segments, bundle))
            stacks.append(stack)
            segs.append(outputs[-1].dataset)
    more = [each for part in further.values() for each in part.outputs]
    reports = [cine_report(writer, stored.result, title, stacks, segs, further) for title in publication.titles]
    return [
        *writer.finish(outputs, stored.source.history),
        *writer.finish(more + reports, stored.source.further_history),
    ]


def _own_frame_of_reference(source: CineSource) -> str:
    """In place of an invalid one. It is the same in every version, since they may share images."""
    return f"2.25.{uuid5(NAMESPACE_OID, repr((source.identity.study_uid, source.placement))).int}"


def _as_integers(images: Floats) -> np.ndarray:
    """The scanner's own values where they fit 16 bits, and else the whole range stretched over 12."""
    low, high = float(images.min()), float(images.max())
    if low < 0 or not 100 <= high <= 65535:
        images = (images - low) * np.float32(4095 / max(high - low, 1e-9))
    return images.round().astype("<u2")


def _window(pixels: np.ndarray, labels: np.ndarray) -> float:
    """Set by the heart, since fat near the coil is far brighter."""
    return max(round(1.25 * float(np.quantile(pixels[labels > 0] if labels.any() else pixels, 0.99))), 1)


def _derived_image(writer: Writer, series: OutputSeries, source: CineSource, image: SourceImage, index: int) -> Dataset:
    dataset = writer.instance(series, uid.MRImageStorage, "MR", index + 1)
    dataset.ImageType = ["DERIVED", "SECONDARY", "OTHER"]
    dataset.DerivationDescription = "One phase of the cine stack, copied to carry a segmentation"
    dataset.ImageComments = writer.comment
    for keyword, (allowed, fallback) in ALLOWED.items():
        written = source.acquisition.get(keyword, [])
        # PS3.3 C.8.3.1.1.1 rules out this pair, which some scanners write for balanced SSFP.
        valid = written and set(written) <= allowed and not {"SE", "GR"} <= set(written)
        setattr(dataset, keyword, written if valid else fallback)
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
    def decimals(*numbers: float) -> list[DSfloat]:
        return [DSfloat(round(number, 8), auto_format=True) for number in numbers]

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
