"""The numbers of a late-enhancement stack."""

from collections.abc import Mapping, Sequence

import numpy as np

from pipeline.cine.measurement.catalogue import MYOCARDIUM_G_PER_ML
from pipeline.imaging.arrays import Values
from pipeline.scar import catalogue
from pipeline.scar.masks import Masked
from pipeline.scar.segments import Segment
from pipeline.scar.tissue import INFARCT, WALL, Tissue


def totals(slices: Sequence[Masked], slab_mm: Values, is_whole: bool) -> dict[str, float]:
    """The network often misses no-reflow, so where none is drawn, none is stated."""
    wall, scar, no_reflow = (
        float(np.dot([each.area_mm2(*tissues) for each in slices], slab_mm)) / 1000 * MYOCARDIUM_G_PER_ML
        for tissues in (WALL, INFARCT, (Tissue.NO_REFLOW,))
    )
    if not wall:
        return {}
    shares, masses = {catalogue.SHARE: 100 * scar / wall}, {catalogue.MASS: scar, catalogue.WALL_MASS: wall}
    if no_reflow:
        shares[catalogue.NO_REFLOW_SHARE], masses[catalogue.NO_REFLOW_MASS] = 100 * no_reflow / wall, no_reflow
    values = shares | masses if is_whole else shares
    return {key: catalogue.CATALOGUE[key].rounded(values[key]) for key in catalogue.TOTALS if key in values}


def of_segments(segments: Mapping[int, Segment]) -> dict[str, float]:
    extents = {catalogue.EXTENTS[number]: float(each.extent_pct) for number, each in segments.items()}
    return extents | {catalogue.TRANSMURALITIES[n]: float(each.transmurality_pct) for n, each in segments.items()}
