"""Where a frame lies in the patient."""

from dataclasses import dataclass, replace

import numpy as np
from pydicom import Dataset

from dicom_io import values
from pipeline.imaging.geometry import apical_normal

# Rounding in the header turns a plane by less than this.
LEVEL_DEGREES = 0.02


@dataclass(frozen=True)
class Plane:
    origin: tuple[float, ...]
    orientation: tuple[float, ...]
    pixel_mm: tuple[float, ...]  # between rows, between columns
    shape: tuple[int, int]

    @property
    def across(self) -> np.ndarray:
        """The direction in which the column number rises."""
        return _unit(self.orientation[:3])

    @property
    def down(self) -> np.ndarray:
        return _unit(self.orientation[3:])

    @property
    def normal(self) -> np.ndarray:
        return apical_normal(self.across, self.down)

    @property
    def centre(self) -> np.ndarray:
        height, width = np.multiply(self.pixel_mm, np.subtract(self.shape, 1))
        return np.asarray(self.origin + (self.across * width + self.down * height) / 2)

    def degrees_from(self, normal: np.ndarray) -> float:
        return float(np.degrees(np.arccos(min(abs(self.normal @ normal), 1))))

    def levelled(self, normal: np.ndarray) -> "Plane":
        """Turned until it has this normal. It turns about its centre, which is where the scanner pivots a slice."""
        if self.degrees_from(normal) < LEVEL_DEGREES:
            return self
        own = self.normal * np.sign(self.normal @ normal)

        def turned(vector: np.ndarray) -> np.ndarray:
            return np.asarray(vector - (vector @ normal) / (1 + own @ normal) * (own + normal))

        origin = self.centre + turned(self.origin - self.centre)
        return replace(self, origin=tuple(origin), orientation=(*turned(self.across), *turned(self.down)))

    def depth_mm(self, normal: np.ndarray) -> float:
        return float(normal @ self.levelled(normal).origin)


# Of a frame whose header does not say, and which so has a fault.
NOWHERE = Plane((0.0, 0.0, 0.0), (1.0, 0.0, 0.0, 0.0, 1.0, 0.0), (1.0, 1.0), (0, 0))


def plane_of(header: Dataset) -> tuple[Plane, str | None]:
    """As much as the header says, and why that is not enough to measure by."""
    origin = values.numbers(header, "ImagePositionPatient", 3)
    orientation = values.numbers(header, "ImageOrientationPatient", 6)
    if origin is None or orientation is None:
        keyword = "ImagePositionPatient" if origin is None else "ImageOrientationPatient"
        return NOWHERE, values.why_unread(header, keyword) or "its images have no position or orientation"
    across, down = orientation[:3], orientation[3:]
    products = [
        sum(a * b for a, b in zip(one, other, strict=True))
        for one, other in ((across, across), (down, down), (across, down))
    ]
    if max(abs(products[0] - 1), abs(products[1] - 1), abs(products[2])) > 0.02:
        return NOWHERE, "its orientation is not two unit vectors at right angles"
    shape = values.integer(header, "Rows") or 0, values.integer(header, "Columns") or 0
    spacing = values.numbers(header, "PixelSpacing", 2)
    if spacing is None or min(spacing) <= 0:
        # How deep a plane lies in its stack does not depend on the size of its pixels.
        fault = values.why_unread(header, "PixelSpacing") or "its images have no pixel spacing"
        return Plane(origin, orientation, (1.0, 1.0), shape), fault
    return Plane(origin, orientation, spacing, shape), None


def _unit(vector: tuple[float, ...] | np.ndarray) -> np.ndarray:
    return np.asarray(np.divide(vector, np.linalg.norm(vector)))
