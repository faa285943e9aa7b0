"""The phantom's short-axis stack."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.cine.phantom import tissue
from pipeline.cine.phantom.heart import SLICE_MM, Heart, Points
from pipeline.imaging.annotation import Region
from pipeline.imaging.arrays import Floats, Labels, Values
from pipeline.imaging.contours import Contours, Structure
from pipeline.imaging.geometry import Geometry, Placement
from pipeline.imaging.series import ImageSeries, Times

THICKNESS_MM = 8.0
# A usual short-axis plane: columns run to the patient's left and back, rows towards the feet.
ACROSS, DOWN = np.array([0.8, 0.6, 0.0]), np.array([-0.3, 0.4, -np.sqrt(0.75)])
TO_APEX = np.cross(DOWN, ACROSS)
# Where the LV's axis lies, from the middle of the image.
AXIS_ACROSS_MM, AXIS_DOWN_MM = 12, -8
BEAT_MS = 900.0


def in_patient(x: float, y: float, z: float) -> Values:
    """Takes the heart's own coordinates."""
    return np.asarray((x + AXIS_ACROSS_MM) * ACROSS + (y + AXIS_DOWN_MM) * DOWN + z * TO_APEX)


@dataclass(frozen=True)
class Phantom(Heart):
    """The anterior wall is at the top and the RV on the left. Slices run from the base to the apex."""

    pixels: int = 208
    pixel_mm: float = 1.5
    # The contrast of markings that move with the wall, as a share of its brightness.
    markings: float = 0.0
    # Blood is 0.8, and muscle 0.2.
    noise: float = 0.015

    @property
    def offsets_mm(self) -> Floats:
        """Of the rows or the columns, from the middle of the image."""
        return (np.arange(self.pixels, dtype=np.float32) - self.pixels / 2) * self.pixel_mm

    @property
    def times(self) -> Times:
        return Times(heart_rate_bpm=60000 / BEAT_MS, frame_interval_ms=BEAT_MS / self.phases)

    @cached_property
    def labels(self) -> Labels:
        return np.where(self._tissues > Structure.LV, 0, self._tissues)

    @property
    def geometry(self) -> Geometry:
        return Geometry.placed(self.placement)

    @property
    def placement(self) -> Placement:
        corner = -(ACROSS + DOWN) * self.pixels * self.pixel_mm / 2
        origins = tuple(tuple(corner + TO_APEX * index * SLICE_MM) for index in range(self.slices))
        return Placement(origins, (*ACROSS, *DOWN), (self.pixel_mm, self.pixel_mm), THICKNESS_MM)

    def truth(self) -> Contours:
        volumes = (self.labels == Structure.LV).sum(axis=(1, 2, 3))
        phases = int(volumes.argmax()), int(volumes.argmin())
        return Contours(self.geometry, self.labels[list(phases)], phases)

    def cine(self) -> ImageSeries:
        random = np.random.default_rng(0)
        pixels = np.empty(self.labels.shape, np.float32)
        for index in range(self.slices):
            x, y, z = self._slice(index)
            chest = tissue.chest(x, y, random, under_apex=self.depth(z, 0) >= 1)
            shading = 1 + 0.04 * tissue.texture(random, self.pixels, 2.0)
            for phase in range(self.phases):
                image = self._image(chest, phase, index)
                # Shading that stays where it is would be a second texture, and one that the wall does not follow.
                pixels[phase, index] = tissue.scanned(image if self.markings else image * shading, random, self.noise)
        return ImageSeries(pixels, self.geometry, self.times)

    def blood_at_wall(self, phase: int) -> float:
        if self.markings:
            return tissue.STEADY_BLOOD_AT_WALL
        return float(np.interp(self.squeeze(phase), (0, 1), tissue.BLOOD_AT_WALL))

    def _slice(self, index: int) -> Points:
        return Points(self.offsets_mm[None] - AXIS_ACROSS_MM, self.offsets_mm[:, None] - AXIS_DOWN_MM, index * SLICE_MM)

    @cached_property
    def _tissues(self) -> Labels:
        slices = [self._slice(index) for index in range(self.slices)]
        return np.array([[self.tissues(points, phase) for points in slices] for phase in range(self.phases)])

    def _image(self, chest: Floats, phase: int, index: int) -> Floats:
        tissues, points = self._tissues[phase, index], self._slice(index)
        image = tissue.with_heart(chest, tissues, self.blood_at_wall(phase), self.pixel_mm)
        if self.markings:
            image = tissue.with_marked_wall(image, self, points, phase, self.markings)
        image[self.papillary_muscles(points, phase, (tissues == Structure.LV).sum() * self.pixel_mm**2)] = 0.3
        return image

    def papillary_muscles(self, points: Points, phase: int, cavity_mm2: float) -> Region:
        """Of one slice. They count as cavity."""
        reach, angles = 0.62 * np.sqrt(cavity_mm2 / np.pi), np.array([-0.6, 1.1]) + self.turn_radians(points.z, phase)
        first, second = (np.hypot(points.x - reach * np.cos(at), points.y - reach * np.sin(at)) < 3.2 for at in angles)
        return np.asarray((first | second) & (0.25 < self.depth(points.z, 0) < 0.7))


# What the demo sends: a heart that shortens and twists, with a wall that can be tracked.
WHOLE_EXAM = Phantom(descent_mm=11, twist_degrees=10, markings=0.3)
