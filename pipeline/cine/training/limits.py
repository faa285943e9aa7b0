"""Fits the limits of quality control to the training hearts."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from pipeline.cine.labelled.case import LabelledCase
from pipeline.cine.manifest import QualitySpec
from pipeline.cine.quality import coverage, signals
from pipeline.cine.quality.pools import pool_signals
from pipeline.cine.segmented import Segmented
from pipeline.imaging.contours import Contours, Phase
from pipeline.imaging.series import ImageSeries
from pipeline.logistic import Logistic

# Each check then flags one good heart in a hundred.
PERCENTILE = 99
# A cut base gives a wrong EF that nothing else shows, so it is reported whenever it is likelier than not.
BASE_CUT_PROBABILITY = 0.5
BASE_CUT_MM = 20
# Experts leave next to none of these, so a percentile is too strict. Below these floors the numbers hardly change.
FLOORS = {"open_ring": 0.1, "islands": 0.03, "lv_in_blood": 0.2, "rv_in_blood": 0.2, "apex_undrawn": 0.4}
# Hearts that are only a little beyond the percentile of these keep their numbers, so the limit lies further out.
OFTEN_HARMLESS = ("uneven_cavity", "low_contrast")

SegmentedCases = Sequence[tuple[LabelledCase, Segmented]]


def fit_limits(segmented: SegmentedCases, held_out: SegmentedCases) -> QualitySpec:
    """Networks agree too well on hearts that they have learnt, so disagreement is taken from `held_out` alone."""
    experts = [(case.cine, Contours(case.cine.geometry, case.masks)) for case, _ in segmented]
    ours = [(case.cine, found.contours) for case, found in segmented]
    hearts = [(cine, masks) for cine, masks in (*experts, *ours) if masks.lv_slices(Phase.ED)]
    base, whole_scores = _fit_base_model(hearts)
    seen = defaultdict(list)
    for cine, masks in hearts:
        found = signals.mask_signals(masks) | signals.image_signals(cine, masks)
        found["apex_short"] = coverage.coverage_signals(cine, Segmented(masks), base)["apex_short"]
        for name, signal in found.items():
            seen[name].append(signal.value)
        from_tip = coverage.from_first_lv(masks, coverage.slices_from_base(masks)[::-1])
        seen["apex_undrawn"].append(coverage.width_of_first(masks, from_tip))
    # The networks leave specks in the blood even of hearts that they have learnt, and those are true alarms.
    for cine, masks in experts:
        for name, signal in pool_signals(cine, masks).items():
            seen[name].append(signal.value)
    seen["base_undrawn"] = whole_scores
    limits = {name: float(np.percentile(values, PERCENTILE)) for name, values in seen.items()}
    limits |= {name: max(limits[name], _far_tail(seen[name])) for name in OFTEN_HARMLESS}
    limits["apex_left_out"] = limits["apex_short"]
    limits["base_cut"] = limits["base_left_out"] = BASE_CUT_PROBABILITY
    return QualitySpec(limits=_floored(limits) | limits_of_disagreement(held_out), base=base)


def limits_of_disagreement(held_out: SegmentedCases) -> dict[str, float]:
    seen = defaultdict(list)
    for _, drawn in held_out:
        for name, signal in signals.network_signals(drawn).items():
            seen[name].append(signal.value)
    return _floored({name: _far_tail(values) for name, values in seen.items()})


def _floored(limits: dict[str, float]) -> dict[str, float]:
    return {name: round(max(limit, FLOORS.get(name, 0)), 4) for name, limit in limits.items()}


def _far_tail(values: list[float]) -> float:
    """Tukey's far-out fence. The few held-out hearts include real failures, which would inflate a percentile."""
    lower, upper = np.percentile(values, [25, 75])
    return float(upper + 3 * (upper - lower))


def _fit_base_model(hearts: list[tuple[ImageSeries, Contours]]) -> tuple[Logistic, list[float]]:
    """Learns to tell whole hearts from the same with their base cut off. Also gives its scores for the whole ones."""
    whole, cut = [], []
    for cine, masks in hearts:
        slices = coverage.from_first_lv(masks, coverage.slices_from_base(masks))
        whole.append(coverage.base_features(cine, masks, slices))
        lost = max(round(BASE_CUT_MM / masks.geometry.slice_spacing_mm), 1)
        if len(masks.lv_slices(Phase.ED)) - lost >= 3:
            cut.append(coverage.base_features(cine, masks, slices[lost:]))
    answers = [False] * len(whole) + [True] * len(cut)
    model = _logistic([*whole, *cut], answers, LogisticRegression(C=3, class_weight="balanced"))
    return model, [model.probability(features) for features in whole]


def _logistic(rows: list[dict[str, float]], answers: list[bool], model: LogisticRegression) -> Logistic:
    model.set_params(max_iter=1000).fit([list(row.values()) for row in rows], answers)
    weights = {name: round(float(weight), 4) for name, weight in zip(rows[0], model.coef_[0], strict=True)}
    return Logistic(weights=weights, intercept=round(float(model.intercept_[0]), 4))
