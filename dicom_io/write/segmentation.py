"""A BINARY SEG over images of our own."""

from collections.abc import Sequence
from dataclasses import dataclass

import highdicom as hd
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.sr.coding import Code

from dicom_io.write.publication import OutputKind
from dicom_io.write.sharing import shared
from dicom_io.write.writer import EQUIPMENT, Output, OutputSeries, Writer, new_uid
from pipeline.about import NAME, NOTICE

ANATOMICAL_STRUCTURE = Code("91723000", "SCT", "Anatomical Structure")
ARTIFICIAL_INTELLIGENCE = Code("123110", "DCM", "Artificial Intelligence")


@dataclass(frozen=True)
class SegmentStyle:
    label: str
    type: Code
    colour: tuple[int, int, int]
    category: Code = ANATOMICAL_STRUCTURE
    edited: bool = False


def segmentation(
    writer: Writer,
    name: str,
    series: OutputSeries,
    images: Sequence[Dataset],
    labels: NDArray[np.uint8],
    segments: Sequence[SegmentStyle],
    bundle: str | None = None,
) -> Output:
    """A label's value is its segment's place in `segments`, counting from 1. `bundle` drew it, if not the report's."""
    software = writer.result.software
    bundle = bundle or software.bundle
    algorithm = hd.AlgorithmIdentificationSequence(NAME, ARTIFICIAL_INTELLIGENCE, f"{software.version} {bundle}")
    descriptions = [
        hd.seg.SegmentDescription(
            segment_number=number,
            segment_label=segment.label,
            segmented_property_category=segment.category,
            segmented_property_type=segment.type,
            algorithm_type="SEMIAUTOMATIC" if segment.edited else "AUTOMATIC",
            algorithm_identification=algorithm,
            display_color=hd.color.CIELabColor.from_rgb(*segment.colour),
        )
        for number, segment in enumerate(segments, start=1)
    ]
    dataset = hd.seg.Segmentation(
        source_images=images,
        pixel_array=labels,
        segmentation_type=hd.seg.SegmentationTypeValues.BINARY,
        segment_descriptions=descriptions,
        series_instance_uid=series.uid,
        series_number=series.number,
        sop_instance_uid=new_uid(),
        instance_number=1,
        series_description=series.description,
        content_label="EDITED" if any(segment.edited for segment in segments) else "AUTOMATIC",
        content_description=NOTICE.split(". ")[0],
        transfer_syntax_uid=uid.ExplicitVRLittleEndian,
        **EQUIPMENT,
    )
    dataset.BodyPartExamined = "HEART"
    if "PatientOrientation" in images[0]:
        dataset.PatientOrientation = images[0].PatientOrientation
    dataset.ImageComments = writer.comment
    content = [image.SOPInstanceUID for image in images], labels.tobytes(), segments, bundle
    return shared(writer, [Output(OutputKind.SEG, name, dataset)], content)[0]


def load_tables() -> None:
    """highdicom reads the standard's tables when it makes its first object, which takes a third of a second."""
    hd.SOPClass(new_uid(), new_uid(), 1, new_uid(), uid.SegmentationStorage, 1, "SEG")
