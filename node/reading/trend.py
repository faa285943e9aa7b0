"""A patient's main numbers over all their studies. It is shown to the reader, and is no part of what they sign."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from sqlalchemy.orm import Session

from db.models import ResultVersion
from db.results import all_earlier, job_of
from node.exams.canvas import Described
from node.exams.exam import Exam
from pipeline.report.model import Report, Status


@dataclass(frozen=True)
class History:
    """The results that stand for a patient's earlier studies, oldest first, and the date of the one that is open."""

    today: date | None
    # Each with its job and its date.
    documents: tuple[tuple[int, date, dict[str, Any]], ...]

    @classmethod
    def of(cls, session: Session, result: ResultVersion) -> "History":
        found = ((job_of(session, each.id), each.study_date, each.document) for each in all_earlier(session, result))
        return cls(result.study_date, tuple((job, day, document) for job, day, document in found if job and day))


class TrendRow(Described):
    key: str
    name: str
    unit: str
    # By date. A value is None where it was not measured, or its reader left it out.
    values: list[float | None]
    signed: list[bool]


class Trend(Described):
    """The last date is that of the study that is open, with the draft's numbers."""

    dates: list[date]
    needs_review: list[bool]
    # Of the earlier studies alone.
    jobs: list[int]
    rows: list[TrendRow]


def trend_of(exam: Exam, history: History, report: Report) -> Trend | None:
    earlier = [(job, day, exam.report_type.model_validate(document)) for job, day, document in history.documents]
    earlier = [(job, day, each) for job, day, each in earlier if exam.followed(each, report)]
    if not earlier or history.today is None:
        return None
    reports = [*(each for *_, each in earlier), report]
    values = [exam.followed(each, report) for each in reports]
    signed = [each.signature is not None for each in reports]
    rows = [
        TrendRow(
            key=key,
            name=exam.catalogue[key].short,
            unit=exam.catalogue[key].unit.symbol,
            values=[each.get(key) for each in values],
            signed=signed,
        )
        for key in dict.fromkeys(key for each in reversed(values) for key in each)
    ]
    return Trend(
        dates=[*(day for _, day, _ in earlier), history.today],
        needs_review=[each.status is Status.REVIEW for each in reports],
        jobs=[job for job, *_ in earlier],
        rows=rows,
    )
