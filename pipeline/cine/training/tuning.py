"""Trains a bundle's members further, from the ONNX files that serve.

Each member leaves out a different part of the new patients. The ensemble so learns from all of them, its members
differ, and every new case has one member that has never seen it, by which errors and margins are measured.
"""

import hashlib
import json
import shutil
import time
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file

from pipeline.bundles import BundleManifest, checksums, read_manifest
from pipeline.cine.labelled.case import LabelledCase
from pipeline.cine.labelled.split import SEED, by_patient, deal_folds
from pipeline.cine.manifest import BINARY_CLASSIFIER_FILE, CLASSIFIER_FILE, CineManifest
from pipeline.cine.models import load_segmenter
from pipeline.cine.segmentation.segmenter import Segmenter
from pipeline.cine.training.calibration import calibrate
from pipeline.cine.training.limits import SegmentedCases
from pipeline.cine.training.parts import effort, segment_cases
from pipeline.cine.training.tasks import CROP_PIXEL_MM, CROP_PIXELS, Emphasis, HeartCrops, Segmentation, Variation
from pipeline.errors import UserError
from pipeline.imaging.arrays import Labels
from pipeline.imaging.contours import Structure
from pipeline.inference import known_answer
from pipeline.inference.selection import Choice
from pipeline.inference.torch_backend import TorchBackend
from pipeline.training.loop import OnProgress, RunFiles, Schedule, best_device, fit
from pipeline.training.tunable import TunableNetwork

# Small batches, since a CPU learns more in its time from more steps. The rate falls in a line to zero.
SCHEDULE = Schedule(learning_rate=1e-4, weight_decay=0, batch_size=4, curve_points=20, stretch=(0, 1), turn=0.002)
ALPHA = 0.6
# The loss's share that holds what the readers did not draw to the starting bundle's answer, lest it drift.
ANCHOR_SHARE = 0.3
# The weight of each slice's own Dice of each cavity. In the pooled Dice, a small cavity or a speck hardly counts.
SMALL_CAVITY_WEIGHT = 0.05
MIN_MEMBER_S = 0.5
# Many passes over a few hearts make a network forget others, the RV above all. Going part of the way back to the
# starting weights undoes much of that and keeps the gain. These are epochs, and the share of the change that is kept.
EPOCHS_OF_KEPT_SHARE, KEPT_SHARE = (2, 10), (1.0, 0.75)


@dataclass(frozen=True)
class Start:
    folder: Path
    manifest: CineManifest

    @classmethod
    def read(cls, folder: Path, out: Path) -> "Start":
        if folder.resolve().is_relative_to((out / "bundle").resolve()):
            raise UserError(f"The run would replace the bundle that it starts from, {folder}. Choose another --out.")
        manifest = read_manifest(CineManifest, folder)
        spec = manifest.segmenter
        layout = (spec.crop.pixel_mm, spec.crop.pixels, spec.neighbours) if spec.crop else None
        if layout != (CROP_PIXEL_MM, CROP_PIXELS, 1) or len(spec.members) < 2:
            raise UserError(f"Only a bundle of the compact preset can be trained further, not {folder}.")
        return cls(folder, manifest)

    def with_rv_weight(self, weight: float) -> "Start":
        spec = self.manifest.segmenter.model_copy(update={"rv_weight": weight})
        return replace(self, manifest=self.manifest.model_copy(update={"segmenter": spec}))

    def unseen_by(self, case: LabelledCase) -> str | None:
        """The member that left this case out when the bundle learnt it."""
        listed = self.manifest.training.get("unseen_by", {})
        return next((member for member, prints in listed.items() if case.fingerprint in prints), None)

    def deal(self, cases: Sequence[LabelledCase]) -> dict[str, list[LabelledCase]]:
        """The cases that each member leaves out. A patient stays with the member that has never seen them."""
        left_out: dict[str, list[LabelledCase]] = {name: [] for name in self.manifest.segmenter.members}
        others = []
        for patient in by_patient(cases):
            if member := next(filter(None, map(self.unseen_by, patient)), None):
                left_out[member] += patient
            else:
                others += patient
        for kept, dealt in zip(left_out.values(), deal_folds(others, len(left_out)), strict=True):
            kept += dealt
        return left_out

    def record(
        self, cases: Sequence[LabelledCase], left_out: Mapping[str, Sequence[LabelledCase]], weights: Path, credit: str
    ) -> dict[str, Any]:
        """The new manifest's account of its training. The starting bundle's terms pass on to it."""
        earlier = self.manifest.training
        unseen_by = {}
        for name, kept in left_out.items():
            new = {case.fingerprint for case in kept if case.fingerprint not in earlier.get("fingerprints", [])}
            shown = {case.fingerprint for case in cases if case not in kept}
            unseen_by[name] = {*earlier.get("unseen_by", {}).get(name, []), *new} - shown
        return {
            "credit": credit or earlier.get("credit", ""),
            "started_from": self.manifest.identity,
            "cases": sorted({*earlier.get("cases", []), *(case.name for case in cases)}),
            "fingerprints": sorted({*earlier.get("fingerprints", []), *(case.fingerprint for case in cases)}),
            "unseen_by": {name: sorted(prints) for name, prints in unseen_by.items()},
            "networks": {name: effort(name, [weights]) for name in self.manifest.segmenter.members},
        }


