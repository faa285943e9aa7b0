"""The flow part."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

from node.exams.correction import Correction
from node.exams.flow.files import FILE
from node.exams.function.files import FUNCTION
from node.exams.part import Examination, Part
from pipeline.catalogue import LeastChange, Measurement
from pipeline.flow.catalogue import CATALOGUE, followed
from pipeline.flow.report import FLOW, WithFlow
from pipeline.report.model import Report, Status

if TYPE_CHECKING:
    from pydicom import Dataset

    from dicom_io.study.flow import FlowCines
    from dicom_io.study.inventory import Inventory
    from dicom_io.write.further import Written
    from dicom_io.write.writer import Writer
    from node.exams.editor import Draft, Editor
    from node.exams.flow.drawing import FlowDrawing
    from node.exams.flow.findings import FlowFindings
    from pipeline.flow.limits import Limits
    from pipeline.imaging.series import ImageSeries
    from pipeline.report.blocks import Page, Picture

DEMO_SERIES = (10, 12)


class Flow(Part["FlowCines", "FlowDrawing", "FlowFindings"]):
    name, title = FLOW, "the flow"

    @property
    def catalogue(self) -> Mapping[str, Measurement]:
        return CATALOGUE

    @cached_property
    def limits(self) -> "Limits":
        from node.exams.flow.findings import limits_of

        return limits_of(self.settings.flow)

    def applies_to(self, inventory: "Inventory") -> bool:
        return bool(self.select(inventory).cines)

    def select(self, inventory: "Inventory") -> "FlowCines":
        from dicom_io.study.flow import flow_cines

        return flow_cines(inventory)

    def draw(self, selection: "FlowCines | None", examination: Examination) -> "FlowDrawing | None":
        previous, is_corrected = examination.request.previous_folder, bool(examination.corrections(FLOW))
        has_images = selection and (selection.cines or selection.passed_over)
        if not (has_images or is_corrected or (previous and self.can_open(previous))):
            return None
        from node.exams.flow.drawing import FlowDrawing, draw_flow

        # Corrections whose images have all gone must still be said to have lapsed.
        return draw_flow(selection, examination.request) or (FlowDrawing() if is_corrected else None)

    def measure(self, drawing: "FlowDrawing", examination: Examination) -> "FlowFindings":
        from node.exams.flow.findings import bases_in, findings_of

        found = findings_of(drawing, examination.corrections(FLOW), self.limits)
        return replace(found, bases=bases_in(examination.findings(FUNCTION)))

    def present(self, findings: "FlowFindings", report: Report) -> Report:
        from pipeline.flow.derive import Cine
        from pipeline.flow.section import with_flow

        whole = cast(WithFlow, report)
        if report.status is Status.REJECTED:
            return report
        cine = Cine(whole.measurements, whole.volumes_complete, bool(whole.ef_floors), findings.bases)
        return with_flow(whole, findings.flows, cine, self.limits)

    def store(self, findings: "FlowFindings", folder: Path, previous: Path | None) -> None:
        from node.exams.flow.drawing import store

        store(findings.drawing, findings.outlines, folder, previous)

    def load(self, folder: Path) -> "FlowDrawing | None":
        if not self.can_open(folder):
            return None
        from node.exams.flow.drawing import load

        return load(folder)

    def title_of(self, drawing: "FlowDrawing", digest: str) -> str:
        from pipeline.flow.wording import series_words

        drawn = next(each for each in drawing.planes if digest in (each.digest, each.velocity_digest))
        return f"the flow of {series_words(drawn.source.number)}"

    def in_words(self, correction: Correction) -> list[str]:
        from node.exams.flow.choices import in_words

        return list(in_words(correction))

    def prepare_to_edit(self) -> None:
        import node.exams.flow.room  # noqa: F401

    def can_open(self, folder: Path) -> bool:
        return (folder / FILE).exists()

    def series(self, drawing: "FlowDrawing") -> "dict[str, ImageSeries]":
        pairs = (
            ((each.digest, each.plane.magnitude), (each.velocity_digest, each.plane.phase)) for each in drawing.planes
        )
        return dict(each for pair in pairs for each in pair)

    def editor(self, examination: Examination, draft: "Draft", reader: str) -> "Editor":
        from node.exams.flow.room import FlowEditor

        return FlowEditor(examination, draft, reader, self.limits)

    def objects(self, folder: Path, report: WithFlow, writer: "Writer") -> "Written":
        from dicom_io.write.flow.report import flow_groups
        from dicom_io.write.further import Written

        return Written(groups=list(flow_groups(writer, report)))

    def pages(self, folder: Path, report: WithFlow) -> "list[Page]":
        if not report.flow:
            return []
        from node.exams.flow.drawing import shown_in
        from pipeline.flow.pages import flow_page

        return [flow_page(report, shown_in(folder))]

    def glimpses(self, folder: Path, report: WithFlow) -> "list[Picture]":
        if not report.flow:
            return []
        from node.exams.flow.drawing import shown_in
        from pipeline.flow.pages import name_of, pictures

        shown = shown_in(folder)
        by_plane = [own for key in shown if (own := [each for each in report.flow if each.plane == key])][:3]
        return [
            replace(pictures(own, shown[own[0].plane], 1)[0], tag=None, caption=name_of(own[0])) for own in by_plane
        ]

    def follows(self, report: WithFlow, before: WithFlow) -> Mapping[str, LeastChange]:
        site, spoilt = self.settings.flow, report.spoilt_by_flow | before.spoilt_by_flow
        offered = followed(site.change_fraction_points, site.change_qp_qs, site.change_peak_pct)
        return {key: least for key, least in offered.items() if key not in spoilt}

    def demonstration_beside(self, like: "Dataset") -> "tuple[list[Dataset], dict[str, float]]":
        from dicom_io.write.flow.phantom import flow_series
        from pipeline.flow.phantom import AORTIC_PLANE, PULMONARY_PLANE, TRUTH

        planes = zip((AORTIC_PLANE, PULMONARY_PLANE), DEMO_SERIES, strict=True)
        return [image for phantom, number in planes for image in flow_series(phantom.plane(), like, number)], TRUTH
