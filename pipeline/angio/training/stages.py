"""Takes each network through the five stages."""

import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn

from pipeline.angio.preprocessing import Enhancement
from pipeline.angio.training.examples import SEED, Split, read_split
from pipeline.angio.training.network import Served
from pipeline.angio.training.presets import PLAN, Preset, Stage
from pipeline.angio.training.task import Arteries, Images
from pipeline.errors import UserError
from pipeline.formats.text import write_csv
from pipeline.inference.backend import Batch, Network
from pipeline.training.loop import OnProgress, RunFiles, best_device, fit
from pipeline.training.step import mixed_precision


@dataclass(frozen=True)
class Run:
    data: Path
    out: Path
    preset: Preset
    budget_s: float
    imagenet: Path | None


def train_networks(run: Run, only: str | None, report: OnProgress) -> Split:
    if only and only not in run.preset.members:
        raise UserError(f"The preset has no network {only!r}. Choose {', '.join(run.preset.members)}.")
    split = read_split(run.data, run.preset.held_out_share)
    names = [only] if only else run.preset.members
    if unfinished := [name for name in names if not RunFiles(run.out / Stage.VIEW, name).weights.exists()]:
        images = _images(split, run.preset.enhancement)
        for name in unfinished:
            train_member(run, name, images, report)
    return split


def _images(split: Split, method: Enhancement) -> tuple[Images, Images]:
    return Images(split.training, method, best_device()), Images(split.held_out, method, best_device())


def compare_enhancements(run: Run, report: OnProgress) -> list[dict[str, object]]:
    """The first network, from the same start, once for each way of preparing the image."""
    split, name, table = read_split(run.data, run.preset.held_out_share), next(iter(run.preset.members)), []
    # Validation would take much of a short budget.
    schedule, budget_s = replace(run.preset.schedule, curve_points=1), run.budget_s / len(Enhancement)
    for method in Enhancement:
        trial = replace(run, out=run.out / method, preset=replace(run.preset, enhancement=method, schedule=schedule))
        train_stage(trial, name, Stage.BINARY, _images(split, method), budget_s, (0, 1), report)
        end = RunFiles(trial.out / Stage.BINARY, name).read_curve()[-1]
        figures = {"Epochs": "epoch", "Vessel Dice": "validation_dice", "Stenosis Dice": "validation_stenosis_dice"}
        table.append({"Enhancement": str(method), **{title: round(end[key], 3) for title, key in figures.items()}})
    write_csv(run.out / "enhancements.csv", table)
    return table


def train_member(run: Run, name: str, images: tuple[Images, Images], report: OnProgress) -> None:
    done = 0.0
    for stage, share in PLAN.items():
        budget_s = run.budget_s * share / len(run.preset.members)
        train_stage(run, name, stage, images, budget_s, (done, done := done + share), report)


def train_stage(
    run: Run,
    name: str,
    stage: Stage,
    images: tuple[Images, Images],
    budget_s: float,
    stretch: tuple[float, float],
    report: OnProgress,
) -> None:
    """Does nothing if the run's folder already holds the result."""
    files, member = RunFiles(run.out / stage, name), run.preset.members[name]
    if files.weights.exists():
        return
    torch.backends.cudnn.benchmark = True
    torch.manual_seed(SEED + zlib.crc32(f"{name} {stage}".encode()))
    earlier = list(Stage)[: list(Stage).index(stage)]
    model = _trained(run, name, earlier[-1]) if earlier else _on_device(member.build(run.imagenet))
    task = Arteries(*images, stage, member, run.preset.moves)

    def advance(share_done: float, point: dict[str, float]) -> None:
        task.advance(share_done)
        report(f"{name}, stage {stage}", share_done, point)

    fit(model, task, replace(run.preset.schedule, stretch=stretch), files, budget_s, advance)


def _trained(run: Run, name: str, stage: Stage) -> nn.Module:
    model = run.preset.members[name].build(None)
    model.load_state_dict(load_file(RunFiles(run.out / stage, name).weights))
    return _on_device(model)


def _on_device(model: nn.Module) -> nn.Module:
    return model.to(best_device(), memory_format=torch.channels_last)  # type: ignore[call-overload, no-any-return]


def served(run: Run, name: str, stage: Stage) -> nn.Module:
    return Served(_trained(run, name, stage), run.preset.members[name].side).eval()


def as_network(model: nn.Module, exact: bool = False) -> Network:
    device = next(model.parameters()).device

    def answer(batch: Batch) -> Batch:
        with torch.no_grad(), torch.autocast(device.type, enabled=False) if exact else mixed_precision(device):
            return np.asarray(model(torch.from_numpy(batch).to(device)).float().cpu())

    return answer
