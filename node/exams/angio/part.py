"""The one part of an angiogram. Its networks run in `stages`, which only a worker loads."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from db.terms import NotAllowed
from dicom_io.study.roles import AcquisitionRole
from node.exams.abilities import Readiness
from node.exams.angio.acceptance import ACCEPTED, correction_for, found_in, standing_of
from node.exams.correction import Correction, Standing
from node.exams.exam import SOURCE_FILE
from node.exams.part import Examination, Findings, Part
from pipeline.angio.result import CORONARIES
from pipeline.report.model import Report

if TYPE_CHECKING:
    from dicom_io.study.inventory import Inventory
    from node.exams.angio.findings import RunFindings
    from node.exams.angio.kept import DrawnRuns, NoRuns
    from node.exams.angio.selection import AngioSelection
    from node.exams.editor import Draft, Editor
    from pipeline.angio.models import Models
    from pipeline.imaging.series import ImageSeries


class Coronaries(Part["AngioSelection", "DrawnRuns | NoRuns", "RunFindings"]):
    name, title = CORONARIES, "the coronary arteries"
    choices = first_choices = (ACCEPTED,)

    @cached_property
    def models(self) -> "Models":
        from pipeline.angio.models import load_models

        return load_models(self.bundle, self.backend_choice)

    def warm(self) -> Readiness:
        import node.exams.angio.findings
        import node.exams.angio.stages  # noqa: F401

        return Readiness(self.models.backend, self.models.manifest.identity, self.models.backend_failures)

    def applies_to(self, inventory: "Inventory") -> bool:
        # Beside a cine, a picture of an earlier angiogram needs no answer.
        has_cine = any(series.cine_like for series in inventory.series.values())
        captured = inventory.with_role(AcquisitionRole.CAPTURED_ANGIOGRAM) and not has_cine
        return bool(inventory.with_role(AcquisitionRole.ANGIOGRAM) or captured)

    def select(self, inventory: "Inventory") -> "AngioSelection":
        from node.exams.angio.selection import select_runs

        return select_runs(inventory)

    def draw(self, selection: "AngioSelection | None", examination: Examination) -> "DrawnRuns | NoRuns":
        from node.exams.angio.selection import AngioSelection
        from node.exams.angio.stages import drawing_of, outline_runs

        request, folder = examination.request, examination.request.previous_folder
        kept = self.load(folder) if folder and self.can_open(folder) else None
        if kept and selection is None:
            return kept
        outlined = outline_runs(selection or AngioSelection([], None), self.models, kept, request.renew)
        return drawing_of(outlined, self.models.manifest, self.models.backend)

    def measure(self, drawing: "DrawnRuns | NoRuns", examination: Examination) -> "RunFindings":
        from node.exams.angio.findings import findings_of

        return findings_of(drawing, examination.corrections(self.name))

    def present(self, findings: "RunFindings", report: Report) -> Report:
        return findings.report

    def store(self, findings: "RunFindings", folder: Path, previous: Path | None) -> None:
        from node.exams.angio.kept import DrawnRuns

        if isinstance(findings.drawing, DrawnRuns):
            findings.drawing.store(folder)

    def load(self, folder: Path) -> "DrawnRuns":
        from node.exams.angio.kept import DrawnRuns

        return DrawnRuns.load(folder)

    def stored_findings(self, folder: Path) -> Findings:
        from dicom_io.write.angio.stored import StoredAngio
        from node.exams.angio.findings import standing_on

        return standing_on(StoredAngio.load(folder))

    def choose(
        self, asked: dict[str, Any], corrections: Sequence[Correction], report: Report, folder: Path | None
    ) -> Correction | None:
        if not (folder and self.can_open(folder)):
            raise NotAllowed("This result's files have been removed. Run the study again.")
        return correction_for(asked[ACCEPTED], found_in(folder), corrections)

    def standing(self, corrections: Sequence[Correction]) -> Standing:
        return standing_of(corrections)

    def needs_images(self, correction: Correction) -> bool:
        return False

    def is_drawn(self, examination: Examination) -> bool:
        return True

    def in_words(self, correction: Correction) -> list[str]:
        count = len(correction.changes[ACCEPTED])
        return [f"accepted {count or 'no'} candidate{'s' if count > 1 else ''}"]

    def prepare_to_edit(self) -> None:
        import node.exams.angio.findings
        import node.exams.angio.room  # noqa: F401

    def can_open(self, folder: Path) -> bool:
        return (folder / SOURCE_FILE).exists()

    def series(self, drawing: "DrawnRuns") -> "dict[str, ImageSeries]":
        from node.exams.angio.room import key_frame_of

        return {digest: key_frame_of(each) for digest, each in drawing.shown.items()}

    def editor(self, examination: Examination, draft: "Draft", reader: str) -> "Editor":
        from node.exams.angio.room import RunsEditor

        return RunsEditor(examination.drawings[self.name])

    def clip(self, drawing: "DrawnRuns", digest: str) -> bytes | None:
        from node.exams.angio.kept import clip_name

        clip = drawing.clips.get(clip_name(drawing.shown[digest].key))
        return clip.read_bytes() if isinstance(clip, Path) else clip

    def takes_file(self, source: Path) -> bool:
        return source.is_file() and source.suffix.lower() in (".png", ".jpg", ".jpeg")

    def select_file(self, source: Path) -> "AngioSelection":
        from node.exams.angio.selection import select_picture

        return select_picture(source)

    def export(self, findings: "RunFindings", out: Path) -> None:
        from node.exams.angio.exports import write_annotations, write_diameters

        if outlined := findings.drawing.outlined:
            write_annotations(outlined, out)
            write_diameters(outlined, out)
