"""The pages of a run: its key frame with named segments, and each candidate enlarged beside its diameter curve."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.angio.curves import Curve, nearest_curve
from pipeline.angio.diameter_plot import diameter_plot
from pipeline.angio.drawing import ENLARGED, KEY_FRAME, enlarged, key_frame
from pipeline.angio.result import CANDIDATE_PCT, UNVALIDATED, Candidate, RunResult
from pipeline.angio.segments import BY_NUMBER
from pipeline.formats.coco import Outline
from pipeline.report.blocks import Block, Columns, Group, Page, Text

REPORT_TITLE = "Coronary angiogram: segments and candidates"
# Lists of more lines than this are set smaller.
LINES_AT_FULL_SIZE = 12


@dataclass(frozen=True)
class Shown:
    """A run's key frame, with what is drawn on it."""

    run: RunResult
    frame: np.ndarray
    segments: Sequence[Outline]
    curves: Sequence[Curve]

    @property
    def marks(self) -> list[tuple[str, Candidate]]:
        """With their names. A mark that measures too little is listed, and not drawn."""
        return [(each.name, each.found) for each in self.run.marks]


def run_page(number: int, shown: Shown) -> Page:
    run, marks = shown.run, shown.marks
    # The marks stand in pairs.
    details: list[Block] = [
        Columns([None] * min(len(marks), 2), [_detail(*mark, shown) for mark in marks[at : at + 2]], 20)
        for at in range(0, len(marks), 2)
    ]
    # Its curve would show the narrowing that a reader has rejected.
    if shown.curves and not marks and not run.marks_left_out:
        longest = max(shown.curves, key=lambda curve: len(curve.points))
        details = [Group("The longest vessel", diameter_plot(longest, run.calibration, None))]
    picture = key_frame(shown.frame, shown.segments, marks, shown.curves)
    notes = f"{UNVALIDATED} {run.scale_sentence}" if run.measured_frames else "This result holds no measurements."
    blocks = [Columns([KEY_FRAME, None], [[picture], _lists(shown)]), Text(notes, 16, "faint"), *details]
    subject = f"{run.name}, frame {run.key_frame} of {run.frames}, {run.projection}"
    return Page(f"run-{number}", REPORT_TITLE, blocks, subject)


def _lists(shown: Shown) -> list[Block]:
    run = shown.run
    lines = [f"{name}, {mark.finding}. {mark.sizes}" for name, mark in shown.marks]
    widths = {vessel.segment: f": {vessel.finding}" for vessel in run.vessels}
    segments = [f"{each}, {BY_NUMBER[each].name}{widths.get(each, '')}" for each in run.segments]
    frames = [", ".join(map(str, run.measured_frames))] if len(run.measured_frames) > 1 else []
    lists = [
        ("Candidates for stenosis", lines[: len(run.candidates)] or [run.unmarked], "alert"),
        ("Marks to judge by eye", lines[len(run.candidates) :], "ink"),
        ("SYNTAX segments", segments or ["None could be named."], "ink"),
        (f"Set aside: not {CANDIDATE_PCT}% or more across frames", [each.finding for each in run.set_aside], "faint"),
        ("Frames measured", frames, "faint"),
    ]
    size = 19 if sum(len(items) for _, items, _ in lists) <= LINES_AT_FULL_SIZE else 16
    return [Group(heading, [Text(item, size, ink) for item in items]) for heading, items, ink in lists if items]


def _detail(name: str, mark: Candidate, shown: Shown) -> list[Block]:
    plot = []
    if shown.curves and mark.narrowest_point:
        plot = diameter_plot(nearest_curve(shown.curves, mark.point)[0], shown.run.calibration, mark)
    both = Columns([ENLARGED, None], [[enlarged(shown.frame, mark, shown.curves)], plot], 8)
    return [Group(f"{name}, {mark.place}", [both])]
