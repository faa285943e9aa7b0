"""A vessel's diameter along its length, as a graph."""

from itertools import groupby

import numpy as np

from pipeline.angio.curves import Curve
from pipeline.angio.drawing import ORANGE
from pipeline.angio.result import Calibration, Candidate
from pipeline.report.blocks import Block, Key, Label, Legend, Line, Mark, Plot, Polygon, Scale, Text, points_of

LEAST_POINTS_EACH_SIDE = 60


def diameter_plot(curve: Curve, calibration: Calibration | None, mark: Candidate | None) -> list[Block]:
    """Around the mark, or the whole vessel. What is not measurable is hatched."""
    scale, unit = (calibration.pixel_mm, "mm") if calibration else (1, "pixels")
    along = curve.along * scale
    diameter, reference = (np.array(values, float) * scale for values in (curve.diameter, curve.reference))
    shown = np.ones(len(along), bool)
    if mark:
        along -= along[curve.distances_to(mark.point).argmin()]
        shown = np.abs(along) <= max(
            1.2 * (mark.length_px or 0) * scale, LEAST_POINTS_EACH_SIDE * (along[1] - along[0])
        )
    along, diameter, reference = along[shown], diameter[shown], reference[shown]
    highest = 1.45 * float(np.nan_to_num(np.r_[diameter, reference], nan=scale).max())
    gaps = np.flatnonzero(np.diff(np.r_[False, np.isnan(diameter), False])).reshape(-1, 2)
    marks: list[Mark] = [
        Polygon(points_of(along[[start, start, end - 1, end - 1]], np.array([0, 1, 1, 0]) * highest), "faint", True)
        for start, end in gaps
    ]
    if mark:
        marks.append(Line(points_of(0, (0.13 * highest, 0.87 * highest)), ORANGE, 1.5))
    marks += [Line(points_of(along, diameter), "ink"), Line(points_of(along, reference), "calm", style="dashed")]
    segments = [curve.segments[place] for place in np.flatnonzero(shown)]
    for segment, places in groupby(range(len(along)), key=segments.__getitem__):
        if segment and len(stretch := along[list(places)]) > (0.25 if mark else 0.08) * len(along):
            name = Text(f"segment {segment}", 14, "faint", align="center")
            marks.append(Label(np.array([stretch.mean(), 0.06 * highest]), name))
    keys = [Key("Lumen", "ink", width=2), Key("Reference", "calm", "dashed", 2)]
    if len(gaps):
        keys.append(Key("Not measurable", "faint", "hatched"))
    across = Scale(float(along[0]), float(along[-1]), f"Along the vessel on this frame, {unit}")
    return [Plot(across, Scale(0, highest, f"Diameter, {unit}"), marks, 195), Legend(keys, 13)]
