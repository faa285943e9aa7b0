"""Takes a hospital's habit in the size of the LV out of its labels, and leaves its ejection fractions.

Readers who draw every cavity wider, or who go a slice further towards the atrium, would teach that for all hospitals.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import ndimage

from pipeline.cine.labelled.case import LabelledCase
from pipeline.imaging.arrays import Labels
from pipeline.imaging.contours import Phase, Structure

# In pixels. Without it, a whole ring of pixels lies at one depth, and only one side of it would go.
DEPTH_SMOOTHING = 1.0


def at_size_of(found: Mapping[LabelledCase, Labels]) -> dict[LabelledCase, LabelledCase]:
    """One hospital's cases, with every cavity scaled alike, so that at ED they are as large as those `found`."""
    ours, theirs = 0, 0
    for case, labels in found.items():
        areas = np.count_nonzero(np.stack([labels[Phase.ED], case.masks[Phase.ED]]) == Structure.LV, axis=(2, 3))
        in_both = areas[:, areas.all(axis=0)].sum(axis=1)
        ours, theirs = ours + in_both[0], theirs + in_both[1]
    share = ours / theirs if theirs else 1.0
    return {case: _resized(case, labels, share) for case, labels in found.items()}


def _resized(case: LabelledCase, found: Labels, share: float) -> LabelledCase:
    masks = case.masks.copy()
    for phase, index in np.argwhere((masks == Structure.LV).any(axis=(2, 3))):
        mask = masks[phase, index]
        cavity = mask == Structure.LV
        depth = ndimage.distance_transform_edt(cavity) - ndimage.distance_transform_edt(~cavity)
        deepest = np.argsort(-ndimage.gaussian_filter(depth, DEPTH_SMOOTHING), axis=None)
        mask[cavity] = Structure.MYOCARDIUM * case.drawn[phase, index, Structure.MYOCARDIUM]
        mask.flat[deepest[: round(share * cavity.sum())]] = Structure.LV
    # Whether a slice holds LV at all is not learnt from these readers.
    beyond = (masks == Structure.LV).any(axis=(2, 3)) & ~(found == Structure.LV).any(axis=(2, 3))
    return replace(case, masks=masks, drawn=case.drawn & ~beyond[..., None])
