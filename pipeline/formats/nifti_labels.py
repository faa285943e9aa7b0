"""Masks as NIfTI files, on the grid of the images that they belong to."""

from itertools import product
from pathlib import Path

import nibabel as nib
import numpy as np
from nibabel import orientations
from nibabel.affines import apply_affine
from numpy.typing import NDArray

from pipeline.errors import Rejection
from pipeline.formats.nifti import read_array
from pipeline.formats.nifti_grid import SAME_SIZE, FileGrid, mm_per_unit
from pipeline.imaging.arrays import Floats, Labels, Values
from pipeline.imaging.label_order import OUR_ORDER, LabelOrder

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


def read_labels(path: Path, grid: FileGrid, order: LabelOrder = OUR_ORDER) -> Labels:
    voxels, header = read_array(path, dimensions=3)
    affine = header.get_best_affine()
    affine[:3] *= mm_per_unit(header, path.name)
    if grid.is_placed and abs(np.linalg.det(affine)) > 0:
        voxels, affine = _turned_like(voxels, affine, grid)
    corner = _corner(affine, voxels.shape, grid) if grid.is_placed else _corner_unplaced(header, path.name, grid)
    if corner is None:
        found, wanted = (" × ".join(map(str, shape)) for shape in (voxels.shape, grid.shape))
        sizes = f"it has {found} voxels, and they {wanted}"
        how = "its voxels differ in size or in position" if found == wanted else sizes
        raise OtherGrid(f"{path.name} is on another grid than the images: {how}.")
    drawn = np.nonzero(voxels)
    places = np.add(drawn, corner[:, None])
    if (places < 0).any() or (places >= np.array(grid.shape)[:, None]).any():
        raise OtherGrid(f"{path.name} is on another grid than the images: its labels reach outside them.")
    whole = np.zeros(grid.shape, voxels.dtype)
    whole[*places] = voxels[drawn]
    labels = order.applied(grid.from_file(whole), path.name)
    if np.count_nonzero(labels) < np.count_nonzero(voxels):
        raise Rejection(f"{path.name} has labels at the place of a slice that is missing from the images.")
    return labels


def _turned_like(voxels: Floats, affine: Values, grid: FileGrid) -> tuple[Floats, Values]:
    """Some editors save the same voxels with their axes swapped or reversed."""
    turn = orientations.io_orientation(np.linalg.inv(grid.affine_mm) @ affine)
    return orientations.apply_orientation(voxels, turn), affine @ orientations.inv_ornt_aff(turn, voxels.shape)


def _corner(affine: Values, shape: tuple[int, ...], grid: FileGrid) -> NDArray[np.intp] | None:
    """The images' voxel on which the mask's first lies, since it may be cropped or padded. None if it is on none."""
    corner = np.rint(np.linalg.solve(grid.affine_mm, affine[:, 3])[:3]).astype(np.intp)
    ends = np.array(list(product(*((0, length - 1) for length in shape))))
    apart = apply_affine(affine, ends) - apply_affine(grid.affine_mm, ends + corner)
    return corner if np.linalg.norm(apart, axis=1).max() <= SAME_PLACE_MM else None


def _corner_unplaced(header: nib.Nifti1Header, name: str, grid: FileGrid) -> NDArray[np.intp] | None:
    """Where the images' affine is a placeholder, its origin counts only for a mask of another size."""
    own, theirs = header.get_best_affine(), grid.header.get_best_affine()
    same_steps = np.allclose(own[:3, :3], theirs[:3, :3])
    has_no_sizes = same_steps and np.all(header["pixdim"][1:4] == 1)
    if not has_no_sizes:
        steps = FileGrid.of(header, name).affine_mm[:3, :3]
        if not np.allclose(steps, grid.affine_mm[:3, :3], rtol=SAME_SIZE, atol=0.01):
            return None
    if header.get_data_shape()[:3] == grid.shape:
        return np.zeros(3, np.intp)
    corner = np.linalg.lstsq(theirs if same_steps else grid.affine_mm, own[:, 3])[0][:3]
    # With the same origin, nothing shows that whoever cropped it said where.
    is_stated = corner.round().any() and np.allclose(corner, corner.round(), atol=0.01)
    return corner.round().astype(np.intp) if is_stated else None
