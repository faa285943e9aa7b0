"""The JSON API."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Request, Response
from fastapi.responses import StreamingResponse

from db import accounts
from node.web import commands, export, files, reads
from node.web.access import LoggedIn
from node.web.gate import gate_of

router = APIRouter(prefix="/api")


@router.post("/login")
def log_in(request: Request, name: Annotated[str, Body()], password: Annotated[str, Body()]) -> dict[str, str]:
    return {"token": gate_of(request).log_in(request, name, password)}


@router.post("/logout", status_code=204)
def log_out(user: LoggedIn) -> None:
    with user.node.database.write() as session:
        accounts.end_login(session, user.token)
        accounts.audit(session, user.name, user.address, "logout")


@router.get("/jobs")
def list_jobs(request: Request, user: LoggedIn, search: reads.Searched) -> dict[str, Any]:
    return reads.queue(request, user, search)


@router.get("/jobs/{job_id}")
def show_job(request: Request, user: LoggedIn, job_id: int) -> dict[str, Any]:
    return reads.job_details(request, user, job_id)


@router.get("/jobs/{job_id}/files/{file_id}")
def report_file(request: Request, user: LoggedIn, job_id: int, file_id: int) -> Response:
    kind, content = files.report_file(user.node, job_id, file_id)
    reads.views_of(request).record(user, "saw a report", job_id)
    if kind == "pdf":
        disposition = {"Content-Disposition": f'attachment; filename="job-{job_id}.pdf"'}
        return Response(content, 200, disposition, "application/pdf")
    return Response(content, media_type="image/png")


@router.post("/jobs/{job_id}/{action}")
def act_on_job(
    user: LoggedIn, job_id: int, action: commands.JobAction, changes: Annotated[dict[str, Any] | None, Body()] = None
) -> dict[str, int | None]:
    return {"job": commands.act_on_job(user, job_id, action, changes or {})}


@router.get("/status")
def status(user: LoggedIn) -> dict[str, Any]:
    return reads.status(user)


@router.post("/destinations/{name}/{action}")
def act_on_destination(user: LoggedIn, name: str, action: commands.DestinationAction) -> dict[str, Any]:
    return dict(zip(("ok", "message"), commands.act_on_destination(user, name, action), strict=True))


@router.post("/bundles/{exam}")
def switch_bundle(user: LoggedIn, exam: str, bundle: Annotated[str, Body(embed=True)]) -> dict[str, Any]:
    return dict(zip(("ok", "message"), commands.switch_bundle(user, exam, bundle), strict=True))


@router.post("/pacs/echo")
def echo_pacs(user: LoggedIn) -> dict[str, Any]:
    return dict(zip(("ok", "message"), commands.echo_pacs(user), strict=True))


@router.get("/measurements-dictionary.csv")
def measurements_dictionary(user: LoggedIn) -> Response:
    return Response(export.dictionary_csv(user), media_type="text/csv")


@router.get("/measurements.csv")
def measurements(user: LoggedIn, search: reads.Searched) -> StreamingResponse:
    return export.download("measurements.csv", export.measurements_csv(user, search))
