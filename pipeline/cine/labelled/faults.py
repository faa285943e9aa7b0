"""The slices that a reader would mend, judged by the readers' own labels."""

from dataclasses import dataclass
from itertools import product

from pipeline.cine.labelled.case import LabelledCase
from pipeline.evaluation.overlap import dice
from pipeline.imaging.arrays import Labels
from pipeline.imaging.contours import Phase, Structure

POOLS = (Structure.RV, Structure.LV)
# A slice needs mending if a ventricle's Dice there is under the first, and more than the second is wrongly in or out.
GOOD_DICE, HARMLESS_ML = 0.75, 3.0


@dataclass(frozen=True)
class Fault:
    phase: Phase
    index: int
    pool: Structure


def faults(case: LabelledCase, labels: Labels) -> list[Fault]:
    """Those that move a volume most come first."""
    geometry, found = case.cine.geometry, {}
    for phase, index, pool in product(Phase, range(labels.shape[1]), POOLS):
        ours, theirs = labels[phase, index] == pool, case.masks[phase, index] == pool
        pixel_ml = geometry.pixel_area_mm2 * geometry.slab_mm[index] / 1000
        wrong = dice(ours, theirs) < GOOD_DICE and (ours ^ theirs).sum() * pixel_ml > HARMLESS_ML
        if wrong and case.drawn[phase, index, pool]:
            found[Fault(phase, index, pool)] = abs(int(ours.sum()) - int(theirs.sum())) * pixel_ml
    return sorted(found, key=lambda fault: -found[fault])
