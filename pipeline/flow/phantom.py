"""Phase-contrast planes through a synthetic chest, whose flows are known.

The signal is complex and is worked out on a finer grid, so that edge pixels mix blood and wall as a scanner's do.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.flow.plane import Beat, FlowPlane
from pipeline.flow.vessels import Name
from pipeline.imaging.arrays import Values
from pipeline.imaging.geometry import Geometry, Placement
from pipeline.imaging.series import ImageSeries, Times

FINER = 3
FAT, MUSCLE, WALL, LUNG, BLOOD = 0.9, 0.35, 0.25, 0.02, 0.6
WALL_MM = 1.5
# As shares of the beat.
EJECTION, LEAK = (0.04, 0.4), (0.4, 0.98)
Signal = NDArray[np.complex64]


@dataclass(frozen=True)
class Tube:
    """A vessel's cross-section. Its place is from the middle of the image, to the right and downwards."""

    name: Name | None
    place_mm: tuple[float, float]
    radius_mm: float
    forward_ml: float
    backward_ml: float = 0.0
    # -1 if it flows against the plane's normal.
    sign: int = 1
    # Its length over its width, and the angle of that length.
    elongation: float = 1.0
    angle_degrees: float = 0.0
    # How far it moves in systole.
    travel_mm: tuple[float, float] = (2.0, -3.0)
    # When it flows forward, and when back.
    forward_during: tuple[float, float] = EJECTION
    backward_during: tuple[float, float] = LEAK

    def flow_ml_s(self, share: float, beat_ms: float) -> float:
        forward, backward = _lobe(share, *self.forward_during), _lobe(share, *self.backward_during)
        return 1000 * (self.forward_ml * forward - self.backward_ml * backward) / beat_ms


def _lobe(share: float, start: float, end: float) -> float:
    """It rises faster than it falls, and has an area of 1."""
    along = (share - start) / (end - start)
    return 12 * along * (1 - along) ** 2 / (end - start) if 0 < along < 1 else 0.0


