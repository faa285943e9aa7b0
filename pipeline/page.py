"""A report page, laid out in pixels from its top left, that becomes a picture or a page of a PDF."""

import math
from dataclasses import dataclass
from enum import Enum
from typing import Literal

import numpy as np

from pipeline.about import NOTICE
from pipeline.drawing.fonts import EM, shaped
from pipeline.drawing.pixels import painted
from pipeline.drawing.shapes import BLACK, Area, Box, Picture, Polygon, Shape, Strokes, Text, letter_outlines
from pipeline.drawing.shapes import Rgb as Rgb
from pipeline.lettering import legible, wrapped
from pipeline.report.model import Report, Status

WIDTH, SCREEN_HEIGHT, MARGIN = 1500, 1500, 50
FULL_WIDTH = WIDTH - 2 * MARGIN
# A viewer prints its own text in the top corners, so the head of the page uses only the middle.
HEAD_HEIGHT, HEAD_WIDTH, STANDING_TOP = 205, 900, 138
FOOT_HEIGHT = 62
# On paper, this much is kept free above the head, for whoever knows the patient's name.
BANNER_HEIGHT = 150
# Printers do not reach the edge. It adds to the page's own margin.
PAPER_EDGE_MM = 6.0
# As shares of the type's size.
LINE_SPACING, PARAGRAPH_GAP = 1.35, 0.3
ASCENT, DESCENT, HALF_A_CAPITAL = 0.93, 0.24, 0.36
HEADING_HEIGHT, SMALLEST_TYPE = 38, 16
WEDGE_GAP, HALO_WIDTH = 3, 5

Align = Literal["left", "center", "right"]
# The share of a text that lies before the place that it is given.
SHARE_BEFORE = {"left": 0.0, "center": 0.5, "right": 1.0}


class Paper(Enum):
    """Width and height in millimetres."""

    A4 = (210.0, 297.0)
    LETTER = (215.9, 279.4)

    def __init__(self, width_mm: float, height_mm: float) -> None:
        self.width_mm, self.height_mm = width_mm, height_mm
        self.mm_per_pixel = (width_mm - 2 * PAPER_EDGE_MM) / WIDTH
        self.height_pixels = int((height_mm - 2 * PAPER_EDGE_MM) / self.mm_per_pixel)


@dataclass(frozen=True)
class Theme:
    """Colours from Okabe and Ito's set, which colour-blind readers tell apart. None carries meaning alone."""

    paper: str
    ink: str
    faint: str
    rule: str
    alert: str
    calm: str


SCREEN = Theme(paper="#000000", ink="#e8e8e8", faint="#a8b0b8", rule="#343a40", alert="#f0b429", calm="#56b4e9")
PRINT = Theme(paper="#ffffff", ink="#111111", faint="#505860", rule="#d0d4d8", alert="#a34700", calm="#0060a0")


@dataclass(frozen=True)
class Edition:
    """What every page of one report says about itself."""

    result: Report
    version: int = 1
    # None for a screen.
    paper: Paper | None = None
    synthetic: bool = False


