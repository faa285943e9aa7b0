"""Strain over the beat, and by segment."""

from collections.abc import Sequence

import numpy as np

from pipeline.cine import wording
from pipeline.cine.long_axis.view import View
from pipeline.cine.measurement.catalogue import CATALOGUE, GLS_BY_VIEW, SEGMENT_STRAIN
from pipeline.cine.pages.bullseyes import UNORIENTED, Bullseye, draw_bullseye
from pipeline.cine.result import CineReport
from pipeline.drawing.shapes import Area
from pipeline.imaging.arrays import Values
from pipeline.page import FULL_WIDTH, MARGIN, Edition, Page, paragraph_height
from pipeline.plot import STYLE_IN_LETTERS, Plot, Style, span_of

BULLSEYE = Bullseye("Circumferential strain at peak GCS (%)", SEGMENT_STRAIN, (5, -35), range(0, -31, -10), radius=250)
BULLSEYE_X = 1150
PLOTS_WIDTH, PLOT_HEIGHT, PLOT_STEP = 760, 140, 236
NOTE_SIZE = 18
VIEW_STYLES: dict[str, Style] = {"2ch": "dashed", "3ch": "dotted", "4ch": "solid"}
NO_BULLSEYE = "No bullseye is given: the segments need the whole ventricle, an RV contour and the short-axis strain."
GREY_SEGMENTS = "Outer ring: basal. Inner ring: apical. A grey segment with a dash could not be tracked."


def has_strain(result: CineReport) -> bool:
    return "lv_gcs_pct" in result.measurements or "lv_gls_pct" in result.measurements


def strain_page(result: CineReport, views: Sequence[View], edition: Edition) -> Page:
    has_segments = any(key in result.segments for key in SEGMENT_STRAIN)
    notes = wording.strain_methods(result)
    if has_segments:
        notes.append(f"{GREY_SEGMENTS} {UNORIENTED}" if result.unoriented_segments else GREY_SEGMENTS)
    notes_height = sum(paragraph_height(note, FULL_WIDTH, NOTE_SIZE) for note in notes)
    page = Page("strain", "Strain", edition, body_height=3 * PLOT_STEP + 30 + notes_height)
    y = page.top + 6
    _short_axis(page, result, y)
    _long_axis(page, result, views, y + 2 * PLOT_STEP)
    if has_segments:
        draw_bullseye(page, result, BULLSEYE, BULLSEYE_X, y + BULLSEYE.radius + 88)
    else:
        page.paragraph(BULLSEYE_X - 230, y + 300, 460, NO_BULLSEYE, 20, page.theme.faint)
    y += 3 * PLOT_STEP + 14
    for note in notes:
        y = page.paragraph(MARGIN, y, FULL_WIDTH, note, NOTE_SIZE, page.theme.faint)
    return page


def _short_axis(page: Page, result: CineReport, y: float) -> None:
    strain, values = result.strain, result.measurements
    if strain is None or result.stack is None or "lv_gcs_pct" not in values:
        y = page.heading(MARGIN, y, PLOTS_WIDTH, "Circumferential and radial strain")
        page.paragraph(MARGIN, y, PLOTS_WIDTH, (strain and strain.reason) or "Not measured.", 20, page.theme.alert)
        return
    frame_ms = result.stack.frame_interval_ms
    for name, word, curve in (
        ("lv_gcs", "Circumferential", strain.circumferential_pct),
        ("lv_grs", "Radial", strain.radial_pct),
    ):
        times = _times(len(curve), frame_ms)
        plot = _plot(page, y, f"{word}: {wording.quoted(result, f'{name}_pct')}", bool(frame_ms), times, curve)
        plot.line(times, curve, page.theme.calm, 3)
        rates = [
            f"{part} {CATALOGUE[key].text(values[key])}"
            for part in ("systolic", "diastolic")
            if (key := f"{name}_rate_{part}_per_s") in values
        ]
        if rates:
            _beside_heading(page, y, f"Peak rate: {', '.join(rates)}")
        y += PLOT_STEP


def _long_axis(page: Page, result: CineReport, views: Sequence[View], y: float) -> None:
    if "lv_gls_pct" not in result.measurements:
        why = "No long-axis view gives it." if result.long_axis else "The study has no long-axis view."
        y = page.heading(MARGIN, y, PLOTS_WIDTH, "Longitudinal strain")
        page.paragraph(MARGIN, y, PLOTS_WIDTH, why, 20, page.theme.faint)
        return
    frames_ms = {view.kind: view.series.times.frame_interval_ms for view in views}
    measured = [each for each in result.long_axis if GLS_BY_VIEW[each.view] in result.measurements]
    timed = all(frames_ms.get(each.view) for each in measured)
    # A view that a reader drew at ED and ES alone has a point for its peak, and no curve.
    peaks = [result.measurements[GLS_BY_VIEW[each.view]] for each in measured]
    times = [
        _times(max(len(each.strain_curve_pct), each.es_phase), frames_ms[each.view] if timed else None)
        for each in measured
    ]
    strains = np.concatenate([peaks, *(each.strain_curve_pct for each in measured)])
    title = f"Longitudinal: {wording.quoted(result, 'lv_gls_pct')}"
    plot, legend = _plot(page, y, title, timed, np.concatenate(times), strains), []
    for each, its_times, peak in zip(measured, times, peaks, strict=True):
        style, curve = VIEW_STYLES[each.view], each.strain_curve_pct
        plot.line(its_times[: len(curve)], curve, page.theme.calm, 2.5, style)
        plot.dots(its_times[each.es_phase - 1], peak, page.theme.ink, 8)
        legend.append(f"{STYLE_IN_LETTERS[style]} {each.view} {peak:.1f}")
    _beside_heading(page, y, "   ".join(legend))


def _times(count: int, frame_ms: float | None) -> Values:
    phases = np.arange(count, dtype=float)
    return phases * frame_ms if frame_ms else phases + 1


def _plot(page: Page, y: float, title: str, timed: bool, times: Values, strains: Sequence[float] | Values) -> Plot:
    """Empty, with scales that take in the times and the strains."""
    y = page.heading(MARGIN, y, PLOTS_WIDTH, title)
    plot = Plot(page, Area(MARGIN + 50, y + 4, PLOTS_WIDTH - 50, PLOT_HEIGHT), span_of(times), span_of([0, *strains]))
    plot.scales(9, 4)
    plot.line(plot.across, 0, page.theme.rule, 1.5)
    unit = "% against ms after the R wave" if timed else "% against phase"
    page.text(MARGIN + PLOTS_WIDTH, y + PLOT_HEIGHT + 46, unit, 15, page.theme.faint, align="right")
    return plot


def _beside_heading(page: Page, y: float, words: str) -> None:
    page.text(MARGIN + PLOTS_WIDTH, y + 18, words, 17, align="right")
