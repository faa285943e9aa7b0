"""A basal, a mid and an apical slice over the beat, with their contours."""

import cv2
import numpy as np

from pipeline.about import NOTICE
from pipeline.cine.pages.contours import COLOURS, in_grey, outlines
from pipeline.cine.pages.images import ReportImages
from pipeline.imaging.arrays import Floats, Labels
from pipeline.imaging.window import Window
from pipeline.report.blocks import Pixels
from pipeline.report.edition import Edition
from pipeline.report.model import Status

# A tile of the loop has about twice the pixels a side that were scanned. More would only add to its size.
LOOP_TILE, LOOP_HEAD, LOOP_FOOT = 224, 110, 50
# OpenCV draws at this many binary places of a pixel.
FRACTION_BITS = 3


def loop_frames(views: ReportImages, edition: Edition) -> Pixels:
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


def _contoured(crop: Floats, labels: Labels, window: Window, levels: np.ndarray) -> Pixels:
    picture = np.asarray(cv2.cvtColor(in_grey(crop, levels), cv2.COLOR_GRAY2RGB), np.uint8)
    for structure, ring in outlines(labels, window):
        # OpenCV counts from the middle of the first pixel.
        points = ((ring - 0.5) * 2**FRACTION_BITS).round().astype(np.int32)
        cv2.polylines(picture, [points], False, COLOURS[structure], 2, cv2.LINE_AA, FRACTION_BITS)
    return picture
