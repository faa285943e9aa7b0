"""The dashboard's pages. Jinja escapes everything that comes from a header."""

import hashlib
import re
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote, urlencode, urlsplit

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.templating import Jinja2Templates
from jinja2 import Environment, FileSystemLoader

from db import stoppages
from db.models import now
from db.terms import NotAllowed
from node.web import commands, learning_view, outcomes, reads
from node.web.access import LoggedIn
from pipeline.about import NOTICE

# Only our own addresses are followed after a login. A browser takes // and /\ for the start of another site's.
OWN_ADDRESS = re.compile(r"/(?![/\\]|log(in|out))[!-~]*")

STATIC_FOLDER = Path(__file__).with_name("static")
_static_content = b"".join(path.read_bytes() for path in sorted(STATIC_FOLDER.rglob("*.*")))
# The address changes with the files, so a browser may keep them, and the reading room opens without fetching them.
STATIC_PATH = f"/static/{hashlib.sha256(_static_content).hexdigest()[:12]}"

router = APIRouter()


def _age(moment: datetime) -> str:
    seconds = abs((now() - moment).total_seconds())
    units = (("d", 86400), ("h", 3600), ("min", 60))
    unit, size = next((pair for pair in units if seconds >= 2 * pair[1]), ("s", 1))
    return f"{seconds // size:.0f}\N{NO-BREAK SPACE}{unit}"


_environment = Environment(loader=FileSystemLoader(Path(__file__).with_name("templates")), autoescape=True)
_environment.globals |= {"notice": NOTICE, "static": STATIC_PATH, "intended": stoppages.INTENDED}
_environment.globals["patients_to_learn_from"] = learning_view.patients_to_learn_from
_environment.filters |= {
    "age": _age,
    "local": lambda moment: f"{moment.astimezone():%Y-%m-%d %H:%M:%S}" if moment else "",
    "person": lambda name: ", ".join(filter(None, name.split("=")[0].split("^"))) or name.strip("=^") or "(no name)",
}
_templates = Jinja2Templates(env=_environment)


def render(request: Request, template: str, status_code: int = 200, **context: Any) -> Response:
    """Whoever is logged in is told on every page why results are not leaving, and what their last form did."""
    if user := getattr(request.state, "user", None):
        context |= {"user": user, "outcome": outcomes.take(request, user)}
        if "stoppages" not in context:
            context["stoppages"] = reads.stoppages_of(user.node)
    return _templates.TemplateResponse(request, f"{template}.html", context, status_code)


def to_login(request: Request) -> Response:
    """A form is never posted again after the login, which leads back to the page that it was on."""
    if request.method == "GET":
        path, query = quote(request.scope["path"]), request.url.query
    else:
        _, _, path, query, _ = urlsplit(request.headers.get("referer", ""))
    wanted = f"{path}?{query}" if query else path
    comes_back = wanted != "/" and OWN_ADDRESS.fullmatch(wanted)
    return RedirectResponse(f"/login?{urlencode({'next': wanted})}" if comes_back else "/login", 303)


@router.get("/stoppages")
def stoppages_alone(request: Request, user: LoggedIn) -> Response:
    """For the pages that do not fetch themselves again."""
    return _templates.TemplateResponse(request, "stoppages.html", {"stoppages": reads.stoppages_of(user.node)})


@router.get("/")
def queue(request: Request, user: LoggedIn, search: reads.Searched) -> Response:
    return render(request, "queue", search=search, **reads.queue(request, user, replace(search, folded=True)))


@router.get("/jobs/{job_id}")
def job(request: Request, user: LoggedIn, job_id: int) -> Response:
    details = reads.job_details(request, user, job_id)
    exam, result = user.node.exams[details["pipeline"]], details["result"]
    opinions = exam.presentation.opinions(exam.report_type.model_validate(result["document"])) if result else {}
    return render(request, "job", job=details, exam=exam, opinions=opinions)


@router.get("/jobs/{job_id}/resend")
def ask_before_resend(request: Request, user: LoggedIn, job_id: int) -> Response:
    if held_for := commands.holds_overruled_by_resend(user, job_id):
        return render(request, "resend", job_id=job_id, held_for=held_for)
    return RedirectResponse(f"/jobs/{job_id}", 303)


@router.post("/jobs/{job_id}/{action}")
def act_on_job(
    request: Request,
    user: LoggedIn,
    job_id: int,
    action: commands.JobAction,
    conclusion: Annotated[str, Form()] = "",
    overrule_hold: Annotated[bool, Form()] = False,
) -> Response:
    if action is commands.JobAction.RESEND and not overrule_hold and commands.holds_overruled_by_resend(user, job_id):
        return RedirectResponse(f"/jobs/{job_id}/resend", 303)
    typed = {"conclusion": conclusion} if action is commands.JobAction.SIGN else {}
    try:
        shown = commands.act_on_job(user, job_id, action, typed)
    except NotAllowed as refusal:
        return outcomes.redirect(request, user, f"/jobs/{job_id}", False, str(refusal))
    if shown is None:
        return outcomes.redirect(request, user, "/", True, f"The study of job {job_id} has been deleted.")
    if action is commands.JobAction.RESEND:
        return outcomes.redirect(request, user, f"/jobs/{shown}", True, "The result has been queued for sending.")
    return RedirectResponse(f"/jobs/{shown}", 303)


@router.get("/status")
def status(request: Request, user: LoggedIn) -> Response:
    return render(request, "status", **reads.status(user))


@router.post("/status")
def act_on_peer(
    request: Request,
    user: LoggedIn,
    action: Annotated[commands.DestinationAction, Form()],
    destination: Annotated[str, Form()] = "",
) -> Response:
    ok, message = commands.act_on_destination(user, destination, action) if destination else commands.echo_pacs(user)
    return outcomes.redirect(request, user, "/status", ok, message)


@router.post("/status/bundle")
def switch_bundle(
    request: Request, user: LoggedIn, exam: Annotated[str, Form()], bundle: Annotated[str, Form()] = ""
) -> Response:
    return outcomes.redirect(request, user, "/status", *commands.switch_bundle(user, exam, bundle))
