"""What the reading room shows of a result, and what it does with a reader's draft."""

import threading
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from typing import Any

from fastapi import HTTPException
from sqlalchemy.orm import Session

from db import accounts, drafts, job_view, jobs, worklist
from db.models import UNFINISHED, Job, JobState, ResultVersion, Role
from db.results import current_result, job_of, last_signed, latest_result
from db.terms import NotAllowed
from node.exams.abilities import Chooses, Editable
from node.exams.correction import Correction
from node.exams.editor import OnOffer
from node.exams.gestures import Answer, Gesture
from node.jobs import worker_process
from node.jobs.assignment import corrections_in
from node.jobs.workers import WorkerFault
from node.loading import loading_for_good
from node.reading import actions, copying, room, sending
from node.reading.earlier import EarlierStudy, describe_earlier, find_earlier
from node.reading.opened import Opened
from node.reading.proposal import get_ready, propose, proposing
from node.service import Node
from node.web.access import User
from node.web.commands import JobAction, described, explained
from node.web.reads import get_job
from pipeline.report.model import Status

FILES_REMOVED = "This result's files have been removed. Send the study from the PACS again."

_warmed: set[str] = set()


def editable(node: Node) -> list[str]:
    return [name for name, exam in node.exams.items() if exam.editable]


def warm_up(node: Node) -> None:
    """The editors' libraries take seconds to load and much memory, so they wait until a reader is on the way."""
    for name in editable(node):
        threading.Thread(target=_warm, args=(node, name), daemon=True).start()


def _warm(node: Node, name: str) -> None:
    # A collection that walked the libraries would stall an edit. Whatever else is alive stays too, so it is done once.
    with nullcontext() if name in _warmed else loading_for_good():
        _warmed.add(name)
        for part in node.exams[name].having(Editable).values():
            part.prepare_to_edit()
    # A signature's job reports such a fault.
    with suppress(WorkerFault):
        node.scribe.run(name, worker_process.prepare_to_render)


def open_ahead(user: User, job_id: int) -> None:
    """Loads a result that the browser is about to ask for."""

    def work() -> None:
        # The page's own request meets the same fault, and reports it.
        with suppress(Exception):
            get_ready(_open(user, job_id))

    threading.Thread(target=work, daemon=True).start()


def warm_up_if_in_use(node: Node) -> None:
    with node.database.read() as session:
        if drafts.any_exists(session):
            warm_up(node)


def waiting(user: User, text: str, limit: int) -> dict[str, Any]:
    with user.node.database.read() as session:
        results, total = worklist.waiting(session, editable(user.node), user.name, text, limit)
    return {"results": results, "total": total}


def why_closed(node: Node, job: Job, result: ResultVersion | None) -> str | None:
    """Why a result cannot be opened."""
    if not node.exams[job.exam].editable:
        return "Results of this kind cannot be edited."
    if result is None:
        return f"This study has no result{' yet' if job.state in UNFINISHED else ''}. {job.reason}"
    if result.status == Status.REJECTED:
        return f"Nothing was measured in this study. {result.document['reasons'][0]}"
    if result.folder is None:
        return FILES_REMOVED
    if not node.exams[job.exam].can_reopen(node.data.results / result.folder):
        return "An earlier cinenode made this result, and did not keep the whole cine."
    return None


def opening(user: User, job_id: int) -> dict[str, Any]:
    """Whose result it is, what has become of it, and the reader's draft."""
    with user.node.database.read() as session:
        job, result = _opened(user.node, session, job_id)
        draft, earlier = drafts.find(session, result.id, user.name), drafts.left_behind(session, result, user.name)
        return {
            "study": job_view.fields(result, "patient_name patient_id accession_number study_date"),
            "version": result.version,
            "signature": result.document.get("signature"),
            "amendment": _amendment(session, result),
            "signed": _signed(user.node, session, result),
            "standing": _standing(user.node, session, result),
            "stacks": job.details.get("alternatives", {}),
            "images_kept": job.study.images_kept,
            "state": _state(session, result, user.name),
            "draft": draft and job_view.fields(draft, "content revision page"),
            "earlier_draft": earlier and _carried_over(earlier, result),
        }


def _amendment(session: Session, result: ResultVersion) -> dict[str, Any] | None:
    signed = current_result(session, result.study_id, result.exam)
    if signed is None or signed.version != result.amends:
        return None
    conclusion = signed.document["signature"]["conclusion"]
    return job_view.fields(result, "amends news dismissed") | {"signed_by": signed.signed_by, "conclusion": conclusion}


