"""Runs one adaptation at a time, in a process of its own. It installs the new bundle, and never makes it current."""

import logging
import multiprocessing
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from sqlalchemy.exc import SQLAlchemyError

from config.settings import Settings
from db import signed_cases
from db.database import Database
from db.models import now
from db.signed_cases import KeptCase
from db.terms import NotAllowed
from node.exams.exam import Exam
from node.jobs.faults import is_out_of_space
from node.jobs.learning import install_bundle
from node.learning import prospects
from node.learning.process import DISK_FULL, Learnt, Lesson, learn
from node.learning.run import Run, State
from node.storage import DataFolder, Disk
from node.workplaces import workplace
from pipeline.adapting import REPORT_FILE
from pipeline.errors import UserError

# Forking would copy the node's threads' locks and its database connections.
CONTEXT: Any = multiprocessing.get_context("spawn")
NICENESS = 19
WATCH_EVERY_S = 0.5
NO_ROOM = "The disk has less than retention.min_free_gb free, and studies need that room."

log = logging.getLogger(__name__)


class _Stopped(Exception):
    pass


class Learner:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings, self._database = settings, database
        self._data, self._disk = DataFolder(settings.data_dir), Disk(settings)
        self._file = self._data.root / "learning.json"
        self._lock, self._closed = threading.Lock(), False
        self._thread: threading.Thread | None = None
        self._stop_because, self._began = "", 0.0
        self.run = Run.read(self._file)

    @property
    def seconds_gone(self) -> float:
        return time.monotonic() - self._began

    def start(self, exam: Exam, minutes: float, who: str, record: Callable[[list[KeptCase]], None]) -> Run:
        """`record` gets the cases before any of them is copied."""
        with self._lock:
            if self.run and self.run.state is State.RUNNING:
                raise NotAllowed(f"The node is learning already. {self.run.started_by} started that run.")
            with self._database.read() as session:
                cases = signed_cases.kept(session, exam.name)[: prospects.MOST_CASES]
            if obstacle := "The node is stopping." if self._closed else self.obstacle(cases):
                raise NotAllowed(obstacle)
            number = self.run.id + 1 if self.run else 1
            run = Run(id=number, started_by=who, started_at=now(), minutes=minutes, cases=len(cases))
            record(cases)
            try:
                run.write(self._file)
            except OSError as error:
                raise NotAllowed(_described(error)) from error
            self.run, self._stop_because, self._began = run, "", time.monotonic()
            self._thread = threading.Thread(target=self._see_through, args=(run, exam, cases), name="learning")
            self._thread.start()
            return run

    def obstacle(self, cases: list[KeptCase]) -> str | None:
        """Why no run can start now."""
        return prospects.obstacle(cases) or (None if self._disk.has_room_for_images() else NO_ROOM)

    def stop(self, because: str, run_id: int | None = None) -> bool:
        """Returns once its process and its files are gone. False if it had ended, or if `run_id` is another's."""
        with self._lock:
            if not (self._thread and self.run and self.run.state is State.RUNNING and run_id in (None, self.run.id)):
                return False
            self._stop_because = because
            self._thread.join()
            return self.run.message == because

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self.stop("The node was stopped during the run.")

    def _see_through(self, run: Run, exam: Exam, cases: list[KeptCase]) -> None:
        log.info("Learning from %d signed cases, for %g minutes", run.cases, run.minutes)
        try:
            run = run.ended(State.DONE, bundle=self._learn(run, exam, cases))
        except _Stopped as why:
            run = run.ended(State.STOPPED, str(why))
        except UserError as fault:
            run = run.ended(State.FAILED, str(fault))
        except Exception as error:  # Or else the page would say for ever that it is running.
            log.exception("Learning met an error")
            run = run.ended(State.FAILED, _described(error))
        log.info("Learning has ended: %s. %s", run.state, run.bundle or run.message)
        with suppress(OSError):
            run.write(self._file)
        self.run = run

    def _learn(self, run: Run, exam: Exam, cases: list[KeptCase]) -> str:
        name = f"adapted-{run.started_at.astimezone():%Y-%m-%d}"
        with workplace(self._data.root) as work:
            lesson = Lesson(self._settings, exam.kind, exam.chosen_bundle, cases, name, 60 * run.minutes, work)
            pipe, its_end = CONTEXT.Pipe(duplex=False)
            process = CONTEXT.Process(target=learn, args=(its_end, lesson), daemon=True)
            with its_end:
                process.start()
            try:
                # From here, since the libraries start their threads as they are imported, and each inherits it.
                os.setpriority(os.PRIO_PROCESS, process.pid, NICENESS)
                identity = self._listen(pipe, run, cases)
            finally:
                process.kill()
                # One that is stuck in a driver may never go.
                process.join(10)
                pipe.close()
            report = lesson.out / REPORT_FILE
            return install_bundle(self._data, exam.name, lesson.out / "bundle", identity, report).name

    def _listen(self, pipe: Connection, run: Run, cases: list[KeptCase]) -> str:
        """Gives the new bundle's identity, once the cases are known to have stood to the end."""
        heard: object = None
        while True:
            if isinstance(heard, Learnt):
                time.sleep(WATCH_EVERY_S)
            elif pipe.poll(WATCH_EVERY_S):
                try:
                    heard = pipe.recv()
                except (EOFError, OSError):
                    heard = UserError("Its process crashed or was killed, perhaps for want of memory.")
            # First, since a deleted case or a full disk would be the cause of whatever went wrong.
            cases_stand = self._check(cases)
            if isinstance(heard, UserError):
                raise heard
            if isinstance(heard, Learnt) and cases_stand:
                return heard.identity
            if isinstance(heard, str):
                self.run = run.model_copy(update={"message": heard})

    def _check(self, cases: list[KeptCase]) -> bool:
        """Raises if the run must stop. False if the database cannot say."""
        if self._stop_because:
            raise _Stopped(self._stop_because)
        if not self._disk.has_room_for_images():
            raise _Stopped(NO_ROOM)
        try:
            with self._database.read() as session:
                if signed_cases.any_taken_back(session, cases):
                    raise _Stopped("One of its studies was deleted, or marked as wrong. A new run leaves that one out.")
        except SQLAlchemyError:
            return False
        return True


def _described(error: Exception) -> str:
    if is_out_of_space(error):
        return DISK_FULL
    return f"It met an error: {error.strerror if isinstance(error, OSError) else type(error).__name__}."
