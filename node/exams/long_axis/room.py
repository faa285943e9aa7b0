"""What a draft draws on the long-axis views: the corrections that it makes, and what is wrong with it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

from node.exams.canvas import Canvas, Overlay
from node.exams.correction import InvalidChange
from node.exams.editor import Draft, Editor, Remark
from node.exams.function.files import FUNCTION
from node.exams.function.numbers import number_row
from node.exams.long_axis.canvas import LABELS, view_canvas, view_overlay
from node.exams.long_axis.files import LONG_AXIS
from node.exams.long_axis.findings import standing_on
from node.exams.long_axis.open_view import OpenView
from node.exams.long_axis.standing import as_tracing, correction_for, in_order
from node.exams.part import Examination
from pipeline.cine.atria.checks import Fault, placement_faults, shape_fault
from pipeline.cine.atria.measure import largest
from pipeline.cine.atria.shapes import length_mm
from pipeline.cine.atria.tracings import FOUR_CHAMBER, TWO_CHAMBER, Traced, Tracing
from pipeline.cine.measurement.catalogue import GLS_BY_VIEW, MAPSE_BY_VIEW
from pipeline.cine.quality.physiology import impossible_values
from pipeline.cine.result import CineReport
from pipeline.imaging.annotation import Annotation, CanvasId
from pipeline.imaging.contours import Phase
from pipeline.report.model import Report

# Two lengths of the LA that differ by more than this share are not both along its axis.
UNLIKE_LENGTHS = 0.25
SHAPES = {label.name: label.shape for label in LABELS}
# With what a reader must draw to get each, and on which views.
OF_THE_VIEWS: dict[str, tuple[Traced | None, set[str]]] = {
    "lv_gls_pct": (None, set()),
    "mapse_mm": (None, set()),
    "lv_biplane_ef_pct": (None, {"2ch", "4ch"}),
    "tapse_mm": (Traced.TRICUSPID_ED, {"4ch"}),
    "la_volume_ml": (Traced.LA, {"2ch", "4ch"}),
    "ra_area_cm2": (Traced.RA, {"4ch"}),
}


def open_views(examination: Examination) -> list[OpenView]:
    contours = examination.drawings[FUNCTION].contoured.segmented.contours
    return [OpenView.on(view, contours) for view in examination.drawings[LONG_AXIS].views]


@dataclass(frozen=True)
class DrawnView:
    opened: OpenView
    before: tuple[Tracing, ...]
    after: tuple[Tracing, ...]

    @classmethod
    def of(cls, opened: OpenView, before: tuple[Tracing, ...], draft: Sequence[Annotation]) -> "DrawnView":
        """Raises InvalidChange."""
        view, after = opened.view, list(before)
        for new in (as_tracing(each) for each in draft if each.digest == view.digest):
            opened.check(new.phase + 1, new.points)
            if not new.what.belongs_on(view.kind):
                raise InvalidChange(f"The {new.what.words} is not measured in the {view.kind.words}.")
            after = [old for old in after if not new.takes_place_of(old)]
            if new.points:
                after.append(new)
        return cls(opened, before, in_order(after))

    @property
    def is_changed(self) -> bool:
        return set(self.after) != set(self.before)

    def shape_problems(self) -> list[Remark]:
        new = (each for each in self.after if each not in self.before)
        return [self.opened.remark(fault, each.phase) for each in new if (fault := shape_fault(each))]

    def placement_problems(self, result: CineReport) -> list[Remark]:
        trusted = any(each.view == self.opened.view.kind and each.measured for each in result.long_axis)
        faults = placement_faults(self.after, self.opened.ventricle(self.after, trusted)) if self.is_changed else ()
        return [self.opened.remark(*fault) for fault in (*faults, *self._impossible(result))]

    def _impossible(self, result: CineReport) -> list[Fault]:
        view = self.opened.view
        if not any(each.what is Traced.LV for each in {*self.before} ^ {*self.after}):
            return []
        keys = MAPSE_BY_VIEW[view.kind], GLS_BY_VIEW[view.kind]
        return [(fault, view.phases[Phase.ES]) for fault in impossible_values(result.measurements, keys)]


class ViewsEditor(Editor):
    def __init__(self, examination: Examination, draft: Draft, reader: str) -> None:
        wanted, opened = draft.of(LONG_AXIS, SHAPES), open_views(examination)
        self.examination = examination
        self.stack = CanvasId(FUNCTION, examination.drawings[FUNCTION].cine.digest)
        # By digest, what stood before this draft.
        self.earlier = standing_on(examination.drawings[LONG_AXIS], examination).tracings
        self.by_name = {
            str(each.view.kind): DrawnView.of(each, self.earlier.get(each.view.digest, ()), wanted) for each in opened
        }
        self.corrections = [
            correction_for(each.opened.view.digest, name, reader, each.before, each.after)
            for name, each in self.by_name.items()
            if each.is_changed
        ]
        self.problems = [problem for view in self.by_name.values() for problem in view.shape_problems()]

    def problems_in(self, report: Report) -> list[Remark]:
        return [each for view in self.by_name.values() for each in view.placement_problems(cast(CineReport, report))]

    def place_of(self, reason: str) -> Remark | None:
        views = (each.opened for each in self.by_name.values())
        view = next((each for each in views if each.view.kind.words in reason), None)
        if view is None or re.search(r"\bslices? \d+", reason, re.IGNORECASE):
            return None
        phase = re.search(r"\bphase (\d+)", reason)
        return view.about(reason, int(phase[1]) if phase else None)

    @property
    def canvases_key(self) -> object:
        return [each.opened.view.digest for each in self.by_name.values()], self.earlier

    def canvases(self) -> list[Canvas]:
        findings = self.examination.findings(LONG_AXIS)
        measured = {each.view for each in findings.measured.views if each.measured} if findings else set()
        return [
            view_canvas(each.opened, self.stack, each.before, name in measured) for name, each in self.by_name.items()
        ]

    def describe(self, report: Report | None) -> dict[str, Any]:
        result = cast(CineReport | None, report)
        numbers = [
            number_row(key, result, {}) | ({"drawn_as": (LONG_AXIS, traced)} if traced else {})
            for key, (traced, needed) in OF_THE_VIEWS.items()
            if self.by_name and needed <= self.by_name.keys()
        ]
        return {"further_numbers": numbers}

    def overlays(self, report: Report | None) -> list[Overlay]:
        views = self.by_name.values() if report else ()
        return [view_overlay(each.opened.view, each.after, cast(CineReport, report)) for each in views]

    def cautions(self, report: Report | None) -> list[Remark]:
        return list(self._half_done()) if report else []

    def _half_done(self) -> Iterator[Remark]:
        """Half of a measurement, which gives no number; and an LA whose two views disagree."""
        two, four = self.by_name.get(TWO_CHAMBER), self.by_name.get(FOUR_CHAMBER)
        if four and len(clicks := [each for each in four.after if each.what.is_point]) == 1:
            yield four.opened.remark("TAPSE needs a click at ED and one at ES.", clicks[0].phase)
        if two is None or four is None:
            return
        in_two, in_four = largest(two.after, Traced.LA), largest(four.after, Traced.LA)
        if in_two and in_four:
            shorter, longer = sorted([length_mm(in_two.line), length_mm(in_four.line)])
            if longer > (1 + UNLIKE_LENGTHS) * shorter:
                text = f"The LA is {shorter:.0f} mm long in one view and {longer:.0f} mm in the other. Check both."
                yield four.opened.about(text, in_four.phase + 1)
        elif in_two or in_four:
            lacking = four.opened if in_two else two.opened
            yield lacking.remark("LA volume needs the LA here too.", lacking.atrial_phase)
