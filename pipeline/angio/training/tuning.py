"""Chooses the ensemble and its post-processing on the held-out images."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations, product

import numpy as np
from scipy import ndimage
from sklearn.linear_model import LogisticRegression

from pipeline.angio.ensemble import fuse
from pipeline.angio.evaluation.score import class_f1s, detection, mask_f1, overlaps, segment_score, stenosis_score
from pipeline.angio.lesions import find_blobs, keep_marks
from pipeline.angio.manifest import LesionSpec, TreeSpec
from pipeline.angio.preprocessing import Image, Mask
from pipeline.angio.segments import SEGMENTS, STENOSIS
from pipeline.angio.training.examples import Example
from pipeline.angio.tree import Piece, choose_tree, find_pieces, raw_labels
from pipeline.logistic import Logistic

Opinions = Mapping[str, Sequence[Image]]
CAUTIONS = (0.75, 1.0, 1.5, 2.0)
# LesionSpec's outline_share, min_pixels and further_peak.
LESION_GRID = ((0.5, 0.55, 0.6, 0.65, 0.7), (50, 150, 300), (0.5, 0.55, 0.6, 0.65, 0.7, 0.8))
# A smaller ensemble must win by this much, or its lead is taken for chance.
MARGIN = 0.01


def prevalence(training: Sequence[Example]) -> dict[int, float]:
    named = [example for example in training if not example.shows_lesions]
    counts = Counter(label for example in named for label in example.sizes)
    return {category: round(counts[category] / len(named), 3) for category in SEGMENTS}


def fused(opinions: Opinions, weights: Mapping[str, float], index: int) -> Image:
    return fuse({name: opinions[name][index].astype(np.float32) for name in weights}, weights)


def _score(example: Example, predicted: Mapping[int, Mask]) -> float:
    truth = {label: example.labels == label for label in example.sizes}
    return segment_score(class_f1s(truth, predicted, mask_f1), predicted)


def raw_score(opinions: Opinions, weights: Mapping[str, float], examples: Sequence[Example]) -> float:
    """The challenge's score for segments, with no post-processing."""
    labels = (raw_labels(fused(opinions, weights, index)) for index in range(len(examples)))
    masks = (
        {int(label): each == label for label in np.flatnonzero(np.bincount(each.ravel())) if label} for each in labels
    )
    return float(np.mean([_score(example, predicted) for example, predicted in zip(examples, masks, strict=True)]))


def fit_tree(
    opinions: Opinions, weights: Mapping[str, float], examples: Sequence[Example], common: dict[int, float]
) -> tuple[TreeSpec, dict[str, float]]:
    """Also gives the score after the paper's post-processing, and after ours."""
    pieces = [find_pieces(fused(opinions, weights, index)) for index in range(len(examples))]
    pairs = [(piece, example) for found, example in zip(pieces, examples, strict=True) for piece in found]
    presence = _fit_presence(
        [piece.features(common) for piece, _ in pairs], [piece.segment.category in each.sizes for piece, each in pairs]
    )

    def score(trees: Sequence[Sequence[Piece]]) -> float:
        masks = ({piece.segment.category: piece.mask for piece in tree} for tree in trees)
        return round(float(np.mean([_score(e, predicted) for e, predicted in zip(examples, masks, strict=True)])), 4)

    specs = [
        TreeSpec(members=dict(weights), prevalence=common, presence=presence, caution=caution) for caution in CAUTIONS
    ]
    scores = [score([choose_tree(found, spec) for found in pieces]) for spec in specs]
    return specs[int(np.argmax(scores))], {"Morphology and size": score(pieces), "Possible tree": max(scores)}


def _fit_presence(features: list[dict[str, float]], present: list[bool]) -> Logistic:
    if len(set(present)) < 2:
        return Logistic(weights={"confidence": 1.0}, intercept=0.0)
    model = LogisticRegression().fit([list(row.values()) for row in features], present)
    weights = dict(zip(features[0], model.coef_[0].round(4).tolist(), strict=True))
    return Logistic(weights=weights, intercept=round(float(model.intercept_[0]), 4))


def search_members(
    members: Sequence[str], score: Callable[[dict[str, float]], float]
) -> tuple[dict[str, float], dict[str, float]]:
    """Tries every set of members, each weighted by its own score. Gives the best weights, and every set's score."""
    alone = {name: score({name: 1.0}) for name in members}

    def weighted(names: Sequence[str]) -> dict[str, float]:
        return {name: round((alone[name] + 1e-3) / sum(alone[n] + 1e-3 for n in names), 4) for name in names}

    sets = [names for size in range(1, len(members) + 1) for names in combinations(members, size)]
    scores = {names: score(weighted(names)) if names[1:] else alone[names[0]] for names in sets}
    best = max(sets, key=lambda names: scores[names] + MARGIN * len(names))
    return weighted(best), {" + ".join(names): value for names, value in scores.items()}


def fit_lesions(
    opinions: Opinions, weights: Mapping[str, float], examples: Sequence[Example]
) -> tuple[LesionSpec, float, tuple[float, float]]:
    """The best settings by the challenge's score, that score, and the sensitivity and false marks with them."""
    specs = [
        LesionSpec(members=dict(weights), outline_share=share, min_pixels=pixels, further_peak=peak)
        for share, pixels, peak in product(*LESION_GRID)
    ]
    tried: list[list[np.ndarray]] = [[] for _ in specs]
    for index, example in enumerate(examples):
        plane = fuse({name: opinions[name][index][STENOSIS].astype(np.float32) for name in weights}, weights)
        parts, count = ndimage.label(example.labels, np.ones((3, 3)))
        truth = [parts == part for part in range(1, count + 1)]
        blobs = {share: find_blobs(plane, share) for share in LESION_GRID[0]}
        f1s = {id(blob): overlaps(truth, [blob.mask], mask_f1) for found in blobs.values() for blob in found}
        for spec, images in zip(specs, tried, strict=True):
            kept = (f1s[id(blob)] for blob in keep_marks(blobs[spec.outline_share], spec))
            images.append(np.concatenate([np.empty((0, count)), *kept]))
    scores = np.array([np.mean([stenosis_score(f1s) for f1s in images]) for images in tried])
    # On a hundred images a lone peak is chance, so a setting is judged with its neighbours.
    best = int(ndimage.gaussian_filter(scores.reshape([len(axis) for axis in LESION_GRID]), 0.7).argmax())
    return specs[best], round(float(scores[best]), 4), detection(tried[best])
