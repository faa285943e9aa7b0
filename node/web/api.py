"""The JSON API."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, HTTPException, Request, Response
from fastapi.responses import StreamingResponse
from pydicom import dcmread

from db import accounts
from db.models import Artifact
from node.web import commands, reads
from node.web.access import LoggedIn
from pipeline.formats.pictures import as_png

router = APIRouter(prefix="/api")


@router.post("/login")
def log_in(request: Request, name: Annotated[str, Body()], password: Annotated[str, Body()]) -> dict[str, str]:
    return {"token": request.app.state.gate.log_in(request, name, password)}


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
    with user.node.database.read() as session:
        result = reads.get_job(session, job_id).result
        artifacts: list[Artifact] = result.artifacts if result and result.folder else []
        artifact = next((each for each in artifacts if each.id == file_id and each.kind in ("pages", "pdf")), None)
        if artifact is None or not (path := user.node.data.artifact(artifact.result.folder, artifact.sop_uid)).exists():
            raise HTTPException(404, "There is no such file.")
        dataset = dcmread(path)
    reads.views_of(request).record(user, "saw a report", job_id)
    if artifact.kind == "pdf":
        disposition = {"Content-Disposition": f'attachment; filename="job-{job_id}.pdf"'}
        return Response(
            dataset.EncapsulatedDocument[: dataset.EncapsulatedDocumentLength], 200, disposition, "application/pdf"
        )
    return Response(as_png(dataset.pixel_array), media_type="image/png")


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


@router.post("/pacs/echo")
def echo_pacs(user: LoggedIn) -> dict[str, Any]:
    return dict(zip(("ok", "message"), commands.echo_pacs(user), strict=True))


@router.get("/audit")
def audit_trail(user: LoggedIn, before: int | None = None, job: int | None = None) -> dict[str, Any]:
    return reads.audit_trail(user, before, job)


@router.get("/measurements.csv")
def export(user: LoggedIn, search: reads.Searched) -> StreamingResponse:
    headers = {"Content-Disposition": 'attachment; filename="measurements.csv"'}
    return StreamingResponse(reads.measurements_csv(user, search), media_type="text/csv", headers=headers)
