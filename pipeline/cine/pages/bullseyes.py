"""The 16 AHA segments, seen from the apex."""

import math
from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from pipeline.cine.measurement.catalogue import CATALOGUE, SEGMENT_THICKENING, SEGMENT_THICKNESS
from pipeline.cine.result import CineReport
from pipeline.drawing.shapes import BLACK, WHITE
from pipeline.page import FULL_WIDTH, MARGIN, Edition, Page

RADIUS, RING_SHARE = 300, 0.27
BAR_WIDTH, BAR_HEIGHT = 460, 22
# Cividis reads the same with any kind of colour vision.
COLOURS, UNMEASURED = colormaps["cividis"], "#606060"
NOTE = (
    "Outer ring: basal. Middle ring: mid-cavity. Inner ring: apical. The apical cap is not measured. Segments are "
    "placed by the RV insertion points, and the small figure in each is its AHA number. Thickness is measured in "
    "the plane of each slice, so it reads high where the wall curves towards the apex. A grey segment with a dash "
    "is one where the same piece of wall could not be found at both ED and ES."
)
EITHER_WALL = "Anterior or inferior"
UNORIENTED = "The input does not say how the patient lay, so the anterior and inferior walls cannot be told apart."


@dataclass(frozen=True)
class Bullseye:
    title: str
    keys: tuple[str, ...]
    # The values at the ends of the colour scale, and those that are marked on it.
    ends: tuple[float, float]
    ticks: range
    radius: int = RADIUS

    def shade(self, value: float) -> float:
        low, high = self.ends
        return (value - low) / (high - low)


THICKNESS = Bullseye("Thickness at end-diastole (mm)", SEGMENT_THICKNESS, (3, 18), range(4, 19, 2))
THICKENING = Bullseye("Systolic thickening (%)", SEGMENT_THICKENING, (-10, 110), range(0, 101, 20))


def bullseye_page(result: CineReport, edition: Edition) -> Page:
    page = Page("bullseyes", "Wall thickness and thickening by segment", edition)
    y = page.top + RADIUS + 160
    for bullseye, x in ((THICKNESS, MARGIN + FULL_WIDTH / 4), (THICKENING, MARGIN + 3 * FULL_WIDTH / 4)):
        draw_bullseye(page, result, bullseye, x, y)
    y = page.paragraph(MARGIN, y + RADIUS + 200, FULL_WIDTH, NOTE, 20, page.theme.faint)
    if result.unoriented_segments:
        page.paragraph(MARGIN, y + 10, FULL_WIDTH, UNORIENTED, 20, page.theme.alert)
    return page


def draw_bullseye(page: Page, result: CineReport, bullseye: Bullseye, x: float, y: float) -> None:
    """Around `x` and `y`, with its title above and its scale below."""
    page.text(x, y - bullseye.radius - 70, bullseye.title, 25, bold=True, align="center")
    _segments(page, result, bullseye, x, y)
    _wall_names(page, result, x, y, bullseye.radius + 24)
    _colour_scale(page, bullseye, round(x - BAR_WIDTH / 2), round(y + 1.25 * bullseye.radius))


def _segments(page: Page, result: CineReport, bullseye: Bullseye, x: float, y: float) -> None:
    ring_width = RING_SHARE * bullseye.radius
    for index, key in enumerate(bullseye.keys):
        ring, place = divmod(index, 6)
        span, outer = 90 if ring == 2 else 60, bullseye.radius - ring * ring_width
        middle = 90 + place * span
        if (value := result.segments.get(key)) is None:
            number, fill, ink = "–", UNMEASURED, WHITE
        else:
            shade = bullseye.shade(value)
            number, fill, ink = (
                CATALOGUE[key].number(value),
                to_hex(COLOURS(shade)),
                BLACK if shade > 0.55 else WHITE,
            )
        page.wedge(x, y, (outer - ring_width, outer), (middle - span / 2, middle + span / 2), fill)
        reach, angle = outer - ring_width / 2, math.radians(middle)
        text_x, text_y = x + reach * math.cos(angle), y - reach * math.sin(angle)
        page.text(text_x, text_y + 3, number, 24, ink, align="center")
        if not result.unoriented_segments:
            page.text(text_x, text_y + 23, str(index + 1), 13, ink, align="center")


def _wall_names(page: Page, result: CineReport, x: float, y: float, reach: float) -> None:
    upper, lower = (EITHER_WALL, EITHER_WALL) if result.unoriented_segments else ("Anterior", "Inferior")
    faint = page.theme.faint
    page.text(x, y - reach + 5, upper, 20, faint, align="center")
    page.text(x, y + reach + 5, lower, 20, faint, align="center")
    page.text(x - reach + 5, y, "Septal", 20, faint, align="center", quarter_turns=1)
    page.text(x + reach - 5, y, "Lateral", 20, faint, align="center", quarter_turns=-1)


def _colour_scale(page: Page, bullseye: Bullseye, x: int, y: int) -> None:
    shades = np.tile(np.linspace(0, 1, BAR_WIDTH), (BAR_HEIGHT, 1))
    page.picture(x, y, COLOURS(shades, bytes=True)[..., :3])
    for value in bullseye.ticks:
        tick_x = x + bullseye.shade(value) * BAR_WIDTH
        page.text(tick_x, y + BAR_HEIGHT + 22, str(value), 16, page.theme.faint, align="center")
