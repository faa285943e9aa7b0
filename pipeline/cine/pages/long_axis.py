"""The long-axis views at ED and ES, with the stack's slices drawn across them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pipeline.cine import wording
from pipeline.cine.atria.measure import largest
from pipeline.cine.atria.tracings import Traced, Tracing
from pipeline.cine.long_axis.borders import unit
from pipeline.cine.long_axis.crossing import slice_lines
from pipeline.cine.long_axis.summary import ViewSummary
from pipeline.cine.long_axis.view import View
from pipeline.cine.measurement.catalogue import BIPLANE, CATALOGUE, GLS_BY_VIEW, LV_LENGTHS, MAPSE_BY_VIEW
from pipeline.cine.pages.contours import COLOURS, in_grey, legend_entry, tag
from pipeline.cine.result import CineReport
from pipeline.drawing.shapes import WHITE
from pipeline.imaging.arrays import Values
from pipeline.imaging.contours import Contours, Phase, Structure
from pipeline.page import FULL_WIDTH, MARGIN, SCREEN, Edition, Page, Rgb, paragraph_height

TILE, TILE_GAP, COLUMNS, COLUMN_HEAD = 350, 6, 3, 56
SIDE_LEFT = MARGIN + COLUMNS * (TILE + TILE_GAP) + 20
SIDE_WIDTH = MARGIN + FULL_WIDTH - SIDE_LEFT
NOTE_SIZE, ROW_HEIGHT = 18, 30
# What a tile shows beyond the LV's base, for the atria, and beyond everything else.
ATRIA_MM, AROUND_MM = 38.0, 12.0
LV, VALVE, BY_READER = COLOURS[Structure.LV], COLOURS[Structure.MYOCARDIUM], (204, 121, 167)
COUNTED, NOT_COUNTED = COLOURS[Structure.RV], (150, 150, 150)
LEGEND = {
    LV: "LV endocardium",
    VALVE: "Mitral valve plane",
    COUNTED: "Slice with an LV contour",
    NOT_COUNTED: "Slice without (dashed)",
}
ROWS = {
    "Left ventricle": ("lv_gls_pct", "mapse_mm", *LV_LENGTHS, *BIPLANE),
    "Drawn by a reader": (
        "la_volume_ml",
        "la_volume_ml_m2",
        "la_area_2ch_cm2",
        "la_area_4ch_cm2",
        "ra_area_cm2",
        "tapse_mm",
    ),
}
NAMES = {"lv_length_ed_mm": "Length at ED", "lv_length_es_mm": "Length at ES", "la_volume_ml_m2": "LA indexed"}
NAMES |= {"la_area_2ch_cm2": "LA area, 2-chamber", "la_area_4ch_cm2": "LA area, 4-chamber"}
# OpenCV draws at this many binary places of a pixel.
FRACTION_BITS = 3


@dataclass(frozen=True)
class Framing:
    """A view, turned so that the stack's slices lie level and the apex is at the bottom. It is never mirrored."""

    view: View
    # By slice, the ends of its line, as points of the view.
    lines: Values
    centre: Values
    # The steps in the view for one pixel to the right, and for one down.
    steps: Values

    @classmethod
    def of(cls, view: View, stack: Contours, is_measured: bool) -> "Framing":
        lines = slice_lines(view, stack)
        middles, right = lines.mean(axis=1), unit(lines[0, 1] - lines[0, 0])
        axes = np.array([right, (-right[1], right[0])])
        if ((middles[-1] - middles[0]) @ axes[1] > 0) != stack.base_first:
            axes = -axes
        lv, border = middles[stack.lv_slices(Phase.ED)], view.border_at(Phase.ED)
        if is_measured and border is not None:
            lv = np.vstack([lv, border])
        shown = np.vstack([lv, lv - ATRIA_MM * axes[1], *(each.line for each in view.tracings)]) @ axes.T
        low, high = shown.min(axis=0), shown.max(axis=0)
        return cls(view, lines, (low + high) / 2 @ axes, axes * (max(*(high - low), 120) + 2 * AROUND_MM) / TILE)

    def in_tile(self, points: Values) -> Values:
        return np.asarray((points - self.centre) @ np.linalg.inv(self.steps) + (TILE - 1) / 2)

    def picture(self, phase: int) -> Rgb:
        pixel_mm = np.array(self.view.series.geometry.pixel_mm[::-1])
        corner = self.centre - self.steps.sum(axis=0) * (TILE - 1) / 2
        to_image = np.column_stack([(self.steps / pixel_mm).T, corner / pixel_mm - 0.5])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        crop = cv2.warpAffine(self.view.series.pixels[phase, 0], to_image, (TILE, TILE), flags=flags)
        return in_grey(crop.astype(np.float32), np.quantile(crop[::4, ::4], [0.005, 0.99]))

    def draw(self, picture: Rgb, pieces: Sequence[Values] | Values, colour: tuple[int, int, int], width: int) -> None:
        scaled = [(self.in_tile(piece) * 2**FRACTION_BITS).round().astype(np.int32) for piece in pieces]
        cv2.polylines(picture, scaled, False, colour, width, cv2.LINE_AA, FRACTION_BITS)


