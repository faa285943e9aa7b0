"""Where a site's readers changed what the starting bundle draws. Their habits lie in those few slices."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from pipeline.cine.labelled.case import LabelledCase
from pipeline.cine.labelled.faults import Fault
from pipeline.imaging.arrays import Labels

# How many times as often a changed slice is shown, and those beside it, which show where the habit stops.
CHANGED_REPEATS, BESIDE_REPEATS = 6, 2
# Two people never agree on this share of a slice's labelled pixels, and two back ends always do.
SAME_DRAWING = 0.98


def emphasis(case: LabelledCase, changes: Iterable[Fault]) -> NDArray[np.intp]:
    """By phase and slice, how many times as often to show it."""
    repeats = np.ones(case.masks.shape[:2], np.intp)
    for change in changes:
        beside = repeats[change.phase, max(change.index - 1, 0) : change.index + 2]
        np.maximum(beside, BESIDE_REPEATS, out=beside)
        repeats[change.phase, change.index] = CHANGED_REPEATS
    return repeats


def share_left_as_drawn(case: LabelledCase, found: Labels) -> float:
    """Of the slices that hold a label, those on which the readers kept the networks' very contours."""
    ours, theirs = case.where_drawn(found), case.masks
    labelled, differing = (np.count_nonzero(each, axis=(2, 3)) for each in (theirs, ours != theirs))
    return float(np.mean(differing[labelled > 0] <= (1 - SAME_DRAWING) * labelled[labelled > 0]))
