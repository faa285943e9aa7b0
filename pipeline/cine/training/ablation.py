"""`cinenode train loss-ablation`: the paper's seven losses on a plain U-Net (its 2.6)."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from pipeline.cine.labelled.folders import read_training_cases
from pipeline.cine.labelled.split import SEED, split_cases
from pipeline.cine.published import ABLATION
from pipeline.cine.training.networks import train_networks
from pipeline.cine.training.presets import CLASSES, PRESETS
from pipeline.formats.text import write_csv
from pipeline.imaging.label_order import OUR_ORDER, LabelOrder
from pipeline.training.loop import OnProgress, RunFiles, Schedule
from pipeline.training.unets import Architecture, Design

SMALL_DESIGN = Design(Architecture.PLAIN, (8, 16, 32, 64), 1, CLASSES, half_resolution=True)
SMALL_SCHEDULE = Schedule(learning_rate=3e-3, weight_decay=1e-5, batch_size=8, epochs=20)
# The small study trains on every fourth case.
SMALL_STRIDE = 4
SETTLED_AFTER_EPOCH, PLATEAU_EPOCHS = 10, 5
NO_TIME_LIMIT_S = 1e9


def stability(dice: list[float]) -> tuple[float, float]:
    """In points: the SD over the last five epochs, and the RMS change from epoch to epoch after the tenth."""
    points = 100 * np.array(dice)
    changes = np.diff(points[SETTLED_AFTER_EPOCH - 1 :])
    return float(points[-PLATEAU_EPOCHS:].std(ddof=1)), float(np.sqrt(np.mean(changes**2)))


def run_ablation(
    data: Path, out: Path, full_size: bool, epochs: int | None, report: OnProgress, order: LabelOrder = OUR_ORDER
) -> list[dict[str, object]]:
    paper = PRESETS["paper"]
    cases, _ = read_training_cases(data, order)
    split = split_cases(cases, paper.validation_share, paper.internal_test_share, SEED)
    design, schedule = (
        (paper.networks[Architecture.PLAIN], paper.schedule) if full_size else (SMALL_DESIGN, SMALL_SCHEDULE)
    )
    training = split.training if full_size else split.training[::SMALL_STRIDE]
    rows: list[dict[str, object]] = []
    for alpha, published in ABLATION.items():
        name = {0.0: "dice", 1.0: "cross-entropy"}.get(alpha, f"hybrid-{alpha}")
        preset = replace(
            paper, networks={name: design}, schedule=replace(schedule, epochs=epochs or schedule.epochs), alpha=alpha
        )
        train_networks(preset, training, split.validation, out, NO_TIME_LIMIT_S, report)
        curve = RunFiles(out, name).read_curve()
        kept = min(curve, key=lambda point: point["validation_loss"])
        plateau, fluctuation = stability([point["validation_dice"] for point in curve])
        ours = {"Dice, %": 100 * kept["validation_dice"], "Plateau SD": plateau, "Fluctuation": fluctuation}
        theirs = {f"Paper {key}": value for key, value in zip(ours, published, strict=True)}
        rows.append({"Loss": name, **{key: round(value, 2) for key, value in ours.items()}, **theirs})
    write_csv(out / "ablation.csv", rows)
    return rows
