"""Draws the LV on a long-axis view, in every phase, with the crop taken from the stack."""

import numpy as np

from pipeline.cine.atria.shapes import annulus_centre
from pipeline.cine.long_axis.borders import apex, unit, volume_ml
from pipeline.cine.long_axis.breathing import find_shift
from pipeline.cine.long_axis.crop import LV_PIXELS, Crop
from pipeline.cine.long_axis.finder import CavityFinder
from pipeline.cine.long_axis.naming import Heart
from pipeline.cine.long_axis.summary import ViewKind
from pipeline.cine.long_axis.timing import jumps, matching_phase, steadied
from pipeline.cine.long_axis.view import BACK, Direction, View, moving_annulus
from pipeline.cine.measurement.phases import find_ed_and_es
from pipeline.cine.segmentation.preprocessing import to_unit_range
from pipeline.cine.segmentation.righting import righted_view
from pipeline.imaging.arrays import Values
from pipeline.imaging.contours import Contours, Phase
from pipeline.imaging.planes import ImagePlane
from pipeline.imaging.series import ImageSeries

# A stack may stop short, so the first crop allows for an LV that is this many of its radii long.
LEAST_LENGTH_RADII = 3.0
# The volume is flat for about this share of the beat to either side of its extremes, while both valves are shut.
TURNING_SHARE = 0.1


def segment_view(
    series: ImageSeries,
    kind: ViewKind,
    series_number: int | None,
    cine: ImageSeries,
    stack: Contours,
    finder: CavityFinder | None,
) -> View:
    """Without a `finder` the view has no borders, and a reader may still draw on it."""
    heart, in_stack = Heart(stack), [stack.phases[phase] for phase in Phase]
    ed, es = (matching_phase(phase, cine, series) for phase in in_stack)
    shift = find_shift(series, [ed, es], cine, in_stack, heart.frame, stack.lv_slices(Phase.ED)).round(2)
    plane = ImagePlane.of(series.geometry, series.pixels.shape).moved(shift)
    borders: list[Values | None] = [None] * len(series.pixels)
    if finder:
        shown = righted_view(series, stack)
        shown_plane = ImagePlane.of(shown.geometry, shown.pixels.shape).moved(shift)
        images, pixel_mm = to_unit_range(shown.pixels)[:, 0], shown.geometry.pixel_mm
        crop = finder.settle(images[[ed, es]], pixel_mm, _first_crop(heart, shown_plane))
        borders = steadied(finder.follow(images, pixel_mm, crop), whole_beat=not series.times.cut_short)
        if shown is not series:
            borders = [None if border is None else _carried(border, shown_plane, plane) for border in borders]
    cut, back = heart.cut_by(plane), tuple((stack.as_usual(np.eye(3)) @ BACK).tolist())
    return View(
        series,
        series.digest(),
        kind,
        series_number,
        automatic=tuple(None if border is None else border.round(2) for border in borders),
        phases=_own_phases(borders, kind, plane, back) or (ed, es),
        shift_mm=tuple(shift.tolist()),
        off_apex_mm=round(cut.off_apex_mm) if cut.misses_apex else None,
        bundle=finder.manifest.identity if finder else None,
        back=back,
    )


def _carried(border: Values, source: ImagePlane, target: ImagePlane) -> Values:
    """It keeps its sense of turning in the image, even through a mirror."""
    return target.in_image(source.in_patient(border))[:: 1 if source.normal @ target.normal > 0 else -1]


def _first_crop(heart: Heart, plane: ImagePlane) -> Crop:
    base, tip = plane.in_image(np.array([heart.base, heart.apex]))
    length_mm = max(float(np.linalg.norm(tip - base)), LEAST_LENGTH_RADII * heart.radius_mm)
    centre, up = (base + tip) / 2, unit(plane.axes @ heart.frame.axis)
    # Rounded, or the last digits of a header would decide where an outline's corner falls, and so move the strain.
    return Crop(centre.round(), unit(up.round(2)), round(length_mm / LV_PIXELS, 2))


def _own_phases(
    borders: list[Values | None], kind: ViewKind, plane: ImagePlane, back: Direction
) -> tuple[int, int] | None:
    """ED and ES: where the annulus turns back, near the largest and the smallest volume."""
    found = [border for border in borders if border is not None]
    if len(found) < len(borders) or jumps(found):
        return None
    largest, smallest = find_ed_and_es(np.array([volume_ml(border) for border in found]))
    towards_apex = unit(apex(found[largest]) - annulus_centre(found[largest]))
    descent = np.array([moving_annulus(border, kind, plane, back) @ towards_apex for border in found])
    reach = round(TURNING_SHARE * len(found))
    near_ed, near_es = ((phase + np.arange(-reach, reach + 1)) % len(found) for phase in (largest, smallest))
    ed, es = int(near_ed[descent[near_ed].argmin()]), int(near_es[descent[near_es].argmax()])
    return None if ed == es else (ed, es)
