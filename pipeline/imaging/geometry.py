"""Where the voxels of a series lie. Patient coordinates are DICOM's: millimetres to the left, the back and the head."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.imaging.arrays import Values

# The anterior wall faces the head and, a little, the chest.
ANTERIOR_WALL = np.array([0, -0.3, 1.0])
# The apex lies to the patient's left, front and feet. The parts are unequal so that no diagonal plane is a tie.
APEX = np.array([1, -1.01, -0.99])
# In spacings. A wider one has lost a slice.
WIDEST_GAP = 1.5


def apical_normal(across: Values, down: Values) -> Values:
    """The unit normal of a plane, on the side of the apex."""
    normal = np.cross(across, down)
    normal = normal / np.linalg.norm(normal)
    return np.asarray(normal if normal @ APEX > 0 else -normal)


@dataclass(frozen=True)
class Turn:
    """How the scanner's images were transposed and mirrored to give the pipeline's arrays."""

    transpose: bool = False
    flip_rows: bool = False
    flip_columns: bool = False

    @classmethod
    def standardising(cls, across: Values, down: Values) -> "Turn":
        """Puts the head up and the apex towards the viewer, so that one heart always gives the same arrays."""
        apex = apical_normal(across, down)
        transpose = bool(abs(across @ ANTERIOR_WALL) > abs(down @ ANTERIOR_WALL))
        if transpose:
            across, down = down, across
        flip_rows = bool(down @ ANTERIOR_WALL > 0)
        flip_columns = bool(np.cross(across, -down if flip_rows else down) @ apex > 0)
        return cls(transpose, flip_rows, flip_columns)

    def _mirror(self, images: NDArray[Any]) -> NDArray[Any]:
        mirrored = [axis for axis, flip in ((-2, self.flip_rows), (-1, self.flip_columns)) if flip]
        return np.flip(images, tuple(mirrored))

    def apply(self, images: NDArray[Any]) -> NDArray[Any]:
        return self._mirror(images.swapaxes(-1, -2) if self.transpose else images)

    def undo(self, images: NDArray[Any]) -> NDArray[Any]:
        mirrored = self._mirror(images)
        return np.ascontiguousarray(mirrored.swapaxes(-1, -2) if self.transpose else mirrored)


@dataclass(frozen=True)
class Placement:
    """The scanner's own grid, in patient coordinates. Results are returned on it."""

    # The centre of each slice's first pixel.
    origins: tuple[tuple[float, float, float], ...]
    # The directions in which the column number and then the row number rise.
    orientation: tuple[float, ...]
    pixel_mm: tuple[float, float]  # between rows, between columns
    thickness_mm: float
    turn: Turn = Turn()

    @property
    def array_axes(self) -> tuple[Values, Values]:
        """The directions in which the row and the column of the pipeline's arrays rise."""
        across, down = np.reshape(self.orientation, (2, 3))
        if self.turn.transpose:
            across, down = down, across
        return -down if self.turn.flip_rows else down, -across if self.turn.flip_columns else across


@dataclass(frozen=True)
class Geometry:
    """Slices are parallel and in order, but need not be evenly spaced. One slice is valid if it has a placement."""

    pixel_mm: tuple[float, float]  # between rows, between columns
    slice_positions_mm: tuple[float, ...]
    # None if the input does not say where it lies in the patient, as ACDC's files do not.
    placement: Placement | None = None

    def __post_init__(self) -> None:
        if not all(math.isfinite(size) and size > 0 for size in self.pixel_mm):
            raise ValueError(f"Pixel sizes must be positive, not {self.pixel_mm}")
        if len(self.slice_positions_mm) < (1 if self.placement else 2) or not np.all(self.gaps_mm > 0):
            raise ValueError(f"Slice positions must rise, not {self.slice_positions_mm}")

    @classmethod
    def regular(cls, pixel_mm: tuple[float, float], slice_spacing_mm: float, slices: int) -> "Geometry":
        return cls(pixel_mm, tuple(index * slice_spacing_mm for index in range(slices)))

    @classmethod
    def placed(cls, placement: Placement) -> "Geometry":
        normal = np.cross(*np.reshape(placement.orientation, (2, 3)))
        depths = np.abs(np.subtract(placement.origins, placement.origins[0]) @ normal) / np.linalg.norm(normal)
        rows, columns = placement.pixel_mm
        pixel_mm = (columns, rows) if placement.turn.transpose else (rows, columns)
        return cls(pixel_mm, tuple(round(float(depth), 3) for depth in depths), placement)

    def only(self, slices: list[int]) -> "Geometry":
        placement = self.placement
        if placement:
            placement = replace(placement, origins=tuple(placement.origins[index] for index in slices))
        return Geometry(self.pixel_mm, tuple(self.slice_positions_mm[index] for index in slices), placement)

    @property
    def anterior(self) -> tuple[float, float] | None:
        """Points from the inferior wall to the anterior one, as a step in rows and in columns."""
        if self.placement is None:
            return None
        down, across = self.placement.array_axes
        return float(down @ ANTERIOR_WALL), float(across @ ANTERIOR_WALL)

    @property
    def gaps_mm(self) -> Values:
        return np.array(self._gaps, float)

    @property
    def _gaps(self) -> list[float]:
        """Each volume asks for these, and NumPy is slow on so few."""
        return [after - before for before, after in pairwise(self.slice_positions_mm)]

    @property
    def slice_spacing_mm(self) -> float:
        gaps = sorted(self._gaps)
        if self.placement and not gaps:
            return self.placement.thickness_mm
        # The lower median is a gap that really occurs, however many slices are missing.
        return float(gaps[(len(gaps) - 1) // 2])

    @property
    def missing_after(self) -> list[int]:
        """The slices that too wide a gap follows."""
        return [int(index) for index in np.flatnonzero(self.gaps_mm > WIDEST_GAP * self.slice_spacing_mm)]

    @property
    def slab_mm(self) -> Values:
        """The depth that each slice stands for. It never reaches across a missing slice."""
        spacing = self.slice_spacing_mm
        gaps = [spacing if gap > WIDEST_GAP * spacing else gap for gap in self._gaps] or [spacing]
        return np.array([(before + after) / 2 for before, after in pairwise([gaps[0], *gaps, gaps[-1]])])

    @property
    def pixel_area_mm2(self) -> float:
        return self.pixel_mm[0] * self.pixel_mm[1]

    def on_scanner_grid(self, images: NDArray[Any]) -> NDArray[Any]:
        """Takes any array that ends in rows and columns."""
        return self.placement.turn.undo(images) if self.placement else images

    def from_scanner_grid(self, images: NDArray[Any]) -> NDArray[Any]:
        return np.ascontiguousarray(self.placement.turn.apply(images)) if self.placement else images

    def as_bytes(self) -> bytes:
        """For digests. Rounded, so that a header whose numbers were rewritten with fewer digits gives the same."""
        rounded = [np.round(self.pixel_mm, 3), np.round(self.slice_positions_mm, 1)]
        if self.placement:
            rounded += [np.round(self.placement.origins[0], 1), np.round(self.placement.orientation, 3)]
        # Adding zero turns -0.0 into 0.0.
        return bytes(np.concatenate(rounded).astype("<f8") + 0.0)
