"""How a job moves from state to state."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Select, exists, select, update
from sqlalchemy.orm import Session, aliased

from db.models import COLLECTING, UNFINISHED, Event, Job, JobState, Signing, Study, now
from db.results import latest_result
from db.terms import NotAllowed

RETRY_PAUSE = timedelta(seconds=2)
# A crash of the node is seldom the study's fault, so it counts for less than a failure of its worker.
MAX_INTERRUPTIONS = 50
IMAGES_REMOVED = "This study's images have been removed. Send it from the PACS again."
INTERRUPTED = "The node stopped while this job ran. It will run again."


def note(session: Session, job: Job, text: str, seconds: float | None = None) -> None:
    session.add(Event(job_id=job.id, text=text, seconds=seconds))


def move(session: Session, job: Job, state: JobState, reason: str, due_at: datetime | None = None) -> None:
    job.state, job.reason, job.due_at = state, reason, due_at or now()
    job.finished_at = None if state in UNFINISHED else now()
    note(session, job, reason)


def close_quiet(session: Session, still_arriving: Collection[str], longest_silence: timedelta) -> None:
    """An open association keeps a study open, though not for ever: a PACS may hold one open all day."""
    due = select(Job).where(Job.state.in_((JobState.RECEIVING, JobState.WAITING)), Job.due_at <= now())
    for job in session.scalars(due):
        if job.study.uid not in still_arriving or now() - job.study.last_image_at >= longest_silence:
            move(
                session,
                job,
                JobState.QUEUED,
                f"The study went quiet with {job.study.images} images. Waiting for a worker.",
            )


def anything_due(session: Session) -> bool:
    return bool(session.scalar(select(exists().where(Job.state.in_(COLLECTING), Job.due_at <= now()))))


def any_queued(session: Session) -> bool:
    return bool(session.scalar(select(exists().where(Job.state == JobState.QUEUED))))


def claim(session: Session, allowance: timedelta, busy_studies: Collection[int]) -> Job | None:
    """Live studies go before back-fill. A study is never analysed twice at once, nor while it is being signed."""
    signing = aliased(Job)
    being_signed = select(signing.study_id).where(signing.signing_id.is_not(None), signing.state.in_(UNFINISHED))
    ready = _ready().where(Job.study_id.not_in(busy_studies), Job.study_id.not_in(being_signed))
    job = session.scalar(ready.order_by(Job.backfill, Job.id).limit(1))
    if job:
        move(session, job, JobState.RUNNING, "Analysing.", now() + allowance)
    return job


def claim_signing(session: Session, allowance: timedelta) -> Job | None:
    job = session.scalar(_ready().where(Job.signing_id.is_not(None)).order_by(Job.id).limit(1))
    if job:
        move(session, job, JobState.RUNNING, "Writing the signed report.", now() + allowance)
    return job


def _ready() -> Select[Job]:
    return select(Job).where(Job.state == JobState.QUEUED, Job.due_at <= now())


def unfinished(study_id: int, exam: str) -> Select[Job]:
    return select(Job).where(Job.study_id == study_id, Job.exam == exam, Job.state.in_(UNFINISHED))


def being_signed(session: Session, study_id: int, exam: str) -> Job | None:
    """The job of a signature that has yet to be issued."""
    return session.scalar(unfinished(study_id, exam).where(Job.signing_id.is_not(None), Job.result_id.is_(None)))


def has_successor(session: Session, job: Job) -> bool:
    later = aliased(Job)
    same = (later.study_id == job.study_id) & (later.exam == job.exam) & later.signing_id.is_(None)
    return bool(session.scalar(select(exists().where(same, later.id > job.id, later.state != JobState.CANCELLED))))


def fail_attempt(session: Session, job: Job, fault: str, max_attempts: int) -> None:
    job.attempts += 1
    if job.attempts < max_attempts:
        move(session, job, JobState.QUEUED, f"{fault} It will be tried again.", now() + RETRY_PAUSE)
    else:
        move(session, job, JobState.FAILED, f"{fault} Gave up after {job.attempts} tries.")


def requeue_abandoned(session: Session, running_here: Collection[int]) -> None:
    for job in session.scalars(select(Job).where(Job.state == JobState.RUNNING, Job.id.not_in(running_here))):
        if sum(event.text == INTERRUPTED for event in job.events) >= MAX_INTERRUPTIONS:
            move(session, job, JobState.FAILED, "The node stopped too many times while this job ran.")
        else:
            move(session, job, JobState.QUEUED, INTERRUPTED)


def postpone_receiving(session: Session, until: datetime, study_uids: Collection[str] | None = None) -> None:
    """Gives an interrupted sender time to come back before its study is taken for complete."""
    jobs = update(Job).where(Job.state == JobState.RECEIVING, Job.due_at < until)
    if study_uids is not None:
        jobs = jobs.where(Job.study_id.in_(select(Study.id).where(Study.uid.in_(study_uids))))
    session.execute(jobs.values(due_at=until))


def close_now(session: Session, job: Job, who: str) -> None:
    if job.state not in (JobState.RECEIVING, JobState.WAITING):
        raise NotAllowed(f"Job {job.id} is {job.state}, and only one that is receiving or waiting can be closed.")
    job.forced = True
    move(session, job, JobState.QUEUED, f"Closed by {who}. Waiting for a worker.")


def cancel(session: Session, job: Job, who: str) -> None:
    if job.state not in UNFINISHED:
        raise NotAllowed(f"Job {job.id} is already {job.state}.")
    move(session, job, JobState.CANCELLED, f"Cancelled by {who}.")


def last_job(session: Session, study_id: int, exam: str) -> Job | None:
    return session.scalar(
        select(Job).where(Job.study_id == study_id, Job.exam == exam).order_by(Job.id.desc()).limit(1)
    )


def check_finished(session: Session, job: Job) -> None:
    if other := session.scalar(unfinished(job.study_id, job.exam)):
        raise NotAllowed(f"Job {other.id} for this study has not finished yet.")


def run_again(session: Session, job: Job, who: str, renew: bool = False) -> Job:
    check_finished(session, job)
    signing = session.get(Signing, job.signing_id) if job.signing_id and job.state is JobState.FAILED else None
    if signing and signing.result.latest and not (signing.issued or renew):
        return issue_signing(session, signing, f"Started again by {who}.", job.details)
    result = latest_result(session, job.study_id, job.exam)
    if not job.study.images_kept and not (result and result.folder):
        raise NotAllowed(IMAGES_REMOVED)
    return follow_up(session, job, f"Started again by {who}.", renew)


def follow_up(session: Session, job: Job, why: str, renew: bool = False) -> Job:
    """A job that will look at the study afresh. It is a new one, so that this one's history stays as it was."""
    analysing = select(Job).where(Job.study_id == job.study_id, Job.exam == job.exam, Job.signing_id.is_(None))
    last = session.scalar(analysing.order_by(Job.id.desc()).limit(1)) or job
    if last.state in COLLECTING and last.result_id is None:
        note(session, last, why)
        return last
    # It takes over from one that is running.
    takes_over = last.state in UNFINISHED and last.result_id is None
    return _queue(
        session,
        Job(
            study_id=job.study_id, exam=job.exam, send=last.send or job.send, renew=renew or (last.renew and takes_over)
        ),
        f"{why} Waiting for a worker.",
    )


def issue_signing(session: Session, signing: Signing, why: str, details: dict[str, Any]) -> Job:
    return _queue(
        session, Job(study_id=signing.study_id, exam=signing.exam, signing_id=signing.id, details=details), why
    )


def _queue(session: Session, job: Job, reason: str) -> Job:
    job.state, job.reason, job.due_at, job.forced = JobState.QUEUED, reason, now(), True
    session.add(job)
    session.flush()
    note(session, job, reason)
    return job
