"""Our reading of a CatBoost model, against CatBoost's own."""

import hashlib
import json
import shutil

import numpy as np
import pytest
from catboost import CatBoostClassifier, Pool

from pipeline.bundles import read_manifest
from pipeline.cine.manifest import BINARY_CLASSIFIER_FILE, CLASSIFIER_FILE, SHIPPED_BUNDLE, CineManifest
from pipeline.cine.measurement.catalogue import CATALOGUE
from pipeline.cine.models import load_standards
from pipeline.cine.reasoning.trees import scores, shap_values
from pipeline.cine.training.classifier import new_model
from pipeline.formats.catboost_model import trees_of
from pipeline.formats.cbm_upgrade import upgraded_cbm


def catboosts(path):
    return CatBoostClassifier().load_model(str(path), "json")


def of_few_features(path):
    """Its trees ask about a feature twice, have empty leaves, and differ in depth."""
    table = np.random.default_rng(1).integers(0, 3, (30, 3)).astype(float)
    table[:, 2], table[::7, 1] = 5, np.nan
    labels = np.array(["a", "b", "c"])[table[:, 0].astype(int) * (table[:, 1] > 0)]
    new_model().set_params(iterations=30, rsm=1, thread_count=1).fit(table, labels).save_model(str(path), "json")
    assert len(set(catboosts(path).get_tree_leaf_counts())) > 1
    return path


sources = pytest.mark.parametrize(
    "source", [lambda _: SHIPPED_BUNDLE / CLASSIFIER_FILE, of_few_features], ids=["shipped", "few"]
)


@sources
def test_the_scores_and_the_shap_values_are_catboosts(source, tmp_path):
    path, random = source(tmp_path / "model.json"), np.random.default_rng(0)
    trees, theirs = trees_of(json.loads(path.read_text())), catboosts(path)
    borders = [np.array(each or [0.0]) for each in theirs.get_borders().values()]
    # On a border, to either side of one, and missing.
    table = np.array([random.choice(each, 20) + random.choice([0, -0.01, 0.01, np.nan], 20) for each in borders]).T
    assert trees.classes == list(theirs.classes_)
    assert np.array([scores(trees, row) for row in table]) == pytest.approx(
        theirs.predict(table, "RawFormulaVal"), abs=1e-9
    )
    expected = theirs.get_feature_importance(Pool(table), type="ShapValues", thread_count=1).transpose(0, 2, 1)
    assert np.array([np.vstack(shap_values(trees, row)) for row in table]) == pytest.approx(expected, abs=1e-9)


@sources
def test_a_binary_model_is_upgraded_to_the_trees_of_its_export(source, tmp_path):
    model, path, binary = catboosts(source(tmp_path / "first.json")), tmp_path / "model.json", tmp_path / "model.cbm"
    model.save_model(str(binary))
    model.save_model(str(path), "json")
    upgraded, exported = trees_of(upgraded_cbm(binary.read_bytes())), trees_of(json.loads(path.read_text()))
    np.testing.assert_equal(vars(upgraded), vars(exported))


def test_a_bundle_with_a_binary_classifier_opens_untouched_with_the_same_diagnoses(tmp_path):
    bundle = shutil.copytree(SHIPPED_BUNDLE, tmp_path / "bundle", ignore=shutil.ignore_patterns(CLASSIFIER_FILE))
    catboosts(SHIPPED_BUNDLE / CLASSIFIER_FILE).save_model(str(binary := bundle / BINARY_CLASSIFIER_FILE))
    written = json.loads((bundle / "manifest.json").read_text())
    del written["checksums"][CLASSIFIER_FILE]
    written["checksums"][BINARY_CLASSIFIER_FILE] = hashlib.sha256(binary.read_bytes()).hexdigest()
    (bundle / "manifest.json").write_text(json.dumps(written))
    before = sorted(bundle.iterdir())
    old, shipped = load_standards(bundle).classifier, load_standards(None).classifier
    for row in np.random.default_rng(0).uniform(1, 150, (10, len(CATALOGUE))):
        heart = dict(zip(CATALOGUE, row, strict=True))
        assert old.diagnose(heart) == shipped.diagnose(heart)
    assert sorted(bundle.iterdir()) == before


def test_another_classifier_changes_the_bundles_identity():
    shipped = read_manifest(CineManifest, SHIPPED_BUNDLE)
    other = CineManifest.model_validate(shipped.model_dump() | {"checksums": shipped.checksums | {CLASSIFIER_FILE: ""}})
    assert other.identity != shipped.identity
