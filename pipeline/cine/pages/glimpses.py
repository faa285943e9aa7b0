"""A basal, a middle and an apical slice at ED and at ES, small enough to see a cohort's at once."""

from itertools import product

import numpy as np

from pipeline.cine.pages.contours import COLOURS, around_heart, in_grey, outlines
from pipeline.cine.pages.images import ReportImages
from pipeline.imaging.contours import Contours, Phase
from pipeline.report.blocks import Line, Picture, as_ink

# About as many as were scanned.
PIXELS = 112
# How far down the LV's slices these lie. The very last has little to see.
MID, APEX = 0.45, 0.85


def levels(contours: Contours, phase: Phase) -> dict[str, int]:
    """The base is the first slice with any contour, since an RV above the LV is the commonest mistake."""
    drawn = np.flatnonzero(contours.labels[phase].any(axis=(1, 2))).tolist()
    drawn = drawn if contours.base_first else drawn[::-1]
    if not (slices := contours.lv_slices(phase) or drawn):
        return {}
    last = len(slices) - 1
    return {"base": drawn[0], "mid": slices[round(MID * last)], "apex": slices[round(APEX * last)]}


def glimpses(views: ReportImages) -> list[Picture]:
    if not views.labels.any():
        return []
    window, pictures = around_heart(views, PIXELS), []
    shown = [levels(views.contours, phase) for phase in Phase]
    for level, phase in product(("base", "mid", "apex"), Phase):
        if (index := shown[phase].get(level)) is not None:
            crop = window.cut(views.images[phase, index])
            lines = [Line(ring, as_ink(COLOURS[part])) for part, ring in outlines(views.labels[phase, index], window)]
            grey = in_grey(crop, np.quantile(crop[::2, ::2], [0.005, 0.99]))
            pictures.append(Picture(grey, lines, caption=f"{level} {phase.name}, slice {index + 1}"))
    return pictures
