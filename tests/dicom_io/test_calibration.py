import pytest
from pydicom import Dataset

from dicom_io.study.calibration import calibration_of
from dicom_io.study.runs import of_frame

DETECTOR = {"ImagerPixelSpacing": [0.3, 0.3]}
BEAM = DETECTOR | {"DistanceSourceToDetector": 1200, "DistanceSourceToPatient": 800}
STATED = {"PixelSpacing": [0.22, 0.22]}
HEADERS = {
    "nothing": ({}, None),
    "the detector's spacing alone": (DETECTOR, None),
    "a spacing of no stated kind": (STATED, None),
    "a spacing that differs from the detector's": (DETECTOR | STATED, ("geometry", 0.22)),
    "and from what the distances give": (BEAM | STATED, ("geometry", 0.22)),
    "a spacing wider than the detector's": (DETECTOR | {"PixelSpacing": [0.6, 0.6]}, None),
    "both distances": (BEAM, ("isocentre", 0.2)),
    "a magnification": (DETECTOR | {"EstimatedRadiographicMagnificationFactor": 1.25}, ("isocentre", 0.24)),
    "a magnification of one": (DETECTOR | {"EstimatedRadiographicMagnificationFactor": 1}, None),
    "magnifications that disagree": (BEAM | {"EstimatedRadiographicMagnificationFactor": 1.1}, None),
    "a distance of zero": (BEAM | {"DistanceSourceToPatient": 0}, None),
    "a catheter": (BEAM | STATED | {"PixelSpacingCalibrationType": "FIDUCIAL"}, ("object", 0.22)),
    "corrected by the scanner": (DETECTOR | STATED | {"PixelSpacingCalibrationType": "GEOMETRY"}, ("geometry", 0.22)),
    "said to be corrected, and not": (
        DETECTOR | {"PixelSpacing": [0.3, 0.3], "PixelSpacingCalibrationType": "GEOMETRY"},
        None,
    ),
    "a placeholder": ({"PixelSpacing": [1, 1], "PixelSpacingCalibrationType": "FIDUCIAL"}, None),
    "oblong pixels": (BEAM | {"ImagerPixelSpacing": [0.3, 0.4]}, None),
    "its own field of view": (BEAM | {"FieldOfViewDimensions": [154, 154]}, ("isocentre", 0.2)),
    "halved by an archive": (BEAM | {"FieldOfViewDimensions": [308, 308]}, None),
}


def dataset(**values):
    made = Dataset()
    made.update(values)
    return made


@pytest.mark.parametrize("kind", HEADERS)
def test_millimetres_need_a_calibration_that_holds_at_the_heart(kind):
    values, expected = HEADERS[kind]
    found = calibration_of(dataset(Rows=512, Columns=512, **values))
    assert (found and (found.kind, found.pixel_mm)) == expected


def test_an_enhanced_object_is_calibrated_frame_by_frame():
    frames = [
        dataset(ProjectionPixelCalibrationSequence=[dataset(ObjectPixelSpacingInCenterOfBeam=[mm, mm])])
        for mm in (0.2, 0.25)
    ]
    found = calibration_of(of_frame(dataset(PerFrameFunctionalGroupsSequence=frames), 1))
    assert (found.kind, found.pixel_mm) == ("height", 0.25)
