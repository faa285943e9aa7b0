"""`cinenode train cine`: from labelled cases to a bundle that the node can load."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.torch import load_file
from torch import nn

from pipeline.bundles import BundleManifest, checksums
from pipeline.cine.labelled.case import LabelledCase
from pipeline.cine.labelled.split import SEED, split_cases
from pipeline.cine.manifest import CineManifest, Crop, Fusion, SegmenterSpec
from pipeline.cine.models import load_segmenter
from pipeline.cine.phantom import Phantom
from pipeline.cine.segmentation.ensemble import fuse, weight_grid
from pipeline.cine.segmentation.preprocessing import best_labels, standardise
from pipeline.cine.segmentation.segmenter import Segmenter
from pipeline.cine.training import parts
from pipeline.cine.training.calibration import calibrate
from pipeline.cine.training.limits import SegmentedCases, fit_limits
from pipeline.cine.training.margin_fit import fit_margins
from pipeline.cine.training.networks import train_networks
from pipeline.cine.training.parts import Run, Say
from pipeline.cine.training.presets import SCOUT, Preset
from pipeline.cine.training.tasks import CROP_PIXEL_MM, CROP_PIXELS, cut_labels
from pipeline.errors import Rejection, UserError
from pipeline.imaging.contours import Structure
from pipeline.imaging.window import Window
from pipeline.inference import known_answer
from pipeline.inference.selection import Choice
from pipeline.inference.torch_backend import TorchBackend
from pipeline.training.export import export_onnx
from pipeline.training.loop import OnProgress, RunFiles
from pipeline.training.unets import UNet

REFIT_SHARE = 0.4
SMALL_CROP_PIXELS = 128


def train_bundle(run: Run, preset: Preset, report: OnProgress, say: Say) -> Path:
    hospitals, leaked = parts.read_hospitals(run.data, run.orders, say)
    cases = [case for hospital in hospitals for case in hospital]
    if not any(case.fully_drawn for case in cases):
        raise UserError(
            "Training from nothing needs some cases with the RV, the myocardium and the LV drawn at both phases. "
            "With partial labels alone, use `cinenode train adapt`."
        )
    split = split_cases(cases, preset.validation_share, preset.internal_test_share, SEED)
    refit_s = run.budget_s * REFIT_SHARE if preset.refit else 0
    held_out_weights, refit_weights = run.out / "held-out", run.out / "refit"
    train_networks(preset, split.training, split.validation, held_out_weights, run.budget_s - refit_s, report)
    if preset.refit:
        train_networks(preset, cases, [], refit_weights, refit_s, report, start_from=held_out_weights)

    say("Choosing the ensemble's weights on the held-out cases")
    folder = run.out / ("held-out-bundle" if preset.refit else "bundle")
    segmenter = _export(preset, held_out_weights, folder, _first_spec(preset), split.training)
    spec, search = _choose_weights(segmenter, split.validation)
    segmenter.spec = spec
    say("Segmenting the training cases")
    held_out = parts.segment_cases(segmenter, split.validation)
    seen = parts.segment_cases(segmenter, split.training)
    say("Fitting the limits of quality control")
    quality = fit_limits(parts.whole_hearts([*seen, *held_out]), held_out)
    margins = fit_margins(parts.compared(held_out))

    record: dict[str, Any] = {
        "credit": run.credit,
        "left_out": leaked,
        "internal_test_cases": [case.name for case in split.internal_test],
        "ensemble_search": search,
    }

    def finish(folder: Path, learnt: SegmentedCases, validation: Sequence[LabelledCase], stages: list[Path]) -> None:
        say(f"Fitting the classifier of {folder}")
        fitted, accuracy = parts.fit_patterns(parts.whole_hearts(learnt), folder, say)
        training = record | {
            "cases": [case.name for case, _ in learnt],
            "fingerprints": sorted({case.fingerprint for case, _ in learnt}),
            "validation_cases": [case.name for case in validation],
            "classifier_cross_validated_accuracy": accuracy,
            "networks": {name: parts.effort(name, stages) for name in preset.networks},
        }
        fits = {"segmenter": spec, "quality": quality, "classifier": fitted, "margins": margins}
        CineManifest(name=run.name, checksums=checksums(folder), training=training, **fits).write(folder)

    finish(folder, seen, split.validation, [held_out_weights])
    if preset.refit:
        folder = run.out / "bundle"
        _export(preset, refit_weights, folder, spec, cases)
        finish(folder, [*seen, *held_out], [], [held_out_weights, refit_weights])
    return folder


def _first_spec(preset: Preset) -> SegmenterSpec:
    names = [name for name in preset.networks if name != SCOUT]
    members = dict.fromkeys(names, 1 / len(names))
    if preset.whole_slices:
        return SegmenterSpec(
            crop=None,
            neighbours=0,
            scout=names[0],
            members=members,
            fusion=Fusion.WEIGHTED_MAJORITY,
            mirrored_views=1,
        )
    return SegmenterSpec(
        crop=Crop(pixel_mm=CROP_PIXEL_MM, pixels=CROP_PIXELS, small_pixels=SMALL_CROP_PIXELS),
        neighbours=1,
        scout=SCOUT,
        members=members,
        fusion=Fusion.WEIGHTED_AVERAGE,
        mirrored_views=2,
    )


def _export(
    preset: Preset, weights: Path, folder: Path, spec: SegmenterSpec, cases: Sequence[LabelledCase]
) -> Segmenter:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    phantom = Phantom(phases=1)
    window = Window.square((phantom.pixels / 2,) * 2, phantom.geometry.pixel_mm, CROP_PIXEL_MM, CROP_PIXELS)
    slices = phantom.cine().pixels[0, 3 - spec.neighbours : 4 + spec.neighbours]
    probe = standardise(np.stack([window.cut(image) for image in slices]))
    known_answer.write_probe(folder, probe)
    for name, design in preset.networks.items():
        network = UNet(design)
        network.load_state_dict(load_file(RunFiles(weights, name).weights))
        export_onnx(nn.Sequential(network, nn.Softmax(dim=1)), probe.shape, folder / f"{name}.onnx")
    if not preset.whole_slices:
        calibrate(list(folder.glob("*.onnx")), cases)
    files = BundleManifest(name="", checksums=checksums(folder), training={})
    for name in preset.networks:
        model = files.model(folder, name)
        known_answer.write_answer(model, TorchBackend(cuda=False).load(model, probe.shape))
    return load_segmenter(folder, files, spec, Choice()).loaded


def _choose_weights(segmenter: Segmenter, cases: Sequence[LabelledCase]) -> tuple[SegmenterSpec, dict[str, float]]:
    """The paper's grid search, by mean Dice. It searches weighted averaging whichever rule then serves."""
    grid = weight_grid(list(segmenter.spec.members))
    dice = []
    # A partly drawn heart cannot score every structure. With none but those, the weights stay equal.
    if not (whole := [case for case in cases if case.fully_drawn]):
        return segmenter.spec, {}
    for case in whole:
        try:
            opinions = segmenter.run_members(case.cine)
        except Rejection:
            continue
        truth = np.array([[cut_labels(opinions.window, mask) for mask in volume] for volume in case.masks])
        votes = np.stack([best_labels(member) for member in opinions.members.values()])
        # No weights can change a pixel on which the members agree.
        open_ = (votes != votes[0]).any(axis=0)
        disputed = {name: np.moveaxis(p, 2, 0)[:, open_][:, None] for name, p in opinions.members.items()}
        settled = _confusion(votes[0][~open_], truth[~open_])
        fused = (best_labels(fuse(disputed, weights, Fusion.WEIGHTED_AVERAGE))[0] for weights in grid)
        dice.append([_mean_dice(settled + _confusion(labels, truth[open_])) for labels in fused])
    if not dice:
        raise UserError("The networks found no heart in any held-out case. Train for longer, in a new folder.")
    means = np.mean(dice, axis=0)
    search = {"best_dice": round(float(means.max()), 4), "worst_dice": round(float(means.min()), 4)}
    return segmenter.spec.model_copy(update={"members": grid[int(means.argmax())]}), search


def _confusion(predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
    classes = len(Structure) + 1
    return np.bincount(predicted * classes + truth, minlength=classes**2).reshape(classes, classes)


def _mean_dice(confusion: np.ndarray) -> float:
    return float(np.mean((2 * confusion.diagonal() / (confusion.sum(axis=0) + confusion.sum(axis=1)))[1:]))
