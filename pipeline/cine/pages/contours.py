"""Contours on every slice at ED and ES, and the contoured loop."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from pipeline.about import NOTICE
from pipeline.cine.pages.images import ReportImages
from pipeline.cine.result import CineReport
from pipeline.drawing.shapes import WHITE, as_hex
from pipeline.imaging.arrays import Floats, Labels
from pipeline.imaging.contours import Contours, Phase, Structure
from pipeline.imaging.window import Window
from pipeline.lettering import text_width
from pipeline.page import FULL_WIDTH, SCREEN, WIDTH, Edition, Page, Rgb
from pipeline.report.model import Status

# They differ in lightness as well as in hue.
COLOURS = {Structure.LV: (230, 97, 0), Structure.MYOCARDIUM: (240, 228, 66), Structure.RV: (86, 180, 233)}
LEGEND = {Structure.LV: "LV endocardium", Structure.MYOCARDIUM: "LV epicardium", Structure.RV: "RV endocardium"}
SLICES_PER_PAGE = 20
TILE_GAP, CAPTION_HEIGHT, LEGEND_HEIGHT = 6, 28, 60
# Larger pictures show no more, and make the PDF slow to write.
PICTURE_PIXELS_PER_PAGE = 1_400_000
# An outline is drawn in straight pieces that stray this far at most, since each piece takes time.
OUTLINE_TOLERANCE_PIXELS = 0.75
# A tile of the loop has about twice the pixels a side that were scanned. More would only add to its size.
LOOP_TILE, LOOP_HEAD, LOOP_FOOT = 224, 110, 50


def contour_pages(result: CineReport, views: ReportImages, edition: Edition) -> Iterator[Page]:
    slices = range(views.images.shape[1])
    numbers = (result.stack.ed_phase, result.stack.es_phase) if result.stack else (1, 2)
    tiles = None
    for phase in Phase:
        for start in slices[::SLICES_PER_PAGE]:
            name = f"contours-{phase.name.lower()}" + (f"-{start // SLICES_PER_PAGE + 1}" if start else "")
            page = Page(name, f"Contours at {phase.words} (phase {numbers[phase]})", edition, every_reason=True)
            # Every page has the same head, and so the same room.
            columns, step = _grid(min(len(slices), SLICES_PER_PAGE), page.bottom - LEGEND_HEIGHT - page.top)
            tiles = _tiles(views, step - TILE_GAP) if tiles is None else tiles
            left, top = (WIDTH - columns * step + TILE_GAP) // 2, round(page.top) + TILE_GAP
            for place, index in enumerate(slices[start : start + SLICES_PER_PAGE]):
                row, column = divmod(place, columns)
                x, y = left + column * step, top + row * (step + CAPTION_HEIGHT)
                page.picture(x, y, tiles[phase, index])
                _label(page, result, phase, index, x, y)
                caption = _volumes(views.contours, phase, index)
                size = min(18, (step - 2 * TILE_GAP) / text_width(caption, 1))
                page.text(x, y + step + 13, caption, size)
            _legend(page, y + step + CAPTION_HEIGHT)
            yield page


def _grid(count: int, height: float) -> tuple[int, int]:
    """The number of columns that gives the largest tiles, and the step from one tile to the next."""

    largest = math.isqrt(PICTURE_PIXELS_PER_PAGE // count)

    def step(columns: int) -> int:
        return min(FULL_WIDTH // columns, int(height / math.ceil(count / columns)) - CAPTION_HEIGHT, largest)

    columns = max(range(7, 2, -1), key=step)
    return columns, step(columns)


def _tiles(views: ReportImages, pixels: int) -> Rgb:
    """Phase, slice, row, column, colour."""
    window = _around_heart(views, pixels)
    crops = np.array([[window.cut(image) for image in volume] for volume in views.images])
    # One grey scale for each slice, so that ED and ES look alike and a dim slice can still be read.
    levels = np.quantile(crops[..., ::4, ::4], [0.005, 0.99], axis=(0, 2, 3)).T
    return np.array(
        [
            [_contoured(crop, views.labels[phase, index], window, levels[index]) for index, crop in enumerate(volume)]
            for phase, volume in enumerate(crops)
        ]
    )


def _label(page: Page, result: CineReport, phase: Phase, index: int, x: int, y: int) -> None:
    number = index + 1
    if result.stack and number in result.stack.left_out_slices:
        words, colour = f"Slice {number}: LEFT OUT", SCREEN.alert
    elif any(edit.phase == phase.name and number in edit.slices for edit in result.edited):
        words, colour = f"Slice {number}: edited", SCREEN.calm
    else:
        words, colour = f"Slice {number}", WHITE
    tag(page, x, y, words, colour)


def tag(page: Page, x: int, y: int, words: str, colour: str = WHITE) -> None:
    """In the corner of a picture."""
    page.text_on_black(x + 4, y + 20, words, 17, colour, padding=4)


def _volumes(contours: Contours, phase: Phase, index: int) -> str:
    volumes = {
        name: contours.areas_mm2(structure)[phase, index] * contours.geometry.slab_mm[index] / 1000
        for name, structure in (("LV", Structure.LV), ("RV", Structure.RV), ("Wall", Structure.MYOCARDIUM))
    }
    drawn = [f"{name} {volume:.1f}" for name, volume in volumes.items() if volume]
    return f"{' · '.join(drawn)} mL" if drawn else "No contour: not counted"


def _legend(page: Page, y: float) -> None:
    for place, (structure, words) in enumerate(LEGEND.items()):
        legend_entry(page, WIDTH // 2 - 400 + 280 * place, y, COLOURS[structure], words, 20)


def legend_entry(page: Page, x: float, y: float, colour: tuple[int, int, int], words: str, size: int) -> None:
    page.box(x, y + 20, 44, 7, as_hex(colour))
    page.text(x + 56, y + 30, words, size)


def loop_frames(views: ReportImages, edition: Edition) -> Rgb:
    """Phase, row, column, colour."""
    size = views.loop_images.shape[-2:]
    window = Window(((size[0] - 1) / 2, (size[1] - 1) / 2), (0.85 * max(size) / LOOP_TILE,) * 2, (LOOP_TILE, LOOP_TILE))
    levels = np.quantile(views.loop_images[::4], [0.005, 0.99], axis=(0, 2, 3)).T
    blank = np.zeros((LOOP_HEAD + LOOP_TILE + LOOP_FOOT, 3 * LOOP_TILE, 3), np.uint8)

    def write(words: str, x: float, y: int, scale: float, colour: tuple[int, int, int] = (220, 220, 220)) -> None:
        (width, _), _ = cv2.getTextSize(words, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
        cv2.putText(blank, words, (round(x - width / 2), y), cv2.FONT_HERSHEY_SIMPLEX, scale, colour, 1, cv2.LINE_AA)

    middle, passed = 1.5 * LOOP_TILE, edition.result.status is Status.OK
    write(edition.result.verdict, middle, 32, 0.85, (86, 180, 233) if passed else (240, 180, 41))
    standing = [f"Version {edition.version}"] if edition.version > 1 else []
    if edition.synthetic:
        standing.append("SYNTHETIC PHANTOM")
    write(", ".join(standing), middle, 62, 0.55, (240, 180, 41))
    for place, level in enumerate(("Basal", "Mid", "Apical")):
        write(level, (place + 0.5) * LOOP_TILE, LOOP_HEAD - 10, 0.6)
    write(NOTICE, middle, len(blank) - 18, 0.45)
    frames = np.repeat(blank[None], len(views.loop_images), axis=0)
    for frame, images, labels in zip(frames, views.loop_images, views.loop_labels, strict=True):
        tiles = zip(images, labels, levels, strict=True)
        frame[LOOP_HEAD : LOOP_HEAD + LOOP_TILE] = np.hstack(
            [_contoured(window.cut(i), m, window, g) for i, m, g in tiles]
        )
    return frames


def _around_heart(views: ReportImages, pixels: int) -> Window:
    rows, columns = np.nonzero(views.labels.any(axis=(0, 1)))
    side_mm = 1.25 * max(np.ptp(rows) * views.geometry.pixel_mm[0], np.ptp(columns) * views.geometry.pixel_mm[1], 90)
    centre = (rows.min() + rows.max()) / 2, (columns.min() + columns.max()) / 2
    return Window.square(centre, views.geometry.pixel_mm, side_mm / pixels, pixels)


def in_grey(crop: Floats, levels: np.ndarray) -> Rgb:
    # As Python's numbers, they leave the pixels in single precision, which is several times as fast.
    low, high = levels.tolist()
    grey = np.clip((crop - low) / max(1.15 * (high - low), 1e-6), 0, 1) ** 0.85
    return np.asarray(cv2.cvtColor((255 * grey).astype(np.uint8), cv2.COLOR_GRAY2RGB))


def _contoured(crop: Floats, labels: Labels, window: Window, levels: np.ndarray) -> Rgb:
    picture = in_grey(crop, levels)
    regions = {
        Structure.RV: labels == Structure.RV,
        Structure.MYOCARDIUM: labels >= Structure.MYOCARDIUM,
        Structure.LV: labels == Structure.LV,
    }
    for structure, region in regions.items():
        if region.any():
            cv2.polylines(picture, _outlines(region, window), True, COLOURS[structure], 2, cv2.LINE_AA)
    return picture


def _outlines(region: np.ndarray, window: Window) -> list[np.ndarray]:
    """In the window's pixels."""
    # Half a source pixel of blur takes the stairs out of the outline without moving it.
    shares, sigma = window.cut(region.astype(np.float32)), 0.5 / math.sqrt(math.prod(window.step))
    # The blur is slow, so it gets only the part that has the region in it.
    (x, y, width, height), reach = cv2.boundingRect((shares > 0).view(np.uint8)), math.ceil(2 * sigma)
    left, top = max(x - reach, 0), max(y - reach, 0)
    smooth = cv2.GaussianBlur(shares[top : y + height + reach, left : x + width + reach], (0, 0), sigma)
    inside = (smooth > 0.5).view(np.uint8)
    outlines, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top))
    return [cv2.approxPolyDP(outline, OUTLINE_TOLERANCE_PIXELS, closed=True) for outline in outlines]
