"""What a worker does for a job. It writes files, and never the database."""

import os
import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from db.models import REJECTION_NOTE
from dicom_io.identity import Identity
from dicom_io.write.publication import MEASUREMENTS, OutputKind, Publication, Reference
from dicom_io.write.saving import save_object
from node.exams.abilities import Earlier, Editable, ReturnedTo, TakesSegs
from node.exams.correction import Correction
from node.exams.exam import Exam, Examined
from node.jobs.assignment import Assignment
from node.storage import UNRECORDED, sync_folder
from pipeline.errors import Rejection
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
    content: str = ""


@dataclass(frozen=True)
class Rendered:
    files: list[Written]
    seconds: float


@dataclass(frozen=True)
class Compared:
    report: Report
    # False if there was no earlier result, or none that it can be compared with.
    is_compared: bool


def examine(exam: Exam, assignment: Assignment, folder: Path) -> Examined:
    if assignment.from_result:
        return exam.examine(None, assignment.request, folder)
    from dicom_io.study.inventory import take_inventory

    started = time.perf_counter()
    inventory = take_inventory(assignment.files, assignment.superseded)
    seconds = {"select": time.perf_counter() - started}
    examined = exam.examine(inventory, assignment.request, folder)
    return replace(
        examined, seconds=seconds | examined.seconds, replaced=inventory.replaced, superseded=inventory.superseded
    )


def draw(exam: Exam, assignment: Assignment) -> dict[str, Any]:
    """For the reading room, which measures the drawings itself. Raises Rejection if there is nothing to draw on."""
    from dicom_io.study.inventory import take_inventory

    inventory = None if assignment.from_result else take_inventory(assignment.files, assignment.superseded)
    examination = exam.draw(inventory, assignment.request)
    if isinstance(exam.first, Editable) and not exam.first.series(examination.drawings[exam.first.name]):
        raise Rejection(exam.report_on(examination).report.reasons[0])
    return examination.drawings


def compare(exam: Exam, folder: Path, report: Report, earlier: Earlier | None) -> Compared:
    final = exam.compare(report, earlier)
    final.write(folder)
    sync_folder(folder)
    return Compared(final, final != exam.compare(report, None))


def compare_and_render(
    exam: Exam, folder: Path, report: Report, earlier: Earlier | None, publication: Publication, shared: Path | None
) -> tuple[Compared, Rendered]:
    final = exam.compare(report, earlier)
    compared = Compared(final, final != exam.compare(report, None))
    return compared, render_measurements(exam, folder, final, publication, shared)


def render_measurements(
    exam: Exam, folder: Path, report: Report, publication: Publication, shared: Path | None
) -> Rendered:
    """`shared` is the folder of the objects in `publication.sent`."""
    started = time.perf_counter()
    (folder / UNRECORDED).touch()
    # Those that were written ahead, and do not hold any more.
    for path in folder.glob("*.dcm"):
        path.unlink()
    report.write(folder)
    earlier = {each.sop_uid: shared / f"{each.sop_uid}.dcm" for each in publication.sent.values() if shared}
    return _write(folder, exam.render(folder, report, publication, MEASUREMENTS), started, earlier)


def render_pictures(exam: Exam, folder: Path, publication: Publication, kinds: Collection[OutputKind]) -> Rendered:
    started = time.perf_counter()
    return _write(folder, exam.render(folder, exam.report_type.read(folder), publication, kinds), started)


def render_withdrawal(_: Exam, folder: Path, identity: Identity, marked: Report, publication: Publication) -> Rendered:
    from dicom_io.write.withdrawal import withdrawal

    started = time.perf_counter()
    folder.mkdir(exist_ok=True)
    return _write(folder, withdrawal(identity, marked, publication), started)


def render_rejection_note(
    _: Exam, folder: Path, identity: Identity, marked: Report, publication: Publication, objects: list[Reference]
) -> Rendered:
    from dicom_io.write.rejection_note import rejection_note

    started = time.perf_counter()
    folder.mkdir(exist_ok=True)
    written = _write(folder, rejection_note(identity, marked, publication, objects), started)
    return replace(written, files=[replace(each, kind=REJECTION_NOTE) for each in written.files])


def redraw_as_marked(exam: Exam, folder: Path, by: str, publication: Publication, into: Path) -> None:
    marked = exam.report_type.read(folder).marked_wrong(by)
    _keep_plain(exam.render(folder, marked, publication, {OutputKind.PAGES, OutputKind.PDF}), into)


def redraw_as_replaced(exam: Exam, folder: Path, publication: Publication, into: Path) -> None:
    _keep_plain(exam.render(folder, exam.report_type.read(folder), publication, {OutputKind.PDF}), into)


def _keep_plain(outputs: "list[Output]", into: Path) -> None:
    """As plain files, for the dashboard alone."""
    from dicom_io.write.plain_copies import plain_copy

    unfinished = into.with_suffix(".partial")
    unfinished.mkdir(exist_ok=True)
    for output in outputs:
        (unfinished / output.name).write_bytes(plain_copy(output.dataset))
    unfinished.rename(into)


def look_at_seg(_: Exam, path: Path) -> tuple[set[str], bool, str]:
    """The images that it refers to, whether it names us as its maker, and its own UID."""
    from dicom_io.study.segs import Seg

    seg = Seg.read(path)
    return seg.referenced_images, seg.names_us_as_maker, str(seg.header.get("SOPInstanceUID"))


def read_seg(exam: Exam, path: Path, to: ReturnedTo, author: str) -> Correction | None:
    from dicom_io.study.segs import Seg

    return exam.first.correction_from(Seg.read(path), to, author) if isinstance(exam.first, TakesSegs) else None


def _write(folder: Path, outputs: "list[Output]", started: float, earlier: dict[str, Path] | None = None) -> Rendered:
    """A file counts only once the database names it, so a half-written one does no harm."""
    files = []
    for output in outputs:
        dataset = output.dataset
        path = folder / f"{dataset.SOPInstanceUID}.dcm"
        if earlier and path.stem in earlier:
            os.link(earlier[path.stem], path)
        else:
            save_object(dataset, path)
        uids = (str(dataset.SOPInstanceUID), str(dataset.SOPClassUID), str(dataset.SeriesInstanceUID))
        files.append(Written(output.kind, output.variant, output.name, *uids, output.content))
    sync_folder(folder)
    return Rendered(files, time.perf_counter() - started)
