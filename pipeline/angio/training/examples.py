"""ARCADE's labelled images in the network's square, and the split that holds some out."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from pipeline.angio.outlines import rasterise
from pipeline.angio.preprocessing import SIDE, Enhancement, Field, Image, Mask, enhance, to_unit_range
from pipeline.angio.segments import SEGMENTS, STENOSIS
from pipeline.errors import Rejection, UserError
from pipeline.formats import coco
from pipeline.formats.pictures import read_grey

SEED = 42
TASKS = {"syntax": set(SEGMENTS), "stenosis": {STENOSIS}}
# Correlations of thumbnails: frames of one run share their background, and copies share everything.
SAME_RUN, SAME_IMAGE = 0.6, 0.995
# The paper's equation 1 would hold out every image of a rare class.
MOST_OF_A_CLASS = 0.15


@dataclass(frozen=True)
class Example:
    name: str
    square: NDArray[np.uint8]
    inside: Mask
    labels: NDArray[np.uint8]

    @cached_property
    def sizes(self) -> dict[int, int]:
        return {label: int(size) for label, size in enumerate(np.bincount(self.labels.ravel())) if label and size}

    @property
    def shows_lesions(self) -> bool:
        """ARCADE labels an image's segments or its stenoses, never both."""
        return STENOSIS in self.sizes

    def enhanced(self, method: Enhancement) -> Image:
        return enhance(self.square.astype(np.float32), self.inside, method)


class Split(NamedTuple):
    training: list[Example]
    held_out: list[Example]
    # The names of those left out, as copies of images that are kept for reporting.
    copies: list[str]


def read_split(data: Path, held_out_share: float) -> Split:
    examples, copies = read_training_examples(data)
    return Split(*split_examples(examples, held_out_share), copies)


def read_examples(data: Path, split: str) -> list[Example]:
    examples = []
    for task, categories in TASKS.items():
        for path, outlines in coco.read_split(data / task / split).items():
            if not (outlines := [outline for outline in outlines if outline.category in categories]):
                continue
            try:
                frame = read_grey(path)
            except Rejection as error:
                raise UserError(f"{path}: {error}") from error
            field = Field.of(frame)
            inside = field.inside()
            moved = [coco.Outline(each.category, field.points_in_square(each.points)) for each in outlines]
            square = (to_unit_range(field.to_square(frame), inside) * 255).round().astype(np.uint8)
            examples.append(Example(f"{task}/{path.name}", square, inside, rasterise(moved, (SIDE, SIDE))))
    return [example for example in examples if example.sizes]


def read_training_examples(data: Path) -> tuple[list[Example], list[str]]:
    """Also names those dropped as copies of images that are kept for reporting."""
    examples = read_examples(data, "train")
    reported = read_examples(data, "val") if all((data / task / "val").is_dir() for task in TASKS) else []
    if not reported:
        return examples, []
    copied = (_thumbnails(examples) @ _thumbnails(reported).T).max(axis=1) > SAME_IMAGE
    kept = [example for example, copy in zip(examples, copied, strict=True) if not copy]
    return kept, [examples[index].name for index in np.flatnonzero(copied)]


def _thumbnails(examples: Sequence[Example]) -> NDArray[np.float32]:
    def detail(example: Example) -> NDArray[np.float32]:
        small = cv2.resize(example.square.astype(np.float32), (48, 48), interpolation=cv2.INTER_AREA)
        middle = (small - cv2.GaussianBlur(small, (0, 0), 4))[7:-7, 7:-7].ravel()
        return np.asarray((middle - middle.mean()) / max(float(np.linalg.norm(middle - middle.mean())), 1e-6))

    return np.stack([detail(example) for example in examples])


def split_examples(examples: Sequence[Example], share: float) -> tuple[list[Example], list[Example]]:
    """The paper's difficulty-aware stratified split, with frames that look like one run kept together."""
    thumbnails = _thumbnails(examples)
    runs = connected_components(thumbnails @ thumbnails.T > SAME_RUN)[1]
    counts = Counter(label for example in examples for label in example.sizes if label != STENOSIS)
    wanted = share * sum(not example.shows_lesions for example in examples)
    held: set[int] = set()

    def held_with(label: int | None, lesions: bool = False) -> int:
        among = (example for example, run in zip(examples, runs, strict=True) if run in held)
        return sum(label in example.sizes if label else example.shows_lesions == lesions for example in among)

    # A run so long that it would fill the split on its own stays in training.
    free = [index for index, run in enumerate(runs) if np.count_nonzero(runs == run) <= max(wanted / 6, 1)]
    for label, count in sorted(counts.items(), key=lambda pair: pair[1]):
        quota = min(wanted / count / sum(1 / n for n in counts.values()) * len(counts), MOST_OF_A_CLASS * count)
        holders = (index for index in free if label in examples[index].sizes)
        for index in sorted(holders, key=lambda index: examples[index].sizes[label]):
            if held_with(label) + 1 > quota or held_with(None) >= wanted / 2:
                break
            held.add(runs[index])
    random.Random(SEED).shuffle(free)
    for lesions in (False, True):
        target = max(share * sum(example.shows_lesions == lesions for example in examples), 1)
        for index in (index for index in free if examples[index].shows_lesions == lesions):
            if held_with(None, lesions) >= target:
                break
            held.add(runs[index])
    sides = [[e for e, run in zip(examples, runs, strict=True) if (run in held) == side] for side in (False, True)]
    if any(len({example.shows_lesions for example in side}) < 2 for side in sides):
        raise UserError("There are too few different images of each task to train on and to hold some out.")
    return sides[0], sides[1]
