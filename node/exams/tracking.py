"""How a part shows the motion that it has followed. The page asks for it only while a reader is looking at it."""

from node.exams.canvas import Described, Graph
from pipeline.imaging.annotation import Point


class Track(Described):
    """Of one slice."""

    slice: int
    counts: bool
    # Whether it counts, and why not.
    text: str
    # By phase, then by line from the innermost outwards. A point has the same place in each line and phase.
    lines: tuple[tuple[tuple[Point, ...], ...], ...] = ()


class Sector(Described):
    """Angles run anticlockwise from the right, and ring 0 is the outermost."""

    name: str
    ring: int
    from_degrees: float
    to_degrees: float
    text: str
    # Its place on the colour scale, from 0 to 1. None if it was not measured.
    shade: float | None


class Tracking(Described):
    # The canvas that the tracks lie on.
    part: str = ""
    digest: str = ""
    tracks: tuple[Track, ...] = ()
    graphs: tuple[Graph, ...] = ()
    sectors: tuple[Sector, ...] = ()
    sectors_title: str = ""
    note: str = ""
