"""The long-axis views as the reading room shows them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from node.exams.correction import InvalidChange
from node.exams.editor import Remark
from node.exams.long_axis.files import LONG_AXIS
from pipeline.cine.atria.checks import MIN_ANNULUS_MM, Ventricle, placement_faults, shape_fault
from pipeline.cine.atria.suggestion import suggest_atrium
from pipeline.cine.atria.tracings import Point, Traced, Tracing
from pipeline.cine.long_axis.borders import unit
from pipeline.cine.long_axis.crossing import slice_lines
from pipeline.cine.long_axis.view import View
from pipeline.imaging.arrays import Values
from pipeline.imaging.contours import Contours, Phase

MAX_ANNULUS_MM = 90
# The LV's slices end a little short of its base and its apex.
BEYOND_SLICES_MM = 8


@dataclass(frozen=True, eq=False)
class OpenView:
    """A view as the network left it, laid on a stack."""

    view: View
    # By slice, the two ends of its line.
    crossings: Values
    base: Values
    apex: Values

    @classmethod
    def on(cls, view: View, stack: Contours) -> "OpenView":
        """The axis is the stack's, since the network may have missed the LV. Its border can only lengthen it."""
        crossings, slices = slice_lines(view, stack), stack.lv_slices(Phase.ED)
        middles = crossings.mean(axis=1)
        direction = unit(middles[-1] - middles[0]) * (1 if stack.base_first else -1)
        along = (middles[slices] - middles[0]) @ direction
        ends = [along.min() - BEYOND_SLICES_MM, along.max() + BEYOND_SLICES_MM]
        if (border := view.automatic[view.phases[Phase.ED]]) is not None:
            ends += list((border - middles[0]) @ direction)
        return cls(view.traced(()), crossings, middles[0] + min(ends) * direction, middles[0] + max(ends) * direction)

    def ventricle(self, tracings: Sequence[Tracing], trusted: bool) -> Ventricle:
        view = self.view.traced(tracings)
        borders = view.borders if trusted else [view.redrawn.get(phase) for phase in range(len(view.borders))]
        return Ventricle(*view.phases, borders, unit(self.apex - self.base))

    @property
    def atrial_phase(self) -> int:
        return self.ventricle((), trusted=True).atrial_phase

    def check(self, phase: int, points: Sequence[Point]) -> None:
        """Takes a phase that counts from 1. Raises InvalidChange."""
        series, name = self.view.series, self.view.kind.words
        if phase > len(series.pixels):
            raise InvalidChange(f"The {name} has only {len(series.pixels)} phases.")
        width, height = self._size_mm
        if not all(0 <= x <= width and 0 <= y <= height for x, y in points):
            raise InvalidChange(f"A point at phase {phase} of the {name} lies outside the image.")

    @property
    def _size_mm(self) -> Values:
        """Its width and its height."""
        return np.multiply(self.view.series.pixels.shape[2:], self.view.series.geometry.pixel_mm)[::-1]

    def remark(self, text: str, phase: int) -> Remark:
        return self.about(f"In the {self.view.kind.words}, at phase {phase + 1}: {text}", phase + 1)

    def about(self, text: str, phase: int | None) -> Remark:
        """Takes a phase that counts from 1."""
        return Remark(text, phase, part=LONG_AXIS, digest=self.view.digest)

    def suggestion(self, phase: int, annulus: Sequence[Point]) -> list[Any]:
        """Takes a phase that counts from 1. Raises InvalidChange."""
        series, hinges = self.view.series, np.array(annulus)
        self.check(phase, annulus)
        if not MIN_ANNULUS_MM <= np.linalg.norm(hinges[1] - hinges[0]) <= MAX_ANNULUS_MM:
            raise InvalidChange(f"The two sides of an annulus are {MIN_ANNULUS_MM} to {MAX_ANNULUS_MM} mm apart.")
        line = suggest_atrium(series.pixels[phase - 1, 0], series.geometry.pixel_mm, hinges, self.apex)
        return rounded(line.clip(0.01, self._size_mm - 0.01))

    def proposed_atrium(self, tracings: Sequence[Tracing]) -> Tracing | None:
        """The LA behind the LV's own annulus, unless a reader's tracing like it would be refused."""
        lv, phase = self.ventricle(tracings, trusted=True), self.atrial_phase
        if (border := lv.borders[phase]) is None or not Traced.LA.belongs_on(self.view.kind):
            return None
        try:
            line = self.suggestion(phase + 1, rounded(border[[0, -1]]))
        except InvalidChange:
            return None
        atrium = Tracing(Traced.LA, phase, tuple(map(tuple, line)))
        return None if shape_fault(atrium) or any(placement_faults([atrium], lv)) else atrium


def rounded(points: Values) -> list[Any]:
    return list(points.round(2).tolist())
