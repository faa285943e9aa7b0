"""What the dashboard's buttons and the API's POSTs do. Each change is audited in its own transaction."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Any

from fastapi import HTTPException
from sqlalchemy.orm import Session

from db import accounts, audit_trail, jobs, outbox, stoppages
from db.models import DeliveryState, Hold, Job, ResultVersion, Role
from db.terms import NotAllowed
from node.delivery.couriers import probe
from node.exams.correction import Correction
from node.jobs import routing
from node.jobs.faults import WorkerFault
from node.jobs.learning import installed_bundles
from node.network import PeerError, echo
from node.reading import abridging, actions, sending
from node.web.access import User
from node.web.reads import get_job
from pipeline.errors import Rejection, UserError


class JobAction(StrEnum):
    RETRY = "retry"
    RESEND = "resend"
    CLOSE = "close"
    CANCEL = "cancel"
    DELETE = "delete"
    REISSUE = "reissue"
    MARK_WRONG = "mark-wrong"
    UNMARK = "unmark"
    SIGN = "sign"
    DISMISS = "dismiss"


FOR_READERS = (JobAction.REISSUE, JobAction.MARK_WRONG, JobAction.UNMARK, JobAction.SIGN, JobAction.DISMISS)
# Resend refuses a result that is under any other hold.
OVERRULED = (Hold.OLD_STUDY, Hold.RESTORED)


class DestinationAction(StrEnum):
    ECHO = "echo"
    PAUSE = "pause"
    RESUME = "resume"
    RELEASE = "release"


def act_on_job(user: User, job_id: int, action: JobAction, changes: dict[str, Any]) -> int | None:
    """Returns the job to look at next."""
    user.require(Role.READER if action in FOR_READERS else Role.ADMINISTRATOR)
    node, detail = user.node, ""
    if action is JobAction.DELETE:
        with node.database.read() as session:
            study_id = get_job(session, job_id).study_id

        def record(session: Session) -> None:
            described_as = audit_trail.remember_deleted(session, get_job(session, job_id).study)
            accounts.audit(session, user.name, user.address, action, job_id, described_as)

        node.retention.delete_study(study_id, record)
        return None
    # The author is whoever is logged in.
    asked = {key: value for key, value in changes.items() if key not in ("author", "conclusion")}
    if action is JobAction.SIGN:
        return _sign(user, job_id, asked, text if isinstance(text := changes.get("conclusion"), str) else "")
    with node.database.write() as session:
        job = shown = get_job(session, job_id)
        if action is JobAction.RETRY:
            shown = jobs.run_again(session, job, user.name)
        elif action is JobAction.RESEND:
            actions.resend(session, node.settings, job, user.name)
        elif action is JobAction.CLOSE:
            jobs.close_now(session, job, user.name)
        elif action is JobAction.CANCEL:
            actions.cancel(session, job, user.name)
        elif action is JobAction.MARK_WRONG:
            actions.mark_wrong(session, node.data, job, user.name)
        elif action is JobAction.UNMARK:
            shown = actions.take_mark_off(session, node.data, job, user.name)
        elif action is JobAction.DISMISS:
            actions.dismiss(session, job, user.name)
        else:
            whose = session, node.data, node.exams[job.exam], job, user.name
            made = actions.corrections_for(*whose, asked)
            shown, detail = actions.correct(*whose, made), described(made)
        accounts.audit(session, user.name, user.address, action, job_id, detail)
    return shown.id


def holds_overruled_by_resend(user: User, job_id: int) -> dict[str, Hold]:
    """By destination: the hold that keeps this result back, or that would if it were queued now."""
    user.require(Role.ADMINISTRATOR)
    settings = user.node.settings
    with user.node.database.read() as session:
        job = get_job(session, job_id)
        if (result := job.result) is None or not result.current or result.marked_wrong_by:
            return {}
        deliveries = session.scalars(outbox.of_result(result.id)).all()
        held = {}
        if not result.signed_by and (job.study.result_forgotten or routing.is_old(settings, result)):
            queued = {each.destination for each in deliveries if each.state is not DeliveryState.CANCELLED}
            takers = {each.label for each in routing.destinations_for(settings, job.study) if not each.signed_only}
            held = dict.fromkeys(takers - queued, Hold.RESTORED if job.study.result_forgotten else Hold.OLD_STUDY)
        return held | {each.destination: each.hold for each in deliveries if each.hold and each.hold in OVERRULED}


def _sign(user: User, job_id: int, asked: dict[str, Any], conclusion: str) -> int:
    node = user.node
    with node.database.read() as session:
        job = get_job(session, job_id)
        # So that a malformed choice is told from one that does not fit. Further parts judge their dotted ones.
        choices = {key: value for key, value in abridging.others_in(asked).items() if "." not in key}
        actions.corrections_for(session, node.data, node.exams[job.exam], job, user.name, choices)

    def record(session: Session, _seen: ResultVersion, _following: Job, made: Sequence[Correction]) -> None:
        accounts.audit(session, user.name, user.address, JobAction.SIGN, job_id, described(made))

    with explained():
        return sending.sign(node, job_id, user.name, asked, conclusion, None, record)


@contextmanager
def explained() -> Iterator[None]:
    """Turns what can go wrong with a stored result's files and the networks into an answer."""
    try:
        yield
    except FileNotFoundError:
        raise NotAllowed(actions.FILES_REMOVED) from None
    except Rejection as refusal:
        raise NotAllowed(str(refusal)) from None
    except WorkerFault as fault:
        raise HTTPException(503, f"The networks could not contour it. {fault}") from fault


