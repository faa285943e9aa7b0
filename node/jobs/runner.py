"""Takes one claimed job to its end."""

import logging
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime, timedelta

from sqlalchemy.exc import OperationalError, SQLAlchemyError
from sqlalchemy.orm import Session

from config.settings import Settings
from db import corrections, intake, jobs
from db.database import Database
from db.models import Job, JobState, LlmExchange, ResultVersion, now
from db.results import current_result, job_of
from dicom_io.identity import Identity
from dicom_io.study.patients import CorrectionPending
from dicom_io.write.publication import Publication
from node.exams.interface import Basis, Examination
from node.exams.registry import Analyses
from node.jobs import comparisons, learning, publishing, routing, signing, tasks
from node.jobs.assignment import Assignment, assignment_for, has_pending
from node.jobs.faults import Hindrance, is_out_of_space
from node.jobs.head_start import HeadStart, WrittenAhead
from node.jobs.policy import Decision, Situation, decide
from node.jobs.workers import WorkerFault, Workers
from node.storage import UNRECORDED, DataFolder, Disk
from pipeline.errors import UserError
from pipeline.report.model import Status

STAGES = {
    "select": "Read the headers and chose the images.",
    "segment": "Loaded the pixels and drew the contours.",
    "quantify": "Measured and checked them.",
}
SUMMARIES = {
    Status.OK: "Measured.",
    Status.REVIEW: "Measured; needs review.",
    Status.REJECTED: "Not measured.",
    Status.WRONG: "Measured, with contours that are marked as wrong. Nothing more of them is sent.",
}
TAKEN_OVER = "The study changed while it ran, so a later job takes over."
HEAD_START = "The analysis began during the quiet time, and no image has come since."
PURGED = "Part of this study had already been removed from the node. Send the whole study again."
LOST = "The data folder lacks, or may not read, {lost} of this study's {total} images. Send the whole study again."
HINDERED_PAUSE = timedelta(seconds=10)

log = logging.getLogger(__name__)


class NotRunning(Exception):
    """The job has left the running state, here or by someone else's hand."""


