"""`cinenode train scar`: from labelled stacks to a bundle."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from pipeline.bundles import checksums
from pipeline.cine.labelled.folders import read_training_cases
from pipeline.cine.labelled.split import SEED
from pipeline.errors import UserError
from pipeline.imaging.contours import Phase, Structure
from pipeline.scar.crop import CONTEXT, CROP_PIXELS, MIDDLE_WEIGHTS, RADIUS_PIXELS, standardise_on_heart
from pipeline.scar.labelled import LabelledStack, read_stacks, split_by_patient
from pipeline.scar.manifest import NETWORK, ScarManifest
from pipeline.scar.tissue import Tissue
from pipeline.scar.training.task import Infarcts
from pipeline.training.lone_network import effort, train_once, write_network
from pipeline.training.loop import OnProgress, RunFiles, Schedule
from pipeline.training.unets import Architecture, Design, UNet

DESIGN = Design(Architecture.PLAIN, (32, 64, 96, 128), 2 * CONTEXT + 1, len(Tissue) + 1, half_resolution=True)
# Labelled hearts are too few to spare, so those that were held out for validation join in for a second run.
HELD_OUT = Schedule(learning_rate=3e-3, weight_decay=0.05, batch_size=16, curve_points=20, stretch=(0, 1), turn=0.015)
EVERY_HEART = replace(HELD_OUT, stretch=(0.6, 1))
HELD_OUT_SHARE = 0.55


def train_bundle(
    data: Path, cines: Path | None, out: Path, name: str, credit: str, budget_s: float, report: OnProgress
) -> Path:
    stacks = read_stacks(data / "training" if (data / "training").is_dir() else data)
    training, validation = split_by_patient(stacks)
    shapes = read_cines(cines) if cines else []
    if unusable := [stack.name for stack in stacks if not np.isin((Tissue.CAVITY, Tissue.HEALTHY), stack.labels).all()]:
        raise UserError(f"{', '.join(unusable)}: The labels must hold some cavity (1) and some healthy wall (2).")
    torch.manual_seed(SEED)
    model = UNet(DESIGN)
    runs = (
        ("held-out", partial(Infarcts, training, shapes, validation), HELD_OUT, HELD_OUT_SHARE),
        ("every-heart", partial(Infarcts, stacks, shapes, []), EVERY_HEART, 1 - HELD_OUT_SHARE),
    )
    ends = [
        train_once(model, task, schedule, RunFiles(out, run), share * budget_s, report)
        for run, task, schedule, share in runs
    ]
    folder = write_network(model, NETWORK, _probe(), out)
    record = {
        "credit": credit,
        **effort(*ends),
        "cines": len(shapes),
        "fingerprints": " ".join(sorted(stack.fingerprint for stack in stacks)),
    }
    ScarManifest(pipeline="scar", name=name, checksums=checksums(folder), training=record).write(folder)
    return folder


def read_cines(data: Path) -> list[LabelledStack]:
    """At end-diastole, which is near the phase of late enhancement."""
    tissues = np.zeros(len(Structure) + 1, np.uint8)
    tissues[[Structure.LV, Structure.MYOCARDIUM]] = Tissue.CAVITY, Tissue.HEALTHY
    cases = [case for case in read_training_cases(data)[0] if case.drawn[Phase.ED, :, Structure.MYOCARDIUM].all()]
    if not cases:
        raise UserError(f"No cine in {data} has its myocardium labelled on every slice at end-diastole.")
    return [
        LabelledStack(
            case.name, (), case.cine.pixels[Phase.ED], tissues[case.masks[Phase.ED]], case.cine.geometry.pixel_mm
        )
        for case in cases
    ]


def _probe() -> np.ndarray:
    """A drawn heart: a bright cavity in a dark wall, an infarct with a dark core, and the RV."""
    down, across = (np.indices((CROP_PIXELS, CROP_PIXELS)) - CROP_PIXELS / 2) / RADIUS_PIXELS
    radius, aside = np.hypot(down, across), np.abs(np.arctan2(down, across))
    image = np.full(radius.shape, 0.3, np.float32)
    image[np.hypot(down, across + 0.7) < 0.95] = 0.7
    image[radius < 1] = 0.1
    image[(radius < 0.95) & (aside < 0.9)] = 1
    image[(radius < 0.82) & (aside < 0.3)] = 0.15
    image[radius < 0.68] = 0.7
    return standardise_on_heart(np.stack([image] * DESIGN.in_channels), MIDDLE_WEIGHTS)
