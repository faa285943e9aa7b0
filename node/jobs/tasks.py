"""What a worker does for a job. It writes files, and never the database."""

import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from dicom_io.identity import Identity
from dicom_io.write.publication import MEASUREMENTS, OutputKind, Publication
from dicom_io.write.saving import save_object
from node.exams import route
from node.exams.interface import Earlier, Examination, ReturnedTo, SegCorrection
from node.exams.registry import AnyAnalysis
from node.jobs.assignment import Assignment
from node.storage import UNRECORDED, sync
from pipeline.report.model import Report

if TYPE_CHECKING:
    from dicom_io.write.writer import Output


@dataclass(frozen=True)
class Written:
    kind: str
    variant: str
    name: str
    sop_uid: str
    sop_class: str
    series_uid: str


@dataclass(frozen=True)
class Rendered:
    files: list[Written]
    seconds: float


@dataclass(frozen=True)
class Measurements:
    final: Report
    # Whether it is compared with the earlier result.
    is_compared: bool
    rendered: Rendered


def examine(analysis: AnyAnalysis, assignment: Assignment) -> Examination:
    from dicom_io.study.inventory import take_inventory

    started, request, inventory = time.perf_counter(), assignment.request, None
    if assignment.from_result and request.previous and request.previous.folder:
        selection = analysis.reopen(request.previous.folder)
    else:
        inventory = take_inventory(assignment.files, assignment.superseded)
        selection = analysis.select(inventory)
    seconds = {"select": time.perf_counter() - started}
    examined = route.examine(analysis, selection, request)
    if inventory:
        examined = replace(examined, replaced=inventory.replaced, superseded=inventory.superseded)
    return replace(examined, seconds=seconds | examined.seconds)


def render_measurements(
    analysis: AnyAnalysis, folder: Path, result: Report, earlier: Earlier | None, publication: Publication
) -> Measurements:
    started = time.perf_counter()
    (folder / UNRECORDED).touch()
    # Those of a draft that no longer holds.
    for path in folder.glob("*.dcm"):
        path.unlink()
    final = analysis.compare(result, earlier)
    final.write(folder)
    rendered = _write(folder, analysis.render(folder, final, publication, MEASUREMENTS), started)
    return Measurements(final, final != analysis.compare(result, None), rendered)


def render_pictures(
    analysis: AnyAnalysis, folder: Path, publication: Publication, kinds: Collection[OutputKind]
) -> Rendered:
    started = time.perf_counter()
    return _write(folder, analysis.render(folder, analysis.result_type.read(folder), publication, kinds), started)


def render_withdrawal(
    _: AnyAnalysis, folder: Path, identity: Identity, marked: Report, publication: Publication
) -> Rendered:
    from dicom_io.write.withdrawal import withdrawal

    started = time.perf_counter()
    folder.mkdir(exist_ok=True)
    return _write(folder, withdrawal(identity, marked, publication), started)


def redraw_as_marked(analysis: AnyAnalysis, folder: Path, by: str, publication: Publication, into: Path) -> None:
    """The pages and the PDF as plain files, for the dashboard alone."""
    from dicom_io.write.plain_copies import plain_copy

    marked = analysis.result_type.read(folder).marked_wrong(by)
    unfinished = into.with_suffix(".partial")
    unfinished.mkdir(exist_ok=True)
    for output in analysis.render(folder, marked, publication, {OutputKind.PAGES, OutputKind.PDF}):
        (unfinished / output.name).write_bytes(plain_copy(output.dataset))
    unfinished.rename(into)


def look_at_seg(_: AnyAnalysis, path: Path) -> tuple[set[str], bool]:
    """The images that it refers to, and whether it names us as its maker."""
    from dicom_io.study.segs import Seg

    seg = Seg.read(path)
    return seg.referenced_images, seg.names_us_as_maker


def read_seg(analysis: AnyAnalysis, path: Path, to: ReturnedTo) -> SegCorrection | None:
    from dicom_io.study.segs import Seg

    return analysis.correction_from_seg(Seg.read(path), to)


def _write(folder: Path, outputs: "list[Output]", started: float) -> Rendered:
    """A file counts only once the database names it, so a half-written one does no harm."""
    files = []
    for output in outputs:
        dataset = output.dataset
        save_object(dataset, folder / f"{dataset.SOPInstanceUID}.dcm")
        uids = (str(dataset.SOPInstanceUID), str(dataset.SOPClassUID), str(dataset.SeriesInstanceUID))
        files.append(Written(output.kind, output.variant, output.name, *uids))
    for path in (*folder.iterdir(), folder, folder.parent):
        sync(path)
    return Rendered(files, time.perf_counter() - started)
