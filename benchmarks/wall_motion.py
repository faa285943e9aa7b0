"""Fits the limits of wall motion on the experts' contours of ACDC's training hearts, and says how each class reads.

No heart there has scores by segment. So the limits of normal come from the normal hearts, and the line between global
and regional from the dilated and the infarcted ones. Each heart is read with limits that were fitted without it.
It needs CINENODE_DATA. With `testing` it reads the test hearts with the shipped limits, and fits nothing.
"""

import os
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from pipeline.cine.labelled.folders import read_labelled_cases, read_training_cases
from pipeline.cine.motion.propose import LEVEL_OF_SEGMENT, LIMITS, Limits, measure_movement, propose
from pipeline.cine.motion.summary import APEX, Motion, WallMotion
from pipeline.imaging.contours import Contours

# A segment must fail on both its thickening and its inward motion, so far fewer than this are called abnormal.
PERCENTILE = 5


def movements(cases):
    """Each with its class. Two cases that hold the same images count once."""
    different = {case.fingerprint: case for case in cases}.values()
    return [(case.group, measure_movement(Contours(case.cine.geometry, case.masks))) for case in different]


def fit(hearts):
    normal = [movement for group, movement in hearts if group == "NOR"]
    thickening, inward = np.array([(each.thickening_mm, each.inward_mm) for each in normal]).swapaxes(0, 1)
    levels = [np.equal(LEVEL_OF_SEGMENT, level) for level in range(3)]

    def lower_limit(values):
        return round(float(np.nanpercentile(values, PERCENTILE)), 1)

    # A sound wall moves as its two neighbours do. The difference from their mean has 1.5 times one value's variance.
    rings = [thickening[:, level] for level in levels]
    odd = np.hstack([ring - (np.roll(ring, 1, axis=1) + np.roll(ring, -1, axis=1)) / 2 for ring in rings])
    return Limits(
        tuple(lower_limit(ring) for ring in rings),
        tuple(lower_limit(inward[:, level]) for level in levels),
        lower_limit([each.apex_inward_mm for each in normal]),
        round(float(np.nanstd(odd) / np.sqrt(1.5)), 1),
        evenness(hearts),
    )


def evenness(hearts):
    """The middle of the cuts that best tell the dilated hearts from the infarcted."""
    even, uneven = (
        np.array([np.nanstd(movement.thickening_mm) for group, movement in hearts if group == wanted])
        for wanted in ("DCM", "MINF")
    )
    cuts = np.arange(0, 4, 0.01)
    right = np.array([(even < cut).mean() + (uneven >= cut).mean() for cut in cuts])
    return round(float(np.median(cuts[right == right.max()])), 2)


def main():
    acdc, readings = Path(os.environ["CINENODE_DATA"], "acdc"), defaultdict(Counter)
    is_test = sys.argv[1:] == ["testing"]
    hearts = movements(read_labelled_cases(acdc / "testing") if is_test else read_training_cases(acdc)[0])
    if not is_test:
        print(f"Fitted:  {fit(hearts)}\nShipped: {LIMITS}")
    for index, (group, movement) in enumerate(hearts):
        limits = LIMITS if is_test else fit(hearts[:index] + hearts[index + 1 :])
        scores = propose(movement, limits)
        readings[group][WallMotion(proposed=scores).overall] += 1
        readings[group]["bulging apex"] += scores[APEX] is Motion.DYSKINETIC
    for group, counts in sorted(readings.items()):
        print(f"{group:5}", *(f"{counts[each]:3} {each}" for each in ("normal", "global", "regional", "bulging apex")))


if __name__ == "__main__":
    main()
