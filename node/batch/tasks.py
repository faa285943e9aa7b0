"""What a worker does for one input of `cinenode analyze`."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from dicom_io import values
from dicom_io.identity import Identity
from dicom_io.study.described import headers_of
from dicom_io.study.inventory import Inventory, take_inventory
from dicom_io.study.wrappers import unwrapped
from dicom_io.write.publication import PICTURES, OutputKind, Publication
from node.batch.cohort.glimpses import write_glimpses
from node.exams.abilities import Glimpses
from node.exams.exam import Exam
from node.exams.part import Request
from node.jobs.worker_process import prepare_to_render
from pipeline.report.model import Report

if TYPE_CHECKING:
    from dicom_io.write.writer import Output

# A study, or a file in a format of an exam's own.
Input = Inventory | Path

log = logging.getLogger(__name__)


def whole_input(source: Path) -> Path:
    """A DICOMDIR lists the files around it, and reading those needs no list."""
    return source.parent if source.name.upper() == "DICOMDIR" else source


def unwrapped_input(_: Exam, source: Path, scratch: Path) -> Path:
    return unwrapped(source, scratch)


def inventory_of_input(_: Exam, source: Path) -> Inventory:
    return take_inventory(_files_of(source))


def likely_class(_: Exam, source: Path) -> str | None:
    """The SOP Class of a file in the middle of the input."""
    files = _files_of(source)
    headers = headers_of(files[len(files) // 2 :][:1], [])
    return next((values.text(header, "SOPClassUID") for _, header in headers), None)


def _files_of(source: Path) -> list[Path]:
    folder = whole_input(source)
    return sorted(path for path in folder.rglob("*") if path.is_file()) if folder.is_dir() else [source]


def examine(exam: Exam, source: Input, scratch: Path, out: Path, request: Request) -> tuple[Report, Identity | None]:
    examined = exam.examine(source, request, scratch, out)
    if examined.identity:
        _glimpse(exam, scratch, examined.report, out)
    return exam.ask_llm(examined.report)[0], examined.identity


def _glimpse(exam: Exam, scratch: Path, result: Report, out: Path) -> None:
    pictures = exam.presentation.glimpses(scratch, result)
    for name, part in exam.having(Glimpses).items():
        try:
            pictures += part.glimpses(scratch, result)
        except Exception:  # No fault in a further part may cost the exam its first.
            log.exception("The part %s could not be pictured", name)
    write_glimpses(pictures, out)


def render(exam: Exam, scratch: Path, result: Report, kinds: frozenset[OutputKind], out: Path, as_dicom: bool) -> None:
    prepare_to_render(exam, kinds)
    outputs = exam.render(scratch, result, Publication(), kinds)
    _write_plain_copies(outputs, out)
    if as_dicom:
        _write_objects(outputs, out / "dicom")


def _write_objects(outputs: "Iterable[Output]", folder: Path) -> None:
    from dicom_io.write.saving import save_object

    folder.mkdir(exist_ok=True)
    for output in outputs:
        save_object(output.dataset, folder / f"{output.name}.dcm")


def _write_plain_copies(outputs: "Iterable[Output]", out: Path) -> None:
    from dicom_io.write.plain_copies import plain_copy

    for output in outputs:
        if output.kind in PICTURES:
            name = "report.pdf" if output.kind is OutputKind.PDF else f"page-{output.name}.png"
            (out / name).write_bytes(plain_copy(output.dataset))
