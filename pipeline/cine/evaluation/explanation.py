"""The report's SHAP plots: which measurements the bundle's classifier leans on."""

import matplotlib.pyplot as plt
import numpy as np
import shap

from pipeline.cine.evaluation.cases import SERVED, Scored
from pipeline.cine.measurement.catalogue import CATALOGUE
from pipeline.cine.reasoning.classifier import Classifier, feature_table
from pipeline.evaluation.html import HtmlPage

FEATURES_SHOWN = 12


def explain(classifier: Classifier, cohort: list[Scored]) -> shap.Explanation:
    """By patient, feature and class.

    The values are those that serve. shap's TreeExplainer crashes on CatBoost's models of several classes (shap 4131).
    """
    rows = [outcome.measurements[SERVED] for outcome in cohort]
    values, baselines = classifier.attributions(rows)
    return shap.Explanation(
        values,
        base_values=baselines,
        data=feature_table(rows, classifier.spec.features),
        feature_names=[CATALOGUE[key].short for key in classifier.spec.features],
    )


def shap_section(report: HtmlPage, classifier: Classifier, cohort: list[Scored]) -> None:
    if not cohort:
        return
    report.heading("SHAP")
    report.text("The paper's leading features: LVEF, then MYES/RVES, LVESV, MYES − RVES, LVES/RVES and MYES/LVES.")
    explanation = explain(classifier, cohort)
    by_class = {pattern.value: explanation[:, :, place] for place, pattern in enumerate(classifier.classes)}
    # shap draws through pyplot, whose figures live until they are closed.
    figure, axes = plt.subplots(figsize=(11, 4.5), layout="constrained")
    overall = shap.Explanation(np.abs(explanation.values).mean(axis=2), feature_names=explanation.feature_names)
    shap.plots.bar(overall, max_display=FEATURES_SHOWN, ax=axes, show=False)
    report.figure(figure, "All classes: the mean absolute SHAP value of each feature")
    plt.close(figure)
    for name, of_class in by_class.items():
        figure, axes = plt.subplots(figsize=(11, 4.5), layout="constrained")
        shap.plots.beeswarm(of_class, max_display=FEATURES_SHOWN, ax=axes, plot_size=None, show=False)
        report.figure(figure, f"{name}: each dot is a patient, and to the right its value speaks for this class")
        plt.close(figure)
