"""The report's sections on masks, on the biomarkers drawn from them, and on quality control."""

from collections.abc import Mapping

import numpy as np

from pipeline.cine import published
from pipeline.cine.evaluation.cases import SERVED, Scored
from pipeline.cine.labelled.comparison import paired
from pipeline.cine.manifest import Margin
from pipeline.cine.measurement.catalogue import CATALOGUE
from pipeline.cine.measurement.margins import DEFAULT_MARGINS, margins_held
from pipeline.cine.patterns import CLASSES
from pipeline.evaluation import statistics
from pipeline.evaluation.html import HtmlPage, draw_bland_altman, panels
from pipeline.imaging.contours import Structure

Headline = dict[str, float | str]


def overlap_section(report: HtmlPage, tested: list[Scored]) -> Headline:
    def per_case(source: str, metric: str, *structures: Structure) -> list[float]:
        values = [outcome.mean(source, metric, structures or tuple(Structure)) for outcome in tested]
        return [value for value in values if np.isfinite(value)]

    report.heading("Segmentation")
    report.text("In 3D on each case's own grid, averaged over ED and ES, with 95% bootstrap intervals over the cases.")
    report.text("Only what the experts drew is compared, here and in the biomarkers.")
    sources, rows = list(tested[0].comparisons), []
    drawn = [part for part in Structure if per_case(SERVED, "dice", part)]
    for source in sources:
        row: dict[str, object] = {"Source": source, "Dice": statistics.mean_with_interval(per_case(source, "dice"), 3)}
        row |= {part.name: f"{np.mean(per_case(source, 'dice', part)):.3f}" for part in drawn}
        row["IoU"] = f"{np.mean(per_case(source, 'iou')):.3f}"
        row["HD95, mm"] = statistics.mean_with_interval(per_case(source, "hd95_mm"), 2)
        row["HD, mm"] = f"{np.mean(per_case(source, 'hd_mm')):.1f}"
        if paper := published.SEGMENTATION.get("weighted_majority" if source == SERVED else source):
            row |= {
                "Paper Dice": paper[0],
                "Paper RV, MYO, LV": ", ".join(map(str, paper[1:4])),
                "Paper HD95, HD": f"{paper[4]}, {paper[5]}",
            }
        rows.append(row | {"Paper IoU by slice": published.SLICE_IOU.get(source, "")})
    report.table("Overlap with the experts' masks", rows)

    others = [source for source in sources if source != SERVED]
    tests = {
        metric: statistics.holm(
            [statistics.wilcoxon_p(per_case(SERVED, metric), per_case(source, metric)) for source in others]
        )
        for metric in ("dice", "hd95_mm")
    }
    compared = [
        {"Served against": s, "Dice p": f"{d:.2g}", "HD95 p": f"{h:.2g}"}
        for s, d, h in zip(others, *tests.values(), strict=True)
    ]
    report.table("Wilcoxon signed-rank tests, with Holm's correction", compared)
    figure, axes = panels(len(drawn), 3, 3.6)
    for panel, part in zip(axes, drawn, strict=True):
        panel.boxplot([per_case(source, "dice", part) for source in sources], tick_labels=sources)
        panel.set_title(part.name)
        panel.tick_params(axis="x", rotation=60)
    report.figure(figure, "Dice by structure and source")
    return {
        "Mean 3D Dice": round(float(np.mean(per_case(SERVED, "dice"))), 4),
        **{f"Dice, {part.name}": round(float(np.mean(per_case(SERVED, "dice", part))), 4) for part in drawn},
        "HD95, mm": round(float(np.mean(per_case(SERVED, "hd95_mm"))), 2),
    }


