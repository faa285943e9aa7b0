"""NIfTI images, turned into the pipeline's axis order: (phase,) slice, row, column."""

import logging
import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import nibabel as nib
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.openers import ImageOpener
from nibabel.spatialimages import HeaderDataError

from pipeline.errors import Rejection
from pipeline.formats.nifti_grid import FileGrid
from pipeline.imaging.arrays import Floats
from pipeline.imaging.geometry import Geometry, Placement, Turn, apical_normal
from pipeline.imaging.series import ImageSeries

MAX_VOXELS = 300_000_000

# nibabel announces repairs to a header that are not the ones made here.
logging.getLogger("nibabel.global").setLevel(logging.ERROR)


@dataclass(frozen=True)
class Volume:
    voxels: Floats
    grid: FileGrid


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, ValueError, zlib.error, ImageFileError, HeaderDataError) as error:
        raise Rejection(f"{path.name} cannot be read as NIfTI: {error}") from error


def shape_of(path: Path) -> tuple[int, ...]:
    """Without the axes of length 1 that some writers pad it with."""
    with _reading(path):
        shape = cast(nib.Nifti1Image, nib.load(path)).shape
    return (*shape[:3], *(length for length in shape[3:] if length != 1))


def read_array(path: Path, dimensions: int) -> tuple[Floats, nib.Nifti1Header]:
    """The voxels in the file's own order, and the header as it was written."""
    with _reading(path):
        image, shape = cast(nib.Nifti1Image, nib.load(path)), shape_of(path)
        if len(shape) != dimensions:
            raise Rejection(f"{path.name} has {len(shape)} dimensions, and {dimensions} are needed.")
        if math.prod(shape) > MAX_VOXELS:
            raise Rejection(f"{path.name} has more than {MAX_VOXELS:,} voxels, which is the limit.")
        if image.get_data_dtype().kind not in "uif":
            raise Rejection(f"{path.name} holds colours or complex numbers, and plain numbers are needed.")
        voxels = np.asarray(image.get_fdata(dtype=np.float32), np.float32).reshape(shape)
        # nibabel's own reading turns a voxel size of 0 into 1 mm.
        with ImageOpener(str(path)) as file:
            written = image.header_class.from_fileobj(file, check=False)
    if not np.isfinite(voxels).all():
        raise Rejection(f"{path.name} holds values that are not numbers.")
    header = image.header.copy()
    header["pixdim"][1:4] = np.abs(written["pixdim"][1:4])
    return voxels, header


def read_volume(path: Path, dimensions: int) -> Volume:
    voxels, header = read_array(path, dimensions)
    grid = FileGrid.of(header, path.name)
    return Volume(grid.from_file(voxels), grid)


def read_cine(path: Path) -> tuple[ImageSeries, FileGrid]:
    volume = read_volume(path, dimensions=4)
    if volume.voxels.shape[1] < 2:
        raise Rejection(f"{path.name} holds a single slice, and a stack is needed.")
    if _is_packed_wrongly(volume.voxels):
        raise Rejection(
            f"The slices and phases of {path.name} are mixed up: the images were packed in the wrong order. "
            "The third axis must run through the slices, and the fourth through time."
        )
    return placed(ImageSeries(volume.voxels, volume.grid.geometry), volume.grid)


def placed(series: ImageSeries, grid: FileGrid) -> tuple[ImageSeries, FileGrid]:
    """Where the affine says how the stack lies in the patient, gives the same arrays as its DICOM images would."""
    if not grid.is_placed:
        return series, grid
    across, down, step, origin = grid.patient_axes
    origins = [tuple(origin + index * step) for index in range(series.pixels.shape[1])]
    pixels, turn = series.pixels, Turn.standardising(across, down)
    if step @ apical_normal(across, down) < 0:
        pixels, origins, grid = pixels[:, ::-1], origins[::-1], replace(grid, apex_first=True)
    geometry = series.geometry
    placement = Placement(tuple(origins), (*across, *down), geometry.pixel_mm, geometry.slice_spacing_mm, turn)
    return replace(series, pixels=np.ascontiguousarray(turn.apply(pixels)), geometry=Geometry.placed(placement)), grid


def _is_packed_wrongly(voxels: Floats) -> bool:
    """From one phase to the next only the heart moves, and from one slice to the next everything changes."""

    def change_in_time(cine: Floats) -> float:
        return float(np.abs(np.diff(cine, axis=0)).mean())

    sample = voxels[..., ::4, ::4]
    phases, slices, *plane = sample.shape
    unpacked = (
        sample.swapaxes(0, 1),
        sample.reshape(slices, phases, *plane).swapaxes(0, 1),
        sample.swapaxes(0, 1).reshape(sample.shape),
    )
    return min(map(change_in_time, unpacked)) < 0.5 * change_in_time(sample)