def described(corrections: Sequence[Correction]) -> str:
    """For the audit trail."""
    changes = (item for each in corrections for item in each.changes.items())
    return "; ".join(f"{key.replace('_', ' ')}: {'automatic' if value is None else value}" for key, value in changes)


def act_on_destination(user: User, name: str, action: DestinationAction) -> tuple[bool, str]:
    """Whether it went well, and a sentence that says how."""
    user.require(Role.ADMINISTRATOR)
    settings = user.node.settings
    if (destination := next((each for each in settings.destinations if each.label == name), None)) is None:
        raise HTTPException(404, "There is no such destination.")
    if action is DestinationAction.ECHO:
        answers, outcome = _timed(name, lambda: probe(settings, destination))
        with user.node.database.write() as session:
            if answers and name not in stoppages.paused(session) and outbox.try_now(session, name):
                outcome += " What was waiting for it is being tried now."
        return answers, outcome
    with user.node.database.write() as session:
        if action is DestinationAction.RELEASE:
            outcome = f"{outbox.release(session, name)} objects were released to {name}."
        else:
            outbox.set_paused(session, name, action is DestinationAction.PAUSE)
            resumed = "no longer paused, and whatever waits for it is being tried now"
            outcome = f"{name} is {'paused' if action is DestinationAction.PAUSE else resumed}."
        accounts.audit(session, user.name, user.address, action, detail=outcome)
    return True, outcome


def switch_bundle(user: User, exam: str, bundle: str) -> tuple[bool, str]:
    """`bundle` is the name of an installed one, a folder on the node, or empty for the config's."""
    user.require(Role.ADMINISTRATOR)
    if exam not in user.node.readiness:
        raise HTTPException(404, "The node runs no such analysis.")
    installed, folder = installed_bundles(user.node.data, exam), None
    if bundle := bundle.strip():
        folder = installed.get(bundle) or Path(bundle)
        if not folder.is_absolute() or "\0" in bundle:
            return False, "Give the whole path of the bundle's folder on the node, starting with /."
    try:
        ready = user.node.switch_bundle(exam, folder, user.name)
    except (UserError, OSError) as fault:
        return False, f"The bundle was not changed. {fault}"
    user.record("changed the bundle", detail=ready.bundle)
    return True, f"New studies are now analysed with {ready.bundle}."


def echo_pacs(user: User) -> tuple[bool, str]:
    user.require(Role.ADMINISTRATOR)
    if (pacs := user.node.settings.pacs) is None:
        raise HTTPException(404, "The config has no [pacs] section.")
    return _timed(pacs.ae_title, lambda: echo(user.node.settings.listener.ae_title, pacs))


def _timed(name: str, ask: Callable[[], None]) -> tuple[bool, str]:
    started = time.perf_counter()
    try:
        ask()
    except PeerError as error:
        return False, str(error)
    return True, f"{name} answered in {1000 * (time.perf_counter() - started):.0f} ms."
