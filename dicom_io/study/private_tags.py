"""The vendors' own attributes. Each is found by its creator, whose block may lie anywhere in a group (PS3.5 7.8.1)."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pydicom import Dataset
from pydicom.dataelem import RawDataElement, convert_raw_data_element
from pydicom.tag import BaseTag

from dicom_io import values


@dataclass(frozen=True)
class PrivateTag:
    group: int
    creator: str
    offset: int
    # A router that knows no private attribute passes its bytes on without this.
    vr: str


SIEMENS_CSA = PrivateTag(0x0029, "SIEMENS CSA HEADER", 0x10, "OB")
SIEMENS_FLOW = PrivateTag(0x0051, "SIEMENS MR HEADER", 0x14, "SH")
SIEMENS_XA_FLOW = PrivateTag(0x0021, "SIEMENS MR SDI 02", 0x29, "SH")
SIEMENS_XA_INVERSION_MS = PrivateTag(0x0021, "SIEMENS MR SDI 02", 0x89, "FD")
PHILIPS_VENC_CM_S = PrivateTag(0x2001, "PHILIPS IMAGING DD 001", 0x1A, "FL")
PHILIPS_PREPULSE_MS = PrivateTag(0x2001, "PHILIPS IMAGING DD 001", 0x1B, "FL")
PHILIPS_PREPULSE_TYPE = PrivateTag(0x2001, "PHILIPS IMAGING DD 001", 0x1C, "CS")
PHILIPS_SCALE = PrivateTag(0x2005, "PHILIPS MR IMAGING DD 001", 0x0E, "FL")
PHILIPS_INVERSION_MS = PrivateTag(0x2005, "PHILIPS MR IMAGING DD 006", 0x72, "FL")
GE_VENC_MM_S = PrivateTag(0x0019, "GEMS_ACQU_01", 0xCC, "SS")
GE_STEPS_PER_RADIAN = PrivateTag(0x0019, "GEMS_ACQU_01", 0xE2, "DS")
GE_FLOW_FLAGS = PrivateTag(0x0043, "GEMS_PARM_01", 0x32, "SS")
GE_FLOW_IMAGE = PrivateTag(0x0043, "GEMS_PARM_01", 0x30, "SS")
GROUPS = frozenset({0x0019, 0x0021, 0x0029, 0x0043, 0x0051, 0x2001, 0x2005})


class PrivateTags:
    def __init__(self, header: Dataset) -> None:
        self._header = header
        self._blocks = {
            (tag >> 16, _creator(element.value)): tag & 0xFF
            for tag, element in header.items()
            if tag & 0x1FF00 == 0x10000 and tag >> 16 in GROUPS and isinstance(element.value, str | bytes)
        }

    def raw(self, tag: PrivateTag) -> Any:
        """Bytes, unless something has decoded it already."""
        element = self._element(tag)
        return None if element is None else element.value

    def texts(self, tag: PrivateTag) -> list[str]:
        if (element := self._element(tag)) is None or not isinstance(element.value, bytes):
            return values.parts(None if element is None else element.value)
        little = not isinstance(element, RawDataElement) or element.is_little_endian
        return list(_decoded(tag.vr if element.VR in (None, "UN") else element.VR, element.value, little))

    def text(self, tag: PrivateTag) -> str:
        return "\\".join(self.texts(tag))

    def numbers(self, tag: PrivateTag) -> tuple[float, ...]:
        return values.finite(self.texts(tag))

    def number(self, tag: PrivateTag) -> float | None:
        return next(iter(self.numbers(tag)), None)

    def _element(self, tag: PrivateTag) -> Any:
        block = self._blocks.get((tag.group, tag.creator))
        return self._header.get_item(BaseTag(tag.group << 16 | block << 8 | tag.offset)) if block else None


def _creator(written: str | bytes) -> str:
    return (written.decode("latin-1") if isinstance(written, bytes) else written).strip(" \0").upper()


@lru_cache(maxsize=256)
def _decoded(vr: str, encoded: bytes, little: bool) -> tuple[str, ...]:
    try:
        raw = RawDataElement(BaseTag(0x00091000), vr, len(encoded), encoded, 0, False, little)
        return tuple(values.parts(convert_raw_data_element(raw).value))
    except values.MALFORMED:
        return ()
