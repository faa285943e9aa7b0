"""Brings the data folder and the database to agree, as the node starts and before it makes any new file or row.

A file that no row names came just before a crash, or it is newer than a database that has been restored. It may then
be the only copy of an image that a sender has forgotten, or of a reader's work. So images and SEGs are taken in again,
results and signed cases are set aside, and only what a crash left half done is removed.
"""

import json
import logging
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from config.settings import Settings
from db import deadlines, intake, jobs
from db.database import Database
from db.models import Instance, Job, JobState, ResultVersion, ReturnedSeg, SignedCase, Signing, Study, now
from dicom_io import values
from dicom_io.identity import Identity
from dicom_io.limits import MAX_IMAGES_PER_STUDY
from dicom_io.study.files import Unreadable, read_header
from dicom_io.study.incoming import is_torn
from dicom_io.write.publication import version_of
from node.exams.exam import SOURCE_FILE
from node.jobs import comparisons, renaming
from node.reading import marks
from node.receiving.intake import Intake, arrival_of
from node.storage import UNRECORDED, DataFolder, file_name
from node.upkeep.erasure import Eraser
from pipeline.report.model import RESULT_FILE

TAKEN_UP = "The data folder held images of this study that the database did not know, so they were taken in again."
FORGOTTEN = "This study had a result that the database does not know{which}. Its files have been set aside in {folder}."
UNKNOWN = "The database does not know this study, though it had a result. Send the study from the PACS again."
MARK_RECOVERED = "The database lacked this, and it was recovered from the data folder: {mark}"

log = logging.getLogger(__name__)


def catch_up(settings: Settings, database: Database, intake: Intake) -> None:
    """With whatever has happened to the files, the database, the config and the clock since the node last ran."""
    Eraser(DataFolder(settings.data_dir), database, intake).remove_files_left()
    _Recovery(settings, database, intake).run()
    with database.write() as session:
        renaming.follow_config(session, settings)
        deadlines.bring_back(session)
    intake.allow_time_to_return()


