"""The phantom's mapping series, as a scanner would write them."""

from collections.abc import Sequence

from pydicom import Dataset, FileMetaDataset, uid

from dicom_io.write.attributes import with_attributes
from dicom_io.write.writer import new_uid
from pipeline.cine.phantom.stack import BEAT_MS
from pipeline.maps import phantom
from pipeline.maps.catalogue import keys_of
from pipeline.maps.kinds import Method
from pipeline.maps.phantom import LEVELS_MM, TRIGGER_MS, MappedPhantom
from pipeline.maps.summary import Kind

# Of each: the series' number, how it samples, at which times, and how far the heart has moved since the cine.
PROTOCOL = {
    Kind.NATIVE_T1: (20, Method.MOLLI, phantom.NATIVE_INVERSIONS_MS, (5.0, -4.0, 1.0)),
    Kind.T2: (21, Method.T2_PREPARED, phantom.PREPARATIONS_MS, (-3.0, 6.0, -2.0)),
    Kind.T2_STAR: (22, Method.GRADIENT_ECHO, phantom.ECHOES_MS, (2.0, 7.0, 2.0)),
    Kind.POST_T1: (23, Method.MOLLI, phantom.POST_INVERSIONS_MS, (-6.0, 3.0, -1.0)),
}
# The patient, the study and the scanner.
INHERITED = ("Patient", "Issuer", "Study", "Accession", "FrameOfReference", "Modality", "Manufacturer")


def demonstration(like: Dataset) -> tuple[list[Dataset], dict[str, float]]:
    """T1 in three slices and the others in one, as many protocols have it."""
    drawn = MappedPhantom()
    truth = dict(zip(PROTOCOL, (drawn.t1_ms, drawn.t2_ms, drawn.t2_star_ms, drawn.post_t1_ms), strict=True))
    images = [
        image
        for kind, (_, method, *_) in PROTOCOL.items()
        for image in map_series(like, drawn, kind, LEVELS_MM if method is Method.MOLLI else LEVELS_MM[1:2])
    ]
    return images, {keys_of(kind)[0]: value for kind, value in truth.items()}


def map_series(
    like: Dataset,
    drawn: MappedPhantom,
    kind: Kind,
    levels_mm: Sequence[float] = LEVELS_MM[1:2],
    shift_mm: tuple[float, float, float] | None = None,
) -> list[Dataset]:
    """In the study that `like` is an image of."""
    number, method, times_ms, usual_shift_mm = PROTOCOL[kind]
    shared = {each.keyword: each.value for each in like if each.keyword.startswith(INHERITED)} | {
        "SOPClassUID": uid.MRImageStorage,
        "SeriesInstanceUID": new_uid(),
        "SeriesNumber": number,
        "SeriesDescription": f"Synthetic {kind.words} mapping",
        "ImageType": ["ORIGINAL", "PRIMARY", "M"],
        "ScanningSequence": ["GR", "IR"] if method is Method.MOLLI else "GR",
        "MagneticFieldStrength": 1.5,
        "DeviceSerialNumber": "PHANTOM",
        "NominalInterval": round(BEAT_MS),
        "CardiacNumberOfImages": 1,
        "TriggerTime": f"{TRIGGER_MS:g}",
    }
    images = []
    for level_mm in levels_mm:
        placement = drawn.placement(level_mm)
        planes = drawn.images(method, times_ms, level_mm, shift_mm or usual_shift_mm, kind is Kind.POST_T1)
        for time_ms, pixels in zip(times_ms, planes, strict=True):
            images.append(image := Dataset())
            image.file_meta = FileMetaDataset()
            image.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
            with_attributes(image, InstanceNumber=len(images), **shared, **_timed(method, time_ms))
            image.ImageOrientationPatient = [f"{part:.6f}" for part in placement.orientation]
            image.ImagePositionPatient = [f"{part:.4f}" for part in placement.origins[0]]
            image.PixelSpacing, image.SliceThickness = list(placement.pixel_mm), f"{placement.thickness_mm:g}"
            image.set_pixel_data(pixels.astype("<u2"), "MONOCHROME2", 12, generate_instance_uid=False)
            image.SOPInstanceUID = new_uid()
    return images


def _timed(method: Method, time_ms: float) -> dict[str, object]:
    if method is Method.T2_PREPARED:
        return {"EchoTime": "1.1", "ImageComments": f"T2 prep. duration = {time_ms:g} ms"}
    return {"InversionTime" if method is Method.MOLLI else "EchoTime": f"{time_ms:g}"}
