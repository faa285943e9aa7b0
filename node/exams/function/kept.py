"""What is kept beside a result so that its stack can be corrected for as long as the result is, images or none."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from dicom_io.write.cine.stored import StoredCine
from node.exams.function.contouring import Contoured
from node.exams.function.files import AS_FOUND_FILE, AUTOMATIC_FILE, NO_STACK_FILE, SERIES_FILE
from node.exams.function.selection import CineInput, CineSelection, Option
from node.exams.function.stack import DrawnStack, NoStack
from node.exams.part import Request
from pipeline.cine.partial import NO_STACK
from pipeline.cine.sectioned import SectionedReport
from pipeline.cine.segmented import ChosenPhases, Cycle, Doubts, Segmented
from pipeline.formats.pixels import load_pixels, save_pixels
from pipeline.imaging.contours import Contours, DrawnBy
from pipeline.imaging.geometry import Geometry
from pipeline.imaging.series import ImageSeries
from pipeline.imaging.window import Window
from pipeline.report.model import Software


class _About(BaseModel):
    """The part of the networks' work that is not an array."""

    asked: ChosenPhases
    phases: tuple[int, ...]
    software: Software | None
    window: Window | None
    bundles: tuple[str, ...] = ()


def keep_stack(stack: DrawnStack, folder: Path, same_as: Path | None) -> None:
    """`same_as` is the folder of a version with the same pixels."""
    save_pixels(stack.cine.series.pixels, folder / SERIES_FILE, same_as / SERIES_FILE if same_as else None)
    _keep(stack.contoured, folder / AUTOMATIC_FILE)
    if stack.as_found:
        _keep(stack.as_found, folder / AS_FOUND_FILE)


def load_stack(folder: Path) -> DrawnStack:
    stored = StoredCine.load(folder, with_long_axis=False)
    cine = _kept_input(folder, stored)
    contoured, *as_found = contoured_in(folder, cine.series.geometry)
    return DrawnStack(cine, contoured, next(iter(as_found), None), stored.result.series)


def load_no_stack(folder: Path) -> NoStack | None:
    if not (folder / NO_STACK_FILE).exists():
        return None
    stored = StoredCine.load(folder)
    report = SectionedReport.rejected(NO_STACK).model_copy(update={"series": stored.result.series})
    return NoStack(report, stored.source.identity, source=stored.source)


def reopen(folder: Path) -> CineSelection:
    stored = StoredCine.load(folder, with_long_axis=False)
    return CineSelection([Option(lambda: _kept_input(folder, stored))], series=stored.result.series)


def contoured_before(cine: CineInput, request: Request) -> list[Contoured]:
    """The contours that a reader saw, and perhaps marked or mended, stay as they were while the images do."""
    previous = request.previous
    if previous and previous.folder and not request.renew and cine.matches(previous.digest):
        return contoured_in(previous.folder, cine.series.geometry)
    return []


def contoured_in(folder: Path, geometry: Geometry) -> list[Contoured]:
    return [_kept(path, geometry) for path in (folder / AUTOMATIC_FILE, folder / AS_FOUND_FILE) if path.exists()]


def _kept_input(folder: Path, stored: StoredCine) -> CineInput:
    if stored.views is None:
        raise FileNotFoundError(folder / SERIES_FILE)
    pixels = load_pixels(folder / SERIES_FILE)
    return CineInput(ImageSeries(pixels, stored.views.geometry, stored.source.times), stored.source)


def _keep(contoured: Contoured, path: Path) -> None:
    segmented = contoured.segmented
    cycle, contours = segmented.cycle, segmented.contours
    about = _About(
        asked=contoured.asked,
        phases=contours.phases,
        software=segmented.software,
        window=cycle.window if cycle else None,
        bundles=segmented.bundles,
    )
    arrays = {"about": np.array(about.model_dump_json()), "labels": contours.labels}
    if cycle:
        arrays |= {"cycle_labels": cycle.labels, "lv_ml": cycle.lv_ml, "rv_ml": cycle.rv_ml}
    if segmented.doubts:
        arrays |= {f"doubts.{name}": np.asarray(value) for name, value in asdict(segmented.doubts).items()}
    np.savez_compressed(path, allow_pickle=False, **arrays)


def _kept(path: Path, geometry: Geometry) -> Contoured:
    with np.load(path) as kept:
        about = _About.model_validate_json(str(kept["about"]))
        cycle = Cycle(about.window, kept["cycle_labels"], kept["lv_ml"], kept["rv_ml"]) if about.window else None
        doubts = {name.removeprefix("doubts."): kept[name][()] for name in kept if name.startswith("doubts.")}
        contours = Contours(geometry, kept["labels"], about.phases, DrawnBy.BUNDLE)
    segmented = Segmented(contours, cycle, Doubts(**doubts) if doubts else None, about.software, bundles=about.bundles)
    return Contoured(about.asked, segmented)
