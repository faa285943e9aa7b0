"""The images, SEGs and SR that go to the PACS."""

import numpy as np
from pydicom import Dataset, uid
from pydicom.sr.coding import Code

from dicom_io import values
from dicom_io.write.angio import SERIES_OFFSET
from dicom_io.write.angio.report import CANDIDATE, angio_report, segment_code
from dicom_io.write.angio.stored import KeyFrame, StoredAngio
from dicom_io.write.publication import OutputKind, Publication
from dicom_io.write.segmentation import SegmentStyle, segmentation
from dicom_io.write.sharing import shared_images
from dicom_io.write.writer import Output, OutputSeries, Writer
from pipeline.angio.drawing import colour_of, display_range
from pipeline.angio.outlines import rasterise
from pipeline.angio.result import Mark, RunResult
from pipeline.angio.segments import SEGMENTS, STENOSIS
from pipeline.formats.coco import Outline

FIRST_RUN_OFFSET = SERIES_OFFSET + 4
ALTERED_STRUCTURE = Code("49755003", "SCT", "Morphologically Abnormal Structure")


def render_measurements(stored: StoredAngio, publication: Publication) -> list[Output]:
    writer = Writer(stored.source.identity, stored.result, publication)
    outputs = []
    for place, (key, run, pixels) in enumerate(stored.reported()):
        for output in _overlaid_frame(writer, FIRST_RUN_OFFSET + 2 * place, key, run, pixels):
            key.history.stamp(output.dataset)
            outputs.append(output)
    evidence = [output.dataset for output in outputs]
    return writer.finish(
        [*outputs, *(angio_report(writer, stored.result, title, evidence) for title in publication.titles)]
    )


def _overlaid_frame(writer: Writer, offset: int, key: KeyFrame, run: RunResult, pixels: np.ndarray) -> list[Output]:
    """A viewer would show a SEG of a multi-frame run on every frame, so the key frame is copied to carry it."""
    number = key.run + 1
    image = _derived_frame(writer, writer.series(offset, f"run {number} key frame"), key, run, pixels)
    # An earlier version's SEG of a rejected candidate must not lie on this version's image.
    held = [[mark.name for mark in run.marks]] if run.marks_left_out else []
    outputs = shared_images(writer, [Output(OutputKind.IMAGES, f"key-frame-{number}", image)], key.history, *held)
    # A candidate lies on a segment, so each kind has a SEG of its own and neither cuts into the other.
    segments = [(outline, _segment_style(outline)) for outline in key.segments]
    candidates = [(outline, _candidate_style(mark)) for mark in run.marks if (outline := key.outline_of(mark))]
    layers = ((f"seg-{number}", "overlay", segments), (f"seg-{number}-candidates", "stenoses", candidates))
    for name, description, drawn in layers:
        if drawn:
            numbered = (Outline(label, outline.points) for label, (outline, _) in enumerate(drawn, start=1))
            labels = rasterise(numbered, pixels.shape)[None]
            series = writer.series(offset + 1, f"run {number} {description}")
            seg = segmentation(writer, name, series, [image], labels, [style for _, style in drawn])
            _for_ohif(seg.dataset)
            outputs.append(seg)
    return outputs


def _for_ohif(seg: Dataset) -> None:
    """OHIF opens no SEG without these two groups. With no frame of reference, they place nothing in the patient."""
    measures, plane, shared = Dataset(), Dataset(), seg.SharedFunctionalGroupsSequence[0]
    measures.PixelSpacing, measures.SliceThickness = [1, 1], 1
    plane.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
    shared.PixelMeasuresSequence, shared.PlaneOrientationSequence = [measures], [plane]


def _segment_style(outline: Outline) -> SegmentStyle:
    code = segment_code(SEGMENTS[outline.category].number)
    return SegmentStyle(code.meaning, code, colour_of(outline.category))


def _candidate_style(mark: Mark) -> SegmentStyle:
    return SegmentStyle(f"Candidate {mark.name}", CANDIDATE, colour_of(STENOSIS), ALTERED_STRUCTURE)


def _derived_frame(writer: Writer, series: OutputSeries, key: KeyFrame, run: RunResult, pixels: np.ndarray) -> Dataset:
    # highdicom cannot put a SEG on an X-Ray Angiographic object of one frame.
    dataset = writer.instance(series, uid.SecondaryCaptureImageStorage, "XA")
    dataset.ImageType, dataset.ConversionType = ["DERIVED", "SECONDARY"], "WSD"
    dataset.DerivationDescription = (
        f"Frame {run.key_frame} of the run ({run.projection}), copied to carry a segmentation"
    )
    dataset.ImageComments, dataset.PatientOrientation = writer.comment, ""
    if values.is_valid_uid(key.sop_uid):
        reference = Dataset()
        reference.ReferencedSOPClassUID, reference.ReferencedSOPInstanceUID = key.sop_class, key.sop_uid
        if run.frames > 1:
            reference.ReferencedFrameNumber = run.key_frame
        dataset.SourceImageSequence = [reference]
    unsigned = np.minimum(pixels.astype(np.int64) - pixels.min(), 65535).astype("<u2")
    low, high = display_range(unsigned)
    dataset.SamplesPerPixel, dataset.PhotometricInterpretation = 1, "MONOCHROME2"
    dataset.Rows, dataset.Columns = pixels.shape
    dataset.BitsAllocated, dataset.BitsStored, dataset.HighBit, dataset.PixelRepresentation = 16, 16, 15, 0
    dataset.WindowCenter, dataset.WindowWidth = f"{(low + high) / 2:g}", f"{high - low:g}"
    dataset.add_new("PixelData", "OW", unsigned.tobytes())
    return dataset
