"""Scar by brightness, on one slice: above half of its maximum, or some deviations above remote muscle."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

from pipeline.imaging.annotation import Region
from pipeline.imaging.arrays import Floats, Values
from pipeline.imaging.outlines import PixelSize
from pipeline.scar.summary import Method

# The wall's edges share their pixels with blood and fat, so only this part of its depth is trusted.
MID_WALL, EDGE_MM = (0.2, 0.8), 2.0
SECTORS, REMOTE_DEGREES = 24, 60
PEAK_RADIUS_MM = 2.0
# Fewer pixels than this have no standard deviation to speak of.
MIN_REMOTE_PIXELS = 8
SPECK_MM2 = 10.0


class Remote(NamedTuple):
    mean: float
    deviation: float

    @classmethod
    def of(cls, values: Floats) -> "Remote | None":
        return cls(float(values.mean()), float(values.std(ddof=1))) if len(values) >= MIN_REMOTE_PIXELS else None


def mid_wall(wall: Region, cavity: Region, pixel_mm: PixelSize) -> Region:
    if not cavity.any():
        return np.asarray(ndimage.distance_transform_edt(wall, pixel_mm) > EDGE_MM)
    inward, outward = (ndimage.distance_transform_edt(region, pixel_mm) for region in (~cavity, wall | cavity))
    depth = inward / np.maximum(inward + outward, 1e-6)
    return np.asarray(wall & (MID_WALL[0] < depth) & (depth < MID_WALL[1]))


def angles_in(region: Region, centre: Values, pixel_mm: PixelSize) -> Values:
    """Of each of its pixels, in radians clockwise from the right of the screen."""
    return np.asarray(np.arctan2(*((np.argwhere(region) - centre) * pixel_mm).T))


def remote_muscle(image: Floats, middle: Region, scar: Region, pixel_mm: PixelSize) -> Region:
    """The sector furthest from the scar, or with no scar one of middling brightness. Empty if all have scar."""
    remote = np.zeros_like(middle)
    if not middle.any():
        return remote
    centre, towards = np.argwhere(middle).mean(axis=0), np.arange(SECTORS)[:, None] * 2 * np.pi / SECTORS

    def degrees_off(region: Region) -> Values:
        return np.asarray(np.degrees(np.arccos(np.cos(angles_in(region, centre, pixel_mm) - towards))))

    members, clearance = degrees_off(middle) < REMOTE_DEGREES / 2, degrees_off(scar).min(axis=1, initial=180)
    usable = np.flatnonzero((clearance > REMOTE_DEGREES / 2) & (members.sum(axis=1) >= MIN_REMOTE_PIXELS))
    if len(usable):
        by_brightness = sorted(usable, key=lambda sector: image[middle][members[sector]].mean())
        sector = usable[clearance[usable].argmax()] if scar.any() else by_brightness[len(usable) // 2]
        remote[middle] = members[sector]
    return remote


def brightest_spot(image: Floats, scar: Region, pixel_mm: PixelSize) -> Region:
    if not scar.any():
        return scar
    smooth = np.where(scar, _smoothed(image, scar), -np.inf)
    offsets = np.indices(image.shape).T - np.unravel_index(smooth.argmax(), image.shape)
    return np.asarray(scar & (np.linalg.norm(offsets * pixel_mm, axis=-1).T <= 1.1 * PEAK_RADIUS_MM))


def peak_of(image: Floats, spot: Region) -> float | None:
    """Smoothed, so that one noisy pixel does not set the threshold."""
    return float(_smoothed(image, spot)[spot].max()) if spot.any() else None


def level_for(method: Method, remote: Remote, peak: float | None) -> float:
    """Half the maximum is counted from remote muscle, since a PSIR image has no true zero."""
    if method.deviations:
        return remote.mean + method.deviations * remote.deviation
    return (remote.mean + peak) / 2 if peak is not None and peak > remote.mean else math.inf


def above(level: float, image: Floats, wall: Region, middle: Region, pixel_mm: PixelSize) -> Region:
    bright, reach = wall & (image > level), math.ceil(EDGE_MM / min(pixel_mm))
    found = bright & ndimage.binary_dilation(bright & middle, np.ones((3, 3), bool), iterations=reach)
    return wall & ~_without_specks(~_without_specks(found, pixel_mm), pixel_mm)


def _without_specks(region: Region, pixel_mm: PixelSize) -> Region:
    _, numbered, statistics, _ = cv2.connectedComponentsWithStats(region.astype(np.uint8), connectivity=4)
    return np.asarray(
        region & (statistics[:, cv2.CC_STAT_AREA] * math.prod(pixel_mm) >= SPECK_MM2).take(np.asarray(numbered, int))
    )


def _smoothed(image: Floats, region: Region) -> Values:
    """Among the region's own pixels."""
    total, count = (ndimage.uniform_filter(np.where(region, each, 0.0), 3) for each in (image, 1))
    return np.asarray(total / np.maximum(count, 1e-6))
