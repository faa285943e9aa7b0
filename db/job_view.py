"""Everything about one job, as plain data."""

from itertools import groupby
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from db import corrections, outbox, overview, stoppages
from db.models import REJECTION_NOTE, Delivery, DeliveryState, Job, LlmExchange, Mark, ResultVersion
from db.results import job_of, latest_result, versions_of

LARGEST_ID = 2**31 - 1


def describe(session: Session, job: Job) -> dict[str, Any]:
    study, result = job.study, job.result
    others = (
        select(Job.id, Job.state, Job.reason).where(Job.study_id == study.id, Job.id != job.id).order_by(Job.id.desc())
    )
    signers = select(ResultVersion.signed_by).where(ResultVersion.study_id == study.id, ResultVersion.signed_by > "")
    marks = select(Mark).where(Mark.study_id == study.id, Mark.exam == job.exam)
    exchanges = session.scalars(select(LlmExchange).where(LlmExchange.job_id == job.id).order_by(LlmExchange.id))
    return fields(job, "id state reason created_at finished_at due_at attempts backfill") | {
        "pipeline": job.exam,
        "versions": _versions(session, job),
        # Of any of the study's exams.
        "study_signed_by": session.scalars(signers.distinct().order_by(ResultVersion.signed_by)).all(),
        "corrections": _corrections(session, job),
        "marks": [fields(mark, "at author wrong") for mark in session.scalars(marks.order_by(Mark.id))],
        "study": fields(
            study, "uid patient_name patient_id accession_number study_date calling_ae scanner images images_kept"
        ),
        "timeline": [fields(event, "at text seconds") for event in job.events],
        "series": job.details.get("series", []),
        "stacks": job.details.get("alternatives", {}),
        "other_jobs": [dict(row) for row in session.execute(others.limit(20)).mappings()],
        "llm_exchanges": [fields(exchange, "at purpose request reply error") for exchange in exchanges],
        "result": result and _result(result),
        "deliveries": _deliveries(session, result) if result else [],
    }


def fields(row: object, names: str) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names.split()}


def _result(result: ResultVersion) -> dict[str, Any]:
    pictures = (each for each in result.artifacts if each.kind in ("pages", "pdf") and not each.withdrawal)
    return fields(
        result, "version current latest amends news dismissed marked_wrong_by moved signed_by outdated document"
    ) | {
        "status": result.verdict,
        "override": result.changes,
        "files": [fields(each, "id kind name") for each in pictures if result.folder],
    }


def _versions(session: Session, job: Job) -> list[dict[str, Any]]:
    """Newest first, each with the job whose page shows it."""
    return [
        fields(each, "version current latest amends moved created_at bundle signed_by marked_wrong_by")
        | {"status": each.verdict, "job": job_of(session, each.id), "changes": each.changes}
        for each in reversed(session.scalars(versions_of(job.study_id, job.exam)).all())
    ]


def _corrections(session: Session, job: Job) -> list[dict[str, Any]]:
    latest = latest_result(session, job.study_id, job.exam)
    states = {each.id: "pending" for each in corrections.pending(session, latest)} if latest else {}
    states |= dict.fromkeys(latest.applied if latest else (), "stands")
    return [
        fields(each, "at author part changes") | {"state": states.get(each.id, "lapsed")}
        for each in corrections.of_study(session, job.study_id, job.exam)
    ]


def _deliveries(session: Session, result: ResultVersion) -> list[dict[str, Any]]:
    """Objects of one series that share a fate share a row."""

    paused = stoppages.paused(session)

    def fate(delivery: Delivery) -> tuple[str, str, str, str, bool]:
        state = overview.delivery_state(delivery.state, delivery.attempts > 0)
        kind = delivery.artifact.kind
        if delivery.artifact.withdrawal and kind != REJECTION_NOTE:
            kind = "withdrawal"
        if delivery.state is DeliveryState.PENDING and delivery.destination in paused:
            return delivery.destination, kind, state, f"{delivery.destination} is paused.", True
        return delivery.destination, kind, state, (delivery.hold or delivery.message or ""), False

    ordered = sorted(
        session.scalars(outbox.of_result(result.id)), key=lambda each: (each.destination, each.artifact_id)
    )
    first_seen = {key: place for place, key in reversed(list(enumerate(map(fate, ordered))))}
    rows = []
    for key, alike in groupby(sorted(ordered, key=lambda each: first_seen[fate(each)]), key=fate):
        group = list(alike)
        row = dict(zip(("destination", "kind", "state", "message", "paused"), key, strict=True))
        rows.append(row | {"objects": len(group)} | fields(group[-1], "attempts sent_at due_at"))
    return rows
