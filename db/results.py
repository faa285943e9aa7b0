"""Finds results."""

from datetime import date

from sqlalchemy import ColumnElement, Select, select, true
from sqlalchemy.orm import Session

from db.models import Job, ResultVersion, Study


def versions_of(study_id: int, exam: str) -> Select[ResultVersion]:
    own = select(ResultVersion).where(ResultVersion.study_id == study_id, ResultVersion.exam == exam)
    return own.order_by(ResultVersion.version)


def current_result(session: Session, study_id: int, exam: str) -> ResultVersion | None:
    return session.scalar(versions_of(study_id, exam).where(ResultVersion.current))


def latest_result(session: Session, study_id: int, exam: str) -> ResultVersion | None:
    """The current one, or its draft amendment."""
    return session.scalar(versions_of(study_id, exam).where(ResultVersion.latest))


def standing_signed(session: Session, study_id: int, exam: str) -> ResultVersion | None:
    """The signed report that only a person may replace."""
    current = current_result(session, study_id, exam)
    return current if current and current.signed_by and not current.withdrawn else None


def is_unusable() -> ColumnElement[bool]:
    """As `ResultVersion.withdrawn`, in the form that uses the indexes."""
    return (ResultVersion.marked_wrong_by > "") | (ResultVersion.moved == true())


def last_signed(session: Session, result: ResultVersion) -> ResultVersion | None:
    """This one or the last before it that was signed, for the same patient."""
    signed = versions_of(result.study_id, result.exam).where(ResultVersion.signed_by.is_not(None), ~ResultVersion.moved)
    up_to = signed.where(ResultVersion.version <= result.version).order_by(None)
    return session.scalar(up_to.order_by(ResultVersion.version.desc()).limit(1))


def latest_earlier(
    session: Session, exam: str, patient_key: str, before: date, study_id: int, partial: bool
) -> ResultVersion | None:
    """The patient's last trustworthy result from an earlier day. A whole exam prefers a whole one to a partial one."""
    found = session.scalars(_earlier(exam, patient_key, before, study_id).where(ResultVersion.verdict == "ok")).all()
    return min(found, key=lambda each: not partial and each.document.get("partial", False), default=None)


def all_earlier(session: Session, result: ResultVersion) -> list[ResultVersion]:
    """What stands for each of the patient's studies of earlier days, oldest first. Empty if the patient is in doubt."""
    if not (result.patient_key and result.study_date) or result.moved or result.identity_in_doubt:
        return []
    earlier = _earlier(result.exam, result.patient_key, result.study_date, result.study_id)
    return list(session.scalars(earlier.where(ResultVersion.verdict.in_(("ok", "review")))))[::-1]


def _earlier(exam: str, patient_key: str, before: date, study_id: int) -> Select[ResultVersion]:
    return (
        select(ResultVersion)
        .join(Study)
        .where(ResultVersion.patient_key == patient_key, ResultVersion.exam == exam, Study.id != study_id)
        .where(ResultVersion.current, ResultVersion.revision == Study.revision)
        .where(ResultVersion.study_date < before, ~Study.result_forgotten)
        .order_by(ResultVersion.study_date.desc(), ResultVersion.id.desc())
    )


def job_of(session: Session, result_id: int) -> int | None:
    """The job that made it."""
    return session.scalar(select(Job.id).where(Job.result_id == result_id).order_by(Job.id).limit(1))
