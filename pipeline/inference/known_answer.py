"""A stored input and the answer that each network must give for it. Both are PNGs, with channels stacked downwards."""

from pathlib import Path

import cv2
import numpy as np

from pipeline.inference.backend import Batch, Network

PROBE_FILE = "probe.png"
# A standardised value of 0 is stored as this grey, and each unit as this many steps.
PROBE_ZERO, PROBE_STEPS = 96, 32
# Share of the answer's foreground that may differ. bf16 and FP16 differ by under 0.01.
TOLERANCE = 0.03


class WrongAnswer(Exception):
    pass


def answer_file(model: Path) -> Path:
    return model.with_suffix(".answer.png")


def write_probe(folder: Path, sample: Batch) -> None:
    _write(folder / PROBE_FILE, sample * PROBE_STEPS + PROBE_ZERO)


def read_probe(folder: Path) -> Batch:
    return ((_read(folder / PROBE_FILE) - PROBE_ZERO) / PROBE_STEPS).astype(np.float32)


def write_answer(model: Path, reference: Network) -> None:
    _write(answer_file(model), reference(read_probe(model.parent)[None])[0] * 255)


def verify(model: Path, network: Network) -> None:
    probe = read_probe(model.parent)
    expected = _read(answer_file(model)) / 255
    # The blank between two probes shows up a back end that mixes the samples of a batch.
    answers = network(np.stack([probe, np.zeros_like(probe), probe]))[::2]
    foreground = max(float((1 - expected[0]).sum()), 0.01 * expected[0].size)
    error = np.abs(np.round(answers * 255) / 255 - expected).sum(axis=(1, 2, 3)).max() / 2 / foreground
    if not error <= TOLERANCE:
        raise WrongAnswer(f"its answer for the built-in input of {model.name} is off by {error:.1%}")


def _write(path: Path, planes: Batch) -> None:
    cv2.imwrite(str(path), np.concatenate(planes.round().clip(0, 255)).astype(np.uint8))


def _read(path: Path) -> Batch:
    stacked = np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), np.float32)
    side = stacked.shape[1]
    return stacked.reshape(-1, side, side)
