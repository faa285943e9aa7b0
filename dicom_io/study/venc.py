"""The velocity encoding of a phase-contrast frame, wherever its vendor writes it. A description is never believed."""

import math
import re
import struct
from dataclasses import dataclass

import numpy as np
from pydicom import Dataset

from dicom_io import values
from dicom_io.study import private_tags
from dicom_io.study.private_tags import PrivateTags

# As in "fl2d1_v100in" and "v33_through".
SIEMENS_VENC = re.compile(r"(?:^|_)v(\d+)_?([a-z]*)", re.I)
# In a sequence's name "in" is through the plane, and the directions of the body lie within it.
THROUGH_PLANE = {"in": True, "through": True, "inplane": False, "rl": False, "ap": False, "fh": False}
# GE's kind of image is 2 for the magnitude, and these for the velocity along each axis.
GE_VELOCITIES, GE_WEIGHTED = (3, 4, 5), 2
# From an entry's name in Siemens' CSA header: its number of values, and the length of the first, which follows.
CSA_ENTRY = struct.Struct("<64x12xI4x4xI8x")


@dataclass(frozen=True)
class Venc:
    cm_s: float
    # None if the header does not say.
    through_plane: bool | None = None
    # The velocity of one step of the stored values, and of the rescaled ones, where the vendor fixes either.
    stored_cm_s: float | None = None
    rescaled_cm_s: float | None = None
    # GE may multiply the phase by the magnitude. These are its flag for that, and the steps in a radian if it did.
    says_weighted: bool = False
    steps_per_radian: float | None = None
    # GE's number for the axis of encoding, counted from 0. It tells several apart, and may not be the patient's.
    axis: int | None = None


def venc_of(header: Dataset, private: PrivateTags, sequence: str) -> Venc | None:
    if (cm_s := values.number(header, "VelocityEncodingMaximumValue") or 0) > 0:
        return Venc(cm_s, _is_through_plane(header, values.numbers(header, "VelocityEncodingDirection", 3)))
    if cm_s := max(map(abs, vector := private.numbers(private_tags.PHILIPS_VENC_CM_S)), default=0):
        is_through = _is_through_plane(header, vector)
        return Venc(round(math.hypot(*vector), 2) if is_through else cm_s, is_through, rescaled_cm_s=1)
    if (mm_s := private.number(private_tags.GE_VENC_MM_S) or 0) > 0:
        image = private.number(private_tags.GE_FLOW_IMAGE)
        return Venc(
            mm_s / 10,
            stored_cm_s=0.1,
            says_weighted=bool(int(private.number(private_tags.GE_FLOW_FLAGS) or 0) & GE_WEIGHTED),
            steps_per_radian=private.number(private_tags.GE_STEPS_PER_RADIAN),
            axis=GE_VELOCITIES.index(image) if image in GE_VELOCITIES else None,
        )
    for text in (sequence, private.text(private_tags.SIEMENS_FLOW), private.text(private_tags.SIEMENS_XA_FLOW)):
        if (found := SIEMENS_VENC.search(text)) and (cm_s := float(found[1])):
            return Venc(cm_s, THROUGH_PLANE.get(found[2].lower()), rescaled_cm_s=cm_s / 4096)
    cm_s = _csa_venc(private.raw(private_tags.SIEMENS_CSA))
    return Venc(cm_s, rescaled_cm_s=cm_s / 4096) if cm_s > 0 else None


def _is_through_plane(header: Dataset, direction: tuple[float, ...] | None) -> bool | None:
    orientation = values.numbers(header, "ImageOrientationPatient", 6)
    if not (direction and len(direction) == 3 and any(direction) and orientation):
        return None
    normal = np.cross(orientation[:3], orientation[3:])
    if np.count_nonzero(direction) == 3 and len(set(direction)) == 1:
        # Every image of a scan in three directions may list all three.
        return None
    cosine = abs(normal @ direction) / np.linalg.norm(direction)
    if np.count_nonzero(direction) > 1:
        return bool(cosine > 0.9)
    # An oblique direction goes by the name of the patient's axis that is nearest to it.
    return True if cosine > np.abs(normal).max() - 0.01 else None if cosine > 0.3 else False


def _csa_venc(csa: object) -> float:
    """Every image has the entry, nearly always empty. Parsing all of the header would double an inventory's time."""
    if not isinstance(csa, bytes) or not 0 <= (start := csa.find(b"FlowVenc\0")) <= len(csa) - CSA_ENTRY.size:
        return 0
    count, length = CSA_ENTRY.unpack_from(csa, start)
    written = csa[start + CSA_ENTRY.size :][: min(length, 32) if count else 0]
    return next(iter(values.finite([written.partition(b"\0")[0].decode("latin-1")])), 0)
