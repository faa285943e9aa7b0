"""Late enhancement, as the reading room's page is told of it."""

from collections.abc import Collection, Iterator, Sequence
from statistics import median_low
from typing import Any

import numpy as np

from node.exams.canvas import (
    GREEN,
    PINK,
    Box,
    Brief,
    Canvas,
    Companion,
    Group,
    Hints,
    Label,
    Size,
    annotation_of,
    windows_for,
)
from node.exams.function.files import FUNCTION
from node.exams.function.stack import DrawnStack
from node.exams.scar.choices import INSERTIONS
from node.exams.scar.drawing import DrawnScar
from node.exams.scar.findings import ScarFindings
from pipeline.imaging.annotation import Annotation, CanvasId, Shape
from pipeline.imaging.series import ImageSeries
from pipeline.report.blocks import as_ink
from pipeline.scar.masks import Masked, Outline
from pipeline.scar.pages import COLOURS
from pipeline.scar.summary import SCAR, Method
from pipeline.scar.tissue import INFARCT, WALL, Tissue, most_scarred

HEADING, VIOLET = "Scar", "#8f6bff"
BORDERS = (Outline.ENDO, Outline.EPI)
SHAPES = {outline.value: Shape.RING for outline in Outline} | dict.fromkeys(INSERTIONS, Shape.POINT)
_INKS = {outline: as_ink(colour) for outline, colour in COLOURS.items()}
_BRUSHED = {"filled": True, "brushed": True, "yields_to": (Outline.ENDO,)}
LABELS = (
    Label(name=Outline.ENDO, title="Endo", words="endocardium", colour=_INKS[Outline.ENDO]),
    Label(name=Outline.EPI, title="Epi", words="epicardium", colour=_INKS[Outline.EPI], encloses=Outline.ENDO),
    Label(name=Outline.SCAR, title="Scar", words="scar", colour=_INKS[Outline.SCAR], **_BRUSHED),
    Label(name=Outline.NO_REFLOW, title="No-reflow", words="no-reflow", colour=_INKS[Outline.NO_REFLOW], **_BRUSHED),
)
REMOTE = Label(
    name=Outline.REMOTE,
    title="Remote",
    words="remote muscle",
    colour=GREEN,
    moves_whole=True,
    hints=Hints(draw="Draw round healthy muscle, clear of blood and fat. It sets this slice's threshold."),
)
PEAK = Label(
    name=Outline.PEAK,
    title="Peak",
    words="brightest scar",
    colour=VIOLET,
    moves_whole=True,
    hints=Hints(draw="Draw round the brightest scar. A slice without this has none at half maximum."),
)
INSERTION_POINTS = [
    Label(
        name=name,
        shape=Shape.POINT,
        title=f"RV {wall[:3]}",
        words=f"{wall} RV insertion",
        colour=colour,
        once=True,
        hints=Hints(
            click=f"Click where the RV joins the {wall} wall. The two points place the segments.",
            drag=f"Drag the point to where the RV joins the {wall} wall, or press F and click there.",
        ),
    )
    for name, wall, colour in zip(INSERTIONS, ("anterior", "inferior"), (VIOLET, PINK), strict=True)
]


def labels_for(method: Method, is_placed_by_cine: bool) -> list[Label]:
    references = [] if method is Method.NETWORK else [REMOTE] if method.deviations else [REMOTE, PEAK]
    return [*LABELS, *references, *([] if is_placed_by_cine else INSERTION_POINTS)]


def canvases_of(
    found: ScarFindings, labels: Sequence[Label], mended: Sequence[Annotation], cine: DrawnStack | None
) -> Iterator[Canvas]:
    drawing = found.drawing
    source, stack = drawing.source, drawing.stack
    if stack and source.stack and drawing.labels is not None:
        named, kind = CanvasId(SCAR, drawing.digest), _kind(source.stack.is_psir)
        borders = [
            annotation_of(named, 1, number, border, rings)
            for number, each in enumerate(drawing.slices, 1)
            for border, rings in each.border_rings.items()
            if rings
        ]
        yield Canvas.of(
            SCAR,
            stack,
            f"Late enhancement, {kind}",
            labels,
            borders,
            digest=drawing.digest,
            name=kind,
            heading=HEADING,
            first_slice=most_scarred(drawing.labels) + 1,
            groups=[Group(title="LV", labels=BORDERS, key="L")],
            legend="Scar, as a share of each slice's wall",
            mended=[each for each in mended if each.label in {label.name for label in labels}],
            companions=list(_companions(found, stack, cine)),
            **_on_heart(drawing, stack),
        )
        if magnitude := source.magnitude:
            series = drawing.series[magnitude.digest]
            about = _on_heart(drawing, series)
            about.update(digest=magnitude.digest, name="Magnitude", heading=HEADING, only_beside=True)
            yield Canvas.of(SCAR, series, "Late enhancement, magnitude", **about)
    for view in source.views:
        name = f"{'PSIR' if view.is_psir else 'MAG'} #{view.number or ''}".strip(" #")
        title = f"Late enhancement, {_kind(view.is_psir)}, series {view.number}: not measured"
        yield Canvas.of(SCAR, drawing.series[view.digest], title, digest=view.digest, name=name, heading=HEADING)


