"""The passages that the summary of any exam has."""

from collections.abc import Sequence

from pipeline.report.blocks import Block, Group, Page, Prose, Table, Text
from pipeline.report.model import Report, Section

SMALL_PRINT = 17.5
# A conclusion of more lines than this is run together, or it could fill dozens of pages.
MAX_CONCLUSION_LINES = 80
NOTHING_CHANGED = "Nothing. The reader accepted the automatic result."


def small_print(words: str, indent: int = 0) -> Text:
    return Text(words, SMALL_PRINT, "faint", indent=indent)


def prose(*groups: Group) -> Prose:
    """Of those that have something to say."""
    return Prose([group for group in groups if group.blocks])


def summary_prose(result: Report, changes: Sequence[str], findings: Group) -> Prose:
    """What readers have added comes first: the conclusion, their changes, and what they were asked to look at."""
    conclusion = result.signature.conclusion.splitlines() if result.signature else []
    if len(conclusion) > MAX_CONCLUSION_LINES:
        conclusion = [" ".join(conclusion)]
    if result.signature and result.corrections is not None and not changes:
        changes = [NOTHING_CHANGED]
    return prose(
        Group("Reader's conclusion", [Text(line) for line in conclusion]),
        Group("What changed", [Text(change) for change in changes]),
        Group("Cleared by the signature", [small_print(reason) for reason in result.cleared_reasons]),
        findings,
        *map(_section, result.sections),
    )


def plain_summary(result: Report, title: str) -> Page:
    """For an exam that has no table of its own."""
    findings = Group("Automatic findings", [Text(result.narrative)] if result.narrative else [])
    return Page("summary", title, [summary_prose(result, result.corrections or [], findings)], every_reason=True)


def _section(section: Section) -> Group:
    rows = [[Text(number.name), Text(number.text)] for number in section.numbers]
    table: list[Block] = [Table([560, None], rows)] if rows else []
    return Group(section.title, [*table, *map(Text, section.sentences)])
