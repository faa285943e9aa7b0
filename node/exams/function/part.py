"""The function part. Each stage is in a module of its own, which only a worker or the reading room loads."""

import logging
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from node.exams.abilities import Earlier, Readiness, ReturnedTo
from node.exams.cluster import Cluster, ClusterFault
from node.exams.correction import Correction, InvalidChange, Standing
from node.exams.function.choices import CONTOURS, OF_THE_BODY, OF_THE_IMAGES, choose, in_words, standing_of
from node.exams.function.files import CASE_FILES, FUNCTION, NO_STACK_FILE, SERIES_FILE
from node.exams.part import Examination, Findings, Part
from pipeline.catalogue import Measurement
from pipeline.cine.follow_up import Thresholds, compared_with, followed, uncompared, urgent_fall
from pipeline.cine.result import CineReport
from pipeline.exchange import Exchange
from pipeline.formats import INFO_FILE, is_nifti
from pipeline.report.model import Report

if TYPE_CHECKING:
    from pydicom import Dataset

    from dicom_io.study.inventory import Inventory
    from dicom_io.study.segs import Seg
    from node.exams.editor import Draft, Editor
    from node.exams.function.clicks import Mending
    from node.exams.function.findings import FunctionFindings
    from node.exams.function.selection import CineSelection
    from node.exams.function.stack import DrawnStack, NoStack
    from node.exams.tracking import Tracking
    from pipeline.cine.interpret import Site
    from pipeline.cine.models import Models, Standards
    from pipeline.cine.reasoning.llm import Agent
    from pipeline.cine.reasoning.protocol import Protocol
    from pipeline.cine.segmented import ChosenPhases, Segmented
    from pipeline.imaging.label_order import LabelOrder
    from pipeline.imaging.series import ImageSeries
    from pipeline.training.loop import OnProgress

NOTHING_TO_CHOOSE = "This result has no short-axis stack, so nothing can be chosen or drawn for one."

log = logging.getLogger(__name__)


