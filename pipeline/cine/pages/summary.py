"""The page that a reader opens first."""

from collections.abc import Iterator

import numpy as np

from pipeline.cine import wording
from pipeline.cine.measurement.catalogue import CATALOGUE, INDEXED
from pipeline.cine.result import CineReport, Verdict
from pipeline.drawing.shapes import Area
from pipeline.flow import Paragraph, Section, flow, reader_sections
from pipeline.page import HEADING_HEIGHT, MARGIN, Align, Edition, Page
from pipeline.plot import STYLE_IN_LETTERS, Plot, Style, span_of

TABLE_WIDTH, SIDE_LEFT, SIDE_WIDTH = 975, 1055, 395
ROW_HEIGHT = 33
# The right edges of the numbers. What goes with a number follows at these distances.
VALUE_X, INDEXED_X, DIFFERENCE_X = 350, 680, MARGIN + TABLE_WIDTH
TO_UNIT, TO_MARGIN, TO_NORMAL = 6, 46, 158
# An indexed value has a longer unit.
INDEXED_UNIT_EXTRA = 22
MARKS = {Verdict.LOW: "▼", Verdict.HIGH: "▲"}
QUANTITIES = {"EF": "ef_pct", "EDV": "edv_ml", "ESV": "esv_ml", "Stroke volume": "sv_ml", "Cardiac output": "co_l_min"}
RATES = {"Peak ejection rate": "peak_ejection_ml_s", "Peak filling rate": "peak_filling_ml_s"}
DIMENSIONS = {
    "Diameter at ED": "lv_edd_mm",
    "Diameter at ES": "lv_esd_mm",
    "Septum at ED": "wall_septal_mm",
    "Lateral wall at ED": "wall_lateral_mm",
    "Thickest wall at ED": "wall_max_mm",
}
ROWS = {
    "Left ventricle": {name: f"lv_{key}" for name, key in (QUANTITIES | {"Mass": "mass_g"} | RATES).items()}
    | DIMENSIONS,
    "Right ventricle": {name: f"rv_{key}" for name, key in (QUANTITIES | RATES).items()},
}
UNGRADED = {"lv_gcs_pct": "Circumferential strain", "lv_grs_pct": "Radial strain", "lv_gls_pct": "Longitudinal strain"}
UNGRADED |= {"mapse_mm": "MAPSE", "lv_biplane_ef_pct": "Biplane EF"}
UNGRADED |= {key: f"{CATALOGUE[key].short} (drawn)" for key in wording.READER_HEADLINE}
UNGRADED_LEFT, UNGRADED_ROW_HEIGHT = 680, 28
# From the EF down to the mass.
ROWS_WITH_INDEX = len(QUANTITIES) + 1


def summary_pages(result: CineReport, edition: Edition) -> Iterator[Page]:
    page = Page("summary", "Cardiac function: summary", edition, every_reason=True)
    top = page.top + 8
    y = max(_table(page, result, top), _pattern(page, result, _curves(page, result, top)))
    small = [*wording.remarks(result), " ".join(wording.conventions(result))]
    findings = [Paragraph(note, small=True) for note in small]
    # A conclusion that was signed as it was drafted need not be printed twice.
    if not (result.signature and result.narrative in result.signature.conclusion):
        findings.insert(0, Paragraph(result.narrative))
    heading = "Automatic findings and notes" if result.signature else "Findings"
    return flow(page, y, [*reader_sections(result, wording.what_changed(result)), Section(heading, findings)])


def _table(page: Page, result: CineReport, y: float) -> float:
    values = result.measurements
    below_ungraded = _ungraded(page, result, y + HEADING_HEIGHT + ROWS_WITH_INDEX * ROW_HEIGHT)
    for title, rows in ROWS.items():
        _column_heads(page, result, y + 18)
        y = page.heading(MARGIN, y, TABLE_WIDTH, title)
        for name, key in rows.items():
            if key not in values:
                continue
            y += ROW_HEIGHT
            baseline = y - 12
            page.text(MARGIN, baseline, name, 21, bold=name == "EF")
            _value(page, result, key, VALUE_X, baseline)
            if INDEXED.get(key) in values:
                _value(page, result, INDEXED[key], INDEXED_X, baseline)
            _difference(page, result, key, baseline)
        y = max(y, below_ungraded) + 10
    facts = [
        f"{name} {CATALOGUE[key].text(values[key])}"
        for name, key in (("Heart rate", "heart_rate_bpm"), ("BSA", "bsa_m2"))
        if key in values
    ]
    if result.ranges or result.oversized:
        facts.append("▲ above, ▼ below the normal range")
    if result.comparison and result.comparison.beyond_margins:
        facts.append("* a change, beyond the margins")
    return page.paragraph(MARGIN, y - 6, TABLE_WIDTH, " · ".join(facts), 17, page.theme.faint)


def _ungraded(page: Page, result: CineReport, y: float) -> float:
    """These have no margins and no normal ranges, and go where the LV's table has no indexed values."""
    for key, name in UNGRADED.items():
        if key in result.measurements:
            y += UNGRADED_ROW_HEIGHT
            page.text(UNGRADED_LEFT, y - 5, name, 19)
            _value(page, result, key, DIFFERENCE_X - 36, y - 5)
    return y


