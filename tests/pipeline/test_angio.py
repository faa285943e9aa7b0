import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import shapely
import torch

from pipeline.angio.evaluation.run import evaluate_bundle, polygon_f1
from pipeline.angio.evaluation.score import class_f1s, detection, overlaps, segment_score, stenosis_score
from pipeline.angio.models import load_models
from pipeline.angio.outlines import rasterise, trace
from pipeline.angio.segments import BY_NUMBER, STENOSIS, view_of
from pipeline.angio.training import presets, tuning
from pipeline.angio.training.bundle import Run, train_bundle
from pipeline.angio.training.examples import Example, read_training_examples, split_examples
from pipeline.angio.training.network import Logits, Probabilities
from pipeline.angio.training.task import curriculum_weights, frequency_weights
from pipeline.angio.tree import Piece, find_pieces, possible_tree
from pipeline.formats.coco import Outline, coco_document
from pipeline.inference.selection import Choice
from pipeline.inference.torch_graph import TorchGraph
from pipeline.training.export import export_onnx
from pipeline.training.losses import focal, tversky


def square(category, left, top, side=20):
    return Outline(category, np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float) * side + (left, top))


def test_the_challenges_scores():
    truth = {1: square(1, 0, 0), 2: square(2, 50, 0)}
    half = {1: square(1, 10, 0)}
    assert segment_score(class_f1s(truth, half, polygon_f1), half) == 0.25
    extra = truth | {3: square(3, 90, 0)}
    assert segment_score(class_f1s(truth, extra, polygon_f1), extra) == 0
    f1s = overlaps(list(truth.values()), [half[1], square(0, 200, 0), square(0, 300, 0)], polygon_f1)
    assert (stenosis_score(f1s), detection([f1s])) == (0.5 / 3, (0.5, 2))
    assert stenosis_score(overlaps(list(truth.values()), [], polygon_f1)) == 0


def test_a_thin_looping_vessel_keeps_its_area_as_one_simple_polygon():
    mask = cv2.circle(np.zeros((100, 120), np.uint8), (60, 50), 30, 1, 4) > 0
    outline = Outline(1, trace(mask))
    assert shapely.Polygon(outline.points).is_valid
    assert outline.area == pytest.approx(mask.sum(), rel=0.04)
    assert (rasterise([outline], mask.shape) != mask).sum() < 0.02 * mask.sum()


def piece(number, left, top):
    return Piece(BY_NUMBER[number], rasterise([square(1, left, top, 60)], (512, 512)) > 0, 0.9, 0.9)


@pytest.mark.parametrize(
    ("pieces", "kept"),
    [
        ([("1", 0, 0), ("2", 60, 0), ("3", 120, 0), ("6", 60, 60)], "1 2 3"),
        ([("5", 0, 0), ("6", 60, 0), ("8", 120, 0)], "5 6"),
        ([("6", 0, 0), ("7", 60, 0), ("9", 400, 400)], "6 7"),
        ([("5", 0, 0), ("6", 60, 0), ("11", 0, 60), ("13", 0, 120)], "5 6 11 13"),
    ],
    ids=["both sides", "a segment skipped", "a branch far from its parent", "a whole left tree"],
)
def test_only_a_possible_tree_is_kept(pieces, kept):
    assert " ".join(each.segment.number for each in possible_tree([piece(*each) for each in pieces])) == kept


def test_a_segment_is_one_region_bridged_along_its_vessel_and_specks_go():
    labels = np.zeros((256, 256), int)
    labels[100:105, 20:120], labels[100:105, 60:63], labels[10:12, 10:12], labels[200:210, 200:210] = 1, 2, 3, 1
    (found,) = (
        each for each in find_pieces(np.eye(27, dtype=np.float32)[labels].transpose(2, 0, 1)) if each.pixels > 99
    )
    assert (found.segment.number, found.pixels) == ("1", pytest.approx(2000, rel=0.03))


def test_the_view_comes_from_the_labels():
    views = [view_of(BY_NUMBER[n].category for n in names.split()) for names in ("1 2 16", "5 6 7 9", "5 6 11 13")]
    assert views == ["right coronary", "left anterior descending", "circumflex"]


def example(*sizes):
    labels = np.concatenate([np.full(size, label, np.uint8) for label, size in sizes])
    return Example("", labels, labels > 0, labels)


