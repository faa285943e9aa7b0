"""From trained networks to a bundle that the node can load."""

import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from torch import nn

from pipeline.angio.ensemble import opinion
from pipeline.angio.manifest import AngioManifest, Look
from pipeline.angio.phantom import phantom_run
from pipeline.angio.preprocessing import Enhancement, centred, enhance
from pipeline.angio.training import stages, tuning
from pipeline.angio.training.examples import Example, Split
from pipeline.angio.training.presets import Stage
from pipeline.angio.training.stages import Run
from pipeline.angio.tree import find_pieces, tree_confidence, tree_pixels
from pipeline.bundles import checksums
from pipeline.formats.text import write_csv
from pipeline.inference import known_answer
from pipeline.inference.int8 import write_ranges
from pipeline.training.export import export_onnx
from pipeline.training.loop import RunFiles

# An image must show these shares of the tree, and of the confidence, of the poorest hundredth of the held-out ones.
POOREST, PIXELS_SHARE, CONFIDENCE_SHARE = 0.01, 0.5, 0.85
CALIBRATION_IMAGES = 24


def make_bundle(run: Run, split: Split, name: str, credit: str, say: Callable[[str], None]) -> Path:
    preset, common = run.preset, tuning.prevalence(split.training)
    named, narrowed = ([each for each in split.held_out if each.shows_lesions == side] for side in (False, True))
    say("Scoring each stage on the held-out images")
    write_csv(run.out / "stages.csv", table := [score_stage(run, stage, named, common) for stage in Stage])

    say("Choosing the ensembles and their post-processing on the held-out images")
    seen = opinions(run, Stage.VIEW, named, preset.looks)
    weights, tree_search = tuning.search_members(
        list(seen), lambda weights: tuning.fit_tree(seen, weights, named, common)[1]["Possible tree"]
    )
    tree = tuning.fit_tree(seen, weights, named, common)[0]
    shown = _trees_shown(seen, tree.members, len(named))
    seen = opinions(run, Stage.VIEW, narrowed, preset.looks)
    pixels, confidence = np.quantile(shown + _trees_shown(seen, tree.members, len(narrowed)), POOREST, axis=0)
    weights, lesion_search = tuning.search_members(
        list(seen), lambda weights: tuning.fit_lesions(seen, weights, narrowed)[1]
    )
    lesions, _, (sensitivity, false_marks) = tuning.fit_lesions(seen, weights, narrowed)

    folder, chosen = run.out / "bundle", list(tree.members | lesions.members)
    export_networks({each: stages.served(run, each, Stage.VIEW) for each in chosen}, preset.enhancement, folder)
    if preset.in_8_bits:
        calibrate(folder, split.training, preset.enhancement)
    ends = {each: [RunFiles(run.out / stage, each).read_curve()[-1] for stage in Stage] for each in chosen}
    record = {
        "credit": credit,
        "left_out": split.copies,
        "images": {"training": len(split.training), "held_out": len(split.held_out)},
        "epochs": {each: round(sum(end["epoch"] for end in ends[each])) for each in chosen},
        "minutes": {each: round(sum(end["seconds"] for end in ends[each]) / 60) for each in chosen},
        "stages": table,
        "ensemble_search": {"segments": tree_search, "stenosis": lesion_search},
    }
    AngioManifest(
        name=name,
        checksums=checksums(folder),
        training=record,
        enhancement=preset.enhancement,
        looks=list(preset.looks),
        tree=tree,
        lesions=lesions,
        min_tree_pixels=round(PIXELS_SHARE * float(pixels)),
        min_tree_confidence=round(CONFIDENCE_SHARE * float(confidence), 3),
        sensitivity=round(sensitivity, 3),
        false_marks_per_image=round(false_marks, 2),
    ).write(folder)
    return folder


def _trees_shown(seen: tuning.Opinions, weights: Mapping[str, float], count: int) -> list[tuple[float, float]]:
    found = (find_pieces(tuning.fused(seen, weights, index)) for index in range(count))
    return [(tree_pixels(pieces), tree_confidence(pieces)) for pieces in found]


def opinions(run: Run, stage: Stage, examples: Sequence[Example], looks: Sequence[Look]) -> tuning.Opinions:
    images = [example.enhanced(run.preset.enhancement) for example in examples]
    networks = {name: stages.as_network(stages.served(run, name, stage)) for name in run.preset.members}
    return {
        name: [opinion(network, image, looks).astype(np.float16) for image in images]
        for name, network in networks.items()
    }


def score_stage(run: Run, stage: Stage, named: Sequence[Example], common: dict[int, float]) -> dict[str, object]:
    """A row of the paper's Table 2, from one look. It is kept, so that a resumed run need not work it out again."""
    path = run.out / stage / "scores.json"
    if not path.exists():
        seen = opinions(run, stage, named, [Look()])
        equal = dict.fromkeys(seen, 1 / len(seen))
        raw = {name: {name: 1.0} for name in seen} | {"Ensemble": equal}
        scores = {name: round(tuning.raw_score(seen, weights, named), 4) for name, weights in raw.items()}
        path.write_text(json.dumps(scores | tuning.fit_tree(seen, equal, named, common)[1]), encoding="utf-8")
    return {"Stage": str(stage), **json.loads(path.read_bytes())}


def export_networks(networks: Mapping[str, nn.Module], method: Enhancement, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    frame = phantom_run()[-1].astype(np.float32)
    known_answer.write_probe(folder, centred(enhance(frame, np.ones(frame.shape, bool), method))[None])
    for name, model in networks.items():
        export_onnx(model.cpu(), (1, *frame.shape), folder / f"{name}.onnx")
        known_answer.write_answer(folder / f"{name}.onnx", stages.as_network(model, exact=True))


def calibrate(folder: Path, examples: Sequence[Example], method: Enhancement) -> None:
    """Notes the values inside each network on training images, so that a processor can run it in 8 bits."""
    some = examples[:: -(-len(examples) // CALIBRATION_IMAGES)]
    images = centred(np.stack([example.enhanced(method) for example in some])[:, None])
    for model in folder.glob("*.onnx"):
        write_ranges(model, images)
