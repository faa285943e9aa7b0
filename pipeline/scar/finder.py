"""Runs the scar network: first to centre each slice's LV and learn its size, and then to draw it."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter

from pipeline.bundles import load_lone_network
from pipeline.cine.segmentation.preprocessing import with_neighbours
from pipeline.errors import Rejection
from pipeline.imaging.arrays import Floats, Labels, Values
from pipeline.imaging.regions import filled, islands
from pipeline.imaging.square import Square
from pipeline.inference.backend import Network
from pipeline.inference.selection import Choice
from pipeline.scar.crop import CONTEXT, CROP_PIXELS, MIDDLE_WEIGHTS, centres_of, crop_pixel_mm, standardise_on_heart
from pipeline.scar.manifest import NETWORK, SHIPPED_BUNDLE, ScarManifest
from pipeline.scar.tissue import INFARCT, WALL, Tissue

PixelSize = tuple[float, float]

SEARCH_PIXEL_MM, SEARCH_ROUNDS = 1.7, 3
# With no cine to go by: the slices to search, as shares of the stack, and how far apart the squares lie.
SEARCHED_LEVELS, SEARCH_STEP_MM, VOTE_BLUR_MM = (0.3, 0.5, 0.7), 40.0, 20.0
# From a child's LV to the widest aneurysm.
CROP_PIXEL_RANGE_MM = (0.6, 2.6)
# A slice's LV lies within this of the others', however the patient breathed. What is further off is something else.
MAX_DRIFT_MM = 30.0
MIN_HEART_MM2 = 100.0
# In standard deviations of the wall. Of the 160 end slices that EMIDEC trains on, 3 have less and no scar.
LEAST_BLOOD_CONTRAST = 0.4
# Of the chance of wall. It was the best on held-out hearts, taken as PSIR and as made-up magnitude images together.
SCAR_FROM = 0.35


@dataclass(frozen=True)
class ScarFinder:
    network: Network
    manifest: ScarManifest
    backend: str

    @classmethod
    def load(cls, bundle: Path | None, choice: Choice) -> "ScarFinder":
        manifest, selected = load_lone_network(ScarManifest, bundle or SHIPPED_BUNDLE, NETWORK, choice)
        return cls(selected.loaded, manifest, selected.backend.description)

    def draw(self, images: Floats, pixel_mm: PixelSize, centre: ArrayLike) -> Labels:
        """Each pixel's `Tissue`. A slice on which no LV is seen stays empty.

        `images` are a short-axis stack in order, from either end: PSIR or magnitude, in any unit.
        `centre` is a row and a column within about 30 mm of the LV's middle, for the stack or for each slice.
        """
        return np.stack([_labels(scores, pixel_mm) for scores in self.probabilities(images, pixel_mm, centre)])

    def locate(self, images: Floats, pixel_mm: PixelSize) -> Values:
        """The LV's row and column, wherever it is. Overlapping squares vote for a cavity with wall around it."""
        shape, count = images.shape[1:], len(images)
        around = with_neighbours(count, CONTEXT)[np.unique(np.multiply(SEARCHED_LEVELS, count).astype(int))]
        places = (
            np.linspace(0, size - 1, max(round(size * mm / SEARCH_STEP_MM), 2) + 1)[1:-1]
            for size, mm in zip(shape, pixel_mm, strict=True)
        )
        votes = np.zeros((2, *shape), np.float32)
        for square in _squares(np.array(list(product(*places))), SEARCH_PIXEL_MM, pixel_mm):
            crops = np.array([[square.cut(image) for image in images[shown]] for shown in around])
            scores = self.network(standardise_on_heart(crops, MIDDLE_WEIGHTS)).sum(axis=0)
            votes += square.paste(np.array([scores[Tissue.CAVITY], scores[list(WALL)].sum(axis=0)]), shape)
        cavity, wall = (gaussian_filter(each, VOTE_BLUR_MM / np.array(pixel_mm)) for each in votes)
        return np.array(np.unravel_index((cavity * wall).argmax(), shape), float)

    def probabilities(self, images: Floats, pixel_mm: PixelSize, centre: ArrayLike) -> Floats:
        """By slice, `Tissue`, row and column. They leave out the background."""
        if not np.isfinite(images).all():
            raise Rejection("The late-enhancement images hold values that are not numbers.")
        images = images.astype(np.float32)
        squares = self._settle(images, pixel_mm, np.broadcast_to(np.asarray(centre, float), (len(images), 2)))
        return self._look(images, squares, every_way=True)

    def _settle(self, images: Floats, pixel_mm: PixelSize, centres: Values) -> list[Square]:
        size_mm = SEARCH_PIXEL_MM
        for _ in range(SEARCH_ROUNDS):
            seen = self._look(images, _squares(centres, size_mm, pixel_mm), every_way=False)
            hearts = np.stack([_labels(scores, pixel_mm) for scores in seen]) > 0
            if not hearts.any():
                break
            found = centres_of(hearts)
            drift_mm = np.linalg.norm((found - np.median(found, axis=0)) * pixel_mm, axis=1)
            hearts[drift_mm > max(MAX_DRIFT_MM, drift_mm[hearts.any(axis=(1, 2))].min())] = False
            centres, size_mm = centres_of(hearts), float(np.clip(crop_pixel_mm(hearts, pixel_mm), *CROP_PIXEL_RANGE_MM))
        return _squares(centres, size_mm, pixel_mm)

    def _look(self, images: Floats, squares: list[Square], every_way: bool) -> Floats:
        crops = np.stack([square.cut(image) for square, image in zip(squares, images, strict=True)])
        batch = standardise_on_heart(crops, MIDDLE_WEIGHTS)[with_neighbours(len(crops), CONTEXT)]
        scores = self._every_way(batch) if every_way else self.network(batch)
        return np.stack([square.paste(own[1:], images.shape[1:]) for square, own in zip(squares, scores, strict=True)])

    def _every_way(self, batch: Floats) -> Floats:
        """The mean over every quarter turn, mirror and order of slices, so that none of them changes the answer."""
        answers = []
        for turns, mirror, order in product(range(4), (1, -1), (1, -1)):
            answer = self.network(np.ascontiguousarray(np.rot90(batch[:, ::order, ::mirror], turns, (2, 3))))
            answers.append(np.rot90(answer, -turns, (2, 3))[:, :, ::mirror])
        return np.asarray(np.mean(answers, axis=0))


