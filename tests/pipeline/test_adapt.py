import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from safetensors.torch import save_file

from pipeline.bundles import read_manifest
from pipeline.cine.labelled.comparison import Comparison
from pipeline.cine.labelled.faults import Fault
from pipeline.cine.labelled.folders import read_training_cases
from pipeline.cine.manifest import SHIPPED_BUNDLE, CineManifest
from pipeline.cine.models import load_models
from pipeline.cine.training import further, tuning
from pipeline.cine.training.adapt import Adaptation, adapt
from pipeline.cine.training.adapt_report import Trial
from pipeline.cine.training.parts import Run
from pipeline.errors import UserError
from pipeline.evaluation.overlap import Overlap
from pipeline.imaging.contours import Phase, Structure
from pipeline.inference.selection import Choice
from pipeline.training.loop import RunFiles
from pipeline.training.tunable import TunableNetwork
from tests.support.acdc_folders import write_patient
from tests.support.hearts import HEARTS


def write_site(root, patients):
    for number in range(patients):
        heart = replace(HEARTS["NOR"], slices=4, wall_mm=8 + number / 2)
        write_patient(root / "training" / f"case{number}", heart, info=f"Patient: p{number}\n")
    return root


def ignore(*_):
    pass


def changed_files(bundle):
    ours, shipped = (json.loads((folder / "manifest.json").read_text()) for folder in (bundle, SHIPPED_BUNDLE))
    return {name for name, checksum in ours["checksums"].items() if checksum != shipped["checksums"][name]}


@pytest.mark.slow
def test_adapting_gives_a_bundle_that_loads_and_scores_each_patient_by_a_member_that_never_saw_them(
    tmp_path, monkeypatch, models
):
    data = write_site(tmp_path / "site", 5)
    write_patient(data / "training" / "later", replace(HEARTS["HCM"], slices=4), info="Patient: p0\n")
    shown, scored, said = [], [], []
    crops, segment = tuning.HeartCrops, tuning.segment_cases

    def watch(log, cases):
        log.append({case.patient for case in cases})
        return cases

    monkeypatch.setattr(tuning, "HeartCrops", lambda cases, *rest: crops(watch(shown, cases), *rest))
    monkeypatch.setattr(tuning, "segment_cases", lambda member, cases: segment(member, watch(scored, cases)))
    bundle = adapt(Adaptation(data, tmp_path / "run", None, "site", budget_s=1), ignore, said.append)

    assert not any(learnt & held_out for learnt, held_out in zip(shown, scored, strict=True))
    assert len(set().union(*scored)) == 5
    adapted = load_models(bundle, Choice("openvino")).manifest
    assert (bundle, adapted.training["started_from"]) == (tmp_path / "run" / "bundle", models.manifest.identity)
    assert {name for name in changed_files(bundle) if "answer" not in name} == {
        "scout.ranges.json",
        *(f"{member}.{kind}" for member in adapted.segmenter.members for kind in ("onnx", "ranges.json")),
    }
    assert (adapted.margins, adapted.segmenter.rv_weight) == (models.manifest.margins, 1)
    report = (tmp_path / "run" / "report.html").read_text()
    for part in (adapted.identity, "Bland-Altman", "data:image/png", "Too few cases", "later"):
        assert part in report
    assert any(line.startswith("Too few cases") for line in said)


@pytest.mark.slow
def test_training_further_refits_the_margins_and_keeps_what_few_cases_cannot_refit(tmp_path, monkeypatch, models):
    monkeypatch.setattr("pipeline.cine.training.margin_fit.MIN_CASES", 3)
    monkeypatch.setattr("pipeline.cine.training.margin_fit.COVERAGE", 0.7)
    run = Run([write_site(tmp_path / "site", 3)], tmp_path / "run", "both", budget_s=1, credit="ours")
    trained = load_models(further.train_further(run, SHIPPED_BUNDLE, ignore, ignore), Choice("openvino")).manifest
    assert trained.margins["lv_edv_ml"] != models.manifest.margins["lv_edv_ml"]
    assert trained.margins["lv_ef_pct"].reach(60) >= 11
    assert trained.segmenter.rv_weight == further.RV_WEIGHT
    assert (trained.quality, trained.classifier) == (models.manifest.quality, models.manifest.classifier)
    assert {"case0", "patient001"} < set(trained.training["cases"])


def test_a_patient_stays_with_the_member_that_never_saw_them_when_more_cases_come(tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "effort", lambda *_: {})
    cases = read_training_cases(write_site(tmp_path, 7))[0]
    start, first = tuning.Start.read(SHIPPED_BUNDLE, tmp_path), cases[1:]
    left_out = start.deal(first)
    training = start.record(first, left_out, tmp_path, credit="")
    again = replace(start, manifest=start.manifest.model_copy(update={"training": training}))
    follow_up = replace(cases[0], patient=cases[6].patient)
    dealt = again.deal([follow_up, *first])
    assert all(again.unseen_by(case) == member for member, kept in left_out.items() for case in kept)
    assert all(set(kept) <= set(dealt[member]) for member, kept in left_out.items())
    assert follow_up in dealt[again.unseen_by(cases[6])]
    # A case that a member has since been shown is new to it no longer.
    forgotten = again.record(first, {member: [] for member in left_out}, tmp_path, credit="")
    assert forgotten["unseen_by"] == start.manifest.training["unseen_by"]


