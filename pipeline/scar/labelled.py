"""Reads labelled stacks: a folder for each patient, with slices such as `03.png` and their labels, `03_gt.png`."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipeline.errors import Rejection, UserError
from pipeline.formats.pictures import read_grey
from pipeline.imaging.arrays import Floats, Labels
from pipeline.scar.tissue import Tissue

# PNG keeps no spacing. This is typical of EMIDEC, so Dice and shares hold, and grams do not.
NOMINAL_PIXEL_MM = (1.5, 1.5)
VALIDATION_EVERY = 4
SLICE_FILE = re.compile(r"(\d+)(_gt)?\.png")


@dataclass(frozen=True, eq=False)
class LabelledStack:
    name: str
    slice_names: tuple[str, ...]
    images: Floats
    labels: Labels
    pixel_mm: tuple[float, float] = NOMINAL_PIXEL_MM

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.images.tobytes()).hexdigest()[:8]


def read_stacks(root: Path) -> list[LabelledStack]:
    folders = sorted({path.parent for path in root.glob("*/*.png") if SLICE_FILE.fullmatch(path.name)})
    if not folders:
        raise UserError(f"{root} holds no patient folders: each needs slices such as 03.png and 03_gt.png.")
    return [read_stack(folder) for folder in folders]


def read_stack(folder: Path) -> LabelledStack:
    names = sorted({found[1] for path in folder.iterdir() if (found := SLICE_FILE.fullmatch(path.name))}, key=int)
    images = [_read(folder / f"{name}.png") for name in names]
    labels = [_read(folder / f"{name}_gt.png", as_labels=True) for name in names]
    if len({plane.shape for plane in (*images, *labels)}) > 1:
        raise UserError(f"{folder.name}: The images and labels are not all of one size.")
    if not np.isin(labels, [0, *Tissue]).all():
        raise UserError(
            f"{folder.name}: The labels must use 0 (background), 1 (cavity), 2 (healthy wall), 3 (scar) and "
            "4 (no-reflow), and no others."
        )
    return LabelledStack(folder.name, tuple(names), np.array(images, np.float32), np.array(labels, np.uint8))


def split_by_patient(stacks: list[LabelledStack]) -> tuple[list[LabelledStack], list[LabelledStack]]:
    """For training, and for validation. Dealt in order of name, so that both have their share of each kind."""
    validation = stacks[1::VALIDATION_EVERY]
    return [stack for stack in stacks if stack not in validation], validation


def _read(path: Path, as_labels: bool = False) -> np.ndarray:
    try:
        return read_grey(path, as_labels)
    except Rejection as error:
        raise UserError(f"{path.parent.name}: {path.name} is missing or unusable. {error}") from error
