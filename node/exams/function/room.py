"""The stack in the reading room."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

from db.terms import NotAllowed
from node.exams.canvas import Canvas, Field, Overlay
from node.exams.correction import Correction, InvalidChange, joined
from node.exams.editor import Draft, Editor, OnOffer, Remark, check_frame
from node.exams.ends import Ends
from node.exams.function import borders
from node.exams.function.borders import SHAPES, Border, corrected
from node.exams.function.canvas import areas_mm2, stack_canvas, stack_overlay
from node.exams.function.choices import CONTOURS, OF_THE_BODY, check_body, new_choices, standing_of
from node.exams.function.clicks import Mending
from node.exams.function.ends import stack_ends
from node.exams.function.fields import stack_fields
from node.exams.function.files import FUNCTION
from node.exams.function.findings import own_corrections
from node.exams.function.numbers import describe_findings
from node.exams.function.reasons import place_of
from node.exams.function.stack import DrawnStack
from node.exams.gestures import Answer, Gesture
from node.exams.part import Examination
from pipeline.cine.result import CineReport
from pipeline.imaging.annotation import Annotation, CanvasId
from pipeline.imaging.contours import Contours, Phase, Structure
from pipeline.report.model import Report


class StackEditor(Editor):
    def __init__(self, examination: Examination, draft: Draft, reader: str, mending: Mending) -> None:
        """The examination already has the draft's choice of stack and phases."""
        stack: DrawnStack = examination.drawings[FUNCTION]
        self.stack, self.digest, self.mending = stack, stack.cine.digest, mending
        earlier = own_corrections(stack, examination)
        self.standing, self.automatic = standing_of(earlier, self.digest), stack.contoured.segmented.contours
        self.before = corrected(stack.contoured.segmented, self.standing).contours
        self.start = self.automatic if draft.from_automatic else self.before
        self.drawn, problems = [each for each in draft.of(FUNCTION, SHAPES) if each.digest in ("", self.digest)], []
        for each in self.drawn:
            check_frame(each, stack.cine.series, "stack")
        labels, leaking = borders.annotated(self.start, self.automatic, self.drawn)
        self.after = replace(self.before, labels=labels)
        for phase, index in leaking:
            text = f"The LV endocardium lies outside the epicardium on slice {index + 1} at {phase.name}."
            problems.append(Remark(text, self.start.phases[phase] + 1, index + 1))
        changes, annotations = self._redrawing(draft.from_automatic)
        try:
            changes |= self._body_changes(draft)
        except (InvalidChange, NotAllowed) as refusal:
            problems.append(Remark(str(refusal), field="body"))
        uncounted = sorted(
            {each.phase for each in self.drawn if not each.takes_back} - {n + 1 for n in self.after.phases}
        )
        self.unused = [Remark(f"Phase {n} is neither ED nor ES, so no contour on it can count.", n) for n in uncounted]
        # A reader may have left work on a phase that they had chosen before. A caller who lists it has made a mistake.
        self.problems = [*problems, *(self.unused if draft.drawn else ())]
        self.corrections = [Correction(FUNCTION, self.digest, reader, changes, annotations)] if changes else []

    def _redrawing(self, from_automatic: bool) -> tuple[dict[str, Any], tuple[Annotation, ...]]:
        """What turns the contours from `before` into `after`."""
        standing, after, images = self.standing, self.after, borders.changed_images(self.before, self.after)
        # A slice that has been left out would be emptied again, whatever is drawn on it.
        left_out = standing.choices.get("left_out_slices", [])
        back_in = [number for number in left_out if after.labels[:, number - 1].any()]
        images += [(phase, number - 1) for number in back_in for phase in Phase]
        wanted = {place: each.taken_back() for place, each in standing.annotations.items() if from_automatic}
        if from_automatic:
            images += borders.changed_images(self.automatic, after)
        wanted |= {each.place: each for each in borders.annotations_for(after, self.automatic, images, self.digest)}
        changes: dict[str, Any] = {}
        if annotations := standing.news_in(wanted.values()):
            is_automatic = not borders.changed_images(self.automatic, after)
            changes[CONTOURS] = None if is_automatic else borders.describe_redrawing(self.before, after) or None
        if back_in:
            changes["left_out_slices"] = [number for number in left_out if number not in back_in] or None
        return changes, annotations

    def _body_changes(self, draft: Draft) -> dict[str, Any]:
        asked, source = {key: draft.choices[key] for key in OF_THE_BODY if key in draft.choices}, self.stack.cine.source
        changes = new_choices(asked, self.standing, None)
        check_body(changes, self.standing, source.height, source.weight)
        return changes

    def cautions(self, report: Report | None) -> list[Remark]:
        return [*wall_cautions(self.before, self.after), *self._uncounted()]

    def _uncounted(self) -> Iterator[Remark]:
        """Work on a phase that is neither ED nor ES is kept, and counts again if that phase is chosen."""
        taken_back = {each.place for correction in self.corrections for each in correction.annotations}
        authors = [(each, "you") for each in self.drawn if not each.takes_back] + [
            (each, self.standing.made_by[place].author)
            for place, each in self.standing.annotations.items()
            if place not in taken_back
        ]
        for phase in sorted({each.phase for each, _ in authors if each.phase - 1 not in self.after.phases}):
            there = [(each, author) for each, author in authors if each.phase == phase]
            who = joined(author for _, author in there)
            text = f"What {who} drew on phase {phase} does not count, because that phase is neither ED nor ES."
            yield Remark(text, phase, min(each.slice for each, _ in there))

    def describe(self, report: Report | None) -> dict[str, Any]:
        return describe_findings(cast(CineReport | None, report), self.stack.automatic_values)

    def areas_mm2(self) -> dict[str, list[list[int]]]:
        return {structure.name.lower(): areas for structure, areas in areas_mm2(self.after).items()}

    def overlays(self, report: Report | None) -> list[Overlay]:
        curves = cast(CineReport, report).curves_ml if report else {}
        return [stack_overlay(CanvasId(FUNCTION, self.digest), self.after, self.automatic, curves)]

    def place_of(self, reason: str) -> Remark | None:
        return place_of(reason, self.after)

    def ends(self, report: Report | None) -> Ends:
        return stack_ends(self.digest, self.after, (self.start, self.automatic), is_measured=report is not None)

    def answer(self, gesture: Gesture) -> Answer:
        return self.mending.answer(gesture, self.stack.cine.series, self.after)

    @property
    def canvases_key(self) -> object:
        return self.digest, self.start.digest(), self.automatic.digest()

    def canvases(self) -> list[Canvas]:
        named, stack = CanvasId(FUNCTION, self.digest), self.stack
        return [
            stack_canvas(named, stack.cine.series, stack.contoured.segmented, self.start, self.mending.is_installed)
        ]

    def fields(self, offer: OnOffer) -> list[Field]:
        at_an_end = (each.areas_mm2(Structure.LV)[Phase.ED, [0, -1]].any() for each in (self.automatic, self.after))
        return list(stack_fields(self.stack, self.standing.choices, offer, may_be_cut=any(at_an_end)))


def wall_cautions(before: Contours, after: Contours) -> Iterator[Remark]:
    for phase, index in borders.changed_images(before, after):
        has = {border: border.region(after.labels[phase, index]).any() for border in Border}
        if has[Border.ENDO] and not has[Border.EPI]:
            text = f"Slice {index + 1} at {phase.name} has an LV cavity but no wall, so none is measured there."
            yield Remark(text, after.phases[phase] + 1, index + 1)
