"""Masks as NIfTI files, on the grid of the images that they belong to."""

from itertools import product
from pathlib import Path

import nibabel as nib
import numpy as np
from nibabel import orientations

from pipeline.errors import Rejection
from pipeline.formats.nifti import read_array
from pipeline.formats.nifti_grid import SAME_SIZE, FileGrid, mm_per_unit
from pipeline.imaging.arrays import Floats, Labels, Values
from pipeline.imaging.contours import Structure

# Editors round the affine when they save it.
SAME_PLACE_MM = 0.5


class OtherGrid(Rejection):
    pass


def write_labels(path: Path, labels: Labels, grid: FileGrid) -> None:
    """`labels` are by slice, row and column."""
    image = nib.Nifti1Image(grid.to_file(labels), affine=None, header=grid.header)
    image.set_data_dtype(np.uint8)
    image.header["cal_min"] = image.header["cal_max"] = 0
    nib.save(image, path)


def read_labels(path: Path, grid: FileGrid) -> Labels:
    voxels, header = read_array(path, dimensions=3)
    if len(unknown := np.setdiff1d(voxels, [0, *Structure])):
        raise Rejection(
            f"{path.name} holds the label {unknown[0]:g}. "
            "Only 0 (background), 1 (RV), 2 (myocardium) and 3 (LV) are known."
        )
    affine = header.get_best_affine()
    affine[:3] *= mm_per_unit(header, path.name)
    if grid.is_placed and abs(np.linalg.det(affine)) > 0:
        voxels, affine = _turned_like(voxels, affine, grid)
    if voxels.shape != grid.shape:
        found, wanted = (" × ".join(map(str, shape)) for shape in (voxels.shape, grid.shape))
        raise OtherGrid(f"{path.name} is on another grid than the images: it has {found} voxels, and they {wanted}.")
    if not (_coincide(affine, grid) if grid.is_placed else _is_alike(header, path.name, grid)):
        raise OtherGrid(f"{path.name} is on another grid than the images: its voxels differ in size or in position.")
    labels: Labels = grid.from_file(voxels).astype(np.uint8)
    if np.count_nonzero(labels) < np.count_nonzero(voxels):
        raise Rejection(f"{path.name} has labels at the place of a slice that is missing from the images.")
    return labels


def _turned_like(voxels: Floats, affine: Values, grid: FileGrid) -> tuple[Floats, Values]:
    """Some editors save the same voxels with their axes swapped or reversed."""
    turn = orientations.io_orientation(np.linalg.inv(grid.affine_mm) @ affine)
    return orientations.apply_orientation(voxels, turn), affine @ orientations.inv_ornt_aff(turn, voxels.shape)


def _coincide(affine: Values, grid: FileGrid) -> bool:
    corners = np.array([(*corner, 1) for corner in product(*((0, length - 1) for length in grid.shape))]).T
    return bool(np.linalg.norm((affine - grid.affine_mm) @ corners, axis=0).max() <= SAME_PLACE_MM)


def _is_alike(header: nib.Nifti1Header, name: str, grid: FileGrid) -> bool:
    """Where the images' affine is a placeholder, only the axes' directions and the voxel sizes can be compared."""
    if np.allclose(header.get_best_affine(), grid.header.get_best_affine()) and np.all(header["pixdim"][1:4] == 1):
        return True
    own = FileGrid.of(header, name)
    return np.allclose(own.affine_mm[:3, :3], grid.affine_mm[:3, :3], rtol=SAME_SIZE, atol=0.01)
