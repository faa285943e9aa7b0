"""An angiogram's report, as the terminal shows it and as it goes to the PACS."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from dicom_io.write.publication import OutputKind, Publication
from node.exams.angio.columns import LABEL_COLUMNS, labels
from node.exams.exam import Further, Presentation
from pipeline.angio.result import AngioReport
from pipeline.report.model import Status

if TYPE_CHECKING:
    from dicom_io.write.writer import Output
    from pipeline.report.blocks import Picture


class AngioPresentation(Presentation):
    also_at_a_glance, label_columns = tuple(name for name, *_ in LABEL_COLUMNS), LABEL_COLUMNS
    what_to_send = (
        "Send the coronary runs from the PACS, with all their frames, as the scanner's own X-ray angiography images "
        "and not as screen captures."
    )

    def labels(self, report: AngioReport) -> dict[str, object]:
        return labels(report)

    def glimpses(self, folder: Path, report: AngioReport) -> "list[Picture]":
        from dicom_io.write.angio.stored import StoredAngio
        from pipeline.angio.drawing import key_frame

        pictures = []
        for key, run, pixels in StoredAngio.load(folder).reported():
            picture = key_frame(pixels, key.segments, [(each.name, each.found) for each in run.marks], key.curves)
            pictures.append(replace(picture, caption=f"Run {run.number}"))
        return pictures

    def details(self, report: AngioReport) -> list[str]:
        return [] if report.status is Status.REJECTED else [run.sentence for run in report.runs]

    def prepare(self, kinds: Collection[OutputKind]) -> None:
        import dicom_io.write.angio.pictures

        if OutputKind.SR in kinds:
            import dicom_io.write.angio.render  # noqa: F401

    def render(
        self,
        folder: Path,
        report: AngioReport,
        publication: Publication,
        kinds: Collection[OutputKind],
        further: Further,
    ) -> "list[Output]":
        from dicom_io.write.angio.pictures import render_pictures
        from dicom_io.write.angio.stored import StoredAngio

        stored = replace(StoredAngio.load(folder), result=report)
        measurements = []
        if OutputKind.SR in kinds:
            from dicom_io.write.angio.render import render_measurements

            measurements = render_measurements(stored, publication)
        return [*measurements, *render_pictures(stored, publication, kinds)]
