"""The velocity encoding of a phase-contrast frame, wherever its vendor writes it. A description is never believed."""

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


def venc_of(header: Dataset, private: PrivateTags, sequence: str) -> Venc | None:
    if (cm_s := values.number(header, "VelocityEncodingMaximumValue") or 0) > 0:
        return Venc(cm_s, _is_through_plane(header))
    if cm_s := max(map(abs, private.numbers(private_tags.PHILIPS_VENC_CM_S)), default=0):
        return Venc(cm_s, rescaled_cm_s=1)
    if (mm_s := private.number(private_tags.GE_VENC_MM_S) or 0) > 0:
        return Venc(mm_s / 10, stored_cm_s=0.1)
    for text in (sequence, private.text(private_tags.SIEMENS_FLOW), private.text(private_tags.SIEMENS_XA_FLOW)):
        if (found := SIEMENS_VENC.search(text)) and (cm_s := float(found[1])):
            return Venc(cm_s, THROUGH_PLANE.get(found[2].lower()), rescaled_cm_s=cm_s / 4096)
    cm_s = _csa_venc(private.raw(private_tags.SIEMENS_CSA))
    return Venc(cm_s, rescaled_cm_s=cm_s / 4096) if cm_s > 0 else None


def _is_through_plane(header: Dataset) -> bool | None:
    direction = values.numbers(header, "VelocityEncodingDirection", 3)
    orientation = values.numbers(header, "ImageOrientationPatient", 6)
    if not (direction and any(direction) and orientation):
        return None
    return bool(abs(np.cross(orientation[:3], orientation[3:]) @ direction) > 0.9 * np.linalg.norm(direction))


def _csa_venc(csa: object) -> float:
    """Every image has the entry, nearly always empty. Parsing all of the header would double an inventory's time."""
    if not isinstance(csa, bytes) or not 0 <= (start := csa.find(b"FlowVenc\0")) <= len(csa) - CSA_ENTRY.size:
        return 0
    count, length = CSA_ENTRY.unpack_from(csa, start)
    written = csa[start + CSA_ENTRY.size :][: min(length, 32) if count else 0]
    return next(iter(values.finite([written.partition(b"\0")[0].decode("latin-1")])), 0)
