"""Removes old files, and never those of an unfinished job or an unsent result."""

import logging
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from sqlalchemy import ColumnElement, Select, delete, exists, select, update
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session, aliased

from config.settings import Settings
from db.database import Database
from db.models import (
    UNFINISHED,
    UNSETTLED,
    Artifact,
    Delivery,
    Hold,
    Instance,
    Job,
    JobState,
    Login,
    ResultVersion,
    ReturnedSeg,
    SignedCase,
    Signing,
    Study,
    now,
)
from node.receiving.intake import Intake
from node.storage import UNRECORDED, DataFolder
from node.upkeep.erasure import Eraser
from node.upkeep.timers import Clock

# A clock that leaps further than this may be wrong, and everything would seem old. Someone gets time to notice.
HARMLESS_LEAP, DISTRUST = timedelta(days=1), timedelta(days=7)
ANY_TIME = datetime(9999, 1, 1, tzinfo=UTC)

log = logging.getLogger(__name__)


def _settled() -> ColumnElement[bool]:
    """Of a study: nothing is being worked on, nothing awaits delivery, and its last job did not fail."""
    later, result = aliased(Job), aliased(ResultVersion)
    overtaken = exists().where(later.study_id == Job.study_id, later.exam == Job.exam, later.id > Job.id)
    open_job = exists().where(
        Job.study_id == Study.id, Job.state.in_(UNFINISHED) | ((Job.state == JobState.FAILED) & ~overtaken)
    )
    undelivered = exists().where(
        result.study_id == Study.id,
        Artifact.result_id == result.id,
        Delivery.artifact_id == Artifact.id,
        Delivery.state.in_(UNSETTLED),
        # Only a PACS that sends the study again can end these holds, so they keep nothing.
        Delivery.hold.is_(None) | Delivery.hold.not_in((Hold.NO_ACCESSION, Hold.NO_PATIENT_ID)),
    )
    unread_seg = exists().where(ReturnedSeg.study_id == Study.id, ReturnedSeg.waiting)
    return ~open_job & ~undelivered & ~unread_seg


