"""What the cine pipeline takes in and passes between its stages."""

import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Labels = NDArray[np.uint8]

# The anterior wall faces the head and, a little, the chest. The axes point to the patient's left, back and head.
ANTERIOR_WALL = np.array([0, -0.3, 1.0])


class Structure(IntEnum):
    """ACDC's label values; 0 is background."""

    RV = 1
    MYOCARDIUM = 2
    LV = 3


@dataclass(frozen=True)
class Grid:
    """Where the voxels of a stack lie. Slices are parallel and in order, but need not be evenly spaced."""

    pixel_mm: tuple[float, float]  # between rows, between columns
    slice_positions_mm: tuple[float, ...]

    def __post_init__(self) -> None:
        if not all(math.isfinite(size) and size > 0 for size in self.pixel_mm):
            raise ValueError(f"Pixel sizes must be positive, not {self.pixel_mm}")
        if len(self.slice_positions_mm) < 2 or not np.all(self.gaps_mm > 0):
            raise ValueError(f"Slice positions must rise, not {self.slice_positions_mm}")

    @classmethod
    def regular(cls, pixel_mm: tuple[float, float], slice_spacing_mm: float, slices: int) -> "Grid":
        return cls(pixel_mm, tuple(index * slice_spacing_mm for index in range(slices)))

    @property
    def gaps_mm(self) -> NDArray[np.float64]:
        return np.diff(self.slice_positions_mm)

    @property
    def slice_spacing_mm(self) -> float:
        # The lower median is a gap that really occurs, however many slices are missing.
        return float(np.sort(self.gaps_mm)[(len(self.gaps_mm) - 1) // 2])

    @property
    def missing_after(self) -> list[int]:
        """The slices that a gap of over one and a half spacings follows."""
        return [int(index) for index in np.flatnonzero(self.gaps_mm > 1.5 * self.slice_spacing_mm)]

    @property
    def slab_mm(self) -> NDArray[np.float64]:
        """The depth that each slice stands for. It never reaches across a missing slice."""
        gaps = self.gaps_mm
        gaps[self.missing_after] = self.slice_spacing_mm
        padded = np.pad(gaps, 1, mode="edge")
        return (padded[:-1] + padded[1:]) / 2

    @property
    def pixel_area_mm2(self) -> float:
        return self.pixel_mm[0] * self.pixel_mm[1]


@dataclass(frozen=True)
class Cine:
    pixels: Floats  # phase, slice, row, column
    grid: Grid
    # An ACDC folder holds ED and ES alone, in that order.
    ed_and_es_only: bool = False
    heart_rate_bpm: float | None = None
    frame_interval_ms: float | None = None
    # Points from the inferior wall to the anterior one, as a row and a column step. None if the input does not say.
    anterior: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if self.pixels.ndim != 4 or self.pixels.shape[1] != len(self.grid.slice_positions_mm):
            raise ValueError(f"Pixels of shape {self.pixels.shape} are not phases of this grid's slices")


@dataclass(frozen=True)
class Body:
    height_cm: float | None = None
    weight_kg: float | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def from_recorded(cls, height: float | None, weight: float | None) -> "Body":
        """Keeps what a living person can measure. No height is valid both in metres and in centimetres."""
        notes = []
        height_cm = None if height is None else height * 100 if height < 3 else height
        if height_cm is not None and not 40 <= height_cm <= 250:
            notes.append(f"The recorded height ({height:g}) is not plausible and was left out.")
            height_cm = None
        if weight is not None and not 2 <= weight <= 350:
            notes.append(f"The recorded weight ({weight:g}) is not plausible and was left out.")
            weight = None
        if height_cm and weight and not 10 <= weight / (height_cm / 100) ** 2 <= 80:
            notes.append(
                f"The recorded height ({height_cm:g} cm) and weight ({weight:g} kg) do not fit each other "
                "and were left out."
            )
            height_cm = weight = None
        return cls(height_cm, weight, tuple(notes))


@dataclass(frozen=True)
class Adjustments:
    """What a reader may overrule. Phases and slices count from 0."""

    ed_phase: int | None = None
    es_phase: int | None = None
    left_out_slices: tuple[int, ...] = ()


AS_FOUND = Adjustments()
