"""The scar part: late enhancement, which the network proposes and a reader confirms."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

from dicom_io.write.scar.stored import SOURCE_FILE, STACK_FILE, measured_in
from node.exams.abilities import Readiness
from node.exams.correction import Correction
from node.exams.part import Examination, Part
from node.exams.scar.choices import in_words
from pipeline.catalogue import LeastChange, Measurement
from pipeline.errors import UserError
from pipeline.report.model import Report, Status
from pipeline.scar.catalogue import CATALOGUE, MASS, SHARE
from pipeline.scar.report import WithScar
from pipeline.scar.summary import SCAR, Verdict

if TYPE_CHECKING:
    from pydicom import Dataset

    from dicom_io.study.inventory import Inventory
    from dicom_io.write.further import Written
    from dicom_io.write.writer import Writer
    from node.exams.editor import Draft, Editor
    from node.exams.scar.drawing import DrawnScar
    from node.exams.scar.findings import ScarFindings
    from pipeline.imaging.series import ImageSeries
    from pipeline.mr.report import MrReport
    from pipeline.report.blocks import Page, Picture
    from pipeline.scar.finder import ScarFinder


class Scar(Part["Inventory", "DrawnScar", "ScarFindings"]):
    name, title = SCAR, "the late enhancement"
    case_files = (SOURCE_FILE, STACK_FILE)

    @property
    def catalogue(self) -> Mapping[str, Measurement]:
        return CATALOGUE

    @cached_property
    def finder(self) -> "ScarFinder | None":
        """None if the shipped weights have been removed, which their terms may call for."""
        from pipeline.scar.finder import ScarFinder
        from pipeline.scar.manifest import is_shipped

        bundle = self.settings.scar.bundle
        return ScarFinder.load(bundle, self.backend_choice) if bundle or is_shipped() else None

    def warm(self) -> Readiness:
        import node.exams.scar.findings  # noqa: F401

        try:
            _ = self.finder
        except UserError as fault:
            return Readiness(failures=(f"The scar network FAILED and is not used: {fault}",))
        return Readiness()

    def applies_to(self, inventory: "Inventory") -> bool:
        from dicom_io.study.late_enhancement import find_late_enhancement

        return find_late_enhancement(inventory).stack is not None

    def select(self, inventory: "Inventory") -> "Inventory":
        """The cine says which images are short-axis ones, so the choice waits for it."""
        return inventory

    def draw(self, selection: "Inventory | None", examination: Examination) -> "DrawnScar | None":
        from node.exams.scar.drawing import draw_scar

        request = examination.request
        kept = self.load(request.previous_folder) if request.previous_folder else None
        fresh = selection and draw_scar(selection, examination, None if request.renew else kept, lambda: self.finder)
        # The node removes a study's images long before its result, and a PACS may send a part of them again.
        return fresh or (kept if selection is None or request.partly_purged else None)

    def measure(self, drawing: "DrawnScar", examination: Examination) -> "ScarFindings":
        from node.exams.scar.findings import findings_of

        return findings_of(drawing, examination)

    def present(self, findings: "ScarFindings", report: Report) -> Report:
        if report.status is Status.REJECTED:
            return report
        report = report.model_copy(update={"limitations": [*report.limitations, *findings.limitations]})
        if findings.scar is None:
            return report.with_reasons(*findings.limitations)
        return cast(WithScar, report).with_scar(findings.scar, findings.values).with_reasons(*findings.scar.reasons)

    def store(self, findings: "ScarFindings", folder: Path, previous: Path | None) -> None:
        findings.drawing.save(findings.labels, folder, previous)

    def load(self, folder: Path) -> "DrawnScar | None":
        if not (folder / SOURCE_FILE).exists():
            return None
        from node.exams.scar.drawing import load_drawing

        return load_drawing(folder)

    def in_words(self, correction: Correction) -> list[str]:
        return list(dict.fromkeys(in_words(correction.changes).values()))

    def prepare_to_edit(self) -> None:
        import node.exams.scar.room  # noqa: F401

    def can_open(self, folder: Path) -> bool:
        return True

    def series(self, drawing: "DrawnScar") -> "dict[str, ImageSeries]":
        return drawing.series

    def editor(self, examination: Examination, draft: "Draft", reader: str) -> "Editor":
        from node.exams.scar.room import ScarEditor

        return ScarEditor(examination, draft, reader)

    def follows(self, report: WithScar, before: WithScar) -> Mapping[str, LeastChange]:
        """Only what readers confirmed, of the whole wall. Methods differ by more than scar changes."""
        now, then = report.scar, before.scar
        if not (now and then and now.confirmed and then.confirmed):
            return {}
        is_alike = now.method is then.method or Verdict.NONE in (now.confirmed, then.confirmed)
        is_whole = MASS in report.measurements and MASS in before.measurements
        return {SHARE: LeastChange(self.settings.scar.change_points)} if is_alike and is_whole else {}

    def objects(self, folder: Path, report: WithScar, writer: "Writer") -> "Written":
        from dicom_io.write.scar.render import written

        return written(folder, report, writer)

    def pages(self, folder: Path, report: "MrReport") -> "list[Page]":
        if (scar := report.scar) is None:
            return []
        from pipeline.scar.pages import segment_page, slice_pages

        pages = [segment_page(report, scar, report.wall_motion)] if scar.enhancing else []
        if measured := measured_in(folder):
            _, geometry, stack = measured
            pages += slice_pages(scar, stack, stack.labels_in(report), geometry)
        return pages

    def glimpses(self, folder: Path, report: WithScar) -> "list[Picture]":
        from pipeline.scar.pages import glimpse

        if report.scar is None or (measured := measured_in(folder)) is None:
            return []
        _, geometry, stack = measured
        return [glimpse(stack, stack.labels_in(report), geometry)]

    def export(self, findings: "ScarFindings", out: Path) -> None:
        from node.exams.scar.cases import write_masks

        write_masks(findings, out)

    def export_case(self, case: Path, out: Path, patient: str) -> None:
        from node.exams.scar.cases import write_case

        write_case(case, out)

    def demonstration_beside(self, like: "Dataset") -> "tuple[list[Dataset], dict[str, float]]":
        from dicom_io.write.scar.phantom_series import phantom_series
        from pipeline.cine.phantom import WHOLE_EXAM
        from pipeline.scar.phantom import ScarredPhantom

        phantom = ScarredPhantom(WHOLE_EXAM)
        return phantom_series(phantom, like), phantom.truth()
