"""The cine analysis. Each stage is in a module of its own, which only a worker loads."""

import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from dicom_io.limits import MR_CLASSES
from dicom_io.write.publication import OutputKind, Publication
from node.exams.cine.changes import checked_changes
from node.exams.cine.columns import LABEL_COLUMNS, labels
from node.exams.cine.files import CASE_FILES, SERIES_FILE
from node.exams.cluster import Cluster, ClusterFault
from node.exams.interface import Analysis, Basis, Earlier, Examination, Readiness, Request, ReturnedTo, SegCorrection
from pipeline.catalogue import Measurement
from pipeline.cine.result import CineReport
from pipeline.errors import UserError
from pipeline.exchange import Exchange
from pipeline.formats import INFO_FILE
from pipeline.report.model import Report

if TYPE_CHECKING:
    from pydicom import Dataset

    from dicom_io.study.inventory import Inventory
    from dicom_io.study.segs import Seg
    from dicom_io.write.writer import Output
    from node.exams.cine.drawing import Drawing
    from node.exams.cine.selection import CineSelection
    from node.exams.reading import Editor
    from pipeline.cine.interpret import Site
    from pipeline.cine.long_axis.finder import CavityFinder
    from pipeline.cine.models import Models
    from pipeline.cine.reasoning.llm import Agent
    from pipeline.cine.reasoning.protocol import Protocol
    from pipeline.cine.segmented import ChosenPhases, Segmented
    from pipeline.imaging.series import ImageSeries
    from pipeline.training.loop import OnProgress

log = logging.getLogger(__name__)


