"""`cinenode train long-axis`: from labelled four-chamber frames to a bundle."""

from functools import partial
from pathlib import Path

import numpy as np
import torch

from pipeline.bundles import checksums
from pipeline.cine.labelled.four_chamber import read_frames, split_by_patient
from pipeline.cine.labelled.split import SEED
from pipeline.cine.long_axis.crop import CROP_PIXELS, LV_PIXELS
from pipeline.cine.long_axis.manifest import NETWORK, LongAxisManifest
from pipeline.cine.segmentation.preprocessing import standardise
from pipeline.cine.training.long_axis.task import Cavities
from pipeline.training.lone_network import effort, train_once, write_network
from pipeline.training.loop import OnProgress, RunFiles, Schedule
from pipeline.training.unets import Architecture, Design, UNet

DESIGN = Design(Architecture.PLAIN, (16, 32, 64, 80, 96), in_channels=1, classes=2, half_resolution=True)
SCHEDULE = Schedule(learning_rate=3e-3, weight_decay=0.05, batch_size=16, curve_points=25, stretch=(0, 1), turn=0.015)


def train_bundle(data: Path, out: Path, name: str, credit: str, budget_s: float, report: OnProgress) -> Path:
    split = split_by_patient(read_frames(data))
    torch.manual_seed(SEED)
    model, task = UNet(DESIGN), partial(Cavities, split.training, split.validation)
    last = train_once(model, task, SCHEDULE, RunFiles(out, NETWORK), budget_s, report)
    folder = write_network(model, NETWORK, _probe(), out)
    training = {
        "credit": credit,
        **effort(last),
        "fingerprints": " ".join(sorted(frame.fingerprint for frame in (*split.training, *split.validation))),
        "test_patients": " ".join(sorted({frame.patient for frame in split.test})),
    }
    LongAxisManifest(pipeline="long-axis", name=name, checksums=checksums(folder), training=training).write(folder)
    return folder


def _probe() -> np.ndarray:
    """A drawn heart, upright: a bright cavity in a dark wall, and an atrium beyond the valve."""
    down, across = np.indices((CROP_PIXELS, CROP_PIXELS)) - CROP_PIXELS / 2
    valve = LV_PIXELS / 2

    def within(centre: float, length: float, width: float) -> np.ndarray:
        return np.asarray(np.hypot((down - centre) / length, across / width) < 1)

    image = np.full(down.shape, 0.05, np.float32)
    image[within(10, 52, 30)] = 0.6
    image[within(15, 49, 23) & (down < valve)] = 0.2
    image[(within(15, 45, 17) & (down < valve)) | within(valve + 12, 16, 16)] = 0.9
    return standardise(image[None])
