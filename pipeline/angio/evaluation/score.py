"""The ARCADE challenge's scores, for regions of any kind: exact polygons in a report, and masks while tuning."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from pipeline.angio.preprocessing import Mask

Region = TypeVar("Region")


def mask_f1(first: Mask, second: Mask) -> float:
    both, one, other = (int(np.count_nonzero(mask)) for mask in (first & second, first, second))
    return 2 * both / max(one + other, 1)


def class_f1s(
    truth: Mapping[int, Region], predicted: Mapping[int, Region], f1: Callable[[Region, Region], float]
) -> dict[int, float]:
    return {name: f1(region, predicted[name]) if name in predicted else 0.0 for name, region in truth.items()}


def segment_score(f1s: Mapping[int, float], predicted: Mapping[int, object]) -> float:
    """One predicted class that the truth lacks makes the image score 0."""
    return float(np.mean(list(f1s.values()))) if f1s and predicted.keys() <= f1s.keys() else 0.0


def overlaps(truth: Sequence[Region], predicted: Sequence[Region], f1: Callable[[Region, Region], float]) -> np.ndarray:
    """By prediction, then true lesion."""
    return np.array([[f1(mark, lesion) for lesion in truth] for mark in predicted]).reshape(len(predicted), len(truth))


def stenosis_score(f1s: np.ndarray) -> float:
    return float(f1s.max(axis=1, initial=0).sum() / max(*f1s.shape, 1))


# A mark has found a lesion when their F1 reaches this.
FOUND_F1 = 0.25


def detection(images: Sequence[np.ndarray]) -> tuple[float, float]:
    """The share of lesions found, and the false marks per image."""
    found = np.concatenate([f1s.max(axis=0, initial=0) >= FOUND_F1 for f1s in images])
    false_marks = [np.count_nonzero(f1s.max(axis=1, initial=0) < FOUND_F1) for f1s in images]
    return float(found.mean()), float(np.mean(false_marks))