class _Recovery:
    def __init__(self, settings: Settings, database: Database, intake: Intake) -> None:
        self._data, self._database, self._intake = DataFolder(settings.data_dir), database, intake
        self._quiet = timedelta(seconds=settings.listener.quiet_seconds)

    def run(self) -> None:
        """Each step may be cut short, and run again."""
        with self._database.read() as session:
            uids = {file_name(uid): uid for uid in session.scalars(select(Study.uid))}
            results = set(session.scalars(select(ResultVersion.folder)))
            results |= set(session.scalars(select(Signing.folder)))
            cases = {str(each) for each in session.scalars(select(SignedCase.result_id).where(SignedCase.kept))}
        named = {self._data.results / each for each in results if each} | {self._data.cases / each for each in cases}
        self._put_back(named)
        for folder in [each for each in self._data.spool.iterdir() if each.is_dir()]:
            self._take_up(folder, uids.get(folder.name))
        for folder in [each for place in (self._data.results, self._data.cases) for each in place.iterdir()]:
            if folder in named:
                (folder / UNRECORDED).unlink(missing_ok=True)
            elif folder.is_dir():
                self._dispose_of(folder)
        self._recover_marks()
        if kept := self._data.set_aside():
            log.warning("%d things that the database does not know are kept in %s", len(kept), self._data.aside)

    def _put_back(self, named: set[Path]) -> None:
        """The database that knows them has been restored after all."""
        for path in self._data.set_aside():
            place, _, name = path.stem.partition("-")
            if (home := self._data.root / place / name) in named and not home.exists():
                path.rename(home)

    def _take_up(self, folder: Path, study_uid: str | None) -> None:
        for unfinished in folder.glob("*.partial"):
            unfinished.unlink()
        job_ids = set()
        for path, arrival in self._unknown_images(folder, study_uid):
            try:
                with self._database.connection() as connection:
                    job_ids.update(intake.record(connection, arrival, now() + self._quiet, MAX_IMAGES_PER_STUDY))
            except intake.StudyFull:
                self._set_aside(path, folder.name)
        for job_id in sorted(job_ids):
            with self._database.write() as session:
                jobs.note(session, session.get_one(Job, job_id), TAKEN_UP)
            log.warning("job %d: %s", job_id, TAKEN_UP)
        for path in sorted(folder.glob("*.seg"), key=os.path.getmtime):
            self._take_up_seg(path, study_uid)
        with suppress(OSError):
            folder.rmdir()

    def _unknown_images(self, folder: Path, study_uid: str | None) -> Iterator[tuple[Path, intake.Arrival]]:
        """In the order in which they came. A file's age only saves reading it, since a copy may have changed that."""
        with self._database.read() as session:
            study = session.scalar(select(Study).where(Study.uid == study_uid))
            own = select(Instance.sop_uid, Instance.content_digest).join(Study).where(Study.uid == study_uid)
            digests = {file_name(uid): digest for uid, digest in session.execute(own.where(Instance.kept))}
        recorded_until = study.last_image_at.timestamp() if study else 0
        # Images that the PACS has replaced under new UIDs lose their rows, and so do those that retention removes.
        leaves_files = study is not None and (study.revision > 0 or not study.images_kept)
        for written, path in sorted((path.stat().st_mtime, path) for path in folder.glob("*.dcm")):
            if written <= recorded_until and (path.stem in digests or leaves_files):
                if study and not study.images_kept:
                    path.unlink()
            elif path.stem not in digests and _is_torn(path):
                path.unlink()
            elif (arrival := self._arrival_at(path)) is None:
                if path.stem not in digests:
                    self._set_aside(path, folder.name)
            elif digests.get(path.stem) == arrival.content_digest:
                os.utime(path, (recorded_until, recorded_until - 1))
            elif path.stem in digests or not (study and arrival.patient_digest in study.superseded):
                yield path, arrival

    def _arrival_at(self, path: Path) -> intake.Arrival | None:
        arrival = arrival_of(path, self._intake.exams_for)
        return arrival if arrival and path == self._data.image(arrival.study_uid, arrival.sop_uid) else None

    def _take_up_seg(self, path: Path, study_uid: str | None) -> None:
        with self._database.write() as session:
            measured = exists().where(ResultVersion.study_id == Study.id)
            study = session.scalar(select(Study).where(Study.uid == study_uid, measured))
            own = select(ReturnedSeg).join(Study).where(Study.uid == study_uid, ReturnedSeg.digest == path.stem)
            if seg := session.scalar(own):
                if not seg.waiting:
                    path.unlink()
            elif study:
                session.add(ReturnedSeg(study_id=study.id, calling_ae=study.calling_ae, digest=path.stem))
            else:
                self._set_aside(path, path.parent.name)

    def _dispose_of(self, folder: Path) -> None:
        is_result = folder.parent == self._data.results
        was_recorded = any(folder.glob("*.dcm")) and not (folder / UNRECORDED).exists()
        if not (folder / RESULT_FILE).exists() or (is_result and not was_recorded):
            shutil.rmtree(folder, ignore_errors=True)
            return
        study_uid = _study_of(folder)
        with self._database.write() as session:
            if is_result and (
                study := session.scalar(select(Study).where(Study.uid == study_uid)) or _again(session, folder)
            ):
                version, signer = _version_in(folder), _stored(folder, RESULT_FILE).get("signature")
                study.result_forgotten, study.forgotten_version = True, max(study.forgotten_version, version)
                which = (f": version {version}" if version else "") + (
                    f", signed by {signer['reader']}" if signer else ""
                )
                where = self._data.set_aside_for(study.uid).relative_to(self._data.root)
                _note(session, study, FORGOTTEN.format(which=which, folder=where))
        self._set_aside(folder, file_name(study_uid))

    def _recover_marks(self) -> None:
        marked = {each.name for each in self._data.marks.iterdir()}
        with self._database.write() as session:
            ids = [
                study_id for study_id, uid in session.execute(select(Study.id, Study.uid)) if file_name(uid) in marked
            ]
            for study in (session.get_one(Study, study_id) for study_id in ids):
                for mark in marks.recover(session, self._data, study):
                    _note(session, study, MARK_RECOVERED.format(mark=mark))
                    for exam in set(session.scalars(select(Job.exam).where(Job.study_id == study.id))):
                        comparisons.review_later_results(session, study.id, exam)

    def _set_aside(self, path: Path, study_folder: str) -> None:
        """Out of the way of new rows, which a restored database gives the same ids again."""
        (into := self._data.aside / study_folder).mkdir(mode=0o700, parents=True, exist_ok=True)
        if path.is_dir():
            name = f"{path.parent.name}-{path.name}.{secrets.token_hex(4)}"
        else:
            name = f"{self._data.spool.name}-{path.name}"
        # Retention counts its time from now.
        os.utime(path)
        path.rename(into / name)


def _is_torn(path: Path) -> bool:
    """One that cannot be read is set aside instead."""
    with suppress(OSError):
        return is_torn(path)
    return False


def _study_of(folder: Path) -> str:
    """Empty if its files do not say."""
    for path in folder.glob("*.dcm"):
        with suppress(Unreadable):
            if header := read_header(path):
                return values.text(header, "StudyInstanceUID")
    return str(_stored(folder, SOURCE_FILE).get("identity", {}).get("study_uid", ""))


def _stored(folder: Path, name: str) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return dict(json.loads((folder / name).read_bytes()))
    return {}


def _version_in(folder: Path) -> int:
    """Its newest object says. Those that it shares with earlier versions have their numbers."""
    numbers = [0]
    for path in folder.glob("*.dcm"):
        with suppress(Unreadable):
            if header := read_header(path):
                numbers.append(version_of(values.integer(header, "SeriesNumber") or 0))
    return max(numbers)


def _again(session: Session, folder: Path) -> Study | None:
    """A study whose images had gone by the time of the restore still needs someone to look at it."""
    stored, exam = _stored(folder, SOURCE_FILE).get("identity"), _stored(folder, RESULT_FILE).get("pipeline")
    if not (stored and exam):
        return None
    identity = Identity.model_validate(stored)
    facts = intake.StudyFacts(
        identity.name, identity.patient_id, identity.accession_number, identity.study_date, identity.scanner
    )
    study = Study(
        uid=identity.study_uid, calling_ae="UNKNOWN", last_image_at=now(), images_kept=False, **facts.columns()
    )
    session.add(Job(study=study, exam=exam, state=JobState.FAILED, reason=UNKNOWN, due_at=now(), finished_at=now()))
    session.flush()
    return study


def _note(session: Session, study: Study, text: str) -> None:
    if job := session.scalar(select(Job).where(Job.study_id == study.id).order_by(Job.id.desc()).limit(1)):
        jobs.note(session, job, text)
