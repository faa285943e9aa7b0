"""Readers' corrections and marks. Rows are only ever added."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from db.models import CorrectionRow, Mark, ResultVersion, Signing
from db.results import versions_of


def add(session: Session, result: ResultVersion, **columns: Any) -> CorrectionRow:
    session.add(row := CorrectionRow(study_id=result.study_id, exam=result.exam, result_id=result.id, **columns))
    session.flush()
    return row


def of_study(session: Session, study_id: int, exam: str) -> list[CorrectionRow]:
    """Oldest first, without those that proved impossible, or that belong to a signature which has not been issued."""
    issued = select(Signing.id).where(Signing.study_id == study_id, Signing.issued)
    own = select(CorrectionRow).where(
        CorrectionRow.study_id == study_id,
        CorrectionRow.exam == exam,
        CorrectionRow.signing_id.is_(None) | CorrectionRow.signing_id.in_(issued),
    )
    rows = session.scalars(own.order_by(CorrectionRow.id)).all()
    voided = {row.voids_id for row in rows}
    return [row for row in rows if row.voids_id is None and row.id not in voided]


def first_results(session: Session, study_id: int, exam: str) -> dict[int, ResultVersion]:
    """By correction, the first result that held it. One that is absent is still pending."""
    versions = session.scalars(versions_of(study_id, exam)).all()
    return {correction_id: version for version in reversed(versions) for correction_id in version.applied}


def pending(session: Session, result: ResultVersion) -> list[CorrectionRow]:
    """Those that were made on this result or on its images, and that no result holds yet."""
    held, made = first_results(session, result.study_id, result.exam), of_study(session, result.study_id, result.exam)
    return [
        each for each in made if each.id not in held and (each.result_id == result.id or each.digest == result.digest)
    ]


def void_pending(session: Session, result: ResultVersion, among: Collection[int]) -> bool:
    unheld = set(among) - first_results(session, result.study_id, result.exam).keys()
    for correction_id in sorted(unheld):
        add(session, result, part="", digest=result.digest, author="", changes={}, voids_id=correction_id)
    return bool(unheld)


def last_mark(session: Session, study_id: int, exam: str, contours: str) -> Mark | None:
    same = select(Mark).where(Mark.study_id == study_id, Mark.exam == exam, Mark.contours == contours)
    return session.scalar(same.order_by(Mark.id.desc()).limit(1))


def marked_wrong_by(session: Session, study_id: int, exam: str, contours: str) -> str | None:
    last = last_mark(session, study_id, exam, contours)
    return last.author if last and last.wrong else None


def mark(
    session: Session, study_id: int, exam: str, contours: str, wrong: bool, author: str, at: datetime
) -> list[ResultVersion]:
    """Gives every version that has these contours, since the mark is on those."""
    session.add(Mark(study_id=study_id, exam=exam, contours=contours, wrong=wrong, author=author, at=at))
    same = list(session.scalars(versions_of(study_id, exam).where(ResultVersion.contours == contours)))
    for version in same:
        version.marked_wrong_by = author if wrong else None
    return same
