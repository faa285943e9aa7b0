"""From the network's masks, a method and what readers drew, to the masks that are measured.

An edit changes one slice, so each step remembers its answers for the others.
"""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, lru_cache

import cv2
import numpy as np
from scipy import ndimage

from pipeline.cine.measurement.rings import ANGLES, DIRECTIONS, MIN_WALL_MM, RADII_MM, RAYS, STEP_MM
from pipeline.imaging.annotation import Annotation, Region
from pipeline.imaging.arrays import Floats, Labels, Values
from pipeline.imaging.outlines import PixelSize, Ring, outlines_of, redrawn
from pipeline.imaging.regions import centroid
from pipeline.scar import thresholds
from pipeline.scar.summary import Method
from pipeline.scar.thresholds import Remote
from pipeline.scar.tissue import INFARCT, WALL, Tissue

REMEMBERED = 256


class Outline(StrEnum):
    ENDO = "endo"
    EPI = "epi"
    SCAR = "scar"
    NO_REFLOW = "no_reflow"
    # What the thresholds are taken from.
    REMOTE = "remote"
    PEAK = "peak"

    def region(self, labels: Labels) -> Region:
        return np.isin(labels, _ENCLOSED[self])


_ENCLOSED: dict[Outline, tuple[Tissue, ...]] = {
    Outline.ENDO: (Tissue.CAVITY,),
    Outline.EPI: tuple(Tissue),
    Outline.SCAR: INFARCT,
    Outline.NO_REFLOW: (Tissue.NO_REFLOW,),
}


@dataclass(frozen=True, eq=False)
class Slice:
    """As the network drew it."""

    image: Floats
    labels: Labels
    pixel_mm: PixelSize

    @cached_property
    def border_rings(self) -> dict[Outline, list[Ring]]:
        return {each: outlines_of(each.region(self.labels), self.pixel_mm) for each in (Outline.ENDO, Outline.EPI)}


@dataclass(frozen=True, eq=False)
class Walled:
    """A slice with its borders settled, and with the regions that a threshold would be taken from."""

    of: Slice
    heart: Region
    cavity: Region
    remote_by_hand: Annotation | None
    peak_by_hand: Annotation | None

    @cached_property
    def wall(self) -> Region:
        return self.heart & ~self.cavity

    @cached_property
    def box(self) -> tuple[slice, slice]:
        left, top, width, height = cv2.boundingRect((self.heart | self.cavity).astype(np.uint8))
        return slice(max(top - 2, 0), top + height + 2), slice(max(left - 2, 0), left + width + 2)

    @cached_property
    def middle(self) -> Region:
        middle = np.zeros_like(self.wall)
        middle[self.box] = thresholds.mid_wall(self.wall[self.box], self.cavity[self.box], self.of.pixel_mm)
        return middle

    @cached_property
    def candidate(self) -> Region:
        return self.wall & Outline.SCAR.region(self.of.labels)

    @cached_property
    def own_remote(self) -> Region:
        return thresholds.remote_muscle(self.of.image, self.middle, self.candidate, self.of.pixel_mm)

    @cached_property
    def own_peak(self) -> Region:
        return thresholds.brightest_spot(self.of.image, self.candidate & self.middle, self.of.pixel_mm)

    @cached_property
    def remote(self) -> Remote | None:
        return Remote.of(self.of.image[self.wall & _as_drawn(self.own_remote, self.remote_by_hand, self.of)])

    @cached_property
    def peak(self) -> float | None:
        return thresholds.peak_of(self.of.image, self.wall & _as_drawn(self.own_peak, self.peak_by_hand, self.of))

    @cached_property
    def leaks(self) -> bool:
        """One pixel is allowed, because the borders run together where the wall opens into the outflow tract."""
        heart, cavity = self.heart[self.box], self.cavity[self.box]
        return bool(heart.any() and (cavity & ~ndimage.binary_dilation(heart)).any())


