"""How a part describes its images to the reading room's page, which knows canvases, shapes, labels and fields only.

Phases and slices count from 1, and points are millimetres from the top left corner of the image.
"""

from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from pipeline.imaging.annotation import Annotation, CanvasId, Point, Shape
from pipeline.imaging.arrays import Floats
from pipeline.imaging.series import ImageSeries

ORANGE, YELLOW, BLUE, PINK, GREEN = COLOURS = ("#e66100", "#f0e442", "#56b4e9", "#f29bd2", "#2fd6a3")


class Described(BaseModel):
    """Something that the page is sent. The page's types are generated from these."""

    model_config = ConfigDict(frozen=True, extra="forbid", json_schema_serialization_defaults_required=True)


class Hints(Described):
    """What the page says under the image. It has plain words of its own for those that are left empty."""

    drag: str = ""
    draw: str = ""
    # After a stroke that made nothing.
    slip: str = ""
    click: str = ""
    second_click: str = ""
    # When the ends for a suggestion are known already, and once one has come.
    suggest: str = ""
    suggested: str = ""
    off_key_phase: str = ""
    # Follows the canvas's fault, and says what to do about it.
    fault: str = ""


class Label(Described):
    """Something that can be drawn. Labels of one part that have the same name are one to the reader."""

    name: str
    shape: Shape = Shape.RING
    # On its button, and in a sentence. `Canvas.of` fills these four in where they are empty.
    title: str = ""
    words: str = ""
    colour: str = ""
    key: str = ""
    # In the list of keys, if it is not "Choose the …".
    help: str = ""
    hints: Hints = Hints()

    # The node never draws it, so a reset leaves it alone.
    readers_own: bool = False
    # It can be mended, but not deleted.
    required: bool = False
    # A reader can adopt the node's as their own, unchanged.
    keepable: bool = False
    # It stands on one frame only, and drawing it on another moves it there.
    once: bool = False
    # Choosing it goes to this phase, unless it has been drawn on another.
    phase: int | None = None

    # Of a ring: the ring inside it, which it follows where they run together and can be moved out to.
    encloses: str | None = None
    # Of a ring: what lies inside the first of these that is drawn does not count, and is dotted.
    yields_to: tuple[str, ...] = ()
    # Of a line: it encloses an area together with the chord between its ends.
    has_chord: bool = False
    # Of a line: the node can suggest it from its two ends, which may be those of another label's line.
    suggested: bool = False
    ends_from: str | None = None
    # Of a point: the point to click next, to which a line is drawn. That one has no button of its own.
    then: str | None = None


class Group(Described):
    """Rings that are taken in, taken out, copied and moved together."""

    title: str
    labels: tuple[str, ...]
    key: str


class KeyPhase(Described):
    """A phase that has thumbnails. Those of the same name on two canvases are the same moment."""

    phase: int
    name: str = ""
    # The field that chooses it, and the key that puts the phase on show into that field.
    field: str | None = None
    key: str = ""


class Box(Described):
    x: tuple[float, float]
    y: tuple[float, float]


class Crossings(Described):
    """Where the slices of another canvas cross this one."""

    part: str
    digest: str
    lines: tuple[tuple[Point, ...], ...]
    # A slice on which this is not drawn is dotted.
    label: str


class Mark(Described):
    """Something that the node points out on a canvas's key phase, and that nobody edits."""

    outline: tuple[Point, ...]
    text: str
    at: Point
    colour: str
    # If the reader must accept or reject it: the keys that a draft's `accepted` and `left_out` name, and its words.
    finding: str = ""
    section: str = ""
    sentence: str = ""