class Function(Part["CineSelection", "DrawnStack | NoStack", "FunctionFindings"]):
    name, title = FUNCTION, "the short-axis stack"
    first_choices: Sequence[str] = (*OF_THE_IMAGES, CONTOURS)
    choices, case_files = (*first_choices, *OF_THE_BODY), CASE_FILES

    @property
    def catalogue(self) -> Mapping[str, Measurement]:
        from pipeline.cine.measurement.catalogue import CATALOGUE

        return CATALOGUE

    @cached_property
    def models(self) -> "Models":
        from pipeline.cine.models import load_models

        return load_models(self.bundle, self.backend_choice)

    @cached_property
    def standards(self) -> "Standards":
        """The reading room and `--contours` load no network."""
        from pipeline.cine.models import load_standards

        return self.models if "models" in vars(self) else load_standards(self.bundle)

    @property
    def mending(self) -> "Mending":
        from node.exams.function.clicks import Mending

        return Mending.beside_studies(self.settings.cine.mending_bundle, self.backend_choice)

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

    @property
    def _thresholds(self) -> Thresholds:
        return Thresholds(**self.settings.change.model_dump())

    @cached_property
    def _cluster(self) -> Cluster | None:
        address = self.settings.analysis.scheduler_address
        return Cluster(address, self.settings.analysis.timeout_seconds / 3) if address else None

    def warm(self) -> Readiness:
        import node.exams.function.findings  # noqa: F401

        _ = self.site, self._cluster
        return Readiness(self.models.backend, self.models.manifest.identity, self.models.backend_failures)

    # The stages, in order.

    def applies_to(self, inventory: "Inventory") -> bool:
        return any(series.cine_like for series in inventory.series.values())

    def select(self, inventory: "Inventory") -> "CineSelection":
        from node.exams.function.selection import select_stacks

        return select_stacks(inventory)

    def draw(self, selection: "CineSelection | None", examination: Examination) -> "DrawnStack | NoStack":
        from node.exams.function import drawing, kept, masks
        from pipeline.imaging.label_order import OUR_ORDER

        request = examination.request
        if selection is None and (none := kept.load_no_stack(cast(Path, request.previous_folder))):
            return none
        selection = selection or kept.reopen(cast(Path, request.previous_folder))
        if request.contours:
            return masks.drawn_from_masks(selection, request.contours, request.labels or OUR_ORDER)
        return drawing.draw(selection, examination.corrections(self.name), request, self.run_networks)

    def run_networks(self, series: "ImageSeries", chosen: "ChosenPhases") -> "Segmented":
        from node.exams.function.cluster import segment_on_worker, segmented_at
        from pipeline.cine.analysis import segment

        if self._cluster is None:
            return segment(series, self.models, chosen)
        try:
            return self._cluster.run(segment_on_worker, series, chosen, self.models.manifest.identity)
        except ClusterFault as fault:
            log.error("The cluster FAILED, so this study is analysed here: %s", fault)
            return segmented_at(series, self.models, chosen, f"on the node, because {fault}")

    def measure(self, drawing: "DrawnStack | NoStack", examination: Examination) -> "FunctionFindings":
        from node.exams.function.findings import findings_of

        return findings_of(drawing, examination, self.standards, self.site)

    def present(self, findings: "FunctionFindings", report: Report) -> Report:
        return report.model_copy(update=dict(findings.report))

    def store(self, findings: "FunctionFindings", folder: Path, previous: Path | None) -> None:
        findings.store(folder, previous)

    def load(self, folder: Path) -> "DrawnStack | NoStack":
        from node.exams.function.kept import load_no_stack, load_stack

        return load_no_stack(folder) or load_stack(folder)

    def stored_findings(self, folder: Path) -> Findings:
        from node.exams.function.findings import stored_findings

        return stored_findings(folder)

    def compare(self, report: Report, earlier: Earlier | None) -> Report:
        alone = uncompared(cast(CineReport, report))
        if earlier is None:
            return alone
        return compared_with(alone, CineReport.model_validate(earlier.document), earlier.study_date, self._thresholds)

    def followed(self, report: Report) -> dict[str, float]:
        return followed(cast(CineReport, report))

    def urgent(self, report: Report) -> str | None:
        return urgent_fall(cast(CineReport, report), self._thresholds)

    def ask_llm(self, report: Report) -> tuple[Report, list[Exchange]]:
        if self.agent is None:
            return report, []
        from pipeline.cine.reasoning.llm import ask_llm

        return ask_llm(self.agent, self._protocol, cast(CineReport, report))

    # Corrections.

    def choose(
        self, asked: dict[str, Any], corrections: Sequence[Correction], report: Report, folder: Path | None
    ) -> Correction | None:
        if report.partial:
            raise InvalidChange(NOTHING_TO_CHOOSE)
        return choose(asked, corrections, cast(CineReport, report), folder)

    def standing(self, corrections: Sequence[Correction]) -> Standing:
        return standing_of(corrections)

    def needs_images(self, correction: Correction) -> bool:
        return "stack" in correction.changes

    def is_drawn(self, examination: Examination) -> bool:
        from node.exams.function.contouring import chosen_phases

        standing, drawing = standing_of(examination.corrections(self.name)), examination.drawings[self.name]
        return not self.series(drawing) or bool(chosen_phases(standing) == drawing.contoured.asked)

    def prepare_to_edit(self) -> None:
        import node.exams.function.room  # noqa: F401

        _ = self.standards, self.site
        self.mending.warm()

    def can_open(self, folder: Path) -> bool:
        return any((folder / name).exists() for name in (SERIES_FILE, NO_STACK_FILE))

    def tracking(self, examination: Examination) -> "Tracking":
        from node.exams.function.strain import strain_tracking

        return strain_tracking(examination.findings(self.name))

    def series(self, drawing: "DrawnStack | NoStack") -> "dict[str, ImageSeries]":
        from node.exams.function.stack import DrawnStack

        return {drawing.cine.digest: drawing.cine.series} if isinstance(drawing, DrawnStack) else {}

    def in_words(self, correction: Correction) -> list[str]:
        return [in_words(key, value) for key, value in correction.changes.items()]

    def editor(self, examination: Examination, draft: "Draft", reader: str) -> "Editor":
        from node.exams.editor import Editor
        from node.exams.function.room import StackEditor

        if self.series(examination.drawings[self.name]):
            return StackEditor(examination, draft, reader, self.mending)
        if draft.choices.keys() & self.choices or any(each.part == self.name for each in draft.annotations):
            raise InvalidChange(NOTHING_TO_CHOOSE)
        return Editor()

    def correction_from(self, seg: "Seg", to: ReturnedTo, author: str) -> Correction | None:
        from node.exams.function.returned import correction_from

        return correction_from(seg, to, author)

    # Other ways in, and out.

    def takes_file(self, source: Path) -> bool:
        return is_nifti(source) or (source / INFO_FILE).is_file()

    def select_file(self, source: Path) -> "CineSelection":
        from node.exams.function.selection import select_research_file

        return select_research_file(source)

    def export(self, findings: "FunctionFindings", out: Path) -> None:
        from node.exams.function.masks import write_masks

        if findings.stack and findings.segmented:
            write_masks(findings.stack.cine, findings.segmented.contours, out)

    def export_case(self, case: Path, out: Path, patient: str) -> None:
        from node.exams.function.cases import write_case

        write_case(case, out, patient)

    def adapt(
        self,
        cases: Path,
        out: Path,
        name: str,
        budget_s: float,
        report: "OnProgress",
        say: Callable[[str], None],
        labels: "LabelOrder",
    ) -> str:
        from pipeline.bundles import read_manifest
        from pipeline.cine.manifest import CineManifest
        from pipeline.cine.training.adapt import Adaptation, adapt

        adapted = adapt(Adaptation(cases, out, self.bundle, name, budget_s, labels), report, say)
        return read_manifest(CineManifest, adapted).identity

    def demonstration(self) -> "tuple[list[Dataset], dict[str, float]]":
        from dicom_io.write.phantom_study import demonstration

        return demonstration(date.today())  # noqa: DTZ011
