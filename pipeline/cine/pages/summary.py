"""The page that a reader opens first."""

from collections.abc import Iterator

import numpy as np

from pipeline.cine import wording
from pipeline.cine.measurement.catalogue import CATALOGUE, INDEXED
from pipeline.cine.result import CineReport, Verdict
from pipeline.report.blocks import (
    Block,
    Columns,
    Dots,
    Group,
    Key,
    Label,
    Legend,
    Line,
    Mark,
    Page,
    Plot,
    Scale,
    Style,
    Table,
    Text,
    points_of,
)
from pipeline.report.passages import prose, readers_report, readers_work, small_print, summary_prose

# The name; the value, its unit, margin and normal range; the same when indexed; and the difference.
WIDTHS = (205, 100, 48, 104, 62, 94, 74, 102, 62, 90)
UNINDEXED = WIDTHS[:5]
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
VOLUMES = {name: f"lv_{key}" for name, key in (QUANTITIES | {"Mass": "mass_g"}).items()}
# These are never indexed or compared, which leaves room beside them.
RATES_AND_DIMENSIONS = {name: f"lv_{key}" for name, key in RATES.items()} | DIMENSIONS
RIGHT_VENTRICLE = {name: f"rv_{key}" for name, key in (QUANTITIES | RATES).items()}
UNGRADED = {"lv_gcs_pct": "Circumferential strain", "lv_grs_pct": "Radial strain", "lv_gls_pct": "Longitudinal strain"}
UNGRADED |= {"mapse_mm": "MAPSE", "lv_biplane_ef_pct": "Biplane EF"}
UNGRADED |= {key: f"{CATALOGUE[key].short} (drawn)" for key in wording.READER_HEADLINE}
CURVES: dict[str, tuple[str, Style]] = {"lv": ("ink", "solid"), "rv": ("calm", "dashed")}
Row = list[Text | None]


def summary_pages(result: CineReport) -> list[Page]:
    notes = [small_print(note) for note in (*wording.remarks(result), " ".join(wording.conventions(result))) if note]
    beside = [*_curves(result), *([_pattern(result)] if wording.speaks_of_pattern(result) else [])]
    numbers, changes = Columns([995, None], [_tables(result), beside], 25), wording.what_changed(result)
    if result.is_readers:
        small = prose(*readers_work(result, changes), Group("Notes", notes))
        return [
            Page("summary", "Cardiac MRI report", [prose(*readers_report(result))], every_reason=True),
            Page("measurements", "Measurements", [numbers, small]),
        ]
    # A conclusion that was signed as it was drafted need not be printed twice.
    if not (result.signature and result.narrative in result.signature.conclusion):
        notes.insert(0, Text(result.narrative))
    findings = Group("Automatic findings and notes" if result.signature else "Findings", notes)
    blocks: list[Block] = [numbers, summary_prose(result, changes, findings)]
    return [Page("summary", "Cardiac function: summary", blocks, every_reason=True)]


def _tables(result: CineReport) -> list[Block]:
    values = result.measurements

    def rows(keys: dict[str, str]) -> list[Row]:
        return [_row(result, name, key) for name, key in keys.items() if key in values]

    ungraded = [[Text(name, 19), *_value(result, key)[:2]] for key, name in UNGRADED.items() if key in values]
    beside = [[Table(UNINDEXED, [row[:5] for row in rows(RATES_AND_DIMENSIONS)])], [Table([None, 80, 48], ungraded)]]
    facts = [
        f"{name} {CATALOGUE[key].text(values[key])}"
        for name, key in (("Heart rate", "heart_rate_bpm"), ("BSA", "bsa_m2"))
        if key in values
    ]
    if result.ranges or result.oversized:
        facts.append("▲ above, ▼ below the normal range")
    if result.comparison and result.comparison.called_changes:
        facts.append(f"* a change, beyond the {result.comparison.judged_by}")
    left, right = (
        [Table(WIDTHS, rows(keys), _head(result, title))] if rows(keys) else []
        for title, keys in (("Left ventricle", VOLUMES), ("Right ventricle", RIGHT_VENTRICLE))
    )
    return [*left, Columns([None, 370], beside), *right, Text(" · ".join(facts), 17, "faint")]