def _signed(node: Node, session: Session, result: ResultVersion) -> dict[str, Any] | None:
    """What the last signer wrote, even if later versions are unsigned. Nobody may replace it without having seen it."""
    if (signed := last_signed(session, result)) is None:
        return None
    report = node.exams[result.exam].report_type.model_validate(signed.document)
    words = {key: signed.document["signature"][key] for key in ("reader", "at", "conclusion")}
    return words | {"version": signed.version, "withdrawn": signed.withdrawn, "comments": report.comments}


def _standing(node: Node, session: Session, result: ResultVersion) -> dict[str, Any]:
    """The result's changes, with any choices that wait to be applied."""
    corrections, standing = corrections_in(session, result), dict(result.changes)
    if any(each.pending for each in corrections):
        for name, part in node.exams[result.exam].having(Chooses).items():
            others = {key: value for key, value in standing.items() if key not in part.choices}
            standing = others | part.standing([each for each in corrections if each.part == name]).choices
    return standing


def _carried_over(draft: drafts.DraftRow, result: ResultVersion) -> dict[str, Any]:
    """Outlines and choices mean nothing on other images. What is drawn or chosen for a further part may still fit."""
    same_images, content = draft.result.digest == result.digest, draft.content
    if not same_images:
        changes = content["changes"] if isinstance(content.get("changes"), dict) else {}
        drawn, further = changes.get("annotations"), {key: changes[key] for key in changes if "." in key}
        elsewhere = [
            each
            for each in (drawn if isinstance(drawn, list) else ())
            if isinstance(each, dict) and each.get("digest") not in ("", draft.result.digest)
        ]
        further |= {"annotations": elsewhere} if elsewhere else {}
        content = content | {"changes": drafts.words_in(content).get("changes", {}) | further}
    return {"version": draft.result.version, "content": content, "same_images": same_images}


def state(user: User, job_id: int) -> dict[str, Any]:
    with user.node.database.read() as session:
        return _state(session, actions.result_of(get_job(session, job_id)), user.name)


def _state(session: Session, result: ResultVersion, reader: str) -> dict[str, Any]:
    current = latest_result(session, result.study_id, result.exam)
    busy = session.scalar(jobs.unfinished(result.study_id, result.exam))
    draft, successor = drafts.find(session, result.id, reader), None
    if current and current is not result:
        successor = {"version": current.version, "job": job_of(session, current.id), "signed_by": current.signed_by}
    sent = draft.job if draft else None
    failed = sent is not None and sent.state in (JobState.FAILED, JobState.CANCELLED)
    return {
        "replaced_by": successor,
        "marked_wrong_by": result.marked_wrong_by,
        "busy": busy and busy.reason,
        "other_drafts": [name for name in drafts.authors(session, [result.id])[result.id] if name != reader],
        "last_save": draft and job_view.fields(draft, "revision page"),
        # What has become of this reader's own draft, once it is sent.
        "sent": sent and {"job": sent.id, "failed": failed, "reason": sent.reason, "done": sent.state is JobState.DONE},
    }


def preview(
    user: User,
    job_id: int,
    changes: dict[str, Any],
    known_sheet: str | None,
    known_scene: str | None = None,
    impression: str = "",
) -> dict[str, Any]:
    """Whoever names a scene, even as "", gets the canvases in place of the sheet."""
    if changes:
        user.require(Role.READER)
    with explained():
        with user.node.database.read() as session:
            job, result = _opened(user.node, session, job_id)
            opened = Opened.of(user.node, session, result, user.name)
            offer = OnOffer(result.changes, job.details.get("alternatives", {}), job.study.images_kept)
        with proposing(opened, changes) as proposal:
            if known_scene is None:
                return room.for_caller(proposal, changes, offer, known_sheet, impression)
            return room.for_page(proposal, changes, offer, known_scene, impression).model_dump(mode="json")


def as_text(
    user: User, job_id: int, changes: dict[str, Any], conclusion: str | None, seen: str | None
) -> dict[str, str]:
    if changes:
        user.require(Role.READER)
    with explained():
        proposal = propose(_open(user, job_id), changes)
    if seen not in (None, proposal.digest):
        raise NotAllowed(sending.NOT_AS_SHOWN)
    with user.node.database.read() as session:
        transcript = copying.transcript_of(session, _opened(user.node, session, job_id)[1], proposal, conclusion)
    return {"text": transcript.as_text(), "html": transcript.as_html()}


