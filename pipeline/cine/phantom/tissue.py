"""How the phantom looks in a balanced SSFP image."""

from functools import cache
from typing import cast

import cv2
import numpy as np
from scipy import ndimage

from pipeline.cine.phantom.heart import Field, Heart, Points
from pipeline.imaging.arrays import Floats, Labels
from pipeline.imaging.contours import Structure

AIR, LUNG, MUSCLE, LIVER, STOMACH, BLOOD, FAT = 0.0, 0.04, 0.2, 0.27, 0.45, 0.8, 0.9
# The borders look as they do where ACDC's experts draw them. Trabeculae, which count as cavity, dim the blood along
# the wall, and pack closer in systole. Outside the wall, fat and water cancel in a dark line.
TRABECULAE_MM, DARK_LINE_MM = 3.5, 2.0
BLOOD_AT_WALL = (0.3, 0.05)  # its share among the trabeculae, at ED and at ES
# Packing looks like thickening that the muscle does not have. A wall whose motion is to be known goes without it.
STEADY_BLOOD_AT_WALL = BLOOD_AT_WALL[0]
# The wall's markings, in steps from the endocardium to the epicardium and round the ventricle.
MARKINGS_SHAPE, MARKINGS_GRAIN = (16, 256), 3.0


def texture(random: np.random.Generator, size: int, grain: float) -> Floats:
    field = cv2.GaussianBlur(random.standard_normal((size, size), np.float32), (0, 0), grain)
    return cast(Floats, field / field.std())


def _oval(x: Field, y: Field, centre_x: float, centre_y: float, half_width: float, half_height: float) -> Field:
    return np.asarray(((x - centre_x) / half_width) ** 2 + ((y - centre_y) / half_height) ** 2 < 1)


def organs(x: Field, y: Field) -> list[tuple[float, Field]]:
    """Each with its brightness, and over those before it."""
    fat, muscle, lungs = (_oval(x, y, 8, 30, 122 - inset, 135 - inset) for inset in (0, 9, 22))
    liver, stomach = lungs & _oval(x, y, -20, 112, 115, 70), lungs & _oval(x, y, 58, 88, 30, 24)
    return [(FAT, fat), (MUSCLE, muscle), (LUNG, lungs), (LIVER, liver), (STOMACH, stomach)]


def chest(x: Field, y: Field, random: np.random.Generator, under_apex: bool = False) -> Floats:
    """Takes the image's columns and rows, in millimetres from the middle of the heart."""
    image = np.full((y.size, x.size), AIR, np.float32)
    for tissue, region in organs(x, y):
        image[region] = tissue
    image[(image == np.float32(LUNG)) & (texture(random, x.size, 1.2) > 2.3)] = 0.4  # vessels of the lung
    if under_apex:
        image[_oval(x, y, -8, 30, 50, 12)] = 0.6  # fat
    return image * (1 + 0.1 * texture(random, x.size, 3.0))


def with_heart(background: Floats, tissues: Labels, at_wall: float, pixel_mm: float) -> Floats:
    """`at_wall` is the share of blood among the trabeculae."""

    def distance_mm(region: Field) -> Field:
        """Of each pixel of the region, to the nearest that is not in it."""
        return np.minimum(cv2.distanceTransform(region.view(np.uint8), cv2.DIST_L2, 5), region.size) * pixel_mm

    image = background.copy()
    if not tissues.any():
        return image
    outside_mm, above_valves = distance_mm(tissues == 0), tissues > Structure.LV
    image[outside_mm < 7.5] = 0.12  # pericardium
    image[outside_mm < 6] = 0.55  # epicardial fat
    image[outside_mm < DARK_LINE_MM] = 0.14
    image[(distance_mm(tissues != Structure.RV) < 2.5) | (tissues == Structure.MYOCARDIUM)] = MUSCLE
    for structure in (Structure.RV, Structure.LV):
        cavity = tissues == structure
        image[cavity] = _blood(distance_mm(cavity | above_valves)[cavity] - 0.5 * pixel_mm, at_wall)
    image[above_valves] = BLOOD
    return image


def with_marked_wall(image: Floats, heart: Heart, points: Points, phase: int, contrast: float) -> Floats:
    """Redraws the LV, to a fraction of a pixel, with markings that move with its muscle."""
    x, y, z = np.broadcast_arrays(*points)
    depth = heart.depth(z, phase)
    inner, outer = (np.broadcast_to(border, x.shape) for border in heart.borders_mm(points, phase))
    near = (np.hypot(x, y) < outer) & (depth >= 0) & (depth < 1)
    x, y, z, inner, outer = x[near], y[near], z[near], inner[near], outer[near]
    radius = np.hypot(x, y)
    # A piece of muscle keeps its share of the ring's area on either side of it.
    across = np.clip((radius**2 - inner**2) / (outer**2 - inner**2), 0, 1)
    around = (np.arctan2(y, x) - heart.turn_radians(z, phase)) / (2 * np.pi)
    places = across * (MARKINGS_SHAPE[0] - 1), around * MARKINGS_SHAPE[1]
    muscle = MUSCLE * np.exp(contrast * ndimage.map_coordinates(_markings(), places, order=1, mode="grid-wrap"))
    in_cavity = np.clip(inner - radius + 0.5, 0, 1)
    marked = image.copy()
    marked[near] = in_cavity * _blood(inner - radius, STEADY_BLOOD_AT_WALL) + (1 - in_cavity) * muscle
    return marked


def scanned(image: Floats, random: np.random.Generator, noise: float) -> Floats:
    """Blurred, with the noise of a magnitude image, in a scanner's whole numbers."""
    real, imaginary = random.standard_normal((2, *image.shape), np.float32) * noise
    return cast(Floats, np.round(1000 * np.hypot(cv2.GaussianBlur(image, (0, 0), 0.5) + real, imaginary)))


def _blood(from_wall_mm: Field, share_at_wall: float) -> Field:
    at_wall = MUSCLE + (BLOOD - MUSCLE) * share_at_wall
    return np.asarray(np.interp(from_wall_mm, (0, TRABECULAE_MM), (at_wall, BLOOD)))


@cache
def _markings() -> Field:
    field = ndimage.gaussian_filter(
        np.random.default_rng(1).standard_normal(MARKINGS_SHAPE), MARKINGS_GRAIN, mode="wrap"
    )
    return np.asarray(field / field.std())
