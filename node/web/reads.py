"""What the dashboard shows. The API returns the same dictionaries as JSON."""

import shutil
from collections import Counter
from dataclasses import asdict
from datetime import date
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Query, Request
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from config.settings import DimseDestination
from db import audit_trail, job_view, overview, signed_cases, stoppages
from db.models import UNSETTLED, Job, Pull
from db.stoppages import Stoppage
from node.jobs import routing
from node.reading import actions
from node.service import Node
from node.storage import GB
from node.web import learning_view
from node.web.access import User, ViewLog
from pipeline.about import VERSION

LARGEST_ID = job_view.LARGEST_ID


def _days(
    first_day: Annotated[str, Query(alias="from")] = "", last_day: Annotated[str, Query(alias="to")] = ""
) -> tuple[date | None, date | None]:
    try:
        first, last = (date.fromisoformat(day) if day else None for day in (first_day, last_day))
    except ValueError:
        raise HTTPException(400, "Give a date as 2026-01-31.") from None
    return first, last


Days = Annotated[tuple[date | None, date | None], Depends(_days)]


def _search(
    days: Days,
    q: Annotated[str, Query(max_length=200)] = "",
    show: str = "",
    before: Annotated[int | None, Query(ge=1, le=LARGEST_ID)] = None,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
    folded: bool = False,
) -> overview.Search:
    return overview.Search(q, *days, show.replace("\0", ""), before, limit, folded)


Searched = Annotated[overview.Search, Depends(_search)]


def views_of(request: Request) -> ViewLog:
    views: ViewLog = request.app.state.views
    return views


def get_job(session: Session, job_id: int) -> Job:
    if not 0 < job_id <= LARGEST_ID or (job := session.get(Job, job_id)) is None:
        raise HTTPException(404, f"There is no job {job_id}.")
    return job


def stoppages_of(node: Node) -> list[Stoppage]:
    """Every reason for which results are not leaving. It answers even when the database does not."""
    health = node.health()
    try:
        with node.database.read() as session:
            in_outbox = stoppages.find(session, _destinations(node))
    except SQLAlchemyError:
        return stoppages.of_health(health | {"database": False})
    return stoppages.of_health(health) + in_outbox


def _destinations(node: Node) -> list[str]:
    return [each.label for each in node.settings.destinations]


def queue(request: Request, user: User, search: overview.Search) -> dict[str, Any]:
    with user.node.database.read() as session:
        jobs, counts = overview.list_jobs(session, search), overview.job_counts(session)
        waiting, retrying = overview.outbox_by_destination(session), overview.retrying(session)
        counts["outdated"] = len(session.scalars(overview.outdated_results()).all())
    views_of(request).record_list(user, audit_trail.SAW_QUEUE, [job["id"] for job in jobs])
    objects = {state.value: sum(states.get(state, (0,))[0] for states in waiting.values()) for state in UNSETTLED}
    objects["retrying"] = retrying
    stopped = stoppages_of(user.node)
    fallbacks = [failure for ready in user.node.readiness.values() for failure in ready.failures]
    return {
        "jobs": jobs,
        "next_before": jobs[-1]["id"] if len(jobs) == search.limit else None,
        "counts": counts,
        "outbox": objects,
        "stoppages": list(map(asdict, stopped)),
        "problems": [each.text for each in stopped] + fallbacks,
    }


def job_details(request: Request, user: User, job_id: int) -> dict[str, Any]:
    node = user.node
    with node.database.read() as session:
        job = get_job(session, job_id)
        details = job_view.describe(session, job)
        stopped = stoppages.find(session, _destinations(node), job.result_id) if job.result_id else []
        details["not_sent"] = [each.text for each in stopped] + _not_queued(node, job, details["deliveries"])
    if (result := details["result"]) and result["marked_wrong_by"]:
        found = node.exams[details["pipeline"]].report_type.model_validate(result["document"])
        result["document"] = found.marked_wrong(result["marked_wrong_by"]).model_dump(mode="json")
    accession = details["study"]["accession_number"]
    views_of(request).record(user, "saw a job", job_id, f"accession {accession}" if accession else "")
    return details


def _not_queued(node: Node, job: Job, deliveries: list[dict[str, Any]]) -> list[str]:
    """Why a result that stands is not even on its way to a destination."""
    result = job.result
    if result and result.latest and result.amends:
        return [] if result.dismissed else [actions.UNSIGNED_AMENDMENT]
    if not (result and result.current and node.settings.destinations) or result.marked_wrong_by:
        return []
    if not (destinations := routing.destinations_for(node.settings, job.study)):
        return [f"No destination in the config takes studies from {job.study.calling_ae}."]
    if not (job.send or deliveries):
        return ["This study was fetched by back-fill without --send, so its result stays on the node."]
    unsigned = result.signed_by is None
    return [f"{each.label} takes only signed results." for each in destinations if each.signed_only and unsigned]


def status(user: User) -> dict[str, Any]:
    node, settings = user.node, user.node.settings
    with node.database.read() as session:
        waiting, paused = overview.outbox_by_destination(session), stoppages.paused(session)
        senders, scanners = overview.last_heard(session), overview.scanner_statistics(session)
        agreement = signed_cases.agreement(session)
        pulls = Counter(state.value for state in session.scalars(select(Pull.state)))
    disk = shutil.disk_usage(node.data.root)
    destinations = [
        {
            "name": each.label,
            "address": f"{each.ae_title} at {each.address}" if isinstance(each, DimseDestination) else each.address,
            "paused": each.label in paused,
            "outbox": {state.value: count for state, (count, _) in waiting.get(each.label, {}).items()},
        }
        for each in settings.destinations
    ]
    return {
        "version": VERSION,
        "health": node.health(),
        "stoppages": list(map(asdict, stoppages_of(node))),
        "listener": f"{settings.listener.ae_title} at {settings.listener.host}:{settings.listener.port}",
        "pipelines": {name: vars(ready) for name, ready in node.readiness.items()},
        "cluster": settings.analysis.scheduler_address,
        "disk": {
            "free_gb": round(disk.free / GB, 1),
            "total_gb": round(disk.total / GB, 1),
            "used_gb": round(disk.used / GB, 1),
        },
        "set_aside": {"folder": str(node.data.aside), "entries": len(node.data.set_aside())},
        "destinations": destinations,
        "pacs": settings.pacs and f"{settings.pacs.ae_title} at {settings.pacs.host}:{settings.pacs.port}",
        "pulls": pulls,
        "senders": senders,
        "scanners": scanners,
        "agreement": agreement,
        "learning": learning_view.learning(node),
        "bundles": {name: learning_view.bundles(node, name) for name in node.readiness},
    }
