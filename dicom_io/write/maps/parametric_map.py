"""The node's own fits, as Parametric Map objects (PS3.3 A.75)."""

from collections.abc import Sequence

import highdicom as hd
import numpy as np
from pydicom import Dataset, uid
from pydicom.sr.coding import Code
from pydicom.tag import Tag

from dicom_io import values
from dicom_io.pixel_history import PixelHistory
from dicom_io.study.maps import Source
from dicom_io.write.attributes import decimals, lasting_uid, with_attributes
from dicom_io.write.publication import OutputKind
from dicom_io.write.sharing import shared_images
from dicom_io.write.writer import Output, Writer
from pipeline.maps.colours import scale_for
from pipeline.maps.files import placement_of
from pipeline.maps.kinds import Quantity
from pipeline.maps.scan import Map
from pipeline.maps.summary import Kind

FIRST_OFFSET, LAST_OFFSET = 50, 89
QUANTITIES = {
    Quantity.T1: Code("113063", "DCM", "T1"),
    Quantity.T2: Code("113065", "DCM", "T2"),
    Quantity.T2_STAR: Code("113064", "DCM", "T2*"),
}
MILLISECONDS = Code("ms", "UCUM", "millisecond")
SOURCE_IMAGE = Code("121322", "DCM", "Source image for image processing operation")


def parametric_map(writer: Writer, place: int, name: str, stack: Sequence[tuple[Map, Source]]) -> Output:
    """`place` counts the exam's fitted maps from 0."""
    first, source = stack[0]
    about, placement = first.about, placement_of(first)
    quantity, code = about.quantity, QUANTITIES[about.quantity]
    series = writer.series(min(FIRST_OFFSET + place, LAST_OFFSET), f"{quantity.symbol} map")
    dataset = writer.instance(series, uid.ParametricMapStorage, "MR")
    # Whole numbers, since many archives cannot show floating-point pixels.
    step_ms = 10.0**-quantity.digits
    pixels = np.round(placement.turn.undo(np.array([each.fit.ms for each, _ in stack])) / step_ms).astype("<u2")
    kinds = ["DERIVED", "PRIMARY", quantity.name, "QUANTITY"]
    reference = source.frame_of_reference
    organization = _item(DimensionOrganizationUID=lasting_uid(first.digest))
    with_attributes(
        dataset,
        ImageType=kinds,
        ImageComments=writer.comment,
        DerivationDescription=f"{quantity.symbol} in ms, fitted to {about.method} images. 0 is no value.",
        ContentLabel=quantity.name,
        ContentDescription=f"{quantity.symbol} map",
        ContentCreatorName=None,
        ContentQualification="RESEARCH",
        FrameOfReferenceUID=reference if values.is_valid_uid(reference) else lasting_uid(first.digest, "frame"),
        PositionReferenceIndicator="",
        AcquisitionContextSequence=[],
        BurnedInAnnotation="NO",
        RecognizableVisualFeatures="NO",
        LossyImageCompression="00",
        PresentationLUTShape="IDENTITY",
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        NumberOfFrames=len(stack),
        Rows=pixels.shape[1],
        Columns=pixels.shape[2],
        BitsAllocated=16,
        BitsStored=16,
        HighBit=15,
        PixelRepresentation=0,
        DimensionOrganizationSequence=organization,
        DimensionIndexSequence=_item(
            DimensionOrganizationUID=organization[0].DimensionOrganizationUID,
            DimensionIndexPointer=Tag("ImagePositionPatient"),
            FunctionalGroupPointer=Tag("PlanePositionSequence"),
        ),
        SharedFunctionalGroupsSequence=_shared(first, kinds, step_ms),
        PerFrameFunctionalGroupsSequence=[_frame(*each, number, code) for number, each in enumerate(stack, 1)],
    )
    if referenced := _referenced_series([each for _, each in stack]):
        dataset.ReferencedSeriesSequence = referenced
    dataset.add_new("PixelData", "OW", pixels.tobytes())
    history = PixelHistory.worst(each.history for _, each in stack)
    return shared_images(writer, [Output(OutputKind.MAPS, name, dataset)], history)[0]


