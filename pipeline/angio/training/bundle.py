"""`cinenode train angio`: from labelled images to a bundle that the node can load."""

import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn

from pipeline.angio.manifest import AngioManifest
from pipeline.angio.phantom import phantom_run
from pipeline.angio.preprocessing import Enhancement, centred, enhance
from pipeline.angio.training import stages, tuning
from pipeline.angio.training.examples import Example, read_training_examples, split_examples
from pipeline.angio.training.network import Probabilities
from pipeline.angio.training.presets import PLAN, Preset, Stage
from pipeline.angio.training.task import Images
from pipeline.angio.tree import find_pieces, tree_pixels
from pipeline.bundles import checksums
from pipeline.formats.text import write_csv
from pipeline.inference import known_answer
from pipeline.inference.backend import Batch
from pipeline.training.export import export_onnx
from pipeline.training.loop import Report, RunFiles, best_device

# An image must show half as much tree as the poorest hundredth of the held-out ones.
POOREST, POOREST_SHARE = 0.01, 0.5


@dataclass(frozen=True)
class Run:
    data: Path
    out: Path
    preset: Preset
    name: str
    budget_s: float
    credit: str
    imagenet: Path | None


def train_bundle(run: Run, report: Report, say: Callable[[str], None]) -> Path:
    preset = run.preset
    examples, copies = read_training_examples(run.data)
    if copies:
        say(f"Left out, as copies of `val` images: {', '.join(copies)}")
    training, held_out = split_examples(examples, preset.held_out_share)
    images = Images(training, preset.enhancement, best_device()), Images(held_out, preset.enhancement, best_device())
    common = tuning.prevalence(training)
    named, narrowed = ([example for example in held_out if example.shows_lesions == side] for side in (False, True))
    table = []
    for stage, (share, _) in PLAN.items():
        for name in preset.networks:
            budget_s = run.budget_s * share / len(preset.networks)
            stages.train_stage(preset, name, stage, images, run.out, budget_s, run.imagenet, report)
        say(f"Scoring stage {stage} on the held-out images")
        table.append(score_stage(preset, stage, run.out, named, common))
    write_csv(run.out / "stages.csv", table)

    say("Choosing the ensemble and its post-processing on the held-out images")
    last = run.out / Stage.VIEW
    opinions = stages.opinions(preset, list(preset.networks), last, named)
    members, search = tuning.search_members(opinions, named, common)
    tree = tuning.fit_tree(opinions, members, named, common)[0]
    amounts = [tree_pixels(find_pieces(tuning.fused(opinions, members, index))) for index in range(len(named))]
    opinions = stages.opinions(preset, list(members), last, narrowed)
    lesions, stenosis_score, (sensitivity, false_marks) = tuning.fit_lesions(opinions, members, narrowed)

    folder = run.out / "bundle"
    export_networks({name: stages.trained(preset, name, last) for name in members}, preset.enhancement, folder)
    record = {
        "credit": run.credit,
        "left_out": copies,
        "images": {"training": len(training), "held_out": len(held_out)},
        "epochs": {n: round(sum(RunFiles(run.out / s, n).read_curve()[-1]["epoch"] for s in Stage)) for n in members},
        "stages": table,
        "ensemble_search": search,
        "held_out_stenosis_score": stenosis_score,
    }
    AngioManifest(
        name=run.name,
        checksums=checksums(folder),
        training=record,
        enhancement=preset.enhancement,
        members=members,
        tree=tree,
        lesions=lesions,
        min_tree_pixels=round(POOREST_SHARE * float(np.quantile(amounts, POOREST))),
        sensitivity=round(sensitivity, 3),
        false_marks_per_image=round(false_marks, 2),
    ).write(folder)
    return folder


def score_stage(
    preset: Preset, stage: Stage, out: Path, named: Sequence[Example], common: dict[int, float]
) -> dict[str, object]:
    """A row of the paper's Table 2. It is kept, so that a resumed run need not work it out again."""
    path = out / stage / "scores.json"
    if not path.exists():
        opinions = stages.opinions(preset, list(preset.networks), out / stage, named)
        equal = dict.fromkeys(opinions, 1 / len(opinions))
        raw = {name: {name: 1.0} for name in opinions} | {"Ensemble": equal}
        scores = {name: round(tuning.raw_score(opinions, weights, named), 4) for name, weights in raw.items()}
        path.write_text(json.dumps(scores | tuning.fit_tree(opinions, equal, named, common)[1]), encoding="utf-8")
    return {"Stage": str(stage), **json.loads(path.read_bytes())}


def compare_enhancements(run: Run, report: Report) -> list[dict[str, object]]:
    """The first stage of the first network, once for each way of preparing the image."""
    training, held_out = split_examples(read_training_examples(run.data)[0], run.preset.held_out_share)
    name, table = next(iter(run.preset.networks)), []
    for method in Enhancement:
        images = Images(training, method, best_device()), Images(held_out, method, best_device())
        preset, budget_s = replace(run.preset, enhancement=method), run.budget_s / len(Enhancement)
        stages.train_stage(preset, name, Stage.BINARY, images, run.out / method, budget_s, run.imagenet, report)
        end = RunFiles(run.out / method / Stage.BINARY, name).read_curve()[-1]
        figures = {"Epochs": "epoch", "Vessel Dice": "validation_dice", "Stenosis Dice": "validation_stenosis_dice"}
        table.append({"Enhancement": str(method), **{title: round(end[key], 3) for title, key in figures.items()}})
    write_csv(run.out / "enhancements.csv", table)
    return table


def export_networks(networks: Mapping[str, nn.Module], method: Enhancement, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    frame = phantom_run()[-1].astype(np.float32)
    known_answer.write_probe(folder, centred(enhance(frame, np.ones(frame.shape, bool), method))[None])
    for name, model in networks.items():
        network = nn.Sequential(model.cpu(), Probabilities())
        export_onnx(network, (1, *frame.shape), folder / f"{name}.onnx")
        known_answer.write_answer(folder / f"{name}.onnx", partial(_in_fp32, network))


def _in_fp32(network: nn.Module, batch: Batch) -> Batch:
    with torch.no_grad():
        return np.asarray(network(torch.from_numpy(batch)))
