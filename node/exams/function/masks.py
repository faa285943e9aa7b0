"""The masks that `cinenode analyze` writes, and that its `--contours` reads back."""

from pathlib import Path

import numpy as np
from pydantic import BaseModel, PositiveInt, ValidationError

from node.exams.function.contouring import Contoured
from node.exams.function.drawing import Choosing
from node.exams.function.selection import CineInput, CineSelection, Option
from node.exams.function.stack import DrawnStack, NoStack
from pipeline.cine.measurement.phases import best_fitting_phases
from pipeline.cine.quality.fit import misfit
from pipeline.cine.segmented import AS_FOUND, Segmented
from pipeline.errors import Rejection
from pipeline.formats import EXPORT_ADVICE, OTHER_MASK_FORMATS
from pipeline.formats.nifti_grid import FileGrid
from pipeline.formats.nifti_labels import OtherGrid, read_labels, write_labels
from pipeline.formats.text import read_text
from pipeline.imaging.arrays import Labels
from pipeline.imaging.contours import Contours, DrawnBy, Phase
from pipeline.imaging.label_order import LabelOrder
from pipeline.imaging.series import ImageSeries
from pipeline.report.model import PREVIOUS_RESULT_FILE, RESULT_FILE

MASK_FILES = {Phase.ED: "mask_ed.nii.gz", Phase.ES: "mask_es.nii.gz"}
FROM_FILES = "The contours were read from mask files, and measured as they are. No network was run on the stack."
PHASES_FITTED = "The masks name no phases, so they are shown on those that they fit best. No volume depends on that."
# The files of a copied folder have their times in any order.
COPYING_S = 1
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


def drawn_from_masks(selection: CineSelection, folder: Path, order: LabelOrder) -> DrawnStack | NoStack:
    """Raises Rejection unless the folder holds both masks, for one of the selection's stacks."""
    choosing = Choosing(selection)
    if not selection.options:
        return choosing.refused()
    _check_files(folder)
    earlier = _earlier_result(folder)
    used, contours = _first_that_fits(_likely_stacks(selection, earlier), folder, earlier, order)
    for option in selection.options:
        if option is not used:
            choosing.leave_out(option, "the masks belong to another stack")
    used.input.source.notes.append(FROM_FILES)
    if earlier.stack is None and not used.input.series.ed_and_es_only:
        used.input.source.notes.append(PHASES_FITTED)
    return choosing.using(used, Contoured(AS_FOUND, Segmented(contours)))


def _check_files(folder: Path) -> None:
    """An editor may save its work in its own format, and leave the masks that it opened as they were."""
    masks = [folder / name for name in MASK_FILES.values()]
    others = sorted(path for path in folder.glob("[!.]*") if path.name.lower().endswith(OTHER_MASK_FORMATS))
    if missing := [mask.name for mask in masks if not mask.is_file()]:
        found = f" {others[0].name} is in a format that is not read. {EXPORT_ADVICE}" if others else ""
        raise Rejection(f"There is no {missing[0]} in {folder}.{found}")
    saved = max(mask.stat().st_mtime for mask in masks)
    if newer := [path.name for path in others if path.stat().st_mtime > saved + COPYING_S]:
        raise Rejection(
            f"{newer[0]} is newer than the masks, and is in a format that is not read. "
            f"{EXPORT_ADVICE} If it holds no edit, move it out of {folder}."
        )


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


def _first_that_fits(
    options: list[Option], folder: Path, earlier: _Earlier, order: LabelOrder
) -> tuple[Option, Contours]:
    faults: list[Rejection] = []
    for option in options:
        series, grid = option.input.series, _grid(option.input)
        try:
            volumes = np.stack([read_labels(folder / name, grid, order) for name in MASK_FILES.values()])
        except OtherGrid as fault:
            faults.append(fault)
            continue
        labels = series.geometry.from_scanner_grid(volumes)
        contours = Contours(series.geometry, labels, _phases(series, labels, earlier), DrawnBy.FILE)
        if not (fault_in_fit := _misfit(series, contours, series.ed_and_es_only or earlier.stack is not None)):
            return option, contours
        faults.append(Rejection(fault_in_fit))
    raise next((fault for fault in faults if not isinstance(fault, OtherGrid)), faults[0])


def _misfit(series: ImageSeries, contours: Contours, names_phases: bool) -> str | None:
    every = range(len(series.pixels))
    names = [phase.words for phase in Phase] if series.ed_and_es_only else [f"phase {each + 1}" for each in every]
    for phase, file in MASK_FILES.items():
        own = contours.phases[phase]
        # Masks that lie elsewhere fit any phase by chance, so a guessed phase proves nothing.
        allowed, others = ([own], list(enumerate(names))) if names_phases else ([own, *every[::3]], [])
        if fault := misfit(contours.labels[phase], series.pixels, series.geometry, allowed, others):
            return f"{file} does not fit the images. {fault}"
    return None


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
