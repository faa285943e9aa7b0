"""The paper's three ways to combine the networks (its 2.5), and what to do where they doubt the RV."""

from collections.abc import Mapping

import numpy as np

from pipeline.cine.manifest import Fusion
from pipeline.cine.segmentation.preprocessing import best_labels
from pipeline.imaging.arrays import Floats
from pipeline.imaging.contours import Structure

CLASS_AXIS = -3
# A weight moves the edge of a sure RV a little. One that it makes this much larger was in doubt.
DOUBTFUL_GROWTH = 1.15


def fuse(probabilities: Mapping[str, Floats], weights: Mapping[str, float], rule: Fusion) -> Floats:
    """A score for each class, whose largest is the label."""
    total = np.zeros_like(next(iter(probabilities.values())))
    for name, scores in probabilities.items():
        if rule is Fusion.WEIGHTED_MAJORITY:
            classes = np.arange(scores.shape[CLASS_AXIS])[:, None, None]
            scores = (scores.argmax(axis=CLASS_AXIS, keepdims=True) == classes).astype(np.float32)
        total += scores * np.float32(1 / len(probabilities) if rule is Fusion.SOFT_VOTING else weights[name])
    return total


def with_whole_rv(scores: Floats, weight: float) -> Floats:
    """Multiplies the RV's score on the slices where it is in doubt, which would else get a speck or a part of it."""
    weighted = scores.copy()
    weighted[..., Structure.RV, :, :] *= weight
    plain, grown = (np.count_nonzero(best_labels(each) == Structure.RV, axis=(-2, -1)) for each in (scores, weighted))
    return np.where((grown > DOUBTFUL_GROWTH * plain)[..., None, None, None], weighted, scores)


def weight_grid(members: list[str]) -> list[dict[str, float]]:
    """U-Net and Attention U-Net take 0.20 to 0.85 in steps of 0.05, and Residual U-Net takes the rest."""
    plain, residual, attention = members
    steps = range(4, 18)
    return [
        {plain: first / 20, residual: (20 - first - second) / 20, attention: second / 20}
        for first in steps
        for second in steps
        if first + second <= 20
    ]
