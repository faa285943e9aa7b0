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
from pipeline.cine.pages.contours import COLOURS, in_grey, tag
from pipeline.cine.result import CineReport
from pipeline.imaging.arrays import Values
from pipeline.imaging.contours import Contours, Phase, Structure
from pipeline.report.blocks import (
    WHITE,
    Block,
    Columns,
    Group,
    Key,
    Label,
    Legend,
    Line,
    Mark,
    Page,
    Picture,
    Pixels,
    Table,
    Text,
    as_ink,
)

TILE, TILE_GAP, COLUMNS = 350, 6, 3
# What a tile shows beyond the LV's base, for the atria, and beyond everything else.
ATRIA_MM, AROUND_MM = 38.0, 12.0
LV, VALVE, COUNTED = (as_ink(COLOURS[part]) for part in (Structure.LV, Structure.MYOCARDIUM, Structure.RV))
BY_READER, NOT_COUNTED = "#cc79a7", "#969696"
LEGEND = [
    Key("LV endocardium", LV, width=7),
    Key("Mitral valve plane", VALVE, width=7),
    Key("Slice with an LV contour", COUNTED),
    Key("Slice without", NOT_COUNTED, "dashed"),
]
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
NO_PICTURES = "The pictures of these views are not kept with this version of the report."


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
        return np.asarray((points - self.centre) @ np.linalg.inv(self.steps) + TILE / 2)

    def picture(self, phase: int) -> Pixels:
        pixel_mm = np.array(self.view.series.geometry.pixel_mm[::-1])
        corner = self.centre - self.steps.sum(axis=0) * (TILE - 1) / 2
        to_image = np.column_stack([(self.steps / pixel_mm).T, corner / pixel_mm - 0.5])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        crop = cv2.warpAffine(self.view.series.pixels[phase, 0], to_image, (TILE, TILE), flags=flags)
        return in_grey(crop.astype(np.float32), np.quantile(crop[::4, ::4], [0.005, 0.99]))


def long_axis_page(result: CineReport, views: Sequence[View], stack: Contours) -> Page:
    """A view that is not among `views` has its numbers, and no pictures."""
    listed = {summary.view for summary in result.long_axis}
    by_kind = {view.kind: _as_in(result, view) for view in views if view.kind in listed}
    columns: list[list[Block]] = []
    further: list[Block] = []
    for summary in result.long_axis:
        columns.append(_column_head(result, summary))
        if view := by_kind.get(summary.view):
            framing = Framing.of(view, stack, summary.measured)
            columns[-1] += [_tile(framing, summary, stack, phase) for phase in Phase]
            # What a reader measured on another phase than ED or ES gets a tile of its own.
            for phase in sorted({each.phase for each in _measured_tracings(view)} - set(view.phases)):
                name = tag(f"{view.kind.words.capitalize()}, phase {phase + 1}")
                further.append(Picture(framing.picture(phase), _tracings(framing, phase), name))
    rows = [columns, *([[tile] for tile in further[at : at + COLUMNS]] for at in range(0, len(further), COLUMNS))]
    tiles = [Columns([TILE] * COLUMNS, row, TILE_GAP) for row in rows]
    notes = [Text(each.reason, 18, "alert") for each in result.long_axis if each.reason]
    notes += [Text(note, 18, "faint") for note in wording.long_axis_methods(result)]
    if any(each.view not in by_kind for each in result.long_axis):
        notes.append(Text(NO_PICTURES, 18, "faint"))
    both = Columns([COLUMNS * (TILE + TILE_GAP), None], [tiles, _side(result, list(by_kind.values()))], 20)
    return Page("long-axis", "Long-axis views", [both, *notes], short=True)


def _as_in(result: CineReport, view: View) -> View:
    """Without the tracings whose measurements a reader has left out."""
    keys = {Traced.LA: f"la_area_{view.kind}_cm2", Traced.RA: "ra_area_cm2"}
    keys |= dict.fromkeys((Traced.TRICUSPID_ED, Traced.TRICUSPID_ES), "tapse_mm")
    gone = {what for what, key in keys.items() if result.is_readers and key not in result.measurements}
    return view.traced(tuple(each for each in view.tracings if each.what not in gone))


def _measured_tracings(view: View) -> list[Tracing]:
    atria = (largest(view.tracings, atrium) for atrium in (Traced.LA, Traced.RA))
    return [*filter(None, atria), *(each for each in view.tracings if each.what.is_point)]


def _column_head(result: CineReport, summary: ViewSummary) -> list[Block]:
    series = "" if summary.series is None else f", series {summary.series}"
    keys = {"GLS": GLS_BY_VIEW[summary.view], "MAPSE": MAPSE_BY_VIEW[summary.view]}
    values = [wording.quoted(result, key, name) for name, key in keys.items() if key in result.measurements]
    return [
        Text(summary.view.words.capitalize().removesuffix(" view") + series, 19, bold=True),
        Text(" · ".join(values), 18) if values or summary.measured else Text("NOT USED", 18, "alert"),
    ]


def _tile(framing: Framing, summary: ViewSummary, stack: Contours, phase: Phase) -> Picture:
    number, counted, lines = framing.view.phases[phase], stack.lv_slices(phase), framing.in_tile(framing.lines)
    marks: list[Mark] = [
        Line(line, COUNTED, 1.2) if index in counted else Line(line, NOT_COUNTED, 1.5, "dashed")
        for index, line in enumerate(lines)
    ]
    if (border := framing.view.borders[number]) is not None:
        marks.append(Line(framing.in_tile(border), LV, 3 if summary.measured else 1.2))
        if summary.measured:
            marks.append(Line(framing.in_tile(border[[0, -1]]), VALVE, 3))
    levels = lines.mean(axis=1)[:, 1]
    marks += [
        Label(np.array([TILE - 4, levels[index]]), Text(str(index + 1), 14, WHITE, align="end"), halo=True)
        for index in range(0, len(levels), math.ceil(16 / np.median(np.abs(np.diff(levels)))))
        if 10 < levels[index] < TILE - 10
    ]
    name = tag(f"{phase.name}, phase {number + 1}", edited=number + 1 in summary.redrawn_phases)
    return Picture(framing.picture(number), [*marks, *_tracings(framing, number)], name)


def _tracings(framing: Framing, phase: int) -> list[Mark]:
    cross = np.array([(-3, 0), (3, 0), (0, 0), (0, -3), (0, 3)])
    return [
        Line(framing.in_tile(each.line[0] + cross if each.what.is_point else each.line), BY_READER, 3)
        for each in _measured_tracings(framing.view)
        if each.phase == phase
    ]


def _side(result: CineReport, views: Sequence[View]) -> list[Block]:
    def row(key: str) -> list[Text]:
        name, value = NAMES.get(key, CATALOGUE[key].short), CATALOGUE[key].text(result.measurements[key])
        return [Text(name[0].upper() + name[1:], 18), Text(value, 19, align="end")]

    tables = {title: [row(key) for key in keys if key in result.measurements] for title, keys in ROWS.items()}
    blocks: list[Block] = [Group(title, [Table([None, 120], rows)]) for title, rows in tables.items() if rows]
    traced = [Key("Atria, tricuspid annulus", BY_READER, width=7)] if any(map(_measured_tracings, views)) else []
    return [*blocks, Legend([*LEGEND, *traced], 18, stacked=True)] if views else blocks
