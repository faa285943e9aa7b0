"""Spends an idle worker on a study that is still going quiet. The work counts only if nothing more arrives."""

import secrets
import shutil
import threading
from collections import Counter
from collections.abc import Collection
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from config.settings import Settings
from db.database import Database
from db.models import Job, JobState, now
from dicom_io.write.publication import Publication
from node.exams.abilities import Earlier
from node.exams.exam import Examined
from node.jobs import comparisons, publishing, tasks
from node.jobs.assignment import Assignment, assignment_for
from node.jobs.workers import Workers
from node.storage import DataFolder, sync
from pipeline.report.model import Report

# The share of the quiet time to wait first. It doubles with each false start, so a sender that pauses wastes little.
FIRST_WAIT = 0.04


@dataclass(frozen=True)
class WrittenAhead:
    """A result's images, SEG and SR, written ahead. They serve only if the job would ask for the very same."""

    report: Report
    earlier: Earlier | None
    publication: Publication
    written: tuple[tasks.Compared, tasks.Rendered]


@dataclass(frozen=True)
class HeadStart:
    assignment: Assignment
    folder: Path
    outcome: Future[tuple[Examined, WrittenAhead | None]] = field(default_factory=Future)
    discarded: threading.Event = field(default_factory=threading.Event)

    def move_to(self, folder: Path) -> tuple[Examined, WrittenAhead | None]:
        """Waits for the work, and raises what it raised."""
        outcome = self.outcome.result()
        if self.folder.exists():
            shutil.move(self.folder, folder)
            sync(folder.parent)
        return outcome

    def discard(self) -> None:
        self.discarded.set()
        self.outcome.add_done_callback(lambda _: shutil.rmtree(self.folder, ignore_errors=True))


class HeadStarts:
    """Only the dispatcher's timer calls it."""

    def __init__(self, settings: Settings, database: Database, workers: Workers) -> None:
        self._settings, self._database, self._workers = settings, database, workers
        self._data = data = DataFolder(settings.data_dir)
        self._first_wait = timedelta(seconds=FIRST_WAIT * settings.listener.quiet_seconds)
        self._started: dict[int, HeadStart] = {}
        self._tries: Counter[int] = Counter()
        self._threads: list[threading.Thread] = []
        shutil.rmtree(data.drafts, ignore_errors=True)
        data.drafts.mkdir(mode=0o700, exist_ok=True)

    @property
    def running(self) -> int:
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        return len(self._threads)

    def hand_over(self, job_id: int) -> HeadStart | None:
        del self._tries[job_id]
        return self._started.pop(job_id, None)

    def drop_outdated(self, session: Session) -> None:
        for job_id in list(self._tries):
            job, head_start = session.get(Job, job_id), self._started.get(job_id)
            if job is None or job.state not in (JobState.RECEIVING, JobState.QUEUED):
                del self._tries[job_id]
            elif head_start is None or job.study.arrivals == head_start.assignment.arrivals:
                continue
            if head_start:
                self._started.pop(job_id).discard()

    def start_one(self, session: Session, still_arriving: Collection[str]) -> None:
        receiving = select(Job).where(Job.state == JobState.RECEIVING, ~Job.backfill, Job.id.not_in(self._started))
        for job in session.scalars(receiving.order_by(Job.due_at)):
            last_image_at = job.study.last_image_at
            if job.study.uid in still_arriving or now() - last_image_at < self._first_wait * 2 ** self._tries[job.id]:
                continue
            assignment = assignment_for(session, job, self._data)
            self._started[job.id] = head_start = HeadStart(assignment, self._data.drafts / secrets.token_hex(8))
            self._tries[job.id] += 1
            arguments = head_start, job.exam, job.study_id, job.study.calling_ae
            self._threads.append(threading.Thread(target=self._work, args=arguments, daemon=True))
            self._threads[-1].start()
            return

    def _work(self, head_start: HeadStart, exam: str, study_id: int, sender: str) -> None:
        try:
            examined, ahead = self._workers.run(exam, tasks.examine, head_start.assignment, head_start.folder), None
            if (identity := examined.identity) and self._will_be_published(head_start, examined):
                with self._database.read() as session:
                    earlier = comparisons.to_compare_with(
                        comparisons.earlier_result(session, study_id, exam, identity, sender, examined.report.partial)
                    )
                asked = (
                    examined.report,
                    earlier,
                    replace(publishing.publication_of(self._settings, 1, None), replaced_version=0),
                )
                ahead = WrittenAhead(
                    *asked, self._workers.run(exam, tasks.compare_and_render, head_start.folder, *asked, None)
                )
            head_start.outcome.set_result((examined, ahead))
        except Exception as error:  # The job meets it, if the head start still stands by then.
            head_start.outcome.set_exception(error)

    def _will_be_published(self, head_start: HeadStart, examined: Examined) -> bool:
        """Most likely, and as it is. An LLM would reword it, and is asked only once the study is whole."""
        is_first = head_start.assignment.request.previous is None
        return is_first and not (examined.looks_unfinished or self._settings.llm or head_start.discarded.is_set())
