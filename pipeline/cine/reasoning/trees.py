"""The classifier's scores for one patient, and each feature's share in them."""

from math import comb

import numpy as np

from pipeline.formats.catboost_model import Trees
from pipeline.imaging.arrays import Values


def scores(trees: Trees, row: Values) -> Values:
    leaves = _answers(trees, row) @ 2 ** np.arange(trees.features.shape[1])
    return np.asarray(trees.values[np.arange(len(leaves)), leaves].sum(axis=0))


def shap_values(trees: Trees, row: Values) -> tuple[Values, Values]:
    """By feature and class, and the baseline that they add to. The trees are shallow, so every subset is tried."""
    expected = _expected_scores(trees, row)
    depth, features, gains = trees.features.shape[1], [], []
    for level in range(depth):
        for subset in (subset for subset in range(2**depth) if not subset >> level & 1):
            gain = expected[:, subset | 1 << level] - expected[:, subset]
            features.append(trees.features[:, level])
            gains.append(gain / (depth * comb(depth - 1, subset.bit_count())))
    shares = [np.bincount(np.concatenate(features), own, len(row)) for own in np.concatenate(gains).T]
    return np.column_stack(shares), expected[:, 0].sum(axis=0)


def _answers(trees: Trees, row: Values) -> np.ndarray:
    """A missing value is above no border."""
    return np.asarray(row.astype(np.float32)[trees.features] > trees.borders)


def _expected_scores(trees: Trees, row: Values) -> Values:
    """By tree, subset of its levels as bits, and class: the mean score if only those levels' features are known."""
    count, depth = trees.features.shape
    leaves, answers = np.arange(2**depth), _answers(trees, row)
    # A feature that a tree asks about twice is known at both levels or at neither, and the first stands for both.
    first_asked = (trees.features[:, :, None] == trees.features[:, None]).argmax(axis=2)
    reach = np.ones((count, len(leaves), len(leaves)))
    for level in range(depth):
        # The highest bit is the root. Where a feature is unknown, a row goes each way as often as training rows did.
        branch, parent = (
            trees.weights.reshape(count, -1, 2**n).sum(axis=2)[:, leaves >> n] for n in (level, level + 1)
        )
        as_in_training = np.divide(branch, parent, out=np.zeros_like(branch), where=parent > 0)
        as_answered = (leaves >> level & 1) == answers[:, level, None]
        is_known = leaves >> first_asked[:, level, None] & 1
        reach *= np.where(is_known[:, :, None], as_answered[:, None], as_in_training[:, None])
    return np.asarray(reach @ trees.values)
