"""From a task to a bundle that holds one U-Net."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import nn

from pipeline.inference import known_answer
from pipeline.inference.backend import Batch
from pipeline.inference.torch_backend import TorchBackend
from pipeline.training.export import export_onnx
from pipeline.training.loop import OnProgress, RunFiles, Schedule, Task, best_device, fit


def train_once(
    model: nn.Module,
    task: Callable[[torch.device], Task],
    schedule: Schedule,
    files: RunFiles,
    budget_s: float,
    report: OnProgress,
) -> dict[str, float]:
    """Leaves the result in `model`, on the CPU, and gives the end of the curve. A finished run is not repeated."""
    if not files.weights.exists():
        device = best_device()
        model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        fit(model, task(device), schedule, files, budget_s, partial(report, files.name))
    model.cpu().load_state_dict(load_file(files.weights))
    return files.read_curve()[-1]


def effort(*ends: dict[str, float]) -> dict[str, float]:
    """For a manifest, from the end of each run's curve."""
    seconds, epochs = (sum(end[key] for end in ends) for key in ("seconds", "epoch"))
    return {"seconds": round(seconds), "epochs": round(epochs, 1)}


def write_network(model: nn.Module, name: str, probe: Batch, out: Path) -> Path:
    """A fresh bundle folder with the network and its known answer. It still needs its manifest."""
    folder = out / "bundle"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    path = folder / f"{name}.onnx"
    known_answer.write_probe(folder, probe)
    export_onnx(nn.Sequential(model, nn.Softmax(dim=1)), probe.shape, path)
    known_answer.write_answer(path, TorchBackend(cuda=False).load(path, probe.shape))
    return folder
