"""From a vessel's outlines to its numbers, and to what there is to doubt about them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pipeline.flow.background import Background
from pipeline.flow.carry import carried, from_click
from pipeline.flow.catalogue import OF_A_VESSEL, of_vessel
from pipeline.flow.curve import Curve, curve_through, volumes
from pipeline.flow.limits import Limits
from pipeline.flow.plane import WHOLE_BEAT, Beat, FlowPlane
from pipeline.flow.report import Doubt, VesselFlow, Volumes
from pipeline.flow.survey import Outline
from pipeline.flow.track import Track, areas_mm2, elongation
from pipeline.imaging.annotation import Point
from pipeline.imaging.arrays import Values


@dataclass(frozen=True, eq=False)
class Traced:
    """A vessel as it stands. Neither the VENC nor the choice of correction changes this."""

    # By frame.
    outlines: tuple[tuple[Outline, ...], ...]
    curve: Curve
    # At its greatest flow.
    centre: Values
    elongation: float
    has_background: bool
    # A reader has moved it off what the node found.
    has_strayed: bool


def trace(
    plane: FlowPlane,
    background: Background | None,
    found: Sequence[Outline] | None,
    click: tuple[int, Point] | None = None,
    drawn: Mapping[int, Sequence[Outline]] | None = None,
) -> Traced:
    """From what the node `found`, or else from a click or a drawing. Frames count from 0."""
    before = found or (from_click(plane, *click) if click else None)
    outlines = carried(plane, before, drawn) if drawn else tuple((ring,) for ring in before or ())
    curve = curve_through(plane, outlines, background)
    shape = Track.of(max((np.array([ring]) for ring in outlines[curve.systole]), key=lambda ring: areas_mm2(ring)[0]))
    has_strayed = bool(found and drawn and not Track.of(np.array([found[curve.systole]])).holds(0, shape.centres[0]))
    return Traced(outlines, curve, shape.centres[0], elongation(shape.radii[0]), background is not None, has_strayed)


def vessel_flow(
    plane: FlowPlane, traced: Traced, venc_cm_s: float, corrects: bool, limits: Limits, /, **particulars: Any
) -> VesselFlow:
    """`particulars` say which vessel it is."""
    curve, beat, corrected = traced.curve, plane.beat, corrects and traced.has_background
    flow = venc_cm_s * (curve.corrected if corrected else curve.uncorrected)
    forward, backward = volumes(flow, beat)
    values = {
        **_volumes(flow, beat).model_dump(),
        "regurgitant_pct": 100 * backward / forward if forward else 0,
        "peak_cm_s": venc_cm_s * (curve.peak if corrected else curve.peak_uncorrected),
        "output_l_min": (forward - backward) * beat.rate_bpm / 1000,
    }
    with_correction = _volumes(venc_cm_s * curve.corrected, beat) if traced.has_background else None
    without = _volumes(venc_cm_s * curve.uncorrected, beat)
    doubts = {
        Doubt.BACKGROUND: with_correction is not None and moved_pct(with_correction, without) > limits.background_pct,
        Doubt.NO_BACKGROUND: with_correction is None,
        Doubt.ALIASING: curve.aliased,
        Doubt.OBLIQUE: traced.elongation > limits.oblique_ratio,
        Doubt.BEAT: not _is_covered(beat),
    }
    return VesselFlow(
        **{field: of_vessel(None, field).rounded(values[field]) for field in OF_A_VESSEL},
        centre_mm=(plane.place.in_patient(traced.centre).round(1) + 0.0).tolist(),
        heart_rate_bpm=round(beat.rate_bpm),
        corrected=corrected,
        with_correction=with_correction,
        without_correction=without,
        unwrapped_frames=[frame + 1 for frame in curve.unwrapped_frames],
        doubts=[doubt for doubt, holds in doubts.items() if holds],
        times_ms=[round(each, 1) for each in beat.times_ms],
        curve_ml_s=(flow.round(1) + 0.0).tolist(),
        **particulars,
    )


def _volumes(flow_ml_s: Values, beat: Beat) -> Volumes:
    forward, backward = (round(each, 1) for each in volumes(flow_ml_s, beat))
    return Volumes(forward_ml=forward, backward_ml=backward, net_ml=round(forward - backward, 1) + 0.0)


def moved_pct(corrected: Volumes, uncorrected: Volumes) -> float:
    """Of the forward or the net volume. The backward one is often next to nothing, and moves the net as much."""
    pairs = (corrected.forward_ml, uncorrected.forward_ml), (corrected.net_ml, uncorrected.net_ml)
    return max(100 * abs(one - other) / max(min(abs(one), abs(other)), 1) for one, other in pairs)


def _is_covered(beat: Beat) -> bool:
    return WHOLE_BEAT[0] <= beat.covered <= WHOLE_BEAT[1] and max(np.diff(beat.times_ms)) < 1.5 * beat.step_ms
