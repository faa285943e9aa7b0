"""Finds results."""

from datetime import date

from sqlalchemy import select
from sqlalchemy.orm import Session

from db.models import Job, Result


def current_result(session: Session, study_id: int, pipeline: str) -> Result | None:
    return session.scalar(
        select(Result).where(Result.study_id == study_id, Result.pipeline == pipeline, Result.current)
    )


def latest_earlier(session: Session, pipeline: str, patient_key: str, before: date, study_id: int) -> Result | None:
    """The patient's last trustworthy result from an earlier day."""
    return session.scalar(
        select(Result)
        .where(Result.patient_key == patient_key, Result.pipeline == pipeline, Result.study_id != study_id)
        .where(Result.current, Result.status == "ok", Result.marked_wrong_by.is_(None), Result.study_date < before)
        .order_by(Result.study_date.desc(), Result.id.desc())
        .limit(1)
    )


def job_of(session: Session, result_id: int) -> int | None:
    return session.scalar(select(Job.id).where(Job.result_id == result_id).order_by(Job.id).limit(1))
