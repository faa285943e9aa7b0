"""Regions of one image."""

from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.imaging.arrays import Values

Region = NDArray[np.bool_]


def centroid(region: Region) -> Values:
    """The mean row and column of its pixels. Listing those takes ten times as long as the moments do."""
    moments = cv2.moments(region.view(np.uint8))
    return np.asarray(np.divide([moments["m01"], moments["m10"]], moments["m00"]))


def islands(region: Region, min_share: float = 1.0) -> Region:
    """The islands that have at least this share of the largest one's area."""
    count, numbered, statistics, _ = cv2.connectedComponentsWithStats(region.view(np.uint8), connectivity=8)
    if count <= 2:
        return region
    areas = statistics[:, cv2.CC_STAT_AREA].copy()
    areas[0] = 0
    return cast(Region, (areas >= min_share * areas.max())[numbered])


def filled(region: Region) -> Region:
    outlines, _ = cv2.findContours(region.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return cv2.drawContours(np.zeros(region.shape, np.uint8), outlines, -1, (1,), cv2.FILLED) > 0