def derived_in(found: ScarFindings, labels: Sequence[Label], marked: Collection[str]) -> Iterator[Annotation]:
    """`marked` are the labels that a reader has drawn."""
    named, names = CanvasId(SCAR, found.drawing.digest), {label.name for label in labels}
    for number, each in enumerate(found.slices, 1):
        rings = (
            each.walled.of.border_rings | each.scar_rings | (each.reference_rings if Outline.REMOTE in names else {})
        )
        yield from (annotation_of(named, 1, number, name, own) for name, own in rings.items() if own and name in names)
    if found.layout and names.issuperset(INSERTIONS):
        index = median_low(index for index, each in enumerate(found.slices) if each.pixels[Tissue.CAVITY])
        middle = found.slices[index]
        for name, angle in zip(INSERTIONS, found.layout.insertions, strict=True):
            step = np.sqrt(middle.area_mm2(*Tissue) / np.pi) * np.array([np.cos(angle), np.sin(angle)])
            if name not in marked:
                yield annotation_of(named, 1, index + 1, name, [[(middle.centre_mm + step).round(2).tolist()]])


def sizes_of(slices: Sequence[Masked], counts: bool) -> Iterator[Size]:
    for number, each in enumerate(slices, 1):
        for label, name, tissues in (
            (Outline.EPI, "Wall", WALL),
            (Outline.SCAR, "Scar", INFARCT),
            (Outline.NO_REFLOW, "No-reflow", (Tissue.NO_REFLOW,)),
        ):
            if area := each.area_mm2(*tissues):
                place = {"key": f"area-late-{label}", "label": label, "phase": 1, "slice": number}
                yield Size(**place, name=name, text=f"{area:.0f} mm²", counts=counts or label is Outline.EPI)


def briefs_of(slices: Sequence[Masked]) -> Iterator[Brief]:
    for number, each in enumerate(slices, 1):
        if scar := each.area_mm2(*INFARCT):
            share = f"{100 * scar / each.area_mm2(*WALL):.0f}%"
            yield Brief(phase=1, slice=number, text=share, title=f"Scar is drawn in {share} of this slice's wall")


def _kind(is_psir: bool) -> str:
    return "PSIR" if is_psir else "magnitude"


def _companions(found: ScarFindings, stack: ImageSeries, cine: DrawnStack | None) -> Iterator[Companion]:
    if cine and found.cine and (phases := [level.phase for level in found.cine.levels if level]):
        named = CanvasId(FUNCTION, cine.cine.digest)
        yield Companion.of(named, "Cine", cine.cine.series, stack, phase=median_low(phases) + 1, outlines="own")
    if magnitude := found.drawing.source.magnitude:
        series = found.drawing.series[magnitude.digest]
        yield Companion.of(CanvasId(SCAR, magnitude.digest), "Magnitude", series, stack, outlines="none")


def _on_heart(drawing: DrawnScar, series: ImageSeries) -> dict[str, Any]:
    if drawing.labels is None or not drawing.labels.any():
        return {}
    down, across = (np.array([each.min(), each.max() + 1]) for each in np.nonzero(drawing.labels.any(axis=0)))
    row_mm, column_mm = series.geometry.pixel_mm
    windows = windows_for(series, series.pixels[0, :, slice(*down), slice(*across)])
    # On a slice with nothing bright, a window of its own would make blood and grey muscle look enhanced.
    usual_white = median_low(white for _, white in windows)
    return {
        "windows": [(black, max(white, usual_white)) for black, white in windows],
        "focus": Box(x=tuple(across * column_mm), y=tuple(down * row_mm)),
    }
