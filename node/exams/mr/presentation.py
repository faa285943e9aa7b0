"""An MR exam's report, as the dashboard and the terminal show it and as it goes to the PACS."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dicom_io.write.publication import PICTURES, OutputKind, Publication
from node.exams.exam import Further, Presentation
from node.exams.mr.columns import ALSO_AT_A_GLANCE, LABEL_COLUMNS, labels
from pipeline.catalogue import LeastChange, Measurement
from pipeline.cine import transcript
from pipeline.cine.follow_up import comparison_note, with_further_changes
from pipeline.cine.result import CineReport
from pipeline.cine.wording import (
    LONG_AXIS_HEADLINE,
    READER_HEADLINE,
    STRAIN_HEADLINE,
    pattern_headline,
    quoted_all,
    speaks_of_pattern,
)
from pipeline.report.transcript import Passage

if TYPE_CHECKING:
    from dicom_io.write.writer import Output
    from pipeline.report.blocks import Picture

INCOMPLETE = "INCOMPLETE: the volumes are too low by an unknown amount"


class MrPresentation(Presentation):
    headline = ("lv_edv_ml", "lv_esv_ml", "lv_ef_pct", "rv_edv_ml", "rv_esv_ml", "rv_ef_pct", "lv_mass_g")
    also_at_a_glance, label_columns = ALSO_AT_A_GLANCE, LABEL_COLUMNS
    what_to_send = (
        "Send the short-axis cine stack from the PACS: every slice from the base to the apex, with all its phases, as "
        "the scanner's own images and not as screen captures. Send the two-, three- and four-chamber cines with it, "
        "and any flow, late enhancement and maps."
    )

    def keys_with_margins(self) -> Collection[str]:
        from pipeline.cine.measurement.catalogue import INDEXED
        from pipeline.cine.measurement.margins import DEFAULT_MARGINS

        return {*DEFAULT_MARGINS, *(INDEXED[key] for key in DEFAULT_MARGINS if key in INDEXED)}

    def labels(self, report: CineReport) -> dict[str, object]:
        return labels(report)

    def caveat(self, row: Mapping[str, Any]) -> str | None:
        has_volumes = any(row.get(key) is not None for key in self.headline)
        return INCOMPLETE if has_volumes and not row.get("volumes_complete") else None

    def glimpses(self, folder: Path, report: CineReport) -> "list[Picture]":
        from dicom_io.write.cine.stored import StoredCine
        from pipeline.cine.pages.glimpses import glimpses

        views = StoredCine.load(folder, with_long_axis=False).views
        return glimpses(views) if views else []

    def glimpse_key(self) -> dict[str, str]:
        from pipeline.cine.pages.contours import COLOURS, LEGEND
        from pipeline.report.blocks import as_ink

        return {words: as_ink(COLOURS[structure]) for structure, words in LEGEND.items()}

    def keeps_contours(self, signed: CineReport, automatic: CineReport) -> bool:
        return signed.stack == automatic.stack and not signed.edited

    def opinions(self, report: CineReport) -> dict[str, str]:
        return opinions(report)

    def earlier_study(self, report: CineReport) -> str | None:
        return comparison_note(report)

    def passages(self, report: CineReport, catalogue: Mapping[str, Measurement]) -> list[Passage]:
        return transcript.passages(report)

    def contradictions(self, typed: str, report: CineReport, catalogue: Mapping[str, Measurement]) -> list[str]:
        from pipeline.cine.reasoning.contradictions import contradictions

        return list(contradictions(typed, report, catalogue))

    def prepare(self, kinds: Collection[OutputKind]) -> None:
        import dicom_io.write.cine.pictures

        if OutputKind.SR in kinds:
            import dicom_io.write.cine.render  # noqa: F401

    def render(
        self,
        folder: Path,
        report: CineReport,
        publication: Publication,
        kinds: Collection[OutputKind],
        further: Further,
    ) -> "list[Output]":
        from dicom_io.write.cine.pictures import render_pictures
        from dicom_io.write.cine.stored import StoredCine
        from dicom_io.write.writer import Writer

        stored = replace(StoredCine.load(folder), result=report)
        outputs = []
        if OutputKind.SR in kinds:
            from dicom_io.write.cine.render import render_measurements

            writer = Writer(stored.source.identity, report, publication)
            written = {name: part.objects(folder, report, writer) for name, part in further.items()}
            outputs += render_measurements(stored, publication, written)
        if PICTURES & set(kinds):
            pages = [page for part in further.values() for page in part.pages(folder, report)]
            outputs += render_pictures(stored, publication, kinds, pages)
        return outputs

    def compared_further(
        self, report: CineReport, before: CineReport, day: date, followed: Sequence[tuple[Measurement, LeastChange]]
    ) -> CineReport:
        return with_further_changes(report, before, day, followed)


def opinions(result: CineReport) -> dict[str, str]:
    shown = {"Closest pattern": pattern_headline(result)} if speaks_of_pattern(result) else {}
    if result.is_incomplete:
        shown["Coverage"] = INCOMPLETE
    shown |= _beyond_volumes(result)
    if note := comparison_note(result):
        shown["Earlier study"] = note
    if result.diagnosis and result.protocol:
        shown |= {"Classifier": result.diagnosis.label.words, "Protocol": result.protocol.label.words}
    if result.llm:
        shown["LLM (never sent to the PACS)"] = result.llm.label.words if result.llm.label else "no usable answer"
        shown["Narrative"] = result.narrative_source
    return shown


def _beyond_volumes(result: CineReport) -> dict[str, str]:
    views = [each.view.words + ("" if each.measured else " (not used)") for each in result.long_axis]
    shown = {
        "Strain": ", ".join(quoted_all(result, STRAIN_HEADLINE)),
        "Short-axis strain": (result.strain and result.strain.reason) or "",
        "Long axis": ", ".join(quoted_all(result, LONG_AXIS_HEADLINE)),
        "Long-axis views": ", ".join(views).replace(" view", "").capitalize(),
        "Drawn by a reader": ", ".join(quoted_all(result, READER_HEADLINE)),
    }
    return {heading: words for heading, words in shown.items() if words}
