"""A two-, three- or four-chamber cine with the LV drawn on it. This is what passes from `segment` to `quantify`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pipeline.cine.atria.shapes import annulus_centre
from pipeline.cine.atria.tracings import Traced, Tracing
from pipeline.cine.long_axis.borders import strain_pct
from pipeline.cine.long_axis.summary import ViewKind
from pipeline.cine.long_axis.timing import smooth_beat
from pipeline.imaging.arrays import Values
from pipeline.imaging.contours import Phase
from pipeline.imaging.planes import ImagePlane
from pipeline.imaging.series import ImageSeries

Direction = tuple[float, ...]
BACK: Direction = (0, 1, 0)


def moving_annulus(border: Values, kind: ViewKind, plane: ImagePlane, back: Direction) -> Values:
    """The point whose travel is MAPSE: the middle of the annulus, where both ends of the border are mitral hinges.

    In the three-chamber view only the end at the patient's back is one. The other lies in the outflow tract.
    """
    if kind is not ViewKind.THREE_CHAMBER:
        return annulus_centre(border)
    ends = border[[0, -1]]
    return np.asarray(ends[(plane.in_patient(ends) @ back).argmax()])


@dataclass(frozen=True, eq=False)
class View:
    # Of one slice.
    series: ImageSeries
    digest: str
    kind: ViewKind
    series_number: int | None
    # The network's border in each phase, or None where it found no LV.
    automatic: tuple[Values | None, ...]
    # ED and ES, counting from 0. They stay where they are when a reader mends a border.
    phases: tuple[int, int]
    # Added to a place in this view, it gives the same place of the heart in the stack's breath-holds.
    shift_mm: tuple[float, float, float] = (0, 0, 0)
    # How far the LV's axis is from the plane at the apex, if that is enough to foreshorten the view.
    off_apex_mm: float | None = None
    # The network that drew it. None if there was none.
    bundle: str | None = None
    tracings: tuple[Tracing, ...] = ()
    # Where the patient's back is in the header's coordinates, which a wrong patient position turns.
    back: Direction = BACK

    def traced(self, tracings: Sequence[Tracing]) -> "View":
        """With these of a reader's tracings, in place of any that it had. Most edits leave what it has worked out."""
        return self if tuple(tracings) == self.tracings else replace(self, tracings=tuple(tracings))

    @cached_property
    def redrawn(self) -> dict[int, Values]:
        return {tracing.phase: tracing.line for tracing in self.tracings if tracing.what is Traced.LV}

    @cached_property
    def borders(self) -> tuple[Values | None, ...]:
        """By phase: the reader's border, or else the network's."""
        return tuple(self.redrawn.get(phase, own) for phase, own in enumerate(self.automatic))

    @cached_property
    def beat(self) -> list[Values] | None:
        """Every phase's border, if they can all be trusted."""
        return smooth_beat(self.borders)

    @cached_property
    def strain_curve_pct(self) -> list[float]:
        beat = self.beat or []
        return [round(strain_pct(beat[self.phases[Phase.ED]], border), 1) for border in beat]

    def border_at(self, phase: Phase) -> Values | None:
        return self.borders[self.phases[phase]]

    @cached_property
    def plane(self) -> ImagePlane:
        """Where the view lies on the stack, which is its own place and the shift."""
        return ImagePlane.of(self.series.geometry, self.series.pixels.shape).moved(np.array(self.shift_mm))
