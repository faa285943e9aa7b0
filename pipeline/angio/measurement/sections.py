"""Fits the shadow of a round tube to cuts across a vessel.

Edges alone cannot show a lumen narrower than the image's blur: it looks fainter, and no thinner. So the fit knows the
blur, and may be told how dense the contrast is in the vessel nearby.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pipeline.angio.measurement.centrelines import Points, normals
from pipeline.angio.preprocessing import Image

Values = NDArray[np.float64]

# Lengths are in pixels of the networks' square.
SAMPLE_STEP, FINE_STEP, WIDEST_REACH = 0.5, 0.125, 28
ACROSS = np.arange(-WIDEST_REACH, WIDEST_REACH + SAMPLE_STEP, SAMPLE_STEP)
# How far to each side a fit looks. It needs some background, and as little as possible of the next vessel.
REACHES = np.array([5, 6, 7, 8, 10, 12, 14, 17, 20, 24, WIDEST_REACH])
DIAMETERS = np.r_[np.arange(0.25, 8, 0.5), np.geomspace(8.25, 48, 27)]
# The standard deviations that are tried for the image's blur.
BLURS = (0.6, 0.8, 1.0, 1.25, 1.55, 1.9, 2.4, 3.0)
# As a share of the expected density. Without it, any wide and faint shadow behind a tight lesion passes for the lumen.
LEAST_DENSITY = 0.6


@dataclass(frozen=True)
class Fit:
    """Each has a value for every cut."""

    diameter: Values
    # Of the lumen's middle from the cut's.
    offset: Values
    # The attenuation by one pixel's depth of contrast.
    density: Values
    # The mean square of what the tube leaves unexplained.
    error: Values


@dataclass(frozen=True)
class Expected:
    """The density that each cut should have, and how firmly the fit is held to it."""

    density: Values
    weight: Values


def cuts_across(attenuation: Image, points: Points) -> Image:
    """The vessel straightened: a row for each point, and a column for each of ACROSS."""
    places = (points[:, None] + ACROSS[:, None] * normals(points)[:, None]).astype(np.float32)
    return np.asarray(cv2.remap(attenuation, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE))


def reach_for(diameter: Values, blur: float) -> NDArray[np.int_]:
    needed = 0.6 * diameter + 2 * blur + 2
    return np.asarray(REACHES[np.minimum(np.searchsorted(REACHES, needed), len(REACHES) - 1)])


def fit_tubes(
    cuts: Image, reaches: NDArray[np.int_], blur: float, leeway: float, expected: Expected | None = None, order: int = 1
) -> Fit:
    """Tries every diameter, at every offset up to `leeway` times the reach, on a polynomial background."""
    found = np.zeros((4, len(cuts)))
    expected = expected or Expected(np.zeros(len(cuts)), np.zeros(len(cuts)))
    for reach in np.unique(reaches).tolist():
        rows = np.flatnonzero(reaches == reach)
        shadows, offsets = _shadows(reach, blur, leeway, order)
        seen = _without_background(cuts[rows][:, np.abs(ACROSS) <= reach], order)
        # By diameter, offset and cut. The longest axis comes last, which halves numpy's time.
        match = (shadows.reshape(-1, seen.shape[1]) @ seen.T).reshape(*shadows.shape[:2], len(rows))
        energy = np.einsum("dos,dos->do", shadows, shadows)[..., None]
        usual, weight = (each[rows].astype(np.float32) for each in (expected.density, expected.weight))
        # Least squares with a prior on the density, which has a closed form.
        pull, stiffness = match + weight * usual, energy + weight
        density = np.maximum(pull / stiffness, LEAST_DENSITY * usual)
        gain = density * (2 * pull - density * stiffness)
        by_size = gain.max(axis=1).T
        size = by_size.argmax(axis=1)
        each = np.arange(len(rows))
        best = size, gain[size, :, each].argmax(axis=1), each
        left = seen - density[best][:, None] * shadows[best[:2]]
        diameter = np.interp(size + _peak_shift(by_size, size), np.arange(len(DIAMETERS)), DIAMETERS)
        rescaled = density[best] * (DIAMETERS[size] / diameter)
        found[:, rows] = diameter, offsets[best[1]], rescaled, np.square(left).mean(axis=1)
    return Fit(*found)


def estimate_blur(cuts: Image, diameter: Values) -> float:
    """The one with which tubes fit best. Each cut has one vote, so that a few overlaps do not decide."""
    reaches = reach_for(diameter, 1.5)
    errors = np.array([fit_tubes(cuts, reaches, blur, leeway=0.1).error for blur in BLURS])
    return BLURS[int(np.log(errors + 1e-12).mean(axis=1).argmin())]


def misfit(cuts: Image, reaches: NDArray[np.int_], fit: Fit, blur: float) -> Values:
    """The most that each cut differs from its tube, within the reach. Noise is smoothed away first."""
    sizes = np.interp(fit.diameter, DIAMETERS, np.arange(len(DIAMETERS)))
    columns = (ACROSS - fit.offset[:, None] + 2 * WIDEST_REACH) / FINE_STEP
    places = np.stack(np.broadcast_arrays(columns, sizes[:, None]), axis=-1).astype(np.float32)
    left = cuts - fit.density[:, None] * cv2.remap(_fine_shadows(blur), places, None, cv2.INTER_LINEAR)
    left = ndimage.gaussian_filter(left, (1.5, 1.2 / SAMPLE_STEP))
    worst = np.zeros(len(cuts))
    for reach in np.unique(reaches):
        rows = reaches == reach
        worst[rows] = np.ptp(_without_background(left[rows][:, np.abs(ACROSS) <= reach]), axis=1)
    return worst


def flank_shadow(cuts: Image, width: Values, blur: float) -> Values:
    """How much darker it is just beside the vessel than farther up and down it, as where another leaves or crosses."""
    smooth = ndimage.gaussian_filter(cuts, (1, 1 / SAMPLE_STEP))
    beside = np.outer([-1, 1], width / 2 + blur + 1.5)
    flanks = smooth[np.arange(len(cuts)), np.minimum(np.searchsorted(ACROSS, beside), len(ACROSS) - 1)]
    return np.asarray((flanks - ndimage.median_filter(flanks, (1, 41), mode="mirror")).max(axis=0))


def _peak_shift(values: Image, peak: NDArray[np.intp]) -> Values:
    """How far the top of a parabola through each row's peak and its neighbours lies from the peak."""
    around = np.clip(peak[:, None] + np.arange(-1, 2), 0, values.shape[1] - 1)
    before, top, after = np.take_along_axis(values, around, axis=1).T
    return np.asarray((after - before) / np.maximum(2 * (2 * top - before - after), 1e-12))