def long_axis_page(result: CineReport, views: Sequence[View], stack: Contours, edition: Edition) -> Page:
    summaries = {each.view: each for each in result.long_axis}
    framings = [Framing.of(view, stack, summaries[view.kind].measured) for view in views]
    # What a reader measured on another phase than ED or ES gets a tile of its own.
    further = [
        (framing, phase)
        for framing in framings
        for phase in sorted({each.phase for each in _measured_tracings(framing.view)} - set(framing.view.phases))
    ]
    tiles_height = COLUMN_HEAD + (len(Phase) + math.ceil(len(further) / COLUMNS)) * (TILE + TILE_GAP)
    reasons, methods = [each.reason for each in result.long_axis if each.reason], wording.long_axis_methods(result)
    notes_height = sum(paragraph_height(note, FULL_WIDTH, NOTE_SIZE) for note in (*reasons, *methods))
    page = Page("long-axis", "Long-axis views", edition, body_height=tiles_height + notes_height + 24)

    def corner(row: int, column: int) -> tuple[int, int]:
        return MARGIN + column * (TILE + TILE_GAP), round(page.top) + COLUMN_HEAD + row * (TILE + TILE_GAP)

    for column, framing in enumerate(framings):
        summary = summaries[framing.view.kind]
        _column_head(page, result, summary, corner(0, column)[0])
        for phase in Phase:
            _tile(page, framing, summary, stack, phase, *corner(phase, column))
    for place, (framing, number) in enumerate(further):
        x, y = corner(len(Phase) + place // COLUMNS, place % COLUMNS)
        page.picture(x, y, _with_tracings(framing.picture(number), framing, number))
        tag(page, x, y, f"{framing.view.kind.words.capitalize()}, phase {number + 1}")
    _side(page, result, any(_measured_tracings(view) for view in views))
    below = page.top + tiles_height + 10
    for note in (*reasons, *methods):
        colour = page.theme.alert if note in reasons else page.theme.faint
        below = page.paragraph(MARGIN, below, FULL_WIDTH, note, NOTE_SIZE, colour)
    return page


def _measured_tracings(view: View) -> list[Tracing]:
    atria = (largest(view.tracings, atrium) for atrium in (Traced.LA, Traced.RA))
    return [*filter(None, atria), *(each for each in view.tracings if each.what.is_point)]


def _column_head(page: Page, result: CineReport, summary: ViewSummary, x: int) -> None:
    series = "" if summary.series is None else f", series {summary.series}"
    page.text(x, page.top + 20, summary.view.words.capitalize().removesuffix(" view") + series, 20, bold=True)
    keys = {"GLS": GLS_BY_VIEW[summary.view], "MAPSE": MAPSE_BY_VIEW[summary.view]}
    values = [wording.quoted(result, key, name) for name, key in keys.items() if key in result.measurements]
    page.text(x, page.top + 46, " · ".join(values) or "NOT USED", 18, None if values else page.theme.alert)


def _tile(page: Page, framing: Framing, summary: ViewSummary, stack: Contours, phase: Phase, x: int, y: int) -> None:
    view, counted = framing.view, stack.lv_slices(phase)
    number = view.phases[phase]
    picture = framing.picture(number)
    for index, line in enumerate(framing.lines):
        if index in counted:
            framing.draw(picture, [line], COUNTED, 1)
        else:
            framing.draw(picture, np.linspace(line[0], line[1], 40).reshape(-1, 2, 2), NOT_COUNTED, 1)
    if (border := view.borders[number]) is not None:
        framing.draw(picture, [border], LV, 2 if summary.measured else 1)
        if summary.measured:
            framing.draw(picture, [border[[0, -1]]], VALVE, 2)
    page.picture(x, y, _with_tracings(picture, framing, number))
    _slice_numbers(page, framing, x, y)
    if number + 1 in summary.redrawn_phases:
        tag(page, x, y, f"{phase.name}, phase {number + 1}: edited", SCREEN.calm)
    else:
        tag(page, x, y, f"{phase.name}, phase {number + 1}")


def _slice_numbers(page: Page, framing: Framing, x: int, y: int) -> None:
    levels = framing.in_tile(framing.lines.mean(axis=1))[:, 1]
    every = math.ceil(16 / np.median(np.abs(np.diff(levels))))
    for index in range(0, len(levels), every):
        if 10 < levels[index] < TILE - 10:
            page.text_on_black(x + TILE - 3, y + levels[index] + 4, str(index + 1), 14, WHITE, padding=1, align="right")


def _with_tracings(picture: Rgb, framing: Framing, phase: int) -> Rgb:
    for tracing in _measured_tracings(framing.view):
        if tracing.phase == phase:
            cross = tracing.line[0] + np.array([[(-3, 0), (3, 0)], [(0, -3), (0, 3)]])
            framing.draw(picture, cross if tracing.what.is_point else [tracing.line], BY_READER, 2)
    return picture


def _side(page: Page, result: CineReport, has_tracings: bool) -> None:
    y = page.top + 2
    for title, keys in ROWS.items():
        if given := [key for key in keys if key in result.measurements]:
            y = page.heading(SIDE_LEFT, y, SIDE_WIDTH, title)
            for key in given:
                name, value = NAMES.get(key, CATALOGUE[key].short), CATALOGUE[key].text(result.measurements[key])
                page.text(SIDE_LEFT, y + 18, name[0].upper() + name[1:], 18)
                page.text(SIDE_LEFT + SIDE_WIDTH, y + 18, value, 19, align="right")
                y += ROW_HEIGHT
            y += 12
    for colour, words in (LEGEND | ({BY_READER: "Atria, tricuspid annulus"} if has_tracings else {})).items():
        legend_entry(page, SIDE_LEFT, y, colour, words, 18)
        y += ROW_HEIGHT
