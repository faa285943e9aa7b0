"""Starts and stops learning, from the Status page and from the API, and serves a bundle's report."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import Field

from db.models import Role
from db.signed_cases import KeptCase
from db.terms import NotAllowed
from node.jobs.learning import installed_bundles
from node.learning import prospects
from node.web import outcomes
from node.web.access import LoggedIn, User
from node.web.learning_view import LEAST_MINUTES, MOST_MINUTES
from pipeline.adapting import DEFAULT_MINUTES, REPORT_FILE

# A report has its style and its pictures within it. One may come with a bundle from elsewhere, so it can run nothing.
REPORT_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"

router = APIRouter()

Minutes = Annotated[float, Field(ge=LEAST_MINUTES, le=MOST_MINUTES)]


def _start(user: User, minutes: float) -> tuple[bool, str]:
    user.require(Role.ADMINISTRATOR)
    if (exam := prospects.exam_that_learns(user.node.exams)) is None:
        raise HTTPException(404, "The node runs no analysis that can learn.")

    def record(cases: list[KeptCase]) -> None:
        user.record("trained on the signed cases", None, f"{len(cases)} cases", [case.job_id for case in cases])

    try:
        run = user.node.learner.start(exam, minutes, user.name, record)
    except NotAllowed as refusal:
        return False, str(refusal)
    return True, f"Learning from {run.cases} signed cases has started."


def _stop(user: User, run_id: int | None) -> tuple[bool, str]:
    user.require(Role.ADMINISTRATOR)
    if not user.node.learner.stop(f"{user.name} stopped it.", run_id):
        return False, "That run had ended already."
    user.record("stopped learning")
    return True, "Learning has stopped, and nothing of that run is kept."


@router.post("/status/learning/start")
def start(request: Request, user: LoggedIn, minutes: Annotated[Minutes, Form()] = DEFAULT_MINUTES) -> Response:
    return _back(request, user, *_start(user, minutes))


@router.post("/status/learning/stop")
def stop(request: Request, user: LoggedIn, run: Annotated[int, Form()]) -> Response:
    return _back(request, user, *_stop(user, run))


def _back(request: Request, user: User, ok: bool, message: str) -> Response:
    """The section itself says what has happened, and stays true as the run goes on."""
    return RedirectResponse("/status#learning", 303) if ok else outcomes.redirect(request, user, "/status", ok, message)


@router.post("/api/learning/start")
def start_by_api(user: LoggedIn, minutes: Annotated[Minutes, Body(embed=True)] = DEFAULT_MINUTES) -> dict[str, Any]:
    return dict(zip(("ok", "message"), _start(user, minutes), strict=True))


@router.post("/api/learning/stop")
def stop_by_api(user: LoggedIn) -> dict[str, Any]:
    return dict(zip(("ok", "message"), _stop(user, None), strict=True))


@router.get("/api/bundles/{exam}/{bundle}/report")
def report(user: LoggedIn, exam: str, bundle: str) -> Response:
    folder = installed_bundles(user.node.data, exam).get(bundle) if exam in user.node.exams else None
    if folder is None or not (folder / REPORT_FILE).exists():
        raise HTTPException(404, "There is no such report.")
    return Response((folder / REPORT_FILE).read_bytes(), 200, {"Content-Security-Policy": REPORT_POLICY}, "text/html")
