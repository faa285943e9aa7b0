"""Trains the networks of a preset."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import load_file

from pipeline.cine.labelled.case import LabelledCase
from pipeline.cine.labelled.split import SEED
from pipeline.cine.training.presets import SCOUT, Preset
from pipeline.cine.training.tasks import HeartCrops, ResizedSlices, Segmentation, Slices, Variation
from pipeline.training.loop import OnProgress, RunFiles, best_device, fit
from pipeline.training.unets import UNet


def train_networks(
    preset: Preset,
    training: Sequence[LabelledCase],
    validation: Sequence[LabelledCase],
    folder: Path,
    budget_s: float,
    report: OnProgress,
    start_from: Path | None = None,
) -> None:
    """Shares the budget between the networks, and skips those that `folder` already holds."""
    device = best_device()
    torch.backends.cudnn.benchmark = True
    schedule = preset.schedule
    if device.type == "cpu" and schedule.epochs is None:
        # A CPU gains nothing from a large batch, and learns more in its time from more steps.
        schedule = replace(schedule, batch_size=8, learning_rate=schedule.learning_rate * 2 / 3)
    if start_from:
        schedule = replace(schedule, learning_rate=schedule.learning_rate / 2)
    shares = {name: 0.5 if name == SCOUT else 1.0 for name in preset.networks}

    def slices(cases: Sequence[LabelledCase], name: str, augmented: bool) -> Slices:
        if preset.whole_slices:
            return ResizedSlices(cases, device, augmented)
        # The scout searches whole frames, so it must often see little or none of the heart.
        variation = Variation(off_centre=0.3) if name == SCOUT else Variation()
        return HeartCrops(cases, device, variation if augmented else None)

    for name, design in preset.networks.items():
        files = RunFiles(folder, name)
        if files.weights.exists():
            continue
        # The paper seeds every network alike. Members that see different batches disagree more usefully.
        torch.manual_seed(SEED if preset.whole_slices else SEED + zlib.crc32(f"{name} {len(training)}".encode()))
        model = UNet(design)
        if start_from:
            model.load_state_dict(load_file(RunFiles(start_from, name).weights))
        model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        held_out = slices(validation, name, augmented=False) if validation else None
        task = Segmentation(slices(training, name, augmented=True), held_out, preset.alpha)
        fit(model, task, schedule, files, budget_s * shares[name] / sum(shares.values()), partial(report, name))
