"""The pictures on an angiogram's page: the key frame, and a narrowing enlarged."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from pipeline.angio.curves import Curve, nearest_curve
from pipeline.angio.measurement.centrelines import normals
from pipeline.angio.preprocessing import Field
from pipeline.angio.result import Candidate
from pipeline.angio.segments import SEGMENTS, STENOSIS
from pipeline.formats.coco import Outline
from pipeline.imaging.arrays import Values
from pipeline.report.blocks import WHITE, Align, Dots, Label, Line, Mark, Picture, Pixels, Polygon, Text, as_ink

# Neighbouring segments differ in colour, and each also carries its number. Orange is kept for candidates.
PALETTE = ((86, 180, 233), (0, 190, 140), (240, 228, 66), (204, 121, 167), (150, 150, 255))
CANDIDATE_COLOUR = (255, 110, 30)
ORANGE = as_ink(CANDIDATE_COLOUR)
# From the tip, along and across, in lengths of the arrow.
ARROW = np.array([(0, 0), (0.45, 0.21), (0.45, 0.065), (1, 0.065), (1, -0.065), (0.45, -0.065), (0.45, -0.21), (0, 0)])
# The sides of the two pictures on the page.
KEY_FRAME, ENLARGED = 760, 260
# Left, top, width and height, in the frame's pixels.
Box = tuple[int, int, int, int]


def colour_of(category: int) -> tuple[int, int, int]:
    return (
        CANDIDATE_COLOUR
        if category == STENOSIS
        else PALETTE[(category - 1) % len(PALETTE) if category < 20 else category % 3 * 2]
    )


def display_range(frame: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(frame[Field.of(frame).mask], (0.001, 0.999))
    return float(low), float(max(high, low + 1))


def key_frame(
    frame: np.ndarray, segments: Sequence[Outline], marks: Sequence[tuple[str, Candidate]], curves: Sequence[Curve]
) -> Picture:
    shows, labels = (0, 0, frame.shape[1], frame.shape[0]), []
    drawn: list[Mark] = []
    for outline in segments:
        ink = as_ink(colour_of(outline.category))
        drawn.append(Line(np.vstack([outline.points, outline.points[:1]]), ink, 1.2))
        place = label_place(outline, frame.shape, [mark for _, mark in marks])
        labels.append(Label(place, Text(SEGMENTS[outline.category].number, 24, ink, True, "center"), halo=True))
    for name, mark in marks:
        percent = "" if mark.diameter_stenosis_pct is None else f" {mark.diameter_stenosis_pct}%"
        pointers, label = _pointers(shows, mark, curves, name + percent, labels)
        drawn += pointers
        labels.append(label)
    return Picture(_in_grey(frame, KEY_FRAME, *display_range(frame)), [*drawn, *labels], shows=shows)


def enlarged(frame: np.ndarray, mark: Candidate, curves: Sequence[Curve]) -> Picture:
    """In a grey window of its own, with the measured edges as dots."""
    side = int(min(max(1.3 * max(mark.box[2:]), max(frame.shape) / 6), max(frame.shape) / 3, *frame.shape))
    left, top = map(int, np.clip(np.subtract(mark.point, side / 2), 0, np.subtract(frame.shape[::-1], side)))
    cut, shows = frame[top : top + side, left : left + side], (left, top, side, side)
    low, high = np.quantile(cut, (0.002, 0.99))
    drawn, _ = _pointers(shows, mark, curves)
    if curves and mark.narrowest_point:
        curve, _ = nearest_curve(curves, mark.point)
        points = np.array(curve.points)
        half = normals(points) * np.array(curve.diameter, float)[:, None] / 2
        drawn.insert(0, Dots(np.r_[(points + half)[::2], (points - half)[::2]], ORANGE, 2.5))
    return Picture(_in_grey(cut, ENLARGED, low, max(high, low + 1)), drawn, shows=shows)


def _in_grey(pixels: np.ndarray, side: int, low: float, high: float) -> Pixels:
    scale = side / max(pixels.shape)
    size = [max(round(length * scale), 1) for length in pixels.shape[::-1]]
    resized = cv2.resize(
        pixels.astype(np.float32), size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    )
    return np.asarray(np.clip((resized - low) * (256 / (high - low)), 0, 255), np.uint8)


def label_place(outline: Outline, shape: tuple[int, ...], marks: Sequence[Candidate]) -> Values:
    """A place for a segment's label that hides none of the vessel, and is away from the marks' labels."""
    centre = outline.points.mean(axis=0)
    across = np.linalg.svd(outline.points - centre, full_matrices=False)[2][1]
    distance = np.linalg.norm(outline.points - centre, axis=1)
    for mark in marks:
        distance[np.linalg.norm(outline.points - mark.point, axis=1) < 0.07 * max(shape)] += max(shape)
    nearest = outline.points[distance.argmin()]
    place = nearest + across * np.sign(across @ (nearest - centre) or 1) * 0.035 * max(shape)
    return np.asarray(np.clip(place, 0.02 * max(shape), np.multiply(shape[::-1], 0.98)))


def _pointers(
    shows: Box, mark: Candidate, curves: Sequence[Curve], words: str = "", others: Sequence[Label] = ()
) -> tuple[list[Mark], Label]:
    """Two arrows that face each other across the narrowest point and hide none of the vessel, and their label."""
    ink, side, point = WHITE if mark.not_measurable else ORANGE, max(shows[2:]), np.array(mark.point)
    if not (curves and mark.narrowest_point):
        # Arrows would claim a point that was never found.
        box = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]) * mark.box[2:] + mark.box[:2]
        return [Line(box, ink, 1.2, "dashed")], Label(box[0] - (0, 0.022 * side), Text(words, 22, ink, True), halo=True)
    curve, nearest = nearest_curve(curves, mark.point)
    across = normals(np.array(curve.points))[nearest]
    middle = shows[:2] + np.divide(shows[2:], 2)

    def room(direction: np.ndarray) -> float:
        """For the label: away from the others, and else towards the middle of the picture."""
        place = point + 0.1 * side * direction
        apart = min([0.12 * side, *(math.dist(place, other.place) for other in others)])
        return float(apart - 0.1 * np.linalg.norm(place - middle))

    across = max(across, -across, key=room)
    gap = (mark.reference_diameter_px or 0.025 * side) / 2 + 0.005 * side
    length = (0.04 if words else 0.13) * side
    arrows: list[Mark] = [
        Polygon(point + direction * gap + length * ARROW @ (direction, (-direction[1], direction[0])), ink)
        for direction in (across, -across)
    ]
    align: Align = "center" if abs(across[0]) < 0.4 else "start" if across[0] > 0 else "end"
    return arrows, Label(point + across * (gap + length + 0.02 * side), Text(words, 22, ink, True, align), halo=True)
