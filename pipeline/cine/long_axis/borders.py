"""The LV's border in a long-axis image: an open line from one end of the mitral annulus, by the apex, to the other.

A point is x and y in millimetres from the image's top left corner, as in a reader's tracing.
"""

import numpy as np

from pipeline.cine.atria.shapes import annulus_centre, area_mm2, cross
from pipeline.imaging.arrays import Values


def unit(vector: Values) -> Values:
    return np.asarray(vector / np.linalg.norm(vector))


def evenly(line: Values, points: int) -> Values:
    along = np.hypot(*np.diff(line, axis=0, prepend=line[:1]).T).cumsum()
    places = np.linspace(0, along[-1], points)
    return np.column_stack([np.interp(places, along, coordinates) for coordinates in line.T])


def apex(border: Values) -> Values:
    """The point farthest from the middle of the annulus."""
    return np.asarray(border[np.linalg.norm(border - annulus_centre(border), axis=1).argmax()])


def length_mm(border: Values) -> float:
    return float(np.linalg.norm(apex(border) - annulus_centre(border)))


def wall_length_mm(border: Values) -> float:
    return float(np.linalg.norm(np.diff(border, axis=0), axis=1).sum())


def strain_pct(ed: Values, later: Values) -> float:
    return 100 * (wall_length_mm(later) / wall_length_mm(ed) - 1)


def volume_ml(border: Values) -> float:
    """By area and length in one plane, which is good enough to compare phases."""
    return 8 / (3 * np.pi) * area_mm2(border) ** 2 / length_mm(border) / 1000


def chord(border: Values, start: Values, direction: Values) -> tuple[float, float] | None:
    """How far along a line it enters the cavity, and how far along it leaves."""
    closed = np.vstack([border, border[:1]]) - start
    along, aside = closed @ direction, cross(direction, closed)
    before = np.flatnonzero((aside[:-1] > 0) != (aside[1:] > 0))
    if not len(before):
        return None
    places = along[before] + (along[before + 1] - along[before]) * aside[before] / (aside[before] - aside[before + 1])
    return float(places.min()), float(places.max())
