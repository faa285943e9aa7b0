"""One claimed job, as each of its steps sees it."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Concatenate

from sqlalchemy.orm import Session

from config.settings import Settings
from db.database import Database
from db.models import Job, JobState
from node.exams.exam import Exam
from node.jobs.workers import Answer, Arguments, Workers
from node.storage import DataFolder

log = logging.getLogger(__name__)


class NotRunning(Exception):
    """The job has left the running state, here or by someone else's hand."""


@dataclass
class JobRun:
    id: int
    exam: Exam
    settings: Settings
    database: Database
    workers: Workers
    wake_couriers: Callable[[], None]
    # A row names the folder, so it must stay.
    folder_in_use: bool = field(default=False, init=False)

    @cached_property
    def data(self) -> DataFolder:
        return DataFolder(self.settings.data_dir)

    @cached_property
    def folder(self) -> Path:
        """Each attempt writes into a fresh one."""
        return self.data.new_result(self.id)

    @contextmanager
    def transaction(self) -> Iterator[tuple[Session, Job]]:
        """Raises NotRunning if the job is not running, before or after it."""
        with self.database.write() as session:
            job = session.get(Job, self.id)
            if job is None or job.state is not JobState.RUNNING:
                raise NotRunning
            yield session, job
        if job.state is not JobState.RUNNING:
            level = logging.ERROR if job.state is JobState.FAILED else logging.INFO
            log.log(level, "job %d is %s: %s", job.id, job.state, job.reason)
            self.wake_couriers()
            raise NotRunning

    def in_worker(
        self, task: Callable[Concatenate[Exam, Arguments], Answer], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Answer:
        return self.workers.run(self.exam.name, task, *args, **kwargs)
