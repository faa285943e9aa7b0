"""What the reading room shows of a result, and what it does with a reader's draft."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from fastapi import HTTPException
from sqlalchemy import select
from sqlalchemy.orm import Session

from db import accounts, corrections, drafts, job_view, jobs, worklist
from db.models import UNFINISHED, Job, JobState, ResultVersion, Role
from db.results import current_result, job_of
from db.terms import NotAllowed
from node.exams.reading import OTHER_STACK, Case, Editor, Proposal
from node.jobs.assignment import assignment_for, edits_of
from node.jobs.workers import WorkerFault
from node.reading import actions
from node.service import Node
from node.web.access import User
from node.web.commands import JobAction, described
from node.web.reads import get_job
from pipeline.errors import Rejection
from pipeline.report.model import Status

FILES_REMOVED = "This result's files have been removed. Send the study from the PACS again."


def editable(node: Node) -> list[str]:
    return [name for name, analysis in node.analyses.items() if analysis.editable]


def warm_up(node: Node) -> None:
    """The editors' libraries take seconds to load and much memory, so they wait until a reader is on the way."""
    for name in editable(node):
        threading.Thread(target=lambda name=name: node.analyses[name].editor().warm(), daemon=True).start()


def warm_up_if_in_use(node: Node) -> None:
    with node.database.read() as session:
        if drafts.any_exists(session):
            warm_up(node)


def unsigned(user: User, text: str, limit: int) -> dict[str, Any]:
    with user.node.database.read() as session:
        results, total = worklist.unsigned(session, editable(user.node), text, limit)
    return {"results": results, "total": total}


def why_closed(node: Node, job: Job, result: ResultVersion | None) -> str | None:
    """Why a result cannot be opened."""
    if not node.analyses[job.analysis].editable:
        return "Results of this kind cannot be edited."
    if result is None:
        return f"This study has no result{' yet' if job.state in UNFINISHED else ''}. {job.reason}"
    if result.status == Status.REJECTED:
        return f"Nothing was measured in this study. {result.document['reasons'][0]}"
    if result.folder is None:
        return FILES_REMOVED
    if not node.analyses[job.analysis].can_reopen(node.data.results / result.folder):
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
            "standing": corrections.standing_changes(session, result),
            "stacks": job.details.get("alternatives", {}),
            "images_kept": job.study.images_kept,
            "state": _state(session, result, user.name),
            "draft": draft and job_view.fields(draft, "content revision page"),
            "earlier_draft": earlier and _carried_over(earlier, result),
        }


def _carried_over(draft: drafts.Draft, result: ResultVersion) -> dict[str, Any]:
    """Outlines mean nothing on other images. What is traced on a view names that view's pixels, so it may still fit."""
    same_images, changes = draft.result.images == result.images, draft.content.get("changes")
    on_views = {"changes": {"traced": changes["traced"]}} if isinstance(changes, dict) and "traced" in changes else None
    content = draft.content if same_images else on_views
    return {"version": draft.result.version, "content": content, "same_images": same_images}


def state(user: User, job_id: int) -> dict[str, Any]:
    with user.node.database.read() as session:
        return _state(session, _result_of(get_job(session, job_id)), user.name)


def _state(session: Session, result: ResultVersion, reader: str) -> dict[str, Any]:
    current = current_result(session, result.study_id, result.analysis)
    same = select(Job).where(Job.study_id == result.study_id, Job.analysis == result.analysis)
    busy = session.scalar(same.where(Job.state.in_(UNFINISHED)).limit(1))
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


def preview(user: User, job_id: int, changes: dict[str, Any], known_sheet: str | None) -> Proposal:
    if changes:
        user.require(Role.READER)
    with _editing(user, job_id) as (editor, case):
        return editor.propose(case, changes, known_sheet)


def pixels(user: User, job_id: int, source: str, phase: int | None, slice_number: int | None) -> bytes:
    # Another stack sets a worker going.
    if source.startswith(OTHER_STACK):
        user.require(Role.READER)
    with _editing(user, job_id) as (editor, case):
        return editor.pixels(case, source, phase, slice_number)


def suggestion(user: User, job_id: int, source: str, phase: int, annulus: Sequence[tuple[float, float]]) -> list[Any]:
    user.require(Role.READER)
    with _editing(user, job_id) as (editor, case):
        return editor.suggest(case, source, phase, annulus)


