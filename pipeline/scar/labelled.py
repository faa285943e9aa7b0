"""Reads labelled stacks: a folder for each patient, with slices such as `03.png` and their labels, `03_gt.png`."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from PIL import Image
from pydantic import Field, TypeAdapter, ValidationError

from pipeline.errors import Rejection, UserError
from pipeline.formats.pictures import read_grey
from pipeline.formats.text import read_text
from pipeline.imaging.arrays import Floats, Labels
from pipeline.scar.tissue import Tissue

# PNG keeps no spacing. This is typical of EMIDEC, so Dice and shares hold, and grams do not.
NOMINAL_PIXEL_MM = (1.5, 1.5)
VALIDATION_EVERY = 4
# Where a signed case has its late enhancement, and the file that gives the size of its pixels.
CASE_FOLDER, SPACING_FILE = "late_enhancement", "pixel_mm.json"
_SPACING = TypeAdapter(tuple[Annotated[float, Field(ge=0.1, le=10)], Annotated[float, Field(ge=0.1, le=10)]])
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
    paths = (*root.glob("*/*.png"), *root.glob(f"*/{CASE_FOLDER}/*.png"))
    folders = sorted({path.parent for path in paths if SLICE_FILE.fullmatch(path.name)})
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
    name = folder.parent.name if folder.name == CASE_FOLDER else folder.name
    return LabelledStack(name, tuple(names), np.array(images, np.float32), np.array(labels, np.uint8), _spacing(folder))


def write_stack(images: Floats, labels: Labels, pixel_mm: tuple[float, float], folder: Path) -> None:
    """In 16 bits, with one scale for the stack."""
    folder.mkdir(parents=True)
    greys = ((images - images.min()) * (65535 / max(float(np.ptp(images)), 1e-6))).round().astype(np.uint16)
    for number, (grey, plane) in enumerate(zip(greys, labels, strict=True), 1):
        Image.fromarray(grey).save(folder / f"{number:02d}.png")
        Image.fromarray(plane).save(folder / f"{number:02d}_gt.png")
    (folder / SPACING_FILE).write_bytes(_SPACING.dump_json(pixel_mm))


def _spacing(folder: Path) -> tuple[float, float]:
    if not (path := folder / SPACING_FILE).exists():
        return NOMINAL_PIXEL_MM
    try:
        return _SPACING.validate_json(read_text(path))
    except ValidationError:
        raise UserError(f"{path} must hold the millimetres between rows and between columns, as [1.5, 1.5].") from None


def split_by_patient(stacks: list[LabelledStack]) -> tuple[list[LabelledStack], list[LabelledStack]]:
    """For training, and for validation. Dealt in order of name, so that both have their share of each kind."""
    validation = stacks[1::VALIDATION_EVERY]
    return [stack for stack in stacks if stack not in validation], validation


def _read(path: Path, as_labels: bool = False) -> np.ndarray:
    try:
        return read_grey(path, as_labels)
    except Rejection as error:
        raise UserError(f"{path.parent.name}: {path.name} is missing or unusable. {error}") from error