@pytest.mark.slow
def test_a_long_run_goes_part_of_the_way_back_to_the_starting_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "load_segmenter", lambda *_: SimpleNamespace(loaded=None))
    monkeypatch.setattr(tuning, "calibrate", ignore)
    start, kept = tuning.Start.read(SHIPPED_BUNDLE, tmp_path), {}
    epochs = dict(zip(start.manifest.segmenter.members, (1, 6, 30), strict=True))
    before = {name: TunableNetwork(SHIPPED_BUNDLE / f"{name}.onnx").state_dict() for name in epochs}
    for name, files in ((name, RunFiles(tmp_path, name)) for name in epochs):
        save_file({key: (1.2 * value).contiguous() for key, value in before[name].items()}, files.weights)
        files.curve.write_text(f"seconds,epoch\n1,{epochs[name]}\n")
    tuning.export_members(start, tmp_path, tmp_path / "bundle", [])
    for name, count in epochs.items():
        after = TunableNetwork(tmp_path / "bundle" / f"{name}.onnx").state_dict()
        kept[count] = float(after["weights.0"].norm() / before[name]["weights.0"].norm() - 1) / 0.2
    assert kept == pytest.approx({1: 1, 6: 0.875, 30: 0.75}, abs=0.01)


def test_too_few_patients_are_refused_before_any_training(tmp_path):
    with pytest.raises(UserError, match="Too few cases: there are 2 usable patients"):
        adapt(Adaptation(write_site(tmp_path, 2), tmp_path / "run", None, "site", 60), ignore, ignore)
    assert not (tmp_path / "run").exists()


def test_a_run_never_replaces_the_bundle_that_it_starts_from(tmp_path):
    with pytest.raises(UserError, match="Choose another --out"):
        adapt(Adaptation(tmp_path, tmp_path, tmp_path / "bundle", "site", 60), ignore, ignore)


def side(seed, dice, lv_error, rv_error):
    return [
        Comparison(
            "case",
            {"lv_ef_pct": 60, "rv_ef_pct": 50},
            {"lv_ef_pct": 60 + lv_error + noise, "rv_ef_pct": 50 + rv_error + noise},
            {Structure.LV: [Overlap(dice + noise / 100, 0, 0, 0)]},
        )
        for noise in np.random.default_rng(seed).permutation(np.linspace(-1, 1, 20))
    ]


@pytest.mark.parametrize(
    ("after", "verdict"),
    [
        ((0.88, 3, 5), "The adapted bundle agrees better with your readers: Dice 0.860 before, 0.880 after; LVEF"),
        ((0.86, 6, 5), "No gain could be shown"),
        ((0.88, 3, 8), "No gain that is safe to take. Worse: RVEF error 5.0 before, 8.0 after."),
    ],
)
def test_the_verdict_claims_a_gain_only_if_it_is_clear_and_nothing_got_worse(after, verdict):
    assert Trial(side(0, 0.86, 6, 5), side(1, *after), patients=20).verdict.startswith(verdict)


def test_contours_that_the_readers_left_as_drawn_do_not_count_against_the_adapted_bundle():
    mended = [replace(each, to_mend=[Fault(Phase.ED, 0, Structure.RV)]) for each in side(0, 0.98, 3, 5)]
    trial = Trial(mended, side(1, 0.96, 3, 5), patients=20)
    assert trial.verdict.startswith("No gain that is safe to take. Worse: Dice")
    signed = replace(trial, left_as_drawn=0.9)
    assert signed.verdict.endswith("better with your readers: Slices to mend in a study 1.0 before, 0.0 after.")
    assert "on 90% of the slices" in signed.cautions[-1]
    assert signed.headline["Studies that need no mend"] == "0 of 20 before, 20 after"


def test_the_limits_of_disagreement_widen_to_a_new_hospitals_and_never_narrow(monkeypatch):
    quality = read_manifest(CineManifest, SHIPPED_BUNDLE).quality
    monkeypatch.setattr(further, "fit_limits", lambda *_, **__: quality)
    monkeypatch.setattr(further, "network_signals", lambda _: ["lv_disputed", "rv_disputed"])
    monkeypatch.setattr(further, "limits_of_disagreement", lambda _: {"lv_disputed": 0.01, "rv_disputed": 0.9})
    hearts = [(None, None)] * 50
    assert further._refitted(quality, hearts, hearts[:20]).limits == quality.limits | {"rv_disputed": 0.9}
    assert further._refitted(quality, hearts, hearts[:19]) == quality