class Retention:
    def __init__(self, settings: Settings, database: Database, intake: Intake) -> None:
        self._limits, self._database, self._intake = settings.retention, database, intake
        self._data = DataFolder(settings.data_dir)
        self.eraser = Eraser(self._data, database, intake)
        self._emptied_studies, self._emptied_results = set[int](), set[int]()
        self._clock, self._leap, self._leapt_at = Clock(), timedelta(), 0.0

    def run(self) -> None:
        """Files go before their rows change, because on a full disk no row can change until something has gone."""
        self._remove_unrecorded()
        images = self._remove_images(self._ago(self._limits.images_days), until_free=False)
        outputs = self._remove_outputs(self._ago(self._limits.outputs_days), until_free=False)
        # Images go first, because the PACS has them too.
        images += self._remove_images(ANY_TIME, until_free=True)
        outputs += self._remove_outputs(ANY_TIME, until_free=True)
        self._remove_cases()
        self._remove_void_signings()
        self._remove_set_aside()
        if images or outputs:
            log.info("Retention removed the images of %d studies and the files of %d results", images, outputs)
        with self._database.write() as session:
            session.execute(delete(Login).where(Login.expires_at < now()))
        self._database.empty_log()

    def delete_study(self, study_id: int, record: Callable[[Session], None] = lambda _: None) -> None:
        """Everything but the audit trail, which `record` writes to in the same transaction."""
        self.eraser.delete_study(study_id, record)

    def _doubtful_leap(self) -> timedelta:
        if time.monotonic() - self._leapt_at > DISTRUST.total_seconds():
            self._leap = timedelta()
        if step := self._clock.step():
            self._leap, self._leapt_at = self._leap + step, time.monotonic()
        return self._leap if self._leap > HARMLESS_LEAP else timedelta()

    def _ago(self, days: float) -> datetime:
        moment = now()
        return moment - self._doubtful_leap() - timedelta(days=days)

    def _enough_room(self) -> bool:
        return self._data.free_gb() >= max(self._limits.target_free_gb, self._limits.min_free_gb)

    def _remove_images(self, before: datetime, until_free: bool) -> int:
        removable = select(Study).where(Study.images_kept, Study.last_image_at < before, _settled())

        def remove(study_id: int) -> bool:
            with self._intake.lock, self._database.write() as session:
                study = session.scalar(removable.where(Study.id == study_id))
                if study is None or study.uid in self._intake.arriving():
                    return False
                shutil.rmtree(self._data.study(study.uid), ignore_errors=True)
                study.images_kept, study.superseded = False, []
                session.execute(update(Instance).where(Instance.study_id == study_id).values(kept=False))
            return True

        oldest_first = removable.with_only_columns(Study.id).order_by(Study.last_image_at)
        return self._remove_each(oldest_first, remove, until_free, self._emptied_studies)

    def _remove_outputs(self, before: datetime, until_free: bool) -> int:
        removable = (
            select(ResultVersion)
            .join(Study)
            .where(ResultVersion.folder.is_not(None), ResultVersion.created_at < before, _settled())
        )

        def remove(result_id: int) -> bool:
            with self._database.write() as session:
                if (result := session.scalar(removable.where(ResultVersion.id == result_id))) is None:
                    return False
                shutil.rmtree(self._data.results / str(result.folder), ignore_errors=True)
                result.folder = None
            return True

        oldest_first = removable.with_only_columns(ResultVersion.id).order_by(ResultVersion.id)
        return self._remove_each(oldest_first, remove, until_free, self._emptied_results)

    def _remove_each(self, ids: Select[int], remove: Callable[[int], bool], until_free: bool, emptied: set[int]) -> int:
        """One removal may free too little for its own record. The next is tried, and `emptied` keeps what is owed."""
        if until_free and self._enough_room() and not emptied:
            return 0
        with self._database.read() as session:
            candidates = session.scalars(ids).all()
        if until_free:
            emptied.intersection_update(candidates)
        removed = 0
        for row_id in candidates:
            if until_free and row_id not in emptied and self._enough_room():
                continue
            try:
                removed += remove(row_id)
                emptied.discard(row_id)
            except OperationalError:
                if self._enough_room():
                    raise
                emptied.add(row_id)
        return removed

    def _remove_cases(self) -> None:
        """Those that are old, and those whose result has been replaced. A mark may come off, so a marked one stays."""
        old = SignedCase.at < self._ago(self._limits.signed_cases_days)
        with self._database.write() as session:
            cases = session.scalars(
                select(SignedCase).join(ResultVersion).where(SignedCase.kept, old | ~ResultVersion.current)
            )
            for case in cases.all():
                case.kept = False
                shutil.rmtree(self._data.case(case.result_id), ignore_errors=True)

    def _remove_unrecorded(self) -> None:
        """Results that were written, and then could not be recorded. Running jobs are looked up before their rows."""
        for folder in [marker.parent for marker in self._data.results.glob(f"*/{UNRECORDED}")]:
            with self._database.read() as session:
                running = set(map(str, session.scalars(select(Job.id).where(Job.state == JobState.RUNNING))))
                named = session.scalar(select(exists().where(ResultVersion.folder == folder.name)))
            if not named and folder.name.partition("-")[0] not in running:
                shutil.rmtree(folder, ignore_errors=True)

    def _remove_void_signings(self) -> None:
        """What a signature would have been rendered from. One whose job has failed may yet be tried again."""
        may_go_on = exists().where(Job.signing_id == Signing.id, Job.state.in_((*UNFINISHED, JobState.FAILED)))
        is_open = may_go_on & ResultVersion.latest & ~Signing.issued
        void = select(Signing).join(Signing.result).where(Signing.folder.is_not(None), ~is_open)
        with self._database.read() as session:
            if session.scalar(void.limit(1)) is None:
                return
        with self._database.write() as session:
            for signing in session.scalars(void).all():
                shutil.rmtree(self._data.results / str(signing.folder), ignore_errors=True)
                signing.folder = None

    def _remove_set_aside(self) -> None:
        """Nothing else may hold what they do, so they never go early."""
        for path in self._data.set_aside():
            is_case = path.name.startswith(self._data.cases.name)
            days = self._limits.signed_cases_days if is_case else self._limits.outputs_days
            if path.stat().st_mtime < self._ago(days).timestamp():
                if path.is_dir():
                    shutil.rmtree(path, ignore_errors=True)
                else:
                    path.unlink()
        for folder in self._data.aside.glob("*"):
            with suppress(OSError):
                folder.rmdir()
