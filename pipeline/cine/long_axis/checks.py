"""Decides what a view may be trusted for: by its own movement, and against the stack where the two cross."""

from dataclasses import dataclass

import numpy as np

from pipeline.cine.long_axis.borders import apex, chord, volume_ml
from pipeline.cine.long_axis.crossing import LINE_REACH_MM, StackFrame
from pipeline.cine.long_axis.timing import alike, jumps, smooth_beat
from pipeline.cine.long_axis.view import View
from pipeline.imaging.arrays import Values
from pipeline.imaging.contours import Contours, Phase, Structure
from pipeline.imaging.planes import sample

# Between the view's border and the stack's, as the median over the slices. Styles differ more in a contracted LV.
MAX_GAP_MM = {Phase.ED: 5.0, Phase.ES: 7.0}
# Of the stack's slices with LV at ED, the share that must cross the view's LV.
MIN_CROSSED_SHARE = 0.6
# A view whose LV ends this far before a slice that still holds cavity has missed the apex.
MAX_APEX_SHORTFALL_MM = 8.0
_ALONG_LINE_MM = np.arange(-LINE_REACH_MM, LINE_REACH_MM, 0.5)


@dataclass(frozen=True)
class Checked:
    view: View
    # A sentence that says why it gives no numbers, or only some.
    reason: str | None = None
    # At ED and at ES. None if it gives no numbers.
    borders: tuple[Values, Values] | None = None
    shows_apex: bool = False
    fits_stack: bool = False
    # Every phase's border, if they can all be trusted.
    beat: list[Values] | None = None


def check_view(view: View, stack: Contours, frame: StackFrame) -> Checked:
    name, by_reader = view.kind.words, all(phase in view.redrawn for phase in view.phases)
    beat = view.beat
    ed, es = (view.border_at(phase) for phase in Phase)
    if ed is None or es is None or not (by_reader or beat or smooth_beat(view.automatic)):
        return Checked(view, f"The {name} gives no numbers, because {_why_no_beat(view)}.")
    if volume_ml(es) >= volume_ml(ed):
        return Checked(view, f"The {name} gives no numbers, because its LV is no smaller at ES than at ED.")
    misfit = _misfit(view, (ed, es), stack, frame)
    if misfit and not by_reader:
        return Checked(view, f"The {name} gives no numbers, because {misfit}.")
    if misfit:
        reason = f"The {name} does not place the valve plane, because {misfit}."
        return Checked(view, reason, (ed, es), shows_apex=not view.off_apex_mm, fits_stack=False, beat=beat)
    if off_apex := _off_apex(view, ed, stack, frame):
        reason = f"The {name} gives no strain, length or volume, because {off_apex}."
        return Checked(view, reason, (ed, es), shows_apex=False, fits_stack=True, beat=beat)
    return Checked(view, None, (ed, es), shows_apex=True, fits_stack=True, beat=beat)


def _why_no_beat(view: View) -> str:
    missing = [phase for phase, border in enumerate(view.borders) if border is None]
    if view.bundle is None:
        return "the long-axis network is not available"
    if len(missing) > len(view.borders) / 2:
        return "no LV was found in it"
    if missing:
        return f"no LV was found in its frame {missing[0] + 1}"
    return f"its LV contour jumps at frame {jumps(alike(view.borders))[0] + 1}"


def _misfit(view: View, borders: tuple[Values, Values], stack: Contours, frame: StackFrame) -> str | None:
    for phase in Phase:
        gaps = gaps_mm(view, borders[phase], stack, phase, frame)
        if phase is Phase.ED and len(gaps) < MIN_CROSSED_SHARE * len(stack.lv_slices(phase)):
            return "its LV does not lie where the stack's does"
        if gaps and (gap := np.median(gaps)) > MAX_GAP_MM[phase]:
            return f"its LV border is {gap:.0f} mm from the stack's at {phase.name}, where the two cross"
    return None


def gaps_mm(view: View, border: Values, stack: Contours, phase: Phase, frame: StackFrame) -> list[float]:
    """For each slice on which both show the LV, how far apart they put its two walls, on average."""
    middles, direction = frame.crossings(view.plane)
    gaps = []
    for index in stack.lv_slices(phase):
        line = frame.planes[index].in_image(middles[index] + np.outer(_ALONG_LINE_MM, direction))
        cavity = (stack.labels[phase, index] == Structure.LV).view(np.uint8)
        inside = _ALONG_LINE_MM[sample(cavity, stack.geometry.pixel_mm, line) > 0.5]
        in_view = chord(border, view.plane.in_image(middles[index]), view.plane.axes @ direction)
        if in_view and len(inside):
            gaps.append(float(np.abs(np.subtract(in_view, inside[[0, -1]])).mean()))
    return gaps


def _off_apex(view: View, ed: Values, stack: Contours, frame: StackFrame) -> str | None:
    if view.off_apex_mm:
        return f"it passes {view.off_apex_mm:.0f} mm beside the apex"
    last = frame.centres[stack.lv_slices(Phase.ED)[-1]]
    shortfall = float(frame.depth_mm(last) - frame.depth_mm(view.plane.in_patient(apex(ed))))
    if shortfall > MAX_APEX_SHORTFALL_MM:
        return f"its LV ends {shortfall:.0f} mm before the stack's does, so it misses the apex"
    return None
