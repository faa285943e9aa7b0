"""A long-axis view, as the reading room's page is told of it."""

from collections.abc import Iterator, Sequence

import numpy as np

from node.exams.canvas import (
    BLUE,
    GREEN,
    ORANGE,
    PINK,
    Box,
    Canvas,
    Crossings,
    Hints,
    KeyPhase,
    Label,
    Overlay,
    Size,
    annotation_of,
)
from node.exams.function.borders import Border
from node.exams.long_axis.files import LONG_AXIS
from node.exams.long_axis.open_view import OpenView, rounded
from node.exams.long_axis.standing import as_annotation
from pipeline.cine.atria.measure import largest
from pipeline.cine.atria.shapes import area_mm2, length_mm
from pipeline.cine.atria.tracings import Traced, Tracing
from pipeline.cine.long_axis.view import View
from pipeline.cine.measurement.catalogue import CATALOGUE, GLS_BY_VIEW, MAPSE_BY_VIEW
from pipeline.cine.result import CineReport
from pipeline.imaging.annotation import CanvasId, Shape
from pipeline.imaging.contours import Phase

_OF_A_CHAMBER = {
    "drag": "Drag any line. Its two ends are the annulus.",
    "draw": "Draw from one side of the annulus to the other, or from the line back to it.",
    "slip": "Draw from one side of the annulus, around the wall, and stop at the other side.",
}
_LV = Label(
    name=Traced.LV,
    shape=Shape.LINE,
    title="LV",
    colour=ORANGE,
    key="1",
    has_chord=True,
    required=True,
    keepable=True,
    hints=Hints(
        **_OF_A_CHAMBER,
        off_key_phase="The LV is measured at ED and ES. This phase is only a point of its curve.",
        fault="Mend ED and ES, or press K on each that is right.",
    ),
)


def _atrium(what: Traced, valve: str, colour: str, key: str, help: str, ends_from: Traced | None = None) -> Label:
    where = f"both sides of the {valve} annulus, at the phase where the atrium is largest."
    hints = Hints(
        **_OF_A_CHAMBER,
        click=f"Click {where}",
        second_click=f"Click the other side of the {valve} annulus.",
        suggest=f"Press S for a suggestion, or click {where}",
        suggested="This is only a start. Check it, and leave out the veins and the appendage.",
    )
    return Label(
        name=what,
        shape=Shape.LINE,
        title=what.words,
        colour=colour,
        key=key,
        help=help,
        hints=hints,
        readers_own=True,
        has_chord=True,
        suggested=True,
        ends_from=ends_from,
    )


def _tricuspid(what: Traced, phase: Phase, then: Traced | None = None) -> Label:
    return Label(
        name=what,
        shape=Shape.POINT,
        title="TAPSE",
        colour=BLUE,
        key="4",
        help="Measure TAPSE with two clicks",
        hints=Hints(click=f"Click the lateral side of the tricuspid annulus at {phase.name}."),
        readers_own=True,
        once=True,
        then=then,
    )


LABELS = (
    _LV,
    _atrium(Traced.LA, "mitral", PINK, "2", "Go to the LA, or its other view", ends_from=Traced.LV),
    _atrium(Traced.RA, "tricuspid", GREEN, "3", "Go to the RA"),
    _tricuspid(Traced.TRICUSPID_ED, Phase.ED, then=Traced.TRICUSPID_ES),
    _tricuspid(Traced.TRICUSPID_ES, Phase.ES),
)


def view_canvas(opened: OpenView, stack: CanvasId, earlier: Sequence[Tracing], is_measured: bool) -> Canvas:
    view, named = opened.view, CanvasId(LONG_AXIS, opened.view.digest)
    ed, es = (phase + 1 for phase in view.phases)
    atrial = opened.atrial_phase + 1
    phases: dict[str, int] = {Traced.LA: atrial, Traced.RA: atrial, Traced.TRICUSPID_ED: ed, Traced.TRICUSPID_ES: es}
    labels = [
        label.model_copy(update={"phase": phases.get(label.name)})
        for label in LABELS
        if Traced(label.name).belongs_on(view.kind)
    ]
    drawn = [
        annotation_of(named, phase, 1, Traced.LV, [rounded(border)])
        for phase, border in enumerate(view.automatic, 1)
        if border is not None
    ]
    # The annulus of an LV that gives no numbers is no place to start from.
    atrium = opened.proposed_atrium(earlier) if is_measured else None
    # With room for the atria.
    centre, length = opened.base + 0.2 * (opened.apex - opened.base), np.linalg.norm(opened.apex - opened.base)
    x, y = (centre[:, None] + 0.55 * length * np.array([-1, 1])).tolist()
    focus = Box(x=x, y=y)
    return Canvas.of(
        LONG_AXIS,
        view.series,
        f"{view.kind} view",
        labels,
        drawn,
        digest=view.digest,
        name=view.kind,
        heading="Long axis",
        windows=[_window(view, focus)],
        focus=focus,
        axis=rounded(np.array([opened.base, opened.apex])),
        crossings=Crossings(part=stack.part, digest=stack.digest, lines=rounded(opened.crossings), label=Border.ENDO),
        key_phases=(KeyPhase(phase=ed, name="ED"), KeyPhase(phase=es, name="ES")),
        first_phase=es,
        mended=[as_annotation(each, view.digest) for each in earlier],
        proposed=[as_annotation(atrium, view.digest)] if atrium else [],
    )


def _window(view: View, focus: Box) -> list[int]:
    series = view.series
    left, right = np.clip(focus.x, 0, None) / series.geometry.pixel_mm[1]
    top, bottom = np.clip(focus.y, 0, None) / series.geometry.pixel_mm[0]
    # The atria are brightest in systole, and would be a sheet of white under ED's window.
    heart = series.pixels[list(view.phases), 0, int(top) : int(bottom), int(left) : int(right)]
    return list(series.in_16_bits(np.quantile(heart if heart.size else series.pixels, [0.005, 0.998])).tolist())


def view_overlay(view: View, tracings: Sequence[Tracing], report: CineReport) -> Overlay:
    fault = next((each.reason for each in report.long_axis if each.view == view.kind), None)
    sizes = (*_own_numbers(view, report), *_atria(tracings))
    return Overlay(part=LONG_AXIS, digest=view.digest, sizes=sizes, fault=fault)


def _own_numbers(view: View, report: CineReport) -> Iterator[Size]:
    """The report's are means over the views, which hide the one that is wrong."""
    values, es = report.measurements, view.phases[Phase.ES] + 1
    for name, key in (("Strain", GLS_BY_VIEW[view.kind]), ("MAPSE", MAPSE_BY_VIEW[view.kind])):
        if key in values:
            yield Size(key=f"own-{key}", label=Traced.LV, phase=es, name=name, text=CATALOGUE[key].text(values[key]))


def _atria(tracings: Sequence[Tracing]) -> Iterator[Size]:
    for each in tracings:
        if each.what in (Traced.LA, Traced.RA):
            yield Size(
                key=f"area-{each.what}",
                label=each.what,
                phase=each.phase + 1,
                name=f"{each.what.words}, phase {each.phase + 1}:",
                text=f"{area_mm2(each.line) / 100:.1f} cm², {length_mm(each.line):.0f} mm long",
                counts=each is largest(tracings, each.what),
            )
