"""The flow's page: each plane at its greatest flow, with its curves and its volumes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pipeline.flow.catalogue import of_vessel
from pipeline.flow.plane import FlowPlane
from pipeline.flow.report import VesselFlow, WithFlow
from pipeline.flow.survey import Outline
from pipeline.flow.vessels import COLOURS, SHORT
from pipeline.flow.wording import capitalised, number_of, series_words
from pipeline.imaging.colours import ColourScale
from pipeline.report.blocks import (
    WHITE,
    Block,
    Columns,
    Group,
    Key,
    Legend,
    Line,
    Page,
    Picture,
    Plot,
    Scale,
    Table,
    Text,
    points_of,
)

AROUND_MM, ENLARGED = 18.0, 4
COLUMNS = {
    "Forward, mL": "forward_ml",
    "Back, mL": "backward_ml",
    "Net, mL": "net_ml",
    "Back, %": "regurgitant_pct",
    "Peak, cm/s": "peak_cm_s",
    "L/min": "output_l_min",
}
NO_PICTURES = "The pictures of this plane are not kept with this version of the report."
EXPLAINED = (
    "Forward is the way that each vessel flows in systole. Velocity is shown as the scanner gave it, before unwrapping."
)


@dataclass(frozen=True)
class Shown:
    plane: FlowPlane
    # By label, and then by frame.
    outlines: Mapping[str, Sequence[Sequence[Outline]]]


def flow_page(report: WithFlow, shown: Mapping[str, Shown]) -> Page:
    """`shown` is by the key of each plane whose images are kept."""
    blocks: list[Block] = []
    for summary in report.flow_planes:
        if vessels := [each for each in report.flow if each.plane == summary.key]:
            aside = f"VENC {summary.venc_cm_s:g} cm/s, {vessels[0].heart_rate_bpm:.0f} bpm"
            row = _row(vessels, shown.get(summary.key), summary.venc_cm_s or 1)
            blocks.append(Group(capitalised(series_words(summary.series)), [row, _table(vessels)], aside))
    return Page("flow", "Flow", [*blocks, Text(EXPLAINED, 18, "faint")], short=True)


def name_of(vessel: VesselFlow) -> str:
    return SHORT[vessel.vessel] if vessel.vessel else f"Vessel {number_of(vessel.label)}"


def _row(vessels: Sequence[VesselFlow], shown: Shown | None, venc_cm_s: float) -> Columns:
    lines = [Line(points_of(each.times_ms, each.curve_ml_s), COLOURS[each.label], 3) for each in vessels]
    times = vessels[0].times_ms
    plot = Plot(
        Scale(times[0], times[-1], "ms after the trigger"),
        Scale.around([0, *(value for each in vessels for value in each.curve_ml_s)], "mL/s"),
        [Line(points_of([times[0], times[-1]], 0), "rule"), *lines],
        height=270,
    )
    curves: list[Block] = [plot, Legend([Key(name_of(each), COLOURS[each.label]) for each in vessels])]
    if shown is None:
        return Columns([700, None], [[Text(NO_PICTURES, ink="faint")], curves])
    return Columns([340, 340, None], [*([each] for each in pictures(vessels, shown, venc_cm_s)), curves], 14)


def pictures(vessels: Sequence[VesselFlow], shown: Shown, venc_cm_s: float) -> tuple[Picture, Picture]:
    """The magnitude and the velocity, at the first vessel's greatest flow."""
    plane, frame = shown.plane, int(np.argmax(vessels[0].curve_ml_s))
    rings = [(each.label, np.array(ring)) for each in vessels for ring in shown.outlines[each.label][frame]]
    points = np.concatenate([ring for _, ring in rings])
    side = float(np.ptp(points, axis=0).max()) + 2 * AROUND_MM
    left, top = map(float, (points.min(axis=0) + points.max(axis=0) - side) / 2)
    count = round(ENLARGED * side / min(plane.pixel_mm))
    rows, columns = (
        ((np.arange(count) + 0.5) * side / count + start) / mm - 0.5
        for start, mm in zip((top, left), plane.pixel_mm, strict=True)
    )
    x, y = np.meshgrid(columns.astype(np.float32), rows.astype(np.float32))
    brightness = cv2.remap(plane.brightness[frame], x, y, cv2.INTER_CUBIC)
    bright = np.clip(brightness / max(np.quantile(brightness, 0.995), 1e-6), 0, 1)
    # Interpolating across a wrap would show velocities that are not there.
    colours = ColourScale.signed(1, "").coloured(cv2.remap(plane.shares[frame], x, y, cv2.INTER_NEAREST))
    dimmed = colours * np.minimum(3 * bright, 1)[..., None]
    marks = [Line(np.vstack([ring, ring[:1]]), COLOURS[label], 2.5) for label, ring in rings]
    tags = f"Phase {frame + 1}", f"Blue to yellow: ±{venc_cm_s:g} cm/s"
    grey, coloured = (
        Picture(pixels.astype(np.uint8), marks, Text(tag, 17, WHITE), shows=(left, top, side, side))
        for pixels, tag in zip((255 * bright, dimmed), tags, strict=True)
    )
    return grey, coloured


def _table(vessels: Sequence[VesselFlow]) -> Table:
    rows = []
    for each in vessels:
        cells = [of_vessel(None, field).number(getattr(each, field)) for field in COLUMNS.values()]
        rows.append([Text(name_of(each), bold=True), *(Text(cell, align="end") for cell in cells)])
        if other := each.without_correction if each.corrected else each.with_correction:
            words = f"{'without' if each.corrected else 'with'} the background correction"
            volumes = (Text(f"{value:.1f}", 18, "faint", align="end") for value in other.model_dump().values())
            rows.append([Text(words, 18, "faint", indent=20), *volumes])
    return Table(
        [None, *[160] * len(COLUMNS)], rows, [None, *(Text(each, 18, "faint", align="end") for each in COLUMNS)]
    )
