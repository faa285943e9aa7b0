"""Signed results: the cases to learn from, and how well the automatic results agreed with them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from datetime import datetime, timedelta
from statistics import fmean
from typing import Any, NamedTuple

from sqlalchemy import Select, String, cast, func, select
from sqlalchemy.orm import Session

from db.models import Job, ResultVersion, SignedCase, Study, now
from db.results import versions_of

AGREEMENT_SPAN = timedelta(days=366)


# Taking two people for one only keeps them on the same side of a split.
_PATIENT = func.coalesce("id " + func.nullif(ResultVersion.patient_id, ""), cast(ResultVersion.study_id, String))


class KeptCase(NamedTuple):
    result_id: int
    job_id: int
    exam: str
    # Of its images.
    digest: str
    # The same for all the cases of one patient, and no more than that.
    patient: int
    at: datetime


def automatic_version(version: ResultVersion, versions: Iterable[ResultVersion]) -> ResultVersion | None:
    """What the same bundle last made of the same images before anyone corrected that, among its study's versions."""
    alike = (
        each
        for each in versions
        if (each.exam, each.digest, each.bundle) == (version.exam, version.digest, version.bundle)
        and each.version <= version.version
        and not (each.applied or each.signed_by)
    )
    return max(alike, key=lambda each: each.version, default=None)


def add(
    session: Session, signed: ResultVersion, keys: tuple[str, ...], keeps: Callable[[ResultVersion], bool]
) -> SignedCase:
    """`keeps` says whether it has the contours of that automatic version."""
    automatic = automatic_version(signed, session.scalars(versions_of(signed.study_id, signed.exam)))
    values = signed.document["measurements"]
    found = automatic.document if automatic else {}
    before, margins = found.get("measurements", {}), found.get("margins", {})
    case = SignedCase(
        result=signed,
        at=datetime.fromisoformat(signed.document["signature"]["at"]),
        unchanged=automatic is not None and keeps(automatic),
        differences={key: before[key] - values[key] for key in keys if key in before and key in values},
        margins_held={
            key: low <= values[key] <= high for key, (low, high) in margins.items() if key in keys and key in values
        },
    )
    session.add(case)
    return case


def standing() -> Select[SignedCase]:
    return select(SignedCase).join(ResultVersion).where(ResultVersion.current, ResultVersion.marked_wrong_by.is_(None))


def _drawn_by_bundle() -> Select[SignedCase]:
    """A partial report, of an exam's further parts alone, names no bundle and has nothing to teach one."""
    return standing().where(ResultVersion.bundle.is_not(None))


def kept(session: Session, exam: str | None = None) -> list[KeptCase]:
    """Newest first: those that this exam's bundle can learn from, or else all."""
    job = select(func.min(Job.id)).where(Job.result_id == ResultVersion.id)
    columns = ResultVersion.id, job.scalar_subquery(), ResultVersion.exam, ResultVersion.digest, _PATIENT, SignedCase.at
    query = _drawn_by_bundle().where(ResultVersion.exam == exam) if exam else standing()
    rows = session.execute(query.where(SignedCase.kept).with_only_columns(*columns).order_by(ResultVersion.id.desc()))
    patients: dict[str, int] = {}
    return [
        KeptCase(result_id, job_id, of_exam, digest, patients.setdefault(patient, len(patients)), at)
        for result_id, job_id, of_exam, digest, patient, at in rows
    ]


def count_patients(session: Session, exam: str, since: datetime | None) -> int:
    query = _drawn_by_bundle().where(SignedCase.kept, ResultVersion.exam == exam)
    query = query.where(SignedCase.at > since) if since else query
    return session.scalar(query.with_only_columns(func.count(_PATIENT.distinct()))) or 0


def any_taken_back(session: Session, cases: Collection[KeptCase]) -> bool:
    """Deleted, or marked as wrong. One that a later signature has replaced was still a reader's work."""
    left = select(ResultVersion.id, ResultVersion.digest).where(
        ResultVersion.id.in_(case.result_id for case in cases), ResultVersion.marked_wrong_by.is_(None)
    )
    return set(map(tuple, session.execute(left))) != {(case.result_id, case.digest) for case in cases}


def agreement(session: Session) -> list[dict[str, Any]]:
    """By month, newest first, and by scanner and bundle."""
    columns = SignedCase.at, SignedCase.unchanged, SignedCase.differences, SignedCase.margins_held
    whose = Study.scanner, ResultVersion.bundle, ResultVersion.exam
    query = _drawn_by_bundle().join(Study).with_only_columns(*columns, *whose)
    groups = defaultdict(list)
    for case in session.execute(query.where(SignedCase.at > now() - AGREEMENT_SPAN)):
        groups[f"{case.at.astimezone():%Y-%m}", case.exam, case.scanner, case.bundle].append(case)
    return [
        {
            "month": month,
            "analysis": exam,
            "scanner": scanner,
            "bundle": bundle,
            "signed": len(cases),
            "unchanged_pct": round(100 * fmean(case.unchanged for case in cases)),
            "bias": {key: round(mean, 1) for key, mean in _means([case.differences for case in cases]).items()},
            "margins_held_pct": {
                key: round(100 * mean) for key, mean in _means([case.margins_held for case in cases]).items()
            },
        }
        for (month, exam, scanner, bundle), cases in sorted(groups.items(), reverse=True)
    ]


def _means(rows: list[dict[str, float]]) -> dict[str, float]:
    keys = dict.fromkeys(key for row in rows for key in row)
    return {key: fmean(row[key] for row in rows if key in row) for key in keys}