def _item(**attributes: object) -> list[Dataset]:
    return [with_attributes(Dataset(), **attributes)]


def _shared(first: Map, kinds: list[str], step_ms: float) -> list[Dataset]:
    quantity, placement = first.about.quantity, placement_of(first)
    width = scale_for(Kind.of(quantity, None)).high / step_ms
    mapping = _item(
        LUTExplanation=f"{quantity.symbol} in milliseconds",
        LUTLabel=quantity.name,
        MeasurementUnitsCodeSequence=_coded(MILLISECONDS),
        RealWorldValueSlope=step_ms,
        RealWorldValueIntercept=0.0,
        QuantityDefinitionSequence=_item(
            ValueType="CODE",
            ConceptNameCodeSequence=_coded(Code("246205007", "SCT", "Quantity")),
            ConceptCodeSequence=_coded(QUANTITIES[quantity]),
        ),
    )
    # A stored 0 is left unmapped, as it stands for no value.
    mapping[0].add_new("RealWorldValueFirstValueMapped", "US", 1)
    mapping[0].add_new("RealWorldValueLastValueMapped", "US", 65535)
    return _item(
        PixelMeasuresSequence=_item(
            PixelSpacing=decimals(*placement.pixel_mm), SliceThickness=decimals(placement.thickness_mm)
        ),
        PlaneOrientationSequence=_item(ImageOrientationPatient=decimals(*placement.orientation)),
        PixelValueTransformationSequence=_item(RescaleIntercept=0, RescaleSlope=1, RescaleType="US"),
        FrameVOILUTSequence=_item(WindowCenter=f"{width / 2:g}", WindowWidth=f"{width:g}"),
        FrameAnatomySequence=_item(
            AnatomicRegionSequence=_coded(Code("80891009", "SCT", "Heart")), FrameLaterality="U"
        ),
        ParametricMapFrameTypeSequence=_item(FrameType=kinds),
        RealWorldValueMappingSequence=mapping,
    )


def _valid_images(source: Source) -> list[tuple[str, str, str, int | None]]:
    return [each for each in source.images if values.is_valid_uid(each[0]) and values.is_valid_uid(each[2])]


def _frame(own: Map, source: Source, number: int, derivation: Code) -> Dataset:
    images = [
        _item(
            ReferencedSOPClassUID=sop_class,
            ReferencedSOPInstanceUID=sop_uid,
            PurposeOfReferenceCodeSequence=_coded(SOURCE_IMAGE),
            **({"ReferencedFrameNumber": frame} if frame else {}),
        )[0]
        for _, sop_class, sop_uid, frame in _valid_images(source)
    ]
    return _item(
        FrameContentSequence=_item(DimensionIndexValues=[number]),
        PlanePositionSequence=_item(ImagePositionPatient=decimals(*placement_of(own).origins[0])),
        DerivationImageSequence=_item(DerivationCodeSequence=_coded(derivation), SourceImageSequence=images),
    )[0]


def _referenced_series(sources: Sequence[Source]) -> list[Dataset]:
    by_series: dict[str, dict[str, Dataset]] = {}
    for series_uid, sop_class, sop_uid, _ in (image for each in sources for image in _valid_images(each)):
        (reference,) = _item(ReferencedSOPClassUID=sop_class, ReferencedSOPInstanceUID=sop_uid)
        by_series.setdefault(series_uid, {})[sop_uid] = reference
    return [
        _item(SeriesInstanceUID=series_uid, ReferencedInstanceSequence=list(instances.values()))[0]
        for series_uid, instances in by_series.items()
    ]


def _coded(code: Code) -> list[Dataset]:
    return [hd.sr.CodedConcept.from_code(code)]
