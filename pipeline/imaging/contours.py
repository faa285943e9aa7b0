"""What is drawn on a series, whoever drew it."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from functools import cached_property
from typing import Any, TypeVar, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.imaging.arrays import Labels, Values
from pipeline.imaging.geometry import Geometry, apical_normal
from pipeline.imaging.lie import Lie, odd_lie

MARGIN_MM = 20.0
# Most whole hearts narrow more than this, and a stack that stops in mid-ventricle widens less. Beyond it the header is
# wrong, or the heart points to the right.
PLAIN_NARROWING = 0.3
MIN_SLICES_FOR_LIE = 3

Derived = TypeVar("Derived")


class Structure(IntEnum):
    """ACDC's label values; 0 is background."""

    RV = 1
    MYOCARDIUM = 2
    LV = 3

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **options: object) -> Any:
        """NumPy would widen the labels to 64 bits to compare them with a member, and take ten times as long."""
        return getattr(ufunc, method)(
            *(int(each) if isinstance(each, Structure) else each for each in inputs), **options
        )


class Phase(IntEnum):
    """The places of the two phases that are measured. Contours of further phases come after them."""

    ED = 0
    ES = 1

    @property
    def words(self) -> str:
        return "end-diastole" if self is Phase.ED else "end-systole"


class DrawnBy(StrEnum):
    BUNDLE = "bundle"
    READER = "reader"
    SEG = "seg"
    FILE = "file"


@dataclass(frozen=True)
class Contours:
    """What is worked out from the labels is kept, so they must not be changed in place."""

    geometry: Geometry
    labels: Labels  # phase, slice, row, column
    # For each volume of `labels`, the phase of the series that it lies on, counting from 0.
    phases: tuple[int, ...] = (0, 1)
    drawn_by: DrawnBy = DrawnBy.FILE
    _areas: dict[Structure, Values] = field(default_factory=dict, init=False, repr=False, compare=False)
    _derived: dict[object, object] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.labels.shape[:2] != (len(self.phases), len(self.geometry.slice_positions_mm)):
            raise ValueError(f"Labels of shape {self.labels.shape} are not these phases of this geometry's slices")

    def on_scanner_grid(self) -> Labels:
        return self.geometry.on_scanner_grid(self.labels)

    def once(self, work: "Callable[[Contours], Derived]") -> Derived:
        """For a function of the contours alone, whose answer several callers need and none changes."""
        if work not in self._derived:
            self._derived[work] = work(self)
        return cast(Derived, self._derived[work])

    def digest(self) -> str:
        """Equal for the same labels on the same phases, whoever drew them."""
        return self.once(_digest)

    def areas_mm2(self, structure: Structure) -> Values:
        """By phase, then slice."""
        if structure not in self._areas:
            # Counting along axes is ten times as slow.
            counts = [[np.count_nonzero(image) for image in volume] for volume in self.labels == structure]
            self._areas[structure] = np.array(counts) * self.geometry.pixel_area_mm2
        return self._areas[structure]

    def volumes_ml(self, structure: Structure) -> tuple[float, float]:
        """At ED and at ES."""
        volumes = self.areas_mm2(structure) @ self.geometry.slab_mm / 1000
        return float(volumes[Phase.ED]), float(volumes[Phase.ES])

    def lv_slices(self, phase: int) -> list[int]:
        """The slices that hold LV cavity, from the base to the apex."""
        slices = [int(index) for index in np.flatnonzero(self.areas_mm2(Structure.LV)[phase])]
        return slices if self.base_first else slices[::-1]

    @cached_property
    def base_first(self) -> bool:
        """The geometry decides where there is one, unless the heart plainly narrows the other way."""
        placement = self.geometry.placement
        if placement is None or abs(self._narrowing) > PLAIN_NARROWING:
            return self._narrowing >= 0
        across, down = self.as_usual(np.reshape(placement.orientation, (2, 3)))
        rising = self.as_usual(np.subtract(placement.origins[-1], placement.origins[0]))
        return bool(rising @ apical_normal(across, down) >= 0)

    @cached_property
    def _narrowing(self) -> float:
        return _narrowing(np.sum([self.areas_mm2(structure)[Phase.ED] for structure in Structure], axis=0))

    @cached_property
    def odd_lie(self) -> Lie | None:
        """None if the heart lies as hearts do, or if nothing says how it lies."""
        placement, lv_areas = self.geometry.placement, self.areas_mm2(Structure.LV)[Phase.ED]
        if placement is None or np.count_nonzero(lv_areas) < MIN_SLICES_FOR_LIE:
            return None
        down, across = placement.array_axes
        rising = np.cross(down, across)
        rising *= np.sign(rising @ np.subtract(placement.origins[-1], placement.origins[0]))
        to_rv, both = None, self.labels[Phase.ED, lv_areas * self.areas_mm2(Structure.RV)[Phase.ED] > 0]
        if len(both):
            rv, lv = (_centroid_of_all(both == cavity) for cavity in (Structure.RV, Structure.LV))
            step = (rv - lv) * self.geometry.pixel_mm @ (down, across)
            to_rv = step / max(float(np.linalg.norm(step)), 1e-6)
        return odd_lie(rising if self._narrowing >= 0 else -rising, abs(self._narrowing) > PLAIN_NARROWING, to_rv)

    def as_usual(self, directions: Values) -> Values:
        """The header's directions as they would be if the heart lay as hearts do."""
        return np.asarray(directions @ self.odd_lie.to_usual.T) if self.odd_lie else directions

    @property
    def can_name_walls(self) -> bool:
        """Nothing in a short-axis slice tells the anterior wall from the inferior one. Only the header does."""
        return self.geometry.placement is not None and not self.odd_lie

    def around_heart(self, images: NDArray[Any]) -> NDArray[Any]:
        """The rows and columns within MARGIN_MM of anything drawn, of any array on this grid."""
        rows, columns = self._box
        return images[..., rows, columns]

    @cached_property
    def _box(self) -> tuple[slice, slice]:
        drawn = np.asarray(self.labels.any(axis=(0, 1)))
        row_mm, column_mm = self.geometry.pixel_mm
        return _span(np.asarray(drawn.any(axis=1)), row_mm), _span(np.asarray(drawn.any(axis=0)), column_mm)


