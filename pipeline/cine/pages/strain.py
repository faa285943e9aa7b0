"""Strain over the beat, and by segment."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pipeline.cine import wording
from pipeline.cine.long_axis.view import View
from pipeline.cine.measurement.catalogue import CATALOGUE, GLS_BY_VIEW, SEGMENT_STRAIN
from pipeline.cine.pages.bullseyes import UNORIENTED, bullseye
from pipeline.cine.result import CineReport
from pipeline.imaging.arrays import Values
from pipeline.report.blocks import (
    Block,
    Columns,
    Dots,
    Group,
    Key,
    Legend,
    Line,
    Page,
    Plot,
    Scale,
    Style,
    Text,
    points_of,
)

VIEW_STYLES: dict[str, Style] = {"2ch": "dashed", "3ch": "dotted", "4ch": "solid"}
SCALE_ENDS_PCT = (5, -35)
NO_BULLSEYE = "No bullseye is given: the segments need the whole ventricle, an RV contour and the short-axis strain."
GREY_SEGMENTS = "Outer ring: basal. Inner ring: apical. A grey segment with a dash could not be tracked."


def has_strain(result: CineReport) -> bool:
    return any(key in result.measurements for key in wording.STRAIN_HEADLINE)


def strain_page(result: CineReport, views: Sequence[View]) -> Page:
    notes = wording.strain_methods(result)
    segments: Block = Text("" if result.is_readers else NO_BULLSEYE, ink="faint")
    if any(key in result.segments for key in SEGMENT_STRAIN):
        title = "Circumferential strain at peak GCS (%)"
        segments = replace(bullseye(result, title, SEGMENT_STRAIN, SCALE_ENDS_PCT, range(0, -31, -10)), radius=250)
        notes.append(f"{GREY_SEGMENTS} {UNORIENTED}" if result.unoriented_segments else GREY_SEGMENTS)
    both = Columns([760, None], [[*_short_axis(result), *_long_axis(result, views)], [segments]], 40)
    return Page("strain", "Strain", [both, *(Text(note, 18, "faint") for note in notes)], short=True)


def _short_axis(result: CineReport) -> Iterator[Group]:
    strain, values = result.strain, result.measurements
    if strain is None or result.stack is None or strain.reason:
        if why := (strain and strain.reason) or ("" if result.is_readers else "Not measured."):
            yield Group("Circumferential and radial strain", [Text(why, ink="alert")])
        return
    frame_ms = result.stack.frame_interval_ms
    for name, word, curve in (
        ("lv_gcs", "Circumferential", strain.circumferential_pct),
        ("lv_grs", "Radial", strain.radial_pct),
    ):
        if f"{name}_pct" not in values:
            continue
        plot = _plot([Line(points_of(_times(len(curve), frame_ms), curve), "calm", 3)], bool(frame_ms))
        rates = [
            f"{part} {CATALOGUE[key].text(values[key])}"
            for part in ("systolic", "diastolic")
            if (key := f"{name}_rate_{part}_per_s") in values
        ]
        aside = f"Peak rate: {', '.join(rates)}" if rates else ""
        yield Group(f"{word}: {wording.quoted(result, f'{name}_pct')}", [plot], aside)


def _long_axis(result: CineReport, views: Sequence[View]) -> list[Group]:
    if "lv_gls_pct" not in result.measurements:
        why = "No long-axis view gives it." if result.long_axis else "The study has no long-axis view."
        return [] if result.is_readers else [Group("Longitudinal strain", [Text(why, ink="faint")])]
    frames_ms = {view.kind: view.series.times.frame_interval_ms for view in views}
    measured = [each for each in result.long_axis if GLS_BY_VIEW[each.view] in result.measurements]
    timed = all(frames_ms.get(each.view) for each in measured)
    lines, peaks, keys = [], [], []
    for each in measured:
        # A view that a reader drew at ED and ES alone has a point for its peak, and no curve.
        style, curve, peak = VIEW_STYLES[each.view], each.strain_curve_pct, result.measurements[GLS_BY_VIEW[each.view]]
        times = _times(max(len(curve), each.es_phase), frames_ms[each.view] if timed else None)
        lines.append(Line(points_of(times[: len(curve)], curve), "calm", 2.5, style))
        peaks.append(Dots(points_of(times[each.es_phase - 1], peak), "ink", 8))
        keys.append(Key(f"{each.view} {peak:.1f}", "calm", style))
    title = f"Longitudinal: {wording.quoted(result, 'lv_gls_pct')}"
    return [Group(title, [_plot([*lines, *peaks], timed), Legend(keys, 17)])]


def _times(count: int, frame_ms: float | None) -> Values:
    phases = np.arange(count, dtype=float)
    return phases * frame_ms if frame_ms else phases + 1


def _plot(marks: Sequence[Line | Dots], timed: bool) -> Plot:
    # Strain is nought at the start.
    times, strains = np.vstack([(0 if timed else 1, 0), *(mark.points for mark in marks)]).T
    across = Scale.around(times, "ms after the R wave" if timed else "phase", 9)
    nought = Line(points_of([across.low, across.high], 0), "rule", 1.5)
    return Plot(across, Scale.around(strains, "%", 4), [nought, *marks], 140)