class Page:
    """Whatever is drawn on it goes between `top` and `bottom`."""

    def __init__(
        self, name: str, title: str, edition: Edition, every_reason: bool = False, body_height: float | None = None
    ) -> None:
        """With `body_height`, a picture for a screen is no taller than it must be, since it is sent uncompressed."""
        self.name, self.title, self.edition = name, title, edition
        self.theme = PRINT if edition.paper else SCREEN
        standing = [
            (line, ink) for words, ink in self._standing(every_reason) for line in wrapped(words, HEAD_WIDTH, 18)
        ]
        head_height = STANDING_TOP + len(standing) * 18 * LINE_SPACING
        if edition.paper:
            start, self.top, self.height = BANNER_HEIGHT, BANNER_HEIGHT + head_height + 14, edition.paper.height_pixels
        else:
            start, self.top = 0, max(head_height + 6, HEAD_HEIGHT)
            self.height = math.ceil(self.top + body_height + FOOT_HEIGHT) if body_height else SCREEN_HEIGHT
        # In the order in which they are painted.
        self.shapes: list[Shape] = []
        self._head(start, standing)
        if every_reason:
            self.top = self._reasons(self.top)
        self.bottom = self.height - FOOT_HEIGHT
        self._foot()

    def _head(self, start: float, standing: list[tuple[str, str]]) -> None:
        result, middle = self.edition.result, WIDTH / 2
        passed = result.status is Status.OK
        colour = self.theme.calm if passed else self.theme.alert
        banner = Area(middle - 300, start + 24, 600, 58)
        if passed:
            self.frame(banner, colour, 2)
        else:
            self.box(*banner, colour)
        ink = colour if passed else self.theme.paper
        self.text(middle, start + 65, result.verdict, 32, ink, bold=True, align="center")
        self.text(middle, start + 123, self.title, 27, bold=True, align="center")
        for place, (line, colour) in enumerate(standing):
            y = start + STANDING_TOP + place * 18 * LINE_SPACING
            self.text(middle, y + 15, line, 18, colour, align="center")

    def _reasons(self, y: float) -> float:
        reasons = [f"• {reason}" for reason in self.edition.result.reasons]
        size = fitting_size(reasons, FULL_WIDTH, 200, 21)
        for reason in reasons:
            y = self.paragraph(MARGIN, y, FULL_WIDTH, reason, size, self.theme.alert)
        return y

    def _standing(self, every_reason: bool) -> list[tuple[str, str]]:
        """The lines under the title, each with its colour."""
        result, version, alert = self.edition.result, self.edition.version, self.theme.alert
        lines = []
        if result.reasons and not every_reason:
            more = f" ({len(result.reasons) - 1} more on the summary page)" if len(result.reasons) > 1 else ""
            lines.append((result.reasons[0] + more, alert))
        if result.signature:
            lines.append((result.signature.words, self.theme.ink))
        if version > 1:
            lines.append((f"Version {version}, which replaces version {version - 1}", alert))
        if self.edition.synthetic:
            lines.append(("SYNTHETIC PHANTOM, not a patient", alert))
        return lines

    def _foot(self) -> None:
        result, software = self.edition.result, self.edition.result.software
        made_by = f"{software.name} {software.version}" + (f", bundle {software.bundle}" if software.bundle else "")
        if result.status is Status.WRONG:
            standing = "Withdrawn."
        else:
            standing = "Verified by a reader." if result.signature else "Preliminary and unverified."
        self.rule(MARGIN, self.bottom, FULL_WIDTH)
        self.text(
            WIDTH / 2, self.bottom + 31, f"{NOTICE}  {standing}  {made_by}.", 16, self.theme.faint, align="center"
        )

    def text(
        self,
        x: float,
        y: float,
        words: str,
        size: float,
        colour: str | None = None,
        bold: bool = False,
        align: Align = "left",
        quarter_turns: Literal[-1, 0, 1] = 0,
    ) -> Text:
        """On a baseline through `x` and `y`. Turns are anticlockwise."""
        words = legible(words)
        before = SHARE_BEFORE[align] * shaped(words, bold).width * size / EM
        if quarter_turns:
            y += quarter_turns * before
        else:
            x -= before
        self.shapes.append(text := Text(x, y, words, size, colour or self.theme.ink, bold, quarter_turns))
        return text

    def text_on_black(
        self, x: float, y: float, words: str, size: float, colour: str, padding: float, align: Align = "left"
    ) -> None:
        text = self.text(x, y, words, size, colour, align=align)
        width, height = text.width + 2 * padding, (ASCENT + DESCENT) * size + 2 * padding
        self.shapes.insert(-1, Box(Area(text.x - padding, y - ASCENT * size - padding, width, height), BLACK))

    def text_with_halo(self, x: float, y: float, words: str, size: float, colour: str, align: Align) -> None:
        """Bold and edged in black, with its middle at `y`. It can be read on any picture, and hides little of it."""
        text = self.text(x, y + HALF_A_CAPITAL * size, words, size, colour, bold=True, align=align)
        self.shapes.insert(-1, Strokes(letter_outlines(text), BLACK, HALO_WIDTH))

    def paragraph(self, x: float, y: float, width: float, words: str, size: float, colour: str | None = None) -> float:
        """Returns where the next thing may start."""
        for line in wrapped(words, width, size):
            self.text(x, y + 0.8 * size, line, size, colour)
            y += LINE_SPACING * size
        return y + PARAGRAPH_GAP * size

    def heading(self, x: float, y: float, width: float, words: str) -> float:
        self.text(x, y + 18, words, 21, bold=True)
        self.rule(x, y + 28, width)
        return y + HEADING_HEIGHT

    def rule(self, x: float, y: float, width: float) -> None:
        self.box(x, y, width, 1.5, self.theme.rule)

    def box(self, x: float, y: float, width: float, height: float, colour: str) -> None:
        self.shapes.append(Box(Area(x, y, width, height), colour))

    def frame(self, area: Area, colour: str, thickness: int) -> None:
        x, y, width, height = area.x - thickness / 2, area.y - thickness / 2, area.width, area.height
        for share in (0, 1):
            self.box(x, y + share * height, width + thickness, thickness, colour)
            self.box(x + share * width, y, thickness, height + thickness, colour)

    def wedge(self, x: float, y: float, radii: tuple[float, float], degrees: tuple[float, float], colour: str) -> None:
        """Part of a ring around `x` and `y`, clear of its neighbours. Angles run anticlockwise from three o'clock."""
        (first, last), inset, arcs = np.radians(degrees), WEDGE_GAP / 2, []
        for radius in (radii[0] + inset, radii[1] - inset):
            angles = np.linspace(first + inset / radius, last - inset / radius, 24)
            arcs.append(np.column_stack([x + radius * np.cos(angles), y - radius * np.sin(angles)]))
        self.shapes.append(Polygon(np.vstack([arcs[0], arcs[1][::-1]]), colour))

    def picture(self, x: int, y: int, pixels: Rgb) -> None:
        self.shapes.append(Picture(x, y, pixels))

    def pixels(self) -> Rgb:
        return painted(self.shapes, WIDTH, self.height, self.theme.paper)


def paragraph_height(words: str, width: float, size: float) -> float:
    return (len(wrapped(words, width, size)) * LINE_SPACING + PARAGRAPH_GAP) * size


def fitting_size(paragraphs: list[str], width: float, height: float, largest: int) -> int:
    """The largest type in which the paragraphs fit, down to the smallest that can still be read."""
    for size in range(largest, SMALLEST_TYPE, -1):
        if sum(paragraph_height(words, width, size) for words in paragraphs) <= height:
            return size
    return SMALLEST_TYPE
