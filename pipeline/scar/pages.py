"""Late enhancement on every slice, and by segment beside the wall's motion."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pipeline.cine.motion.summary import NUMBERS, WallMotion
from pipeline.cine.pages.bullseyes import motion_keys, motion_wheel
from pipeline.cine.pages.contours import COLOURS as CINE_COLOURS
from pipeline.cine.pages.contours import SLICES_PER_PAGE, TILE_PIXELS, in_grey, tag
from pipeline.imaging.arrays import Labels
from pipeline.imaging.contours import Structure
from pipeline.imaging.geometry import Geometry
from pipeline.imaging.outlines import outlines_of
from pipeline.imaging.window import Window
from pipeline.report.blocks import Block, Bullseye, Columns, Key, Legend, Line, Page, Picture, Text, Tiles, as_ink
from pipeline.report.model import TITLES
from pipeline.scar.catalogue import EXTENTS, TRANSMURALITIES
from pipeline.scar.masks import Outline
from pipeline.scar.report import WithScar
from pipeline.scar.stored import MaskedStack
from pipeline.scar.summary import COLOURS as SCORE_COLOURS
from pipeline.scar.summary import SCAR, Scar, Score
from pipeline.scar.tissue import most_scarred, scar_pct
from pipeline.scar.wording import IMAGES

COLOURS = {
    Outline.ENDO: CINE_COLOURS[Structure.LV],
    Outline.EPI: CINE_COLOURS[Structure.MYOCARDIUM],
    Outline.SCAR: (255, 79, 216),
    Outline.NO_REFLOW: (86, 180, 233),
}
NAMES = dict(zip(COLOURS, ("LV endocardium", "LV epicardium", "scar", "no-reflow"), strict=True))
PLACED_BY = {
    "cine": "Segments are the cine's own.",
    "reader": "Segments are placed by the RV insertion points that a reader marked.",
}
EXPLAINED = (
    "Extent is the scar's share of a segment. Transmurality is its mean share of the wall's thickness, where there is "
    "scar. A grey segment with a dash was not measured."
)
# Three bullseyes stand in a row at this size.
RADIUS = 185
LEAST_SIDE_MM, UNDRAWN_SIDE_MM = 90.0, 200.0


def name_of(outline: Outline, scar: Scar) -> str:
    is_candidate = scar.candidate and outline in (Outline.SCAR, Outline.NO_REFLOW)
    name = f"candidate {NAMES[outline]}" if is_candidate else NAMES[outline]
    return name[0].upper() + name[1:]


def slice_pages(scar: Scar, stack: MaskedStack, shown: Labels, geometry: Geometry) -> Iterator[Page]:
    """Each slice twice, since an outline hides the very edge that it asks to be judged on."""
    tiles = []
    for number, labels in enumerate(shown, 1):
        outlined, share = picture(stack, shown, geometry, number - 1), scar_pct(labels)
        caption = f"{name_of(Outline.SCAR, scar)} {share:.0f}%" if share else " "
        tiles.append(replace(outlined, marks=(), tag=tag(f"Slice {number}"), caption=" "))
        if shown.any():
            edited = tag(f"Slice {number}", number in scar.redrawn_slices)
            tiles.append(replace(outlined, tag=edited, caption=caption if labels.any() else "No contour: not counted"))
    keys = [Key(name_of(each, scar), as_ink(COLOURS[each]), width=7) for each in COLOURS if each.region(shown).any()]
    title = f"{TITLES[SCAR]}: {IMAGES[scar.images or 'magnitude']}"
    for start in range(0, len(tiles), SLICES_PER_PAGE):
        yield Page("scar-slices", title, [Tiles(tiles[start : start + SLICES_PER_PAGE]), Legend(keys, 20)])


def glimpse(stack: MaskedStack, shown: Labels, geometry: Geometry) -> Picture:
    return replace(picture(stack, shown, geometry, most_scarred(shown)), caption="LGE")


def picture(stack: MaskedStack, shown: Labels, geometry: Geometry, index: int) -> Picture:
    window, pixel_mm = _around_heart(stack.labels, geometry), geometry.pixel_mm
    crop, side_mm = window.cut(stack.images[index]), TILE_PIXELS * window.step[0] * pixel_mm[0]
    black, white = np.quantile(crop[::4, ::4], [0.02, 0.99])
    # On a slice with nothing bright, a scale of its own would make blood look enhanced.
    white = max(white, np.quantile(stack.images[stack.labels > 0], 0.99)) if stack.labels.any() else white
    top, left = (np.add(window.centre, 0.5) * pixel_mm - side_mm / 2).tolist()
    lines = [
        Line(np.array([*ring, ring[0]]), as_ink(colour), 2)
        for outline, colour in COLOURS.items()
        for ring in outlines_of(outline.region(shown[index]), pixel_mm)
    ]
    return Picture(in_grey(crop, np.array([black, white])), lines, shows=(left, top, side_mm, side_mm))


def segment_page(report: WithScar, scar: Scar, motion: WallMotion | None) -> Page:
    values, prefix = report.measurements, "Candidate " if scar.candidate else ""

    def printed(number: int, score: Score) -> str:
        if score is Score.NONE:
            return " " if scar.candidate else "0"
        return score.words[:-1] if (key := TRANSMURALITIES[number]) not in values else f"{values[key]:.0f}"

    scores = [
        (SCORE_COLOURS[score], printed(number, score)) if (score := scar.segments.get(number)) else None
        for number in NUMBERS
    ]
    extents = [
        (values[key], f"{values[key]:.0f}" if values[key] or not scar.candidate else " ") if key in values else None
        for key in EXTENTS.values()
    ]
    none = "No candidate" if scar.candidate else "None"
    keys = [Key(none if each is Score.NONE else each.words, SCORE_COLOURS[each], width=16) for each in Score]
    wheels: list[list[Block]] = [
        [Bullseye(f"{prefix}transmurality (%)".capitalize(), scores, radius=RADIUS), _legend(keys)]
    ]
    if any(extents):
        wheels.insert(
            0, [Bullseye(f"{prefix}extent (%)".capitalize(), extents, (0, 100), range(0, 101, 25), radius=RADIUS)]
        )
    if motion and motion.segments:
        wheels.append([replace(motion_wheel(motion), radius=RADIUS), _legend(motion_keys())])
    notes = [PLACED_BY.get(scar.placed_by or "", ""), EXPLAINED]
    if scar.scored:
        notes.append(f"Segments that a reader scored: {', '.join(map(str, scar.scored))}.")
    said = [Text(each, 20) for section in report.sections if section.key == SCAR for each in section.sentences]
    blocks: list[Block] = [Columns([None] * len(wheels), wheels), *said, Text(" ".join(notes).strip(), 17, "faint")]
    return Page("scar-segments", f"{TITLES[SCAR]} by segment", blocks)


def _legend(keys: Sequence[Key]) -> Legend:
    return Legend(keys, 17, stacked=True)


def _around_heart(labels: Labels, geometry: Geometry) -> Window:
    pixels = np.argwhere(labels.any(axis=0))
    centre, side_mm = np.divide(labels.shape[1:], 2), UNDRAWN_SIDE_MM
    if len(pixels):
        centre = (pixels.min(axis=0) + pixels.max(axis=0)) / 2
        side_mm = 1.25 * max(*(np.ptp(pixels, axis=0) * geometry.pixel_mm), LEAST_SIDE_MM)
    return Window.square((centre[0], centre[1]), geometry.pixel_mm, side_mm / TILE_PIXELS, TILE_PIXELS)
