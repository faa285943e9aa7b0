"""What a draft comes to on a canvas."""

from typing import Literal

from node.exams.canvas.described import Described
from node.exams.canvas.fields import Field
from pipeline.imaging.annotation import Annotation


class Size(Described):
    """A line in the corner of the large image."""

    key: str
    label: str
    phase: int
    slice: int = 1
    name: str
    text: str
    aside: str = ""
    counts: bool = True


class Brief(Described):
    """A few characters on a thumbnail, and what they stand for."""

    phase: int
    slice: int
    text: str
    title: str


class Curve(Described):
    colour: str
    values: tuple[float, ...]


class Tag(Described):
    """How a label's rings are shown for this draft."""

    label: str
    # Written beside them.
    text: str = ""
    # They are dashed if they do not count: they are left out, or not yet accepted.
    counts: bool = True


class Trace(Described):
    # In the graph's legend, unless it is empty.
    name: str
    colour: str
    values: tuple[float, ...]
    # Where each value lies across the graph. With none, they are spread over the cycle.
    at: tuple[float, ...] = ()
    # Circles are for points that a fit left out.
    style: Literal["line", "dashed", "dots", "circles"] = "line"


class Graph(Described):
    title: str
    traces: tuple[Trace, ...]
    # The titles of its axes, with their units, such as "Time, ms" and "Flow, mL/s".
    across: str = ""
    up: str = ""
    # Where each phase lies across it. A cursor then follows the phase, and a click goes to one.
    phases_at: tuple[float, ...] = ()
    # Of the graphs that name a label, one is shown: that of the chosen label, or else the first.
    label: str = ""


class Row(Described):
    name: str
    cells: tuple[str, ...]
    # The label that it is about, whose colour it has.
    label: str = ""
    # It is faint if it does not count.
    counts: bool = True


class Table(Described):
    """About 45 characters fit across it."""

    # Over the names of its rows, and over each cell.
    title: str
    columns: tuple[str, ...] = ()
    rows: tuple[Row, ...]


class Overlay(Described):
    """What a draft comes to on one canvas. Unlike the canvas, it is sent after each edit."""

    part: str
    digest: str
    sizes: tuple[Size, ...] = ()
    briefs: tuple[Brief, ...] = ()
    # Over the cycle.
    curves: tuple[Curve, ...] = ()
    # Why the canvas gives no numbers.
    fault: str | None = None

    # What the part works out from the draft, on every frame. It is shown and edited in place of the canvas's
    # `automatic`, under what readers drew by hand. It is sent on each edit, so keep rings short and round them.
    derived: tuple[Annotation, ...] | None = None
    tags: tuple[Tag, ...] = ()
    # While the canvas is showing, its fields and graphs stand under the image, and its tables with the numbers.
    # Unlike a scene's fields, these may change with each edit at no cost.
    fields: tuple[Field, ...] = ()
    graphs: tuple[Graph, ...] = ()
    tables: tuple[Table, ...] = ()
