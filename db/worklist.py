"""The results that wait for a reader."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import case, exists, func, select
from sqlalchemy.orm import Session

from db import drafts
from db.models import UNFINISHED, WRONG, Job, ResultVersion, Signing, Study
from db.overview import Search


def unsigned(session: Session, exams: Collection[str], text: str, limit: int) -> tuple[list[dict[str, Any]], int]:
    """The first of them, and how many there are. Amendments come first, then those in doubt, newest first."""
    being_signed = exists().where(
        Signing.result_id == ResultVersion.id, Job.signing_id == Signing.id, Job.state.in_(UNFINISHED)
    )
    waiting = Search(text).narrow(
        select(ResultVersion.id)
        .join(Study)
        .where(ResultVersion.latest, ResultVersion.exam.in_(exams), ~ResultVersion.dismissed)
        .where((ResultVersion.status != "rejected") | ResultVersion.amends.is_not(None))
        .where(ResultVersion.signed_by.is_(None), ResultVersion.folder.is_not(None), ~being_signed)
    )
    urgency = case({"review": 0, WRONG: 1}, value=ResultVersion.verdict, else_=2)
    ids = list(session.scalars(waiting.order_by(ResultVersion.amends.is_(None), urgency, Study.id.desc()).limit(limit)))
    results = {each.id: each for each in session.scalars(select(ResultVersion).where(ResultVersion.id.in_(ids)))}
    made_by = select(Job.result_id, func.min(Job.id)).where(Job.result_id.in_(ids)).group_by(Job.result_id)
    jobs, authors = dict(session.execute(made_by).all()), drafts.authors(session, ids)
    rows = [
        {
            "job": jobs[result.id],
            "patient_name": result.patient_name,
            "patient_id": result.patient_id,
            "accession_number": result.accession_number,
            "study_date": result.study_date,
            "version": result.version,
            "verdict": result.verdict,
            "reasons": result.document["reasons"],
            "amends": result.amends,
            "news": result.news,
            "created_at": result.created_at,
            "drafts": authors[result.id],
        }
        for result in map(results.__getitem__, ids)
    ]
    return rows, session.scalar(select(func.count()).select_from(waiting.subquery())) or 0


def last_jobs(session: Session, accession_number: str, study_uid: str, exams: Collection[str]) -> list[Job]:
    """For each study with exactly this accession number and UID, its last job. An empty one matches any."""
    last = select(func.max(Job.id)).join(Study).where(Job.exam.in_(exams)).group_by(Job.study_id)
    if accession_number:
        last = last.where(func.lower(Study.accession_number) == func.lower(accession_number))
    if study_uid:
        last = last.where(Study.uid == study_uid)
    return list(session.scalars(select(Job).where(Job.id.in_(last)).order_by(Job.id.desc()).limit(50)))
