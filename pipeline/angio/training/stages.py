"""Takes each network through the five stages."""

import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import nn

from pipeline.angio.preprocessing import Image
from pipeline.angio.training.examples import SEED, Example
from pipeline.angio.training.network import Probabilities
from pipeline.angio.training.presets import PLAN, Preset, Stage
from pipeline.angio.training.task import Arteries, Images, logits_of
from pipeline.training.loop import Report, RunFiles, Schedule, best_device, fit

CPU_BATCH = 4
CURVE_POINTS = 12


def train_stage(
    preset: Preset,
    name: str,
    stage: Stage,
    images: tuple[Images, Images],
    out: Path,
    budget_s: float,
    imagenet: Path | None,
    report: Report,
) -> None:
    """Does nothing if `out` already holds the result."""
    files = RunFiles(out / stage, name)
    if files.weights.exists():
        return
    torch.backends.cudnn.benchmark = True
    torch.manual_seed(SEED + zlib.crc32(f"{name} {stage}".encode()))
    earlier = list(Stage)[: list(Stage).index(stage)]
    model = trained(preset, name, out / earlier[-1]) if earlier else _on_device(preset.networks[name](imagenet))
    task = Arteries(*images, stage, preset.moves)
    batch_size = preset.batch_size if best_device().type == "cuda" else CPU_BATCH
    schedule = Schedule(PLAN[stage][1], weight_decay=0.05, batch_size=batch_size, curve_points=CURVE_POINTS)

    def advance(share_done: float, point: dict[str, float]) -> None:
        task.advance(share_done)
        report(f"{name}, stage {stage}", share_done, point)

    fit(model, task, schedule, files, budget_s, advance)


def trained(preset: Preset, name: str, folder: Path) -> nn.Module:
    model = preset.networks[name](None)
    model.load_state_dict(load_file(RunFiles(folder, name).weights))
    return _on_device(model).eval()


def _on_device(model: nn.Module) -> nn.Module:
    return model.to(best_device(), memory_format=torch.channels_last)  # type: ignore[call-overload, no-any-return]


def predictions(model: nn.Module, images: Images) -> Iterator[Image]:
    for image in images.pixels:
        with torch.no_grad():
            yield Probabilities()(logits_of(model, image[None].float()))[0].half().contiguous().cpu().numpy()


def opinions(preset: Preset, names: Sequence[str], folder: Path, examples: Sequence[Example]) -> dict[str, list[Image]]:
    images = Images(examples, preset.enhancement, best_device())
    return {name: list(predictions(trained(preset, name, folder), images)) for name in names}
