"""Writes PNGs, still or animated (W3C PNG, third edition).

OpenCV and Pillow spend five times as long in zlib, which was a tenth of the time of a cohort.
"""

import struct
from collections.abc import Iterator
from itertools import count

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

SIGNATURE = b"\x89PNG\r\n\x1a\n"
BITS, GREY, COLOUR, FILTER_UP = 8, 0, 2, 2


def as_png(pixels: NDArray[np.uint8], frame_ms: float | None = None) -> bytes:
    """With a frame time, `pixels` holds frames and the PNG is animated."""
    rows, columns, *colours = pixels.shape[1:] if frame_ms else pixels.shape
    head = _chunk(b"IHDR", struct.pack(">IIBB3x", columns, rows, BITS, COLOUR if colours else GREY))
    body = _animation(pixels, frame_ms) if frame_ms else [_chunk(b"IDAT", _deflated(pixels))]
    return b"".join([SIGNATURE, head, *body, _chunk(b"IEND", b"")])


def _animation(frames: NDArray[np.uint8], frame_ms: float) -> Iterator[bytes]:
    (rows, columns), numbers = frames.shape[1:3], count()
    yield _chunk(b"acTL", struct.pack(">I4x", len(frames)))
    for place, frame in enumerate(frames):
        yield _chunk(b"fcTL", struct.pack(">III8xHH2x", next(numbers), columns, rows, round(frame_ms), 1000))
        data = _deflated(frame)
        yield _chunk(b"fdAT", struct.pack(">I", next(numbers)) + data) if place else _chunk(b"IDAT", data)


def _deflated(picture: NDArray[np.uint8]) -> bytes:
    """Each row as its change from the one above."""
    rows = picture.reshape(len(picture), -1)
    lines = np.empty((len(rows), 1 + rows.shape[1]), np.uint8)
    lines[:, 0], lines[0, 1:] = FILTER_UP, rows[0]
    np.subtract(rows[1:], rows[:-1], out=lines[1:, 1:])
    return isal_zlib.compress(lines.data, 1)


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", isal_zlib.crc32(kind + data))