def save_draft(user: User, job_id: int, content: dict[str, Any], revision: int, page: str) -> int:
    """A draft of a result that has just been replaced is saved too, so that it can be taken over to the new one."""
    user.require(Role.READER)
    with user.node.database.write() as session:
        return drafts.save(session, _result_of(get_job(session, job_id)).id, user.name, content, revision, page)


def send(
    user: User, job_id: int, changes: dict[str, Any], conclusion: str | None, seen: str | None, revision: int | None
) -> int:
    """Signs if there is a conclusion, and otherwise reissues. Gives the job that will make the next version."""
    user.require(Role.READER)
    node = user.node
    with _editing(user, job_id) as (editor, case):
        proposal = editor.propose(case, changes, None)
    if proposal.problems:
        raise NotAllowed(" ".join(proposal.problems))
    with node.database.write() as session:
        job = get_job(session, job_id)
        result = actions.correctable_result(session, job)
        jobs.check_finished(session, job)
        if seen not in (None, proposal.digest) or _edit_ids(session, result) != [edit.id for edit in case.edits]:
            raise NotAllowed("The contours or the numbers are not those that this page showed. Reload it.")
        *others, last = proposal.corrections or [({}, None)]
        for changed, labels in others:
            corrections.add(session, result, user.name, changed, labels)
        common = session, node.settings, node.analyses[job.analysis], job, user.name
        if conclusion is None:
            action, (following, made) = JobAction.REISSUE, actions.reissue(*common, *last)
        else:
            action, (following, made) = (JobAction.SIGN, actions.sign(*common, conclusion, *last))
        drafts.mark_sent(session, result.id, user.name, following.id, revision)
        accounts.audit(
            session,
            user.name,
            user.address,
            action,
            job_id,
            "; ".join(map(described, [*(each for each, _ in others), made])),
        )
    return following.id


def prepare(user: User, job_id: int) -> None:
    """Analyses the study again, for a result that kept too little to be edited."""
    user.require(Role.READER)
    with user.node.database.write() as session:
        job = get_job(session, job_id)
        if not can_prepare(user.node, job, current_result(session, job.study_id, job.analysis)):
            raise NotAllowed("This result needs no preparing, or its images have been removed.")
        jobs.run_again(session, job, user.name, renew=True)
        accounts.audit(session, user.name, user.address, JobAction.RETRY, job_id, "for the reading room")


def can_prepare(node: Node, job: Job, result: ResultVersion | None) -> bool:
    is_measured = result is not None and result.status != Status.REJECTED and node.analyses[job.analysis].editable
    return is_measured and job.study.images_kept and why_closed(node, job, result) is not None


@contextmanager
def _editing(user: User, job_id: int) -> Iterator[tuple[Editor, Case]]:
    node = user.node
    with node.database.read() as session:
        job, result = _opened(node, session, job_id)
        ids = _edit_ids(session, result)
        case = Case(
            node.data.results / str(result.folder),
            user.name,
            tuple(edit for edit in edits_of(session, job.study_id, job.analysis) if edit.id in ids),
            result.changes,
            partial(_images, node, job_id),
            partial(node.workers.run, job.analysis),
        )
    try:
        yield node.analyses[job.analysis].editor(), case
    except FileNotFoundError:
        raise NotAllowed(FILES_REMOVED) from None
    except Rejection as refusal:
        raise NotAllowed(str(refusal)) from None
    except WorkerFault as fault:
        raise HTTPException(503, f"The networks could not contour it. {fault}") from fault


def _edit_ids(session: Session, result: ResultVersion) -> list[int]:
    return sorted([*result.applied, *(each.id for each in corrections.pending(session, result))])


def _images(node: Node, job_id: int) -> tuple[tuple[Path, ...], frozenset[str]]:
    with node.database.read() as session:
        assignment = assignment_for(session, get_job(session, job_id), node.data, Path())
    return () if assignment.partly_purged else assignment.files, assignment.superseded


def _opened(node: Node, session: Session, job_id: int) -> tuple[Job, ResultVersion]:
    job = get_job(session, job_id)
    if reason := why_closed(node, job, job.result):
        raise NotAllowed(reason)
    return job, _result_of(job)


def _result_of(job: Job) -> ResultVersion:
    if job.result is None:
        raise NotAllowed(f"Job {job.id} has no result.")
    return job.result