class CineAnalysis(Analysis["CineSelection", "Drawing"]):
    name = "cine"
    sop_classes = MR_CLASSES
    result_type = CineReport
    case_files = CASE_FILES
    takes_contours = True
    headline = ("lv_edv_ml", "lv_esv_ml", "lv_ef_pct", "rv_edv_ml", "rv_esv_ml", "rv_ef_pct", "lv_mass_g")
    label_columns = LABEL_COLUMNS
    editable = True

    @property
    def catalogue(self) -> Mapping[str, Measurement]:
        from pipeline.cine.measurement.catalogue import CATALOGUE

        return CATALOGUE

    @property
    def keys_with_margins(self) -> Collection[str]:
        from pipeline.cine.measurement.catalogue import INDEXED
        from pipeline.cine.measurement.margins import DEFAULT_MARGINS

        return {*DEFAULT_MARGINS, *(INDEXED[key] for key in DEFAULT_MARGINS if key in INDEXED)}

    @property
    def configured_bundle(self) -> Path | None:
        return self.settings.cine.bundle

    @cached_property
    def models(self) -> "Models":
        from pipeline.cine.models import load_models

        return load_models(self.bundle, self.backend_choice)

    @cached_property
    def cavity_finder(self) -> "CavityFinder | None":
        """None if the shipped weights have been removed, which their terms may call for."""
        from pipeline.cine.long_axis.finder import CavityFinder
        from pipeline.cine.long_axis.manifest import is_shipped

        bundle = self.settings.cine.long_axis_bundle
        return CavityFinder.load(bundle, self.backend_choice) if bundle or is_shipped() else None

    @cached_property
    def site(self) -> "Site":
        from pipeline.cine.interpret import Site

        cine = self.settings.cine
        return Site.read(cine.protocol, cine.ranges, cine.ranges_confirmed)

    @cached_property
    def agent(self) -> "Agent | None":
        if (llm := self.settings.llm) is None:
            return None
        from node.exams.llm_client import send
        from pipeline.cine.reasoning.llm import Agent
        from pipeline.cine.reasoning.prompts import Strategy

        options = llm.model_dump(exclude={"url", "api_key", "deadline_seconds", "strategy", "tls"})
        return Agent(send=partial(send, llm), strategy=Strategy(llm.strategy), **options)

    @cached_property
    def _protocol(self) -> "Protocol":
        from pipeline.cine.reasoning.protocol import read_protocol

        return read_protocol(self.settings.cine.protocol)

    @cached_property
    def _cluster(self) -> Cluster | None:
        address = self.settings.analysis.scheduler_address
        return Cluster(address, self.settings.analysis.timeout_seconds / 3) if address else None

    def warm(self) -> Readiness:
        import node.exams.cine.findings
        import node.exams.cine.view_drawing  # noqa: F401

        _ = self.site, self._cluster
        failures = self.models.backend_failures
        try:
            _ = self.cavity_finder
        except UserError as fault:
            failures = (*failures, f"The long-axis network FAILED and is not used: {fault}")
        return Readiness(self.models.backend, self.models.manifest.identity, failures)

    def prepare_to_render(self) -> None:
        import dicom_io.write.cine.pictures
        import dicom_io.write.cine.render  # noqa: F401

    def applies_to(self, inventory: "Inventory") -> bool:
        return any(series.cine_like for series in inventory.series.values())

    def select(self, inventory: "Inventory") -> "CineSelection":
        from node.exams.cine.selection import select_stacks

        return select_stacks(inventory)

    def segment(self, selection: "CineSelection", request: Request) -> "Drawing":
        from node.exams.cine.drawing import draw
        from node.exams.cine.masks import drawing_from_masks
        from node.exams.cine.view_drawing import with_views

        add_views = partial(with_views, request=request, finder=lambda: self.cavity_finder)
        if request.contours:
            return drawing_from_masks(selection, request.contours, add_views)
        return add_views(draw(selection, request, self.run_networks))

    def run_networks(self, series: "ImageSeries", chosen: "ChosenPhases") -> "Segmented":
        from node.exams.cine.cluster import segment_on_worker, segmented_at
        from pipeline.cine.analysis import segment

        if self._cluster is None:
            return segment(series, self.models, chosen)
        try:
            return self._cluster.run(segment_on_worker, series, chosen, self.models.manifest.identity)
        except ClusterFault as fault:
            log.error("The cluster FAILED, so this study is analysed here: %s", fault)
            return segmented_at(series, self.models, chosen, f"on the node, because {fault}")

    def quantify(self, drawn: "Drawing", request: Request) -> Examination:
        from node.exams.cine.findings import examination_of
        from pipeline.cine.models import load_standards

        standards = load_standards(self.settings.cine.bundle) if request.contours else self.models
        return examination_of(drawn, request, standards, self.site)

    def render(
        self, folder: Path, result: Report, publication: Publication, kinds: Collection[OutputKind]
    ) -> "list[Output]":
        from dicom_io.write.cine.pictures import render_pictures
        from dicom_io.write.cine.render import render_measurements
        from dicom_io.write.cine.stored import StoredCine

        stored = replace(StoredCine.load(folder), result=cast(CineReport, result))
        publication = self.on_letterhead(publication)
        measurements = render_measurements(stored, publication) if OutputKind.SR in kinds else []
        return [*measurements, *render_pictures(stored, publication, kinds)]

    def basis(self, folder: Path) -> Basis:
        from dicom_io.write.cine.stored import StoredCine
        from node.exams.cine.kept import basis_of, kept_input

        stored = StoredCine.load(folder)
        return basis_of(stored, kept_input(folder, stored).fingerprint if self.can_reopen(folder) else None)

    def takes_file(self, source: Path) -> bool:
        return source.name.lower().endswith((".nii", ".nii.gz")) or (source / INFO_FILE).is_file()

    def select_file(self, source: Path) -> "CineSelection":
        from node.exams.cine.selection import select_research_file

        return select_research_file(source)

    def can_reopen(self, folder: Path) -> bool:
        from pipeline.formats.pixels import has_pixels

        return has_pixels(folder / SERIES_FILE)

    def reopen(self, folder: Path) -> "CineSelection":
        from node.exams.cine.kept import reopen

        return reopen(folder)

    def export(self, drawn: "Drawing", out: Path) -> None:
        from node.exams.cine.masks import write_masks

        if drawn.used and drawn.corrected:
            write_masks(drawn.used.input, drawn.corrected.contours, out)

    def adapt(
        self, cases: Path, out: Path, name: str, budget_s: float, report: "OnProgress", say: Callable[[str], None]
    ) -> str:
        from pipeline.bundles import read_manifest
        from pipeline.cine.manifest import CineManifest
        from pipeline.cine.training.adapt import Adaptation, adapt

        return read_manifest(
            CineManifest, adapt(Adaptation(cases, out, self.bundle, name, budget_s), report, say)
        ).identity

    def export_case(self, case: Path, out: Path, patient: str) -> None:
        from node.exams.cine.cases import write_case

        write_case(case, out, patient)

    def correction_from_seg(self, seg: "Seg", to: ReturnedTo) -> SegCorrection | None:
        from node.exams.cine.returned import correction_from

        return correction_from(seg, to)

    def compare(self, result: Report, earlier: Earlier | None) -> Report:
        from pipeline.cine.interpret import compared_with

        alone = cast(CineReport, result).model_copy(update={"comparison": None})
        return (
            compared_with(alone, CineReport.model_validate(earlier.document), earlier.study_date) if earlier else alone
        )

    def editor(self) -> "Editor":
        from node.exams.cine.reading import CineEditor

        return CineEditor(self.bundle, self.site)

    def ask_llm(self, result: Report) -> tuple[Report, list[Exchange]]:
        if self.agent is None:
            return result, []
        from pipeline.cine.reasoning.llm import ask_llm

        return ask_llm(self.agent, self._protocol, cast(CineReport, result))

    def checked_changes(
        self, asked: dict[str, Any], standing: dict[str, Any], result: Report, has_labels: bool
    ) -> dict[str, Any]:
        return checked_changes(asked, standing, cast(CineReport, result), has_labels)

    def opinions(self, result: Report) -> dict[str, str]:
        from node.exams.cine.presentation import opinions

        return opinions(cast(CineReport, result))

    def labels(self, result: Report) -> dict[str, object]:
        return labels(cast(CineReport, result))

    def demonstration(self) -> "tuple[list[Dataset], dict[str, float]]":
        from dicom_io.write.phantom_study import demonstration

        return demonstration(date.today())  # noqa: DTZ011
