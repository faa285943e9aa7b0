"""A report page, laid out in pixels from its top left, that becomes a picture or a page of a PDF."""

import io
import re
import textwrap
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from pipeline.about import NOTICE
from pipeline.result import Result, Status

WIDTH, HEIGHT, MARGIN = 1500, 1500, 50
DPI = 72  # One point is then one pixel.
# A viewer prints its own text in the top corners, so the head of the page uses only the middle.
HEAD_HEIGHT, HEAD_WIDTH = 215, 900
FOOT_TOP = HEIGHT - 62
LINE_SPACING = 1.35
# DejaVu Sans, the font that matplotlib ships, averages a little under this share of its size.
CHARACTER_WIDTH = 0.535

Rgb = NDArray[np.uint8]

warnings.filterwarnings("ignore", message="Glyph .* missing from font")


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

    result: Result
    version: int = 1
    theme: Theme = SCREEN
    synthetic: bool = False


class Page:
    def __init__(self, name: str, title: str, edition: Edition) -> None:
        self.name, self.theme = name, edition.theme
        self.figure = Figure(figsize=(WIDTH / DPI, HEIGHT / DPI), dpi=DPI, facecolor=self.theme.paper)
        self._head(title, edition)
        software = edition.result.software
        self.rule(MARGIN, FOOT_TOP, WIDTH - 2 * MARGIN)
        made_by = f"{software.name} {software.version}" + (f", bundle {software.bundle}" if software.bundle else "")
        foot = f"{NOTICE}  Preliminary and unverified.  {made_by}."
        self.text(WIDTH / 2, FOOT_TOP + 16, foot, 16, self.theme.faint, ha="center")

    def _head(self, title: str, edition: Edition) -> None:
        result, middle = edition.result, WIDTH / 2
        passed = result.status is Status.OK
        colour = self.theme.calm if passed else self.theme.alert
        self.box(middle - 300, 24, 600, 58, colour, filled=not passed)
        self.text(middle, 37, result.verdict, 32, colour if passed else self.theme.paper, bold=True, ha="center")
        self.text(middle, 98, title, 27, bold=True, ha="center")
        standing = [f"Version {edition.version}, which replaces version {edition.version - 1}"] * (edition.version > 1)
        standing += ["SYNTHETIC PHANTOM, not a patient"] * edition.synthetic
        if result.reasons and self.name != "summary":
            more = f" ({len(result.reasons) - 1} more on the summary page)" if len(result.reasons) > 1 else ""
            standing.insert(0, result.reasons[0] + more)
        lines = [line for entry in standing for line in wrapped(entry, HEAD_WIDTH, 18)]
        self.text(middle, 138, "\n".join(lines), 18, self.theme.alert, ha="center")

    def text(
        self, x: float, y: float, words: str, size: float, colour: str | None = None, bold: bool = False, **style: Any
    ) -> None:
        usual: dict[str, Any] = {"va": "top", "linespacing": LINE_SPACING, "weight": "bold" if bold else "normal"}
        colour = colour or self.theme.ink
        self.figure.text(
            x / WIDTH, 1 - y / HEIGHT, words, fontsize=size, color=colour, parse_math=False, **(usual | style)
        )

    def paragraph(self, x: float, y: float, width: float, words: str, size: float, colour: str | None = None) -> float:
        """Returns where the next thing may start."""
        lines = wrapped(words, width, size)
        for index, line in enumerate(lines):
            self.text(x, y + (index * LINE_SPACING + 0.8) * size, line, size, colour, va="baseline")
        return y + len(lines) * size * LINE_SPACING + 0.3 * size

    def heading(self, x: float, y: float, width: float, words: str) -> float:
        self.text(x, y + 18, words, 21, bold=True, va="baseline")
        self.rule(x, y + 28, width)
        return y + 38

    def rule(self, x: float, y: float, width: float) -> None:
        self.box(x, y, width, 1.5, self.theme.rule, filled=True)

    def box(self, x: float, y: float, width: float, height: float, colour: str, filled: bool) -> None:
        corner, size = (x / WIDTH, 1 - (y + height) / HEIGHT), (width / WIDTH, height / HEIGHT)
        self.figure.add_artist(Rectangle(corner, *size, color=colour, fill=filled, linewidth=0 if filled else 2))

    def axes(self, x: float, y: float, width: float, height: float, **options: Any) -> Axes:
        place = (x / WIDTH, 1 - (y + height) / HEIGHT, width / WIDTH, height / HEIGHT)
        axes = self.figure.add_axes(place, facecolor=self.theme.paper, **options)
        axes.tick_params(colors=self.theme.faint, labelsize=16)
        for spine in axes.spines.values():
            spine.set_color(self.theme.rule)
        return axes

    def picture(self, x: int, y: int, pixels: Rgb) -> None:
        self.figure.figimage(pixels, x, HEIGHT - y - len(pixels), origin="upper")

    def pixels(self) -> Rgb:
        canvas = FigureCanvasAgg(self.figure)
        canvas.draw()
        return np.ascontiguousarray(np.asarray(canvas.buffer_rgba())[..., :3])


def wrapped(words: str, width: float, size: float) -> list[str]:
    """A number stays on one line with its unit."""
    lines = textwrap.wrap(re.sub(r"(?<=\d) (?=(mL|mm|g)\b)", "\xa0", words), int(width / (size * CHARACTER_WIDTH)))
    return [line.replace("\xa0", " ") for line in lines]


def fitting_size(paragraphs: list[str], width: float, height: float, largest: float) -> float:
    """The largest type, down to half, in which the paragraphs fit."""
    sizes = np.linspace(largest, largest / 2, 11)
    needed = (
        (sum(len(wrapped(p, width, size)) * LINE_SPACING + 0.3 for p in paragraphs) * size, size) for size in sizes
    )
    return float(next((size for taken, size in needed if taken <= height), sizes[-1]))


def as_pdf(pages: Iterable[Page], title: str) -> bytes:
    buffer = io.BytesIO()
    with PdfPages(buffer, metadata={"Title": title}) as pdf:
        for page in pages:
            pdf.savefig(page.figure, dpi=DPI)
    return buffer.getvalue()