class JobRun:
    def __init__(
        self,
        job_id: int,
        settings: Settings,
        database: Database,
        workers: Workers,
        analyses: Analyses,
        wake: Callable[[], None],
    ) -> None:
        self._id, self._settings, self._database, self._workers = job_id, settings, database, workers
        self._analyses, self._wake_couriers = analyses, wake
        self._data = DataFolder(settings.data_dir)
        self._folder = self._data.results / f"{job_id}-{secrets.token_hex(4)}"
        self._folder_in_use = False
        self._ahead: WrittenAhead | None = None

    def run(self, head_start: HeadStart | None) -> None:
        try:
            with self._job() as (_, job):
                self._analysis, resumed = self._analyses[job.analysis], job.result is not None
            if not resumed:
                self._find_result(head_start)
            self._draw_pictures()
        except NotRunning:
            pass
        except Exception as error:  # Whatever happens, the job must not be left running.
            # If the database is at fault, the dispatcher queues the job again once it can.
            with suppress(NotRunning, SQLAlchemyError), self._job() as (session, job):
                self._fail(session, job, error)
        finally:
            if head_start:
                head_start.discard()
            if not self._folder_in_use:
                shutil.rmtree(self._folder, ignore_errors=True)

    @contextmanager
    def _job(self) -> Iterator[tuple[Session, Job]]:
        """A transaction on the job. Raises NotRunning if the job is not running, before or after it."""
        with self._database.write() as session:
            job = session.get(Job, self._id)
            if job is None or job.state is not JobState.RUNNING:
                raise NotRunning
            yield session, job
        if job.state is not JobState.RUNNING:
            log.log(
                logging.ERROR if job.state is JobState.FAILED else logging.INFO,
                "job %d is %s: %s",
                job.id,
                job.state,
                job.reason,
            )
            self._wake_couriers()
            raise NotRunning

    def _fail(self, session: Session, job: Job, error: Exception) -> None:
        if isinstance(error, UserError) and job.result is None and jobs.has_successor(session, job):
            jobs.move(session, job, JobState.DONE, TAKEN_OVER)
        elif isinstance(error, CorrectionPending):
            self._await_correction(session, job, str(error))
        elif isinstance(error, UserError):
            jobs.move(session, job, JobState.FAILED, str(error))
        elif hindrance := self._hindrance(error):
            jobs.move(session, job, JobState.QUEUED, f"{hindrance} It will run again.", now() + HINDERED_PAUSE)
        elif isinstance(error, WorkerFault):
            jobs.fail_attempt(session, job, str(error), self._settings.analysis.attempts)
        else:
            log.error("job %d met an unexpected error", self._id, exc_info=error)
            fault = f"The node met an unexpected error ({type(error).__name__})."
            jobs.fail_attempt(session, job, fault, self._settings.analysis.attempts)

    def _hindrance(self, error: Exception) -> str | None:
        """A cause that is not the study's costs it no attempt. Libraries report a full disk in many ways."""
        if is_out_of_space(error) or not Disk(self._settings).has_room_for_jobs():
            return "The disk is full."
        if isinstance(error, OperationalError):
            return "The database could not be used."
        return str(error) if isinstance(error, Hindrance) else None

    def _await_correction(self, session: Session, job: Job, reason: str) -> None:
        if until := self._patience_ends(job):
            jobs.move(session, job, JobState.WAITING, f"{reason} Waiting for the rest.", until)
        else:
            jobs.move(session, job, JobState.FAILED, f"{reason} Send the whole study again.")

    def _patience_ends(self, job: Job) -> datetime | None:
        until = job.study.last_image_at + timedelta(seconds=self._settings.listener.incomplete_wait_seconds)
        return until if until > now() and not (job.forced or job.backfill) else None

    def _find_result(self, head_start: HeadStart | None) -> None:
        with self._job() as (session, job):
            assignment, arrivals = assignment_for(session, job, self._data, self._folder), job.study.arrivals
            previous = current_result(session, job.study_id, job.analysis)
        # A stored result cannot vouch for patient data that has come since.
        revision = previous.revision if previous and assignment.from_result else assignment.revision
        examined = self._examine(assignment, arrivals, previous, head_start)
        with self._job() as (session, job):
            for stage, seconds in examined.seconds.items():
                jobs.note(session, job, STAGES[stage], seconds)
            if examined.replaced and job.study.arrivals == arrivals:
                intake.forget_replaced(session, job.study, examined.replaced, examined.superseded)
            series = [use.model_dump() for use in examined.result.series]
            job.details = {"series": series, "alternatives": examined.alternatives}
            previous = current_result(session, job.study_id, job.analysis)
            outcome = decide(self._situation(session, job, assignment, examined, previous))
            if previous and outcome in (Decision.KEEP, Decision.ALREADY_SENT):
                previous.revision, previous.arrivals = revision, arrivals
            self._settle(session, job, outcome, examined, previous)
            examined = replace(examined, result=signing.with_signature(session, examined, previous))
        if outcome is Decision.PUBLISH and examined.identity:
            self._publish(examined, examined.identity, revision, arrivals)

    def _examine(
        self, assignment: Assignment, arrivals: int, previous: ResultVersion | None, head_start: HeadStart | None
    ) -> Examination:
        if assignment.from_result and previous:
            if assignment.as_it_is or not self._analysis.can_reopen(self._data.results / str(previous.folder)):
                return self._repeat(assignment, previous)
        # What is left might pass for a whole study. Only a job that has failed starts again when its study is resent.
        elif lost := sum(not os.access(path, os.R_OK) for path in assignment.files):
            raise UserError(LOST.format(lost=lost, total=len(assignment.files)))
        if head_start and head_start.answers(assignment, arrivals):
            with self._job() as (session, job):
                jobs.note(session, job, HEAD_START)
            examined, self._ahead = head_start.move_to(self._folder)
            return examined
        return self._workers.run(self._analysis.name, tasks.examine, assignment)

    def _repeat(self, assignment: Assignment, previous: ResultVersion) -> Examination:
        """The stored findings as they are, which is enough to send them again as a new version."""
        if assignment.request.renew or has_pending(assignment.request.edits, previous) or not previous.identity:
            raise UserError(jobs.IMAGES_REMOVED)
        stored = self._data.results / str(previous.folder)
        shutil.copytree(stored, self._folder, ignore=shutil.ignore_patterns("*.dcm", "marked-*"), copy_function=_share)
        return Examination(
            self._analysis.result_type.read(self._folder),
            Identity.model_validate(previous.identity),
            Basis(previous.images, previous.contours, previous.facts),
            same_images=True,
            applied=tuple(previous.applied),
            changes=previous.changes,
            alternatives=self._alternatives_of(previous),
        )

    def _alternatives_of(self, result: ResultVersion) -> dict[str, str]:
        with self._database.read() as session:
            job = session.get(Job, job_of(session, result.id) or 0)
            return dict(job.details.get("alternatives", {})) if job else {}

    def _situation(
        self, session: Session, job: Job, assignment: Assignment, examined: Examination, previous: ResultVersion | None
    ) -> Situation:
        situation = Situation(
            has_successor=jobs.has_successor(session, job),
            asked_for=job.forced,
            renew=job.renew,
            may_wait=self._patience_ends(job) is not None,
            partly_purged=assignment.partly_purged and not assignment.from_result,
            has_identity=examined.identity is not None,
            rejected=examined.result.status is Status.REJECTED,
            looks_unfinished=examined.looks_unfinished,
            corrected=bool(examined.applied),
        )
        if previous is None:
            return situation
        own = [artifact for artifact in previous.artifacts if not artifact.withdrawal]
        was_withdrawn = len(own) < len(previous.artifacts)
        to_be_signed = signing.is_asked_for(session, examined, previous)
        return replace(
            situation,
            has_previous=True,
            unchanged=examined.same_images
            and (examined.basis.facts, list(examined.applied)) == (previous.facts, previous.applied),
            needs_replacing=not previous.marked_wrong_by
            and (was_withdrawn or previous.outdated is not None or to_be_signed),
            has_files=previous.folder is not None
            and all(self._data.artifact(previous.folder, artifact.sop_uid).exists() for artifact in own),
            was_queued=any(artifact.deliveries for artifact in own),
        )

    def _settle(
        self, session: Session, job: Job, outcome: Decision, examined: Examination, previous: ResultVersion | None
    ) -> None:
        version, reasons = previous and previous.version, examined.result.reasons
        match outcome:
            case Decision.TAKEN_OVER:
                jobs.move(session, job, JobState.DONE, TAKEN_OVER)
            case Decision.KEEP if previous:
                jobs.note(session, job, f"Nothing that version {version} used has changed, so it stands.")
                job.result = previous
                routing.requeue_stopped(session, self._settings, previous)
            case Decision.ALREADY_SENT:
                jobs.move(session, job, JobState.DONE, f"Nothing has changed since version {version}, which was sent.")
            case Decision.WAIT:
                waiting = "The stack looks incomplete. Waiting in case more images come."
                jobs.move(session, job, JobState.WAITING, waiting, self._patience_ends(job))
            case Decision.FAIL_AS_PURGED:
                jobs.move(session, job, JobState.FAILED, PURGED)
            case Decision.REFUSE_CORRECTIONS if previous:
                voided = corrections.void_pending(session, previous, examined.applied)
                jobs.move(session, job, JobState.FAILED, f"The reissue was not possible. {reasons[0]}")
                if voided and (previous.identity_in_doubt or not job.forced):
                    jobs.follow_up(session, job, "Images came together with a reissue that was not possible.")
            case Decision.NOTHING_TO_SEND:
                jobs.move(session, job, JobState.DONE, f"Nothing was sent. {reasons[0]}")

    def _publish(self, examined: Examination, identity: Identity, revision: int, arrivals: int) -> None:
        started = time.perf_counter()
        # What a reader has signed is not reworded.
        result, exchanges = (
            (examined.result, []) if examined.result.signature else self._analysis.ask_llm(examined.result)
        )
        with self._job() as (session, job):
            if exchanges:
                session.add_all([LlmExchange(job_id=job.id, **vars(exchange)) for exchange in exchanges])
                jobs.note(session, job, "Consulted the LLM.", time.perf_counter() - started)
            previous = current_result(session, job.study_id, job.analysis)
            publication = publishing.publication_of(self._settings, previous.version + 1 if previous else 1, previous)
            found = comparisons.earlier_result(session, job.study_id, job.analysis, identity, job.study.calling_ae)
        asked, ahead = (result, comparisons.to_compare_with(found), publication), self._ahead
        if ahead and (ahead.result, ahead.earlier, ahead.publication) == asked:
            written = ahead.written
        else:
            written = self._workers.run(self._analysis.name, tasks.render_measurements, self._folder, *asked)
        final, rendered = written.final, written.rendered
        # One transaction records the result and queues its objects, so a crash leaves all of it or none.
        with self._job() as (session, job):
            if jobs.has_successor(session, job):
                jobs.move(session, job, JobState.DONE, TAKEN_OVER)
                return
            row = publishing.record_result(session, job, examined, identity, final, self._folder.name, revision)
            row.arrivals = arrivals
            row.compared_with_id = found.id if found and written.is_compared else None
            publishing.add_artifacts(session, row, rendered.files)
            if row.signed_by:
                learning.keep_case(session, self._data, self._analysis, row)
            # The earlier study may have changed while this one was being written.
            comparisons.review(session, row)
            comparisons.review_later_results(session, job.study_id, job.analysis)
            job.send |= row.signed_by is not None
            if job.send:
                routing.route(session, self._settings, row)
            jobs.note(session, job, f"Wrote version {row.version}: {final.verdict.lower()}.", rendered.seconds)
            job.reason = "Drawing the pictures."
            job.seconds_to_result = None if job.forced else (now() - job.study.last_image_at).total_seconds()
            self._folder_in_use = True
        (self._folder / UNRECORDED).unlink(missing_ok=True)
        self._wake_couriers()

    def _draw_pictures(self) -> None:
        with self._job() as (_, job):
            result = job.result
        rendered = None
        if result and result.current and result.folder and not result.pictures_done:
            folder, kinds = self._data.results / result.folder, publishing.picture_kinds(self._settings)
            rendered = self._workers.run(
                self._analysis.name, tasks.render_pictures, folder, Publication(result.version), kinds
            )
        with self._job() as (session, job):
            if (result := job.result) is None:
                raise NotRunning
            if rendered:
                publishing.add_artifacts(session, result, rendered.files)
                result.pictures_done = True
                jobs.note(session, job, "Drew the pictures.", rendered.seconds)
            if job.send:
                routing.route(session, self._settings, result)
            summary = " ".join([SUMMARIES[Status(result.verdict)], *result.document["reasons"][:1]])
            jobs.move(session, job, JobState.DONE, summary)


def _share(source: str, target: str) -> None:
    """Versions share the files that never change. The result itself is written again."""
    (shutil.copy if source.endswith(".json") else os.link)(source, target)
