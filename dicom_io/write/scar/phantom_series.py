"""Late enhancement as a scanner would write it, for the phantom."""

from copy import deepcopy

from pydicom import Dataset

from dicom_io.write.writer import new_uid
from pipeline.imaging.arrays import Floats
from pipeline.imaging.geometry import Placement
from pipeline.scar.phantom import ScarredPhantom

FIRST_SERIES, INVERSION_MS = 20, 300
# Where a PSIR image keeps its zero.
STORED_ZERO = 2048


def phantom_series(phantom: ScarredPhantom, like: Dataset) -> list[Dataset]:
    """The magnitude images, and then the PSIR."""
    placement, trigger_ms = phantom.heart.placement, phantom.trigger_ms
    return [
        image
        for psir in (False, True)
        for image in late_series(phantom.images(psir), psir, placement, trigger_ms, like, FIRST_SERIES + psir)
    ]


def late_series(
    pixels: Floats, psir: bool, placement: Placement, trigger_ms: float, like: Dataset, number: int
) -> list[Dataset]:
    """`like` gives the patient, the study and the frame of reference."""
    series_uid, images = new_uid(), []
    for index, (plane, origin) in enumerate(zip(pixels, placement.origins, strict=True)):
        image = deepcopy(like)
        image.SeriesInstanceUID, image.SOPInstanceUID = series_uid, new_uid()
        image.SeriesNumber, image.InstanceNumber = number, index + 1
        image.SeriesDescription = f"Synthetic late enhancement {'PSIR' if psir else 'MAG'}"
        image.ImageType = ["ORIGINAL", "PRIMARY", "R" if psir else "M"]
        image.ScanningSequence, image.InversionTime = ["GR", "IR"], INVERSION_MS
        image.CardiacNumberOfImages, image.TriggerTime = 1, f"{trigger_ms:.1f}"
        image.ImageOrientationPatient = [f"{part:.6f}" for part in placement.orientation]
        image.ImagePositionPatient = [f"{part:.4f}" for part in origin]
        image.PixelSpacing = [f"{size:.6g}" for size in placement.pixel_mm]
        image.SliceThickness = f"{placement.thickness_mm:g}"
        image.RescaleSlope, image.RescaleIntercept = 1, -STORED_ZERO * psir
        stored = (plane + STORED_ZERO * psir).astype("<u2")
        image.set_pixel_data(stored, "MONOCHROME2", 12, generate_instance_uid=False)
        images.append(image)
    return images
