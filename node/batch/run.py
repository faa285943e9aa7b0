"""`cinenode analyze`: many inputs, each to a folder of its own, and a summary."""

import logging
import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from config.settings import Settings
from dicom_io.identity import Identity
from dicom_io.write.publication import MEASUREMENTS, PICTURES, OutputKind
from node.batch import resume, tasks
from node.batch.folders import DICTIONARY_FILE, MASK_FILES, SUMMARY_FILE, case_folders, clear
from node.batch.resume import FINISHED_FILE, Finished
from node.exams.interface import Readiness
from node.exams.registry import AnyAnalysis, all_analyses
from node.exams.table import CASE, Table
from node.jobs import worker_process
from node.jobs.workers import WorkerFault, Workers
from pipeline.errors import Rejection, UserError
from pipeline.formats.text import write_csv
from pipeline.report.model import Report, Status

WORKER_BYTES, MOST_WORKERS = 1_500_000_000, 8


@dataclass(frozen=True)
class Options:
    # Each case's masks are taken from the folder of its name here, and no network is loaded.
    drawn: Path | None = None
    pictures: bool = True
    resume: bool = False


@dataclass(frozen=True)
class Case:
    name: str
    analysis: AnyAnalysis
    result: Report
    # Of the summary.
    row: dict[str, object]
    from_earlier_run: bool = False


def analyze_all(
    settings: Settings, inputs: Sequence[Path], out: Path, ready: Callable[[Readiness], None], options: Options
) -> Iterator[Case]:
    if (drawn := options.drawn) and not drawn.is_dir():
        raise UserError(f"--contours needs a folder that holds a folder of masks for each case, and {drawn} is none.")
    folders = case_folders(inputs, out)
    out.mkdir(parents=True, exist_ok=True)
    settings = sized_for(len(inputs), settings)
    batch = _Batch(settings, ready, options, has_spare_core=len(inputs) == 1 and _cores() > 1)
    threads = ThreadPoolExecutor(settings.analysis.workers)
    rows = []
    try:
        for case in threads.map(batch.analyze, inputs, folders):
            rows.append(case.row)
            yield case
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        batch.stop()
        if rows:
            write_csv(out / SUMMARY_FILE, rows)
            write_csv(out / DICTIONARY_FILE, batch.table.dictionary())


