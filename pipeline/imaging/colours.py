"""Colour scales, for the reading room and the report's pages alike.

Lightness changes evenly along each palette, so that equal steps of value look equal, in grey print too.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict

STOPS = 33
# Björn Ottosson's Oklab: to the cube roots of the cones' responses, and from those responses to linear sRGB.
_TO_CONES = np.array([[1, 0.39633778, 0.21580376], [1, -0.10556135, -0.06385417], [1, -0.08948418, -1.29148555]])
_TO_RGB = np.array(
    [[4.07674166, -3.30771159, 0.23096993], [-1.268438, 2.6097574, -0.3413194], [-0.00419609, -0.70341861, 1.7076147]]
)


def _palette(lightness: Sequence[float], chroma: Sequence[float], hue_degrees: Sequence[float]) -> tuple[str, ...]:
    """Each of the three passes through its values at even steps."""
    shares = np.linspace(0, 1, STOPS)
    light, strength, hue = (
        np.interp(shares, np.linspace(0, 1, len(each)), each) for each in (lightness, chroma, np.radians(hue_degrees))
    )
    oklab = np.stack([light, strength * np.cos(hue), strength * np.sin(hue)], axis=1)
    linear = ((oklab @ _TO_CONES.T) ** 3 @ _TO_RGB.T).clip(0, 1)
    encoded = np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)
    return tuple(_ink(each) for each in (255 * encoded).round().astype(np.uint8))


def _ink(colour: NDArray[np.uint8]) -> str:
    return f"#{colour.tobytes().hex()}"


# For T1: from navy through plum and coral to cream. T2 has other hues, so that neither is taken for the other.
EMBER = _palette((0.18, 0.97), (0.05, 0.11, 0.15, 0.12, 0.035), (260, 305, 370, 420, 455))
# For T2 and T2*: from navy through teal and green to straw.
LAGOON = _palette((0.18, 0.97), (0.05, 0.085, 0.095, 0.15, 0.05), (270, 245, 195, 140, 105))
# For a signed quantity: nearly black at zero, blue below it, and red to yellow above.
DIVERGING = (
    *_palette((0.9, 0.18), (0.09, 0.135, 0.17, 0.13, 0), (200, 230, 258, 268, 270))[:-1:2],
    *_palette((0.18, 0.9), (0, 0.12, 0.19, 0.16, 0.14), (20, 24, 30, 55, 95))[::2],
)


class ColourScale(BaseModel):
    """Values beyond an end have that end's colour."""

    model_config = ConfigDict(frozen=True, extra="forbid", json_schema_serialization_defaults_required=True)

    # At even steps from `low` to `high`, written #rrggbb.
    stops: tuple[str, ...]
    low: float
    high: float
    unit: str
    # Of a value that is written out.
    decimals: int = 0
    # Pixels that hold this were not measured. They are black, and have no value.
    blank: float | None = None

    @classmethod
    def signed(cls, reach: float, unit: str) -> Self:
        return cls(stops=DIVERGING, low=-reach, high=reach, unit=unit)

    def coloured(self, values: ArrayLike) -> NDArray[np.uint8]:
        """With a last axis of red, green and blue. What is not a number is black."""
        values = np.asarray(values, float)
        places = np.linspace(self.low, self.high, len(self.stops))
        stops = np.array([list(bytes.fromhex(each[1:])) for each in self.stops])
        colours = np.stack([np.interp(values, places, channel) for channel in stops.T], axis=-1)
        is_blank = np.isnan(values) | (values == self.blank)
        return np.where(is_blank[..., None], 0, colours).round().astype(np.uint8)

    def ink(self, value: float) -> str:
        return _ink(self.coloured(value))
