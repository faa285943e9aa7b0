"""Writes index.html: one file, which fetches nothing."""

import base64
import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from node.batch.cohort.glimpses import STEPS, read_glimpses
from node.batch.cohort.ranking import FENCE, LEAST_CASES, Entry, Spread, by_doubt, with_twins
from node.exams.exam import Exam, Exams
from pipeline.about import NOTICE
from pipeline.catalogue import MARGINS_EXPLAINED, Unit
from pipeline.report.model import Report

if TYPE_CHECKING:
    from jinja2 import Template

HERE = Path(__file__).parent
NO_RESULT = "NO RESULT"


@dataclass(frozen=True)
class Column:
    key: str
    heading: str
    unit: str
    meaning: str
    number: Callable[[float], str]
    spread: Spread


@dataclass(frozen=True)
class Group:
    """The cases of one analysis, the most doubtful first."""

    exam: Exam
    columns: list[Column]
    entries: list[Entry]


@cache
def page_template() -> "Template":
    from jinja2 import Environment, FileSystemLoader

    return Environment(loader=FileSystemLoader(HERE), autoescape=True, trim_blocks=True).get_template("page.html")


def write_page(path: Path, exams: Exams, entries: Sequence[Entry]) -> None:
    by_exam: dict[str, list[Entry]] = {name: [] for name in exams}
    for entry in entries:
        by_exam.get(entry.row.get("analysis", ""), next(iter(by_exam.values()))).append(entry)
    script = (HERE / "page.js").read_text(encoding="utf-8")
    made_with = ((each.row.get("software_version"), each.row.get("bundle")) for each in entries)
    page = page_template().render(
        groups=[_group(exams[name], own) for name, own in by_exam.items() if own],
        counts=Counter(map(_verdict, entries)),
        made_with=dict.fromkeys(each for each in made_with if all(each)),
        verdict=_verdict,
        link=lambda entry: quote(bytes(Path(entry.folder.name, entry.report))),
        glimpses=lambda entry: read_glimpses(entry.folder) if entry.row else [],
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=(HERE / "page.css").read_text(encoding="utf-8"),
        steps=STEPS,
        fence=FENCE,
        least_cases=LEAST_CASES,
        margins_explained=MARGINS_EXPLAINED,
        notice=NOTICE,
    )
    path.write_text(page, encoding="utf-8", errors="replace")


def _verdict(entry: Entry) -> str:
    return Report(status=entry.status, reasons=[]).verdict if entry.status else NO_RESULT


def _group(exam: Exam, entries: list[Entry]) -> Group:
    """A number that no case has gets no column."""
    entries = [replace(entry, caveat=exam.presentation.caveat(entry.row)) for entry in entries]
    entries = with_twins(entries, exam.presentation.headline)
    keys = (*exam.presentation.headline, *exam.presentation.also_at_a_glance)
    spreads = {key: spread for key in keys if (spread := Spread.of(entries, key))}
    in_points = [key for key in spreads if key in exam.catalogue and exam.catalogue[key].unit is Unit.PERCENT]
    columns = [_column(exam, key, spread) for key, spread in spreads.items()]
    return Group(exam, columns, by_doubt(entries, spreads, in_points))


def _column(exam: Exam, key: str, spread: Spread) -> Column:
    if measured := exam.catalogue.get(key):
        return Column(key, measured.short, measured.unit.symbol, measured.name, measured.number, spread)
    meaning, unit = next(rest for name, *rest in exam.presentation.label_columns if name == key)
    return Column(key, key.removesuffix("_pct").replace("_", " ").capitalize(), unit, meaning, "{:g}".format, spread)
