"""A whole exam of the phantom, as large as a hospital's."""

from datetime import date

import numpy as np
from pydicom.uid import generate_uid

from dicom_io.write.flow.phantom import flow_series
from dicom_io.write.maps.phantom_series import map_series
from dicom_io.write.phantom_study import demonstration
from dicom_io.write.scar.phantom_series import phantom_series
from pipeline.cine.phantom import WHOLE_EXAM
from pipeline.flow.phantom import AORTIC_PLANE, PULMONARY_PLANE
from pipeline.maps.phantom import LEVELS_MM, MappedPhantom
from pipeline.maps.summary import Kind
from pipeline.scar.phantom import ScarredPhantom
from tests.support import studies

UNMEASURED, IN_A_SERIES = 500, 50


def whole_exam():
    """A stack with three views; two flow planes, nine maps and late enhancement; and images that are not measured."""
    cine = demonstration(date(2020, 1, 1))[0]
    like = cine[0]
    further = [*flow_series(AORTIC_PLANE.plane(), like, 30), *flow_series(PULMONARY_PLANE.plane(), like, 32)]
    for kind in (Kind.NATIVE_T1, Kind.T2, Kind.POST_T1):
        further += map_series(like, MappedPhantom(), kind, LEVELS_MM)
    further += phantom_series(ScarredPhantom(WHOLE_EXAM), like)
    return cine, further, studies.flat(_anatomy(like, number) for number in range(UNMEASURED // IN_A_SERIES))


def _anatomy(like, number):
    """Still, transverse slices."""
    images = studies.changed(
        [like] * IN_A_SERIES,
        SeriesInstanceUID=generate_uid(),
        SeriesNumber=100 + number,
        SeriesDescription=f"Anatomy {number}",
        ImageOrientationPatient=[1, 0, 0, 0, 1, 0],
        CardiacNumberOfImages=1,
    )
    for image, height_mm in zip(images, np.linspace(-120, 125, IN_A_SERIES).tolist(), strict=True):
        image.SOPInstanceUID, image.ImagePositionPatient = generate_uid(), [-150, -150, height_mm]
    return images
