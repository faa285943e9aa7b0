"""Steps that every way of making a bundle shares."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np

from pipeline.cine.labelled.case import LabelledCase
from pipeline.cine.labelled.comparison import Comparison, compare
from pipeline.cine.labelled.folders import read_training_cases
from pipeline.cine.labelled.split import SEED
from pipeline.cine.manifest import CLASSIFIER_FILE, ClassifierSpec
from pipeline.cine.patterns import CLASSES
from pipeline.cine.segmentation.segmenter import Segmenter
from pipeline.cine.segmented import Segmented
from pipeline.cine.training import classifier
from pipeline.cine.training.limits import SegmentedCases
from pipeline.errors import Rejection, UserError
from pipeline.imaging.contours import Contours
from pipeline.imaging.label_order import OUR_ORDER, LabelOrder
from pipeline.training.loop import RunFiles

Say = Callable[[str], None]


@dataclass(frozen=True)
class Run:
    # A folder for each hospital.
    data: Sequence[Path]
    out: Path
    name: str
    budget_s: float
    # Where the cases come from and on what terms. The bundle carries it.
    credit: str
    # Of the labels: one for all the folders, or one for each.
    orders: Sequence[LabelOrder] = (OUR_ORDER,)


def read_hospitals(
    folders: Sequence[Path], orders: Sequence[LabelOrder], say: Say
) -> tuple[list[list[LabelledCase]], list[str]]:
    """The training cases of each folder, and the names of those left out."""
    if len(orders) not in (1, len(folders)):
        raise UserError(f"Give --labels once, or once for each of the {len(folders)} folders in their order.")
    read = [read_training_cases(folder, order) for folder, order in zip(folders, cycle(orders))]
    if leaked := [name for _, names in read for name in names]:
        say(f"Left out, as copies of test cases: {', '.join(leaked)}")
    return [cases for cases, _ in read], leaked


def segment_cases(segmenter: Segmenter, cases: Sequence[LabelledCase]) -> SegmentedCases:
    """A case in which no heart is found gets empty contours."""

    def segmented(case: LabelledCase) -> Segmented:
        try:
            return segmenter.segment(case.cine)
        except Rejection:
            return Segmented(Contours(case.cine.geometry, np.zeros_like(case.masks)))

    return [(case, segmented(case)) for case in cases]


def compared(segmented: SegmentedCases) -> list[Comparison]:
    return [compare(case, found.contours.labels) for case, found in segmented]


def whole_hearts(segmented: SegmentedCases) -> SegmentedCases:
    """Those that the limits and the classifier can learn from."""
    return [(case, found) for case, found in segmented if case.fully_drawn]


def fit_patterns(segmented: SegmentedCases, folder: Path, say: Say) -> tuple[ClassifierSpec | None, float | None]:
    """Writes the classifier into `folder`, and gives its cross-validated accuracy. None with too few cases."""
    labelled = [(case, found.contours) for case, found in segmented if case.group in CLASSES]
    if strays := [f"{case.name} ({case.group})" for case, _ in segmented if case.group and case.group not in CLASSES]:
        say(f"Left out of the classifier, because their Group is none of {', '.join(CLASSES)}: {', '.join(strays)}")
    counts = Counter(case.group for case, _ in labelled)
    if min(counts[pattern] for pattern in CLASSES) < classifier.FOLDS:
        say(f"No new classifier: it needs {classifier.FOLDS} whole hearts whose Group is each of {', '.join(CLASSES)}.")
        return None, None
    random = np.random.default_rng(SEED)
    examples = [example for case, masks in labelled for example in classifier.examples_for(case, masks, random)]
    spec, accuracy = classifier.fit_classifier(examples, folder / CLASSIFIER_FILE)
    return spec, round(accuracy, 3)


def effort(name: str, stages: Sequence[Path]) -> dict[str, float]:
    ends = [RunFiles(stage, name).read_curve()[-1] for stage in stages]
    return {key: round(sum(end[key] for end in ends), 1) for key in ("seconds", "epoch")}