def _head(result: CineReport, title: str) -> Row:
    margin = Text("Margin", 16, "faint") if result.margins else None
    normal = Text("Normal", 16, "faint") if result.ranges or result.oversized else None
    indexed = [Text("Indexed", 16, "faint", align="end"), None, margin, normal]
    return [
        Text(title, 21, bold=True),
        Text("INCOMPLETE", 15, "alert", align="end") if result.is_incomplete else None,
        None,
        margin,
        normal,
        *(indexed if "bsa_m2" in result.measurements else [None] * 4),
        Text("Difference", 16, "faint", align="end") if result.comparison else None,
    ]


def _row(result: CineReport, name: str, key: str) -> Row:
    indexed = _value(result, INDEXED[key]) if INDEXED.get(key) in result.measurements else [None] * 4
    return [Text(name, 21, bold=name == "EF"), *_value(result, key), *indexed, _difference(result, key)]


def _value(result: CineReport, key: str) -> Row:
    definition, check, margin = CATALOGUE[key], result.range_check(key), result.margins.get(key)
    mark = MARKS.get(check.verdict, "") if check else ""
    limits = check and (f"{check.low:g}–{check.high:g}" if key in result.ranges else f"≤ {check.high:g}")
    return [
        Text(mark + definition.number(result.measurements[key]), 22, "alert" if mark else "ink", bool(mark), "end"),
        Text(definition.unit.symbol, 16, "faint"),
        Text(definition.span(margin), 16) if margin else None,
        Text(limits, 16, "faint") if limits else None,
    ]


def _difference(result: CineReport, key: str) -> Text | None:
    if result.comparison is None or (difference := result.comparison.changes.get(key)) is None:
        return None
    words = f"{difference:+.1f}".replace("-", "−")
    if key in result.comparison.called_changes:
        return Text(f"*{words}", 19, "alert", bold=True, align="end")
    return Text(words, 19, "faint", align="end")


def _curves(result: CineReport) -> Iterator[Group]:
    if not ((curves := result.curves_ml) and (stack := result.stack)):
        return
    step, highest = stack.frame_interval_ms, max(map(max, curves.values()))
    times = np.arange(stack.phases) * step if step else np.arange(1.0, stack.phases + 1)
    phases = {"ED": stack.ed_phase - 1, "ES": stack.es_phase - 1}
    marks: list[Mark] = []
    for name, phase in phases.items():
        marks.append(Line(points_of(times[phase], (0, 1.04 * highest)), "rule", 1.5))
        marks.append(Label(np.array([times[phase], 1.12 * highest]), Text(name, 15, "faint", align="center")))
    marks += [Line(points_of(times, curve), CURVES[side][0], 3, CURVES[side][1]) for side, curve in curves.items()]
    if "lv" in curves:
        marks.append(Dots(points_of(times, curves["lv"])[list(phases.values())], "ink", 10))
    plot = Plot(Scale.around(times, "ms after the R wave" if step else "phase"), Scale(0, 1.2 * highest), marks, 180)
    yield Group("Volume over the beat (mL)", [plot, Legend([Key(side.upper(), *CURVES[side]) for side in curves])])


def _pattern(result: CineReport) -> Group:
    blocks: list[Block] = [Text(wording.pattern_headline(result), 22, "calm")]
    blocks += [Text(opinion, 17) for opinion in wording.opinions(result)]
    if result.diagnosis and (evidence := result.diagnosis.evidence):
        bars = [Key(item.text, "calm", width=12, share=item.shap / evidence[0].shap) for item in evidence]
        blocks.append(Text("What weighed most with the classifier:", 17, "faint"))
        blocks += [Legend(bars, 17, stacked=True), Text(wording.PATTERNS_EXPLAINED, 15, "faint")]
    return Group("Closest of five patterns", blocks)
