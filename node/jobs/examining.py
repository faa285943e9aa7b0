"""A job looks at its study afresh, and then does what the policy says."""

import os
import time
from dataclasses import replace
from datetime import datetime, timedelta

from sqlalchemy.orm import Session

from config.settings import Settings
from db import corrections, intake, jobs
from db.models import Job, JobState, LlmExchange, ResultVersion, now
from db.results import job_of, latest_result, standing_signed
from dicom_io.identity import Identity
from node.exams.exam import Examined
from node.jobs import amendments, comparisons, publishing, routing, tasks
from node.jobs.assignment import Assignment, as_stored, assignment_for
from node.jobs.head_start import HeadStart, WrittenAhead
from node.jobs.job_run import JobRun
from node.jobs.policy import Decision, Situation, decide, is_another_patient
from node.jobs.publishing import Filing
from node.storage import copy_result
from pipeline.errors import UserError
from pipeline.report.model import Status

STAGES = {
    "select": "Read the headers.",
    "draw": "Chose the images, loaded the pixels and drew the contours.",
    "measure": "Measured and checked them.",
}
HEAD_START = "The analysis began during the quiet time, and no image has come since."
PURGED = "Part of this study had already been removed from the node. Send the whole study again."
LOST = "The data folder lacks, or may not read, {lost} of this study's {total} images. Send the whole study again."


def patience_ends(settings: Settings, job: Job) -> datetime | None:
    until = job.study.last_image_at + timedelta(seconds=settings.listener.incomplete_wait_seconds)
    return until if until > now() and not (job.forced or job.backfill) else None


def find_result(run: JobRun, head_start: HeadStart | None) -> None:
    with run.transaction() as (session, job):
        assignment, previous = assignment_for(session, job, run.data), latest_result(session, job.study_id, job.exam)
    # A stored result cannot vouch for patient data that has come since.
    revision = previous.revision if previous and assignment.from_result else assignment.revision
    examined, ahead = _examine(run, assignment, previous, head_start)
    filing = Filing(examined, revision, previous.id if previous else None)
    with run.transaction() as (session, job):
        for stage, seconds in examined.seconds.items():
            jobs.note(session, job, STAGES[stage], seconds)
        if examined.replaced and job.study.arrivals == assignment.arrivals:
            intake.forget_replaced(session, job.study, examined.replaced, examined.superseded)
        job.details = {
            "series": [use.model_dump() for use in examined.report.series],
            "alternatives": examined.alternatives,
        }
        if publishing.gives_way(session, job, filing):
            return
        previous, signed = (
            latest_result(session, job.study_id, job.exam),
            standing_signed(session, job.study_id, job.exam),
        )
        signed = None if job.replaces_signed else signed
        decision = decide(_situation(run, session, job, assignment, examined, previous, signed))
        if previous and decision in (Decision.KEEP, Decision.ALREADY_SENT):
            publishing.confirm(session, job, filing)
        _settle(run, session, job, decision, examined, previous)
    if decision is Decision.PUBLISH and (identity := examined.identity):
        if signed and not is_another_patient(Identity.model_validate(signed.identity), identity):
            amendments.amend(run, filing)
        else:
            _publish(run, filing, identity, signed, ahead)


def _examine(
    run: JobRun, assignment: Assignment, previous: ResultVersion | None, head_start: HeadStart | None
) -> tuple[Examined, WrittenAhead | None]:
    if assignment.from_result and previous:
        if not run.exam.can_reopen(run.data.results / str(previous.folder)):
            return _repeat(run, assignment, previous), None
    # What is left might pass for a whole study. Only a job that has failed starts again when its study is resent.
    elif lost := sum(not os.access(path, os.R_OK) for path in assignment.files):
        raise UserError(LOST.format(lost=lost, total=len(assignment.files)))
    if head_start and head_start.assignment == assignment:
        with run.transaction() as (session, job):
            jobs.note(session, job, HEAD_START)
        return head_start.move_to(run.folder)
    return run.in_worker(tasks.examine, assignment, run.folder), None


def _repeat(run: JobRun, assignment: Assignment, previous: ResultVersion) -> Examined:
    """The stored findings as they are, which is enough to send them again as a new version."""
    with run.database.read() as session:
        maker = session.get(Job, job_of(session, previous.id) or 0)
        if assignment.request.renew or corrections.pending(session, previous) or not previous.identity:
            raise UserError(jobs.IMAGES_REMOVED)
    copy_result(run.data.results / str(previous.folder), run.folder)
    return replace(
        as_stored(run.exam, previous), alternatives=dict(maker.details.get("alternatives", {})) if maker else {}
    )


