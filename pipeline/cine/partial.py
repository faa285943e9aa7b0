"""The start of a report on a study whose flow, late enhancement or maps are measured, and whose ventricles are not."""

from collections.abc import Sequence

from pipeline.cine.sectioned import SectionedReport
from pipeline.report.model import TITLES, Finding, Section, SeriesUse, Status

NO_STACK = "The ventricles are not measured, as the study has no usable short-axis cine stack."


def without_stack(refusals: Sequence[str], notes: Sequence[str], series: Sequence[SeriesUse]) -> SectionedReport:
    """`refusals` say why a cine that the study has could not be used."""
    said = {"technique": [Finding(key="acquisition", text=NO_STACK)], "other": []}
    report = SectionedReport(
        status=Status.OK,
        reasons=[],
        partial=True,
        limitations=list(refusals),
        notes=list(notes),
        narrative=NO_STACK,
        series=list(series),
        sections=[Section(key=key, part="function", title=TITLES[key], findings=each) for key, each in said.items()],
    )
    return report.with_reasons(*refusals)
