"""Global and segmental strain, from the slices that could be tracked."""

import logging
from dataclasses import dataclass, field

import numpy as np

from pipeline.cine.measurement.catalogue import SEGMENT_STRAIN
from pipeline.cine.measurement.measure import Measurements
from pipeline.cine.measurement.rates import is_cut_short, slopes_per_s
from pipeline.cine.measurement.wall import Wall, by_segment, measure_wall
from pipeline.cine.segmented import Segmented
from pipeline.cine.strain.slices import TrackedSlice, tracked_slice
from pipeline.cine.strain.summary import SliceLeftOut, StrainSummary
from pipeline.imaging.arrays import Values
from pipeline.imaging.contours import Contours, Phase
from pipeline.imaging.series import MIN_PHASES, ImageSeries

log = logging.getLogger(__name__)

FEWEST_SLICES = 2
# Tracking fails most where the wall moves most, so a minority of the slices would read too low.
LEAST_SHARE_TRACKED = 0.5
# Frames further apart step over the peak of a rate.
MAX_FRAME_MS_FOR_RATES = 60


@dataclass(frozen=True)
class Strain:
    values: Measurements = field(default_factory=dict)
    # None where there is no cine to track, as in an ACDC folder.
    summary: StrainSummary | None = None


def measure_strain(cine: ImageSeries, segmented: Segmented) -> Strain:
    """Never raises: the volumes do not depend on strain, and must not be lost with it."""
    if len(cine.pixels) < MIN_PHASES:
        return Strain()
    try:
        return _measured(cine, segmented)
    except Exception:
        log.exception("Feature tracking failed")
        return _withheld("the tracking failed, and the log says how")


def tracked_walls_mm(cine: ImageSeries, contours: Contours) -> dict[int, Values]:
    """Of each slice that was followed, whether or not it counts.

    By phase of the stack, layer and ray: x and y from the top left corner of the image.
    """
    wall = measure_wall(contours)
    followed = _followed(cine, contours, wall) if wall else {}
    to_corner, ed = np.divide(cine.geometry.pixel_mm, 2), contours.phases[Phase.ED]
    return {index: np.roll(each.points_mm + to_corner, ed, axis=0)[..., ::-1] for index, each in followed.items()}


def _withheld(because: str, left_out: list[SliceLeftOut] | None = None) -> Strain:
    return Strain(
        {}, StrainSummary(reason=f"No short-axis strain is given, because {because}.", left_out=left_out or [])
    )


def _measured(cine: ImageSeries, segmented: Segmented) -> Strain:
    contours = segmented.contours
    if (wall := measure_wall(contours)) is None:
        return _withheld("too few slices have a closed ring of muscle")
    tracked, left_out = _tracked(cine, contours, wall)
    tried = len(wall.ed_by_slice.keys() & wall.es_by_slice.keys())
    if tried < FEWEST_SLICES:
        return _withheld("too few slices have a closed ring of muscle at both ED and ES", left_out)
    if len(tracked) < max(FEWEST_SLICES, LEAST_SHARE_TRACKED * tried):
        return _withheld(f"only {len(tracked)} of {tried} slices could be tracked", left_out)

    circumferential, radial = _global_curves(tracked, contours.geometry.slab_mm)
    values = {"lv_gcs_pct": circumferential.min(), "lv_grs_pct": radial.max()}
    values |= _segments(tracked, wall, int(circumferential.argmin()))
    if (frame_ms := cine.times.frame_interval_ms) and frame_ms <= MAX_FRAME_MS_FOR_RATES:
        whole_beat = not is_cut_short(cine, segmented.cycle)
        values |= _rates("lv_gcs", circumferential, frame_ms, whole_beat) | _rates(
            "lv_grs", radial, frame_ms, whole_beat
        )

    def by_phase(curve: Values) -> list[float]:
        return [round(float(value), 1) + 0.0 for value in np.roll(curve, contours.phases[Phase.ED])]

    summary = StrainSummary(
        slices=sorted(index + 1 for index in tracked),
        left_out=left_out,
        circumferential_pct=by_phase(circumferential),
        radial_pct=by_phase(radial),
    )
    return Strain(values, summary)


def _followed(cine: ImageSeries, contours: Contours, wall: Wall) -> dict[int, TrackedSlice]:
    return {
        index: tracked_slice(cine, contours, index, wall.ed_by_slice[index], wall.es_by_slice[index])
        for index in contours.lv_slices(Phase.ED)
        if index in wall.ed_by_slice and index in wall.es_by_slice and index not in cine.times.patched_slices
    }


def _tracked(cine: ImageSeries, contours: Contours, wall: Wall) -> tuple[dict[int, TrackedSlice], list[SliceLeftOut]]:
    """Each slice that holds the LV at ED is either tracked or left out."""
    tracked, left_out = {}, []
    slices, followed = contours.lv_slices(Phase.ED), _followed(cine, contours, wall)
    for place, index in enumerate(slices):
        fault: str | None
        if index not in wall.ed_by_slice or index not in wall.es_by_slice:
            fault = _why_no_ring(is_basal=place < len(slices) / 2, at_ed=index not in wall.ed_by_slice)
        elif index in cine.times.patched_slices:
            fault = "some of its phases are missing"
        elif (fault := followed[index].fault) is None:
            tracked[index] = followed[index]
        if fault:
            left_out.append(SliceLeftOut(slice=index + 1, reason=fault))
    return tracked, sorted(left_out, key=lambda each: each.slice)


def _why_no_ring(is_basal: bool, at_ed: bool) -> str:
    if is_basal:
        return "it cuts the valves or the outflow tract" if at_ed else "it leaves the ventricle in systole"
    return "its cavity is too small or its ring of muscle is open" + (" at ED" if at_ed else " at ES")


def _global_curves(tracked: dict[int, TrackedSlice], slab_mm: Values) -> tuple[Values, Values]:
    """By phase from ED. Each part of the wall counts by its volume at ED."""
    weights = np.concatenate([each.weights * slab_mm[index] for index, each in tracked.items()])
    circumferential = np.hstack([each.circumferential_pct for each in tracked.values()])
    radial = np.hstack([each.radial_pct for each in tracked.values()])
    return np.average(circumferential, axis=1, weights=weights), np.average(radial, axis=1, weights=weights)


def _segments(tracked: dict[int, TrackedSlice], wall: Wall, phase: int) -> Measurements:
    if wall.degrees is None:
        return {}
    sheet = np.full(wall.ed.thickness_mm.shape, np.nan)
    for index, each in tracked.items():
        sheet[wall.ed.slices == index] = np.where(each.trusted_rays, each.circumferential_pct[phase], np.nan)
    return dict(zip(SEGMENT_STRAIN, by_segment(sheet, wall.degrees), strict=True))


def _rates(name: str, curve_pct: Values, frame_ms: float, whole_beat: bool) -> Measurements:
    slopes, peak = slopes_per_s(curve_pct / 100, frame_ms), int(np.abs(curve_pct).argmax())
    towards_peak = slopes * np.sign(curve_pct[peak])
    rates = {f"{name}_rate_systolic_per_s": slopes[towards_peak[: peak + 1].argmax()]}
    if whole_beat:
        rates[f"{name}_rate_diastolic_per_s"] = slopes[peak + towards_peak[peak:].argmin()]
    return rates
