"""Takes one claimed job to its end."""

import logging
import shutil
from contextlib import suppress
from datetime import timedelta

from sqlalchemy.exc import OperationalError, SQLAlchemyError
from sqlalchemy.orm import Session

from db import jobs
from db.models import Job, JobState, now
from dicom_io.study.patients import CorrectionPending
from dicom_io.write.publication import Publication
from node.jobs import examining, publishing, routing, signing, tasks
from node.jobs.faults import Hindrance, WorkerFault, is_out_of_space
from node.jobs.head_start import HeadStart
from node.jobs.job_run import JobRun, NotRunning
from node.storage import Disk
from pipeline.errors import UserError
from pipeline.report.model import Status

SUMMARIES = {
    Status.OK: "Measured.",
    Status.REVIEW: "Measured; needs review.",
    Status.REJECTED: "Not measured.",
    Status.WRONG: "Measured, with contours that are marked as wrong. Nothing more of them is sent.",
}
HINDERED_PAUSE = timedelta(seconds=10)

log = logging.getLogger(__name__)


def run_job(run: JobRun, head_start: HeadStart | None = None) -> None:
    try:
        with run.transaction() as (_, job):
            has_result, is_signing = job.result is not None, job.signing_id is not None
        if is_signing and not has_result:
            signing.issue_signed(run)
        elif not has_result:
            examining.find_result(run, head_start)
        _draw_pictures(run)
    except NotRunning:
        pass
    except Exception as error:  # Whatever happens, the job must not be left running.
        # If the database is at fault, the dispatcher queues the job again once it can.
        with suppress(NotRunning, SQLAlchemyError), run.transaction() as (session, job):
            _fail(run, session, job, error)
    finally:
        if head_start:
            head_start.discard()
        if not run.folder_in_use:
            shutil.rmtree(run.folder, ignore_errors=True)


def _fail(run: JobRun, session: Session, job: Job, error: Exception) -> None:
    attempts, is_examining = run.settings.analysis.attempts, job.result is None and job.signing_id is None
    if isinstance(error, UserError) and is_examining and jobs.has_successor(session, job):
        jobs.move(session, job, JobState.DONE, publishing.TAKEN_OVER)
    elif isinstance(error, CorrectionPending):
        if until := examining.patience_ends(run.settings, job):
            jobs.move(session, job, JobState.WAITING, f"{error} Waiting for the rest.", until)
        else:
            jobs.move(session, job, JobState.FAILED, f"{error} Send the whole study again.")
    elif isinstance(error, UserError):
        jobs.move(session, job, JobState.FAILED, str(error))
    elif hindrance := _hindrance(run, error):
        jobs.move(session, job, JobState.QUEUED, f"{hindrance} It will run again.", now() + HINDERED_PAUSE)
    elif isinstance(error, WorkerFault):
        jobs.fail_attempt(session, job, str(error), attempts)
    else:
        log.error("job %d met an unexpected error", job.id, exc_info=error)
        jobs.fail_attempt(session, job, f"The node met an unexpected error ({type(error).__name__}).", attempts)


def _hindrance(run: JobRun, error: Exception) -> str | None:
    """A cause that is not the study's costs it no attempt. Libraries report a full disk in many ways."""
    if is_out_of_space(error) or not Disk(run.settings).has_room_for_jobs():
        return "The disk is full."
    if isinstance(error, OperationalError):
        return "The database could not be used."
    return str(error) if isinstance(error, Hindrance) else None


def _draw_pictures(run: JobRun) -> None:
    with run.transaction() as (session, job):
        result = job.result
        replaced = publishing.replaced_by(session, result) if result else 0
    rendered = None
    if result and (result.current or result.latest) and result.folder and not result.pictures_done:
        publication, kinds = (
            Publication(result.version, replaced_version=replaced),
            publishing.picture_kinds(run.settings),
        )
        rendered = run.in_worker(tasks.render_pictures, run.data.results / result.folder, publication, kinds)
    with run.transaction() as (session, job):
        if (result := job.result) is None:
            raise NotRunning
        # Another job may have been drawing them too.
        if rendered and not result.pictures_done:
            publishing.add_artifacts(session, result, rendered.files)
            result.pictures_done = True
            jobs.note(session, job, "Drew the pictures.", rendered.seconds)
        if job.send:
            routing.route(session, run.settings, result)
        summary = [SUMMARIES[Status(result.verdict)], *result.document["reasons"][:1]]
        if result.amends:
            summary = [f"Signed version {result.amends} stands.", *result.news[:1]]
            summary += [] if result.dismissed else ["A draft amendment waits for a reader."]
        jobs.move(session, job, JobState.DONE, " ".join(summary))
