"""Pixels, with their geometry and their times. A series holds nothing that says whose it is."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.imaging.arrays import Floats
from pipeline.imaging.geometry import Geometry

# With fewer phases a series is no cine, and with fewer slices it is no stack.
MIN_PHASES, MIN_SLICES = 10, 5


@dataclass(frozen=True)
class Times:
    """When the frames were taken. What the input does not say is None or empty."""

    heart_rate_bpm: float | None = None
    frame_interval_ms: float | None = None
    # After the R wave, by phase and then slice.
    trigger_ms: tuple[tuple[float | None, ...], ...] = ()
    # By slice, since each is a breath-hold of its own.
    beat_ms: tuple[float | None, ...] = ()
    # The slices in which the nearest phases stand in for some that never came.
    patched_slices: tuple[int, ...] = ()
    # The slices next to which another one was acquired that could not be used.
    beside_dropped: tuple[int, ...] = ()
    # The heart rate, the length of the beat and the trigger times contradict one another, so none of them is given.
    beat_disputed: bool = False
    # The trigger times are not in milliseconds.
    odd_trigger_units: bool = False
    # The frames stop before the beat does, as with prospective gating.
    cut_short: bool = False


@dataclass(frozen=True)
class ImageSeries:
    pixels: Floats  # phase, slice, row, column
    geometry: Geometry
    times: Times = Times()
    # An ACDC folder holds ED and ES alone, in that order. These are their numbers in the cine that they came from.
    given_frames: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        if self.pixels.ndim != 4 or self.pixels.shape[1] != len(self.geometry.slice_positions_mm):
            raise ValueError(f"Pixels of shape {self.pixels.shape} are not phases of this geometry's slices")

    @property
    def ed_and_es_only(self) -> bool:
        return self.given_frames is not None

    @cached_property
    def extent(self) -> tuple[float, float]:
        """Its least and its greatest value."""
        return float(self.pixels.min()), float(self.pixels.max())

    def in_16_bits(self, values: np.ndarray) -> np.ndarray:
        """Some of its values, with the whole series spread over that range."""
        low, high = self.extent
        return np.asarray(((values - low) * (65535 / max(high - low, 1e-6))).round(), "<u2")

    def digest(self) -> str:
        """Equal for the same pixels in the same place, whatever their headers say of the patient."""
        content = hashlib.sha256(repr(self.pixels.shape).encode() + self.geometry.as_bytes())
        content.update(np.ascontiguousarray(self.pixels, "<f4").data)
        return content.hexdigest()
