"""The diameter along each vessel of one frame, and where it cannot be measured."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.linalg import solveh_banded
from scipy.spatial import KDTree

from pipeline.angio.measurement.centrelines import Centreline, Points, evenly_spaced, normals, values_at
from pipeline.angio.measurement.reference import local_mean, reference_diameter
from pipeline.angio.measurement.sections import (
    Expected,
    Values,
    cuts_across,
    estimate_blur,
    fit_tubes,
    flank_shadow,
    misfit,
    reach_for,
)
from pipeline.angio.preprocessing import Image, Mask

USUAL_BLUR, BLUR_SAMPLES = 1.25, 90
# The healthy vessel must be this many of the input's pixels wide, and this many times the blur.
THINNEST_PIXELS, THINNEST_BLURS = 4.0, 3.0
# As shares of the healthy vessel's own darkness: what its tube may leave unexplained, a shadow beside it, and noise.
MOST_MISFIT, MOST_BESIDE, MOST_NOISE = 0.5, 0.25, 0.4
# Two vessels on top of each other are darker than their width explains.
MOST_DENSITY = 1.6
# A fit that is this much wider than the networks' outline has taken in something beside the vessel.
MOST_OVER_OUTLINE = 1.35
# How firmly the density is held to that of the vessel nearby: always, and against noise.
HOLD, HOLD_AGAINST_NOISE = 0.1, 150.0
# A centreline follows a lumen fully if it has this share of the darkness of the vessel around it.
TRUSTED, STIFFNESS = 0.5, 60
# How far from the centreline a lumen is sought, as a share of the reach, and that for one under half its reference.
LEEWAY, TIGHT_LEEWAY, TIGHT = 0.2, 0.12, 0.5
# Savitzky and Golay's weights, for the middle of a parabola through 11 points.
PARABOLA = np.linalg.pinv(np.vander(np.arange(-5, 6), 3))[-1]
# A thinner lumen is lost in the noise, and must not read as an occlusion.
FINEST_LUMEN = 1.0
# A branch has left its origin once it is within this of its reference.
BEGUN_PCT = 25


class Obstacle(IntEnum):
    NONE = 0
    OVERLAP = 1
    THIN = 2
    FAINT = 3
    END = 4


@dataclass(frozen=True)
class Profile:
    """Each array has a value for every point. Lengths are in pixels of the networks' square."""

    points: Points
    diameter: Values
    reference: Values
    obstacle: NDArray[np.int_]
    # False along the stretch that a branch shares with its parent.
    own: Mask

    @property
    def clear(self) -> Mask:
        return np.asarray(self.own & (self.obstacle == Obstacle.NONE))

    @property
    def stenosis_pct(self) -> Values:
        return 100 * np.clip(1 - self.diameter / self.reference, 0, 1)


