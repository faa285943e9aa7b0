"""The pixels of a series, as a result folder keeps them: exact, and packed.

A packed array is a gzip stream of `.npy` records: its shape, and then each phase as its change from the phase before.
Little moves between phases, so the high bytes of that change are nearly all zero. They are kept apart from the low.
"""

import io
import os
from pathlib import Path
from typing import IO, Any

import numpy as np

# Seven times as fast as zlib, which matters since a result waits for it.
from isal import igzip
from numpy.lib.format import read_array, write_array
from numpy.typing import NDArray

from pipeline.imaging.arrays import Floats

# What is packed, by the bytes in a pixel.
TYPES: dict[int, np.dtype[Any]] = {1: np.dtype("u1"), 2: np.dtype("<u2"), 4: np.dtype("<f4")}
# Added to each change, so that a small one of either sign leaves the high bytes at zero.
BIAS = 128


def save_pixels(pixels: Floats, path: Path, same_as: Path | None = None) -> None:
    """Versions of one result share one copy."""
    if same_as and same_as.exists() and same_as.stat().st_dev == path.parent.stat().st_dev:
        os.link(same_as, path)
        return
    with path.open("wb") as file:
        _write(pixels, file)


def load_pixels(path: Path) -> Floats:
    with path.open("rb") as file:
        return _read(file, np.float32)


def pack(array: NDArray[Any]) -> NDArray[np.uint8]:
    """Pixels or labels, as one member of an `.npz` file."""
    _write(array, buffer := io.BytesIO())
    return np.frombuffer(buffer.getbuffer(), np.uint8)


def unpack(packed: NDArray[np.uint8], dtype: type[np.generic]) -> NDArray[Any]:
    return _read(io.BytesIO(packed.tobytes()), dtype)


def is_whole_numbers(pixels: NDArray[Any]) -> bool:
    """Of 16 bits. It compares bytes, since a digest tells -0.0 from 0.0."""
    with np.errstate(invalid="ignore"):
        return all(phase.astype(np.uint16).astype(phase.dtype).tobytes() == phase.tobytes() for phase in pixels)


def _write(array: NDArray[Any], file: IO[bytes]) -> None:
    width = 1 if array.dtype == np.uint8 else 2 if is_whole_numbers(array) else 4
    with igzip.IGzipFile("", "wb", 1, file, mtime=0) as stream:
        write_array(stream, np.array(array.shape))
        before = np.zeros(array.shape[1:], f"<u{width}")
        for phase in array:
            # Unsigned arithmetic wraps around, so it is exact even on the bits of a float.
            words = phase.astype(TYPES[width], order="C").view(before.dtype)
            change = words - before + BIAS
            write_array(stream, np.stack([(change >> 8 * place).astype(np.uint8) for place in range(width)]))
            before = words


def _read(file: IO[bytes], dtype: type[np.generic]) -> NDArray[Any]:
    with igzip.IGzipFile("", "rb", fileobj=file) as stream:
        array = np.empty(read_array(stream, allow_pickle=False), dtype)
        words = None
        for index in range(len(array)):
            planes = read_array(stream, allow_pickle=False)
            if words is None:
                words = np.zeros(array.shape[1:], f"<u{len(planes)}")
            for place, plane in enumerate(planes):
                words += plane.astype(words.dtype) << 8 * place
            words -= BIAS
            array[index] = words.view(TYPES[len(planes)])
        # gzip checks its sum at the end.
        stream.read()
    return array
