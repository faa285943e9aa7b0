"""T1, T2 and T2* maps. The node proposes their regions, and none is signed until a reader has accepted it."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from node.exams.correction import Correction
from node.exams.maps import choices
from node.exams.part import Examination, Part
from pipeline.catalogue import LeastChange, Measurement
from pipeline.maps.catalogue import CATALOGUE
from pipeline.maps.follow_up import comparable
from pipeline.maps.report import WithMaps
from pipeline.report.model import Report, Status

if TYPE_CHECKING:
    from pydicom import Dataset

    from dicom_io.study.inventory import Inventory
    from dicom_io.study.maps import MapSelection
    from dicom_io.write.further import Written
    from dicom_io.write.writer import Writer
    from node.exams.editor import Draft, Editor
    from node.exams.maps.drawing import DrawnMaps
    from node.exams.maps.findings import MapFindings
    from pipeline.imaging.series import ImageSeries
    from pipeline.report.blocks import Page, Picture


class Maps(Part["MapSelection", "DrawnMaps", "MapFindings"]):
    name, title = choices.MAPS, "the maps"

    @property
    def catalogue(self) -> Mapping[str, Measurement]:
        return CATALOGUE

    def title_of(self, drawing: "DrawnMaps", digest: str) -> str:
        about = next(each.on.about for each in drawing.maps.values() if digest in each.series)
        return f"the {about.quantity.symbol} mapping of series {about.series}"

    def in_words(self, correction: Correction) -> list[str]:
        return choices.in_words(correction)

    def applies_to(self, inventory: "Inventory") -> bool:
        from dicom_io.study.roles import AcquisitionRole

        return bool(inventory.with_role(AcquisitionRole.MAP))

    def select(self, inventory: "Inventory") -> "MapSelection":
        from dicom_io.study.maps import MapSelection, select_maps

        return select_maps(inventory) if self.applies_to(inventory) else MapSelection()

    def draw(self, selection: "MapSelection | None", examination: Examination) -> "DrawnMaps | None":
        kept = self._kept(examination.request.previous_folder)
        if not (kept or (selection and (selection.scans or selection.left_out))):
            return None
        from node.exams.maps.drawing import draw

        return draw(selection, kept, examination)

    def _kept(self, folder: Path | None) -> "DrawnMaps | None":
        try:
            return self.load(folder) if folder else None
        except FileNotFoundError:
            return None

    def measure(self, drawing: "DrawnMaps", examination: Examination) -> "MapFindings":
        from node.exams.maps.findings import findings_of

        recorded = examination.request.subject.haematocrit
        return findings_of(drawing, examination.corrections(self.name), self.settings.maps, recorded)

    def present(self, findings: "MapFindings", report: Report) -> Report:
        refusals = findings.drawing.refusals
        if report.status is Status.REJECTED or not isinstance(report, WithMaps):
            # Where mapping images are all that was sent, why they gave no map is the answer.
            is_all = refusals and all(each.uid in findings.uses for each in report.series)
            reasons = refusals if is_all else [*report.reasons, *refusals]
            return report.model_copy(update={"reasons": reasons, "narrative": reasons[0]}) if refusals else report
        report = report.model_copy(update={"notes": [*report.notes, *refusals]})
        return report.with_maps(findings.drawing.entries, findings.slices, findings.haematocrit)

    def follows(self, report: WithMaps, before: WithMaps) -> Mapping[str, LeastChange]:
        return comparable(report, before)

    def store(self, findings: "MapFindings", folder: Path, previous: Path | None) -> None:
        from node.exams.maps.drawing import store

        store(findings.drawing, lambda digest: findings.judged[digest].outlined.outlines, folder, previous)

    def load(self, folder: Path) -> "DrawnMaps | None":
        if not (folder / choices.INDEX_FILE).exists():
            return None
        from node.exams.maps.drawing import load

        return load(folder)[0]

    def export(self, findings: "MapFindings", out: Path) -> None:
        from node.exams.maps.outputs import export

        export(findings.drawing, out)

    def objects(self, folder: Path, report: WithMaps, writer: "Writer") -> "Written":
        from dicom_io.write.further import Written

        if not report.maps:
            return Written()
        from node.exams.maps.outputs import objects

        return objects(folder, report, writer)

    def pages(self, folder: Path, report: WithMaps) -> "list[Page]":
        if not report.maps:
            return []
        from node.exams.maps.outputs import pages

        return pages(folder, report)

    def glimpses(self, folder: Path, report: WithMaps) -> "list[Picture]":
        if not report.maps:
            return []
        from node.exams.maps.outputs import glimpses

        return glimpses(folder, report)

    def demonstration_beside(self, like: "Dataset") -> "tuple[list[Dataset], dict[str, float]]":
        from dicom_io.write.maps.phantom_series import demonstration

        return demonstration(like)

    def prepare_to_edit(self) -> None:
        import node.exams.maps.editor  # noqa: F401

    def can_open(self, folder: Path) -> bool:
        return (folder / choices.INDEX_FILE).exists()

    def series(self, drawing: "DrawnMaps") -> "dict[str, ImageSeries]":
        return drawing.series

    def editor(self, examination: Examination, draft: "Draft", reader: str) -> "Editor":
        from node.exams.maps.editor import MapsEditor

        return MapsEditor(examination, draft, reader)
