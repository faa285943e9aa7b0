"""Strain, as a reader judges it: the tracked wall on each slice, and the curves and the bullseye that come of it."""

from collections.abc import Iterator

import numpy as np

from node.exams.canvas import BLUE, GREEN, ORANGE, PINK, Graph, Trace
from node.exams.function.files import FUNCTION
from node.exams.function.findings import FunctionFindings
from node.exams.tracking import Sector, Track, Tracking
from pipeline.cine.measurement.catalogue import CATALOGUE, GLS_BY_VIEW, SEGMENT_STRAIN
from pipeline.cine.pages.bullseyes import UNORIENTED
from pipeline.cine.pages.strain import SCALE_ENDS_PCT
from pipeline.cine.result import CineReport
from pipeline.cine.strain.measure import tracked_walls_mm

# One ray in so many is shown. More would hide the muscle.
RAY_STEP = 3
ORIENTED = "The bullseye has the anterior wall at the top, and the septum on the left."
VIEW_COLOURS = {"2ch": PINK, "3ch": GREEN, "4ch": BLUE}


def strain_tracking(findings: FunctionFindings) -> Tracking:
    report, stack, strain = findings.report, findings.stack, findings.report.strain
    if not (stack and findings.segmented and strain):
        return Tracking(note="There is no cine to track.")
    walls = tracked_walls_mm(stack.cine.series, findings.segmented.contours)
    why_not = {each.slice: f"is left out because {each.reason}" for each in strain.left_out}
    tracks = [
        Track(
            slice=number,
            counts=number in strain.slices,
            text=f"Slice {number} {'counts' if number in strain.slices else why_not.get(number, 'gives no number')}.",
            lines=walls[number - 1][:, :, ::RAY_STEP].round(1).tolist() if number - 1 in walls else (),
        )
        for number in sorted({*why_not, *(index + 1 for index in walls)})
    ]
    return Tracking(
        part=FUNCTION,
        digest=stack.cine.digest,
        tracks=tuple(tracks),
        graphs=tuple(_graphs(report)),
        sectors=tuple(_sectors(report)),
        sectors_title="At peak GCS, %",
        note=strain.reason or (UNORIENTED if report.unoriented_segments else ORIENTED),
    )


def _graphs(report: CineReport) -> Iterator[Graph]:
    def title(key: str) -> str:
        return f"{CATALOGUE[key].short} {CATALOGUE[key].text(report.measurements[key])}"

    if (strain := report.strain) and "lv_gcs_pct" in report.measurements:
        yield Graph(
            title=title("lv_gcs_pct"), traces=[Trace(name="", colour=ORANGE, values=strain.circumferential_pct)]
        )
    if strain and "lv_grs_pct" in report.measurements:
        yield Graph(title=title("lv_grs_pct"), traces=[Trace(name="", colour=ORANGE, values=strain.radial_pct)])
    views = [
        Trace(name=each.view, colour=VIEW_COLOURS[each.view], values=each.strain_curve_pct)
        for each in report.long_axis
        if each.strain_curve_pct and GLS_BY_VIEW[each.view] in report.measurements
    ]
    if views and "lv_gls_pct" in report.measurements:
        yield Graph(title=title("lv_gls_pct"), traces=views)


def _sectors(report: CineReport) -> Iterator[Sector]:
    """The AHA's 16 segments, seen from the apex."""
    values = report.segments
    for index, key in enumerate(SEGMENT_STRAIN if values.keys() & SEGMENT_STRAIN else ()):
        ring, place = divmod(index, 6)
        span, value = 60 if ring < 2 else 90, values.get(key)
        yield Sector(
            name=CATALOGUE[key].name,
            ring=ring,
            from_degrees=90 + (place - 0.5) * span,
            to_degrees=90 + (place + 0.5) * span,
            text="\N{EN DASH}" if value is None else CATALOGUE[key].number(value),
            shade=None if value is None else float(np.interp(value, SCALE_ENDS_PCT[::-1], (1, 0))),
        )
