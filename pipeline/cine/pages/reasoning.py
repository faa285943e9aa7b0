"""How the pattern was reached, and which series were used."""

from collections.abc import Iterator
from itertools import groupby

from pipeline.cine import wording
from pipeline.cine.result import CineReport
from pipeline.flow import Paragraph, Section, flow
from pipeline.page import Edition, Page


def reasoning_pages(result: CineReport, edition: Edition) -> Iterator[Page]:
    page = Page("reasoning", "Reasoning and method", edition)
    sections = [
        Section("Decision protocol", _trace(result)),
        Section("Method", [Paragraph(convention) for convention in wording.conventions(result)]),
        Section("Series", _series(result)),
    ]
    return flow(page, page.top, sections)


def _trace(result: CineReport) -> list[Paragraph]:
    if result.protocol is None:
        return []
    lines = []
    for (rule, outcome), steps in groupby(result.protocol.trace, key=lambda step: (step.rule, step.rule_outcome)):
        lines.append(Paragraph(f"{rule}: {outcome}"))
        lines += [Paragraph(wording.trace_line(step), small=True, indented=True) for step in steps]
    return [*lines, Paragraph(f"The protocol's pattern: {result.protocol.label.words}.")]


def _series(result: CineReport) -> list[Paragraph]:
    # A study has dozens of series and only a few reasons.
    numbers: dict[str, list[str]] = {}
    for series in result.series:
        numbers.setdefault(series.reason or "Used.", []).append("?" if series.number is None else str(series.number))
    return [Paragraph(f"Series {', '.join(listed)}. {reason}") for reason, listed in numbers.items()]
