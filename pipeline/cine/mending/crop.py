"""What the mending network sees. Training and serving both use it.

Its channels are a slice between its neighbours, then each structure as it is drawn now, then each one's clicks.
"""

from typing import TypeVar, cast

from pipeline.imaging.arrays import Floats
from pipeline.imaging.contours import Structure

CROP_PIXELS, PIXEL_MM = 96, 1.7
CONTEXT = 1
CHANNELS = 2 * CONTEXT + 1 + 2 * len(Structure)
# A click is a hill this high, or a hollow this deep if it says "this is not".
CLICK_HEIGHT, CLICK_RADIUS_PIXELS = 3.0, 3.0

Distances = TypeVar("Distances")


def click_shape(squared_pixels: Distances) -> Distances:
    """Its long skirt tells far pixels where the click is. Takes an array or a tensor."""
    return cast(Distances, CLICK_HEIGHT / (1 + cast(Floats, squared_pixels) / CLICK_RADIUS_PIXELS**2))
