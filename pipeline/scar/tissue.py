"""What is drawn on a late-enhancement image."""

from enum import IntEnum

import numpy as np

from pipeline.imaging.arrays import Labels


class Tissue(IntEnum):
    """EMIDEC's label values; 0 is background."""

    CAVITY = 1
    HEALTHY = 2
    SCAR = 3
    # Dark, since no contrast reaches it, and part of the infarct.
    NO_REFLOW = 4


INFARCT = (Tissue.SCAR, Tissue.NO_REFLOW)
WALL = (Tissue.HEALTHY, *INFARCT)


def scar_pct(labels: Labels) -> float:
    """Of the wall, in evenly spaced slices."""
    return 100 * int(np.isin(labels, INFARCT).sum()) / max(int(np.isin(labels, WALL).sum()), 1)


def most_scarred(labels: Labels) -> int:
    """That slice, or with no scar the middle one."""
    areas = np.isin(labels, INFARCT).sum(axis=(1, 2))
    return int(areas.argmax()) if areas.any() else len(labels) // 2
