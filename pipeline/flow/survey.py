"""All that is slow in the analysis of a plane: its background, and its arteries with their outlines and names."""

from dataclasses import dataclass

import numpy as np

from pipeline.flow.background import Background, fit_background
from pipeline.flow.find import systolic_vessels
from pipeline.flow.naming import names_of
from pipeline.flow.plane import FlowPlane
from pipeline.flow.vessels import Name
from pipeline.imaging.annotation import Point

MOST_FOUND = 4
Outline = tuple[Point, ...]


@dataclass(frozen=True)
class Artery:
    # By frame.
    outlines: tuple[Outline, ...]
    name: Name | None


@dataclass(frozen=True)
class Survey:
    background: Background | None
    # Those that have a name come first.
    arteries: tuple[Artery, ...]


def survey(plane: FlowPlane) -> Survey:
    background = fit_background(plane)
    vessels = systolic_vessels(plane, background)
    names = names_of(plane, vessels)
    arteries = sorted((each for each in vessels if each.is_artery), key=lambda each: each not in names)
    return Survey(
        background, tuple(Artery(as_outlines(each.track.rings), names.get(each)) for each in arteries[:MOST_FOUND])
    )


def as_outlines(rings: np.ndarray) -> tuple[Outline, ...]:
    return tuple(tuple((x, y) for x, y in ring) for ring in rings.round(2).tolist())
