"""SEGs as another tool would make them from ours."""

import highdicom as hd
import numpy as np
from pydicom import uid
from pydicom.sr.codedict import codes

from dicom_io.write.writer import new_uid
from tests.support.dicom_checks import seg_labels

OUR_NAMES = {1: "RV cavity", 2: "LV myocardium", 3: "LV cavity"}


def sent(pacs, phase):
    """Our latest labels at ED or ES, and their images."""
    own = [each for each in pacs.having("SEG") if f"{('ED', 'ES')[phase]} contours" in each.SeriesDescription]
    return seg_labels(own[-1], pacs.objects)


def seg_of(labels, images, names=OUR_NAMES, kind="BINARY", maker="Another maker", **options):
    tissue = codes.SCT.Tissue
    described = [
        hd.seg.SegmentDescription(number, name, tissue, tissue, "MANUAL")
        for number, name in enumerate(names.values(), 1)
    ]
    planes = np.stack([np.isin(labels, value) for value in names], axis=-1)
    return hd.seg.Segmentation(
        *(images, planes, kind, described, new_uid(), 300, new_uid(), 1, maker, "Its editor", "1", "1"),
        series_description="mended",
        transfer_syntax_uid=uid.ExplicitVRLittleEndian,
        **options,
    )


def without(labels, index, *values):
    edited = labels.copy()
    edited[index][np.isin(edited[index], values)] = 0
    return edited
