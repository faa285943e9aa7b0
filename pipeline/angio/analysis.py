"""The angiography pipeline from top to bottom."""

from dataclasses import dataclass

import numpy as np

from pipeline.angio.filling import Filling
from pipeline.angio.lesions import Suspect, find_blobs, keep_marks
from pipeline.angio.measurement.figures import Figures
from pipeline.angio.measurement.frame import MeasuredFrame
from pipeline.angio.models import Models
from pipeline.angio.outlines import trace
from pipeline.angio.preprocessing import Field, Mask
from pipeline.angio.result import Calibration, RunResult
from pipeline.angio.segments import SEGMENTS, STENOSIS, Segment, view_of
from pipeline.angio.tree import Piece, choose_tree, find_pieces, possible_tree, tree_confidence, tree_pixels
from pipeline.errors import Rejection
from pipeline.formats.coco import Outline

MIN_SIDE_PIXELS = 128


@dataclass(frozen=True)
class Run:
    # Frame, row and column, with contrast dark.
    frames: np.ndarray
    shutter: Mask | None = None
    frame_ms: float | None = None


@dataclass(frozen=True)
class Lesion:
    outline: Outline
    # None if it lies on no segment that could be named.
    segment: Segment | None


@dataclass(frozen=True)
class Findings:
    """Outlines are in the input's pixels."""

    key_frame: int
    segments: list[Outline]
    # As the networks mark them, whatever they measure.
    lesions: list[Lesion]
    measured_frames: list[int]
    figures: Figures

    @property
    def outlines(self) -> list[Outline]:
        return [*self.segments, *(lesion.outline for lesion in self.lesions)]

    def added_to(self, run: RunResult, calibration: Calibration | None) -> RunResult:
        categories, figures = [outline.category for outline in self.segments], self.figures
        found: dict[str, object] = {
            "key_frame": self.key_frame + 1,
            "measured_frames": [frame + 1 for frame in self.measured_frames],
            "calibration": calibration,
            "view": view_of(categories) if any(SEGMENTS[category].territory for category in categories) else None,
            "segments": [SEGMENTS[category].number for category in categories],
            "vessels": [each.calibrated(calibration) if calibration else each for each in figures.vessels],
        }
        for name, marks in (("candidates", figures.candidates), ("other_marks", figures.other_marks)):
            found[name] = [each.calibrated(calibration) if calibration else each for each in marks]
        return run.model_copy(update=found)


def analyze(run: Run, models: Models) -> Findings:
    """Raises Rejection for a run with no contrast, or one that is not coronary."""
    if min(run.frames.shape[1:]) < MIN_SIDE_PIXELS:
        raise Rejection(
            f"A side of the image is under {MIN_SIDE_PIXELS} pixels, which is too coarse for a coronary artery."
        )
    field = Field.of(run.frames.max(axis=0), run.shutter)
    filling = Filling.of(run.frames, field) if len(run.frames) > 1 else None
    glimpsed = {frame: _glimpse(run.frames[frame], field, models) for frame in (filling.best_frames if filling else [])}
    key = max(glimpsed, key=lambda frame: glimpsed[frame].clarity, default=0)
    named, narrowed = models.probabilities(models.prepare(run.frames[key], field))
    pieces = find_pieces(named)
    manifest = models.manifest
    if tree_pixels(pieces) < manifest.min_tree_pixels or tree_confidence(pieces) < manifest.min_tree_confidence:
        raise Rejection(_why_no_tree(filling))
    if filling and filling.lies_still(key, run.frame_ms):
        raise Rejection("The vessels do not move with the heartbeat, so they are not coronary arteries.")
    tree = choose_tree(pieces, manifest.tree)
    spec = manifest.lesions
    marks = keep_marks(find_blobs(narrowed, spec.outline_share), spec)

    def outline(category: int, region: Piece | Suspect) -> Outline:
        return Outline(category, field.points_in_frame(trace(region.mask)))

    segments = [outline(piece.segment.category, piece) for piece in tree]
    lesions = [Lesion(outline(STENOSIS, mark), mark.segment(tree)) for mark in marks]
    measured = MeasuredFrame.of(run.frames[key], field, named, narrowed, tree)
    others = [each for frame, each in glimpsed.items() if frame != key]
    return Findings(key, segments, lesions, sorted({key, *glimpsed}), Figures.of(measured, marks, others, field))


def _glimpse(frame: np.ndarray, field: Field, models: Models) -> MeasuredFrame:
    planes = models.glance(models.prepare(frame, field))
    return MeasuredFrame.of(frame, field, planes, planes[STENOSIS], possible_tree(find_pieces(planes)))


def _why_no_tree(filling: Filling | None) -> str:
    if filling is None:
        return "No coronary tree was recognised: the image shows no contrast, or other vessels."
    if filling.rises:
        return "Contrast arrives, and what it fills was not recognised as a coronary tree."
    return "The run shows no contrast arriving, and no coronary tree."
