"""The report's sections on classification."""

from collections.abc import Callable

import numpy as np

from pipeline.cine import published
from pipeline.cine.evaluation.cases import EXPERT, SERVED, Scored
from pipeline.cine.evaluation.classifiers import (
    FOLDS,
    MODELS,
    Scores,
    class_numbers,
    cross_validate,
    fitted,
    with_intervals,
)
from pipeline.cine.evaluation.segmentation import Headline
from pipeline.cine.measurement.catalogue import PAPER_FEATURES
from pipeline.cine.measurement.measure import without_body_size
from pipeline.cine.patterns import CLASSES, Pattern
from pipeline.cine.reasoning.classifier import Classifier, feature_table
from pipeline.evaluation import statistics
from pipeline.evaluation.html import HtmlPage, draw_confusion, panels
from pipeline.imaging.arrays import Values

NAMES = [*CLASSES, "none"]
RESAMPLES = 5000


def served_section(report: HtmlPage, classifier: Classifier, tested: list[Scored]) -> Headline:
    """A case that gets no probabilities counts as wrong."""
    report.heading("The bundle's classifier, on the test cases")
    truth = class_numbers([outcome.group for outcome in tested])
    given = [outcome.findings.diagnosis if outcome.findings else None for outcome in tested]
    sizeless = [
        classifier.diagnose(without_body_size(o.measurements[SERVED])) if d else None
        for o, d in zip(tested, given, strict=True)
    ]
    unchecked = [
        classifier.diagnose(outcome.measurements[SERVED]).most_probable if outcome.findings else None
        for outcome in tested
    ]
    answers = {
        "Most probable label": class_numbers([each.most_probable if each else None for each in given]),
        "The same, without height and weight": class_numbers(
            [each.most_probable if each else None for each in sizeless]
        ),
        "The same, if QC withheld none": class_numbers(unchecked),
        "Reported label": class_numbers([each.label if each else None for each in given]),
    }
    report.table(
        "With 95% bootstrap intervals",
        [{"Answer": name, **with_intervals(truth, a, RESAMPLES)} for name, a in answers.items()],
    )
    report.text("The paper's four best classifiers got 41 to 43 of ACDC's 50 test cases.")
    figure, axes = panels(len(answers), 2, 3.6)
    for panel, (name, predicted) in zip(axes, answers.items(), strict=True):
        draw_confusion(panel, name, Scores.of(truth, predicted).confusion, NAMES)
    report.figure(figure, "Confusion matrices; 'none' is indeterminate or withheld")

    chances = np.array(
        [
            (each.probabilities[each.most_probable], each.most_probable == o.group)
            for o, each in zip(tested, given, strict=True)
            if each
        ]
    )
    bands = [
        (low, high, chances[(chances[:, 0] > low) & (chances[:, 0] <= high)])
        for low, high in ((0, 0.6), (0.6, 0.9), (0.9, 1))
        if len(chances)
    ]
    calibration = [
        {
            "Stated probability": f"{low} to {high}",
            "Cases": len(inside),
            "Mean stated": f"{inside[:, 0].mean():.2f}",
            "Share right": f"{inside[:, 1].mean():.2f}",
        }
        for low, high, inside in bands
        if len(inside)
    ]
    report.table("Calibration", calibration)
    headline: Headline = {name: f"{(truth == predicted).sum()} of {len(truth)}" for name, predicted in answers.items()}
    unsure = sum(each is not None and each.label is Pattern.INDETERMINATE for each in given)
    return headline | {"Indeterminate": unsure, "Withheld by QC": given.count(None)}


def _table(cohort: list[Scored], source: str) -> Values:
    return feature_table([outcome.measurements[source] for outcome in cohort], PAPER_FEATURES)


def _spread(values: list[float]) -> str:
    return f"{100 * np.mean(values):.1f} ± {100 * np.std(values, ddof=1):.1f}"


