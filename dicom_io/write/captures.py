"""Pictures and documents: Secondary Capture, its multi-frame colour form, and Encapsulated PDF."""

from collections.abc import Iterable

from pydicom import Dataset, uid
from pydicom.tag import Tag

from dicom_io.values import is_valid_uid
from dicom_io.write.publication import OutputKind
from dicom_io.write.writer import Output, OutputSeries, Writer, plain
from pipeline.report.blocks import Pixels
from pipeline.report.screens import Screen

REPORT = ("18748-4", "LN", "Diagnostic Imaging Report")


def pages(writer: Writer, series: OutputSeries, screens: Iterable[Screen]) -> list[Output]:
    outputs = []
    for number, screen in enumerate(screens, start=1):
        dataset = writer.instance(series, uid.SecondaryCaptureImageStorage, "OT", number)
        outputs.append(Output(OutputKind.PAGES, screen.name, _with_pixels(writer, dataset, screen.pixels)))
    return outputs


def movie(writer: Writer, series: OutputSeries, frames: Pixels, frame_ms: float) -> Dataset:
    dataset = writer.instance(series, uid.MultiFrameTrueColorSecondaryCaptureImageStorage, "OT")
    dataset.NumberOfFrames = len(frames)
    dataset.FrameIncrementPointer = Tag("FrameTime")
    dataset.FrameTime = f"{frame_ms:.2f}"
    dataset.RecommendedDisplayFrameRate = dataset.CineRate = round(1000 / frame_ms)
    return _with_pixels(writer, dataset, frames)


def encapsulated_pdf(
    writer: Writer, series: OutputSeries, title: str, pdf: bytes, sources: Iterable[tuple[str, str]]
) -> Dataset:
    """`sources` are the SOP Class and Instance UIDs of the images that the report was derived from."""
    dataset = writer.instance(series, uid.EncapsulatedPDFStorage, "DOC")
    del dataset.BodyPartExamined
    dataset.ConversionType = "WSD"
    dataset.AcquisitionDateTime = ""
    dataset.BurnedInAnnotation = "YES"
    dataset.DocumentTitle = plain(f"{title}: {writer.result.verdict}")
    dataset.ConceptNameCodeSequence = [concept := Dataset()]
    concept.CodeValue, concept.CodingSchemeDesignator, concept.CodeMeaning = REPORT
    dataset.VerificationFlag = "VERIFIED" if writer.result.verified_by else "UNVERIFIED"
    # PS3.3 C.24.2. An enhanced object is named once, however many of its frames were used.
    if references := [_reference(*source) for source in dict.fromkeys(sources) if all(map(is_valid_uid, source))]:
        dataset.SourceInstanceSequence = references
    dataset.MIMETypeOfEncapsulatedDocument = "application/pdf"
    dataset.EncapsulatedDocument = pdf + b"\0" * (len(pdf) % 2)
    dataset.EncapsulatedDocumentLength = len(pdf)
    return dataset


def _reference(sop_class: str, sop_uid: str) -> Dataset:
    reference = Dataset()
    reference.ReferencedSOPClassUID, reference.ReferencedSOPInstanceUID = sop_class, sop_uid
    return reference


def _with_pixels(writer: Writer, dataset: Dataset, pixels: Pixels) -> Dataset:
    dataset.ImageType = ["DERIVED", "SECONDARY"]
    dataset.ConversionType = "WSD"
    dataset.PatientOrientation = ""
    # The pictures show no name or ID, so that anonymising the header is enough. A conclusion may name anyone.
    dataset.BurnedInAnnotation = "YES" if writer.result.signature else "NO"
    dataset.ImageComments = writer.comment
    dataset.SamplesPerPixel, dataset.PhotometricInterpretation, dataset.PlanarConfiguration = 3, "RGB", 0
    dataset.Rows, dataset.Columns = pixels.shape[-3:-1]
    dataset.BitsAllocated, dataset.BitsStored, dataset.HighBit, dataset.PixelRepresentation = 8, 8, 7, 0
    dataset.add_new("PixelData", "OB", pixels.tobytes() + b"\0" * (pixels.size % 2))
    return dataset
