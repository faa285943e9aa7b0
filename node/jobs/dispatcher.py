"""Closes quiet studies, and starts a job whenever a worker is free."""

import logging
import threading
from collections.abc import Callable
from datetime import timedelta

from config.settings import Settings
from db import jobs
from db.database import Database
from db.models import Job
from node.exams.exam import Exams
from node.jobs.head_start import HeadStarts
from node.jobs.job_run import JobRun
from node.jobs.runner import run_job
from node.jobs.workers import Workers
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
        arriving: Callable[[], set[str]],
        workers: Workers,
        scribe: Workers,
        exams: Exams,
        wake: Callable[[], None],
    ) -> None:
        self._settings, self._database, self._arriving, self._workers = settings, database, arriving, workers
        self._exams, self._wake_couriers = exams, wake
        self._scribe = scribe
        # By job id: its study, and its thread.
        self._running: dict[int, tuple[int, threading.Thread]] = {}
        # The ids of those that only render a signed report.
        self._signing: set[int] = set()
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
            self._signing.discard(job_id)
            # Its thread may have died because the database was away.
            self._swept = False
        analysis, listener = self._settings.analysis, self._settings.listener
        arriving, may_start = self._arriving(), not self.paused and self._disk.has_room_for_jobs()
        analysing = len(self._running) - len(self._signing)
        with self._database.read() as session:
            self._head_starts.drop_outdated(session)
            if may_start and analysing + self._head_starts.running < analysis.workers and not jobs.any_queued(session):
                self._head_starts.start_one(session, arriving)
            if self._swept and not jobs.anything_due(session):
                return
        most_jobs = analysis.workers + CONSULTING_JOBS * bool(self._settings.llm)
        longest_silence = timedelta(seconds=max(listener.incomplete_wait_seconds, 10 * listener.quiet_seconds))
        busy = self._workers.busy - self._head_starts.running
        with self._database.write() as session:
            jobs.requeue_abandoned(session, self._running.keys())
            jobs.close_quiet(session, arriving, longest_silence)
            allowance, job = timedelta(seconds=WORKER_CALLS_PER_JOB * analysis.timeout_seconds), None
            signing = jobs.claim_signing(session, allowance) if may_start and not self._signing else None
            if may_start and busy < analysis.workers and analysing < most_jobs:
                job = jobs.claim(session, allowance, [study for study, _ in self._running.values()])
        self._swept = True
        if signing:
            self._signing.add(signing.id)
            self._start(signing, self._scribe)
        if job:
            self._start(job, self._workers)

    def _start(self, job: Job, workers: Workers) -> None:
        log.info("job %d is running", job.id)
        run = JobRun(job.id, self._exams[job.exam], self._settings, self._database, workers, self._wake_couriers)
        arguments = run, self._head_starts.hand_over(job.id)
        thread = threading.Thread(target=run_job, args=arguments, name=f"job {job.id}", daemon=True)
        thread.start()
        self._running[job.id] = job.study_id, thread
