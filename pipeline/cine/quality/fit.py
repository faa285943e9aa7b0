"""Whether contours that were drawn elsewhere lie on the heart, and if not, what would put them there.

Blood is brighter than what surrounds it, so along a cavity's true edge the image darkens straight outwards. Anywhere
else it darkens in any direction. That needs no network, and no scale of brightness.

The limits were chosen on ACDC's training hearts. `benchmarks/supplied_contours.py` counts what they catch.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pipeline.imaging.arrays import Floats, Labels, Values
from pipeline.imaging.contours import Structure
from pipeline.imaging.geometry import Geometry

CAVITIES = {Structure.LV: "LV", Structure.RV: "RV"}
# The image is smoothed by so much, and compared so far to either side of an edge.
BLUR_MM, REACH_MM = 1.2, 2.5
# Readers differ in where they put an edge, so each cavity counts at the best of these distances outside it.
GROWN_MM = np.array([-7.5, -5.0, -2.5, 0.0, 2.5])
MOST_POINTS = 500
# A fit runs from -1 to 1. Experts reach 0.55 at the least and 0.9 as a rule, and chance gives about 0.1.
OFF_THE_HEART, ON_THE_HEART = 0.35, 0.6
# A remedy must bring the contours on the heart, and improve their fit by so much.
GAIN = 0.2
# With fewer slices, some remedy would often fit by chance.
FEWEST_SLICES = 3
SLICE_STEPS = {-2: "two slices earlier", -1: "one slice earlier", 1: "one slice later", 2: "two slices later"}
SHIFTS_MM = np.arange(-45.0, 46, 3)
# Seen along the stack, the ventricles touch or overlap.
APART_MM = 30.0
FLIPS = (
    "their slices were in the reverse order",
    "their rows and columns were exchanged",
    "they were flipped top to bottom",
    "they were flipped left to right",
)


@dataclass(frozen=True)
class _Edge:
    """Points along a cavity's edge."""

    slices: NDArray[np.intp]
    # In pixels, by row and column and then by point. The directions lead outwards, and are of unit length.
    places: Values
    directions: Values

    @classmethod
    def of(cls, cavity: NDArray[np.bool_], pixel_mm: Values) -> "_Edge":
        planes, cross = cavity.astype(np.float32), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
        rim = np.nonzero([cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, cross) for plane in planes])
        # An odd step takes from the inner and the outer side of the rim alike.
        slices, rows, columns = (axis[:: len(axis) // MOST_POINTS | 1] for axis in rim)
        soft = np.stack([cv2.GaussianBlur(plane, (0, 0), 1.5) for plane in planes])
        slopes = np.array([each[slices, rows, columns] for each in np.gradient(soft, axis=(1, 2))]) / pixel_mm
        return cls(slices, np.array([rows, columns], float), -slopes / (np.hypot(*slopes) + 1e-9))

    def flipped(self, flips: Sequence[bool], shape: Sequence[int]) -> "_Edge":
        reverse, transpose, *mirror = flips
        places, directions = (each[::-1] if transpose else each for each in (self.places, self.directions))
        mirrored, last = np.array(mirror)[:, None], np.array(shape[1:])[:, None] - 1
        slices = shape[0] - 1 - self.slices if reverse else self.slices
        return _Edge(slices, np.where(mirrored, last - places, places), np.where(mirrored, -directions, directions))


class _Images:
    def __init__(self, pixels: Floats, pixel_mm: tuple[float, float]) -> None:
        self.shape, self.pixel_mm = pixels.shape[1:], np.array(pixel_mm)[:, None]
        down, across = (BLUR_MM / size for size in pixel_mm)

        @cache
        def smooth(phase: int) -> Floats:
            planes = np.ascontiguousarray(pixels[phase], np.float32)
            return np.asarray([cv2.GaussianBlur(each, (0, 0), across, sigmaY=down) for each in planes], np.float32)

        self._smooth = smooth

    def fits(self, edges: Sequence[_Edge], phases: Sequence[int]) -> Values:
        """Of each edge, in the phase and at the size that suit it best."""

        def best(edge: _Edge) -> float:
            grown = edge.places + GROWN_MM[:, None, None] * edge.directions / self.pixel_mm
            return max(float(self.fits_at(edge, grown, phase).max()) for phase in phases)

        return np.array([best(edge) for edge in edges])

    def fits_at(self, edge: _Edge, places: Values, phase: int) -> Values:
        """For each set of places, the mean cosine between the way outwards and the way in which the image darkens."""
        outwards, along = edge.directions / self.pixel_mm, edge.directions[::-1] * [[1], [-1]] / self.pixel_mm
        reached = np.rint(places + REACH_MM * np.array([-outwards, outwards, -along, along])[:, None]).astype(np.intp)
        voxels = np.ravel_multi_index((edge.slices, reached[:, :, 0], reached[:, :, 1]), self.shape, mode="clip")
        inner, outer, before, after = self._smooth(phase).take(voxels)
        cosines = (inner - outer) / (np.hypot(inner - outer, before - after) + 1e-9)
        return np.asarray((cosines * ((edge.slices >= 0) & (edge.slices < self.shape[0]))).mean(axis=-1))


@dataclass(frozen=True)
class _Remedy:
    words: str
    # By cavity.
    fits: Values


def misfit(
    labels: Labels,
    pixels: Floats,
    geometry: Geometry,
    phases: Sequence[int],
    other_phases: Sequence[tuple[int, str]] = (),
) -> str | None:
    """What is wrong with one phase's contours, in sentences. None if they lie on the heart in any of `phases`.

    Both arrays are by (phase,) slice, row and column. `other_phases` come with their names.
    """
    # A flip is named as the other tool saw it.
    labels = geometry.on_scanner_grid(labels)
    pixel_mm = geometry.placement.pixel_mm if geometry.placement else geometry.pixel_mm
    images, cavities = (
        _Images(geometry.on_scanner_grid(pixels), pixel_mm),
        {name: labels == each for each, name in CAVITIES.items()},
    )
    names = [name for name, cavity in cavities.items() if _has_edge(cavity)]
    edges = [_Edge.of(cavities[name], images.pixel_mm) for name in names]
    fits = images.fits(edges, phases)
    if not edges or fits.min() > 1 - GAIN:
        return None
    if tall := [index for index, edge in enumerate(edges) if len(set(edge.slices)) >= FEWEST_SLICES]:
        moves = list(_moves(images, edges, phases))
        if remedy := _best_of(moves, fits):
            return f"The contours do not lie on the heart. They would if {remedy}."
        # One cavity alone can seem to be shifted, or in another phase, when it has only been redrawn.
        if len(edges) > 1 and fits.mean() < 1 - GAIN:
            others = [_Remedy(f"they were on {name}", images.fits(edges, [phase])) for phase, name in other_phases]
            if remedy := _best_of([*others, _best_shift(images, edges, phases)], fits):
                return f"The contours do not lie on the heart. They would if {remedy}."
        for index in tall:
            if remedy := _best_of([replace(each, fits=each.fits[[index]]) for each in moves], fits[[index]]):
                return f"The {names[index]}'s contours do not lie on the heart. They would if {remedy}."
    if fits.max() < OFF_THE_HEART:
        return "The contours do not lie on the heart. They may have been drawn on other images."
    if len(edges) > 1 and _are_apart(labels, pixel_mm):
        return f"The {names[fits.argmin()]}'s contours do not lie on the heart: they are far from the other ventricle."
    return None


def _has_edge(cavity: NDArray[np.bool_]) -> bool:
    return bool((cavity.any(axis=(1, 2)) & ~cavity.all(axis=(1, 2))).any())


def _best_of(remedies: Sequence[_Remedy], fits: Values) -> str | None:
    needed = max(ON_THE_HEART, fits.mean() + GAIN)
    mending = [each for each in remedies if (each.fits > fits).all() and each.fits.mean() >= needed]
    return max(mending, key=lambda each: each.fits.mean()).words if mending else None


def _moves(images: _Images, edges: Sequence[_Edge], phases: Sequence[int]) -> Iterator[_Remedy]:
    """What a tool that counts rows, columns or slices in another way does."""
    for flips in list(product((False, True), repeat=len(FLIPS)))[1:]:
        words = ", and ".join(flip for flip, is_made in zip(FLIPS, flips, strict=True) if is_made)
        yield _Remedy(words, images.fits([edge.flipped(flips, images.shape) for edge in edges], phases))
    for step, words in SLICE_STEPS.items():
        moved = [replace(edge, slices=edge.slices + step) for edge in edges]
        yield _Remedy(f"each were {words} in the stack", images.fits(moved, phases))


def _best_shift(images: _Images, edges: Sequence[_Edge], phases: Sequence[int]) -> _Remedy:
    shifts_mm = np.array(list(product(SHIFTS_MM, repeat=2)))
    shifts = shifts_mm[:, :, None] / images.pixel_mm
    # A few points are enough to find it.
    few = [_Edge(each.slices[::7], each.places[:, ::7], each.directions[:, ::7]) for each in edges]
    best = np.sum([images.fits_at(edge, edge.places + shifts, phases[0]) for edge in few], axis=0).argmax()
    ways = (("up", "down"), ("to the left", "to the right"))
    moves = (f"{abs(mm):g} mm {way[int(mm > 0)]}" for mm, way in zip(shifts_mm[best], ways, strict=True) if mm)
    moved = [replace(edge, places=edge.places + shifts[best]) for edge in edges]
    return _Remedy(f"they were moved about {' and '.join(moves)}", images.fits(moved, phases))


def _are_apart(labels: Labels, pixel_mm: tuple[float, float]) -> bool:
    """As seen along the stack, since the two need not share a slice."""
    distances = ndimage.distance_transform_edt(~(labels >= Structure.MYOCARDIUM).any(axis=0), sampling=pixel_mm)
    return bool(distances[(labels == Structure.RV).any(axis=0)].min() > APART_MM)
