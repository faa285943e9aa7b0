"""Everything about one job, as plain data."""

from itertools import groupby
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from db import outbox, overview
from db.models import Delivery, Job, LlmExchange, Result


def describe(session: Session, job: Job) -> dict[str, Any]:
    study, result = job.study, job.result
    others = (
        select(Job.id, Job.state, Job.reason).where(Job.study_id == study.id, Job.id != job.id).order_by(Job.id.desc())
    )
    exchanges = session.scalars(select(LlmExchange).where(LlmExchange.job_id == job.id).order_by(LlmExchange.id))
    return fields(job, "id state reason pipeline created_at finished_at due_at attempts backfill override") | {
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


def _result(result: Result) -> dict[str, Any]:
    files = [fields(a, "id kind name") for a in result.artifacts if a.kind in ("pages", "pdf") and result.folder]
    return fields(result, "version current status marked_wrong_by document override") | {"files": files}


def _deliveries(session: Session, result: Result) -> list[dict[str, Any]]:
    """Objects of one series that share a fate share a row."""

    def fate(delivery: Delivery) -> tuple[str, str, str, str]:
        state = overview.delivery_state(delivery.state, delivery.attempts > 0)
        return delivery.destination, delivery.artifact.kind, state, (delivery.hold or delivery.message or "")

    ordered = sorted(
        session.scalars(outbox.of_result(result.id)), key=lambda each: (each.destination, each.artifact_id)
    )
    first_seen = {key: place for place, key in reversed(list(enumerate(map(fate, ordered))))}
    rows = []
    for key, alike in groupby(sorted(ordered, key=lambda each: first_seen[fate(each)]), key=fate):
        group = list(alike)
        row = dict(zip(("destination", "kind", "state", "message"), key, strict=True))
        rows.append(row | {"objects": len(group)} | fields(group[-1], "attempts sent_at due_at"))
    return rows
