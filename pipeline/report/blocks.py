"""What a page holds. `report.typ` lays it out, for a screen and for paper.

Sizes are in pixels of a page that is 1500 wide, of which the blocks get 1400. An ink is one of the theme's (`ink`,
`faint`, `rule`, `alert` or `calm`), which differ between screen and paper, or else is written #rrggbb.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pipeline.imaging.arrays import Values

# Row, column, and then colour unless it is grey.
Pixels = NDArray[np.uint8]
Align = Literal["start", "center", "end"]
Style = Literal["solid", "dashed", "dotted"]
# A picture is dark on paper too, so what is written on it has inks of its own.
WHITE, AMBER, SKY = "#ffffff", "#f0b429", "#56b4e9"


def as_ink(colour: Sequence[int]) -> str:
    return "#{:02x}{:02x}{:02x}".format(*colour)


def points_of(x: ArrayLike, y: ArrayLike) -> Values:
    return np.stack(np.broadcast_arrays(x, y), axis=-1).reshape(-1, 2).astype(float)


@dataclass(frozen=True)
class Text:
    """A paragraph, or a table's cell. Without words it is a blank line."""

    words: str
    size: float = 20
    ink: str = "ink"
    bold: bool = False
    align: Align = "start"
    indent: int = 0


@dataclass(frozen=True)
class Group:
    heading: str
    blocks: Sequence["Block"]
    # At the other end of the heading's line.
    aside: str = ""


@dataclass(frozen=True)
class Prose:
    """In the largest type that fits the rest of the sheet. If none does, it runs on under its heading."""

    groups: Sequence[Group]


@dataclass(frozen=True)
class Table:
    # Of the columns. One of None takes the rest.
    widths: Sequence[int | None]
    # A row may stop short.
    rows: Sequence[Sequence[Text | None]]
    head: Sequence[Text | None] = ()


@dataclass(frozen=True)
class Columns:
    widths: Sequence[int | None]
    columns: Sequence[Sequence["Block"]]
    gap: int = 30


@dataclass(frozen=True)
class Line:
    """It has a gap at each point that is not a number."""

    points: Values
    ink: str
    width: float = 2
    style: Style = "solid"


@dataclass(frozen=True)
class Dots:
    points: Values
    ink: str
    width: float


@dataclass(frozen=True)
class Polygon:
    points: Values
    ink: str
    hatched: bool = False


@dataclass(frozen=True)
class Label:
    place: Values
    text: Text
    # Edged in black, it can be read on any picture and hides little of it.
    halo: bool = False


# What is drawn on a picture or a plot, in its coordinates.
Mark = Line | Dots | Polygon | Label


@dataclass(frozen=True)
class Picture:
    """It fills a square as wide as its column. Places are x and y, from the corner of the first pixel."""

    pixels: Pixels
    marks: Sequence[Mark] = ()
    # In the corner.
    tag: Text | None = None
    caption: str = ""
    # Left, top, width and height, if the marks are placed in other units than its pixels.
    shows: tuple[float, float, float, float] | None = None


@dataclass(frozen=True)
class Tiles:
    """As large as the rest of the sheet allows."""

    pictures: Sequence[Picture]


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    title: str = ""
    # At most so many are numbered.
    steps: int = 5

    @classmethod
    def around(cls, values: ArrayLike, title: str = "", steps: int = 5) -> Self:
        """It keeps the values clear of the frame."""
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        spare = 0.05 * (high - low) or 1
        return cls(low - spare, high + spare, title, steps)


@dataclass(frozen=True)
class Plot:
    across: Scale
    up: Scale
    marks: Sequence[Mark]
    height: int = 200


@dataclass(frozen=True)
class Key:
    words: str
    ink: str
    style: Style | Literal["hatched"] = "solid"
    width: float = 3
    # Less than the whole makes the keys a bar chart.
    share: float = 1


@dataclass(frozen=True)
class Legend:
    keys: Sequence[Key]
    size: int = 16
    stacked: bool = False


@dataclass(frozen=True)
class Bullseye:
    """The AHA segments, seen from the apex: 16 of them, or 17 with the apex itself."""

    title: str
    # In the AHA's order, each value or light ink, and what is printed on it. None where it was not measured.
    segments: Sequence[tuple[float | str, str] | None]
    # The values at the ends of the colour scale, and those that are marked on it. Inks need no scale.
    ends: tuple[float, float] = (0, 1)
    ticks: Sequence[int] = ()
    # Whether the anterior wall can be told from the inferior.
    oriented: bool = True
    radius: int = 300


Block = Text | Group | Prose | Table | Columns | Picture | Tiles | Plot | Legend | Bullseye


@dataclass(frozen=True)
class Page:
    """It takes as many sheets as it needs."""

    name: str
    title: str
    blocks: Sequence[Block]
    # Above the blocks, on every sheet.
    subject: str = ""
    # Other pages give only the first reason, in their head.
    every_reason: bool = False
    # On a screen it is square, unless this makes it as tall as its content.
    short: bool = False
