"""Text of any length, which runs down a page and on to further ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from pipeline.lettering import wrapped
from pipeline.page import (
    FOOT_HEIGHT,
    FULL_WIDTH,
    HEAD_HEIGHT,
    HEADING_HEIGHT,
    LINE_SPACING,
    MARGIN,
    PARAGRAPH_GAP,
    SCREEN_HEIGHT,
    Page,
    paragraph_height,
)
from pipeline.report.model import Report

# Text that does not fit at the smallest of these sizes goes on to another page.
SIZES = (23, 22, 21, 20, 19, 18)
SIZE_WHEN_CONTINUED = 20
SMALL_PRINT, INDENT, SECTION_GAP, BOTTOM_GAP = 0.88, 40, 12, 10
MAX_BODY_HEIGHT = SCREEN_HEIGHT - HEAD_HEIGHT - FOOT_HEIGHT
# A conclusion of more lines than this is run together, or it could fill dozens of pages.
MAX_CONCLUSION_LINES = 80
NOTHING_CHANGED = "Nothing. The reader accepted the automatic result."


@dataclass(frozen=True)
class Paragraph:
    words: str
    small: bool = False
    indented: bool = False

    @property
    def indent(self) -> int:
        return INDENT if self.indented else 0

    def size(self, usual: float) -> float:
        return usual * SMALL_PRINT if self.small else usual


@dataclass(frozen=True)
class Section:
    heading: str
    paragraphs: Sequence[Paragraph]


def flow(page: Page, y: float, sections: Sequence[Section]) -> Iterator[Page]:
    """Writes the sections from `y` down. Yields the page, and any that continue it."""
    sections = [section for section in sections if section.paragraphs]
    room = page.bottom - BOTTOM_GAP - y
    usual = next((size for size in SIZES if _height(sections, size) <= room), SIZE_WHEN_CONTINUED)
    numbers, current = count(2), page
    # Where the text would end if the page had no foot.
    end = y + _height(sections, usual)

    def further(height_left: float) -> Page:
        body_height = min(height_left + 2 * SECTION_GAP + HEADING_HEIGHT + BOTTOM_GAP, MAX_BODY_HEIGHT)
        return Page(f"{page.name}-{next(numbers)}", f"{page.title}, continued", page.edition, body_height=body_height)

    for section in sections:
        # A section that would be split starts a new page, unless it is the first.
        if section is not sections[0] and y + _height([section], usual) > current.bottom - BOTTOM_GAP:
            yield current
            current = further(end - y)
            y, end = current.top, current.top + end - y
        y = current.heading(MARGIN, y + SECTION_GAP, FULL_WIDTH, section.heading)
        for paragraph in section.paragraphs:
            size, colour = paragraph.size(usual), page.theme.faint if paragraph.small else None
            for line in wrapped(paragraph.words, FULL_WIDTH - paragraph.indent, size):
                if y + size > current.bottom - BOTTOM_GAP:
                    yield current
                    current = further(height_left := end - y)
                    y = current.heading(MARGIN, current.top + SECTION_GAP, FULL_WIDTH, f"{section.heading}, continued")
                    end = y + height_left
                current.text(MARGIN + paragraph.indent, y + 0.8 * size, line, size, colour)
                y += LINE_SPACING * size
            y += PARAGRAPH_GAP * size
    yield current


def reader_sections(result: Report, changes: Sequence[str]) -> list[Section]:
    """What readers have added to a result: the conclusion, their changes, and what they were asked to look at."""
    conclusion = result.signature.conclusion.splitlines() if result.signature else []
    if len(conclusion) > MAX_CONCLUSION_LINES:
        conclusion = [" ".join(conclusion)]
    if result.signature and result.corrections is not None and not changes:
        changes = [NOTHING_CHANGED]
    return [
        Section("Reader's conclusion", [Paragraph(line) for line in conclusion]),
        Section("What changed", [Paragraph(change) for change in changes]),
        Section("Cleared by the signature", [Paragraph(reason, small=True) for reason in result.cleared_reasons]),
    ]


def _height(sections: Sequence[Section], usual: float) -> float:
    paragraphs = [paragraph for section in sections for paragraph in section.paragraphs]
    text = sum(paragraph_height(each.words, FULL_WIDTH - each.indent, each.size(usual)) for each in paragraphs)
    return text + len(sections) * (SECTION_GAP + HEADING_HEIGHT)
