"""Reads the SEGs that have come back from the PACS. One that someone has edited becomes a correction."""

import logging
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from config.settings import Settings
from db import accounts, jobs
from db.database import Database
from db.models import UNFINISHED, Artifact, Job, ResultVersion, ReturnedSeg, Study, now
from db.results import latest_result
from dicom_io.write.publication import OutputKind
from node.exams.abilities import ReturnedTo
from node.exams.correction import Correction
from node.exams.exam import Exams
from node.jobs import tasks
from node.jobs.assignment import corrections_in, corrections_of, store_correction
from node.jobs.faults import Hindrance
from node.jobs.workers import WorkerFault, Workers
from node.storage import DataFolder
from pipeline.errors import Rejection

FILES_GONE = "The files of the result that it refers to have been removed."

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SegReading:
    """What came of one SEG. With neither a correction nor a refusal, it is unchanged, or not on our images."""

    exam: str
    correction: Correction | None = None
    refusal: str | None = None


class ReturnedSegs:
    def __init__(self, settings: Settings, database: Database, workers: Workers, exams: Exams) -> None:
        self._database, self._workers, self._exams = database, workers, exams
        self._data = DataFolder(settings.data_dir)
        self._quiet = timedelta(seconds=settings.listener.quiet_seconds)

    def read_due(self) -> None:
        """The ED and the ES SEG make one version if they come together, and neither is read while a job is open."""
        busy = exists().where(Job.study_id == ReturnedSeg.study_id, Job.state.in_(UNFINISHED))
        waiting = select(ReturnedSeg.study_id).where(ReturnedSeg.waiting, ~busy).group_by(ReturnedSeg.study_id)
        with self._database.read() as session:
            study_ids = session.scalars(waiting.having(func.max(ReturnedSeg.at) <= now() - self._quiet)).all()
        for study_id in study_ids:
            self._read_study(study_id)

    def _read_study(self, study_id: int) -> None:
        with self._database.read() as session:
            study, last_job_id = session.get(Study, study_id), _last_job_id(session, study_id)
            own = select(ReturnedSeg).where(ReturnedSeg.study_id == study_id, ReturnedSeg.waiting)
            segs = session.scalars(own.order_by(ReturnedSeg.id)).all()
        if study is None:
            return
        paths, readings = [self._data.returned_seg(study.uid, seg.digest) for seg in segs], list[SegReading]()
        for seg, path in zip(segs, paths, strict=True):
            readings.append(self._read(study, seg, path, readings))
        with self._database.write() as session:
            # Otherwise the study has changed meanwhile, or been deleted, and the SEGs are read again.
            if _last_job_id(session, study_id) != last_job_id:
                return
            for seg, reading in zip(segs, readings, strict=True):
                _record(session, session.get_one(ReturnedSeg, seg.id), reading)
        for path in paths:
            path.unlink(missing_ok=True)

    def _read(self, study: Study, seg: ReturnedSeg, path: Path, before: list[SegReading]) -> SegReading:
        exam = next(iter(self._exams))
        try:
            referenced, names_us, sop_uid = self._workers.run(exam, tasks.look_at_seg, path)
            with self._database.read() as session:
                if not (versions := _versions_with_images(session, study.id, referenced)):
                    return SegReading(exam)
                exam, to = versions[-1].exam, self._returned_to(session, versions)
                ours = select(Artifact.id).where(Artifact.sop_uid == sop_uid, Artifact.kind == OutputKind.SEG)
                # Against the versions that are left, an old SEG of ours would look like an edit.
                if any(each.folder is None for each in versions) and session.scalar(ours.limit(1)):
                    return SegReading(exam)
            if to is None:
                # Nothing is left to compare it with, and the PACS returns every SEG that we send.
                return SegReading(exam, refusal=None if names_us else FILES_GONE)
            earlier = [each.correction for each in before if each.correction and each.exam == exam]
            to = replace(to, corrections=(*to.corrections, *earlier), history=(*to.history, *earlier))
            correction = self._workers.run(exam, tasks.read_seg, path, to, _sender(seg))
        except Hindrance:
            raise
        except (Rejection, WorkerFault) as fault:
            return SegReading(exam, refusal=str(fault))
        if correction and not study.images_kept and not self._exams[exam].can_reopen(to.latest_folder):
            return SegReading(exam, refusal=jobs.IMAGES_REMOVED)
        return SegReading(exam, correction)

    def _returned_to(self, session: Session, versions: list[ResultVersion]) -> ReturnedTo | None:
        last, folders = versions[-1], tuple(self._data.results / each.folder for each in versions if each.folder)
        latest = latest_result(session, last.study_id, last.exam) or last
        if not folders or latest.folder is None:
            return None
        return ReturnedTo(
            folders,
            {each.sop_uid: each.name for each in last.artifacts if each.kind == OutputKind.IMAGES},
            self._data.results / latest.folder,
            latest.digest if last.digest == latest.digest else None,
            corrections_in(session, latest),
            corrections_of(session, last.study_id, last.exam),
        )


def _sender(seg: ReturnedSeg) -> str:
    return f"a SEG from {seg.calling_ae}"


def _last_job_id(session: Session, study_id: int) -> int | None:
    return session.scalar(select(func.max(Job.id)).where(Job.study_id == study_id))


def _versions_with_images(session: Session, study_id: int, sop_uids: set[str]) -> list[ResultVersion]:
    """Those that share the last of our images that the SEG refers to, oldest first."""
    images = (
        select(Artifact)
        .join(ResultVersion)
        .where(ResultVersion.study_id == study_id, Artifact.kind == OutputKind.IMAGES)
    )
    referred = [each for each in session.scalars(images.order_by(Artifact.id)).all() if each.sop_uid in sop_uids]
    return [each.result for each in referred if each.sop_uid == referred[-1].sop_uid]


def _record(session: Session, seg: ReturnedSeg, reading: SegReading) -> None:
    seg.waiting = False
    job = jobs.last_job(session, seg.study_id, reading.exam)
    result = latest_result(session, seg.study_id, reading.exam)
    sender = _sender(seg)
    if job is None or result is None:
        return
    if reading.refusal:
        jobs.note(session, job, f"Refused {sender}. {reading.refusal}")
        accounts.audit(session, sender, "", "refused a SEG", job.id)
        log.warning("job %d: a SEG from %s was refused", job.id, seg.calling_ae)
    elif correction := reading.correction:
        store_correction(session, result, correction)
        accounts.audit(session, sender, "", "reissue", job.id, str(correction.changes.get("contours", "")))
        # The PACS has the result, since it sent the SEG.
        jobs.follow_up(session, job, f"An edited SEG came from {seg.calling_ae}.").send = True
