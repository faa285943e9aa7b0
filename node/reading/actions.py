"""What a person can do to a job, from the dashboard, the API or the command line."""

from typing import Any

from sqlalchemy.orm import Session

from config.settings import Settings
from db import jobs, outbox
from db.models import UNFINISHED, Delivery, DeliveryState, Hold, Job, ResultVersion
from db.results import latest_result, standing_signed
from db.terms import NotAllowed
from node.exams.correction import Correction
from node.exams.exam import Exam
from node.jobs import comparisons, routing
from node.jobs.assignment import corrections_in, previous_of, store_correction
from node.jobs.policy import Stop, obstacle
from node.reading import marks
from node.reading.opened import chosen, needs_images
from node.storage import DataFolder
from pipeline.report.model import Status

BEING_CORRECTED = "The patient data of this study is being corrected, and this result has the old data."
UNSIGNED_AMENDMENT = "A draft amendment goes nowhere until a reader signs it."
FILES_REMOVED = "This result's files have been removed. Run the study again."


def resend(session: Session, settings: Settings, job: Job, who: str) -> int:
    """Sends what has not arrived or, if everything has, everything again. Returns how many objects."""
    result = result_of(job)
    _check_may_send(session, result)
    destinations = routing.destinations_for(settings, job.study)
    labels = [each.label for each in destinations if result.signed_by or not each.signed_only]
    if not labels:
        raise NotAllowed(f"No destination in the config takes this {'unsigned result' if destinations else 'study'}.")
    job.send = True

    def deliveries(again: bool) -> list[Delivery]:
        routing.route(session, settings, result, again)
        queued = session.scalars(outbox.of_result(result.id))
        return [each for each in queued if each.destination in labels and not each.artifact.withdrawal]

    missing = [each for each in deliveries(again=False) if each.state is not DeliveryState.SENT]
    count, job.study.result_forgotten = outbox.make_pending(missing or deliveries(again=True)), False
    jobs.note(session, job, f"{who} asked for {count} objects to be sent.")
    return count


def _check_may_send(session: Session, result: ResultVersion) -> None:
    match obstacle(routing.parcel_of(session, result)):
        case Stop.REPLACED:
            raise NotAllowed(UNSIGNED_AMENDMENT if result.latest else Stop.REPLACED.value)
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
    if job.signing_id and job.result and job.state in UNFINISHED:
        raise NotAllowed("The signed report has been issued already. To withdraw it, mark it as wrong.")
    jobs.cancel(session, job, who)
    if job.result:
        unsent = outbox.unsent(session, job.result)
        outbox.cancel((each for each in unsent if not each.artifact.withdrawal), f"{who} cancelled the job.")


def corrections_for(
    session: Session, data: DataFolder, exam: Exam, job: Job, who: str, asked: dict[str, Any]
) -> list[Correction]:
    result = correctable_result(session, job)
    report, folder = exam.report_type.model_validate(result.document), previous_of(result, data).folder
    return list(chosen(exam, asked, who, corrections_in(session, result), report, result.digest, folder))


def correct(session: Session, data: DataFolder, exam: Exam, job: Job, who: str, made: list[Correction]) -> Job:
    """Gives the job that will make the next version, which is unsigned."""
    result = correctable_result(session, job)
    jobs.check_finished(session, job)
    if not made:
        raise NotAllowed("Nothing was changed, so there is nothing to reissue.")
    if not job.study.images_kept and (
        needs_images(exam, made) or not exam.can_reopen(data.results / str(result.folder))
    ):
        raise NotAllowed(jobs.IMAGES_REMOVED)
    for each in made:
        store_correction(session, result, each)
    following = jobs.follow_up(session, job, f"Reissue asked for by {who}.")
    following.replaces_signed = True
    return following


def dismiss(session: Session, job: Job, who: str) -> None:
    """A reader has seen what is new, and the signed report stands as it is."""
    result = result_of(job)
    if not (result.latest and result.amends) or result.dismissed:
        raise NotAllowed("This is no draft amendment that waits for a reader.")
    if standing_signed(session, job.study_id, job.exam) is None:
        raise NotAllowed(f"Signed version {result.amends} has been withdrawn, so it cannot be kept.")
    result.dismissed = True
    jobs.note(session, job, f"{who} kept signed version {result.amends} as it is.")


def correctable_result(session: Session, job: Job) -> ResultVersion:
    if job.result and not job.result.latest:
        raise NotAllowed("A newer result has replaced this one. Open that one.")
    result = latest_result(session, job.study_id, job.exam)
    if result is None or result.status == Status.REJECTED:
        raise NotAllowed("Nothing has been measured in this study, so there is nothing to correct.")
    return result


def mark_wrong(session: Session, data: DataFolder, job: Job, who: str) -> None:
    """What has been sent is then withdrawn, by the node's own timer."""
    result = result_of(job)
    if result.marked_wrong_by:
        raise NotAllowed(f"{result.marked_wrong_by} has already marked this result as wrong.")
    for version in marks.mark(session, data, result, who, wrong=True):
        outbox.cancel(outbox.unsent(session, version), f"{who} marked the result as wrong.")
    if latest := latest_result(session, job.study_id, job.exam):
        latest.dismissed = latest.dismissed and standing_signed(session, job.study_id, job.exam) is not None
    comparisons.review_later_results(session, job.study_id, job.exam)
    jobs.note(session, job, f"{who} marked version {result.version} as wrong. No later study is compared with it.")


def take_mark_off(session: Session, data: DataFolder, job: Job, who: str) -> Job:
    """Gives the job that will send the result again, or this one if the result has been replaced."""
    result = result_of(job)
    if not result.marked_wrong_by:
        raise NotAllowed("This result is not marked as wrong.")
    versions = marks.mark(session, data, result, who, wrong=False)
    for version in versions:
        routing.apply_policy(session, outbox.unsent(session, version))
    why = f"{who} took the mark off version {result.version}."
    jobs.note(session, job, why)
    comparisons.review_later_results(session, job.study_id, job.exam)
    can_run = any(
        (version.current or version.latest) and (version.folder or job.study.images_kept) for version in versions
    )
    return jobs.follow_up(session, job, why) if can_run else job


def result_of(job: Job) -> ResultVersion:
    if job.result is None:
        raise NotAllowed(f"Job {job.id} has no result.")
    return job.result
