"""The angiography analysis. Its stages are in `stages`, which only a worker loads."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

from dicom_io.limits import XA_CLASSES
from dicom_io.study.roles import AcquisitionRole
from dicom_io.write.publication import OutputKind, Publication
from node.exams.interface import Analysis, Basis, Examination, Readiness, Request
from pipeline.angio.result import AngioReport
from pipeline.report.model import Report, Status

if TYPE_CHECKING:
    from dicom_io.study.inventory import Inventory
    from dicom_io.write.writer import Output
    from node.exams.angio.stages import AngioSelection, Outlined
    from pipeline.angio.models import Models


class AngioAnalysis(Analysis["AngioSelection", "Outlined"]):
    name = "angio"
    sop_classes = XA_CLASSES
    captured_modality = "XA"
    result_type = AngioReport

    @property
    def enabled(self) -> bool:
        return self.settings.angio.enabled

    @property
    def configured_bundle(self) -> Path | None:
        return self.settings.angio.bundle

    @cached_property
    def models(self) -> "Models":
        from pipeline.angio.models import load_models

        return load_models(self.bundle, self.backend_choice)

    def warm(self) -> Readiness:
        import node.exams.angio.stages  # noqa: F401

        return Readiness(self.models.backend, self.models.manifest.identity, self.models.backend_failures)

    def prepare_to_render(self) -> None:
        import dicom_io.write.angio.pictures
        import dicom_io.write.angio.render  # noqa: F401

    def applies_to(self, inventory: "Inventory") -> bool:
        # Beside a cine, a picture of an earlier angiogram needs no answer.
        has_cine = any(series.cine_like for series in inventory.series.values())
        captured = inventory.with_role(AcquisitionRole.CAPTURED_ANGIOGRAM) and not has_cine
        return bool(inventory.with_role(AcquisitionRole.ANGIOGRAM) or captured)

    def select(self, inventory: "Inventory") -> "AngioSelection":
        from node.exams.angio.stages import select_runs

        return select_runs(inventory)

    def segment(self, selection: "AngioSelection", request: Request) -> "Outlined":
        from node.exams.angio.stages import outline_runs

        return outline_runs(selection, self.models)

    def quantify(self, drawn: "Outlined", request: Request) -> Examination:
        from node.exams.angio.stages import examination_of

        return examination_of(drawn, request, self.models.manifest, self.models.backend)

    def render(
        self, folder: Path, result: Report, publication: Publication, kinds: Collection[OutputKind]
    ) -> "list[Output]":
        from dicom_io.write.angio.pictures import render_pictures
        from dicom_io.write.angio.render import render_measurements
        from dicom_io.write.angio.stored import StoredAngio

        stored = replace(StoredAngio.load(folder), result=cast(AngioReport, result))
        publication = self.on_letterhead(publication)
        measurements = render_measurements(stored, publication) if OutputKind.SR in kinds else []
        return [*measurements, *render_pictures(stored, publication, kinds)]

    def basis(self, folder: Path) -> Basis:
        from dicom_io.write.angio.stored import StoredAngio
        from node.exams.angio.stages import basis_of

        return basis_of(StoredAngio.load(folder))

    def takes_file(self, source: Path) -> bool:
        return source.is_file() and source.suffix.lower() in (".png", ".jpg", ".jpeg")

    def select_file(self, source: Path) -> "AngioSelection":
        from node.exams.angio.stages import select_picture

        return select_picture(source)

    def export(self, drawn: "Outlined", out: Path) -> None:
        from node.exams.angio.stages import write_annotations, write_diameters

        write_annotations(drawn, out)
        write_diameters(drawn, out)

    def details(self, result: Report) -> list[str]:
        return [] if result.status is Status.REJECTED else [run.sentence for run in cast(AngioReport, result).runs]
