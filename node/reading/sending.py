"""A reader signs a proposal, or sends its changes unsigned."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, cast

from sqlalchemy.orm import Session

from db import accounts, corrections, jobs
from db.models import Job, ResultVersion, Signing
from db.terms import NotAllowed
from node.exams.correction import Correction, InvalidChange, joined
from node.exams.exam import Examined
from node.jobs.assignment import corrections_in, store_correction
from node.reading import abridging, actions
from node.reading.opened import Host, Opened
from node.reading.proposal import Proposal, propose, propose_unmeasured
from pipeline.report.model import Report

MAX_CONCLUSION_CHARACTERS = 4000
NOT_AS_SHOWN = "The report is not the one that this page showed. Reload it."
UNSEEN = (
    "This result waits for a correction, or its comparison does not hold any more, so its report would change. "
    "Sign it in the reading room, or run the study again."
)
# Is called in the same transaction, with the version that was open, the job that follows, and what was changed.
Record = Callable[[Session, ResultVersion, Job, Sequence[Correction]], None]


def sign(
    host: Host, job_id: int, reader: str, changes: Mapping[str, Any], conclusion: str, seen: str | None, record: Record
) -> int:
    """`seen` is the digest of what the reader was shown. Without it, that is the stored report and their changes."""
    if not 0 < len(conclusion := conclusion.replace("\r\n", "\n").strip()) <= MAX_CONCLUSION_CHARACTERS:
        raise InvalidChange(f"conclusion: It needs 1 to {MAX_CONCLUSION_CHARACTERS:,} characters.")
    proposal, shown = _proposed(host, job_id, reader, changes, seen)
    if seen is None and proposal.opened.is_stale:
        raise NotAllowed(UNSEEN)
    if seen is None:
        _check_comments_seen(proposal.opened, changes)
    elif undecided := proposal.undecided:
        raise NotAllowed(" ".join(undecided))
    folder = host.data.new_result(job_id)
    try:
        proposal.store(folder)
        with host.database.write() as session:
            job, result = _still_as_shown(session, job_id, proposal)
            if marked_by := corrections.marked_wrong_by(session, result.study_id, result.exam, shown.basis.contours):
                raise NotAllowed(f"{marked_by} marked this result as wrong. Correct it, or take the mark off.")
            signing = _signing(result, proposal, shown, conclusion, folder.name)
            if account := accounts.find_account(session, reader):
                signing.full_name, signing.title = account.full_name, account.title
            session.add(signing)
            session.flush()
            made = [store_correction(session, result, each, signing.id) for each in proposal.corrections]
            signing.applied = sorted([*filter(None, shown.applied), *made])
            following = jobs.issue_signing(session, signing, f"Signed by {reader}.", job.details)
            record(session, result, following, proposal.corrections)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return following.id


def send_unsigned(
    host: Host, job_id: int, reader: str, changes: Mapping[str, Any], seen: str | None, record: Record
) -> int:
    proposal, _ = _proposed(host, job_id, reader, changes, seen)
    with host.database.write() as session:
        job, result = _still_as_shown(session, job_id, proposal)
        following = actions.correct(session, host.data, proposal.opened.exam, job, reader, list(proposal.corrections))
        record(session, result, following, proposal.corrections)
    return following.id


def _proposed(
    host: Host, job_id: int, reader: str, changes: Mapping[str, Any], seen: str | None
) -> tuple[Proposal, Examined]:
    with host.database.read() as session:
        opened = Opened.of(host, session, _open_result(session, job_id)[1], reader)
    if not opened.folder.exists():
        raise NotAllowed(actions.FILES_REMOVED)
    has_corrections = abridging.others_in(changes) or any(each.pending for each in opened.request.corrections)
    if has_corrections and not opened.exam.can_reopen(opened.folder):
        raise NotAllowed("This result cannot be changed and signed in one step.")
    proposal = (propose if has_corrections else propose_unmeasured)(opened, changes)
    if proposal.problems or proposal.examined is None:
        raise NotAllowed(" ".join(problem.text for problem in proposal.problems))
    if seen is None and (unused := [each.text for editor in proposal.editors for each in editor.unused]):
        raise NotAllowed(" ".join(unused))
    if seen not in (None, proposal.digest):
        raise NotAllowed(NOT_AS_SHOWN)
    return proposal, proposal.examined


def _check_comments_seen(opened: Opened, changes: Mapping[str, Any]) -> None:
    """An unsigned version does not show the comments that stand, and they are neither signed nor dropped unseen."""
    unseen = [key for key in opened.abridgement.comments if key not in changes.get("comments", {})]
    if unseen and not opened.stored.report.signature:
        raise NotAllowed(
            f"The last signed version has comments on {joined(unseen)}. Give each again, or as empty to drop it."
        )


def _open_result(session: Session, job_id: int) -> tuple[Job, ResultVersion]:
    if (job := session.get(Job, job_id)) is None:
        raise NotAllowed("This study has been deleted.")
    actions.result_of(job)
    result = actions.correctable_result(session, job)
    if other := jobs.being_signed(session, job.study_id, job.exam):
        raise NotAllowed(f"This result has just been signed, and job {other.id} has not finished yet.")
    if result.folder is None:
        raise NotAllowed(actions.FILES_REMOVED)
    return job, result


def _still_as_shown(session: Session, job_id: int, proposal: Proposal) -> tuple[Job, ResultVersion]:
    job, result = _open_result(session, job_id)
    if corrections_in(session, result) != proposal.opened.request.corrections:
        raise NotAllowed(NOT_AS_SHOWN)
    return job, result


def _signing(result: ResultVersion, proposal: Proposal, shown: Examined, conclusion: str, folder: str) -> Signing:
    opened, report = proposal.opened, shown.report
    is_compared = report != opened.exam.compare(report, None) if opened.earlier else False
    return Signing(
        study_id=result.study_id,
        exam=result.exam,
        result=result,
        applied=[],
        author=opened.reader,
        conclusion=conclusion,
        document=cast(Report, proposal.report).model_dump(mode="json"),
        digest=proposal.digest,
        folder=folder,
        basis={
            "digests": asdict(shown.basis),
            "same_images": shown.same_images,
            "changes": shown.changes,
            "compared_with_id": opened.earlier_id if is_compared else None,
        },
    )
