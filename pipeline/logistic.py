"""A logistic model small enough to live in a manifest."""

import math
from collections.abc import Mapping

from pipeline.bundles import ManifestPart


class Logistic(ManifestPart):
    weights: dict[str, float]
    intercept: float

    def probability(self, features: Mapping[str, float]) -> float:
        odds = self.intercept + sum(weight * features[name] for name, weight in self.weights.items())
        return (1 + math.tanh(odds / 2)) / 2
