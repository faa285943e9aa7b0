"""When the atria are largest, and what cannot be right in a reader's tracings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.cine.atria.measure import largest
from pipeline.cine.atria.shapes import annulus_centre, area_mm2, centroid, crosses_itself
from pipeline.cine.atria.tracings import Traced, Tracing
from pipeline.imaging.arrays import Values

MIN_ANNULUS_MM = 5
AREA_MM2 = 100, 15000
# How far the middle of the LA's annulus may lie from the middle of the LV's. The tricuspid's is about twice as far.
SAME_ANNULUS_MM = 20
# Under the first, the two clicks are one double click.
MIN_TAPSE_MM, MAX_TAPSE_MM = 1, 45
# Two clicks on an annulus that hardly moves may fall this far the wrong way round.
CLICK_MM = 3
# As shares of the beat, before and after ED or ES. The valves open soon after ES, and the atria then empty.
NEAR_ED, NEAR_ES = (-0.15, 0.15), (-0.15, 0.2)
# Until the LV has regained this share of its stroke, the mitral valve is taken to be shut.
STILL_SHUT = 0.05

# A sentence, and the phase to look at.
Fault = tuple[str, int]


@dataclass(frozen=True)
class Ventricle:
    """What is known of the LV in one view."""

    ed: int
    es: int
    # By phase. None where there is no border to trust.
    borders: Sequence[Values | None]
    # A unit vector.
    towards_apex: Values

    def is_near(self, phase: int, wanted: int, shares: tuple[float, float]) -> bool:
        return shares[0] <= ((phase - wanted) / len(self.borders) + 0.5) % 1 - 0.5 <= shares[1]

    @property
    def atrial_phase(self) -> int:
        """The last before the mitral valve opens."""
        areas = [np.inf if border is None else area_mm2(border) for border in self.borders]
        if not np.isfinite([areas[self.ed], areas[self.es]]).all():
            return self.es
        shut, phase = areas[self.es] + STILL_SHUT * (areas[self.ed] - areas[self.es]), self.es
        # An LV that barely moves would otherwise lead on into diastole.
        while phase + 1 < min(len(areas), self.es + 0.1 * len(areas)) and areas[phase + 1] <= shut:
            phase += 1
        return phase


def shape_fault(tracing: Tracing) -> str | None:
    """Why it cannot be measured at all."""
    if tracing.what.is_point:
        return None
    line, name = tracing.line, tracing.what.words
    if np.linalg.norm(line[0] - line[-1]) < MIN_ANNULUS_MM:
        return f"The {name} is a closed loop. Its line must end on the two sides of the annulus."
    if crosses_itself(line):
        return f"The line of the {name} crosses itself."
    if not AREA_MM2[0] <= area_mm2(line) <= AREA_MM2[1]:
        return f"The {name} cannot have an area of {area_mm2(line) / 100:.1f} cm²."
    return None


def placement_faults(tracings: Sequence[Tracing], lv: Ventricle) -> Iterator[Fault]:
    """What would give a plausible number that is not the one its name says."""
    for each in (each for each in tracings if not each.what.is_point):
        if fault := _misplaced(each, lv):
            yield fault, each.phase
    for what in (Traced.LA, Traced.RA):
        if (atrium := largest(tracings, what)) and not lv.is_near(atrium.phase, lv.es, NEAR_ES):
            yield f"The {what.words} is measured where it is largest, near phase {lv.atrial_phase + 1}.", atrium.phase
    yield from _tapse_faults({each.what: each for each in tracings if each.what.is_point}, lv)


def _misplaced(chamber: Tracing, lv: Ventricle) -> str | None:
    annulus, border = annulus_centre(chamber.line), lv.borders[chamber.phase]
    if ((centroid(chamber.line) - annulus) @ lv.towards_apex > 0) != (chamber.what is Traced.LV):
        return f"The {chamber.what.words} lies on the wrong side of its annulus, which is between the line's two ends."
    if border is None:
        return None
    on_mitral = np.linalg.norm(annulus - annulus_centre(border)) < min(
        SAME_ANNULUS_MM, 0.6 * float(np.linalg.norm(border[0] - border[-1]))
    )
    if chamber.what is Traced.LA and not on_mitral:
        return "The LA does not start at the LV's annulus. Mend whichever of the two is wrong."
    return "The RA starts at the LV's annulus." if chamber.what is Traced.RA and on_mitral else None


def _tapse_faults(clicks: dict[Traced, Tracing], lv: Ventricle) -> Iterator[Fault]:
    for what, wanted, shares in ((Traced.TRICUSPID_ED, lv.ed, NEAR_ED), (Traced.TRICUSPID_ES, lv.es, NEAR_ES)):
        if what in clicks and not lv.is_near(clicks[what].phase, wanted, shares):
            yield f"The {what.words} belongs near phase {wanted + 1}.", clicks[what].phase
    if len(clicks) < 2:
        return
    ed, es = clicks[Traced.TRICUSPID_ED], clicks[Traced.TRICUSPID_ES]
    travel = es.line[0] - ed.line[0]
    if ed.phase == es.phase:
        yield "The two clicks for TAPSE are on the same phase.", es.phase
    elif np.linalg.norm(travel) < MIN_TAPSE_MM:
        yield "The two clicks for TAPSE are on the same point.", es.phase
    elif np.linalg.norm(travel) > MAX_TAPSE_MM:
        yield f"A TAPSE of {np.linalg.norm(travel):.0f} mm cannot be right.", es.phase
    elif travel @ lv.towards_apex < np.linalg.norm(travel) / 2 - CLICK_MM:
        yield "The tricuspid annulus does not move towards the apex between the two clicks for TAPSE.", es.phase
