"""A cine result, as the dashboard and the terminal show it."""

from pipeline.cine.result import CineReport
from pipeline.cine.wording import (
    LONG_AXIS_HEADLINE,
    READER_HEADLINE,
    STRAIN_HEADLINE,
    comparison_note,
    pattern_headline,
    quoted_all,
)


def opinions(result: CineReport) -> dict[str, str]:
    shown = {"Closest pattern": pattern_headline(result)} if result.measurements else {}
    if result.is_incomplete:
        shown["Coverage"] = "INCOMPLETE: the volumes are too low by an unknown amount"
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
