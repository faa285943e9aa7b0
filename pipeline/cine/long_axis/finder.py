"""Runs the long-axis network: first to turn the LV upright, and then to draw it."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage

from pipeline.bundles import load_lone_network
from pipeline.cine.atria.shapes import annulus_centre, centroid
from pipeline.cine.long_axis.annulus import base_and_apex, opened_at_valve, outline_of
from pipeline.cine.long_axis.borders import apex
from pipeline.cine.long_axis.crop import Crop
from pipeline.cine.long_axis.manifest import NETWORK, SHIPPED_BUNDLE, LongAxisManifest
from pipeline.cine.long_axis.timing import jumps
from pipeline.cine.segmentation.preprocessing import standardise
from pipeline.imaging.arrays import Floats, Values
from pipeline.inference.backend import Network
from pipeline.inference.selection import Choice

PixelSize = tuple[float, float]

SEARCH_PIXEL_MM, SEARCH_TURNS = 1.8, 4
# In the crop's pixels. A whole LV covers about 1,500.
MIN_CAVITY_PIXELS = 60
# The outline is traced on probabilities that are enlarged by this factor, to place it more finely than a pixel.
ZOOM = 4


@dataclass(frozen=True)
class CavityFinder:
    """Images are in the unit range."""

    network: Network
    manifest: LongAxisManifest

    @classmethod
    def load(cls, bundle: Path | None, choice: Choice) -> "CavityFinder":
        manifest, selected = load_lone_network(LongAxisManifest, bundle or SHIPPED_BUNDLE, NETWORK, choice)
        return cls(selected.loaded, manifest)

    def probabilities(self, images: Floats, pixel_mm: PixelSize, crop: Crop) -> Floats:
        """Every other image is seen in a mirror, so that steadying the phases also averages the two opinions."""
        batch = standardise(np.stack([crop.cut(image, pixel_mm) for image in images]))
        batch[1::2] = batch[1::2, :, ::-1].copy()
        cavities = self.network(batch[:, None])[:, 1]
        cavities[1::2] = cavities[1::2, :, ::-1].copy()
        return cavities

    def seen_both_ways(self, images: Floats, pixel_mm: PixelSize, crop: Crop) -> Floats:
        """The mean of each image's probabilities as it is and in a mirror."""
        twice = self.probabilities(images.repeat(2, axis=0), pixel_mm, crop)
        return np.asarray((twice[::2] + twice[1::2]) / 2)

    def search(self, image: Floats, pixel_mm: PixelSize, centre: Values) -> Crop | None:
        """A crop, where nothing but a rough centre is known.

        Upside down, another chamber can pass for the LV, so the cavity nearest to the centre wins.
        """
        twice, found = np.stack([image, image]), []
        for angle in np.arange(SEARCH_TURNS) * 2 * np.pi / SEARCH_TURNS:
            turned = Crop(centre, np.array([np.cos(angle), np.sin(angle)]), SEARCH_PIXEL_MM)
            if (outline := _outline(self.seen_both_ways(image[None], pixel_mm, turned)[0])) is None:
                continue
            crop = self.settle(twice, pixel_mm, Crop.upright(*base_and_apex(turned.in_image(outline))))
            if (border := self.borders(image[None], pixel_mm, crop)[0]) is not None:
                found.append((float(np.linalg.norm(centroid(border) - centre)), crop))
        return min(found, key=lambda each: each[0])[1] if found else None

    def settle(self, images: Floats, pixel_mm: PixelSize, crop: Crop) -> Crop:
        """Moves a rough crop until the LV of these images, on average, is upright in it."""
        for _ in range(2):
            if not (found := [border for border in self.borders(images, pixel_mm, crop) if border is not None]):
                break
            crop = Crop.upright(*np.mean([(annulus_centre(border), apex(border)) for border in found], axis=0))
        return crop

    def borders(self, images: Floats, pixel_mm: PixelSize, crop: Crop) -> list[Values | None]:
        return _borders(self.probabilities(images, pixel_mm, crop), crop)

    def follow(self, cine: Floats, pixel_mm: PixelSize, crop: Crop) -> list[Values | None]:
        """The border in each phase. A jump may be only the two opinions taking turns, so it gets a second look."""
        borders = self.borders(cine, pixel_mm, crop)
        found = [border for border in borders if border is not None]
        if len(found) == len(borders) and not jumps(found):
            return borders
        return _borders(self.seen_both_ways(cine, pixel_mm, crop), crop)


def _borders(cavities: Floats, crop: Crop) -> list[Values | None]:
    opened = (None if outline is None else opened_at_valve(outline) for outline in map(_outline, cavities))
    return [None if border is None else crop.in_image(border) for border in opened]


def _outline(cavity: Floats) -> Values | None:
    """In the crop's columns and rows."""
    if (cavity > 0.5).sum() < MIN_CAVITY_PIXELS:
        return None
    outline = (outline_of(cv2.resize(cavity, None, fx=ZOOM, fy=ZOOM) > 0.5) + 0.5) / ZOOM - 0.5
    if cv2.contourArea(outline.astype(np.float32)) < MIN_CAVITY_PIXELS:
        return None
    return np.asarray(ndimage.gaussian_filter1d(outline, 0.7, axis=0, mode="wrap"))
