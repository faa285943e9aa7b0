"""Names the closest of five patterns, with this patient's evidence, or declines to."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from pipeline.cine.manifest import ClassifierSpec
from pipeline.cine.measurement.catalogue import CATALOGUE
from pipeline.cine.measurement.measure import Measurements
from pipeline.cine.patterns import Pattern, misfit
from pipeline.cine.reasoning.trees import scores, shap_values
from pipeline.cine.result import Diagnosis, Evidence
from pipeline.formats.catboost_model import Export, trees_of
from pipeline.imaging.arrays import Values

EVIDENCE_COUNT = 4


def feature_table(rows: Sequence[Measurements], features: Sequence[str]) -> Values:
    return np.array([[row.get(key, np.nan) for key in features] for row in rows])


class Classifier:
    def __init__(self, spec: ClassifierSpec, export: Export) -> None:
        self.spec = spec
        self.trees = trees_of(export)
        self.classes = [Pattern(name) for name in self.trees.classes]

    def attributions(self, rows: Sequence[Measurements]) -> tuple[Values, Values]:
        """SHAP values by patient, feature and class, and the baselines that they add to, by patient and class."""
        explained = [shap_values(self.trees, row) for row in feature_table(rows, self.spec.features)]
        return np.array([shares for shares, _ in explained]), np.array([baseline for _, baseline in explained])

    def diagnose(self, measurements: Measurements) -> Diagnosis:
        (row,) = feature_table([measurements], self.spec.features)
        probabilities = softmax(scores(self.trees, row) / self.spec.temperature)
        best = int(probabilities.argmax())
        closest = self.classes[best]
        doubt = misfit(closest, measurements)
        if doubt is None and probabilities[best] < self.spec.min_probability:
            doubt = "No pattern is clearly closer than the others."
        # A missing feature gets an attribution too, but what was not measured is no evidence.
        attributions, _ = self.attributions([measurements])
        support = sorted(zip(attributions[0, :, best], self.spec.features, strict=True), reverse=True)
        evidence = [
            _evidence(key, measurements[key], shap) for shap, key in support if shap > 0 and key in measurements
        ]
        return Diagnosis(
            label=Pattern.INDETERMINATE if doubt else closest,
            most_probable=closest,
            doubt=doubt,
            probabilities={name: round(float(p), 4) for name, p in zip(self.classes, probabilities, strict=True)},
            evidence=evidence[:EVIDENCE_COUNT],
        )


def _evidence(key: str, value: float, shap: float) -> Evidence:
    definition = CATALOGUE[key]
    return Evidence(
        key=key, value=value, shap=round(float(shap), 3), text=f"{definition.short} {definition.text(value)}"
    )