def earlier(user: User, job_id: int, wanted_job: int | None) -> EarlierStudy:
    with user.node.database.read() as session:
        later = _opened(user.node, session, job_id)[1]
        if (found := find_earlier(session, later, wanted_job)) is None:
            raise HTTPException(404, "The node has no such earlier study of this patient.")
        opened = Opened.of(user.node, session, found[1], user.name)
    return describe_earlier(opened, *found, later)


def pixels(user: User, job_id: int, source: str, phase: int | None, slice_number: int | None) -> bytes:
    if room.sets_a_worker_going(source):
        user.require(Role.READER)
    with explained():
        return room.pixels(_open(user, job_id), source, phase, slice_number)


def clip(user: User, job_id: int, source: str) -> bytes:
    if room.sets_a_worker_going(source):
        user.require(Role.READER)
    with explained():
        return room.clip(_open(user, job_id), source)


def tracking(user: User, job_id: int, changes: dict[str, Any]) -> str:
    if changes:
        user.require(Role.READER)
    with explained():
        return room.tracking(propose(_open(user, job_id), changes)).model_dump_json()


def suggestion(user: User, job_id: int, source: str, phase: int, annulus: Sequence[tuple[float, float]]) -> list[Any]:
    user.require(Role.READER)
    with explained():
        return room.suggestion(_open(user, job_id), source, phase, annulus)


def answer(user: User, job_id: int, changes: dict[str, Any], gesture: Gesture) -> Answer:
    user.require(Role.READER)
    with explained():
        return room.answer(_open(user, job_id), changes, gesture)


def save_draft(
    user: User, job_id: int, content: dict[str, Any], revision: int, page: str, answered: int | None = None
) -> int:
    """A draft of a result that has just been replaced is saved too, so that it can be taken over to the new one.

    `answered` is the version whose draft the reader has hereby taken over, or discarded.
    """
    user.require(Role.READER)
    with user.node.database.write() as session:
        result = actions.result_of(get_job(session, job_id))
        if answered:
            drafts.answer(session, result, user.name, answered)
        return drafts.save(session, result.id, user.name, content, revision, page)


def send(
    user: User, job_id: int, changes: dict[str, Any], conclusion: str | None, seen: str | None, revision: int | None
) -> int:
    """Signs if there is a conclusion, and otherwise reissues. Gives the job that will make the next version."""
    user.require(Role.READER)
    with user.node.database.read() as session:
        _opened(user.node, session, job_id)

    def record(session: Session, result: ResultVersion, following: Job, made: Sequence[Correction]) -> None:
        drafts.mark_sent(session, result.id, user.name, following.id, revision, changes)
        action = JobAction.REISSUE if conclusion is None else JobAction.SIGN
        accounts.audit(session, user.name, user.address, action, job_id, described(made))

    with explained():
        if conclusion is None:
            return sending.send_unsigned(user.node, job_id, user.name, changes, seen, record)
        return sending.sign(user.node, job_id, user.name, changes, conclusion, seen, record)


def prepare(user: User, job_id: int) -> None:
    """Analyses the study again, for a result that kept too little to be edited."""
    user.require(Role.READER)
    with user.node.database.write() as session:
        job = get_job(session, job_id)
        if not can_prepare(user.node, job, latest_result(session, job.study_id, job.exam)):
            raise NotAllowed("This result needs no preparing, or its images have been removed.")
        jobs.run_again(session, job, user.name, renew=True)
        accounts.audit(session, user.name, user.address, JobAction.RETRY, job_id, "for the reading room")


def can_prepare(node: Node, job: Job, result: ResultVersion | None) -> bool:
    is_measured = result is not None and result.status != Status.REJECTED and node.exams[job.exam].editable
    return is_measured and job.study.images_kept and why_closed(node, job, result) is not None


def _open(user: User, job_id: int) -> Opened:
    with user.node.database.read() as session:
        return Opened.of(user.node, session, _opened(user.node, session, job_id)[1], user.name)


def _opened(node: Node, session: Session, job_id: int) -> tuple[Job, ResultVersion]:
    job = get_job(session, job_id)
    if reason := why_closed(node, job, job.result):
        raise NotAllowed(reason)
    return job, actions.result_of(job)
