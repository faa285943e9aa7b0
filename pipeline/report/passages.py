"""The passages that the summary of any exam has."""

from collections.abc import Sequence
from dataclasses import replace

from pipeline.report.blocks import Block, Group, Page, Prose, Table, Text
from pipeline.report.model import Report, Section

SMALL_PRINT, IMPRESSION = 17.5, 23
COMMENT = "Reader's comment"
# A text of more lines than this is run together, or it could fill dozens of pages.
MAX_TYPED_LINES = 80
NOTHING_CHANGED = "Nothing. The reader accepted the automatic result."


def small_print(words: str, indent: int = 0) -> Text:
    return Text(words, SMALL_PRINT, "faint", indent=indent)


def prose(*groups: Group) -> Prose:
    """Of those that have something to say."""
    return Prose([group for group in groups if group.blocks])


def summary_prose(result: Report, changes: Sequence[str], findings: Group) -> Prose:
    """Of an automatic report, which an earlier release may have signed as it was."""
    if result.signature and result.corrections is not None and not changes:
        changes = [NOTHING_CHANGED]
    return prose(
        Group("Reader's conclusion", _typed(result.signature.conclusion if result.signature else "")),
        *readers_work(result, changes),
        findings,
        *map(_section, result.further_sections),
    )


def readers_work(result: Report, changes: Sequence[str]) -> list[Group]:
    return [
        Group("What changed", [Text(change) for change in changes]),
        Group("Cleared by the signature", [small_print(reason) for reason in result.cleared_reasons]),
    ]


def readers_report(result: Report) -> list[Group]:
    """The impression, and then each section, with the reader's words set apart from those that were generated."""
    impression = _typed(result.signature.conclusion if result.signature else "")
    return [
        Group("Impression", [replace(line, size=IMPRESSION, bold=True) for line in impression]),
        Group("Limitations", [Text(each) for each in result.stated_limitations]),
        *map(_section, result.sections),
    ]


def plain_summary(result: Report, title: str) -> Page:
    """For an exam that has no table of its own."""
    findings = Group("Automatic findings", [Text(result.narrative)] if result.narrative else [])
    if not result.is_readers:
        return Page("summary", title, [summary_prose(result, result.corrections or [], findings)], every_reason=True)
    untold = [] if result.is_told_in_sections else [findings]
    groups = [*readers_report(result), *untold, *readers_work(result, result.corrections or [])]
    return Page("summary", title, [prose(*groups)], every_reason=True)


def _typed(words: str) -> list[Text]:
    lines = words.splitlines()
    return [Text(line) for line in ([" ".join(lines)] if len(lines) > MAX_TYPED_LINES else lines)]


def _section(section: Section) -> Group:
    rows = [[Text(number.name), Text(number.text)] for number in section.numbers]
    blocks: list[Block] = [Table([560, None], rows)] if rows else []
    blocks += [Text(" ".join(section.sentences))] if section.findings else []
    if section.comment:
        blocks += [small_print(COMMENT, 30), *(replace(line, bold=True, indent=30) for line in _typed(section.comment))]
    return Group(section.title, blocks)