def sized_for(cases: int, settings: Settings) -> Settings:
    """Unless the user has chosen, each core takes a case, as far as the memory allows."""
    analysis, memory = settings.analysis, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    fitting = max(min(_cores(), memory // WORKER_BYTES, MOST_WORKERS), 1)
    workers = min(analysis.workers if "workers" in analysis.model_fields_set else fitting, cases)
    threads = analysis.threads or (max(_cores() // workers, 1) if workers > 1 else None)
    return settings.model_copy(
        update={"analysis": analysis.model_copy(update={"workers": workers, "threads": threads})}
    )


def _cores() -> int:
    return len(os.sched_getaffinity(0))


class _Batch:
    def __init__(
        self, settings: Settings, ready: Callable[[Readiness], None], options: Options, has_spare_core: bool
    ) -> None:
        self._analyses, self._ready, self._options = all_analyses(settings), cache(ready), options
        # No networks are loaded until an input needs them.
        start_workers = partial(Workers, settings, self._analyses, warm=(), log_level=logging.WARNING)
        self._workers = start_workers()
        # It draws the pictures while the other writes the DICOM objects.
        self._painter = start_workers() if has_spare_core and options.pictures else None
        self._painting = ThreadPoolExecutor(1)
        # There are as many threads as workers, so each thread warms one.
        self._warmed: set[tuple[int, str]] = set()
        self._method = resume.method_of(settings, options.pictures, bool(options.drawn))
        self.table = Table(self._analyses, CASE)

    def stop(self) -> None:
        for workers in filter(None, (self._workers, self._painter)):
            workers.stop()

    def analyze(self, source: Path, folder: Path) -> Case:
        contours = self._options.drawn and self._options.drawn / folder.name
        masks = sorted(contours.glob(MASK_FILES)) if contours else []
        made_from = self._method + resume.state_of(tasks.whole_input(source), *masks)
        if self._options.resume and (finished := resume.finished_from(made_from, folder)):
            analysis = self._analyses[finished.analysis]
            return Case(folder.name, analysis, analysis.result_type.read(folder), finished.row, from_earlier_run=True)
        (folder / FINISHED_FILE).unlink(missing_ok=True)
        case, *others = self._cases_of(source, folder, contours)
        # A refusal may come from a passing fault, so it is tried again.
        if all(each.result.status is not Status.REJECTED for each in (case, *others)):
            files = resume.files_in(folder)
            Finished(made_from=made_from, analysis=case.analysis.name, files=files, row=case.row).write(folder)
        return case

    def _cases_of(self, source: Path, folder: Path, contours: Path | None) -> list[Case]:
        first = next(iter(self._analyses.values()))
        try:
            if not source.exists():
                raise Rejection("There is no such file or folder.")
            chosen, inventory = [each for each in self._analyses.values() if each.takes_file(source)], None
            if not chosen:
                inventory = self._workers.run(first.name, tasks.inventory_of_input, source)
                chosen = [each for each in self._analyses.values() if each.applies_to(inventory)] or [first]
            if contours and not (chosen := [each for each in chosen if each.takes_contours]):
                raise Rejection("Only a cine can be measured from masks, and this input is none.")
        except (Rejection, WorkerFault) as fault:
            return [self._refuse(first, folder, fault, contours)]
        # A study that suits several analyses has the first one's results in its folder, and the others' below it.
        folders = [folder, *(folder / analysis.name for analysis in chosen[1:])]
        return [
            self._run(analysis, inventory or source, into, contours)
            for analysis, into in zip(chosen, folders, strict=True)
        ]

    def _run(self, analysis: AnyAnalysis, source: "tasks.Input", folder: Path, contours: Path | None) -> Case:
        if self._painter:
            self._painting.submit(self._painter.run, analysis.name, worker_process.prepare_to_render)
        if not contours and (warming := (threading.get_ident(), analysis.name)) not in self._warmed:
            self._ready(self._workers.warm(analysis, to_render=False))
            self._warmed.add(warming)
        clear(folder, contours)
        try:
            with tempfile.TemporaryDirectory() as name:
                scratch = Path(name)
                result, identity = self._workers.run(analysis.name, tasks.examine, source, scratch, folder, contours)
                if identity:
                    self._render(analysis, scratch, result, folder, as_dicom=not isinstance(source, Path))
        except (UserError, WorkerFault) as fault:
            return self._refuse(analysis, folder, fault, contours)
        return self._recorded(analysis, result, folder, identity)

    def _render(self, analysis: AnyAnalysis, scratch: Path, result: Report, folder: Path, as_dicom: bool) -> None:
        def render(workers: Workers, kinds: frozenset[OutputKind]) -> None:
            if kinds:
                workers.run(analysis.name, tasks.render, scratch, result, kinds, folder, as_dicom)

        objects = MEASUREMENTS if as_dicom else frozenset()
        if self._painter is None:
            render(self._workers, objects | PICTURES if self._options.pictures else objects)
            return
        painted = self._painting.submit(render, self._painter, PICTURES)
        try:
            render(self._workers, objects)
        finally:
            painted.result()

    def _refuse(self, analysis: AnyAnalysis, folder: Path, fault: Exception, contours: Path | None) -> Case:
        clear(folder, contours)
        return self._recorded(analysis, analysis.result_type.rejected(str(fault)), folder)

    def _recorded(self, analysis: AnyAnalysis, result: Report, folder: Path, identity: Identity | None = None) -> Case:
        result.write(folder)
        return Case(folder.name, analysis, result, self.table.row(analysis, result, identity, {"case": folder.name}))
