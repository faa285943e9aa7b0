"""An angiogram in the reading room: a canvas for each run, and the marks that its reader must accept or reject."""

from collections.abc import Iterator

import numpy as np

from node.exams import canvas
from node.exams.angio.kept import DrawnRuns, ShownRun, clip_name
from node.exams.canvas import Box, Canvas, KeyPhase, Label
from node.exams.editor import Editor, Remark
from pipeline.angio.drawing import CANDIDATE_COLOUR, colour_of, display_range, label_place
from pipeline.angio.result import CORONARIES, Mark
from pipeline.angio.segments import SEGMENTS
from pipeline.imaging.annotation import Point
from pipeline.imaging.geometry import Geometry, Placement
from pipeline.imaging.series import ImageSeries, Times

# The page lays images out in millimetres. Nothing is measured on a run there, so each is given this size.
SIDE_MM = 200
# Of the side, around the middle. With the page's margin, that shows the whole frame.
FOCUS_SHARE = 0.59


def key_frame_of(shown: ShownRun) -> ImageSeries:
    pixel_mm = (SIDE_MM / max(shown.pixels.shape),) * 2
    placement = Placement(((0, 0, 0),), (1, 0, 0, 0, 1, 0), pixel_mm, 1)
    times = Times(frame_interval_ms=shown.key.frame_ms)
    return ImageSeries(shown.pixels[None, None], Geometry(pixel_mm, (0,), placement), times)


class RunsEditor(Editor):
    def __init__(self, drawing: DrawnRuns) -> None:
        self.drawing = drawing

    def place_of(self, reason: str) -> Remark | None:
        for digest, shown in self.drawing.shown.items():
            if reason.endswith(f" {shown.run.name}."):
                return Remark(reason, self._key_phase(shown), 1, part=CORONARIES, digest=digest)
        return None

    @property
    def canvases_key(self) -> object:
        return list(self.drawing.shown)

    def canvases(self) -> list[Canvas]:
        return [self._canvas(*each) for each in self.drawing.shown.items()]

    def _has_clip(self, shown: ShownRun) -> bool:
        return clip_name(shown.key) in self.drawing.clips

    def _key_phase(self, shown: ShownRun) -> int:
        return (shown.run.key_frame or 1) if self._has_clip(shown) else 1

    def _canvas(self, digest: str, shown: ShownRun) -> Canvas:
        series, run, phase, has_clip = key_frame_of(shown), shown.run, self._key_phase(shown), self._has_clip(shown)
        size = np.multiply(shown.pixels.shape[::-1], series.geometry.pixel_mm)
        x, y = (size[:, None] * (0.5 + FOCUS_SHARE * np.array([-0.5, 0.5]))).tolist()
        alone = "" if has_clip or run.frames == 1 else f" · only frame {run.key_frame} of {run.frames} was kept"
        described = Canvas.of(
            CORONARIES,
            series,
            f"{run.name} · {run.projection}{alone}",
            [Label(name="nothing")],
            (),
            digest=digest,
            name=f"Run {shown.key.run + 1}",
            heading="Runs",
            windows=[series.in_16_bits(np.clip(display_range(shown.pixels), *series.extent)).tolist()],
            focus=Box(x=x, y=y),
            key_phases=[KeyPhase(phase=phase)],
            first_phase=phase,
            only_key_phases=True,
            read_only=True,
            has_clip=has_clip,
            marks=list(_marks(shown, series.geometry.pixel_mm[0])),
        )
        return described.model_copy(update={"phases": run.frames if has_clip else 1})


def _marks(shown: ShownRun, pixel_mm: float) -> Iterator[canvas.Mark]:
    def in_mm(points: object) -> tuple[Point, ...]:
        return tuple((x, y) for x, y in (np.reshape(np.asarray(points), (-1, 2)) * pixel_mm).round(2).tolist())

    key, run, pixels = shown
    for outline in key.segments:
        (at,) = in_mm(label_place(outline, pixels.shape, [each.found for each in run.marks]))
        text, colour = SEGMENTS[outline.category].number, _css(colour_of(outline.category))
        yield canvas.Mark(outline=in_mm(outline.points), at=at, text=text, colour=colour)
    for mark in run.marks:
        percent = mark.found.diameter_stenosis_pct
        yield canvas.Mark(
            outline=in_mm(_around(mark, max(pixels.shape))),
            at=in_mm(mark.found.point)[0],
            text=mark.name if percent is None else f"{mark.name} {percent}%",
            colour="#ffffff" if mark.found.not_measurable else _css(CANDIDATE_COLOUR),
            finding=mark.key,
            section=run.key,
            sentence=mark.sentence,
        )


def _around(mark: Mark, side: int) -> np.ndarray:
    """A box that stands off, since a line on the lumen's edge would hide what there is to judge."""
    corners, margin = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]), 0.015 * side
    return np.asarray(mark.found.box[:2] + corners * mark.found.box[2:] + (2 * corners - 1) * margin)


def _css(colour: tuple[int, int, int]) -> str:
    return f"#{bytes(colour).hex()}"
