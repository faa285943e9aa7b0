"""`cinenode evaluate reasoning`: the glass-box paper's tables, for the protocol and for any LLM."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from pipeline.cine import published
from pipeline.cine.evaluation.cases import evenly, expert_measurements, served
from pipeline.cine.evaluation.classifiers import Scores, class_numbers, cross_validate, fitted, with_intervals
from pipeline.cine.evaluation.diagnosis import NAMES
from pipeline.cine.evaluation.segmentation import Headline
from pipeline.cine.interpret import Person, Site, interpret
from pipeline.cine.labelled.case import LabelledCase
from pipeline.cine.labelled.folders import read_labelled_cases, read_training_cases
from pipeline.cine.labelled.split import SEED, split_cases
from pipeline.cine.measurement.catalogue import GLASS_BOX_BIOMARKERS
from pipeline.cine.measurement.measure import Measurements
from pipeline.cine.models import Models
from pipeline.cine.patterns import CLASSES
from pipeline.cine.reasoning import llm
from pipeline.cine.reasoning.audit import audit
from pipeline.cine.reasoning.audit_numbers import check_numbers
from pipeline.cine.reasoning.audit_words import check_words
from pipeline.cine.reasoning.classifier import feature_table
from pipeline.cine.reasoning.narrative import conclusion, write_narrative
from pipeline.cine.reasoning.prompts import Strategy
from pipeline.cine.result import CineReport
from pipeline.evaluation.html import HtmlPage, draw_confusion, panels
from pipeline.imaging.label_order import OUR_ORDER, LabelOrder

DEVELOPMENT_SHARE = 0.2
RESAMPLES = 1000
TEMPERATURES = (0.1, 1.0, 2.0)
# Each case is narrated for each of these, since a known sex and age bring in the words for size.
PEOPLE = (Person(), Person("M", 60), Person("F", 60))


def evaluate_reasoning(
    data: Path,
    out: Path,
    models: Models,
    site: Site,
    agent: llm.Agent | None,
    llm_cases: int | None,
    say: Callable[[str], None],
    order: LabelOrder = OUR_ORDER,
) -> Headline:
    cases, copies = read_training_cases(data, order)
    split = split_cases(cases, DEVELOPMENT_SHARE, 0, SEED)
    # A training case that copies a test case was kept from the networks, but may be judged like any other.
    others = split.training + [case for case in read_labelled_cases(data / "training", order) if case.name in copies]
    tested = read_labelled_cases(data / "testing", order)
    everyone = [*split.validation, *others, *tested]
    say(f"Segmenting and narrating {len(everyone)} cases")
    results: dict[str, list[CineReport]] = {}
    for case in everyone:
        findings = served(case, models)
        results[case.name] = (
            [interpret(findings, case.cine, case.body, person, site) for person in PEOPLE] if findings else []
        )
    expert = {case.name: expert_measurements(case) for case in everyone}

    report = HtmlPage("Evaluation of the decision protocol and the narrative")
    report.text(f"Development cases: {', '.join(case.name for case in split.validation)}.")
    by_expert = {name: site.protocol.decide(values).label for name, values in expert.items()}
    by_ours = {name: found[0].protocol.label for name, found in results.items() if found and found[0].protocol}
    sets = {
        "Protocol, development cases, expert masks": (split.validation, by_expert),
        "Protocol, other training cases, expert masks": (others, by_expert),
        "Protocol, test cases, our masks": (tested, by_ours),
    }
    headline = _protocol_section(
        report, {name: (part, [labels.get(c.name) for c in part]) for name, (part, labels) in sets.items()}
    )

    narrated = [result for found in results.values() for result in found]
    passed = sum(not audit(write_narrative(result), result) for result in narrated)
    headline["Built-in narratives that pass the audit"] = f"{passed} of {len(narrated)}"
    say("Fitting the supervised baselines")
    _baseline_section(report, split.validation, others, expert)
    if agent:
        chosen = evenly(others, llm_cases)
        headline |= _llm_labels_section(report, agent, site, chosen, expert, say)
        headline |= _llm_narrative_section(
            report, agent, [found[0] for case in chosen if (found := results[case.name])]
        )
    report.write(out / "report.html", headline)
    return headline


def _protocol_section(
    report: HtmlPage, sets: Mapping[str, tuple[list[LabelledCase], Sequence[str | None]]]
) -> Headline:
    report.heading("The protocol")
    figure, axes = panels(len(sets), 3, 3.8)
    rows, by_class, headline = [], [], {}
    for panel, (name, (cases, labels)) in zip(axes, sets.items(), strict=True):
        truth, predicted = class_numbers([case.group for case in cases]), class_numbers(labels)
        scores = Scores.of(truth, predicted)
        headline[name] = f"{(truth == predicted).sum()} of {len(truth)} ({scores.accuracy:.3f})"
        macro = {"Precision": f"{scores.precision.mean():.3f}", "Recall": f"{scores.recall.mean():.3f}"}
        rows.append(
            {
                "Cases": name,
                **with_intervals(truth, predicted, RESAMPLES),
                **macro,
                "Paper accuracy": published.PROMPT_ACCURACY["V3"] if "other" in name else "",
            }
        )
        by_class.append(
            {"Cases": name} | {label.value: f"{f1:.2f}" for label, f1 in zip(CLASSES, scores.f1, strict=True)}
        )
        draw_confusion(panel, name.removeprefix("Protocol, "), scores.confusion, NAMES)
    report.table("With 95% bootstrap intervals. Indeterminate and withheld labels count as wrong.", rows)
    report.table("F1 by class", by_class)
    report.figure(figure, "Confusion matrices")
    return dict(headline)


def _baseline_section(
    report: HtmlPage, development: list[LabelledCase], others: list[LabelledCase], expert: dict[str, Measurements]
) -> None:
    report.heading("Supervised baselines, on the same 17 biomarkers")
    table = feature_table([expert[case.name] for case in development + others], GLASS_BOX_BIOMARKERS)
    labels, cut = class_numbers([case.group for case in development + others]), len(development)
    rows = []
    for name, (paper_held_out, paper_nested) in published.BASELINES.items():
        predicted = fitted(name, table[:cut], labels[:cut], search_iterations=10).predict(table[cut:])
        nested = [fold.accuracy for fold in cross_validate(name, table, labels, repeats=1, search_iterations=10)]
        spread = f"{np.mean(nested):.3f} ± {np.std(nested, ddof=1):.3f}"
        rows.append(
            {
                "Model": name,
                **with_intervals(labels[cut:], predicted, RESAMPLES),
                "Paper accuracy": paper_held_out,
                "Nested 5 × 5 accuracy": spread,
                "Paper nested": paper_nested,
            }
        )
    report.table("Tuned and fitted on the development cases, and tested on the other training cases", rows)


def _llm_labels_section(
    report: HtmlPage,
    agent: llm.Agent,
    site: Site,
    cases: list[LabelledCase],
    expert: dict[str, Measurements],
    say: Callable[[str], None],
) -> Headline:
    report.heading(f"The LLM: {agent.model}, on {len(cases)} cases")
    truth, rows, headline = class_numbers([case.group for case in cases]), [], {}
    for strategy, temperature in product(Strategy, TEMPERATURES):
        say(f"Asking the LLM: prompt {strategy} at temperature {temperature}")
        asked, votes = replace(agent, strategy=strategy, label_temperature=temperature), []
        for case in cases:
            asked.send(exchanges := llm.label_exchanges(asked, site.protocol, expert[case.name]))
            votes.append([llm.parse_label(exchange.reply) for exchange in exchanges])
        ratings = np.array([class_numbers(three) for three in votes])
        # An unparsable reply is a rating of its own. Kappa is undefined when every rating is the same.
        kappa = f"{fleiss_kappa(aggregate_raters(ratings)[0]):.3f}" if len(np.unique(ratings)) > 1 else "undefined"
        failures = f"{100 * np.mean([vote is None for three in votes for vote in three]):.1f}%"
        figures = with_intervals(truth, class_numbers([llm.majority(three) for three in votes]), RESAMPLES)
        paper = published.V3_STABILITY[temperature] if strategy is Strategy.V3 else ("", "")
        rows.append(
            {
                "Prompt": strategy,
                "T": temperature,
                **figures,
                "Paper accuracy": published.PROMPT_ACCURACY[strategy],
                "Fleiss' kappa": kappa,
                "Paper kappa": paper[0],
                "Failures": failures,
                "Paper failures, %": paper[1],
            }
        )
        headline[f"LLM accuracy, {strategy} at T = {temperature}"] = (
            f"{figures['Accuracy']}, with {failures} of calls failing"
        )
    report.table("The majority of three calls, on the experts' masks", rows)
    return dict(headline)


def _llm_narrative_section(report: HtmlPage, agent: llm.Agent, results: list[CineReport]) -> Headline:
    written, asked = [], 0
    for result in results:
        agent.send(exchanges := llm.narrative_exchanges(agent, result))
        asked += len(exchanges)
        written += [(exchange.reply, result) for exchange in exchanges if exchange.reply]
    counts = {
        "Asked for": asked,
        "Written": len(written),
        "Every number right": sum(not any(check_numbers(text, result)) for text, result in written),
        "No word against a value": sum(
            not any(check_words(text.replace(conclusion(result), ""), result)) for text, result in written
        ),
        "Pass the whole audit": sum(not audit(text, result) for text, result in written),
    }
    report.table("Narratives. The paper found every number right, and over 97.5% safe.", [counts])
    return {"LLM narratives that pass the audit": f"{counts['Pass the whole audit']} of {asked}"}
