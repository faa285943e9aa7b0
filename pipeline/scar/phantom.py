"""The phantom after contrast, with a scar of known size. No network was trained on it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from pipeline.cine.measurement.catalogue import MYOCARDIUM_G_PER_ML
from pipeline.cine.phantom import Phantom, tissue
from pipeline.cine.phantom.heart import SLICE_MM, Points
from pipeline.cine.phantom.stack import AXIS_ACROSS_MM, AXIS_DOWN_MM, BEAT_MS
from pipeline.imaging.arrays import Floats, Labels
from pipeline.imaging.contours import Structure
from pipeline.scar.catalogue import MASS, SHARE
from pipeline.scar.tissue import INFARCT, Tissue, scar_pct

# Blood is about 0.6.
SCAR_SIGNAL, NOISE = 0.95, 0.025


@dataclass(frozen=True)
class ScarredPhantom:
    """As it stands, the basal and mid inferior and inferolateral segments have scar through 60% of the wall."""

    heart: Phantom
    # From the middle of the septum, towards the inferior wall.
    degrees: tuple[float, float] = (66, 174)
    # From 0 at the valve to 1 at the tip of the cavity, and from 0 at the endocardium to 1 at the epicardium.
    along: tuple[float, float] = (0, 0.62)
    through: tuple[float, float] = (0, 0.6)
    # What is left of healthy muscle's signal. A wrong inversion time leaves more.
    muscle: float = 0.03

    @property
    def phase(self) -> int:
        return round(0.8 * self.heart.phases)

    @property
    def trigger_ms(self) -> float:
        return self.phase * BEAT_MS / self.heart.phases

    @cached_property
    def labels(self) -> Labels:
        slices = []
        for points in self._slices:
            structures, depth = self.heart.tissues(points, self.phase), self.heart.depth(points.z, self.phase)
            inner, outer = self.heart.borders_mm(points, self.phase)
            through = (np.hypot(points.x, points.y) - inner) / (outer - inner)
            around = (np.degrees(np.arctan2(points.y, -points.x)) - self.degrees[0]) % 360
            scar = (around < self.degrees[1] - self.degrees[0]) & (self.along[0] <= depth < self.along[1])
            scar &= (self.through[0] <= through) & (through < self.through[1])
            wall = structures == Structure.MYOCARDIUM
            regions = [structures == Structure.LV, wall & scar, wall]
            slices.append(np.select(regions, [Tissue.CAVITY, Tissue.SCAR, Tissue.HEALTHY]))
        return np.array(slices, np.uint8)

    def truth(self) -> dict[str, float]:
        scar_ml = np.isin(self.labels, INFARCT).sum() * self.heart.pixel_mm**2 * SLICE_MM / 1000
        return {SHARE: scar_pct(self.labels), MASS: float(scar_ml * MYOCARDIUM_G_PER_ML)}

    def images(self, psir: bool) -> Floats:
        """In a scanner's whole numbers. Only PSIR has negative ones."""
        random, slices = np.random.default_rng(2), []
        for points, labels in zip(self._slices, self.labels, strict=True):
            chest = tissue.chest(points.x, points.y, random, self.heart.depth(points.z, self.phase) >= 1)
            cine = tissue.with_heart(chest, self.heart.tissues(points, self.phase), 0.8, self.heart.pixel_mm)
            healthy = np.interp(cine, (0.1, tissue.MUSCLE, tissue.BLOOD, 1), (0, self.muscle, 0.6, 0.9))
            signal = cv2.GaussianBlur(np.where(labels == Tissue.SCAR, SCAR_SIGNAL, healthy), (0, 0), 0.5)
            real, imaginary = NOISE * random.standard_normal((2, *signal.shape))
            slices.append(signal + real if psir else np.hypot(signal + real, imaginary))
        return np.round(1000 * np.array(slices, np.float32))

    @property
    def _slices(self) -> list[Points]:
        across, down = self.heart.offsets_mm[None] - AXIS_ACROSS_MM, self.heart.offsets_mm[:, None] - AXIS_DOWN_MM
        return [Points(across, down, index * SLICE_MM) for index in range(self.heart.slices)]
