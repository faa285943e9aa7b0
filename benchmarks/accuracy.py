"""What speed costs in accuracy: each way of running the cine networks, against fp32 PyTorch.

It needs CINENODE_DATA. The instruction set is fixed when a process starts, so each way gets a process of its own.
"""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.common import hardware
from node.exams.registry import MR
from pipeline.cine.evaluation.cases import SERVED, run_case
from pipeline.cine.labelled.folders import read_labelled_cases
from pipeline.cine.models import load_models
from pipeline.errors import UserError
from pipeline.imaging.contours import Structure
from pipeline.inference.selection import AUTOMATIC_ORDER, Choice
from tests.support import needs
from tests.support.examining import exam_with, examine

# A back end, and the most that oneDNN may use.
WAYS = [(backend, "ALL") for backend in reversed(AUTOMATIC_ORDER)]
WAYS += [("openvino-float", "AVX2"), ("openvino", "AVX2")]
# ACDC has only ED and ES, so these show whether the same phases are chosen.
CINES = ("ge-SCD0000101", "ge-SCD0000301", "siemens-bivme")


def measured(backend):
    models = load_models(None, Choice(backend))
    cases = read_labelled_cases(needs.data("acdc", "testing"))
    outcomes = [run_case(case, models, every_source=False, with_overlaps=True) for case in cases]
    dice = np.mean([outcome.mean(SERVED, "dice", tuple(Structure)) for outcome in outcomes])
    of_cases = [outcome.measurements.get(SERVED, {}).get("lv_ef_pct", np.nan) for outcome in outcomes]
    return models.backend, dice, np.array(of_cases), np.array([cine_lvef(name, models) for name in CINES])


def cine_lvef(name, models):
    with TemporaryDirectory() as folder:
        paths = sorted(path for path in needs.data("dicom", name, "dicom").rglob("*") if path.is_file())
        examined = examine(exam_with(MR, models), paths, Path(folder))
    return examined.report.measurements["lv_ef_pct"]


def main():
    print(hardware())
    reference = None
    for backend, instructions in WAYS:
        os.environ["ONEDNN_MAX_CPU_ISA"] = instructions
        try:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                description, *figures = process.submit(measured, backend).result()
        except UserError as absence:
            print(f"NOT RUN. {absence}")
            continue
        reference = reference or figures
        dice, of_cases, of_cines = (ours - theirs for ours, theirs in zip(figures, reference, strict=True))
        print(
            f"{description}; instructions: {instructions}\n  Dice {figures[0]:.4f} ({dice:+.4f}). LVEF moves by "
            f"{np.abs(of_cases).mean():.2f} on average and {np.abs(of_cases).max():.2f} at most on {len(of_cases)} "
            f"cases, and by {np.abs(of_cines).max():.2f} at most on {len(CINES)} whole cines.",
            flush=True,
        )


if __name__ == "__main__":
    main()
