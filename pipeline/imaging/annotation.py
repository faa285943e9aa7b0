"""What is drawn on one frame, whoever drew it. The database, the node and the browser all hold it in this form."""

import base64
import zlib
from enum import StrEnum
from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, PositiveInt

Millimetres = Annotated[float, Field(ge=-2000, le=2000)]
# x and y, from the top left corner of the image.
Point = tuple[Millimetres, Millimetres]
Points = Annotated[tuple[Point, ...], Field(min_length=1, max_length=4000)]
Region = NDArray[np.bool_]


class Shape(StrEnum):
    """What the paths of a label are."""

    # Any number of closed outlines. Outer ones run clockwise on the screen, and holes the other way.
    RING = "ring"
    # One open line.
    LINE = "line"
    POINT = "point"


class CanvasId(NamedTuple):
    part: str
    digest: str


class Place(NamedTuple):
    """One annotation stands in each. Phases and slices count from 1."""

    digest: str
    phase: int
    slice: int
    label: str


class Mask(BaseModel, frozen=True, extra="forbid"):
    """Pixels of the frame's own grid."""

    rows: PositiveInt
    columns: PositiveInt
    # One bit for each pixel, deflated, in base 64.
    bits: str

    @classmethod
    def of(cls, region: Region) -> Self:
        bits = base64.b64encode(zlib.compress(np.packbits(region).tobytes())).decode()
        return cls(rows=region.shape[0], columns=region.shape[1], bits=bits)

    @property
    def region(self) -> Region:
        packed = np.frombuffer(zlib.decompress(base64.b64decode(self.bits)), np.uint8)
        return np.unpackbits(packed, count=self.rows * self.columns).reshape(self.rows, self.columns).view(bool)


class Annotation(BaseModel, frozen=True, extra="forbid"):
    """With neither paths nor a mask, it takes back whatever was drawn here, so that the node's own counts again."""

    part: Annotated[str, Field(max_length=64)]
    # Of the series' pixels and geometry.
    digest: Annotated[str, Field(max_length=128)]
    phase: PositiveInt
    slice: PositiveInt = 1
    label: Annotated[str, Field(max_length=64)]
    # Empty where there is no such thing on this frame.
    paths: Annotated[tuple[Points, ...], Field(max_length=50)] | None = None
    mask: Mask | None = None

    @property
    def canvas(self) -> CanvasId:
        return CanvasId(self.part, self.digest)

    @property
    def place(self) -> Place:
        return Place(self.digest, self.phase, self.slice, self.label)

    @property
    def takes_back(self) -> bool:
        return self.paths is None and self.mask is None

    def taken_back(self) -> Self:
        return self.model_copy(update={"paths": None, "mask": None})