def without_empty_ends(images: Floats, labels: Labels) -> Labels:
    """Past the apex, the network may repeat the last LV that it saw. There is then no blood in its cavity."""
    kept, drawn = labels.copy(), np.flatnonzero(labels.any(axis=(1, 2)))
    for index in (*drawn[:1], *drawn[-1:]):
        blood, wall = (images[index][labels[index] == tissue] for tissue in (Tissue.CAVITY, Tissue.HEALTHY))
        is_plain = len(blood) and len(wall) and not np.isin(labels[index], INFARCT).any()
        if is_plain and abs(np.median(blood) - np.median(wall)) < LEAST_BLOOD_CONTRAST * wall.std():
            kept[index] = 0
    return kept


def _squares(centres: Values, size_mm: float, pixel_mm: PixelSize) -> list[Square]:
    return [Square.sized((row, column), size_mm, pixel_mm, CROP_PIXELS) for row, column in centres]


def _labels(scores: Floats, pixel_mm: PixelSize) -> Labels:
    """One LV, with one cavity and no holes."""

    def chance(*tissues: Tissue) -> Floats:
        return np.asarray(sum(scores[tissue - 1] for tissue in tissues))

    heart = filled(islands(chance(*Tissue) > 0.5))
    labels = np.zeros(heart.shape, np.uint8)
    if heart.sum() * pixel_mm[0] * pixel_mm[1] < MIN_HEART_MM2:
        return labels
    infarct = heart & (chance(*INFARCT) > SCAR_FROM * chance(*WALL))
    labels[heart] = Tissue.HEALTHY
    labels[infarct] = Tissue.SCAR
    labels[infarct & (chance(Tissue.NO_REFLOW) > chance(Tissue.SCAR))] = Tissue.NO_REFLOW
    labels[filled(islands(heart & (chance(Tissue.CAVITY) > chance(*WALL))))] = Tissue.CAVITY
    return labels
