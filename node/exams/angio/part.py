"""The one part of an angiogram. Its stages are in `stages`, which only a worker loads."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from dicom_io.study.roles import AcquisitionRole
from node.exams.abilities import Readiness
from node.exams.part import Examination, Findings, Part
from pipeline.report.model import Report

if TYPE_CHECKING:
    from dicom_io.study.inventory import Inventory
    from node.exams.angio.stages import AngioSelection, Outlined, RunFindings
    from pipeline.angio.models import Models


class Coronaries(Part["AngioSelection", "Outlined", "RunFindings"]):
    name, title = "coronaries", "the coronary arteries"

    @cached_property
    def models(self) -> "Models":
        from pipeline.angio.models import load_models

        return load_models(self.bundle, self.backend_choice)

    def warm(self) -> Readiness:
        import node.exams.angio.stages  # noqa: F401

        return Readiness(self.models.backend, self.models.manifest.identity, self.models.backend_failures)

    def applies_to(self, inventory: "Inventory") -> bool:
        # Beside a cine, a picture of an earlier angiogram needs no answer.
        has_cine = any(series.cine_like for series in inventory.series.values())
        captured = inventory.with_role(AcquisitionRole.CAPTURED_ANGIOGRAM) and not has_cine
        return bool(inventory.with_role(AcquisitionRole.ANGIOGRAM) or captured)

    def select(self, inventory: "Inventory") -> "AngioSelection":
        from node.exams.angio.stages import select_runs

        return select_runs(inventory)

    def draw(self, selection: "AngioSelection | None", examination: Examination) -> "Outlined":
        from node.exams.angio.stages import AngioSelection, outline_runs

        request = examination.request
        kept = None if request.renew else request.previous_folder
        return outline_runs(selection or AngioSelection([], None), self.models, kept)

    def measure(self, drawing: "Outlined", examination: Examination) -> "RunFindings":
        from node.exams.angio.stages import findings_of

        return findings_of(drawing, self.models.manifest, self.models.backend)

    def present(self, findings: "RunFindings", report: Report) -> Report:
        return findings.report

    def store(self, findings: "RunFindings", folder: Path, previous: Path | None) -> None:
        if findings.stored:
            findings.stored.save(folder)

    def load(self, folder: Path) -> "Outlined":
        raise FileNotFoundError("A result keeps only the key frames of its runs.")

    def stored_findings(self, folder: Path) -> Findings:
        from dicom_io.write.angio.stored import StoredAngio
        from node.exams.angio.stages import standing_on

        return standing_on(StoredAngio.load(folder))

    def takes_file(self, source: Path) -> bool:
        return source.is_file() and source.suffix.lower() in (".png", ".jpg", ".jpeg")

    def select_file(self, source: Path) -> "AngioSelection":
        from node.exams.angio.stages import select_picture

        return select_picture(source)

    def export(self, findings: "RunFindings", out: Path) -> None:
        from node.exams.angio.stages import write_annotations, write_diameters

        write_annotations(findings.outlined, out)
        write_diameters(findings.outlined, out)
