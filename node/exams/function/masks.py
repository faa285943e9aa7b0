"""The masks that `cinenode analyze` writes, and that its `--contours` reads back."""

from pathlib import Path

import numpy as np
from pydantic import BaseModel, PositiveInt, ValidationError

from node.exams.function.contouring import Contoured
from node.exams.function.drawing import Choosing
from node.exams.function.selection import CineInput, CineSelection, Option
from node.exams.function.stack import DrawnStack, NoStack
from pipeline.cine.measurement.phases import best_fitting_phases
from pipeline.cine.segmented import AS_FOUND, Segmented
from pipeline.errors import Rejection
from pipeline.formats.nifti_grid import FileGrid
from pipeline.formats.nifti_labels import OtherGrid, read_labels, write_labels
from pipeline.formats.text import read_text
from pipeline.imaging.arrays import Labels
from pipeline.imaging.contours import Contours, DrawnBy, Phase
from pipeline.imaging.series import ImageSeries
from pipeline.report.model import PREVIOUS_RESULT_FILE, RESULT_FILE

MASK_FILES = {Phase.ED: "mask_ed.nii.gz", Phase.ES: "mask_es.nii.gz"}
FROM_FILES = "The contours were read from mask files, and measured as they are. No network was run on the stack."
PHASES_FITTED = "The masks name no phases, so they are shown on those that they fit best. No volume depends on that."
PHASES_EXAMPLE = '{"stack": {"ed_phase": 1, "es_phase": 9}}'


class _Phases(BaseModel):
    ed_phase: PositiveInt
    es_phase: PositiveInt


class _SeriesUse(BaseModel):
    uid: str
    used: bool


class _Earlier(BaseModel):
    """The little that is needed of the result beside the masks, so that it can also be written by hand."""

    stack: _Phases | None = None
    series: list[_SeriesUse] = []


def write_masks(cine: CineInput, contours: Contours, out: Path) -> None:
    labels, grid = contours.on_scanner_grid(), _grid(cine)
    for phase, name in MASK_FILES.items():
        write_labels(out / name, labels[phase], grid)


def drawn_from_masks(selection: CineSelection, folder: Path) -> DrawnStack | NoStack:
    """Raises Rejection unless the folder holds both masks, for one of the selection's stacks."""
    choosing = Choosing(selection)
    if not selection.options:
        return choosing.refused()
    for name in MASK_FILES.values():
        if not (folder / name).is_file():
            raise Rejection(f"There is no {name} in {folder}.")
    earlier = _earlier_result(folder)
    used, contours = _first_that_fits(_likely_stacks(selection, earlier), folder, earlier)
    for option in selection.options:
        if option is not used:
            choosing.leave_out(option, "the masks belong to another stack")
    used.input.source.notes.append(FROM_FILES)
    if earlier.stack is None and not used.input.series.ed_and_es_only:
        used.input.source.notes.append(PHASES_FITTED)
    return choosing.using(used, Contoured(AS_FOUND, Segmented(contours)))


def _grid(cine: CineInput) -> FileGrid:
    geometry = cine.series.geometry
    if cine.grid:
        return cine.grid
    if geometry.placement is None:
        raise Rejection("The images do not say where they lie, so their masks have no grid.")
    return FileGrid.around(geometry.placement, *geometry.on_scanner_grid(cine.series.pixels[0, 0]).shape)


def _earlier_result(folder: Path) -> _Earlier:
    for path in (folder / RESULT_FILE, folder / PREVIOUS_RESULT_FILE):
        try:
            if path.is_file() and (earlier := _Earlier.model_validate_json(read_text(path))).stack:
                return earlier
        except ValidationError:
            raise Rejection(f"{path} must be JSON that names the phases, as in {PHASES_EXAMPLE}.") from None
    return _Earlier()


def _likely_stacks(selection: CineSelection, earlier: _Earlier) -> list[Option]:
    """A stack and its look-alikes may share one grid, and only the earlier result tells them apart."""
    used = {series.uid for series in earlier.series if series.used}
    named = [each for each in selection.options if each.stack and each.stack.frames[0].series_uid in used]
    return named or selection.options


def _first_that_fits(options: list[Option], folder: Path, earlier: _Earlier) -> tuple[Option, Contours]:
    faults = []
    for option in options:
        series, grid = option.input.series, _grid(option.input)
        try:
            volumes = np.stack([read_labels(folder / name, grid) for name in MASK_FILES.values()])
        except OtherGrid as fault:
            faults.append(fault)
            continue
        labels = series.geometry.from_scanner_grid(volumes)
        return option, Contours(series.geometry, labels, _phases(series, labels, earlier), DrawnBy.FILE)
    raise faults[0]


def _phases(series: ImageSeries, labels: Labels, earlier: _Earlier) -> tuple[int, int]:
    if series.ed_and_es_only:
        return 0, 1
    if earlier.stack is None:
        return best_fitting_phases(series, labels)
    ed, es = earlier.stack.ed_phase, earlier.stack.es_phase
    if max(ed, es) > len(series.pixels):
        raise Rejection(f"{RESULT_FILE} names phase {max(ed, es)}, and the stack has {len(series.pixels)}.")
    if ed == es:
        raise Rejection(f"{RESULT_FILE} names phase {ed} as both ED and ES.")
    return ed - 1, es - 1
