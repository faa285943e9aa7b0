"""Fits and calibrates the pattern classifier."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from catboost import CatBoostClassifier
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.model_selection import StratifiedGroupKFold

from pipeline.cine.labelled.case import LabelledCase
from pipeline.cine.manifest import ClassifierSpec
from pipeline.cine.measurement.catalogue import PAPER_FEATURES
from pipeline.cine.measurement.measure import Measurements, measure, without_body_size
from pipeline.cine.quality.physiology import broken_physiology
from pipeline.cine.reasoning import trees
from pipeline.cine.reasoning.classifier import feature_table
from pipeline.errors import UserError
from pipeline.formats.catboost_model import trees_of
from pipeline.imaging.contours import Contours, Phase, Structure
from pipeline.imaging.geometry import Geometry

SEED = 42
FOLDS = 5
MIN_PROBABILITY = 0.6
REGIONAL_FEATURES = (
    "wall_max_mm",
    "wall_mean_mm",
    "wall_variance_mm2",
    "wall_es_max_mm",
    "wall_es_mean_mm",
    "wall_es_unevenness_pct",
    "thickening_pct",
    "thickening_best_pct",
    "thickening_worst_pct",
    "thickening_spread_mm",
)
FEATURES = (*PAPER_FEATURES, *REGIONAL_FEATURES, "lv_edv_ml_m2", "rv_edv_ml_m2", "lv_mass_g_m2", "ef_difference_pct")


@dataclass(frozen=True)
class Example:
    patient: str
    label: str
    measurements: Measurements
    # Measured from the networks' masks, as in service, and not from the experts' or a variation of them.
    as_served: bool


def examples_for(case: LabelledCase, predicted: Contours, random: np.random.Generator) -> Iterator[Example]:
    expert = Contours(case.cine.geometry, case.masks)
    for masks in (predicted, expert, *(_varied(source, random) for source in (predicted, expert) * 3)):
        if not masks.lv_slices(Phase.ED):
            continue
        measurements = measure(case.cine, masks, case.body)
        if not any(broken_physiology(measurements)):
            # Height and weight are often absent in service, so the classifier learns each heart both ways.
            for version in (measurements, without_body_size(measurements)):
                yield Example(case.fingerprint, str(case.group), version, masks is predicted)


def _varied(masks: Contours, random: np.random.Generator) -> Contours:
    """Another reader's choice of basal slice, for a heart a little larger or smaller."""
    labels = masks.labels.copy()
    for volume in labels:
        for members in ([Structure.RV], [Structure.LV, Structure.MYOCARDIUM]):
            inside = np.isin(volume, members)
            slices = np.flatnonzero(inside.any(axis=(1, 2)))
            if len(slices) > 4 and random.random() < 0.15:
                basal = slices[0 if masks.base_first else -1]
                volume[basal][inside[basal]] = 0
    scale = random.uniform(0.94, 1.06)
    rows, columns = (size * scale for size in masks.geometry.pixel_mm)
    return replace(masks, labels=labels, geometry=Geometry((rows, columns), masks.geometry.slice_positions_mm))


def new_model() -> CatBoostClassifier:
    # Shallow trees that each see few features spread the evidence, which steadies a model of 100 patients.
    return CatBoostClassifier(
        iterations=400,
        depth=4,
        learning_rate=0.05,
        rsm=0.2,
        random_strength=10,
        border_count=64,
        random_seed=SEED,
        verbose=False,
        allow_writing_files=False,
    )


def fit_classifier(examples: Sequence[Example], path: Path) -> tuple[ClassifierSpec, float]:
    """Also gives the cross-validated accuracy. The temperature is fitted to the same out-of-fold scores."""
    table = feature_table([example.measurements for example in examples], FEATURES)
    classes, labels = np.unique([example.label for example in examples], return_inverse=True)
    served = np.array([example.as_served for example in examples])
    scores = np.zeros((len(examples), len(classes)))
    folds = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=SEED)
    for inside, outside in folds.split(table, labels, [example.patient for example in examples]):
        model = new_model().fit(table[inside], classes[labels[inside]])
        scores[outside] = model.predict(table[outside], prediction_type="RawFormulaVal")

    def log_loss(temperature: float) -> float:
        return float(-log_softmax(scores / temperature, axis=1)[np.arange(len(labels)), labels].mean())

    temperature = minimize_scalar(log_loss, bounds=(0.25, 8), method="bounded").x
    final = new_model().fit(table, classes[labels])
    final.save_model(str(path), format="json")
    # CatBoost indents its export to twice the size, and adds the log of its own build.
    export = json.loads(path.read_bytes())
    export["model_info"].pop("catboost_version_info", None)
    path.write_text(json.dumps(export, separators=(",", ":")))
    served_trees = trees_of(export)
    if not np.allclose([trees.scores(served_trees, row) for row in table], final.predict(table, "RawFormulaVal")):
        raise UserError("This version of CatBoost writes a model that cinenode would misread. Install version 1.2.")
    spec = ClassifierSpec(features=list(FEATURES), temperature=round(temperature, 3), min_probability=MIN_PROBABILITY)
    return spec, float((scores.argmax(axis=1) == labels)[served].mean())
