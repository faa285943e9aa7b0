"""Keeps each RIS in step with a study's signed report.

A letter is an artifact with no file, and its `series_uid` is its filing. What is owed follows from what a receiver may
hold, and never from the order of events, so outages and crashes all end in the same letters.
"""

from collections.abc import Collection, Iterator

from sqlalchemy import Select, exists, select
from sqlalchemy.orm import Session, aliased

from config.settings import Settings
from db import jobs, outbox
from db.models import LETTER, Artifact, Delivery, DeliveryState, ResultVersion
from db.results import is_unusable, versions_of
from dicom_io.identity import Identity
from dicom_io.write.messages.letter import Letter, filing_of
from node.exams.registry import all_exams
from node.jobs.assignment import identity_of
from pipeline.report.model import Status

REFILED = "It was filed under the wrong accession number."


def write_once(session: Session, settings: Settings, result: ResultVersion) -> None:
    """Adds its letter to a signed result's artifacts."""
    if _letter_in(result):
        return
    exam, identity = all_exams(settings)[result.exam], identity_of(result)
    report = exam.report_type.model_validate(result.document)
    assert report.signature is not None
    transcript = exam.transcript(report)
    letter = Letter(
        filing=_filing(session, result, identity),
        identity=identity,
        signature=report.signature,
        transcript=transcript,
        # A receiver files a number without the warning that stands above it.
        figures=transcript.figures if report.status is Status.OK else [],
        headline=list(exam.presentation.headline),
    )
    _store(session, result, letter)


def _filing(session: Session, result: ResultVersion, identity: Identity) -> str:
    """A mended date of birth, or an issuer that has been filled in, leaves the report where it is."""
    for earlier in reversed(session.scalars(versions_of(result.study_id, result.exam)).all()):
        if not earlier.moved and earlier.accession_number == result.accession_number and (own := _letter_in(earlier)):
            return own.series_uid
    return filing_of(identity, result.exam)


def _letter_in(result: ResultVersion, withdrawal: bool = False) -> Artifact | None:
    return next((each for each in result.artifacts if each.kind == LETTER and each.withdrawal == withdrawal), None)


def _store(session: Session, result: ResultVersion, letter: Letter) -> Artifact:
    names = {"kind": LETTER, "variant": "", "name": LETTER, "sop_class": "", "sop_uid": letter.control_id}
    stored = letter.model_dump(mode="json")
    artifact = Artifact(result=result, series_uid=letter.filing, withdrawal=letter.withdraws, letter=stored, **names)
    session.add(artifact)
    session.flush()
    return artifact


def held_before(session: Session, delivery: Delivery) -> list[Letter]:
    """The letters with the same filing that its receiver has, or may have."""
    own = delivery.artifact
    held = session.scalars(_of_study(own.result).where(Delivery.offered, Delivery.destination == delivery.destination))
    before = (each.artifact for each in held if _place(each.artifact) < _place(own))
    return [Letter.model_validate(each.letter) for each in before if each.series_uid == own.series_uid]


def withdraw_what_is_due(session: Session, settings: Settings, result: ResultVersion) -> None:
    """Of any version of this result's exam."""
    for report, cause in list(_due(session, result)):
        if report.destination not in _labels(settings):
            continue
        version = report.artifact.result
        notice = _letter_in(version, withdrawal=True) or _store(
            session, version, Letter.model_validate(report.artifact.letter).withdrawal(cause)
        )
        queued = [each for each in notice.deliveries if each.destination == report.destination]
        outbox.enqueue(session, [notice], report.destination, None)
        # A new version cancels whatever waits. The same bytes go after all, since they may have arrived.
        outbox.make_pending([each for each in queued if each.state is DeliveryState.CANCELLED])
        if not queued and (job := jobs.last_job(session, result.study_id, result.exam)):
            jobs.note(session, job, f"Wrote a withdrawal of version {version.version}, for {report.destination}.")


def is_due(session: Session, withdrawal: Delivery) -> bool:
    version = withdrawal.artifact.result
    due = ((report.artifact.result, report.destination) for report, _ in _due(session, version))
    return (version, withdrawal.destination) in due


def _due(session: Session, result: ResultVersion) -> Iterator[tuple[Delivery, str]]:
    """Each report that is the last in its place at a receiver, and must not be used, with the cause."""
    held = session.scalars(_of_study(result).where(Delivery.offered, ~Artifact.withdrawal))
    last = {(each.destination, each.artifact.series_uid): each for each in held}
    versions = session.scalars(versions_of(result.study_id, result.exam))
    signed = [each for each in versions if each.signed_by]
    for report in last.values():
        version = report.artifact.result
        # If its amendment is wrong, the report that the reader had replaced does not come back into force.
        if cause := version.withdrawn or signed[-1].withdrawn:
            yield report, cause
        elif signed[-1].accession_number not in ("", version.accession_number):
            yield report, REFILED


def candidates(settings: Settings) -> Select[ResultVersion]:
    """Versions whose letter may need a withdrawal that is not on its way. It is asked every second."""
    later, other, its_delivery = aliased(ResultVersion), aliased(Artifact), aliased(Delivery)
    cancelled = select(Artifact.result_id).join(Delivery).where(Artifact.kind == LETTER, Artifact.withdrawal)
    cancelled = cancelled.where(Delivery.state == DeliveryState.CANCELLED, Delivery.destination.in_(_labels(settings)))
    unusable = aliased(ResultVersion, select(ResultVersion).where(is_unusable()).subquery())
    up_to_unusable = select(later.id).join(unusable, unusable.study_id == later.study_id)
    up_to_unusable = up_to_unusable.where(unusable.exam == later.exam, unusable.version >= later.version)
    followed = exists().where(
        (later.study_id == ResultVersion.study_id) & (other.result_id == later.id),
        (other.series_uid == Artifact.series_uid) & (its_delivery.artifact_id == other.id),
        its_delivery.destination == Delivery.destination,
        (other.withdrawal & (later.id == ResultVersion.id) & (its_delivery.state != DeliveryState.CANCELLED))
        | ((later.version > ResultVersion.version) & its_delivery.offered),
    )
    return (
        select(ResultVersion)
        .where(ResultVersion.id.in_(up_to_unusable.union(cancelled)))
        .join(Artifact)
        .join(Delivery)
        .where(Delivery.offered, ~Artifact.withdrawal, Delivery.destination.in_(_labels(settings)), ~followed)
    )


def _labels(settings: Settings) -> Collection[str]:
    return [each.label for each in settings.report_destinations]


def _of_study(result: ResultVersion) -> Select[Delivery]:
    own = select(Delivery).join(Artifact).join(ResultVersion).where(Artifact.kind == LETTER)
    own = own.where(ResultVersion.study_id == result.study_id, ResultVersion.exam == result.exam)
    return own.order_by(ResultVersion.version, Artifact.id)


def _place(letter: Artifact) -> tuple[int, bool]:
    return letter.result.version, letter.withdrawal