def completed(case: LabelledCase, found: Labels) -> LabelledCase:
    """Fills in what the readers did not draw from the networks' labels. It still counts as not drawn."""
    if case.fully_drawn:
        return case
    # Where the networks' cavity is wider than the readers', the difference is wall.
    guess = np.minimum(found, np.uint8(Structure.MYOCARDIUM))
    return replace(case, masks=np.where(case.masks > 0, case.masks, guess - case.where_drawn(guess)))


def work_folder(out: Path, start: Start, cases: Sequence[LabelledCase], budget_s: float, recipe: str = "") -> Path:
    """Named after the run's inputs, so that a run resumes its own checkpoints and never another's."""
    digest = hashlib.sha256(f"{sorted(start.manifest.checksums.items())} {budget_s}{recipe}".encode())
    for case in cases:
        digest.update(f"{case.fingerprint} {case.patient} {zlib.crc32(case.masks.tobytes())}".encode())
    return out / f"tuning-{digest.hexdigest()[:8]}"


def tune_members(
    start: Start,
    cases_for: Callable[[str], Sequence[LabelledCase]],
    variations: Sequence[Variation],
    folder: Path,
    budget_s: float,
    report: OnProgress,
    emphasis: Emphasis | None = None,
) -> None:
    """Shares the budget between the members that `folder` does not hold yet. They take the variations in turn."""
    device = best_device()
    members = list(start.manifest.segmenter.members)
    waiting = [name for name in members if not RunFiles(folder, name).weights.exists()]
    deadline = time.monotonic() + budget_s * len(waiting) / len(members)
    for done, name in enumerate(waiting):
        torch.manual_seed(SEED + zlib.crc32(name.encode()))
        model = TunableNetwork(start.manifest.model(start.folder, name)).to(device)
        if not (cases := cases_for(name)):
            raise UserError(f"Every case is one that the member {name} is measured on. Add other patients.")
        slices = HeartCrops(cases, device, variations[members.index(name) % len(variations)], emphasis)
        task = Segmentation(slices, None, ALPHA, ANCHOR_SHARE, SMALL_CAVITY_WEIGHT)
        share_s = max((deadline - time.monotonic()) / (len(waiting) - done), MIN_MEMBER_S)
        fit(model, task, SCHEDULE, RunFiles(folder, name), share_s, partial(report, name))


def export_members(start: Start, weights: Path, bundle: Path, cases: Sequence[LabelledCase]) -> Segmenter:
    """Copies the starting bundle with the tuned members in it, and without a manifest."""
    shutil.rmtree(bundle, ignore_errors=True)
    bundle.mkdir(parents=True)
    for file in start.manifest.checksums:
        if file == BINARY_CLASSIFIER_FILE:
            (bundle / CLASSIFIER_FILE).write_text(json.dumps(start.manifest.classifier_export(start.folder)))
        else:
            shutil.copyfile(start.folder / file, bundle / file)
    probe = known_answer.read_probe(bundle)
    for name in start.manifest.segmenter.members:
        network, path = TunableNetwork(start.manifest.model(start.folder, name)), start.manifest.model(bundle, name)
        share = float(np.interp(effort(name, [weights])["epoch"], EPOCHS_OF_KEPT_SHARE, KEPT_SHARE))
        tuned = load_file(RunFiles(weights, name).weights)
        network.load_state_dict({key: value.lerp(tuned[key], share) for key, value in network.state_dict().items()})
        network.export(path)
        known_answer.write_answer(path, TorchBackend(cuda=False).load(path, probe.shape))
    spec = start.manifest.segmenter
    calibrate([start.manifest.model(bundle, name) for name in {spec.scout, *spec.members}], cases)
    files = BundleManifest(name="", checksums=checksums(bundle), training={})
    return load_segmenter(bundle, files, spec, Choice()).loaded


def segment_out_of_fold(segmenter: Segmenter, left_out: Mapping[str, Sequence[LabelledCase]]) -> SegmentedCases:
    """Each case by the one member that left it out."""
    return [pair for name, cases in left_out.items() for pair in segment_cases(segmenter.only(name), cases)]


def publish(staged: Path, out: Path) -> Path:
    """An earlier run's bundle stays whole until the new one is."""
    shutil.rmtree(out / "bundle", ignore_errors=True)
    return staged.rename(out / "bundle")
