"""Contours on every slice at ED and ES."""

from collections.abc import Iterator

import cv2
import numpy as np

from pipeline.cine.pages.images import VOLUMES, ReportImages
from pipeline.cine.result import CineReport
from pipeline.imaging.arrays import Floats, Labels, Values
from pipeline.imaging.contours import Contours, Phase, Structure
from pipeline.imaging.window import Window
from pipeline.report.blocks import AMBER, SKY, WHITE, Key, Legend, Line, Page, Picture, Pixels, Text, Tiles, as_ink

# They differ in lightness as well as in hue.
COLOURS = {Structure.LV: (230, 97, 0), Structure.MYOCARDIUM: (240, 228, 66), Structure.RV: (86, 180, 233)}
LEGEND = {Structure.LV: "LV endocardium", Structure.MYOCARDIUM: "LV epicardium", Structure.RV: "RV endocardium"}
SLICES_PER_PAGE = 20
# About twice the pixels a side that were scanned. More would only add to the time and to the PDF's size.
TILE_PIXELS = 256
# An outline is traced on a grid this many times as fine as the slice's, and strays by so many of its pixels at most.
FINER, TOLERANCE = 6, 1.5


def contour_pages(result: CineReport, views: ReportImages) -> Iterator[Page]:
    if not views.labels.any():
        return
    window = around_heart(views, TILE_PIXELS)
    crops = np.array([[window.cut(image) for image in volume] for volume in views.images])
    # One grey scale for each slice, so that ED and ES look alike and a dim slice can still be read.
    levels = np.quantile(crops[..., ::4, ::4], [0.005, 0.99], axis=(0, 2, 3)).T
    shown = {structure: words for structure, words in LEGEND.items() if VOLUMES[structure] in result.measurements}
    legend = Legend([Key(words, as_ink(COLOURS[structure]), width=7) for structure, words in shown.items()], 20)
    numbers = (result.stack.ed_phase, result.stack.es_phase) if result.stack else (1, 2)
    for phase in Phase:
        tiles = [
            Picture(
                in_grey(crop, levels[index]),
                [Line(ring, as_ink(COLOURS[part]), 3) for part, ring in outlines(views.labels[phase, index], window)],
                _tag(result, phase, index + 1),
                _volumes(views.contours, phase, index),
            )
            for index, crop in enumerate(crops[phase])
        ]
        name, title = f"contours-{phase.name.lower()}", f"Contours at {phase.words} (phase {numbers[phase]})"
        for start in range(0, len(tiles), SLICES_PER_PAGE):
            yield Page(name, title, [Tiles(tiles[start : start + SLICES_PER_PAGE]), legend], every_reason=True)


def _tag(result: CineReport, phase: Phase, number: int) -> Text:
    if result.stack and number in result.stack.left_out_slices:
        return Text(f"Slice {number}: LEFT OUT", 17, AMBER)
    return tag(f"Slice {number}", any(edit.phase == phase.name and number in edit.slices for edit in result.edited))


def tag(words: str, edited: bool = False) -> Text:
    return Text(f"{words}: edited", 17, SKY) if edited else Text(words, 17, WHITE)


def _volumes(contours: Contours, phase: Phase, index: int) -> str:
    volumes = {
        name: contours.areas_mm2(structure)[phase, index] * contours.geometry.slab_mm[index] / 1000
        for name, structure in (("LV", Structure.LV), ("RV", Structure.RV), ("Wall", Structure.MYOCARDIUM))
    }
    drawn = [f"{name} {volume:.1f}" for name, volume in volumes.items() if volume]
    return f"{' · '.join(drawn)} mL" if drawn else "No contour: not counted"


def around_heart(views: ReportImages, pixels: int) -> Window:
    rows, columns = np.nonzero(views.labels.any(axis=(0, 1)))
    side_mm = 1.25 * max(np.ptp(rows) * views.geometry.pixel_mm[0], np.ptp(columns) * views.geometry.pixel_mm[1], 90)
    centre = (rows.min() + rows.max()) / 2, (columns.min() + columns.max()) / 2
    return Window.square(centre, views.geometry.pixel_mm, side_mm / pixels, pixels)


def in_grey(crop: Floats, levels: np.ndarray) -> Pixels:
    # As Python's numbers, they leave the pixels in single precision, which is several times as fast.
    low, high = levels.tolist()
    grey = np.clip((crop - low) / max(1.15 * (high - low), 1e-6), 0, 1) ** 0.85
    return np.asarray(255 * grey, np.uint8)


def outlines(labels: Labels, window: Window) -> Iterator[tuple[Structure, Values]]:
    """Closed lines, as x and y from the window's corner."""
    regions = {
        Structure.RV: labels == Structure.RV,
        Structure.MYOCARDIUM: labels >= Structure.MYOCARDIUM,
        Structure.LV: labels == Structure.LV,
    }
    if not (labels == Structure.MYOCARDIUM).any():
        del regions[Structure.MYOCARDIUM]
    corner = np.array(window.locate(-0.5, -0.5)[::-1])
    for structure, region in regions.items():
        x, y, width, height = cv2.boundingRect(region.view(np.uint8))
        shares = np.zeros((height + 4, width + 4), np.uint8)
        shares[2:-2, 2:-2][region[y : y + height, x : x + width]] = 255
        # A slight blur takes the stairs out of the outline without moving it.
        inside = cv2.resize(cv2.GaussianBlur(shares, (3, 3), 0.55), None, fx=FINER, fy=FINER) > 127
        for ring in cv2.findContours(inside.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            points = (cv2.approxPolyDP(ring, TOLERANCE, closed=True)[:, 0] + 0.5) / FINER + (x - 2.5, y - 2.5)
            yield structure, (np.concatenate([points, points[:1]]) - corner) / window.step[::-1]
