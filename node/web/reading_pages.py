"""The worklist, the link that a PACS calls, and the reading room's page."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from db import jobs, worklist
from db.models import UNFINISHED, JobState
from db.results import job_of, latest_result
from node.web import reading, reading_api
from node.web.access import LoggedIn, User
from node.web.pages import render
from node.web.reads import get_job, views_of
from pipeline.report.model import Status

router = APIRouter(prefix="/read")

Typed = Annotated[str, Query(max_length=200)]


@router.get("")
def worklist_page(
    request: Request, user: LoggedIn, q: Typed = "", accession: Typed = "", study: Typed = ""
) -> Response:
    reading.warm_up(user.node)
    if {"accession", "study"} & request.query_params.keys():
        return _follow_link(request, user, accession.strip(" \0"), study.strip(" \0"))
    listed = reading_api.worklist(request, user, q)
    page = render(request, "worklist", text=q, **listed)
    # Readers mostly take the first study. A list that only refreshes itself may have nobody in front of it.
    if listed["results"] and "x-refresh" not in request.headers:
        reading.open_ahead(user, listed["results"][0]["job"])
    return page


def _follow_link(request: Request, user: User, accession: str, study_uid: str) -> Response:
    """Two patients can share an accession number, so the reader chooses whenever several studies have it."""
    with user.node.database.read() as session:
        found = (
            worklist.last_jobs(session, accession, study_uid, user.node.exams.keys()) if accession or study_uid else []
        )
        if len(found) == 1:
            return RedirectResponse(f"/read/{found[0].id}", 303)
        views_of(request).record_list(user, "followed a link", [job.id for job in found])
        return render(request, "link", 200 if found else 404, jobs=found)


@router.get("/{job_id}")
def room(request: Request, user: LoggedIn, job_id: int) -> Response:
    """Any job of a study leads to its latest result."""
    node = user.node
    reading.warm_up(node)
    with node.database.read() as session:
        job = get_job(session, job_id)
        result = latest_result(session, job.study_id, job.exam)
        if result and (maker := job_of(session, result.id)) and maker != job_id:
            return RedirectResponse(f"/read/{maker}", 303)
        views_of(request).record(user, reading_api.OPENED, job_id)
        last = jobs.last_job(session, job.study_id, job.exam) or job
        if reason := reading.why_closed(node, last, result):
            waiting, can_prepare = last.state in UNFINISHED, reading.can_prepare(node, job, result)
            is_measured = result is not None and result.status != Status.REJECTED
            shown = {"job": job, "reason": reason, "waiting": waiting, "can_prepare": can_prepare}
            to_send = (
                "" if is_measured or last.state is JobState.FAILED else node.exams[job.exam].presentation.what_to_send
            )
            return render(request, "closed", 200, to_send=to_send, **shown)
        page = render(request, "reading", job=job, result=result)
    reading.open_ahead(user, job_id)
    return page


@router.post("/{job_id}/prepare")
def prepare(user: LoggedIn, job_id: int) -> Response:
    reading.prepare(user, job_id)
    return RedirectResponse(f"/read/{job_id}", 303)
