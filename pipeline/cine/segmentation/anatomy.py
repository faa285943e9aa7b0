"""Keeps masks to shapes that a heart can have."""

from typing import cast

import numpy as np
from scipy import ndimage

from pipeline.imaging.arrays import Labels
from pipeline.imaging.contours import Structure, ring_share, tapers
from pipeline.imaging.regions import filled, islands

# A cavity with hardly any muscle around it is atrium or aorta. SCMR's rule is one half, but where the networks
# doubt a basal slice the thin wall goes first, and that rule then removes true slices.
MIN_RING_SHARE = 0.25
# The RV's inflow and outflow can be two islands in a basal slice, so only small ones go.
MIN_RV_ISLAND_SHARE = 0.2
# A large RV bulges past the mitral plane. It lies over its own next slice and narrows; the atrium is aside, or wider.
MIN_RV_OVERLAP, MAX_RV_WIDENING, MAX_RV_SLICES_ABOVE = 0.6, 1.1, 2


def tidy(volume: Labels) -> Labels:
    """One heart, with one LV cavity in each slice and no holes."""
    result = np.zeros_like(volume)
    rows, columns = (np.flatnonzero(volume.any(axis=other)) for other in ((0, 2), (0, 1)))
    if not len(rows):
        return result
    box = np.s_[:, max(rows[0] - 2, 0) : rows[-1] + 3, max(columns[0] - 2, 0) : columns[-1] + 3]
    result[box] = [_tidy_slice(labels) for labels in _main_body(volume[box])]
    _remove_atrium(result[box])
    _remove_above_base(result[box])
    return result


def _remove_above_base(volume: Labels) -> None:
    """Above the LV's first slice, only an RV that carries on from the slice below is heart. The rest is atrium."""
    from_base = volume if tapers(np.count_nonzero(volume, axis=(1, 2))) else volume[::-1]
    first = int((from_base == Structure.LV).any(axis=(1, 2)).argmax())
    for index in reversed(range(first)):
        rv, below = from_base[index] == Structure.RV, from_base[index + 1] == Structure.RV
        continues = (rv & below).sum() >= MIN_RV_OVERLAP * rv.sum() and rv.sum() <= MAX_RV_WIDENING * below.sum()
        from_base[index] = 0
        if continues and first - index <= MAX_RV_SLICES_ABOVE:
            from_base[index][rv] = Structure.RV


def _main_body(volume: Labels) -> Labels:
    # Bodies join across one empty slice, so that a slice that failed does not cost half of the heart.
    reach = volume > 0
    reach[1:] |= volume[:-1] > 0
    bodies, count = ndimage.label(reach)
    if count < 2:
        return volume
    largest = np.bincount(bodies[volume > 0]).argmax()
    return cast(Labels, volume * (bodies == largest))


def _tidy_slice(labels: Labels) -> Labels:
    left = islands(labels >= Structure.MYOCARDIUM)
    cavity = filled(islands(left & (labels == Structure.LV)))
    result = np.zeros_like(labels)
    result[filled(islands(labels == Structure.RV, MIN_RV_ISLAND_SHARE))] = Structure.RV
    result[filled(left)] = Structure.MYOCARDIUM
    result[cavity] = Structure.LV
    return result


def _remove_atrium(volume: Labels) -> None:
    """Works inwards from both ends of the LV, since either may be the base."""
    areas = (volume == Structure.LV).sum(axis=(1, 2))
    slices = np.flatnonzero(areas)
    for inwards in (slices, slices[::-1]):
        for index in inwards[: len(slices) // 3]:
            if ring_share(volume[index]) >= MIN_RING_SHARE:
                break
            volume[index][volume[index] >= Structure.MYOCARDIUM] = 0
