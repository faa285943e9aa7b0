"""A report without its pictures. The clipboard, HL7 and FHIR all take their words and numbers from here."""

import unicodedata
from collections.abc import Mapping, Sequence
from html import escape
from typing import Literal, Self

from pydantic import BaseModel

from pipeline.catalogue import Concept, Measurement
from pipeline.report.model import Report, Section, Status

# Our own signs, for systems that garble whatever is not ASCII.
ASCII = str.maketrans({"“": '"', "”": '"', "’": "'", "–": "-", "−": "-", "×": "x", "≥": ">=", "≤": "<=", "²": "2"})
NOT_SIGNED = "NOT SIGNED"

Flag = Literal["low", "normal", "high"]


class Figure(BaseModel):
    key: str
    name: str
    code: Concept
    number: str
    ucum: str
    # The number with its unit, as people read it.
    text: str
    normal: tuple[float, float] | None = None
    flag: Flag | None = None
    margin: str = ""
    earlier: str = ""

    @classmethod
    def of(cls, definition: Measurement, report: Report) -> Self:
        value, margin = report.measurements[definition.key], report.margins.get(definition.key)
        return cls(
            key=definition.key,
            name=definition.name.translate(ASCII),
            code=definition.code,
            number=definition.number(value),
            ucum=definition.unit.ucum,
            text=definition.text(value).translate(ASCII),
            margin=" to ".join(map(definition.number, margin or ())),
        )

    @property
    def beside(self) -> dict[str, str]:
        """What goes with the number, by its heading."""
        normal = " to ".join(f"{limit:g}" for limit in self.normal or ())
        return {"Normal": normal, "Margin": self.margin, "Earlier": self.earlier}

    @property
    def flagged(self) -> str:
        return f"{self.text}, {self.flag}" if self.flag in ("low", "high") else self.text


class Passage(BaseModel):
    # That of the section whose numbers it holds.
    key: str = ""
    title: str = ""
    figures: list[Figure] = []
    # A reader's may be empty, and keep their spaces.
    lines: list[str] = []


class Transcript(BaseModel):
    passages: list[Passage]

    @property
    def figures(self) -> list[Figure]:
        return list({figure.key: figure for passage in self.passages for figure in passage.figures}.values())

    def headed(self, *lines: str) -> "Transcript":
        return Transcript(passages=[Passage(lines=list(lines)), *self.passages])

    def as_text(self) -> str:
        """One number to a line, since columns fall apart in a proportional font."""

        def line(figure: Figure) -> str:
            beside = "; ".join(f"{heading.lower()} {words}" for heading, words in figure.beside.items() if words)
            return f"{figure.name}: {figure.flagged}" + (f" ({beside})" if beside else "")

        blocks = (
            [*filter(None, [each.title.upper()]), *map(line, each.figures), *each.lines] for each in self.passages
        )
        return "\n\n".join("\n".join(map(printable, block)) for block in blocks)

    def as_html(self) -> str:
        """Also valid XHTML. It has no styles, so that it takes on those of the document that it is pasted into."""
        return "".join(map(_html, self.passages))


def transcribe(
    report: Report, catalogue: Mapping[str, Measurement], own: Sequence[Passage] = (), typed: str = ""
) -> Transcript:
    """`own` holds what the report says in keys of its own. `typed` is the conclusion of one that is not signed."""
    signature = report.signature
    conclusion = signature.conclusion if signature else typed.strip()
    tables = {each.key: each.figures for each in own}
    sections = [_section(each, report, catalogue, tables.get(each.key, [])) for each in report.sections]
    others = [_ours(each) for each in own if all(each.key != section.key for section in report.sections)]
    warnings = [] if report.status is Status.OK else [report.verdict, *report.reasons]
    # The conclusion or the sections may say it already.
    is_said = report.narrative in conclusion or len(others) < len(own) or report.is_told_in_sections
    findings = [] if is_said else [report.narrative]
    closing = [f"{signature.words}." if signature else NOT_SIGNED, report.notice]
    passages = [
        _ours(Passage(lines=warnings)),
        Passage(title="Impression" if report.is_readers else "Conclusion", lines=conclusion.splitlines()),
        _ours(Passage(title="Limitations", lines=report.stated_limitations)),
        _ours(Passage(title="Automatic findings", lines=findings)),
        *(each for each in others if each.key),
        *sections,
        *(each for each in others if not each.key),
        Passage(lines=closing),
    ]
    return Transcript(passages=[each for each in passages if each.figures or each.lines])


def printable(text: str) -> str:
    """Without the characters that end a line, or that XML and UTF-8 cannot hold."""
    return "".join(
        " " if unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") or letter in "\ufffe\uffff" else letter
        for letter in text
    )


def _section(section: Section, report: Report, catalogue: Mapping[str, Measurement], table: list[Figure]) -> Passage:
    quoted = [Figure.of(catalogue[number.key], report) for number in section.numbers]
    passage = _ours(Passage(title=section.title, figures=[*table, *quoted], lines=section.sentences))
    passage.lines += f"Reader's comment: {section.comment}".splitlines() if section.comment else []
    return passage


def _ours(passage: Passage) -> Passage:
    return passage.model_copy(update={"lines": [line.translate(ASCII) for line in passage.lines]})


def _html(passage: Passage) -> str:
    def row(tag: str, *cells: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    parts = [f"<p><b>{escape(passage.title)}</b></p>"] if passage.title else []
    if figures := passage.figures:
        columns = [heading for heading in figures[0].beside if any(each.beside[heading] for each in figures)]
        rows = (row("td", each.name, each.flagged, *(each.beside[name] for name in columns)) for each in figures)
        parts.append(f'<table border="1">{row("th", "Measurement", "Value", *columns)}{"".join(rows)}</table>')
    if passage.lines:
        parts.append(f"<p>{'<br/>'.join(escape(printable(line)) for line in passage.lines)}</p>")
    return "".join(parts)
