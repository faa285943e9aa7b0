"""Trains one network inside a time budget, and picks up where an interrupted run stopped."""

import csv
import json
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Protocol

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from pipeline.formats.text import write_csv
from pipeline.training.step import Step

CHECKPOINT_EVERY_S = 60
WARM_UP_SHARE = 0.03
PLATEAU_PATIENCE = 5

# Gets what is being trained, the share done and the newest point of its curve.
OnProgress = Callable[[str, float, dict[str, float]], None]


class Task(Protocol):
    """The data and the loss. `loss` must not wait on the device, because it is captured in a CUDA graph."""

    def __len__(self) -> int: ...
    def loss(self, model: nn.Module, samples: Tensor) -> Tensor: ...
    def validate(self, model: nn.Module) -> dict[str, float]:
        """Gives `validation_loss` and any other figures, or nothing if no case was held out."""


@dataclass(frozen=True)
class Schedule:
    learning_rate: float
    weight_decay: float
    batch_size: int
    # With epochs: Adam, a rate halved on each plateau, and the weights of the lowest validation loss.
    # Without: AdamW, a rate that follows a cosine over the time budget, and the last weights.
    epochs: int | None = None
    curve_points: int = 50
    # In place of the cosine: which stretch this run is of a longer one, whose rate falls in a line.
    stretch: tuple[float, float] | None = None
    # If set, Muon takes the convolutions, and turns each by this angle in a step at the full rate.
    turn: float | None = None


@dataclass
class Progress:
    seconds: float = 0.0
    samples: int = 0
    rate_scale: float = 1.0
    best_loss: float = math.inf
    stale_epochs: int = 0
    curve: list[dict[str, float]] = field(default_factory=list)


@dataclass(frozen=True)
class RunFiles:
    folder: Path
    name: str

    @property
    def weights(self) -> Path:
        """Exists only once training has ended."""
        return self.folder / f"{self.name}.safetensors"

    @property
    def best(self) -> Path:
        return self.folder / f"{self.name}.best.safetensors"

    @property
    def checkpoint(self) -> Path:
        return self.folder / f"{self.name}.checkpoint.safetensors"

    @property
    def curve(self) -> Path:
        return self.folder / f"{self.name}.curve.csv"

    def read_curve(self) -> list[dict[str, float]]:
        with self.curve.open(newline="") as file:
            return [{key: float(value) for key, value in row.items()} for row in csv.DictReader(file)]


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fit(
    model: nn.Module,
    task: Task,
    schedule: Schedule,
    files: RunFiles,
    budget_s: float,
    report: Callable[[float, dict[str, float]], None],
) -> None:
    """Leaves the result in `files.weights`. `report` gets the share done and the newest point of the curve."""
    turn_per_rate = schedule.turn / schedule.learning_rate if schedule.turn else None
    step = Step(model, task.loss, schedule.batch_size, schedule.weight_decay, schedule.epochs is None, turn_per_rate)
    progress = _restore(files, step)
    batches = _batches(len(task), schedule.batch_size, step.device)
    started = time.monotonic() - progress.seconds
    saved = progress.seconds

    def share_done() -> float:
        by_epochs = len(progress.curve) / schedule.epochs if schedule.epochs else 0.0
        return min(max(progress.seconds / budget_s, by_epochs), 1.0)

    while share_done() < 1:
        losses = []
        model.train()
        point_due = min(progress.seconds + budget_s / schedule.curve_points, budget_s)
        while True:
            scale = progress.rate_scale if schedule.epochs else _rate_scale(share_done(), schedule.stretch)
            losses.append(step(next(batches), schedule.learning_rate * scale))
            progress.samples += schedule.batch_size
            progress.seconds = time.monotonic() - started
            epoch_ended = progress.samples >= len(task) * (len(progress.curve) + 1)
            if (epoch_ended or progress.seconds >= budget_s) if schedule.epochs else progress.seconds >= point_due:
                break
        model.eval()
        with torch.no_grad():
            point = {
                "seconds": progress.seconds,
                "epoch": progress.samples / len(task),
                "learning_rate": schedule.learning_rate * scale,
                "training_loss": torch.stack(losses).mean().item(),
                **task.validate(model),
            }
        progress.curve.append(point)
        if schedule.epochs and "validation_loss" in point:
            _follow_plateau(progress, point["validation_loss"], model, files)
        write_csv(files.curve, progress.curve)
        if progress.seconds - saved >= CHECKPOINT_EVERY_S:
            _save(step.state(), files.checkpoint, {"progress": json.dumps(asdict(progress))})
            saved = progress.seconds
        report(share_done(), point)

    _save(load_file(files.best) if files.best.exists() else model.state_dict(), files.weights)
    files.best.unlink(missing_ok=True)
    files.checkpoint.unlink(missing_ok=True)


def _batches(size: int, batch_size: int, device: torch.device) -> Iterator[Tensor]:
    waiting = torch.empty(0, dtype=torch.long, device=device)
    while True:
        while len(waiting) < batch_size:
            waiting = torch.cat([waiting, torch.randperm(size, device=device)])
        yield waiting[:batch_size]
        waiting = waiting[batch_size:]


def _rate_scale(share: float, stretch: tuple[float, float] | None) -> float:
    if stretch:
        share = stretch[0] + share * (stretch[1] - stretch[0])
    fall = 1 - share if stretch else (1 + math.cos(math.pi * share)) / 2
    return min(0.01 + share / WARM_UP_SHARE, 1.0) * fall


def _follow_plateau(progress: Progress, loss: float, model: nn.Module, files: RunFiles) -> None:
    if loss < progress.best_loss:
        progress.best_loss, progress.stale_epochs = loss, 0
        _save(model.state_dict(), files.best)
        return
    progress.stale_epochs += 1
    if progress.stale_epochs > PLATEAU_PATIENCE:
        progress.rate_scale, progress.stale_epochs = progress.rate_scale / 2, 0


def _restore(files: RunFiles, step: Step) -> Progress:
    files.folder.mkdir(parents=True, exist_ok=True)
    if not files.checkpoint.exists():
        files.best.unlink(missing_ok=True)
        return Progress()
    step.load_state(load_file(files.checkpoint))
    with safe_open(files.checkpoint, framework="pt") as file:
        progress = Progress(**json.loads(file.metadata()["progress"]))
    # The same seed again would replay the batches that the run began with.
    torch.manual_seed(torch.initial_seed() + progress.samples)
    return progress


def _save(tensors: dict[str, Tensor], path: Path, metadata: dict[str, str] | None = None) -> None:
    partial = path.with_suffix(".partial")
    save_file({key: tensor.detach().cpu().contiguous() for key, tensor in tensors.items()}, partial, metadata)
    partial.replace(path)
