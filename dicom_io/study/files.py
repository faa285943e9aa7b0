"""Reads headers and pixels from files, which may be anything."""

import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, dcmread, uid
from pydicom.filereader import data_element_generator, read_preamble
from pydicom.pixels.utils import pixel_array
from pydicom.tag import Tag

from dicom_io import values
from dicom_io.limits import (
    BLOCK_BYTES,
    CAPTURE_CLASSES,
    HTJ2K_SYNTAXES,
    MAX_DECODED_BYTES,
    TRANSFER_SYNTAXES,
    size_fault,
)
from pipeline.about import NAME
from pipeline.errors import Rejection

# Without a preamble, a DICOM file starts with an element of the file meta group or of group 8, in little endian.
BARE_STARTS = (b"\x02\x00", b"\x08\x00")
SYNTAX, DEFLATED = Tag("TransferSyntaxUID"), uid.DeflatedExplicitVRLittleEndian.encode()
NEEDED_TO_DECODE: list[int] = [
    Tag(keyword)
    for keyword in (
        *("SamplesPerPixel", "PhotometricInterpretation", "PlanarConfiguration", "NumberOfFrames", "Rows", "Columns"),
        *("BitsAllocated", "BitsStored", "PixelRepresentation", "ExtendedOffsetTable", "ExtendedOffsetTableLengths"),
        *("PixelData", "FloatPixelData", "DoubleFloatPixelData"),
    )
]
UNDECODABLE = "missing, damaged or in a format that cannot be decoded"


class Unreadable(Exception):
    """The message quotes nothing from the file, so it is safe to log."""


class TooLarge(Unreadable):
    pass


def read_object(path: Path, pixels: bool = True, only: list[int] | None = None) -> Dataset:
    """Also reads a bare data set, as older archives export them, with no preamble and no file meta group."""
    dataset = dcmread(path, stop_before_pixels=not pixels, force=True, specific_tags=only)
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit = dataset.original_encoding[0]
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
    return dataset


def read_header(path: Path) -> Dataset | None:
    """None for a file that is not DICOM, and is not named as if it were."""
    try:
        with path.open("rb") as file:
            start = file.read(2)
            file.seek(0)
            if read_preamble(file, force=True) is None and start not in BARE_STARTS:
                # macOS leaves a "._" companion beside each file that it copies.
                if path.suffix.lower() in (".dcm", ".ima") and not path.name.startswith("."):
                    raise Unreadable("it does not start as a DICOM file does" if start else "it is empty")
                return None
            meta = data_element_generator(file, False, True, stop_when=lambda tag, *_: tag >> 16 != 2)
            if any(DEFLATED in (each.value or b"") for each in list(meta) if each.tag == SYNTAX):
                for _ in inflated(file):
                    pass
        return read_object(path, pixels=False)
    except Unreadable:
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise Unreadable(f"it cannot be opened ({error.strerror})") from error
    except Exception as error:  # A damaged file makes pydicom raise almost anything.
        raise Unreadable("its header is damaged") from error


def blocks_of(source: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(source.read, BLOCK_BYTES), b"")


def inflated(source: IO[bytes]) -> Iterator[bytes]:
    """Stops at the limit on decoded size, which pydicom's own inflating does not."""
    inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
    while not inflater.eof:
        compressed = inflater.unconsumed_tail or source.read(BLOCK_BYTES)
        block = inflater.decompress(compressed, BLOCK_BYTES)
        if not compressed and not block:
            raise Unreadable("it is cut short")
        if (size := size + len(block)) > MAX_DECODED_BYTES:
            raise TooLarge(f"it would inflate to over {MAX_DECODED_BYTES >> 30} GiB, which is the limit")
        if block:
            yield block


def pixel_size_fault(header: Dataset) -> str | None:
    rows, columns, frames, samples, bits = (
        values.integer(header, keyword) or 1
        for keyword in ("Rows", "Columns", "NumberOfFrames", "SamplesPerPixel", "BitsAllocated")
    )
    return size_fault(rows, columns, frames, samples * max(bits // 8, 1))


def compression_fault(header: Dataset) -> str | None:
    """Only files can have one, since the node accepts no such syntax."""
    syntax = uid.UID(values.text(getattr(header, "file_meta", header), "TransferSyntaxUID"))
    if not syntax or syntax in TRANSFER_SYNTAXES:
        return None
    if syntax == uid.JPEGExtended12Bit and values.integer(header, "BitsStored") == 8:
        return None
    name = "an unknown transfer syntax" if syntax.name == syntax else syntax.name
    return f"its pixels are in {name}, which cannot be decoded, so it must be exported uncompressed"


def shows_negative(header: Dataset) -> bool:
    """Whether a viewer shows its highest values darkest. A header that says so in both ways means it once."""
    photometric, shape = values.text(header, "PhotometricInterpretation"), values.text(header, "PresentationLUTShape")
    return photometric == "MONOCHROME1" or shape == "INVERSE"


def is_our_own(header: Dataset) -> bool:
    """Holds even after a PACS has given the object new UIDs."""
    return values.text(header, "Manufacturer") == NAME and "ORIGINAL" not in values.texts(header, "ImageType")


def is_captured_angiogram(header: Dataset) -> bool:
    return values.text(header, "SOPClassUID") in CAPTURE_CLASSES and values.text(header, "Modality") == "XA"


def read_frames(path: Path, described: str) -> NDArray[np.generic]:
    """The stored values, as frame, row, column."""
    try:
        dataset = read_object(path, only=NEEDED_TO_DECODE)
        plugin = ""
        if dataset.file_meta.TransferSyntaxUID in HTJ2K_SYNTAXES:
            # Pillow's JPEG 2000 decoder reads these too, though pydicom does not offer them to it.
            dataset.file_meta.TransferSyntaxUID, plugin = uid.JPEG2000, "pillow"
        return pixel_array(dataset, decoding_plugin=plugin).reshape(-1, dataset.Rows, dataset.Columns)
    except MemoryError:
        raise
    except Exception as error:  # So do the decoders.
        raise Rejection(f"The pixels of {described} are {UNDECODABLE}.") from error
