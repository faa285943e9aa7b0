"""Signed results: the cases to learn from, and how well the automatic results agreed with them."""

from collections import defaultdict
from datetime import datetime, timedelta
from statistics import fmean
from typing import Any

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from db.models import ResultVersion, SignedCase, Study, now
from db.results import versions_of

AGREEMENT_SPAN = timedelta(days=366)


def add(session: Session, signed: ResultVersion, keys: tuple[str, ...]) -> SignedCase:
    """Compares it with what the same bundle made of the same images, before anyone corrected that."""
    alike = versions_of(signed.study_id, signed.exam).where(
        ResultVersion.digest == signed.digest, ResultVersion.bundle == signed.bundle
    )
    automatic = next((each for each in session.scalars(alike).all() if not each.applied), None)
    values = signed.document["measurements"]
    found = automatic.document if automatic else {}
    before, margins = found.get("measurements", {}), found.get("margins", {})
    case = SignedCase(
        result=signed,
        at=datetime.fromisoformat(signed.document["signature"]["at"]),
        unchanged=automatic is not None and automatic.contours == signed.contours,
        differences={key: before[key] - values[key] for key in keys if key in before and key in values},
        margins_held={
            key: low <= values[key] <= high for key, (low, high) in margins.items() if key in keys and key in values
        },
    )
    session.add(case)
    return case


def standing() -> Select[SignedCase]:
    return select(SignedCase).join(ResultVersion).where(ResultVersion.current, ResultVersion.marked_wrong_by.is_(None))


def agreement(session: Session) -> list[dict[str, Any]]:
    """By month, newest first, and by scanner and bundle."""
    columns = SignedCase.at, SignedCase.unchanged, SignedCase.differences, SignedCase.margins_held
    query = standing().join(Study).with_only_columns(*columns, Study.scanner, ResultVersion.bundle, ResultVersion.exam)
    groups = defaultdict(list)
    for case in session.execute(query.where(SignedCase.at > now() - AGREEMENT_SPAN)):
        groups[f"{case.at.astimezone():%Y-%m}", case.exam, case.scanner, case.bundle or ""].append(case)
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
