"""Proposes regions on a map, from the cine's wall. Where that does not fit, it proposes nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from typing import cast

import cv2
import numpy as np
from scipy import ndimage

from pipeline.errors import Rejection
from pipeline.imaging.arrays import Floats, Values
from pipeline.imaging.outlines import outlines_of
from pipeline.imaging.planes import sample
from pipeline.imaging.regions import islands
from pipeline.maps.carrying import CarriedWall, Cine
from pipeline.maps.kinds import BLOOD, SEPTUM, WALL, Level, Quantity
from pipeline.maps.regions import Paths, degrees_from_septum, measure_region, pixels_in
from pipeline.maps.scan import Map

# How far a breath-hold may have moved the heart in the plane, and in what steps that is searched.
REACH_MM, STEP_MM = 18.0, 2.0
# How much each border may differ from the cine's, at another depth and another moment.
GIVE_MM = 3.0
# The tissue beside the wall is looked at this far from it.
BESIDE_MM = 2.0
# On a logarithmic scale: a difference of this much from the wall is wholly another tissue. T2* is noisy.
OTHER_TISSUE = {Quantity.T1: 0.25, Quantity.T2: 0.5, Quantity.T2_STAR: 0.8}
OTHER_BRIGHTNESS = 0.5
# A wall fits if this share of it has another tissue inside it, and this share of the septum has one outside it.
MIN_CAVITY, MIN_RV = 0.7, 0.6
# So much of its middle third, and of the septum's, must also be one tissue in the map.
MIN_CLEAR, MIN_SEPTUM_CLEAR = 0.8, 0.95
# Either side of its middle. The RV's insertions lie at 60 degrees, and often hold fat and fibrosis.
SEPTUM_DEGREES = 45
# The blood pool keeps within this share of the cavity's radius, and within this share of blood's own value.
POOL_SHARE, POOL_SPREAD = 0.65, 0.1
MIN_POOL_MM2, NO_VALUE = 40.0, 1e-3
NO_CINE, NO_FIT = "The study has no cine to take the wall from.", "The cine's wall does not fit it."


@dataclass(frozen=True)
class Proposal:
    outlines: dict[str, Paths] = field(default_factory=dict)
    # Why there are none.
    why_not: str = ""
    # Where the cine alone puts them, for a reader to start from.
    guesses: dict[str, Paths] = field(default_factory=dict)
    # The direction of the septum's middle, and the depth from 0 at the base to 1 at the apex.
    septum: tuple[float, float] | None = None
    depth: float | None = None
    # Only the headers tell the anterior wall from the inferior, and those of some hearts do not.
    names_walls: bool = True

    @property
    def level(self) -> Level | None:
        return None if self.depth is None else list(Level)[int(np.clip(3 * self.depth, 0, 2))]


def propose(on: Map, cine: Cine) -> Proposal:
    try:
        carried = cine.wall_on(on)
    except Rejection as refusal:
        return Proposal(why_not=str(refusal))
    x, y = carried.septum.round(3).tolist()
    placed = Proposal(septum=(x, y), depth=round(carried.depth, 3), names_walls=cine.segmented.contours.can_name_walls)
    for guide in _guides(on):
        wall = _aligned(carried, guide)
        outlines = _outlines(on, wall)
        if _fits(wall, guide, on) and not any(measure_region(on, *each).fault for each in outlines.items()):
            pool = _blood_pool(on, wall) if on.about.quantity is Quantity.T1 else ()
            return replace(placed, outlines=outlines | ({BLOOD: pool} if pool else {}))
    return replace(placed, why_not=NO_FIT, guesses=_outlines(on, carried))


@dataclass(frozen=True, eq=False)
class _Guide:
    """An image in which tissues that differ by 1 are wholly different ones."""

    values: Floats
    # The value of a pixel that has none. No tissue is as far from muscle.
    blank: float
    pixel_mm: tuple[float, float]

    @classmethod
    def of(cls, image: Floats, other_tissue: float, on: Map) -> "_Guide":
        logs = np.asarray(np.log(np.maximum(image, NO_VALUE)) / other_tissue, np.float32)
        return cls(logs, np.log(NO_VALUE) / other_tissue, on.pixel_mm)

    def unlikeness(self, points: Values) -> Values:
        """To the usual value of the last three rings of points, from 0 to 1. Leading axes are placings to compare."""
        found = sample(self.values, self.pixel_mm, points)
        usual = np.median(found[..., -3:, :], axis=(-2, -1), keepdims=True)
        # A ring in the background is no wall, however even it is.
        return np.asarray(np.where(usual > self.blank + 1, np.minimum(np.abs(found - usual), 1), 1))

    def merit(self, probes: Values) -> Values:
        """A wall is one tissue between two others. Which of them has the longer time differs from map to map."""
        means = self.unlikeness(probes).mean(axis=-1)
        return np.asarray(means[..., 0] + 0.5 * means[..., 1] - 2 * means[..., 2:].mean(axis=-1))


def _guides(on: Map) -> Iterator[_Guide]:
    """The map comes first. After contrast, amyloid can give muscle the T1 of blood, and only the images part them."""
    yield _Guide.of(on.tissue_ms, OTHER_TISSUE[on.about.quantity], on)
    if on.samples:
        yield _Guide.of(on.samples.images[on.samples.brightest], OTHER_BRIGHTNESS, on)


def _probes(wall: CarriedWall) -> Values:
    """By ray: a point in the cavity, one beyond the wall, and three within it."""
    within = [wall.through(share) for share in (0.25, 0.5, 0.75)]
    return wall.at(np.array([wall.inner_mm - BESIDE_MM, wall.outer_mm + BESIDE_MM, *within]))


def _aligned(wall: CarriedWall, guide: _Guide) -> CarriedWall:
    """It stays smooth and whole, so that it cannot creep round a diseased patch and leave that out."""
    steps = np.arange(-REACH_MM, REACH_MM + STEP_MM / 2, STEP_MM)
    shifts = np.array([shift for shift in product(steps, steps) if np.hypot(*shift) <= REACH_MM])
    sizes = (-2.0, 0.0, 2.0)
    grown = np.array([_probes(_bent(wall, np.array([0, 0, size, size, 0, 0])))[:, ::2] for size in sizes])
    merits = guide.merit(grown[:, None] + shifts[:, None, None])
    size, shift = np.unravel_index(merits.argmax(), merits.shape)
    bend = np.array([*shifts[shift], sizes[size], sizes[size], 0, 0])
    # Each term alone, and both borders together.
    moves = np.vstack([np.eye(6), [0, 0, 1, 1, 0, 0]])
    for step_mm in (1.0, 1.0, 1.0, 0.5, 0.5, 0.5, 0.5, 0.25, 0.25, 0.25):
        tries = bend + step_mm * np.vstack([np.zeros(6), moves, -moves])
        # A wall that thinned without limit would always be one tissue.
        is_allowed = (np.abs(tries[:, 2:]).max(axis=1) <= GIVE_MM) & (np.abs(tries[:, 3] - tries[:, 2]) <= GIVE_MM)
        tries = tries[is_allowed]
        bend = tries[guide.merit(np.array([_probes(_bent(wall, each)) for each in tries])).argmax()]
    return _bent(wall, bend)


def _bent(wall: CarriedWall, bend: Values) -> CarriedWall:
    """Takes millimetres: a shift in x and in y, the growth of each border, and two that make both oval."""
    x, y = wall.rays.T
    oval = bend[4] * (x**2 - y**2) + bend[5] * 2 * x * y
    inner, outer = (ndimage.gaussian_filter1d(each, 1.5, mode="wrap") for each in (wall.inner_mm, wall.outer_mm))
    inner = inner + bend[2] + oval
    outer = np.maximum(outer + bend[3] + oval, inner + 1)
    return replace(wall, centre=wall.centre + bend[:2], inner_mm=inner, outer_mm=outer)


def _fits(wall: CarriedWall, guide: _Guide, on: Map) -> bool:
    beside = [0.6 * wall.inner_mm, wall.outer_mm + 1.5 * BESIDE_MM, wall.outer_mm + 3 * BESIDE_MM]
    points = wall.at(np.array([*beside, *(wall.through(share) for share in (1 / 3, 0.5, 2 / 3))]))
    in_septum = np.abs(degrees_from_septum(on, wall.rays, wall.septum)) <= SEPTUM_DEGREES
    is_other = guide.unlikeness(points)[:3] > 0.5
    is_walled = is_other[0].mean() >= MIN_CAVITY and (is_other[1] | is_other[2])[in_septum].mean() >= MIN_RV
    is_clear = next(_guides(on)).unlikeness(points)[3:] < 1
    return bool(is_walled and is_clear.mean() >= MIN_CLEAR and is_clear[:, in_septum].mean() >= MIN_SEPTUM_CLEAR)


def _outlines(on: Map, wall: CarriedWall) -> dict[str, Paths]:
    inner, outer = (wall.at(wall.through(share)) for share in (1 / 3, 2 / 3))
    degrees = degrees_from_septum(on, wall.rays, wall.septum)
    septal = np.flatnonzero(np.abs(degrees) <= SEPTUM_DEGREES)
    septal = septal[np.argsort(degrees[septal])]
    septum = _clockwise(np.concatenate([outer[septal], inner[septal[::-1]]]))
    return {SEPTUM: (septum,), WALL: (_clockwise(outer[::2]), _clockwise(inner[::2])[::-1])}


def _clockwise(points: Values) -> tuple[tuple[float, float], ...]:
    ordered = points if cv2.contourArea(points.astype(np.float32), oriented=True) > 0 else points[::-1]
    return tuple((x, y) for x, y in ordered.round(2).tolist())


def _blood_pool(on: Map, wall: CarriedWall) -> Paths:
    middle = pixels_in((_clockwise(wall.at(POOL_SHARE * wall.inner_mm)),), on.fit.ms.shape, on.pixel_mm)
    smooth = cast(Floats, cv2.medianBlur(on.tissue_ms, 3))
    if not middle.any():
        return ()
    muscle = np.median(sample(on.tissue_ms, on.pixel_mm, wall.at(wall.through(0.5))))
    # Papillary muscles pull the cavity's values towards the wall's, so blood's own lies on the other side.
    blood = np.quantile(smooth[middle], 0.7 if np.median(smooth[middle]) > muscle else 0.3)
    is_other = np.abs(smooth - blood) > np.clip(abs(blood - muscle) / 2, POOL_SPREAD * blood / 2, POOL_SPREAD * blood)
    pool = islands(ndimage.binary_opening(middle & ~ndimage.binary_dilation(is_other), np.ones((2, 2))))
    if pool.sum() * on.about.geometry.pixel_area_mm2 < MIN_POOL_MM2:
        return ()
    return tuple(tuple(ring) for ring in outlines_of(pool, on.pixel_mm))
