"""What the views come to, with whatever readers have drawn on them."""

from dataclasses import dataclass
from pathlib import Path

from node.exams.function.files import FUNCTION
from node.exams.function.findings import corrected_contours
from node.exams.long_axis.cases import keep_traced
from node.exams.long_axis.drawing import DrawnViews
from node.exams.long_axis.files import LONG_AXIS
from node.exams.long_axis.standing import TRACED, OnViews
from node.exams.part import Examination, Findings
from pipeline.cine.long_axis.quantify import NO_VIEWS, LongAxisFindings, quantify_views
from pipeline.cine.long_axis.stored import save_views
from pipeline.cine.long_axis.view import View


@dataclass(frozen=True, kw_only=True)
class ViewFindings(Findings):
    drawing: DrawnViews
    # With the readers' tracings.
    views: tuple[View, ...]
    measured: LongAxisFindings

    def store(self, folder: Path, previous: Path | None) -> None:
        save_views(self.views, folder, previous)
        keep_traced(folder, {view.kind.value: (view.series, view.tracings) for view in self.views})


def standing_on(drawing: DrawnViews, examination: Examination) -> OnViews:
    return OnViews.of(examination.corrections(LONG_AXIS), {view.digest: view.kind.value for view in drawing.views})


def findings_of(drawing: DrawnViews, examination: Examination) -> ViewFindings:
    standing, stack, measured = standing_on(drawing, examination), examination.drawings[FUNCTION], NO_VIEWS
    views = tuple(view.traced(standing.tracings.get(view.digest, ())) for view in drawing.views)
    if views:
        measured = quantify_views(views, stack.cine.series, corrected_contours(stack, examination))
    return ViewFindings(
        drawing=drawing,
        views=views,
        measured=measured,
        history=drawing.history,
        series=tuple(view.digest for view in views),
        # A mark comes off when the contours that it was given for are mended, in whichever view.
        contours=tuple((view.digest, at, line.tolist()) for view in views for at, line in sorted(view.redrawn.items())),
        applied=standing.ids,
        changes={TRACED: "; ".join(what for _, what in standing.credits)} if standing.credits else {},
        credits=tuple((author, f"drew {what}") for author, what in standing.credits),
        lapses=standing.lapses,
    )
