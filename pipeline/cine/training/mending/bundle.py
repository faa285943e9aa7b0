"""`cinenode train mending`: from labelled cines to a bundle."""

from functools import partial
from pathlib import Path

import numpy as np
import torch

from pipeline.bundles import checksums
from pipeline.cine.labelled.folders import read_training_cases
from pipeline.cine.labelled.split import SEED, split_cases
from pipeline.cine.mending.crop import CHANNELS
from pipeline.cine.mending.manifest import NETWORK, MendingManifest
from pipeline.cine.mending.mender import Click, network_input
from pipeline.cine.phantom.stack import Phantom
from pipeline.cine.training.mending.task import FIRST_CLICKS, Clicks
from pipeline.errors import UserError
from pipeline.imaging.contours import Structure
from pipeline.inference.backend import Batch
from pipeline.training.lone_network import effort, train_once, write_network
from pipeline.training.loop import OnProgress, RunFiles, Schedule
from pipeline.training.unets import Architecture, Design, UNet

DESIGN = Design(Architecture.PLAIN, (32, 48, 64, 96), CHANNELS, len(Structure) + 1, half_resolution=True)
SCHEDULE = Schedule(3e-3, weight_decay=0.05, batch_size=FIRST_CLICKS, curve_points=15, stretch=(0, 1), turn=0.015)
VALIDATION_SHARE = 0.1


def train_bundle(data: Path, out: Path, name: str, credit: str, budget_s: float, report: OnProgress) -> Path:
    cases, _ = read_training_cases(data)
    if partly := [case.name for case in cases if not case.fully_drawn]:
        raise UserError(f"Mending is learnt from cases with the RV, the myocardium and the LV. {partly[0]} lacks one.")
    split = split_cases(cases, VALIDATION_SHARE, test_share=0, seed=SEED)
    torch.manual_seed(SEED)
    model, task = UNet(DESIGN), partial(Clicks, split.training, split.validation)
    last = train_once(model, task, SCHEDULE, RunFiles(out, NETWORK), budget_s, report)
    folder = write_network(model, NETWORK, _probe(), out)
    training = {
        "credit": credit,
        **effort(last),
        "fingerprints": " ".join(sorted(case.fingerprint for case in split.training)),
        "validation": " ".join(case.name for case in split.validation),
    }
    MendingManifest(pipeline="mending", name=name, checksums=checksums(folder), training=training).write(folder)
    return folder


def _probe() -> Batch:
    """The phantom without its RV, and a click where that should be."""
    phantom, index = Phantom(phases=2), 3
    labels = phantom.labels[0, index]
    row, column = np.median(np.argwhere(labels == Structure.RV), axis=0).astype(int)
    clicks, drawn = [Click(row, column, Structure.RV, inside=True)], labels * (labels != Structure.RV)
    return network_input(phantom.cine().pixels[0], index, drawn, phantom.geometry.pixel_mm, clicks)[0]
