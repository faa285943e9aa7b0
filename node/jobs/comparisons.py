"""Keeps the comparison in a later report true to the earlier study, whatever becomes of that."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from db import jobs, outbox
from db.models import UNSENT, JobState, ResultVersion
from db.results import current_result, latest_earlier, latest_result, standing_signed, versions_of
from dicom_io.identity import Identity
from node.exams.abilities import Earlier
from node.jobs import routing


def earlier_result(
    session: Session, study_id: int, exam: str, identity: Identity, sender: str, partial: bool
) -> ResultVersion | None:
    patient = identity.patient_key(sender)
    if patient is None or identity.study_date is None:
        return None
    return latest_earlier(session, exam, patient, identity.study_date, study_id, partial)


def to_compare_with(found: ResultVersion | None) -> Earlier | None:
    return Earlier(found.document, found.study_date) if found and found.study_date else None


def review_later_results(session: Session, study_id: int, exam: str) -> None:
    """Call it whenever this study gets a new version or a mark."""
    own = versions_of(study_id, exam).with_only_columns(ResultVersion.id).order_by(None)
    compared = select(ResultVersion).where(
        ResultVersion.current | ResultVersion.latest, ResultVersion.compared_with_id.in_(session.scalars(own).all())
    )
    for later in session.scalars(compared).all():
        _review_own_comparison(session, later)
    if (current := current_result(session, study_id, exam)) and current.patient_key and current.study_date:
        same_patient = select(ResultVersion).where(
            ResultVersion.patient_key == current.patient_key, ResultVersion.current
        )
        for later in session.scalars(same_patient.where(ResultVersion.study_date > current.study_date)).all():
            _offer_other_earlier(session, later)


def has_other_earlier(session: Session, result: ResultVersion) -> bool:
    """Whether it would now be compared with another result than it is."""
    if not (result.patient_key and result.study_date):
        return False
    partial = result.document.get("partial", False)
    found = latest_earlier(session, result.exam, result.patient_key, result.study_date, result.study_id, partial)
    return (found and found.id) != result.compared_with_id


def review(session: Session, later: ResultVersion) -> None:
    _review_own_comparison(session, later)
    _offer_other_earlier(session, later)


def _offer_other_earlier(session: Session, later: ResultVersion) -> None:
    """A signed report is never given a comparison that its reader did not see. A draft amendment has it."""
    latest, job = latest_result(session, later.study_id, later.exam), jobs.last_job(session, later.study_id, later.exam)
    is_signed = standing_signed(session, later.study_id, later.exam) is not None
    if is_signed and job and latest and _can_run(latest) and has_other_earlier(session, latest):
        jobs.follow_up(session, job, "The patient's earlier studies have changed since this one was signed.")


def _can_run(result: ResultVersion) -> bool:
    return bool(result.folder or result.study.images_kept)


def _review_own_comparison(session: Session, later: ResultVersion) -> None:
    """One that has yet to go is made again, and a signed one is amended. Any other asks for a person's attention."""
    earlier = session.get(ResultVersion, later.compared_with_id) if later.compared_with_id else None
    if earlier is None or later.outdated or not (fault := _fault(session, earlier)):
        return
    later.outdated = f"This result is compared with the study of {earlier.study_date}, which has since {fault}."
    deliveries = session.scalars(outbox.of_result(later.id)).all()
    unsent = [each for each in deliveries if each.state in UNSENT]
    routing.apply_policy(session, unsent)
    if (job := jobs.last_job(session, later.study_id, later.exam)) is None:
        return
    # While its pictures are being drawn, there is more of it to go than has been queued.
    has_yet_to_go = unsent or not deliveries or not later.pictures_done
    if (
        (has_yet_to_go or (later.signed_by and _can_run(later)))
        and job.state is not JobState.CANCELLED
        and not later.marked_wrong_by
    ):
        jobs.follow_up(session, job, later.outdated)
    else:
        jobs.note(session, job, f"{later.outdated} Retry sends a new version.")


def _fault(session: Session, compared: ResultVersion) -> str | None:
    now_true = current_result(session, compared.study_id, compared.exam) or compared
    if now_true.patient_key != compared.patient_key:
        return "been moved to another patient"
    if compared.marked_wrong_by:
        return "been marked as wrong"
    if now_true.study_date != compared.study_date:
        return "been given another date"
    before, after = (each.document["measurements"] for each in (compared, now_true))
    # A weight adds or moves indexed values, and no comparison shows those.
    remeasured = (now_true.contours, now_true.digest) != (compared.contours, compared.digest)
    return "been corrected" if remeasured and before != after else None
