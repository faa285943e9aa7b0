"""The frames of a SEG, however they are packed. The standard has one way (PS3.5 8.1.1), and tools have several."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.encaps import generate_fragments, parse_basic_offsets
from pydicom.filebase import DicomBytesIO
from pydicom.pixels.utils import pixel_array

from dicom_io import values
from dicom_io.study.files import NEEDED_TO_DECODE, UNDECODABLE, pixel_size_fault, read_frames, read_object
from pipeline.errors import Rejection

Frames = NDArray[Any]
BIT_ORDERS: tuple[Literal["little", "big"], ...] = ("little", "big")


def readings(path: Path, header: Dataset, segments: Sequence[int]) -> Iterator[Frames]:
    """Each way of unpacking that the data's length allows, the standard's first. `segments` has each frame's."""
    if fault := pixel_size_fault(header):
        raise Rejection(f"It is too large: {fault}")
    syntax, bits = header.file_meta.TransferSyntaxUID, values.integer(header, "BitsAllocated")
    is_native = syntax in uid.UncompressedTransferSyntaxes
    if not (bits in (1, 8) if is_native else bits == 1 and syntax == uid.RLELossless):
        yield read_frames(path, "the SEG")
        return
    try:
        dataset = read_object(path, only=NEEDED_TO_DECODE)
        yield from _unpacked(dataset, segments) if is_native else _run_length_decoded(dataset)
    except (Rejection, MemoryError):
        raise
    except Exception as error:  # A damaged file makes pydicom raise almost anything.
        raise Rejection(f"The pixels of the SEG are {UNDECODABLE}.") from error


def _unpacked(dataset: Dataset, segments: Sequence[int]) -> Iterator[Frames]:
    data, bits = _joined(dataset), dataset.BitsAllocated
    count, rows, columns = shape = len(segments), dataset.Rows, dataset.Columns
    if bits == 1 and len(data) == _even(count * rows * columns):
        bits = 8  # It says 1, and gives each pixel a byte.
    # The stretches of pixels that a tool may fill up to one or two whole bytes: all, a segment, a frame or a row.
    by_segment = [len(list(run)) * rows * columns for _, run in groupby(segments)]
    stretches = [[count * rows * columns], by_segment, [rows * columns] * count, [columns] * (count * rows)]
    layouts: dict[bytes, NDArray[np.bool_]] = {}
    for lengths in map(np.array, stretches):
        for multiple in (8 // bits, 16 // bits):
            filling = -lengths % multiple
            if _even(int((lengths + filling).sum()) * bits // 8) == _even(len(data)):
                is_pixel = np.repeat(np.tile([True, False], len(lengths)), np.c_[lengths, filling].ravel())
                is_pixel = np.trim_zeros(is_pixel, "b")
                layouts.setdefault(np.packbits(is_pixel).tobytes(), is_pixel)
    if not layouts:
        raise Rejection(f"Its {len(data):,} bytes of pixels do not make {count} frames of {rows} × {columns}.")
    for order in BIT_ORDERS if bits == 1 else BIT_ORDERS[:1]:
        stream = np.frombuffer(data, np.uint8)
        stream = np.unpackbits(stream, bitorder=order) if bits == 1 else stream
        yield from (stream[: len(is_pixel)][is_pixel].reshape(shape) for is_pixel in layouts.values())


def _even(length: int) -> int:
    return length + length % 2


def _joined(dataset: Dataset) -> bytes:
    """Some tools write fragments, which are for compressed data, under an uncompressed transfer syntax."""
    data: bytes = dataset.PixelData
    if not data.startswith(b"\xfe\xff\x00\xe0"):
        return data
    buffer = DicomBytesIO(data)
    parse_basic_offsets(buffer)
    return b"".join(generate_fragments(buffer))


def _run_length_decoded(dataset: Dataset) -> Iterator[Frames]:
    """pydicom decodes only whole bytes. A frame holds a byte for each pixel or, as OHIF writes it, packed bits."""
    rows, columns = dataset.Rows, dataset.Columns
    dataset.BitsAllocated = dataset.BitsStored = 8
    try:
        frames = pixel_array(dataset, decoding_plugin="pydicom")
    except RuntimeError:
        dataset.Rows, dataset.Columns = 1, -(-rows * columns // 8)
        packed = pixel_array(dataset, decoding_plugin="pydicom").reshape(-1, dataset.Columns)
        for order in BIT_ORDERS:
            yield np.unpackbits(packed, axis=1, count=rows * columns, bitorder=order).reshape(-1, rows, columns)
    else:
        yield frames.reshape(-1, rows, columns)
