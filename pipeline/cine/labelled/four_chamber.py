"""Labelled four-chamber frames: images/PATIENT_FRAME.jpg, and masks/PATIENT_FRAME.png with 3 for the LV cavity."""

import hashlib
import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipeline.cine.labelled.split import SEED
from pipeline.cine.segmentation.preprocessing import to_unit_range
from pipeline.errors import Rejection, UserError
from pipeline.formats.pictures import read_grey
from pipeline.imaging.arrays import Floats
from pipeline.imaging.contours import Structure

# The frames have no spacing. At this one their median LV has an adult's length.
NOMINAL_PIXEL_MM = (1.1, 1.1)
VALIDATION_SHARE, TEST_SHARE = 0.08, 0.15
MIN_CAVITY_PIXELS = 50
PICTURES = (".jpg", ".jpeg", ".png")


@dataclass(frozen=True, eq=False)
class LabelledFrame:
    name: str
    # In the unit range.
    image: Floats
    cavity: np.ndarray

    @property
    def patient(self) -> str:
        return self.name.rsplit("_", 1)[0]

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(np.packbits(self.cavity).tobytes()).hexdigest()[:8]


@dataclass(frozen=True)
class Split:
    training: list[LabelledFrame]
    # Followed during training, and free to choose by.
    validation: list[LabelledFrame]
    # For the reported figure alone.
    test: list[LabelledFrame]


def read_frames(data: Path) -> list[LabelledFrame]:
    pictures = sorted(
        path for path in data.glob("images/*") if path.suffix.lower() in PICTURES and not path.name.startswith(".")
    )
    if not pictures:
        raise UserError(f"{data} has no frames. It needs images/NAME.jpg and masks/NAME.png.")
    return [_read(path, data / "masks" / f"{path.stem}.png") for path in pictures]


def _read(picture: Path, mask: Path) -> LabelledFrame:
    if not mask.is_file():
        raise UserError(f"{picture} has no mask: {mask} is missing.")
    image, cavity = _grey(picture), _grey(mask) == Structure.LV
    if image.shape != cavity.shape:
        raise UserError(f"{mask} is not the size of its image.")
    if cavity.sum() < MIN_CAVITY_PIXELS:
        raise UserError(f"{mask} has no LV cavity, which is label {Structure.LV.value}.")
    return LabelledFrame(picture.stem, to_unit_range(image[None, None].astype(np.float32))[0, 0], cavity)


def _grey(path: Path) -> np.ndarray:
    try:
        return read_grey(path)
    except Rejection as fault:
        raise UserError(f"{path}: {fault}") from fault


def split_by_patient(frames: list[LabelledFrame]) -> Split:
    patients = sorted({frame.patient for frame in frames})
    random.Random(SEED).shuffle(patients)
    tested, held_out = (round(share * len(patients)) for share in (TEST_SHARE, TEST_SHARE + VALIDATION_SHARE))

    def of(chosen: list[str]) -> list[LabelledFrame]:
        return [frame for frame in frames if frame.patient in chosen]

    return Split(training=of(patients[held_out:]), validation=of(patients[tested:held_out]), test=of(patients[:tested]))