@dataclass(frozen=True)
class FlowPhantom:
    tubes: tuple[Tube, ...]
    # The directions in which the column number and then the row number rise.
    orientation: tuple[float, ...]
    centre_mm: tuple[float, float, float]
    venc_cm_s: float = 150.0
    beat_ms: float = 900.0
    frames: int = 30
    shape: tuple[int, int] = (144, 208)
    pixel_mm: float = 1.6
    # Half the chest's width and depth. What does not fit the image's height wraps around.
    chest_mm: tuple[float, float] = (160.0, 110.0)
    # The offset in the middle, and its rise over 100 mm to the right and downwards.
    offset_cm_s: tuple[float, float, float] = (0.5, 0.6, -0.8)
    noise: float = 0.012
    seed: int = 0

    @property
    def placement(self) -> Placement:
        across, down = np.reshape(self.orientation, (2, 3))
        height, width = (np.array(self.shape) - 1) * self.pixel_mm
        x, y, z = map(float, self.centre_mm - (across * width + down * height) / 2)
        return Placement(((x, y, z),), self.orientation, (self.pixel_mm, self.pixel_mm), 6.0)

    def plane(self) -> FlowPlane:
        random, still = np.random.default_rng(self.seed), self._chest()
        signal = np.array([self._scanned(still, frame / self.frames, random) for frame in range(self.frames)])[:, None]
        step_ms = self.beat_ms / self.frames
        geometry, times = Geometry.placed(self.placement), Times(60000 / self.beat_ms, step_ms)
        magnitude = ImageSeries(np.round(600 * np.abs(signal)).astype(np.float32), geometry, times)
        phase = ImageSeries((np.angle(signal) / np.pi).astype(np.float32), geometry, times)
        beat = Beat(tuple(frame * step_ms for frame in range(self.frames)), step_ms, self.beat_ms)
        return FlowPlane(magnitude, phase, beat, self.venc_cm_s)

    def _grid(self, finer: int) -> tuple[Values, Values]:
        """x and y, over twice the image's height."""
        x, y = ((np.arange(count * finer) + 0.5) / finer - count / 2 for count in (self.shape[1], 2 * self.shape[0]))
        return x[None] * self.pixel_mm, y[:, None] * self.pixel_mm

    def _chest(self) -> NDArray[np.float32]:
        x, y = self._grid(FINER)
        reach = np.hypot(x / self.chest_mm[0], y / self.chest_mm[1])
        lungs = (reach < 0.72) & (np.abs(x) > 38 + 12 * np.cos(y / 35))
        return np.select([lungs, reach < 0.86, reach < 1], [LUNG, MUSCLE, FAT]).astype(np.float32)

    def _scanned(self, chest: NDArray[np.float32], share: float, random: np.random.Generator) -> Signal:
        rows, columns = self.shape
        x, y = self._grid(1)
        signal = _coarse(chest).astype(np.complex64)
        # Only the middle moves, and the fine grid is slow.
        middle = np.s_[np.flatnonzero(np.abs(y) < 90)[[0, -1]], np.flatnonzero(np.abs(x) < 80)[[0, -1]]]
        coarse, fine = (tuple(slice(first * each, last * each) for first, last in middle) for each in (1, FINER))
        fine_x, fine_y = self._grid(FINER)
        signal[coarse] = _coarse(self._with_tubes(chest[fine], fine_x[:, fine[1]], fine_y[fine[0]], share))
        middle_cm_s, across, down = self.offset_cm_s
        # A surface coil sees what is near it best.
        signal *= (1 + 0.4 * np.square(y / self.chest_mm[1])) * self._turned(
            middle_cm_s + (across * x + down * y) / 100
        )
        folded = np.roll(signal, -(rows // 2), axis=0).reshape(2, rows, columns).sum(axis=0)
        return np.asarray(
            folded + self.noise * random.standard_normal((rows, 2 * columns), np.float32).view(np.complex64)
        )

    def _with_tubes(self, chest: NDArray[np.float32], x: Values, y: Values, share: float) -> Signal:
        signal, pulse = chest.astype(np.complex64), _lobe(share, 0.02, 0.8) / 2.3
        pixel_cm2 = (self.pixel_mm / FINER / 10) ** 2
        for tube in self.tubes:
            radius = tube.radius_mm * (0.92 + 0.08 * pulse)
            middle = np.add(tube.place_mm, np.multiply(tube.travel_mm, pulse))
            reach = radius * tube.elongation + WALL_MM
            near = np.ix_(np.abs(y[:, 0] - middle[1]) < reach, np.abs(x[0] - middle[0]) < reach)
            points = (x[0][near[1]] - middle[0] + 1j * (y[near[0], 0] - middle[1])) / radius
            points *= np.exp(-1j * np.radians(tube.angle_degrees))
            out = np.hypot(points.real / tube.elongation, points.imag)
            # Blunt, and faster on one side.
            profile = np.maximum(1 - out**6, 0) * (1 + 0.25 * points.imag)
            cm_s = tube.sign * tube.flow_ml_s(share, self.beat_ms) * profile / (profile.sum() * pixel_cm2)
            # Blood that has just come in is brighter.
            blood = BLOOD * (1 + 0.5 * np.minimum(np.abs(cm_s) / 40, 1)) * self._turned(cm_s)
            signal[near] = np.select([out < 1, out < 1 + WALL_MM / radius], [blood, WALL], signal[near])
        return signal

    def _turned(self, cm_s: Values) -> Signal:
        angles = (np.pi * cm_s / self.venc_cm_s).astype(np.float32)
        return np.asarray(np.cos(angles) + 1j * np.sin(angles))


def _coarse(fine: np.ndarray) -> np.ndarray:
    if np.iscomplexobj(fine):
        return np.asarray(_coarse(fine.real) + 1j * _coarse(fine.imag))
    return cv2.resize(fine, (fine.shape[1] // FINER, fine.shape[0] // FINER), interpolation=cv2.INTER_AREA)


AORTA = Tube(Name.AORTA, (-10, -35), 16, forward_ml=86, backward_ml=10)
DESCENDING = Tube(
    Name.DESCENDING,
    (18, 45),
    11.5,
    56,
    3,
    sign=-1,
    travel_mm=(0, 0),
    forward_during=(0.07, 0.45),
    backward_during=(0.45, 0.98),
)
VENA_CAVA = Tube(None, (-34, -18), 8.5, 23, sign=-1, elongation=1.25, angle_degrees=50, forward_during=(0.1, 1))
TRUNK = Tube(Name.PULMONARY, (14, -42), 14.5, 80, 2, elongation=1.08, travel_mm=(3, 5), backward_during=(0.4, 0.6))
# In the trunk's plane, the aorta is cut at a slant and touches the trunk, and the left atrium is round and pulses.
SLANTED_AORTA = Tube(None, (-12, -24), 15, 86, 10, elongation=1.4, angle_degrees=115, travel_mm=(3, 5))
ATRIUM = Tube(None, (8, 24), 19, 45, 55, elongation=1.15, forward_during=(0.05, 0.5), backward_during=(0.5, 0.95))

AORTIC_PLANE = FlowPhantom((VENA_CAVA, DESCENDING, AORTA), (0.985, 0, 0.174, 0, 1, 0), (-5, 10, 75))
PULMONARY_PLANE = FlowPhantom((ATRIUM, SLANTED_AORTA, TRUNK), (1, 0, 0, 0, 0.6, -0.8), (0, 15, 40), seed=1)
# What the demo's planes should measure.
TRUTH = {
    "aorta_net_ml": AORTA.forward_ml - AORTA.backward_ml,
    "aorta_regurgitant_pct": 100 * AORTA.backward_ml / AORTA.forward_ml,
    "pulmonary_net_ml": TRUNK.forward_ml - TRUNK.backward_ml,
    "qp_qs": (TRUNK.forward_ml - TRUNK.backward_ml) / (AORTA.forward_ml - AORTA.backward_ml),
}
