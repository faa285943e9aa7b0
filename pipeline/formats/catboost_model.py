"""Reads the trees that CatBoost has trained. With what it pulls in, CatBoost itself would be a third of an install."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

# What `save_model(path, format="json")` writes.
Export = dict[str, Any]


@dataclass(frozen=True)
class Trees:
    """Each level of a tree asks one question: is this feature above this border? The answers are a leaf's bits."""

    classes: list[str]
    # By tree and level. A shallower tree is filled up with questions whose answer is always no.
    features: NDArray[np.intp]
    borders: NDArray[np.float32]
    # By tree and leaf: how many training rows ended there, and what it adds to each class's score.
    weights: NDArray[np.float64]
    values: NDArray[np.float64]


def trees_of(export: Export) -> Trees:
    """Of a classifier with several classes and numeric features, and with CatBoost's default of no scale or bias."""
    classes, grown = export["model_info"]["class_params"]["class_names"], export["oblivious_trees"]
    count, depth = len(grown), max(len(tree["splits"] or ()) for tree in grown)
    trees = Trees(
        classes,
        features=np.zeros((count, depth), np.intp),
        borders=np.full((count, depth), np.inf, np.float32),
        weights=np.zeros((count, 2**depth)),
        values=np.zeros((count, 2**depth, len(classes))),
    )
    for index, tree in enumerate(grown):
        for level, split in enumerate(tree["splits"] or ()):
            trees.features[index, level], trees.borders[index, level] = split["float_feature_index"], split["border"]
        leaves = len(tree["leaf_weights"])
        trees.weights[index, :leaves] = tree["leaf_weights"]
        trees.values[index, :leaves] = np.reshape(tree["leaf_values"], (leaves, len(classes)))
    return trees
