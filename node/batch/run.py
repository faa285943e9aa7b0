"""`cinenode analyze`: many inputs, each to a folder of its own, and a summary."""

import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from config.settings import Settings
from dicom_io.identity import Identity
from dicom_io.study.inventory import Inventory
from dicom_io.write.publication import MEASUREMENTS, PICTURES, OutputKind
from node.batch import tasks
from node.batch.cohort.page import page_template
from node.batch.folders import CaseFolders
from node.batch.inputs import Source, method_of, stamp_of
from node.batch.output import InTheWay, OutputFolder, move_in
from node.batch.record import MASK_FILES, Record, read_record
from node.batch.subjects import Subjects
from node.batch.summary import Summary
from node.console import say
from node.exams.abilities import Readiness
from node.exams.exam import Exam
from node.exams.part import Request, digest_of
from node.exams.registry import all_exams
from node.exams.subject import Given
from node.jobs import worker_process
from node.jobs.faults import Hindrance
from node.jobs.workers import BatchWorkers, WorkerFault, Workers
from node.workplaces import workplace
from pipeline.errors import Rejection, UserError
from pipeline.formats import EXPORT_ADVICE, OTHER_MASK_FORMATS
from pipeline.imaging.label_order import OUR_ORDER, LabelOrder
from pipeline.report.model import Report, Status

WORKER_BYTES, MOST_WORKERS = 1_500_000_000, 8
STOPPED = "The last run was stopped before it finished this case."


@dataclass(frozen=True)
class Options:
    # Each case's masks are taken from the folder of its name here, and no network is loaded.
    drawn: Path | None = None
    pictures: bool = True
    resume: bool = False
    labels: LabelOrder = OUR_ORDER
    subjects: Subjects | None = None


@dataclass(frozen=True)
class Case:
    name: str
    exam: Exam
    result: Report
    # Of the summary.
    row: dict[str, object]
    automatic: dict[str, float] = field(default_factory=dict)
    from_earlier_run: bool = False
    # Where the files of an earlier result went, if they were not simply made again.
    set_aside: Path | None = None
    # It was refused for a cause that may pass, and that says nothing against an earlier result.
    is_unread: bool = False
    # Its folder was left as it was, and `result` only says why.
    is_skipped: bool = False


