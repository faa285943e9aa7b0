"""The size of an angiogram's pixel at the heart, where the header gives it."""

import math

from pydicom import Dataset

from dicom_io import values
from pipeline.angio.result import Calibration, CalibrationKind

# Values outside these are placeholders or mistakes. A magnification of 1 would put the heart on the detector.
PIXEL_MM, MAGNIFICATION = (0.03, 0.8), (1.05, 2.5)


def calibration_of(frame: Dataset) -> Calibration | None:
    """The detector's own spacing is never used alone: the beam spreads, so a vessel would be about 40% too wide."""
    detector, stated = _spacing(frame, "ImagerPixelSpacing"), _spacing(frame, "PixelSpacing")
    method = values.text(frame, "PixelSpacingCalibrationType").upper()
    if stated and detector and math.isclose(stated, detector, rel_tol=0.01):
        stated = None
    # PS3.3 10.7.1.1: one that differs from the detector's has been calibrated, whether or not its type says how. The
    # beam only spreads, so any other ratio comes from an archive that has resized the image.
    if not method and stated and detector and 1 < detector / stated <= MAGNIFICATION[1]:
        method = "GEOMETRY"
    magnification = _magnification(frame)
    sources = (
        (CalibrationKind.OBJECT, stated if method == "FIDUCIAL" else None),
        # PS3.3 C.8.19.6.9
        (CalibrationKind.HEIGHT, _spacing(frame, "ObjectPixelSpacingInCenterOfBeam")),
        (CalibrationKind.GEOMETRY, stated if method == "GEOMETRY" else None),
        (
            CalibrationKind.ISOCENTRE,
            detector / magnification if detector and magnification and not _resized(frame, detector) else None,
        ),
    )
    for kind, pixel_mm in sources:
        if pixel_mm and PIXEL_MM[0] <= pixel_mm <= PIXEL_MM[1]:
            return Calibration(kind=kind, pixel_mm=round(pixel_mm, 4))
    return None


def _spacing(frame: Dataset, keyword: str) -> float | None:
    """Of square pixels only, since a diameter may lie in any direction."""
    pair = values.numbers(frame, keyword, 2)
    return sum(pair) / 2 if pair and min(pair) > 0 and math.isclose(*pair, rel_tol=0.02) else None


def _magnification(frame: Dataset) -> float | None:
    """PS3.3 C.8.7.5: the distance to the patient is that to the isocentre. Two values that disagree give none."""
    to_detector = values.number(frame, "DistanceSourceToDetector")
    to_heart = values.number(frame, "DistanceSourceToIsocenter") or values.number(frame, "DistanceSourceToPatient")
    estimated = values.number(frame, "EstimatedRadiographicMagnificationFactor")
    stated = (to_detector / to_heart if to_detector and to_heart else None, estimated)
    found = [each for each in stated if each and MAGNIFICATION[0] <= each <= MAGNIFICATION[1]]
    return found[0] if found and math.isclose(found[0], found[-1], rel_tol=0.1) else None


def _resized(frame: Dataset, detector_mm: float) -> bool:
    """An archive may halve an image and keep its spacing. The field of view may be given as a side or a diagonal."""
    keyword = "FieldOfViewDimensionsInFloat" if "FieldOfViewDimensionsInFloat" in frame else "FieldOfViewDimensions"
    field_mm = max(values.numbers(frame, keyword, len(values.texts(frame, keyword))) or (0,))
    side_mm = detector_mm * max(values.integer(frame, each) or 0 for each in ("Rows", "Columns"))
    return field_mm > 0 and not 0.6 < side_mm / field_mm < 1.5
