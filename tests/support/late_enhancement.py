"""Late enhancement as DICOM: the tiny phantom's, and EMIDEC's two original files."""

from functools import cache

import nibabel as nib
import numpy as np

from dicom_io.write.scar.phantom_series import STORED_ZERO, late_series
from pipeline.cine.phantom.stack import ACROSS, DOWN, TO_APEX
from pipeline.imaging.geometry import Placement
from pipeline.scar.phantom import ScarredPhantom
from tests.support import needs, studies
from tests.support.reading_node import TINY

SCARRED = ScarredPhantom(TINY)
SCARRED_SEGMENTS = {4, 5, 10, 11}


@cache
def _pixels(phantom, psir):
    return phantom.images(psir)


def late(like, psir=True, phantom=SCARRED, number=None, **values):
    pixels, number = _pixels(phantom, psir), number or 20 + psir
    images = late_series(pixels, psir, phantom.heart.placement, phantom.trigger_ms, like, number)
    return studies.changed(images, **values)


def original(name, like):
    """With the experts' labels. The files start at the apex, and get a usual plane, since they give none."""
    image, mask = (nib.load(needs.data("emidec", "originals", f"{name}{end}.nii.gz")) for end in ("", "_gt"))
    pixels, (column_mm, row_mm, slice_mm) = image.get_fdata(dtype=np.float32).T, map(float, image.header.get_zooms())
    origins = tuple(tuple(TO_APEX * index * slice_mm) for index in range(len(pixels)))
    placement = Placement(origins, (*ACROSS, *DOWN), (row_mm, column_mm), 8.0)
    return late_series(pixels[::-1] - STORED_ZERO, True, placement, 700, like, 21), np.asarray(mask.dataobj).T[::-1]