@dataclass(frozen=True, eq=False)
class Masked:
    """A slice as it is measured."""

    walled: Walled
    # What the method gives, before a reader's brush.
    proposed: Region
    labels: Labels
    # Of scar that a reader drew outside the epicardium, where it does not count.
    spilt_mm2: float

    @cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(self.labels.tobytes()).digest()

    @cached_property
    def has_added_scar(self) -> bool:
        """By hand, and more than the crumbs that erasing leaves."""
        added = Outline.SCAR.region(self.labels) & ~self.proposed
        return bool(added.sum() * np.prod(self.walled.of.pixel_mm) >= thresholds.SPECK_MM2)

    @cached_property
    def pixels(self) -> dict[Tissue, int]:
        return dict(zip(Tissue, np.bincount(self.labels.ravel(), minlength=len(Tissue) + 1)[1:].tolist(), strict=True))

    def area_mm2(self, *tissues: Tissue) -> float:
        return float(sum(self.pixels[tissue] for tissue in tissues) * np.prod(self.walled.of.pixel_mm))

    @cached_property
    def centre(self) -> Values:
        """Of the cavity, where the cine's rays start too."""
        return centroid(self.walled.cavity if self.pixels[Tissue.CAVITY] else self.labels > 0)

    @property
    def centre_mm(self) -> Values:
        """As x and y."""
        return np.asarray(((self.centre + 0.5) * self.walled.of.pixel_mm)[::-1])

    @cached_property
    def by_ray(self) -> Values:
        """For each of the cine's rays: the area of wall, that of scar, and the scar's share of the thickness."""
        pixel_mm, regions = self.walled.of.pixel_mm, [np.isin(self.labels, tissues) for tissues in (WALL, INFARCT)]
        rays = (np.round(thresholds.angles_in(each, self.centre, pixel_mm) / ANGLES[1]) % RAYS for each in regions)
        areas = [np.bincount(each.astype(int), minlength=RAYS) * np.prod(pixel_mm) for each in rays]
        points = self.centre[:, None, None] + (DIRECTIONS / pixel_mm).T[:, :, None] * RADII_MM
        wall_mm, scar_mm = (
            ndimage.map_coordinates(each.view(np.uint8), points, output=np.float64, order=1).sum(axis=1) * STEP_MM
            for each in regions
        )
        return np.array([*areas, scar_mm / np.maximum(wall_mm, MIN_WALL_MM)])

    @cached_property
    def scar_rings(self) -> dict[Outline, list[Ring]]:
        """What a reader's brush starts from."""
        no_reflow = self.proposed & Outline.NO_REFLOW.region(self.walled.of.labels) & Outline.SCAR.region(self.labels)
        regions = {Outline.SCAR: self.proposed, Outline.NO_REFLOW: no_reflow}
        return {outline: outlines_of(region, self.walled.of.pixel_mm) for outline, region in regions.items()}

    @cached_property
    def reference_rings(self) -> dict[Outline, list[Ring]]:
        regions = {Outline.REMOTE: self.walled.own_remote, Outline.PEAK: self.walled.own_peak}
        return {outline: outlines_of(region, self.walled.of.pixel_mm) for outline, region in regions.items()}


def masked(slices: Sequence[Slice], annotations: Collection[Annotation], method: Method) -> list[Masked]:
    drawn = {(each.slice - 1, each.label): each for each in annotations if each.paths is not None}

    def by_hand(index: int, *outlines: Outline) -> list[Annotation | None]:
        return [drawn.get((index, outline)) for outline in outlines]

    borders = Outline.ENDO, Outline.EPI, Outline.REMOTE, Outline.PEAK
    walled = [_walled(each, *by_hand(index, *borders)) for index, each in enumerate(slices)]
    return [
        _masked(each, _level(walled, index, method), *by_hand(index, Outline.SCAR, Outline.NO_REFLOW))
        for index, each in enumerate(walled)
    ]


def _level(walled: Sequence[Walled], index: int, method: Method) -> float | None:
    """A slice with no remote muscle of its own, as in an apex that is all scar, borrows the nearest."""
    if method is Method.NETWORK:
        return None
    nearest = sorted(range(len(walled)), key=lambda other: abs(other - index))
    remote = next(filter(None, (walled[other].remote for other in nearest)), None)
    return thresholds.level_for(method, remote, walled[index].peak) if remote else np.inf


@lru_cache(REMEMBERED)
def _walled(
    of: Slice, endo: Annotation | None, epi: Annotation | None, remote: Annotation | None, peak: Annotation | None
) -> Walled:
    heart, cavity = Outline.EPI.region(of.labels), Outline.ENDO.region(of.labels)
    return Walled(of, _as_drawn(heart, epi, of), _as_drawn(cavity, endo, of), remote, peak)


@lru_cache(REMEMBERED)
def _masked(walled: Walled, level: float | None, scar: Annotation | None, no_reflow: Annotation | None) -> Masked:
    of, wall, box = walled.of, walled.wall, walled.box
    dark = wall & Outline.NO_REFLOW.region(of.labels)
    proposed = walled.candidate
    if level is not None:
        # No threshold can find no-reflow, which is dark.
        proposed = _as_drawn(dark, no_reflow, of) & wall
        proposed[box] |= thresholds.above(level, of.image[box], wall[box], walled.middle[box], of.pixel_mm)
    infarct = _as_drawn(proposed, scar, of)
    # Erasing scar takes the network's no-reflow with it, and a reader's own no-reflow is scar wherever it is.
    dark = _as_drawn(dark & infarct, no_reflow, of)
    labels = np.select(
        [walled.cavity, wall & dark, wall & infarct, wall],
        [Tissue.CAVITY, Tissue.NO_REFLOW, Tissue.SCAR, Tissue.HEALTHY],
    )
    spilt_mm2 = float(((infarct | dark) & (labels == 0)).sum() * np.prod(of.pixel_mm))
    return Masked(walled, proposed, labels.astype(np.uint8), spilt_mm2)


def _as_drawn(own: Region, by_hand: Annotation | None, of: Slice) -> Region:
    return own if by_hand is None else redrawn(own, by_hand.paths or (), of.pixel_mm)