def _without_background(cuts: Image, order: int = 1) -> Image:
    basis = _polynomials(cuts.shape[-1], order)
    return np.asarray(cuts - cuts @ basis @ basis.T)


@cache
def _polynomials(samples: int, order: int) -> Image:
    return np.linalg.qr(np.vander(np.linspace(-1, 1, samples), order + 1)).Q.astype(np.float32)


@cache
def _fine_shadows(blur: float) -> Image:
    """For each of DIAMETERS, the length of a ray's path through the tube, blurred, out to twice the widest reach."""
    borders = np.arange(-2 * WIDEST_REACH - FINE_STEP / 2, 2 * WIDEST_REACH + FINE_STEP, FINE_STEP)
    radius = DIAMETERS[:, None] / 2
    sine = np.clip(borders / radius, -1, 1)
    area_so_far = radius**2 * (np.arcsin(sine) + sine * np.sqrt(1 - sine**2))
    return np.asarray(ndimage.gaussian_filter1d(np.diff(area_so_far) / FINE_STEP, blur / FINE_STEP), np.float32)


@cache
def _shadows(reach: int, blur: float, leeway: float, order: int) -> tuple[Image, Values]:
    """By diameter, offset and sample, and the offsets."""
    offsets = np.unique((np.linspace(-1, 1, 9) * leeway * reach / FINE_STEP).round()) * FINE_STEP
    columns = ((ACROSS[np.abs(ACROSS) <= reach] - offsets[:, None] + 2 * WIDEST_REACH) / FINE_STEP).round().astype(int)
    return _without_background(_fine_shadows(blur)[2 * reach - 2 > DIAMETERS][:, columns], order), offsets
