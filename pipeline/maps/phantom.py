"""Mapping images of the beating phantom, whose relaxation times are known."""

from dataclasses import dataclass
from typing import NamedTuple, cast

import cv2
import numpy as np

from pipeline.cine.phantom import tissue
from pipeline.cine.phantom.heart import Points
from pipeline.cine.phantom.stack import (
    ACROSS,
    AXIS_ACROSS_MM,
    AXIS_DOWN_MM,
    BEAT_MS,
    DOWN,
    THICKNESS_MM,
    TO_APEX,
    WHOLE_EXAM,
    Phantom,
)
from pipeline.imaging.arrays import Floats, Labels, Values
from pipeline.imaging.contours import Structure
from pipeline.imaging.geometry import Placement
from pipeline.maps.kinds import Method

# Basal, mid and apical, along the axis from the cine's first slice. None is in the plane of a cine.
LEVELS_MM = (14.0, 37.0, 62.0)
TRIGGER_MS = 0.7 * BEAT_MS
# 5(3)3 before contrast, and 4(1)3(1)2 after it.
NATIVE_INVERSIONS_MS = tuple(first + beat * BEAT_MS for first, beats in ((100, 5), (180, 3)) for beat in range(beats))
POST_INVERSIONS_MS = tuple(
    first + beat * BEAT_MS for first, beats in ((100, 4), (180, 3), (260, 2)) for beat in range(beats)
)
PREPARATIONS_MS = (0.0, 25.0, 55.0)
ECHOES_MS = tuple(round(2.1 + 2.2 * echo, 1) for echo in range(8))
# T1 over the apparent T1: the readout hurries the recovery.
HURRIED = 1.1
# Each pixel is the mean of this many points each way, so that borders mix their tissues as a scanner's do.
FINENESS = 2


class Tissue(NamedTuple):
    density: float
    t1_ms: float
    post_t1_ms: float
    t2_ms: float
    t2_star_ms: float


AIR, LUNG = Tissue(0, 1000, 1000, 50, 10), Tissue(0.03, 1200, 500, 40, 2)
FAT, MUSCLE = Tissue(1, 260, 240, 110, 25), Tissue(0.55, 980, 680, 38, 26)
LIVER, STOMACH = Tissue(0.65, 590, 350, 46, 24), Tissue(0.8, 2300, 2000, 300, 90)
BLOOD = Tissue(0.9, 1580, 310, 220, 130)
TISSUES = (AIR, LUNG, MUSCLE, LIVER, STOMACH, FAT, BLOOD)
# How bright each of those is in the cine. The myocardium comes after them.
SHOWN_AS = (tissue.AIR, tissue.LUNG, tissue.MUSCLE, tissue.LIVER, tissue.STOMACH, tissue.FAT, tissue.BLOOD)
MYOCARDIUM = len(TISSUES)


@dataclass(frozen=True)
class MappedPhantom:
    """At 1.5 T."""

    heart: Phantom = WHOLE_EXAM
    t1_ms: float = 1010
    t2_ms: float = 48
    t2_star_ms: float = 31
    ecv_pct: float = 27
    haematocrit: float = 0.42
    # Rows and columns.
    shape: tuple[int, int] = (160, 192)
    pixel_mm: float = 1.6
    # As a share of the muscle's signal when it has fully recovered.
    noise: float = 0.015

    @property
    def post_t1_ms(self) -> float:
        share = self.ecv_pct / 100 / (1 - self.haematocrit)
        return 1 / (1 / self.t1_ms + share * (1 / BLOOD.post_t1_ms - 1 / BLOOD.t1_ms))

    def placement(self, level_mm: float) -> Placement:
        corner = -(DOWN * self.shape[0] + ACROSS * self.shape[1]) * self.pixel_mm / 2 + TO_APEX * level_mm
        return Placement((tuple(corner),), (*ACROSS, *DOWN), (self.pixel_mm, self.pixel_mm), THICKNESS_MM)

    def images(
        self,
        method: Method,
        times_ms: tuple[float, ...],
        level_mm: float,
        shift_mm: tuple[float, float, float] = (0, 0, 0),
        after_contrast: bool = False,
    ) -> Floats:
        """One for each time. The patient has breathed by `shift_mm` since the cine, and no header knows of it."""
        myocardium = Tissue(0.6, self.t1_ms, self.post_t1_ms, self.t2_ms, self.t2_star_ms)
        tissues = (*TISSUES, myocardium)
        signals = np.array([_signal(each, method, np.array(times_ms), after_contrast) for each in tissues], np.float32)
        anatomy = self._anatomy(level_mm, shift_mm)
        random = np.random.default_rng([round(abs(each) * 10) for each in (level_mm, *shift_mm, *times_ms)])
        images = []
        for signal in signals.T:
            mixed = cv2.resize(signal[anatomy], self.shape[::-1], interpolation=cv2.INTER_AREA)
            real, imaginary = random.standard_normal((2, *self.shape), np.float32) * self.noise * myocardium.density
            images.append(np.hypot(cv2.GaussianBlur(mixed, (0, 0), 0.5) + real, imaginary))
        return cast(Floats, np.round(1000 * np.array(images)))

    def _anatomy(self, level_mm: float, shift_mm: tuple[float, float, float]) -> Labels:
        """Places in the list of tissues."""
        rows, columns = (
            ((np.arange(FINENESS * size) + 0.5) / FINENESS - 0.5 - size / 2) * self.pixel_mm for size in self.shape
        )
        x, y = columns[None] - AXIS_ACROSS_MM - shift_mm[0], rows[:, None] - AXIS_DOWN_MM - shift_mm[1]
        phase, step_mm = round(TRIGGER_MS / BEAT_MS * self.heart.phases), self.pixel_mm / FINENESS
        anatomy = np.zeros((len(rows), len(columns)), np.uint8)
        for brightness, region in tissue.organs(x, y):
            anatomy[region] = SHOWN_AS.index(brightness)
        points = Points(x, y, level_mm - shift_mm[2])
        heart = self.heart.tissues(points, phase)

        def within(reach_mm: float, region: Labels) -> Labels:
            return cast(
                Labels, cv2.distanceTransform((region == 0).view(np.uint8), cv2.DIST_L2, 5) * step_mm < reach_mm
            )

        anatomy[within(5, heart)] = SHOWN_AS.index(tissue.FAT)
        anatomy[within(2.5, heart == Structure.RV) | (heart == Structure.MYOCARDIUM)] = MYOCARDIUM
        anatomy[(heart > 0) & (heart != Structure.MYOCARDIUM)] = SHOWN_AS.index(tissue.BLOOD)
        cavity_mm2 = (heart == Structure.LV).sum() * step_mm**2
        anatomy[self.heart.papillary_muscles(points, phase, cavity_mm2)] = MYOCARDIUM
        return anatomy


def _signal(of: Tissue, method: Method, times_ms: Values, after_contrast: bool) -> Values:
    if method is Method.MOLLI:
        t1_ms = of.post_t1_ms if after_contrast else of.t1_ms
        return of.density * (1 - (1 + HURRIED) * np.exp(-times_ms * HURRIED / t1_ms))
    return of.density * np.exp(-times_ms / (of.t2_star_ms if method is Method.GRADIENT_ECHO else of.t2_ms))
