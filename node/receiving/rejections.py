"""Takes the images that a rejection note names out of their study."""

from collections.abc import Mapping
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from db import intake, jobs
from db.models import Instance, Job, JobState, RejectedImage, ResultVersion, Study, now
from db.results import job_of, versions_of
from dicom_io.study.rejection_notes import Cause, RejectionNote
from node.exams.exam import Exams
from node.reading import actions
from node.storage import DataFolder


def heed(
    session: Session, data: DataFolder, exams: Exams, note: RejectionNote, sender: str, quiet_until: datetime
) -> bool:
    """False if it names nothing new of a study that the node has."""
    is_news = False
    for study in session.scalars(select(Study).where(Study.uid.in_(note.images))).all():
        named = note.images[study.uid]
        before = set(session.scalars(select(RejectedImage.sop_uid).where(RejectedImage.study_id == study.id)))
        # Those that have not come yet too, since a note can overtake its images.
        session.add_all(RejectedImage(study_id=study.id, sop_uid=each) for each in named.keys() - before)
        is_news |= bool(named.keys() - before)
        own = session.scalars(select(Instance).where(Instance.study_id == study.id))
        usable = [each for each in own if each.sop_uid not in before]
        if lost := {each.sop_uid: named[each.sop_uid] for each in usable if each.sop_uid in named}:
            left = [each for each in usable if each.sop_uid not in named]
            classes = {each.sop_class for each in left} if all(each.kept for each in left) else set()
            can_read = {name: bool(classes & set(exam.kind.sop_classes)) for name, exam in exams.items()}
            _take_out(session, data, study, lost, can_read, note.cause, sender, quiet_until)
    return is_news


def _take_out(
    session: Session,
    data: DataFolder,
    study: Study,
    lost: Mapping[str, str],
    can_read: Mapping[str, bool],
    cause: Cause,
    sender: str,
    quiet_until: datetime,
) -> None:
    """As after a correction, results are held until a job has confirmed or replaced them."""
    why = f"{sender} rejected {len(lost)} of the study's images ({cause.meaning.lower()})."
    study.revision, study.last_image_at = study.revision + 1, now()
    for exam in session.scalars(select(Job.exam).where(Job.study_id == study.id).distinct()).all():
        versions = session.scalars(versions_of(study.id, exam)).all()
        last = jobs.last_job(session, study.id, exam)
        assert last is not None
        if can_read.get(exam):
            intake.hold_unsent(session.connection(), study.id, exam)
            if (job := jobs.follow_up(session, last, why)) is not last:
                # Replacements often follow a note.
                job.state, job.reason, job.due_at, job.forced = JobState.RECEIVING, why, quiet_until, False
        else:
            jobs.note(session, last, why)
            for version in versions:
                version.revision += 1
        # Another patient's images make a report wrong at once, and so do poor ones if no other report can follow.
        if cause is not Cause.QUALITY or not can_read.get(exam):
            for version in versions:
                maker = session.get(Job, job_of(session, version.id) or 0)
                if maker and not version.marked_wrong_by and _stands_on(version, set(lost.values())):
                    actions.mark_wrong(session, data, maker, f"A rejection note from {sender}")


def _stands_on(result: ResultVersion, series_uids: set[str]) -> bool:
    unused = {series["uid"] for series in result.document.get("series", []) if not series["used"]}
    return not series_uids <= unused