def agreement_section(report: HtmlPage, tested: list[Scored]) -> Headline:
    report.heading("Biomarkers")
    pairs = {key: paired([outcome.comparisons[SERVED] for outcome in tested], key) for key in published.AGREEMENT}
    pairs = {key: values for key, values in pairs.items() if len(values[0]) >= 3}
    if not pairs:
        return {}
    figure, axes = panels(len(pairs), 4)
    rows, headline = [], {}
    for panel, (key, (reference, measured)) in zip(axes, pairs.items(), strict=True):
        name, paper = f"{CATALOGUE[key].short}, {CATALOGUE[key].unit.symbol}", published.AGREEMENT[key]
        found = draw_bland_altman(panel, name, reference, measured)
        rows.append(
            {
                "Biomarker": name,
                "Cases": len(reference),
                "Bias": f"{found.bias:+.1f}",
                "95% limits": f"{found.lower_limit:.1f} to {found.upper_limit:.1f}",
                "Mean absolute error": f"{found.mean_absolute_error:.2f}",
                "r": f"{found.pearson:.3f}",
                "ICC(2,1)": f"{found.icc:.3f}",
                **dict(zip(("Paper bias", "Paper error", "Paper ICC"), paper, strict=True)),
            }
        )
        headline[f"Mean absolute error, {name}"] = round(found.mean_absolute_error, 2)
        headline[f"Bias, {name}"] = round(found.bias, 2)
    report.table("Agreement with the experts on the test cases. The paper's includes its training cases.", rows)
    report.figure(figure, "Bland-Altman plots")
    return dict(headline)


def margins_section(report: HtmlPage, tested: list[Scored], margins: Mapping[str, Margin]) -> Headline:
    rows = []
    headline: Headline = {}
    for key in DEFAULT_MARGINS:
        if found := margins_held(key, *paired([outcome.comparisons[SERVED] for outcome in tested], key), margins):
            held, reach = f"{found.held} of {found.cases}", f"±{found.median_reach:.1f} {CATALOGUE[key].unit.symbol}"
            rows.append({"Biomarker": CATALOGUE[key].short, "Held": held, "Median margin": reach})
            if key in published.AGREEMENT:
                headline[f"Margin held, {CATALOGUE[key].short}"] = f"{held}, at {reach}"
    report.table("How often the experts' value fell within our margin, which should be nine times in ten", rows)
    return headline


def class_differences_section(report: HtmlPage, cohort: list[Scored]) -> None:
    figure, axes = panels(len(published.KRUSKAL_H), 4, 2.6)
    rows, p_values = [], []
    for panel, (key, paper) in zip(axes, published.KRUSKAL_H.items(), strict=True):
        groups = [[o.measurements[SERVED][key] for o in cohort if o.group == name] for name in CLASSES]
        h, p, effect = statistics.kruskal_wallis(groups)
        alike = [f"{CLASSES[a]}/{CLASSES[b]}" for (a, b), pair_p in statistics.dunn(groups).items() if pair_p >= 0.05]
        means = {
            name.value: f"{np.mean(group):.1f} ± {np.std(group, ddof=1):.1f}"
            for name, group in zip(CLASSES, groups, strict=True)
        }
        rows.append(
            {
                "Biomarker": CATALOGUE[key].short,
                **means,
                "H": f"{h:.1f}",
                "Paper H": paper,
                "ε²": f"{effect:.2f}",
                "p": "",
                "Alike by Dunn's test": " ".join(alike),
            }
        )
        p_values.append(p)
        panel.boxplot(groups, tick_labels=list(CLASSES))
        panel.set_title(CATALOGUE[key].short)
    corrected = [row | {"p": f"{p:.1g}"} for row, p in zip(rows, statistics.holm(p_values), strict=True)]
    report.table(f"By class over {len(cohort)} cases, with Kruskal-Wallis tests and Holm's correction", corrected)
    report.figure(figure, "Biomarkers by class")


def quality_section(report: HtmlPage, tested: list[Scored]) -> Headline:
    report.heading("Quality control")
    rows = []
    for outcome in tested:
        ef = outcome.comparisons[SERVED].error("lv_ef_pct")
        reasons = outcome.findings.quality.reasons if outcome.findings else ("Rejected.",)
        if reasons or abs(ef) > 8:
            dice = f"{outcome.mean(SERVED, 'dice'):.3f}"
            rows.append(
                {
                    "Case": outcome.name,
                    "Dice": dice,
                    "LVEF error": f"{ef:+.1f}",
                    "First reason": (*reasons, "NOT FLAGGED")[0],
                }
            )
    report.table("Cases that were flagged, or whose LVEF is over 8 points off", rows)
    flagged = sum(outcome.findings is None or bool(outcome.findings.quality.reasons) for outcome in tested)
    return {"Sent to review or rejected": f"{flagged} of {len(tested)}"}
