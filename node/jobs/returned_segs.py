"""Reads the SEGs that have come back from the PACS. One that someone has edited becomes a correction."""

import logging
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from config.settings import Settings
from db import accounts, corrections, jobs
from db.database import Database
from db.models import UNFINISHED, Artifact, Job, ResultVersion, ReturnedSeg, Study, now
from db.results import current_result
from dicom_io.write.publication import OutputKind
from node.exams.interface import ReturnedTo, SegCorrection
from node.exams.registry import Analyses
from node.jobs import tasks
from node.jobs.faults import Hindrance
from node.jobs.workers import WorkerFault, Workers
from node.storage import DataFolder
from pipeline.errors import Rejection

FILES_GONE = "The files of the result that it refers to have been removed."

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reading:
    """What came of one SEG. With neither a correction nor a refusal, it is unchanged, or not on our images."""

    analysis: str
    correction: SegCorrection | None = None
    refusal: str | None = None


class ReturnedSegs:
    def __init__(self, settings: Settings, database: Database, workers: Workers, analyses: Analyses) -> None:
        self._database, self._workers, self._analyses = database, workers, analyses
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
        paths, readings = [self._data.returned_seg(study.uid, seg.digest) for seg in segs], list[Reading]()
        for path in paths:
            readings.append(self._read(study, path, readings))
        with self._database.write() as session:
            # Otherwise the study has changed meanwhile, or been deleted, and the SEGs are read again.
            if _last_job_id(session, study_id) != last_job_id:
                return
            for seg, reading in zip(segs, readings, strict=True):
                _record(session, session.get_one(ReturnedSeg, seg.id), reading)
        for path in paths:
            path.unlink(missing_ok=True)

    def _read(self, study: Study, path: Path, before: list[Reading]) -> Reading:
        analysis = next(iter(self._analyses))
        try:
            referenced, names_us = self._workers.run(analysis, tasks.look_at_seg, path)
            with self._database.read() as session:
                if (version := _version_with_images(session, study.id, referenced)) is None:
                    return Reading(analysis)
                analysis, to = version.analysis, self._returned_to(session, version)
            if to is None:
                # Nothing is left to compare it with, and the PACS returns every SEG that we send.
                return Reading(analysis, refusal=None if names_us else FILES_GONE)
            earlier = (each.correction.labels for each in before if each.correction and each.analysis == analysis)
            to = replace(to, pending_labels=(*to.pending_labels, *earlier))
            correction = self._workers.run(analysis, tasks.read_seg, path, to)
        except Hindrance:
            raise
        except (Rejection, WorkerFault) as fault:
            return Reading(analysis, refusal=str(fault))
        if correction and not study.images_kept and not self._analyses[analysis].can_reopen(to.current_folder):
            return Reading(analysis, refusal=jobs.IMAGES_REMOVED)
        return Reading(analysis, correction)

    def _returned_to(self, session: Session, version: ResultVersion) -> ReturnedTo | None:
        current = current_result(session, version.study_id, version.analysis) or version
        if version.folder is None or current.folder is None:
            return None
        return ReturnedTo(
            self._data.results / version.folder,
            {each.sop_uid: each.name for each in version.artifacts if each.kind == OutputKind.IMAGES},
            self._data.results / current.folder,
            same_images=version.images == current.images,
            standing=corrections.standing_changes(session, current),
            pending_labels=tuple(each.labels for each in corrections.pending(session, current) if each.labels),
        )


def _last_job_id(session: Session, study_id: int) -> int | None:
    return session.scalar(select(func.max(Job.id)).where(Job.study_id == study_id))


def _version_with_images(session: Session, study_id: int, sop_uids: set[str]) -> ResultVersion | None:
    images = (
        select(Artifact)
        .join(ResultVersion)
        .where(ResultVersion.study_id == study_id, Artifact.kind == OutputKind.IMAGES)
    )
    return next(
        (
            each.result
            for each in session.scalars(images.order_by(Artifact.id.desc())).all()
            if each.sop_uid in sop_uids
        ),
        None,
    )


def _record(session: Session, seg: ReturnedSeg, reading: Reading) -> None:
    seg.waiting = False
    job = jobs.last_job(session, seg.study_id, reading.analysis)
    result = current_result(session, seg.study_id, reading.analysis)
    sender = f"a SEG from {seg.calling_ae}"
    if job is None or result is None:
        return
    if reading.refusal:
        jobs.note(session, job, f"Refused {sender}. {reading.refusal}")
        accounts.audit(session, sender, "", "refused a SEG", job.id)
        log.warning("job %d: a SEG from %s was refused", job.id, seg.calling_ae)
    elif correction := reading.correction:
        corrections.add(session, result, sender, correction.changes, correction.labels)
        accounts.audit(session, sender, "", "reissue", job.id, str(correction.changes.get("contours", "")))
        # The PACS has the result, since it sent the SEG.
        jobs.follow_up(session, job, f"An edited SEG came from {seg.calling_ae}.").send = True
