"""What a person can do to a job, from the dashboard, the API or the command line."""

from typing import Any

from sqlalchemy.orm import Session

from config.settings import Settings
from db import corrections, jobs, outbox
from db.models import DeliveryState, Hold, Job, ResultVersion
from db.results import current_result
from db.terms import NotAllowed
from node.exams.interface import InvalidChange
from node.exams.registry import AnyAnalysis
from node.jobs import comparisons, routing
from node.jobs.policy import Stop, obstacle
from node.storage import DataFolder
from pipeline.report.model import Status

MAX_CONCLUSION_CHARACTERS = 4000
BEING_CORRECTED = "The patient data of this study is being corrected, and this result has the old data."
FILES_REMOVED = "This result's files have been removed. Run the study again."


def resend(session: Session, settings: Settings, job: Job, who: str) -> int:
    """Sends what has not arrived or, if everything has, everything again. Returns how many objects."""
    result = _result_of(job)
    _check_may_send(session, result)
    destinations = routing.destinations_for(settings, job.study)
    labels = [each.label for each in destinations if result.signed_by or not each.signed_only]
    if not labels:
        raise NotAllowed(f"No destination in the config takes this {'unsigned result' if destinations else 'study'}.")
    job.send = True
    routing.route(session, settings, result)
    queued = session.scalars(outbox.of_result(result.id))
    deliveries = [each for each in queued if each.destination in labels and not each.artifact.withdrawal]
    count = outbox.make_pending([each for each in deliveries if each.state is not DeliveryState.SENT] or deliveries)
    jobs.note(session, job, f"{who} asked for {count} objects to be sent.")
    return count


def _check_may_send(session: Session, result: ResultVersion) -> None:
    match obstacle(routing.parcel_of(session, result)):
        case Stop.REPLACED:
            raise NotAllowed(Stop.REPLACED.value)
        case Stop.MARKED_WRONG:
            raise NotAllowed(f"{result.marked_wrong_by} marked this result as wrong.")
        case Hold.CORRECTION:
            raise NotAllowed(BEING_CORRECTED)
        case Hold.COMPARISON:
            raise NotAllowed(f"{result.outdated} Run the study again.")
    if result.folder is None:
        raise NotAllowed(FILES_REMOVED)


def cancel(session: Session, job: Job, who: str) -> None:
    """Nothing more of this job's result goes, though some of it may have been queued already."""
    jobs.cancel(session, job, who)
    if job.result:
        unsent = outbox.unsent(session, job.result)
        outbox.cancel((each for each in unsent if not each.artifact.withdrawal), f"{who} cancelled the job.")


def reissue(
    session: Session,
    settings: Settings,
    analysis: AnyAnalysis,
    job: Job,
    who: str,
    asked: dict[str, Any],
    labels: bytes | None = None,
) -> tuple[Job, dict[str, Any]]:
    """Gives the job that will make the next version, and those of the changes that are new."""
    changes = _correct(session, settings, analysis, job, who, asked, labels)
    if not changes:
        raise NotAllowed("Nothing was changed, so there is nothing to reissue.")
    return jobs.follow_up(session, job, f"Reissue asked for by {who}."), changes


def sign(
    session: Session,
    settings: Settings,
    analysis: AnyAnalysis,
    job: Job,
    who: str,
    conclusion: str,
    asked: dict[str, Any],
    labels: bytes | None = None,
) -> tuple[Job, dict[str, Any]]:
    """Signs this job's result, with the changes if there are any. Gives the same as `reissue`."""
    seen = _result_of(job)
    if not 0 < len(conclusion := conclusion.replace("\r\n", "\n").strip()) <= MAX_CONCLUSION_CHARACTERS:
        raise InvalidChange(f"conclusion: It needs 1 to {MAX_CONCLUSION_CHARACTERS:,} characters.")
    changes = _correct(session, settings, analysis, job, who, asked, labels)
    if seen.marked_wrong_by and not changes:
        raise NotAllowed(f"{seen.marked_wrong_by} marked this result as wrong. Correct it, or take the mark off.")
    if seen.identity_in_doubt:
        raise NotAllowed(BEING_CORRECTED)
    if seen.folder is None:
        raise NotAllowed(FILES_REMOVED)
    corrections.add_signing(session, seen, who, conclusion)
    return jobs.follow_up(session, job, f"Signed by {who}."), changes


def _correct(
    session: Session,
    settings: Settings,
    analysis: AnyAnalysis,
    job: Job,
    who: str,
    asked: dict[str, Any],
    labels: bytes | None,
) -> dict[str, Any]:
    result, changes = correctable_result(session, job), {}
    if asked:
        found = analysis.result_type.model_validate(result.document)
        changes = analysis.checked_changes(
            asked, corrections.standing_changes(session, result), found, labels is not None
        )
    jobs.check_finished(session, job)
    if changes:
        folder = DataFolder(settings.data_dir).results / str(result.folder)
        if not job.study.images_kept and ("stack" in changes or not analysis.can_reopen(folder)):
            raise NotAllowed(jobs.IMAGES_REMOVED)
        corrections.add(session, result, who, changes, labels)
    return changes


def correctable_result(session: Session, job: Job) -> ResultVersion:
    if job.result and not job.result.current:
        raise NotAllowed("A newer result has replaced this one. Reissue that one.")
    result = current_result(session, job.study_id, job.analysis)
    if result is None or result.status == Status.REJECTED:
        raise NotAllowed("Nothing has been measured in this study, so there is nothing to correct.")
    return result


def mark_wrong(session: Session, job: Job, who: str) -> None:
    """What has been sent is then withdrawn, by the node's own timer."""
    result = _result_of(job)
    if result.marked_wrong_by:
        raise NotAllowed(f"{result.marked_wrong_by} has already marked this result as wrong.")
    for version in corrections.mark(session, result, who, wrong=True):
        outbox.cancel(outbox.unsent(session, version), f"{who} marked the result as wrong.")
    comparisons.review_later_results(session, job.study_id, job.analysis)
    jobs.note(session, job, f"{who} marked version {result.version} as wrong. No later study is compared with it.")


def take_mark_off(session: Session, job: Job, who: str) -> Job:
    """Gives the job that will send the result again, or this one if the result has been replaced."""
    result = _result_of(job)
    if not result.marked_wrong_by:
        raise NotAllowed("This result is not marked as wrong.")
    versions = corrections.mark(session, result, who, wrong=False)
    for version in versions:
        routing.apply_policy(session, outbox.unsent(session, version))
    why = f"{who} took the mark off version {result.version}."
    jobs.note(session, job, why)
    can_run = any(version.current and (version.folder or job.study.images_kept) for version in versions)
    return jobs.follow_up(session, job, why) if can_run else job


def _result_of(job: Job) -> ResultVersion:
    if job.result is None:
        raise NotAllowed(f"Job {job.id} has no result.")
    return job.result