class Canvas(Described):
    """A series to draw on. The room opens on the first, and shows the others in a panel under it."""

    part: str
    digest: str
    # What the page asks for its pixels and suggestions by. The room makes it.
    source: str = ""
    # Over the large image; on a thumbnail; and over the keys of all its part's canvases.
    title: str
    name: str
    heading: str

    phases: int
    slices: int
    rows: int
    columns: int
    # Between rows, and between columns.
    pixel_mm: tuple[float, float]
    frame_interval_ms: float | None
    # By slice, black and white on the scale of `ImageSeries.in_16_bits`.
    windows: tuple[tuple[int, int], ...]
    # What the page zooms to.
    focus: Box
    # A thumbnail is turned so that this runs downwards.
    axis: tuple[Point, Point] | None = None
    crossings: Crossings | None = None

    key_phases: tuple[KeyPhase, ...]
    # Nothing can be drawn on the other phases.
    only_key_phases: bool = False
    # Where it opens, unless a remark names a frame.
    first_phase: int
    first_slice: int
    # Of two slices that are as near, a group is copied from the one on this side.
    copies_from: Literal[-1, 1] = 1
    # Under the thumbnails, to explain their `Overlay.briefs`.
    legend: str = ""

    # Its labels cannot be drawn.
    read_only: bool = False
    # Its series is its key phase alone. The other phases are for playing, and come as a clip.
    has_clip: bool = False
    marks: tuple[Mark, ...] = ()
    # What its part follows its motion for, if it does.
    tracked_for: str = ""

    # At least one.
    labels: tuple[Label, ...]
    groups: tuple[Group, ...] = ()
    # What the node drew; what earlier readers left in its place; and what a group can start from where there is none.
    automatic: tuple[Annotation, ...]
    mended: tuple[Annotation, ...] = ()
    guesses: tuple[Annotation, ...] = ()
    # What the node would draw for a label that is a reader's own. It counts only once a draft holds it.
    proposed: tuple[Annotation, ...] = ()

    @classmethod
    def of(
        cls,
        part: str,
        series: ImageSeries,
        title: str,
        labels: Sequence[Label],
        annotations: Sequence[Annotation],
        **particulars: Any,
    ) -> Self:
        """`annotations` are the node's own. `particulars` are any other keys, in place of their defaults."""
        phases, slices, rows, columns = series.pixels.shape
        row_mm, column_mm = series.geometry.pixel_mm
        width, height = columns * column_mm, rows * row_mm
        first_phase, first_slice = (annotations[0].phase, annotations[0].slice) if annotations else (1, 1)
        defaults: dict[str, Any] = {
            "name": title,
            "heading": title,
            # The page leaves a margin around it.
            "focus": Box(x=(0.2 * width, 0.8 * width), y=(0.2 * height, 0.8 * height)),
            "key_phases": [KeyPhase(phase=first_phase)],
            "first_phase": first_phase,
            "first_slice": first_slice,
        }
        if "digest" not in particulars:
            defaults["digest"] = series.digest()
        if "windows" not in particulars:
            defaults["windows"] = windows_for(series, series.pixels[first_phase - 1])
        return cls(
            part=part,
            title=title,
            phases=phases,
            slices=slices,
            rows=rows,
            columns=columns,
            pixel_mm=(row_mm, column_mm),
            frame_interval_ms=series.times.frame_interval_ms,
            labels=tuple(map(_completed, labels, range(1, len(labels) + 1), cycle(COLOURS))),
            automatic=tuple(annotations),
            **defaults | particulars,
        )


def windows_for(series: ImageSeries, slices: Floats) -> list[list[int]]:
    """One for each slice, since those far from the coil are much darker. `slices` may be cut to what matters."""
    return list(series.in_16_bits(np.quantile(slices, [0.005, 0.995], axis=(1, 2)).T).tolist())


def annotation_of(
    canvas: CanvasId, phase: int, slice_number: int, label: str, paths: Iterable[Iterable[Sequence[float]]]
) -> Annotation:
    """For the node's own outlines, which the limits on what a reader may send must not refuse."""
    points = tuple(tuple((x, y) for x, y in path) for path in paths)
    return Annotation.model_construct(**canvas._asdict(), phase=phase, slice=slice_number, label=label, paths=points)


def _completed(label: Label, number: int, colour: str) -> Label:
    title = label.title or label.name.capitalize()
    defaults = {"title": title, "words": label.title or label.name, "colour": colour, "key": str(number)}
    return label.model_copy(update={key: getattr(label, key) or value for key, value in defaults.items()})


class Caliper(Described):
    """A distance is an annotation of this part: one path of two points, and the reader's name for it as its label."""

    part: str
    # Of the canvases that it can measure on.
    digests: tuple[str, ...]
    standing: tuple[Annotation, ...]


class Option(Described):
    value: str | int
    text: str


class Field(Described):
    """A key of a draft's `changes`, which a reader chooses or types. Left empty, it is automatic."""

    key: str
    # Reset all sets a `reset`, to drop what earlier readers drew on the canvases of `redraws`.
    kind: Literal["choice", "number", "reset"]
    # Without one, it has no control.
    title: str = ""
    options: tuple[Option, ...] = ()
    # The value that counts while it is empty, and how a list of choices names that.
    automatic: str | float | None = None
    blank: str = ""
    # Fields of one row stand side by side, over the problems that name that row as their `field`.
    row: str = ""
    # The part whose canvases the node must draw again when it changes. Reset all empties such a field.
    redraws: str | None = None
    # If it chooses other images, the fields that mean nothing on those. Neither does what the draft has drawn.
    clears: tuple[str, ...] = ()
    # Why it cannot be changed.
    locked: str = ""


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
