"""The long-axis part. Its numbers join the function part's, whose checks need the valve that the views place."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from node.exams.abilities import Readiness
from node.exams.correction import Correction
from node.exams.function.files import FUNCTION, NO_STACK_FILE
from node.exams.long_axis.files import LONG_AXIS, TRACED_FILE
from node.exams.part import Examination, Part
from pipeline.errors import UserError
from pipeline.report.model import Report, Status

if TYPE_CHECKING:
    from dicom_io.study.inventory import Inventory
    from node.exams.editor import Draft, Editor
    from node.exams.long_axis.drawing import DrawnViews
    from node.exams.long_axis.findings import ViewFindings
    from pipeline.cine.long_axis.finder import CavityFinder
    from pipeline.imaging.series import ImageSeries


class LongAxis(Part["Inventory", "DrawnViews", "ViewFindings"]):
    name, title, needs = LONG_AXIS, "the long-axis views", (FUNCTION,)
    case_files = (TRACED_FILE,)

    @cached_property
    def cavity_finder(self) -> "CavityFinder | None":
        """None if the shipped weights have been removed, which their terms may call for."""
        from pipeline.cine.long_axis.finder import CavityFinder
        from pipeline.cine.long_axis.manifest import is_shipped

        bundle = self.settings.cine.long_axis_bundle
        return CavityFinder.load(bundle, self.backend_choice) if bundle or is_shipped() else None

    def warm(self) -> Readiness:
        import node.exams.long_axis.findings  # noqa: F401

        try:
            _ = self.cavity_finder
        except UserError as fault:
            return Readiness(failures=(f"The long-axis network FAILED and is not used: {fault}",))
        return Readiness()

    def select(self, inventory: "Inventory") -> "Inventory":
        """A view is named by how it cuts the heart, so the choice waits for the stack's contours."""
        return inventory

    def draw(self, selection: "Inventory | None", examination: Examination) -> "DrawnViews | None":
        from node.exams.function.stack import DrawnStack
        from node.exams.long_axis.drawing import draw_views
        from node.exams.long_axis.standing import traced_digests

        if not isinstance(stack := examination.drawings[FUNCTION], DrawnStack):
            return None
        traced = traced_digests(examination.corrections(self.name))
        return draw_views(selection, stack, examination.request, traced, lambda: self.cavity_finder)

    def measure(self, drawing: "DrawnViews", examination: Examination) -> "ViewFindings":
        from node.exams.long_axis.findings import findings_of

        return findings_of(drawing, examination)

    def present(self, findings: "ViewFindings", report: Report) -> Report:
        series = findings.drawing.series
        is_listed = series and report.status is not Status.REJECTED
        return report.model_copy(update={"series": list(series)}) if is_listed else report

    def store(self, findings: "ViewFindings", folder: Path, previous: Path | None) -> None:
        findings.store(folder, previous)

    def load(self, folder: Path) -> "DrawnViews | None":
        from node.exams.long_axis.drawing import DrawnViews
        from pipeline.cine.long_axis.stored import load_views

        if (folder / NO_STACK_FILE).exists():
            return None
        return DrawnViews(tuple(view.traced(()) for view in load_views(folder)))

    def prepare_to_edit(self) -> None:
        import node.exams.long_axis.room  # noqa: F401

    def can_open(self, folder: Path) -> bool:
        return True

    def series(self, drawing: "DrawnViews") -> "dict[str, ImageSeries]":
        return {view.digest: view.series for view in drawing.views}

    def title_of(self, drawing: "DrawnViews", digest: str) -> str:
        return next(f"the {view.kind.words}" for view in drawing.views if view.digest == digest)

    def in_words(self, correction: Correction) -> list[str]:
        from node.exams.long_axis.standing import TRACED, VIEW

        return [f"{correction.changes[TRACED]} on the {correction.changes[VIEW]} view"]

    def editor(self, examination: Examination, draft: "Draft", reader: str) -> "Editor":
        from node.exams.long_axis.room import ViewsEditor

        return ViewsEditor(examination, draft, reader)

    def suggest(
        self, examination: Examination, digest: str, phase: int, points: Sequence[tuple[float, float]]
    ) -> list[Any]:
        from node.exams.long_axis.room import open_views

        return next(each for each in open_views(examination) if each.view.digest == digest).suggestion(phase, points)

    def export_case(self, case: Path, out: Path, patient: str) -> None:
        """Only beside a stack that could be exported."""
        from node.exams.long_axis.cases import write_traced

        if out.exists() and (case / TRACED_FILE).exists():
            write_traced(case / TRACED_FILE, out / "long_axis")
