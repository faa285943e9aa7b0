"""Divides labelled cases by patient, so that no image is on both sides of a line."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline.errors import UserError
from pipeline.formats.acdc import LabelledCase, read_labelled_cases

SEED = 42


@dataclass(frozen=True)
class Split:
    training: list[LabelledCase]
    validation: list[LabelledCase]
    internal_test: list[LabelledCase]


def read_training_cases(data: Path) -> tuple[list[LabelledCase], list[str]]:
    """The cases of `data/training`, or of `data` itself, and the names of those dropped as copies of test cases."""
    if not (data / "training").is_dir():
        return read_labelled_cases(data), []
    cases = read_labelled_cases(data / "training")
    tested = {case.fingerprint for case in read_labelled_cases(data / "testing")} if (data / "testing").is_dir() else ()
    leaked = [case.name for case in cases if case.fingerprint in tested]
    return [case for case in cases if case.name not in leaked], leaked


def split_cases(cases: Sequence[LabelledCase], validation_share: float, test_share: float, seed: int) -> Split:
    """Stratified by class. Cases with the same images stay together."""
    copies: dict[str, list[LabelledCase]] = {}
    for case in cases:
        copies.setdefault(case.fingerprint, []).append(case)
    by_class: dict[str, list[list[LabelledCase]]] = {}
    for patient in copies.values():
        by_class.setdefault(patient[0].group or "", []).append(patient)
    shuffler = random.Random(seed)
    ranked = []
    for _, patients in sorted(by_class.items()):
        shuffler.shuffle(patients)
        ranked += [((rank + 0.5) / len(patients), patient) for rank, patient in enumerate(patients)]
    # Any stretch of this order holds the classes in proportion.
    order = [patient for _, patient in sorted(ranked, key=lambda pair: pair[0])]
    validation_end = max(round(len(order) * validation_share), 1)
    test_end = validation_end + round(len(order) * test_share)
    if test_end >= len(order):
        raise UserError(f"{len(order)} different cases are too few to train on and to hold some out.")

    def flat(patients: list[list[LabelledCase]]) -> list[LabelledCase]:
        return sorted((case for patient in patients for case in patient), key=lambda case: case.name)

    return Split(flat(order[test_end:]), flat(order[:validation_end]), flat(order[validation_end:test_end]))
