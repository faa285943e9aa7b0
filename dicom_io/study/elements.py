"""Goes once through an encoded data set (PS3.5 7), with one block of it in memory at a time.

pydicom builds every sequence of undefined length that it passes, and inflates a deflated object whole.
"""

import re
import struct
from collections.abc import Collection, Iterator
from typing import Literal

from pydicom.dataelem import RawDataElement
from pydicom.tag import BaseTag
from pydicom.uid import UID
from pydicom.valuerep import EXPLICIT_VR_LENGTH_32, STANDARD_VR

from dicom_io.limits import MAX_ELEMENTS
from dicom_io.study.files import TooLarge, Unreadable

PIXEL_DATA, ITEM, END_OF_SEQUENCE, ITEM_GROUP = 0x7FE00010, 0xFFFEE000, 0xFFFEE0DD, 0xFFFE
UNDEFINED_LENGTH = 0xFFFFFFFF
LARGEST_HEADER_VALUE = 4096
# Compressed pixels are always little endian (PS3.5 A.4).
END_OF_FRAGMENTS = b"\xfe\xff\xdd\xe0\0\0\0\0"
CUT_SHORT = "it is malformed or cut short"
_FUTURE_VR = re.compile("[A-Z]{2}")

Elements = dict[BaseTag, RawDataElement]
# Of an element: how many sequences it lies in, its tag, its VR if that is explicit, and its length.
_Head = tuple[int, int, str | None, int]


class _Stream:
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._block, self._place = blocks, b"", 0

    def read(self, size: int) -> bytes:
        """Gives less only at the end."""
        start, end = self._place, self._place + size
        if end <= len(self._block):
            self._place = end
            return self._block[start:end]
        while self._place + size > len(self._block) and (more := next(self._blocks, b"")):
            self._block, self._place = self._block[self._place :] + more, 0
        found = self._block[self._place : self._place + size]
        self._place += len(found)
        return found

    def take(self, size: int) -> bytes:
        if len(found := self.read(size)) < size:
            raise Unreadable(CUT_SHORT)
        return found

    def skip(self, size: int) -> None:
        self._place += size
        while self._place > len(self._block):
            self._place -= len(self._block)
            self._block = self._next_block()

    def find(self, mark: bytes) -> None:
        while self._block.find(mark, self._place) < 0:
            self._block, self._place = self._block[-len(mark) :] + self._next_block(), 0

    def drain(self) -> None:
        """The source may yet find that it is too large, or cut short."""
        for _ in self._blocks:
            pass

    def _next_block(self) -> bytes:
        if not (block := next(self._blocks, b"")):
            raise Unreadable(CUT_SHORT)
        return block


def read_elements(blocks: Iterator[bytes], syntax: UID, wanted: Collection[int]) -> Elements:
    """The wanted elements of the top level, and the pixel data without its value. Raises Unreadable."""
    stream, found = _Stream(blocks), {}
    little = syntax.is_little_endian
    for depth, tag, vr, length in _heads(stream, "little" if little else "big"):
        value = None
        if depth == 0 and tag in wanted:
            if length > LARGEST_HEADER_VALUE:
                raise Unreadable("a header value is far longer than the standard allows")
            value = stream.take(length)
        elif length != UNDEFINED_LENGTH:
            stream.skip(length)
        if depth == 0 and (tag in wanted or tag == PIXEL_DATA):
            key = BaseTag(tag)
            found[key] = RawDataElement(key, vr, length, value, 0, vr is None, little)
        if depth == 0 and tag == PIXEL_DATA and length == UNDEFINED_LENGTH:
            # Damaged fragments are the decoder's to find, so that the result can name their slice.
            stream.find(END_OF_FRAGMENTS)
            break
    stream.drain()
    return found


def _heads(stream: _Stream, order: Literal["little", "big"]) -> Iterator[_Head]:
    """The caller takes or skips each value of a defined length. Those of undefined length are entered."""
    layout = struct.Struct("<HHL" if order == "little" else ">HHL")
    # For the data set and each open sequence: whether VRs are implicit there. None until an item's first element shows.
    implicit: list[bool | None] = [None]
    for _ in range(MAX_ELEMENTS):
        head, depth = stream.read(layout.size), len(implicit) - 1
        # Some senders pad an object with zeros.
        if len(head) < layout.size or not any(head):
            if depth:
                raise Unreadable(CUT_SHORT)
            return
        group, element, length = layout.unpack(head)
        tag, vr = group << 16 | element, None
        if tag == END_OF_SEQUENCE:
            del implicit[max(depth, 1) :]
            continue
        if tag == ITEM and depth:
            implicit[-1] = implicit[-2] or None
        elif group != ITEM_GROUP and not implicit[-1]:
            written = head[4:6].decode("latin-1")
            # A sequence of unknown VR is implicit inside (PS3.5 6.2.2), and some writers switch without that excuse.
            # The place of the VR then holds a length, which may look like letters.
            implicit[-1] = not (written in STANDARD_VR or (implicit[-1] is False and _FUTURE_VR.fullmatch(written)))
            if not implicit[-1]:
                vr = written
                length = int.from_bytes(stream.take(4) if vr in EXPLICIT_VR_LENGTH_32 else head[6:], order)
        yield depth, tag, vr, length
        if length == UNDEFINED_LENGTH and group != ITEM_GROUP:
            implicit.append(implicit[-1] or None)
    raise TooLarge(f"it has over {MAX_ELEMENTS:,} elements, which is the limit")
