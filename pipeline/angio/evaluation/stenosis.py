"""What is measured inside and outside ARCADE's labelled lesions, and what the rule for candidates keeps."""

from collections.abc import Iterator, Sequence

import numpy as np
import shapely

from pipeline.angio.analysis import Findings
from pipeline.angio.evaluation.score import detection
from pipeline.angio.manifest import Detection
from pipeline.angio.result import CANDIDATE_PCT
from pipeline.formats.coco import Outline

# A point counts as inside an outline up to this many pixels from it, since an outline hugs a lumen that may be thin.
NEAR_PIXELS = 4
# The rest of the tree starts this far from a labelled lesion.
AWAY_PIXELS = 10

# The labelled lesions of an image, and what was found on it.
Judged = tuple[list[Outline], Findings]


def _near(points: Sequence[tuple[float, float]], outlines: Sequence[Outline], pixels: float) -> np.ndarray:
    """By point, then outline."""
    shapes = np.array([shapely.make_valid(shapely.Polygon(outline.points)) for outline in outlines], object)
    return np.asarray(shapely.distance(shapely.points(np.reshape(points, (-1, 2)))[:, None], shapes) <= pixels)


def _candidate_points(found: Findings) -> list[tuple[float, float]]:
    return [candidate.point for candidate in found.figures.candidates]


def _rounded(images: Sequence[np.ndarray]) -> Detection:
    sensitivity, false_marks = detection(images)
    return Detection(sensitivity=round(sensitivity, 3), false_marks_per_image=round(false_marks, 2))


def detections(cases: Sequence[Judged], f1s: Sequence[np.ndarray]) -> tuple[Detection, Detection, Detection]:
    """Of the networks' marks, of those that hold a candidate, and of the candidates by their narrowest points."""
    kept, points = [], []
    for (truth, found), overlap in zip(cases, f1s, strict=True):
        marks = [lesion.outline for lesion in found.lesions]
        kept.append(overlap[_near(_candidate_points(found), marks, NEAR_PIXELS).any(axis=0)])
        points.append(_near(_candidate_points(found), truth, NEAR_PIXELS).astype(float))
    return _rounded(f1s), _rounded(kept), _rounded(points)


def _stretches(case: Judged) -> Iterator[tuple[bool, np.ndarray]]:
    """Each labelled lesion, then the rest of each named segment: whether it is a lesion, and the stenosis along it."""
    truth, found = case
    curves = found.figures.curves
    points = [point for curve in curves for point in curve.points]
    segments = np.array([segment or "" for curve in curves for segment in curve.segments], str)
    diameter = np.array([each for curve in curves for each in curve.diameter], float)
    reference = np.array([each for curve in curves for each in curve.reference], float)
    stenosis = 100 * np.maximum(1 - diameter / reference, 0)
    for inside in _near(points, truth, NEAR_PIXELS).T:
        yield True, stenosis[inside]
    away = ~_near(points, truth, AWAY_PIXELS).any(axis=1)
    for segment in set(segments[away]) - {""}:
        yield False, stenosis[away & (segments == segment)]


def stenosis_figures(cases: Sequence[Judged]) -> dict[str, object]:
    stretches = [stretch for case in cases for stretch in _stretches(case)]
    figures: dict[str, object] = {}
    for lesions, name in ((True, "Labelled lesions"), (False, "Named segments outside them")):
        chosen = [values for is_lesion, values in stretches if is_lesion == lesions]
        tightest = np.array([np.nanmax(values) for values in chosen if np.isfinite(values).any()])
        figures[f"{name}, measured"] = f"{len(tightest)} of {len(chosen)}"
        if len(tightest):
            low, median, high = np.quantile(tightest, (0.25, 0.5, 0.75))
            figures[f"{name}, tightest point: median and quartiles"] = f"{median:.0f}% ({low:.0f} to {high:.0f})"
            figures[f"{name}, share at {CANDIDATE_PCT}% or more"] = round(float(np.mean(tightest >= CANDIDATE_PCT)), 2)
    return figures