def measure_profiles(
    attenuation: Image, inside: Mask, vessel: Mask, centrelines: list[Centreline], input_pixel: float
) -> list[Profile]:
    """`input_pixel` is the size of one of the input's pixels in the square."""
    if not centrelines:
        return []
    radius = cast(Image, cv2.dilate(cv2.distanceTransform(vessel.astype(np.uint8), cv2.DIST_L2, 3), np.ones((5, 5))))
    lines = [_centred(attenuation, line.points, radius) for line in centrelines]
    cuts = [ndimage.gaussian_filter1d(cuts_across(attenuation, points), 1, axis=0) for points in lines]
    calibres = [_calibre(radius, points) for points in lines]
    every = max(sum(map(len, lines)) // BLUR_SAMPLES, 1)
    blur = estimate_blur(np.concatenate(cuts)[::every], np.concatenate(calibres)[::every])
    thinnest = max(THINNEST_PIXELS * input_pixel, THINNEST_BLURS * blur)
    room = cv2.distanceTransform(np.pad(inside, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    profiles: list[Profile] = []
    for line, points, across, calibre in zip(centrelines, lines, cuts, calibres, strict=True):
        profile = _profile(points, across, calibre, blur, thinnest, values_at(room, points))
        profiles.append(profile if line.origin is None else _as_branch(profile, line.origin, profiles))
    return profiles


def _calibre(radius: Image, points: Points) -> Values:
    """A first idea of the vessel's width, from the networks' outline."""
    width = ndimage.grey_closing(2.0 * values_at(radius, points).astype(float), 31)
    return np.asarray(np.maximum(ndimage.gaussian_filter1d(width, 4), 4))


def _centred(attenuation: Image, points: Points, radius: Image) -> Points:
    """Moves a line onto the middle of the lumen."""
    cuts = ndimage.gaussian_filter1d(cuts_across(attenuation, points), 1.5, axis=0)[::2]
    fit = fit_tubes(cuts, reach_for(_calibre(radius, points)[::2], USUAL_BLUR), USUAL_BLUR, leeway=0.3)
    offset = np.repeat(ndimage.median_filter(fit.offset, 5, mode="nearest"), 2)[: len(points)]
    # Where the lumen all but vanishes, the line keeps the course that it has on both sides.
    darkness = np.repeat(fit.density * fit.diameter, 2)[: len(points)] + 1e-6
    trust = np.clip(darkness / ndimage.grey_closing(darkness, 81) / TRUSTED, 0.05, 1) ** 4
    moved = points + offset[:, None] * normals(points)
    return evenly_spaced(_stiff_line(moved, trust), smoothing=1)


def _stiff_line(points: Points, trust: Values) -> Points:
    """Whittaker's smoother: near each point as far as it is trusted, and with little bending."""
    bending = np.ones(len(points) - 2)
    bands = [np.r_[0, 0, bending], np.r_[0, np.convolve(bending, [-2, -2])], np.convolve(bending, [1, 4, 1])]
    system = STIFFNESS * np.array(bands)
    system[-1] += trust
    return np.asarray(solveh_banded(system, points * trust[:, None]))


def _profile(points: Points, cuts: Image, calibre: Values, blur: float, thinnest: float, room: Values) -> Profile:
    """The first fit goes by the edges alone, and finds the density of the healthy vessel for the second."""
    reaches, everywhere = reach_for(calibre, blur), np.ones(len(points), bool)
    edges = fit_tubes(cuts, reaches, blur, LEEWAY)
    tubular = misfit(cuts, reaches, edges, blur) < MOST_MISFIT * edges.density * edges.diameter
    reference, healthy = reference_diameter(edges.diameter, tubular)
    if not healthy.any():
        return Profile(points, edges.diameter, reference, np.full(len(points), Obstacle.FAINT), everywhere)
    density = np.exp(local_mean(np.log(edges.density + 1e-6), healthy))
    darkness, noise = density * reference, np.sqrt(ndimage.median_filter(edges.error, 41, mode="mirror"))
    expected = Expected(density, HOLD * reference**2 + HOLD_AGAINST_NOISE * (noise / density) ** 2)
    lumen = np.clip(ndimage.maximum_filter1d(ndimage.median_filter(edges.diameter, 7), 7) / reference, 0.8, 1.2)
    fit = fit_tubes(cuts, reach_for(lumen * reference, blur), blur, LEEWAY, expected)
    # A tight lumen is so faint that the bend of a rib's shadow would double it, so its background may bend too.
    tight, fitted = fit.diameter < TIGHT * reference, fit.diameter.copy()
    held = Expected(density[tight], expected.weight[tight])
    fitted[tight] = fit_tubes(
        cuts[tight], reach_for(0.8 * reference[tight], blur), blur, TIGHT_LEEWAY, held, 2
    ).diameter
    # A parabola smooths away noise, and keeps the depth of a short lesion.
    diameter = ndimage.convolve1d(ndimage.median_filter(fitted, 3), PARABOLA, mode="nearest")
    diameter = np.maximum(diameter, FINEST_LUMEN)

    overlap = ndimage.binary_dilation(
        (misfit(cuts, reach_for(reference, blur), fit, blur) > MOST_MISFIT * darkness)
        | (flank_shadow(cuts, reference, blur) > MOST_BESIDE * darkness + noise)
        | (diameter > MOST_OVER_OUTLINE * calibre + 2)
        | ((fit.density > MOST_DENSITY * density) & (diameter > 0.7 * reference))
    )
    from_end = np.minimum(np.arange(len(points)), np.arange(len(points))[::-1])
    end = (from_end < 0.7 * reference) | (room < reference / 2 + 2 * blur)
    reference, _ = reference_diameter(diameter, ~overlap & ~end)
    obstacle = np.select(
        [end, reference < thinnest, noise > MOST_NOISE * darkness, overlap],
        [Obstacle.END, Obstacle.THIN, Obstacle.FAINT, Obstacle.OVERLAP],
    )
    return Profile(points, diameter, reference, obstacle, everywhere)


def _as_branch(profile: Profile, origin: Points, earlier: list[Profile]) -> Profile:
    """A branch is its own from where its middle leaves its parent, and clear from where its edge does."""
    distance, nearest = KDTree(np.concatenate([each.points for each in earlier])).query(profile.points)
    outside = distance - np.concatenate([each.diameter for each in earlier])[nearest] / 2
    past_origin = np.arange(len(outside)) >= np.linalg.norm(profile.points - origin, axis=1).argmin()
    apart = outside > profile.diameter / 2 + 1
    # A narrow start cannot be told from a route that has jumped over from a neighbour.
    begun = np.logical_or.accumulate(past_origin & apart & (profile.stenosis_pct < BEGUN_PCT))
    obstacle = np.where(apart & begun, profile.obstacle, Obstacle.OVERLAP)
    return replace(profile, obstacle=obstacle, own=np.logical_or.accumulate(past_origin & (outside > 0)))
