"""The reading room's part of the JSON API. Its page uses nothing else."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import AliasChoices, BaseModel, Field, PositiveInt
from pydantic_core import to_json

from db.audit_trail import SAW_WORKLIST
from node.exams.gestures import Gesture
from node.reading.messages import Opening, State
from node.web import reading
from node.web.access import LoggedIn, User
from node.web.presence import presence_of
from node.web.reads import LARGEST_ID, get_job, views_of

PREFIX = "/api/read"
OPENED = "opened a result in the reading room"
SAW_TREND, SAW_EARLIER = "saw a patient's earlier numbers", "saw a patient's earlier study"
# So many rows of the worklist are searched for the next study.
LOOKED_THROUGH = 100

router = APIRouter(prefix=PREFIX)

Changes = Annotated[dict[str, Any], Body(default_factory=dict)]
Text = Annotated[str | None, Body()]
# Longer than can be signed, so that a reader who has pasted too much still gets their numbers.
Impression = Annotated[str | None, Body(max_length=100_000)]


@router.get("")
def worklist(
    request: Request,
    user: LoggedIn,
    q: Annotated[str, Query(max_length=200)] = "",
    limit: Annotated[int, Query(ge=1, le=500)] = 100,
) -> dict[str, Any]:
    found = reading.waiting(user, q, limit)
    for row in found["results"]:
        row["open_by"] = presence_of(request).colleagues(user, row["study"])
    views_of(request).record_list(user, SAW_WORKLIST, [result["job"] for result in found["results"]])
    return found


@router.get("/next")
def next_study(request: Request, user: LoggedIn, after: int | None = None) -> dict[str, int | None]:
    """It gives a number and shows no patient, so it is not in the audit trail."""
    rows = reading.waiting(user, "", LOOKED_THROUGH)["results"]
    return {"job": presence_of(request).take_next(user, rows, _study_of(user, after) if after is not None else None)}


def _study_of(user: User, job_id: int) -> int:
    with user.node.database.read() as session:
        return get_job(session, job_id).study_id


@router.get("/{job_id}", response_model=Opening)
def opening(request: Request, user: LoggedIn, job_id: int) -> dict[str, Any]:
    opened = reading.opening(user, job_id)
    presence_of(request).note(user, _study_of(user, job_id))
    views_of(request).record(user, OPENED, job_id)
    return opened


@router.get("/{job_id}/state", response_model=State)
def state(request: Request, user: LoggedIn, job_id: int) -> dict[str, Any]:
    presence_of(request).note(user, _study_of(user, job_id))
    return reading.state(user, job_id)


@router.get("/{job_id}/earlier")
def earlier(request: Request, user: LoggedIn, job_id: int, job: int | None = None) -> Response:
    """`job` is one of the trend's."""
    shown = reading.earlier(user, job_id, job)
    views_of(request).record(user, SAW_EARLIER, shown.job, f"beside job {job_id}")
    return JSONResponse(shown.model_dump(mode="json"))


@router.get("/{job_id}/pixels")
def pixels(
    request: Request,
    user: LoggedIn,
    job_id: int,
    source: str = "",
    phase: Annotated[int | None, Query(ge=1)] = None,
    slice_number: Annotated[int | None, Query(alias="slice", ge=1)] = None,
) -> Response:
    content = reading.pixels(user, job_id, source, phase, slice_number)
    views_of(request).record(user, OPENED, job_id)
    return Response(content, media_type="application/octet-stream")


@router.get("/{job_id}/clip")
def clip(request: Request, user: LoggedIn, job_id: int, source: str = "") -> Response:
    content = reading.clip(user, job_id, source)
    views_of(request).record(user, OPENED, job_id)
    return Response(content, media_type="application/octet-stream")


@router.post("/{job_id}/preview")
def preview(
    request: Request,
    user: LoggedIn,
    job_id: int,
    changes: Changes,
    known_sheet: Text = None,
    known_scene: Text = None,
    conclusion: Impression = None,
) -> Response:
    shown = reading.preview(user, job_id, changes, known_sheet, known_scene, conclusion or "")
    views_of(request).record(user, OPENED, job_id)
    if trend := shown.get("trend"):
        views_of(request).record_list(user, SAW_TREND, trend["jobs"])
    # FastAPI's encoder and `json` are slow over outlines, and `json` holds the interpreter throughout.
    return Response(to_json(shown, inf_nan_mode="null"), media_type="application/json")


@router.post("/{job_id}/text")
def as_text(
    user: LoggedIn, job_id: int, changes: Changes, conclusion: Text = None, digest: Text = None
) -> dict[str, str]:
    written = reading.as_text(user, job_id, changes, conclusion, digest)
    user.record("copied a report", job_id)
    return written


@router.post("/{job_id}/tracking")
def tracking(
    request: Request, user: LoggedIn, job_id: int, changes: Annotated[dict[str, Any], Body(embed=True)]
) -> Response:
    shown = reading.tracking(user, job_id, changes)
    views_of(request).record(user, OPENED, job_id)
    return Response(shown, media_type="application/json")


class Clicks(BaseModel):
    source: str
    phase: PositiveInt
    ends: list[tuple[float, float]] = Field(
        min_length=2, max_length=2, validation_alias=AliasChoices("annulus", "ends")
    )


@router.post("/{job_id}/suggest")
def suggest(user: LoggedIn, job_id: int, clicks: Clicks) -> dict[str, Any]:
    return {"points": reading.suggestion(user, job_id, clicks.source, clicks.phase, clicks.ends)}


@router.post("/{job_id}/gesture")
def gesture(user: LoggedIn, job_id: int, changes: Changes, gesture: Gesture) -> Response:
    return Response(reading.answer(user, job_id, changes, gesture).model_dump_json(), media_type="application/json")


@router.put("/{job_id}/draft")
def save_draft(
    request: Request,
    user: LoggedIn,
    job_id: int,
    content: Annotated[dict[str, Any], Body()],
    revision: Annotated[int, Body(ge=0, le=LARGEST_ID)],
    page: Annotated[str, Body(min_length=1, max_length=64)],
    answered: Annotated[int | None, Body(ge=1, le=LARGEST_ID)] = None,
) -> dict[str, int]:
    saved = reading.save_draft(user, job_id, content, revision, page, answered)
    views_of(request).record(user, "saved a draft", job_id)
    return {"revision": saved}


@router.post("/{job_id}/send")
def send(
    user: LoggedIn,
    job_id: int,
    changes: Changes,
    conclusion: Text = None,
    digest: Text = None,
    revision: Annotated[int | None, Body()] = None,
) -> dict[str, int]:
    return {"job": reading.send(user, job_id, changes, conclusion, digest, revision)}
