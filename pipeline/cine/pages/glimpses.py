"""A basal, a middle and an apical slice at ED and at ES, small enough to see a cohort's at once."""

from itertools import product

import numpy as np

from pipeline.cine.pages.contours import COLOURS, around_heart, in_grey, outlines
from pipeline.cine.pages.images import ReportImages
from pipeline.imaging.contours import Phase
from pipeline.report.blocks import Line, Picture, as_ink

# About as many as were scanned.
PIXELS = 112
# How far down the LV's slices each lies. The first is where contours go wrong most, and the last has little to see.
LEVELS = {"base": 0, "mid": 0.45, "apex": 0.85}


def glimpses(views: ReportImages) -> list[Picture]:
    if not views.labels.any():
        return []
    window, pictures = around_heart(views, PIXELS), []
    for (level, depth), phase in product(LEVELS.items(), Phase):
        if slices := views.contours.lv_slices(phase) or views.contours.lv_slices(Phase.ED):
            index = slices[round(depth * (len(slices) - 1))]
            crop = window.cut(views.images[phase, index])
            lines = [Line(ring, as_ink(COLOURS[part])) for part, ring in outlines(views.labels[phase, index], window)]
            grey = in_grey(crop, np.quantile(crop[::2, ::2], [0.005, 0.99]))
            pictures.append(Picture(grey, lines, caption=f"{level} {phase.name}, slice {index + 1}"))
    return pictures