def _column_heads(page: Page, result: CineReport, y: float) -> None:
    def head(x: float, words: str, side: Align = "left") -> None:
        page.text(x, y, words, 16, page.theme.faint, align=side)

    starts = [VALUE_X]
    if "bsa_m2" in result.measurements:
        head(INDEXED_X, "Indexed", "right")
        starts.append(INDEXED_X + INDEXED_UNIT_EXTRA)
    for start in starts:
        if result.margins:
            head(start + TO_MARGIN, "Margin")
        if result.ranges or result.oversized:
            head(start + TO_NORMAL, "Normal")
    if result.comparison:
        head(DIFFERENCE_X, "Difference", "right")
    if result.is_incomplete:
        page.text(VALUE_X + 70, y, "INCOMPLETE", 17, page.theme.alert, align="right")


def _value(page: Page, result: CineReport, key: str, x: float, y: float) -> None:
    definition, check, faint = CATALOGUE[key], result.range_check(key), page.theme.faint
    mark = MARKS.get(check.verdict) if check else None
    number = definition.number(result.measurements[key])
    colour = page.theme.alert if mark else None
    page.text(x, y, f"{mark} {number}" if mark else number, 22, colour, bool(mark), align="right")
    page.text(x + TO_UNIT, y, definition.unit.symbol, 16, faint)
    if key in INDEXED.values():
        x += INDEXED_UNIT_EXTRA
    if margin := result.margins.get(key):
        page.text(x + TO_MARGIN, y, definition.span(margin), 16)
    if check:
        limits = f"{check.low:g}–{check.high:g}" if key in result.ranges else f"≤ {check.high:g}"
        page.text(x + TO_NORMAL, y, limits, 16, faint)


def _difference(page: Page, result: CineReport, key: str, y: float) -> None:
    if result.comparison is None or (difference := result.comparison.changes.get(key)) is None:
        return
    words = f"{difference:+.1f}".replace("-", "−")
    if key in (result.comparison.beyond_margins or []):
        page.text(DIFFERENCE_X, y, f"*{words}", 19, page.theme.alert, bold=True, align="right")
    else:
        page.text(DIFFERENCE_X, y, words, 19, page.theme.faint, align="right")


def _curves(page: Page, result: CineReport, y: float) -> float:
    if not (result.curves_ml and result.stack):
        return y
    y = page.heading(SIDE_LEFT, y, SIDE_WIDTH, "Volume over the beat (mL)")
    step = result.stack.frame_interval_ms
    times = np.arange(result.stack.phases) * step if step else np.arange(1.0, result.stack.phases + 1)
    highest = max(map(max, result.curves_ml.values()))
    area, theme = Area(SIDE_LEFT + 45, y + 4, SIDE_WIDTH - 50, 200), page.theme
    plot = Plot(page, area, span_of(times), (0, highest * 1.2))
    plot.scales(5, 5)
    marked = {"ED": result.stack.ed_phase - 1, "ES": result.stack.es_phase - 1}
    for name, phase in marked.items():
        plot.line(times[phase], (0, highest * 1.04), theme.rule, 1.5)
        x, baseline = plot.on_page(times[phase], highest * 1.07)
        page.text(x, baseline, name, 15, theme.faint, align="center")
    curves: list[tuple[str, str, Style, int]] = [
        ("lv", theme.ink, "solid", 45),
        ("rv", theme.calm, "dashed", SIDE_WIDTH - 50),
    ]
    for side, colour, style, x in curves:
        plot.line(times, result.curves_ml[side], colour, 3, style)
        page.text(SIDE_LEFT + x, y + 248, f"{STYLE_IN_LETTERS[style]} {side.upper()}", 16, colour)
    for phase in marked.values():
        plot.dots(times[phase], result.curves_ml["lv"][phase], theme.ink, 10)
    unit = "ms after the R wave" if step else "phase"
    page.text(area.x + area.width / 2, y + 244, unit, 16, theme.faint, align="center")
    return y + 270


def _pattern(page: Page, result: CineReport, y: float) -> float:
    y = page.heading(SIDE_LEFT, y, SIDE_WIDTH, "Closest of five patterns")
    y = page.paragraph(SIDE_LEFT, y, SIDE_WIDTH, wording.pattern_headline(result), 22, page.theme.calm)
    for opinion in wording.opinions(result):
        y = page.paragraph(SIDE_LEFT, y, SIDE_WIDTH, opinion, 17)
    if result.diagnosis and (evidence := result.diagnosis.evidence):
        y = page.paragraph(SIDE_LEFT, y + 6, SIDE_WIDTH, "What weighed most with the classifier:", 17, page.theme.faint)
        for item in evidence:
            page.box(SIDE_LEFT, y + 3, 55 * item.shap / evidence[0].shap, 12, page.theme.calm)
            y = page.paragraph(SIDE_LEFT + 65, y, SIDE_WIDTH - 65, item.text, 17)
        y = page.paragraph(SIDE_LEFT, y + 4, SIDE_WIDTH, wording.PATTERNS_EXPLAINED, 15, page.theme.faint)
    return y
