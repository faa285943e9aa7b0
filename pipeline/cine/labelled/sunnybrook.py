"""Patient folders of PNG slices, as the Sunnybrook Cardiac Data is passed around: `ed_04.png` and `ed_04_gt.png`."""

import re
from pathlib import Path

import cv2
import numpy as np

from pipeline.body import Body
from pipeline.cine.labelled.case import LabelledCase, labels_in
from pipeline.errors import Rejection
from pipeline.imaging.contours import Phase
from pipeline.imaging.geometry import Geometry
from pipeline.imaging.label_order import LabelOrder
from pipeline.imaging.series import ImageSeries

LABEL_FILES = "e[ds]_*_gt.png"
# PNG keeps no spacing. These are typical of the originals, so Dice and EF hold, and volumes are only rough.
PIXEL_MM, SLICE_SPACING_MM = 1.36, 9.0


def read_sunnybrook_case(folder: Path, order: LabelOrder) -> LabelledCase:
    """Only contoured slices have a file. The nearest one stands in for a slice that a phase lacks, as not drawn."""
    files = {phase: _label_files(folder, phase) for phase in Phase}
    numbers = sorted({*files[Phase.ED], *files[Phase.ES]})
    if len(numbers) < 2:
        raise Rejection("The images hold a single slice, and a stack is needed.")
    nearest = [_nearest(files[phase], number) for phase in Phase for number in numbers]
    planes = [_read(path.with_name(path.name.replace("_gt", ""))) for path in nearest] + list(map(_read, nearest))
    if len({plane.shape for plane in planes}) > 1:
        raise Rejection("The images and labels are not all of one size.")
    pixels, masks = np.reshape(planes, (2, len(Phase), len(numbers), *planes[0].shape))
    masks = masks * np.array([[number in files[phase] for number in numbers] for phase in Phase])[:, :, None, None]
    masks = np.stack([order.applied(masks[phase], f"{phase.name.lower()}_*_gt.png") for phase in Phase])
    geometry = Geometry((PIXEL_MM, PIXEL_MM), tuple(SLICE_SPACING_MM * (number - numbers[0]) for number in numbers))
    cine = ImageSeries(pixels.astype(np.float32), geometry, given_frames=(1, 2))
    return LabelledCase(folder.name, cine, Body(), None, masks, labels_in(masks, over=(2, 3)))


def _label_files(folder: Path, phase: Phase) -> dict[int, Path]:
    pattern = re.compile(rf"{phase.name.lower()}_(\d+)_gt\.png")
    files = {int(found[1]): path for path in folder.iterdir() if (found := pattern.fullmatch(path.name))}
    if not files:
        raise Rejection(f"There is no labelled slice at {phase.words}, such as {phase.name.lower()}_04_gt.png.")
    return files


def _nearest(files: dict[int, Path], number: int) -> Path:
    return files[min(sorted(files), key=lambda other: abs(other - number))]


def _read(path: Path) -> np.ndarray:
    plane = cv2.imread(str(path), cv2.IMREAD_ANYDEPTH) if path.is_file() else None
    if plane is None:
        raise Rejection(f"{path.name} is missing, or is not a picture.")
    return plane
