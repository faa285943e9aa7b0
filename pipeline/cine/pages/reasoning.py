"""How the pattern was reached, and which series were used."""

from itertools import groupby

from pipeline.cine import wording
from pipeline.cine.result import CineReport
from pipeline.report.blocks import Group, Page, Text
from pipeline.report.passages import prose, small_print


def reasoning_pages(result: CineReport) -> list[Page]:
    """A reader's report gives its method with its measurements, and needs this page only for a pattern."""
    if result.is_readers and result.protocol is None:
        return []
    text = prose(
        Group("Decision protocol", _trace(result)),
        Group("Method", [Text(convention) for convention in wording.conventions(result)]),
        Group("Series", _series(result) if wording.speaks_of_technique(result) else []),
    )
    return [Page("reasoning", "Reasoning and method", [text])]


def _trace(result: CineReport) -> list[Text]:
    if result.protocol is None:
        return []
    lines = []
    for (rule, outcome), steps in groupby(result.protocol.trace, key=lambda step: (step.rule, step.rule_outcome)):
        lines.append(Text(f"{rule}: {outcome}"))
        lines += [small_print(wording.trace_line(step), indent=40) for step in steps]
    return [*lines, Text(f"The protocol's pattern: {result.protocol.label.words}.")]


def _series(result: CineReport) -> list[Text]:
    # A study has dozens of series and only a few reasons.
    numbers: dict[str, list[str]] = {}
    for series in result.series:
        numbers.setdefault(series.reason or "Used.", []).append("?" if series.number is None else str(series.number))
    return [Text(f"Series {', '.join(listed)}. {reason}") for reason, listed in numbers.items()]
