"""Each mark is also a file, so that a database which is restored from before it cannot lose it."""

import secrets
from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from db import corrections
from db.models import Mark, ResultVersion, Study, now
from node.storage import DataFolder, write_durably


class _Kept(BaseModel):
    exam: str
    contours: str
    wrong: bool
    author: str
    at: datetime


def mark(session: Session, data: DataFolder, result: ResultVersion, author: str, wrong: bool) -> list[ResultVersion]:
    """Gives every version that has this result's contours."""
    kept = _Kept(exam=result.exam, contours=result.contours, wrong=wrong, author=author, at=now())
    write_durably(data.marks_of(result.study.uid) / f"{secrets.token_hex(8)}.json", kept.model_dump_json().encode())
    return corrections.mark(session, result.study_id, **dict(kept))


def recover(session: Session, data: DataFolder, study: Study) -> list[str]:
    """Makes again those of a study's marks that the database lacks, and says which."""
    last = session.scalar(select(Mark.at).where(Mark.study_id == study.id).order_by(Mark.at.desc()).limit(1))
    kept = (_Kept.model_validate_json(path.read_bytes()) for path in data.marks_of(study.uid).glob("*.json"))
    lost = sorted((each for each in kept if last is None or each.at > last), key=lambda each: each.at)
    for each in lost:
        corrections.mark(session, study.id, **dict(each))
    return [f"{each.author} {'marked a result as wrong' if each.wrong else 'took a mark off'}." for each in lost]
