"""How the pattern was reached, and which series were used."""

from itertools import groupby

from pipeline.cine import wording
from pipeline.cine.result import CineResult
from pipeline.page import FOOT_TOP, HEAD_HEIGHT, MARGIN, WIDTH, Edition, Page, fitting_size

FULL_WIDTH = WIDTH - 2 * MARGIN


def reasoning_page(result: CineResult, edition: Edition) -> Page:
    page = Page("reasoning", "Reasoning and method", edition)
    sections = {"Decision protocol": _trace(result), "Method": wording.conventions(result), "Series": _series(result)}
    sections = {title: lines for title, lines in sections.items() if lines}
    lines = [line for section in sections.values() for line in section]
    size = fitting_size(lines, FULL_WIDTH - 40, FOOT_TOP - HEAD_HEIGHT - 70 * len(sections), 21)
    y: float = HEAD_HEIGHT
    for title, section in sections.items():
        y = page.heading(MARGIN, y + 24, FULL_WIDTH, title)
        for line in section:
            indent = 40 * line.startswith(" ")
            y = page.paragraph(
                MARGIN + indent, y, FULL_WIDTH - indent, line.strip(), size, page.theme.faint if indent else None
            )
    return page


def _trace(result: CineResult) -> list[str]:
    if result.protocol is None:
        return []
    lines = []
    for (rule, outcome), steps in groupby(result.protocol.trace, key=lambda step: (step.rule, step.rule_outcome)):
        lines += [f"{rule}: {outcome}", *(f" {wording.trace_line(step)}" for step in steps)]
    return [*lines, f"The protocol's pattern: {result.protocol.label.words}."]


def _series(result: CineResult) -> list[str]:
    # A study has dozens of series and only a few reasons.
    numbers: dict[str, list[str]] = {}
    for series in result.series:
        numbers.setdefault(series.reason or "Used.", []).append("?" if series.number is None else str(series.number))
    return [f"Series {', '.join(listed)}. {reason}" for reason, listed in numbers.items()]
