"""A series as the page is told of it."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, Self

import numpy as np

from node.exams.canvas.companion import Companion
from node.exams.canvas.described import Described
from node.exams.canvas.labels import Adder, Group, Label, completed
from pipeline.imaging.annotation import Annotation, CanvasId, Point
from pipeline.imaging.arrays import Floats
from pipeline.imaging.colours import ColourScale
from pipeline.imaging.series import ImageSeries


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
    # The values that 0 and 65535 stand for on that scale. No pixel may be NaN: see `ColourScale.blank`.
    extent: tuple[float, float] = (0, 1)
    # With one, it is shown in colour instead of by its windows, with a legend and the value under the pointer.
    scale: ColourScale | None = None
    # The first is shown beside it, and the reader can switch to the others.
    companions: tuple[Companion, ...] = ()
    # It is there only to be another's companion, and has no thumbnail.
    only_beside: bool = False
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

    # With none, it is only shown.
    labels: tuple[Label, ...]
    groups: tuple[Group, ...] = ()
    adders: tuple[Adder, ...] = ()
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
        labels: Sequence[Label] = (),
        annotations: Sequence[Annotation] = (),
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
            "read_only": not labels,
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
            extent=series.extent,
            frame_interval_ms=series.times.frame_interval_ms,
            labels=completed(labels),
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


class Caliper(Described):
    """A distance is an annotation of this part: one path of two points, and the reader's name for it as its label."""

    part: str
    # Of the canvases that it can measure on.
    digests: tuple[str, ...]
    standing: tuple[Annotation, ...]
