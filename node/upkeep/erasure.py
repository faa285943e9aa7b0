"""Deletes a study, so that neither a file nor a spare byte of the SQLite database holds anything of it."""

import logging
import shutil
import threading
from collections.abc import Callable
from pathlib import Path

from sqlalchemy import delete, select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from db.database import Database
from db.models import Erasure, Job, JobState, Pull, ResultVersion, Study
from db.terms import NotAllowed
from node.receiving.intake import Intake
from node.storage import GB, DataFolder
from node.workplaces import remove_abandoned

# Rewriting the database needs a temporary copy of it, and another in its log.
COPIES_TO_REWRITE = 2

log = logging.getLogger(__name__)


class Eraser:
    """What is left to do is a row, written with the deletion, so that a crash or a full disk only delays it."""

    def __init__(self, data: DataFolder, database: Database, intake: Intake) -> None:
        self._data, self._database, self._intake = data, database, intake
        self._scrubbing = threading.Lock()

    def delete_study(self, study_id: int, record: Callable[[Session], None]) -> None:
        with self._intake.lock:
            with self._database.write() as session:
                if (study := session.get(Study, study_id)) is None:
                    raise NotAllowed("This study has been deleted already.")
                running = session.scalar(select(Job.id).where(Job.study_id == study_id, Job.state == JobState.RUNNING))
                if running or study.uid in self._intake.arriving():
                    raise NotAllowed("This study is being received or analysed. Cancel its job, and then delete it.")
                folders = self._folders_of(session, study)
                session.add(Erasure(folders=[str(folder.relative_to(self._data.root)) for folder in folders]))
                record(session)
                session.execute(delete(Pull).where(Pull.study_uid == study.uid))
                session.execute(delete(Study).where(Study.id == study_id))
            for folder in folders:
                shutil.rmtree(folder, ignore_errors=True)
        # A killed `train adapt` leaves copies of the signed cases.
        remove_abandoned(self._data.root)
        try:
            self.scrub_database()
        except SQLAlchemyError as error:
            log.warning("A deleted study's bytes stay in the database's file for now (%s)", type(error).__name__)

    def _folders_of(self, session: Session, study: Study) -> list[Path]:
        folders = [self._data.study(study.uid), self._data.set_aside_for(study.uid), self._data.marks_of(study.uid)]
        for job_id in session.scalars(select(Job.id).where(Job.study_id == study.id)):
            folders += self._data.results.glob(f"{job_id}-*")
        results = session.scalars(select(ResultVersion.id).where(ResultVersion.study_id == study.id))
        return [*folders, *map(self._data.case, results)]

    def remove_files_left(self) -> None:
        """After a crash, and before anything arrives. A study may have been sent again since it was deleted."""
        remove_abandoned(self._data.root)
        with self._database.read() as session:
            left = {self._data.root / name for names in session.scalars(select(Erasure.folders)) for name in names}
            for uid in session.scalars(select(Study.uid)) if left else ():
                left.discard(self._data.study(uid))
        for folder in left:
            shutil.rmtree(folder, ignore_errors=True)

    def scrub_database(self) -> None:
        with self._scrubbing:
            with self._database.read() as session:
                due = session.scalars(select(Erasure.id)).all()
            if not due:
                return
            if self._data.free_gb() * GB < COPIES_TO_REWRITE * self._database.size_on_our_disk():
                log.warning("A deleted study's bytes stay in the database's file until there is room to rewrite it")
            else:
                self._database.rewrite()
                with self._database.write() as session:
                    session.execute(delete(Erasure).where(Erasure.id.in_(due)))
            self._database.empty_log()