def analyze_all(
    settings: Settings, inputs: Sequence[Path], out: Path, ready: Callable[[Readiness], None], options: Options
) -> Generator[Case, None, None]:
    if (drawn := options.drawn) and not drawn.is_dir():
        raise UserError(f"--contours needs a folder that holds a folder of masks for each case, and {drawn} is none.")
    sources, output = [Source(path) for path in inputs], OutputFolder(out)
    folders, settings = CaseFolders(sources, out), sized_for(len(inputs), settings)
    if options.subjects:
        for line in options.subjects.check([(each.path, folders.of(each).name) for each in sources]):
            say(line)
    with workplace(out) as work:
        batch = _Batch(settings, ready, options, len(inputs) == 1 and _cores() > 1, output, folders, work)
        threads = ThreadPoolExecutor(settings.analysis.workers)
        try:
            cases = threads.map(batch.analyze, sources)
            # While the workers start, and not once they have finished.
            page_template()
            yield from cases
        except Hindrance as fault:
            raise UserError(f"{fault} The cases that were finished are kept, and --resume does the rest.") from fault
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            batch.stop()
            # A case that is being moved in is finished.
            threads.shutdown()
            batch.summarise(sources)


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
        self,
        settings: Settings,
        ready: Callable[[Readiness], None],
        options: Options,
        has_spare_core: bool,
        output: OutputFolder,
        folders: CaseFolders,
        work: Path,
    ) -> None:
        self._output, self._folders, self._work = output, folders, work
        self._exams, self._ready, self._options = all_exams(settings), cache(ready), options
        self._summary = Summary(self._exams, output, work)
        self._workers = BatchWorkers(settings, self._exams, settings.analysis.workers)
        # For a lone case: it reads the headers while the worker loads its networks, and takes half of the rendering.
        self._mate = BatchWorkers(settings, self._exams, 1) if has_spare_core else None
        self._meanwhile = ThreadPoolExecutor(2)
        # There are as many threads as workers, so each thread warms one.
        self._warmed: set[tuple[int, str]] = set()
        self._method = method_of(settings, options.pictures, bool(options.drawn), options.labels)
        # For each input that has had its turn: why its folder was left as it was, if it was.
        self._troubles: dict[Source, str | None] = {}

    def stop(self) -> None:
        for workers in filter(None, (self._workers, self._mate)):
            workers.stop()

    def summarise(self, sources: Sequence[Source]) -> None:
        folders = {source: self._folders.of(source) for source in sources}
        troubles = {folder: why for source, folder in folders.items() if (why := self._troubles.get(source, STOPPED))}
        self._summary.write(list(folders.values()), troubles)

    def analyze(self, source: Source) -> Case:
        case = self._kept_or_made(source)
        self._troubles[source] = case.result.reasons[0] if case.is_skipped else None
        return case

    def _kept_or_made(self, source: Source) -> Case:
        folder = self._folders.of(source)
        with suppress(Rejection):
            if self._options.resume and (old := read_record(folder)) and old.is_finished(folder, self._basis(source)):
                exam = self._exams[str(old.analysis)]
                result = exam.report_type.read(folder)
                return Case(folder.name, exam, result, self._summary.row_of(old, folder), from_earlier_run=True)
        with tempfile.TemporaryDirectory(dir=self._work) as name, tempfile.TemporaryDirectory(dir=self._work) as zipped:
            made = Path(name)
            return self._stored(source, made, *self._cases_of(source, made, Path(zipped)))

    def _contours(self, source: Source) -> Path | None:
        return self._options.drawn and self._folders.masks_of(source, self._options.drawn)

    def _subject(self, source: Source) -> Given:
        subjects = self._options.subjects
        return subjects.of(source.path, self._folders.of(source).name) if subjects else Given()

    def _basis(self, source: Source) -> str:
        contours = self._contours(source)
        masks = stamp_of(*sorted(contours.glob(MASK_FILES) if contours else ()))
        return self._method + source.stamp + masks + digest_of([self._subject(source)])

    def _stored(self, source: Source, made: Path, basis: str | None, cases: Sequence[Case]) -> Case:
        case, drawn = cases[0], self._options.drawn
        # A refusal may come from a passing fault, so it is tried again.
        is_finished = all(each.result.status is not Status.REJECTED for each in cases)
        new = Record(
            place=source.place,
            stamp=source.stamp,
            content=source.content,
            studies=source.studies or frozenset(),
            made_from=basis if is_finished else None,
            analysis=case.exam.name,
            row=case.row,
            automatic=case.automatic,
            reasons=case.result.reasons,
            details=case.exam.presentation.details(case.result),
        )
        with self._output.locked():
            folder = self._folders.of(source)
            case = replace(case, name=folder.name, row=self._summary.row_of(new, folder))
            if (case.is_unread or new.content is None) and (old := read_record(folder)) and old.is_measured:
                return self._skipped(case, f"{case.result.reasons[0]} The earlier result in {folder} stands.")
            in_place = drawn is not None and (drawn / folder.name).resolve() == folder.resolve()
            try:
                return replace(case, set_aside=move_in(made, folder, new, in_place))
            except InTheWay as fault:
                return self._skipped(case, str(fault))

    def _skipped(self, case: Case, why: str) -> Case:
        return replace(case, result=case.exam.report_type.rejected(why), row={}, is_skipped=True)

    def _cases_of(self, source: Source, made: Path, unzip_to: Path) -> tuple[str | None, list[Case]]:
        """With what they were made from, as it was before the masks were read."""
        first, path = next(iter(self._exams.values())), source.path
        try:
            if not path.exists():
                raise Rejection("There is no such file or folder.")
            path = self._workers.run(first.name, tasks.unwrapped_input, path, unzip_to)
            if path.name.lower().endswith(OTHER_MASK_FORMATS) and path.is_file():
                raise Rejection(f"{path.name} is in a format that is not read. {EXPORT_ADVICE}")
            chosen, inventory = [each for each in self._exams.values() if each.takes_file(path)], None
            if not chosen:
                if self._mate and not self._options.drawn:
                    self._meanwhile.submit(self._warm_for, path)
                inventory = (self._mate or self._workers).run(first.name, tasks.inventory_of_input, path)
                chosen = [each for each in self._exams.values() if each.applies_to(inventory)] or [first]
            source.studies = _studies_of(inventory)
            contours, basis = self._contours(source), self._basis(source)
            request = Request(
                contours=contours, labels=self._options.labels, subject=self._subject(source), only_rendered=True
            )
            if contours and not (chosen := [each for each in chosen if each.kind.takes_contours]):
                raise Rejection("Only a cine can be measured from masks, and this input is none.")
        except (UserError, WorkerFault) as fault:
            return None, [self._refuse(first, made, fault, Request())]
        # A study that suits several exams has the first one's results in its folder, and the others' below it.
        folders = [made, *(made / exam.name for exam in chosen[1:])]
        return basis, [
            self._run(exam, inventory or path, into, request) for exam, into in zip(chosen, folders, strict=True)
        ]

    def _warm_for(self, path: Path) -> None:
        """A guess, which only saves time. Any fault is met again when the exam is known."""
        sop_class = self._workers.run(next(iter(self._exams)), tasks.likely_class, path)
        if exam := next((each for each in self._exams.values() if sop_class in each.kind.sop_classes), None):
            self._workers.warm(exam, wholly=False)

    def _run(self, exam: Exam, source: "tasks.Input", folder: Path, request: Request) -> Case:
        kinds = (frozenset() if isinstance(source, Path) else MEASUREMENTS) | (
            PICTURES if self._options.pictures else set()
        )
        if self._mate and kinds:
            self._meanwhile.submit(self._mate.run, exam.name, worker_process.prepare_to_render, _mates_share(kinds))
        if not request.contours and (warming := (threading.get_ident(), exam.name)) not in self._warmed:
            self._ready(self._workers.warm(exam, wholly=False))
            self._warmed.add(warming)
        folder.mkdir(exist_ok=True)
        try:
            with tempfile.TemporaryDirectory(dir=self._work) as name:
                scratch = Path(name)
                result, identity = self._workers.run(exam.name, tasks.examine, source, scratch, folder, request)
                if identity:
                    self._render(exam, scratch, result, folder, kinds)
        except (UserError, WorkerFault) as fault:
            return self._refuse(exam, folder, fault, request)
        return self._recorded(exam, result, folder, identity, request)

    def _render(self, exam: Exam, scratch: Path, result: Report, folder: Path, kinds: frozenset[OutputKind]) -> None:
        def render(workers: Workers, share: frozenset[OutputKind]) -> None:
            if share:
                workers.run(exam.name, tasks.render, scratch, result, share, folder, kinds >= MEASUREMENTS)

        if self._mate is None:
            return render(self._workers, kinds)
        shares = {self._mate: _mates_share(kinds), self._workers: kinds - _mates_share(kinds)}
        painted = [self._meanwhile.submit(render, *each) for each in shares.items()]
        # Neither may go on writing into a folder that the other's fault has given up.
        wait(painted)
        for each in painted:
            each.result()

    def _refuse(self, exam: Exam, folder: Path, fault: Exception, request: Request) -> Case:
        if isinstance(fault, Hindrance):
            raise fault
        # What was made before the fault must not stand beside the refusal.
        shutil.rmtree(folder)
        folder.mkdir()
        case = self._recorded(exam, exam.report_type.rejected(str(fault)), folder, None, request)
        return replace(case, is_unread=not isinstance(fault, Rejection))

    def _recorded(self, exam: Exam, result: Report, folder: Path, identity: Identity | None, request: Request) -> Case:
        result.write(folder)
        automatic = _automatic_beside(request.contours) if request.contours else result.measurements
        given = {key: value for key, value in request.subject.values.items() if key in ("sex", "age_years")}
        return Case(
            folder.name, exam, result, self._summary.table.row(exam, result, identity, given, automatic), automatic
        )


def _mates_share(kinds: frozenset[OutputKind]) -> frozenset[OutputKind]:
    """About half of the time that they take."""
    return kinds - {OutputKind.PAGES, OutputKind.PDF} if OutputKind.SR in kinds else kinds - {OutputKind.PAGES}


def _automatic_beside(masks: Path) -> dict[str, float]:
    """What the networks measured, if they wrote the masks that someone has since edited."""
    if (record := read_record(masks)) is None:
        return {}
    # An earlier version kept them only in the row.
    unedited = record.row if record.row.get("contours_edited") is False else {}
    return record.automatic or {key: value for key, value in unedited.items() if isinstance(value, float)}


def _studies_of(inventory: Inventory | None) -> frozenset[str] | None:
    if inventory is None:
        return frozenset()
    return frozenset(file.study_uid for series in inventory.series.values() for file in series.files) or None
