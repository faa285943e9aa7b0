"""The findings of one angiographic study, as they are kept on disk between analysis and rendering."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from dicom_io.identity import Identity
from dicom_io.pixel_history import UNTOUCHED, PixelHistory
from pipeline.angio.curves import Curve
from pipeline.angio.result import AngioReport, Mark, RunResult
from pipeline.angio.segments import STENOSIS
from pipeline.formats.coco import Outline

SOURCE_FILE, FRAMES_FILE = "source.json", "frames.npz"


class KeyFrame(BaseModel):
    # The run's place in the result's `runs`.
    run: int
    sop_class: str
    sop_uid: str
    # Of the run's pixels and the bundle that read them.
    digest: str = ""
    # What the networks drew. Each is a category and its points.
    polygons: list[tuple[int, list[tuple[float, float]]]]
    # One for each of the run's candidates. None in older results, whose candidates are the networks' marks.
    candidate_polygons: list[list[tuple[float, float]]] | None = None
    curves: list[Curve] = []
    history: PixelHistory = UNTOUCHED
    frame_ms: float | None = None

    @property
    def outlines(self) -> list[Outline]:
        return [Outline(category, np.array(points)) for category, points in self.polygons]

    @property
    def segments(self) -> list[Outline]:
        return [outline for outline in self.outlines if outline.category != STENOSIS]

    @property
    def candidates(self) -> list[Outline]:
        if self.candidate_polygons is None:
            return [outline for outline in self.outlines if outline.category == STENOSIS]
        return [Outline(STENOSIS, np.array(points)) for points in self.candidate_polygons]

    def outline_of(self, mark: Mark) -> Outline | None:
        """Only a candidate has one."""
        outlines = [] if mark.found.not_measurable else self.candidates
        return outlines[mark.number - 1] if mark.number <= len(outlines) else None


class AngioSource(BaseModel):
    identity: Identity
    key_frames: list[KeyFrame] = []


@dataclass(frozen=True)
class StoredAngio:
    result: AngioReport
    source: AngioSource
    # One for each key frame.
    pixels: list[np.ndarray]

    def reported(self) -> list[tuple[KeyFrame, RunResult, np.ndarray]]:
        """The key frames of the runs that the result holds."""
        frames = zip(self.source.key_frames, self.pixels, strict=True)
        return [(key, run, pixels) for key, pixels in frames if not (run := self.result.runs[key.run]).left_out]

    def save(self, folder: Path) -> None:
        self.result.write(folder)
        (folder / SOURCE_FILE).write_text(self.source.model_dump_json(), encoding="utf-8")
        np.savez(folder / FRAMES_FILE, *self.pixels)

    @classmethod
    def load(cls, folder: Path) -> "StoredAngio":
        source = AngioSource.model_validate_json((folder / SOURCE_FILE).read_bytes())
        if not source.key_frames:
            return cls(AngioReport.read(folder), source, [])
        with np.load(folder / FRAMES_FILE) as frames:
            return cls(AngioReport.read(folder), source, list(frames.values()))