def test_sampling_favours_the_rarest_class_and_the_curriculum_ends_on_what_is_wrong():
    even, uneven, rare = example((1, 9), (2, 10)), example((1, 2), (2, 30)), example((1, 9), (12, 10))
    weights = frequency_weights([even, even, even, uneven, rare])
    assert weights[-1] == pytest.approx(2 * weights[0])
    first, last = (curriculum_weights([even, uneven], np.array([0.9, 0.2]), share) for share in (0, 1))
    assert (first.argmax(), last.argmax()) == (0, 1)


def test_the_two_losses():
    assert focal(torch.tensor([0.5]).log().repeat(999), torch.ones(999)).item() == pytest.approx(
        np.log(2) / 4, rel=0.01
    )
    target = torch.zeros(1, 2, 100, 100)
    target[0, 0, :50] = 1
    missed, extra = target.clone(), target.clone()
    missed[0, 0, :5], extra[0, 0, 50:55] = 0, 1
    assert tversky(target, target) < 1e-3 < tversky(extra, target) < tversky(missed, target)


def write_arcade(root, counts):
    random = np.random.default_rng(0)
    for task, categories in (("syntax", (1, 2)), ("stenosis", (STENOSIS,))):
        for split, count in counts.items():
            (root / task / split / "annotations").mkdir(parents=True)
            (root / task / split / "images").mkdir()
            entries = []
            for number in range(count):
                left, top = random.integers(60, 300, 2)
                outlines = [square(category, left + 70 * n, top, 70) for n, category in enumerate(categories)]
                image = cv2.resize(random.uniform(150, 220, (40, 40)), (512, 512)) - 110 * (
                    rasterise(outlines, (512, 512)) > 0
                )
                cv2.imwrite(str(root / task / split / "images" / f"{number}.png"), image.astype(np.uint8))
                entries.append(({"file_name": f"{number}.png"}, outlines))
            (root / task / split / "annotations" / f"{split}.json").write_text(json.dumps(coco_document(entries, {})))
    return root


def test_a_copy_never_crosses_a_line_even_between_the_two_tasks(tmp_path):
    write_arcade(tmp_path, {"train": 12, "val": 1})
    (tmp_path / "syntax/train/images/3.png").write_bytes((tmp_path / "stenosis/val/images/0.png").read_bytes())
    examples, copies = read_training_examples(tmp_path)
    assert copies == ["syntax/3.png"]
    twins = [replace(each, name=f"twin of {each.name}") for each in examples * 2]
    training, held_out = split_examples([*examples, *twins], 0.6)
    assert not {each.name.split()[-1] for each in training} & {each.name.split()[-1] for each in held_out}


class Tiny(torch.nn.Module):
    def __init__(self, _):
        super().__init__()
        self.heads = torch.nn.ModuleList(torch.nn.Conv2d(1, width, 2, 2) for width in (1, 25, 1, 3))

    def forward(self, images):
        *planes, view = (head(images) for head in self.heads)
        return Logits(*planes, torch.nn.functional.adaptive_avg_pool2d(view, 1))


def test_labelled_images_go_through_five_stages_to_a_bundle_that_is_evaluated(tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "CAUTIONS", (1.0,))
    data = write_arcade(tmp_path / "data", {"train": 4, "val": 1})
    preset = replace(presets.PRESETS["compact"], networks={"a": Tiny, "b": Tiny})
    folder = train_bundle(Run(data, tmp_path, preset, "site", 0.01, "ours", None), lambda *_: None, lambda _: None)
    manifest = load_models(folder, Choice("openvino")).manifest
    assert [row["Stage"] for row in manifest.training["stages"]] == list(presets.Stage)
    assert manifest.training["ensemble_search"].keys() == {"a", "b", "a + b"}
    assert sum(manifest.members.values()) == pytest.approx(1, abs=1e-3)
    headline = evaluate_bundle(data, tmp_path, folder, "openvino", True, lambda _: None)
    assert load_models(folder, Choice("openvino")).manifest.sensitivity == headline["Share of lesions found"]
    assert "0.3974" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("name", presets.PRESETS["compact"].networks)
def test_each_compact_network_exports_within_its_size_and_answers_as_its_source_does(name, tmp_path):
    torch.manual_seed(0)
    network = torch.nn.Sequential(presets.PRESETS["compact"].networks[name](None), Probabilities())
    export_onnx(network, (1, 128, 128), path := tmp_path / "model.onnx")
    images = torch.randn(1, 1, 128, 128)
    found = TorchGraph(path, torch.device("cpu"), torch.float32)(images)
    assert (found.shape, path.stat().st_size < 50e6 / 3) == ((1, 27, 64, 64), True)
    assert torch.allclose(found, network(images), atol=1e-3)
    assert torch.allclose(found[:, :STENOSIS].sum(dim=1), torch.ones(1), atol=1e-4)
