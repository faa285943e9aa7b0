"""The cine side of the reading room. A draft goes through the very functions that its job will, to the same numbers."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from db.terms import NotAllowed
from node.exams.cine import kept
from node.exams.cine.changes import Changes, Standing, checked_changes
from node.exams.cine.drawing import corrected
from node.exams.cine.findings import result_for
from node.exams.cine.reading_draft import Draft, Remark, apply_drawn, cautions, describe_redrawing
from node.exams.cine.reading_findings import describe_findings, starting_text
from node.exams.cine.reading_sheets import (
    GreyScale,
    OpenStack,
    automatic_for,
    describe_sheet,
    open_source,
    open_stack,
    stored_stack,
)
from node.exams.cine.reading_tracings import DrawnViews
from node.exams.edit import Edit
from node.exams.interface import InvalidChange, digest
from node.exams.reading import OTHER_STACK, Case, Editor, NewCorrection, Proposal
from pipeline.body import Body
from pipeline.cine.interpret import Site
from pipeline.cine.models import load_standards
from pipeline.cine.result import CineReport
from pipeline.cine.segmented import Segmented
from pipeline.errors import Rejection
from pipeline.imaging.contours import Contours, DrawnBy, Structure

OF_THE_IMAGES, OF_THE_BODY = ("stack", "ed_phase", "es_phase"), ("sex", "height_cm", "weight_kg")

_standards = lru_cache(maxsize=1)(load_standards)


@dataclass(frozen=True)
class CineEditor(Editor):
    bundle: Path | None
    site: Site

    def warm(self) -> None:
        _standards(self.bundle)

    def propose(self, case: Case, draft: dict[str, Any], known_sheet: str | None) -> Proposal:
        wanted, (own_stack, stored) = Draft.read(draft), stored_stack(case.folder)
        try:
            asked = _new_changes(case, wanted.choices(OF_THE_IMAGES))
            chosen = Standing.of(_with(case, [(asked, None)]))
            stack, automatic = open_stack(case, chosen.changes.stack), automatic_for(case, chosen.changes)
        except (InvalidChange, NotAllowed, Rejection) as refusal:
            return _without_contours(case, Remark(str(refusal), field="phases"), known_sheet)
        before = corrected(automatic, chosen.redrawings, chosen.changes).contours
        start = automatic.contours if wanted.from_automatic else before
        labels, problems = apply_drawn(start, automatic.contours, wanted.drawn)
        after = replace(before, labels=labels)
        redrawing, packed = _redrawing(before, after, automatic.contours, chosen.changes, wanted.from_automatic)
        asked = _new_changes(case, asked | redrawing)
        try:
            asked |= _body_changes(case, wanted)
        except (InvalidChange, NotAllowed) as refusal:
            problems.append(Remark(str(refusal), field="body"))

        views = DrawnViews.of(stack.views, _standing(case, stack, []).tracings, wanted.traced)
        problems += views.shape_problems()
        corrections = [*views.corrections, (asked, packed)] if asked else views.corrections

        standing, result = _standing(case, stack, corrections), None
        if not (corrections or any(edit.pending for edit in case.edits)):
            # Signing sends the stored result as it is, so that is what the reader must see.
            result = stored.result
        elif all(problem.field for problem in problems):
            result, refusals = self._measured(stack, automatic, standing, views)
            problems += refusals

        shown = describe_findings(result, own_stack.automatic_values, after, stack.long_axis) | {
            "areas_mm2": _areas(after),
            "automatic_areas_mm2": _areas(automatic.contours),
            "problems": [asdict(each) for each in problems],
            "cautions": [asdict(each) for each in (*cautions(before, after), *(views.cautions() if result else ()))],
            "changes": [standing.changes.describe(key) if asked[key] else _undone(key) for key in asked] + views.words,
        }
        if result:
            shown |= views.describe(result)
        sheet = digest([chosen.changes.stack, start.digest(), automatic.contours.digest(), views.earlier])
        if sheet != known_sheet:
            source = "" if stack is own_stack else OTHER_STACK + (chosen.changes.stack or "")
            described = describe_sheet(stack, source, automatic, start, views.earlier)
            shown["sheet"] = described | {"key": sheet, "conclusion": starting_text(stored.result)}
        seen = digest([after.digest(), result and result.measurements, standing.tracings])
        return Proposal(shown, [problem.text for problem in problems], corrections, seen)

    def _measured(
        self, stack: OpenStack, automatic: Segmented, standing: Standing, views: DrawnViews
    ) -> tuple[CineReport | None, list[Remark]]:
        """The result, or else why there is none."""
        segmented, standards = corrected(automatic, standing.redrawings, standing.changes), _standards(self.bundle)
        try:
            result = result_for(stack.cine, segmented, standing, standards, self.site, views=stack.long_axis)
        except Rejection as refusal:
            return None, [Remark(str(refusal))]
        misplaced = views.placement_problems(result)
        return (None if misplaced else result), misplaced

    def pixels(self, case: Case, source: str, phase: int | None, slice_number: int | None) -> bytes:
        stack, opened = open_source(case, source)
        series = opened.view.series if opened else stack.cine.series
        pixels, grey = series.pixels, GreyScale.of(series) if opened else stack.grey
        if phase and not slice_number and phase <= pixels.shape[0]:
            return grey(pixels[phase - 1]).tobytes()
        if slice_number and not phase and slice_number <= pixels.shape[1]:
            return grey(pixels[:, slice_number - 1]).tobytes()
        raise InvalidChange(f"Ask for one phase of {pixels.shape[0]}, or for one slice of {pixels.shape[1]}.")

    def suggest(self, case: Case, source: str, phase: int, annulus: Sequence[tuple[float, float]]) -> list[Any]:
        _, opened = open_source(case, source)
        if opened is None:
            raise InvalidChange("source: Name a long-axis view.")
        return opened.suggestion(phase, annulus)


def _with(case: Case, corrections: Sequence[NewCorrection]) -> list[Edit]:
    return [*case.edits, *(Edit(0, case.reader, "", *each) for each in corrections)]


def _standing(case: Case, stack: OpenStack, corrections: Sequence[NewCorrection]) -> Standing:
    edits = _with(case, corrections)
    return Standing.of(edits).on_views(edits, {view.digest: view.kind for view in stack.long_axis})


def _new_changes(case: Case, wanted: dict[str, Any]) -> dict[str, Any]:
    stands = Standing.of(case.edits).changes.model_dump(exclude_none=True)
    return checked_changes(wanted, stands, stored_stack(case.folder)[1].result, has_labels=True)


def _body_changes(case: Case, draft: Draft) -> dict[str, Any]:
    """A weight that is entered must also fit a height that was recorded, and the other way round."""
    entered = Standing.of(case.edits).changes.model_dump() | draft.choices(OF_THE_BODY)
    source = stored_stack(case.folder)[1].source
    height, weight = entered["height_cm"], entered["weight_kg"]
    if height is not None and not 40 <= height <= 250:
        raise InvalidChange(f"A height of {height:g} cm cannot be right. Give it in centimetres.")
    if weight is not None and not 2 <= weight <= 350:
        raise InvalidChange(f"A weight of {weight:g} kg cannot be right. Give it in kilograms.")
    if height or weight:
        height = height or Body.from_recorded(source.height, None).height_cm
        weight = weight or Body.from_recorded(None, source.weight).weight_kg
        if Body.from_recorded(height, weight).notes:
            raise InvalidChange(f"A weight of {weight:g} kg does not fit a height of {height:g} cm.")
    return _new_changes(case, draft.choices(OF_THE_BODY))


def _redrawing(
    before: Contours, after: Contours, automatic: Contours, stands: Changes, from_automatic: bool
) -> tuple[dict[str, Any], bytes | None]:
    """The changes, and the labels, that turn the contours from `before` into `after`."""
    is_changed = not np.array_equal(after.labels, before.labels)
    if (is_changed or from_automatic) and np.array_equal(after.labels, automatic.labels):
        return {"contours": None, "left_out_slices": None}, None
    if not is_changed:
        return {}, None
    # A slice that has been left out would be emptied again, whatever is drawn on it.
    still_out = [number for number in stands.left_out_slices or () if not after.labels[:, number - 1].any()]
    packed = kept.pack_labels(dict(zip(after.phases, after.labels, strict=True)), DrawnBy.READER)
    return {"contours": describe_redrawing(before, after), "left_out_slices": still_out}, packed


def _undone(key: str) -> str:
    return {
        "stack": "went back to the automatic stack",
        "ed_phase": "went back to the automatic ED",
        "es_phase": "went back to the automatic ES",
        "left_out_slices": "took back the slices that were left out",
        "contours": "went back to the automatic contours",
        "sex": "went back to the recorded sex",
        "height_cm": "went back to the recorded height",
        "weight_kg": "went back to the recorded weight",
    }[key]


def _without_contours(case: Case, problem: Remark, known_sheet: str | None) -> Proposal:
    """A page that has only just opened still needs images, to choose other phases on."""
    shown: dict[str, Any] = {"problems": [asdict(problem)], "uncontoured": True}
    if known_sheet is None:
        stack, stored = stored_stack(case.folder)
        shown["sheet"] = {"key": "", "conclusion": starting_text(stored.result)} | describe_sheet(
            stack, "", stack.first, stack.first.contours, _standing(case, stack, []).tracings
        )
    return Proposal(shown, [problem.text])


def _areas(contours: Contours) -> dict[str, list[list[int]]]:
    return {each.name.lower(): contours.areas_mm2(each).round().astype(int).tolist() for each in Structure}