def _digest(contours: Contours) -> str:
    content = hashlib.sha256(repr((contours.labels.shape, [int(phase) for phase in contours.phases])).encode())
    content.update(np.ascontiguousarray(contours.labels, np.uint8).data)
    return content.hexdigest()


def _centroid_of_all(slices: NDArray[np.bool_]) -> Values:
    """The mean row and column of the pixels of several slices."""
    counts = slices.sum(axis=0, dtype=np.uint16)
    moments = [each @ np.arange(len(each)) for each in (counts.sum(axis=1), counts.sum(axis=0))]
    return np.asarray(np.divide(moments, counts.sum()))


def _span(filled: NDArray[np.bool_], pixel_mm: float) -> slice:
    first, end = int(filled.argmax()), len(filled) - int(filled[::-1].argmax())
    margin = math.ceil(MARGIN_MM / pixel_mm)
    return slice(max(first - margin, 0), end + margin)


def tapers(heart_areas: NDArray[Any]) -> bool:
    """Whether the heart narrows from slice to slice, as it does from the base to the apex."""
    return _narrowing(heart_areas) >= 0


def _narrowing(heart_areas: NDArray[Any]) -> float:
    """From 1, when all of the heart is in the first half of its slices, to -1. What lies beyond a gap is not heart."""
    heart = max(np.split(heart_areas, np.flatnonzero(heart_areas == 0)), key=lambda run: float(run.sum()))
    filled = heart[heart > 0].astype(float)
    half = len(filled) // 2
    first, last = filled[:half].sum(), filled[len(filled) - half :].sum()
    return float((first - last) / (first + last)) if half else 0.0


def ring_share(labels: Labels) -> float:
    """How much of the LV cavity's border, in one slice, is myocardium."""
    cavity = labels == Structure.LV
    border = labels[(cv2.dilate(cavity.view(np.uint8), np.ones((3, 3), np.uint8)) > 0) & ~cavity]
    return int(np.count_nonzero(border == Structure.MYOCARDIUM)) / max(len(border), 1)
