"""Closes quiet studies, and starts a job whenever a worker is free."""

import logging
import threading
from collections.abc import Callable
from datetime import timedelta

from config.settings import Settings
from db import jobs
from db.database import Database
from node.exams.registry import Analyses
from node.jobs.head_start import HeadStarts
from node.jobs.runner import JobRun
from node.jobs.workers import Workers
from node.receiving.intake import Intake
from node.storage import Disk

# Jobs that may be waiting for the LLM while others use the workers.
CONSULTING_JOBS = 4
WORKER_CALLS_PER_JOB = 4

log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        intake: Intake,
        workers: Workers,
        analyses: Analyses,
        wake: Callable[[], None],
    ) -> None:
        self._settings, self._database, self._intake, self._workers = settings, database, intake, workers
        self._analyses, self._wake_couriers = analyses, wake
        # By job id: its study, and its thread.
        self._running: dict[int, tuple[int, threading.Thread]] = {}
        self._head_starts = HeadStarts(settings, database, workers)
        self._disk = Disk(settings)
        self._swept = False
        self.paused = False

    @property
    def running(self) -> int:
        return sum(thread.is_alive() for _, thread in list(self._running.values()))

    def tick(self) -> None:
        for job_id in [job_id for job_id, (_, thread) in self._running.items() if not thread.is_alive()]:
            del self._running[job_id]
            # Its thread may have died because the database was away.
            self._swept = False
        analysis, listener = self._settings.analysis, self._settings.listener
        arriving, may_start = self._intake.arriving(), not self.paused and self._disk.has_room_for_jobs()
        with self._database.read() as session:
            self._head_starts.drop_outdated(session)
            if (
                may_start
                and len(self._running) + self._head_starts.running < analysis.workers
                and not jobs.any_queued(session)
            ):
                self._head_starts.start_one(session, arriving)
            if self._swept and not jobs.anything_due(session):
                return
        most_jobs = analysis.workers + CONSULTING_JOBS * bool(self._settings.llm)
        longest_silence = timedelta(seconds=max(listener.incomplete_wait_seconds, 10 * listener.quiet_seconds))
        busy = self._workers.busy - self._head_starts.running
        with self._database.write() as session:
            jobs.requeue_abandoned(session, self._running.keys())
            jobs.close_quiet(session, arriving, longest_silence)
            job = None
            if may_start and busy < analysis.workers and len(self._running) < most_jobs:
                allowance = timedelta(seconds=WORKER_CALLS_PER_JOB * analysis.timeout_seconds)
                job = jobs.claim(session, allowance, [study for study, _ in self._running.values()])
        self._swept = True
        if job:
            log.info("job %d is running", job.id)
            run = JobRun(job.id, self._settings, self._database, self._workers, self._analyses, self._wake_couriers)
            thread = threading.Thread(
                target=run.run, args=(self._head_starts.hand_over(job.id),), name=f"job {job.id}", daemon=True
            )
            thread.start()
            self._running[job.id] = job.study_id, thread
