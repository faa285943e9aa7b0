"""The studies that need a reader."""

from collections.abc import Collection, Iterator
from typing import Any

from sqlalchemy import ColumnElement, CompoundSelect, Text, case, cast, exists, func, select, union_all
from sqlalchemy.orm import Session, aliased

from db import drafts
from db.drafts import DraftRow
from db.models import UNFINISHED, WRONG, Job, JobState, ResultVersion, Signing, Study
from db.overview import Search
from db.results import is_unusable

OWN_DRAFT = "You have a draft that you have not sent."


def waiting(
    session: Session, exams: Collection[str], reader: str, text: str, limit: int
) -> tuple[list[dict[str, Any]], int]:
    """The first of them, and how many there are. Each is its study's latest result."""
    drafted = _with_own_draft(session, reader)
    listed = _listed(exams, drafted, text).subquery()
    ids = list(session.scalars(select(listed.c.id).order_by(listed.c.place, listed.c.study_id.desc()).limit(limit)))
    results = {each.id: each for each in session.scalars(select(ResultVersion).where(ResultVersion.id.in_(ids)))}
    made_by = select(Job.result_id, func.min(Job.id)).where(Job.result_id.in_(ids)).group_by(Job.result_id)
    jobs, authors = dict(session.execute(made_by).all()), drafts.authors(session, ids)
    signed = _last_signed(session, [each.study_id for each in results.values() if each.version > 1 or each.signed_by])
    rows = [
        {
            "job": jobs[result.id],
            "study": result.study_id,
            "pipeline": result.exam,
            "patient_name": result.patient_name,
            "patient_id": result.patient_id,
            "accession_number": result.accession_number,
            "study_date": result.study_date,
            "version": result.version,
            "verdict": result.verdict,
            "signed_by": result.signed_by,
            "why": [
                {"kind": kind, "text": words}
                for kind, words in _why(result, signed.get((result.study_id, result.exam)), result.id in drafted)
            ],
            "reasons": result.document["reasons"],
            "amends": result.amends,
            "news": result.news,
            "created_at": result.created_at,
            "drafts": authors[result.id],
            "has_files": result.folder is not None,
        }
        for result in map(results.__getitem__, ids)
    ]
    total = len(ids) if len(ids) < limit else session.scalar(select(func.count()).select_from(listed))
    return rows, total or 0


def _listed(exams: Collection[str], drafted: Collection[int], text: str) -> CompoundSelect[Any]:
    """The many unsigned results are found apart from the few others, so that each kind can use its own index."""
    being_signed = select(Signing.result_id).join(Job, Job.signing_id == Signing.id).where(Job.state.in_(UNFINISHED))
    latest = select(ResultVersion.id, ResultVersion.study_id, _place().label("place")).where(
        ResultVersion.latest, ResultVersion.exam.in_(exams), ResultVersion.id.not_in(being_signed)
    )
    latest = Search(text).narrow(latest.join(Study)) if text else latest
    is_unsigned = (
        ResultVersion.signed_by.is_(None)
        & ~ResultVersion.dismissed
        & ResultVersion.folder.is_not(None)
        & ((ResultVersion.status != "rejected") | ResultVersion.amends.is_not(None))
    )
    outdated = select(ResultVersion.id).where(ResultVersion.outdated > "", ResultVersion.folder.is_not(None))
    in_doubt = union_all(select(ResultVersion.id).where(is_unusable()), outdated)
    signed = ResultVersion.id.in_(in_doubt) & (func.coalesce(ResultVersion.signed_by, "") != "")
    others = union_all(
        select(ResultVersion.id).where(signed), select(ResultVersion.id).where(ResultVersion.id.in_(drafted))
    )
    return union_all(latest.where(is_unsigned), latest.where(ResultVersion.id.in_(others), ~is_unsigned))


def _place() -> ColumnElement[int]:
    """Within a place, the newest study comes first."""
    earlier = aliased(ResultVersion)
    was_signed = exists().where(
        earlier.study_id == ResultVersion.study_id,
        earlier.exam == ResultVersion.exam,
        func.coalesce(earlier.signed_by, "") != "",
    )
    is_signed, is_wrong = ResultVersion.signed_by.is_not(None), ResultVersion.verdict == WRONG
    return case(
        (ResultVersion.dismissed | (is_signed & ~is_wrong), 6),
        (ResultVersion.urgent.is_not(None) & ~is_wrong, 0),
        (ResultVersion.amends.is_not(None), 1),
        (is_signed | ((ResultVersion.version > 1) & was_signed), 2),
        (ResultVersion.verdict == "review", 3),
        (is_wrong, 4),
        else_=5,
    )


def _with_own_draft(session: Session, reader: str) -> set[int]:
    """The latest results of the studies on any of whose versions this reader has an unsent draft."""
    stopped = select(Job.id).where(Job.state.in_((JobState.FAILED, JobState.CANCELLED)))
    drafted = aliased(ResultVersion)
    return set(
        session.scalars(
            select(ResultVersion.id)
            .select_from(DraftRow)
            .join(drafted, drafted.id == DraftRow.result_id)
            .join(ResultVersion, (ResultVersion.study_id == drafted.study_id) & (ResultVersion.exam == drafted.exam))
            .where(DraftRow.author == reader, DraftRow.job_id.is_(None) | DraftRow.job_id.in_(stopped))
            .where(cast(DraftRow.content, Text) != "{}", ResultVersion.latest, ResultVersion.folder.is_not(None))
        )
    )


def _last_signed(session: Session, study_ids: Collection[int]) -> dict[tuple[int, str], ResultVersion]:
    versions = select(ResultVersion).where(ResultVersion.study_id.in_(study_ids)).order_by(ResultVersion.version)
    return {(each.study_id, each.exam): each for each in session.scalars(versions) if each.signed_by}


def _why(result: ResultVersion, signed: ResultVersion | None, is_drafted: bool) -> Iterator[tuple[str, str]]:
    is_unsigned = not (result.signed_by or result.dismissed)
    if is_unsigned and result.urgent and not result.marked_wrong_by:
        yield "urgent", result.urgent
    if signed and signed.withdrawn:
        yield "withdrawn", f"Signed version {signed.version} has not been replaced. {signed.withdrawn}"
    elif result.withdrawn:
        yield "withdrawn", result.withdrawn
    if is_unsigned and result.amends:
        yield "amendment", " ".join([f"New since version {result.amends} was signed:", *result.news])
    elif is_unsigned and signed and not signed.withdrawn:
        yield "changed", f"It has changed since {signed.signed_by} signed version {signed.version}."
    elif is_unsigned and not (signed or result.withdrawn):
        yield "unsigned", "Nobody has signed it."
    if result.outdated:
        yield "changed", result.outdated
    if is_drafted:
        yield "draft", OWN_DRAFT


def last_jobs(session: Session, accession_number: str, study_uid: str, exams: Collection[str]) -> list[Job]:
    """For each study with exactly this accession number and UID, its last job. An empty one matches any."""
    last = select(func.max(Job.id)).join(Study).where(Job.exam.in_(exams)).group_by(Job.study_id)
    if accession_number:
        last = last.where(func.lower(Study.accession_number) == func.lower(accession_number))
    if study_uid:
        last = last.where(Study.uid == study_uid)
    return list(session.scalars(select(Job).where(Job.id.in_(last)).order_by(Job.id.desc()).limit(50)))