def _situation(
    run: JobRun,
    session: Session,
    job: Job,
    assignment: Assignment,
    examined: Examined,
    previous: ResultVersion | None,
    signed: ResultVersion | None,
) -> Situation:
    situation = Situation(
        asked_for=job.forced,
        renew=job.renew,
        may_wait=patience_ends(run.settings, job) is not None,
        partly_purged=assignment.request.partly_purged and not assignment.from_result,
        has_identity=examined.identity is not None,
        rejected=examined.report.status is Status.REJECTED,
        partial=examined.report.partial,
        looks_unfinished=examined.looks_unfinished,
        corrected=bool(examined.applied),
    )
    if previous is None:
        return situation
    is_stale = previous.outdated is not None or publishing.was_withdrawn(signed or previous)
    if signed:
        is_stale |= comparisons.has_other_earlier(session, previous)
    else:
        # It was drafted for a signed report that does not stand any more.
        is_stale |= not previous.current
    return replace(
        situation,
        has_previous=True,
        unchanged=examined.same_images
        and (examined.basis.facts, list(examined.applied)) == (previous.facts, previous.applied),
        needs_replacing=is_stale and not previous.marked_wrong_by,
        has_files=publishing.has_files(run.data, previous),
        was_queued=any(artifact.deliveries for artifact in previous.artifacts if not artifact.withdrawal),
    )


def _settle(
    run: JobRun, session: Session, job: Job, decision: Decision, examined: Examined, previous: ResultVersion | None
) -> None:
    version, reasons = previous and previous.version, examined.report.reasons
    match decision:
        case Decision.KEEP if previous:
            jobs.note(session, job, f"Nothing that version {version} used has changed, so it stands.")
            job.result = previous
            routing.requeue_stopped(session, run.settings, job.study_id, job.exam)
        case Decision.ALREADY_SENT:
            jobs.move(session, job, JobState.DONE, f"Nothing has changed since version {version}, which was sent.")
        case Decision.WAIT:
            waiting = "The stack looks incomplete. Waiting in case more images come."
            jobs.move(session, job, JobState.WAITING, waiting, patience_ends(run.settings, job))
        case Decision.FAIL_AS_PURGED:
            jobs.move(session, job, JobState.FAILED, PURGED)
        case Decision.REFUSE_CORRECTIONS if previous:
            voided = corrections.void_pending(session, previous, examined.applied)
            jobs.move(session, job, JobState.FAILED, f"The reissue was not possible. {reasons[0]}")
            if voided and (previous.identity_in_doubt or not job.forced):
                jobs.follow_up(session, job, "Images came together with a reissue that was not possible.")
        case Decision.NOTHING_TO_SEND:
            jobs.move(session, job, JobState.DONE, f"Nothing was sent. {reasons[0]}")


def _publish(
    run: JobRun, filing: Filing, identity: Identity, signed: ResultVersion | None, ahead: WrittenAhead | None
) -> None:
    """`signed` is the report that was signed for the patient whom the study has left."""
    started = time.perf_counter()
    report, exchanges = run.exam.ask_llm(filing.examined.report)
    if signed:
        note = f"{signed.signed_by} signed version {signed.version} for another patient, so that one is withdrawn."
        report = report.model_copy(update={"notes": [*report.notes, note]})
    with run.transaction() as (session, job):
        if exchanges:
            session.add_all([LlmExchange(job_id=job.id, **vars(exchange)) for exchange in exchanges])
            jobs.note(session, job, "Consulted the LLM.", time.perf_counter() - started)
        publication, shared = publishing.next_publication(session, run.settings, job)
        found = comparisons.earlier_result(
            session, job.study_id, job.exam, identity, job.study.calling_ae, report.partial
        )
    asked = report, comparisons.to_compare_with(found), publication
    if ahead and (ahead.report, ahead.earlier, ahead.publication) == asked:
        compared, rendered = ahead.written
    else:
        compared, rendered = run.in_worker(tasks.compare_and_render, run.folder, *asked, shared)
    examined = replace(filing.examined, report=compared.report)
    filing = replace(filing, examined=examined, compared_with_id=found.id if found and compared.is_compared else None)
    publishing.issue(run, filing, rendered)