def nested_section(
    report: HtmlPage, cohort: list[Scored], repeats: int, iterations: int, say: Callable[[str], None]
) -> Headline:
    report.heading("The paper's nine classifiers, on its 31 features")
    report.text(
        f"{len(cohort)} cases; {repeats} × {FOLDS} outer folds; up to {iterations} settings per inner {FOLDS}-fold "
        "cross-validation. As in the paper, this includes the networks' own training cases."
    )
    table, labels = _table(cohort, SERVED), class_numbers([outcome.group for outcome in cohort])
    figure, axes = panels(len(MODELS), 5, 2.7)
    rows, per_class, headline = [], [], {}
    for panel, name in zip(axes, MODELS, strict=True):
        say(f"Nested cross-validation: {name}")
        baseline, tuned = (cross_validate(name, table, labels, repeats, tries) for tries in (0, iterations))
        rows.append(
            {
                "Model": name,
                "Baseline F1": _spread([fold.f1.mean() for fold in baseline]),
                "Tuned F1": _spread([fold.f1.mean() for fold in tuned]),
                "Paper F1": published.NESTED_F1[name],
                "Accuracy": _spread([fold.accuracy for fold in tuned]),
                "Precision": _spread([fold.precision.mean() for fold in tuned]),
                "Recall": _spread([fold.recall.mean() for fold in tuned]),
                "AUC": f"{np.mean([fold.auc for fold in tuned]):.3f}",
            }
        )
        per_class.append(
            {"Model": name} | {c.value: _spread([fold.f1[n] for fold in tuned]) for n, c in enumerate(CLASSES)}
        )
        headline[f"Nested macro F1, {name}"] = str(rows[-1]["Tuned F1"])
        draw_confusion(panel, name, np.sum([fold.confusion for fold in tuned], axis=0)[:, :-1], NAMES)
    report.table("Macro averages in percent, as mean ± SD over the outer folds", rows)
    report.table("F1 by class", per_class)
    report.figure(figure, "Confusion matrices, summed over the outer folds")
    return dict(headline)


def cross_source_section(report: HtmlPage, cohort: list[Scored], sources: list[str], repeats: int) -> None:
    labels = class_numbers([outcome.group for outcome in cohort])
    rows = {source: {"Source": source} for source in sources}
    tests = []
    for place, name in enumerate(published.TOP_FOUR):
        f1 = {
            s: np.array([fold.f1.mean() for fold in cross_validate(name, _table(cohort, s), labels, repeats, 0)])
            for s in sources
        }
        for source in sources:
            rows[source] |= {
                name: _spread(list(f1[source])),
                f"Paper {name}": str(published.CROSS_SOURCE_F1.get(source, [""] * 4)[place]),
            }
        for anchor in (SERVED, EXPERT):
            others = [source for source in sources if source != anchor]
            p_values = statistics.holm(
                [statistics.corrected_t_test_p(f1[anchor] - f1[other], FOLDS) for other in others]
            )
            tests.append(
                {"Model": name, "Compared with": anchor}
                | {other: f"{p:.2f}" for other, p in zip(others, p_values, strict=True)}
            )
    report.table(
        f"Macro F1 by source of masks, on the {len(cohort)} cases that are physiological in every source",
        list(rows.values()),
    )
    report.table("p values of the corrected resampled t-test, with Holm's correction in each row", tests)


def hold_out_section(report: HtmlPage, trained: list[Scored], tested: list[Scored], iterations: int) -> None:
    labels, truth = (class_numbers([outcome.group for outcome in part]) for part in (trained, tested))
    rows = []
    for name in published.TOP_FOUR:
        for source in (SERVED, EXPERT):
            for settings, tries in (("baseline", 0), ("tuned", iterations)):
                predicted = fitted(name, _table(trained, source), labels, tries).predict(_table(tested, source))
                right = f"{(predicted == truth).sum()} of {len(truth)}"
                rows.append(
                    {
                        "Model": name,
                        "Masks": source,
                        "Settings": settings,
                        "Right": right,
                        **with_intervals(truth, predicted, RESAMPLES),
                    }
                )
    report.table(
        "Hold-out test: fitted on the training cases alone. The paper got 41 to 43 of 50 from its own masks.", rows
    )
