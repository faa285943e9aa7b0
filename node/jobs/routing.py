"""Queues a result's objects for their destinations, as far as the policy lets them go."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta

from sqlalchemy.orm import Session

from config.settings import Destination, ReportDestination, Settings
from db import outbox
from db.models import LETTER, Artifact, Delivery, DeliveryState, Hold, ResultVersion, Study, now
from db.results import latest_result, versions_of
from node.jobs import letters
from node.jobs.policy import Outgoing, Stop, obstacle


def destinations_for(settings: Settings, study: Study) -> list[Destination]:
    return [each for each in settings.destinations if not each.callers or study.calling_ae in each.callers]


def parcel_of(
    session: Session, result: ResultVersion, is_withdrawal: bool = False, is_letter: bool = False
) -> Outgoing:
    # A withdrawal is filed under the identity of the latest result, whichever version it withdraws.
    filed_as = (is_withdrawal and latest_result(session, result.study_id, result.exam)) or result
    return Outgoing(
        is_withdrawal=is_withdrawal,
        current=result.current,
        marked_wrong=result.marked_wrong_by is not None,
        moved=result.moved,
        identity_in_doubt=filed_as.identity_in_doubt,
        comparison_outdated=result.outdated is not None,
        signed=result.signed_by is not None,
        lacks_accession=is_letter and not result.accession_number,
        lacks_patient_id=is_letter and not result.patient_id,
    )


def wanted_by(destination: Destination, artifacts: Iterable[Artifact]) -> list[Artifact]:
    if isinstance(destination, ReportDestination):
        return [each for each in artifacts if each.kind == LETTER]
    return [each for each in artifacts if each.kind in destination.kinds and each.variant in ("", destination.sr_title)]


def route(session: Session, settings: Settings, result: ResultVersion, again: bool = False) -> None:
    """Queues whatever of this result has not been queued yet. What came with an earlier version goes only `again`."""
    letters.withdraw_what_is_due(session, settings, result)
    queued = session.scalars(outbox.of_result(result.id)).all()
    for destination in destinations_for(settings, result.study):
        is_letter = isinstance(destination, ReportDestination)
        if isinstance(destination, ReportDestination) and destination.pdf and not result.pictures_done:
            continue
        # Pictures follow the objects that went before them: held with them, or released with them.
        first = next((each for each in queued if each.destination == destination.label), None)
        its_parcel = replace(
            parcel_of(session, result, is_letter=is_letter),
            too_old=first.hold is Hold.OLD_STUDY if first else is_old(settings, result),
            may_be_second=first.hold is Hold.RESTORED if first else result.study.result_forgotten,
            destination_takes_only_signed=destination.signed_only,
        )
        in_the_way = obstacle(its_parcel)
        if not isinstance(in_the_way, Stop):
            if is_letter:
                letters.write_once(session, settings, result)
            there = set() if again else outbox.held_by(session, destination.label, result.artifacts)
            own = (each for each in result.artifacts if not each.withdrawal and each.sop_uid not in there)
            outbox.enqueue(session, wanted_by(destination, own), destination.label, in_the_way)


def apply_policy(session: Session, deliveries: Iterable[Delivery]) -> None:
    """Cancels or holds those of these unsent deliveries that may not go as things stand."""
    for delivery in deliveries:
        artifact, in_the_way = delivery.artifact, None
        if not (artifact.kind == LETTER and artifact.withdrawal):
            in_the_way = obstacle(parcel_of(session, artifact.result, artifact.withdrawal, artifact.kind == LETTER))
        elif not letters.is_due(session, delivery):
            in_the_way = Stop.NOT_NEEDED
        if isinstance(in_the_way, Stop):
            outbox.cancel([delivery], in_the_way.value)
        elif in_the_way:
            outbox.hold([delivery], in_the_way)


def still_goes(session: Session, delivery: Delivery) -> bool:
    """The last word before something leaves, since anything may have happened since it was queued."""
    apply_policy(session, [delivery] if delivery.state is DeliveryState.PENDING else [])
    return delivery.state is DeliveryState.PENDING


def requeue_stopped(session: Session, settings: Settings, study_id: int, exam: str) -> None:
    """A job has found that a result stands, so what a correction held, or a person cancelled, may go after all."""
    labels = [destination.label for destination in settings.destinations]
    for version in session.scalars(versions_of(study_id, exam)).all():
        stopped = [
            each
            for each in session.scalars(outbox.of_result(version.id).where(Delivery.destination.in_(labels)))
            if each.hold in (Hold.CORRECTION, Hold.COMPARISON)
            or (each.state is DeliveryState.CANCELLED and version.current and not each.artifact.withdrawal)
        ]
        requeue(session, settings, version, stopped)


def requeue(session: Session, settings: Settings, result: ResultVersion, stopped: list[Delivery]) -> None:
    """They are held as new ones would be, unless some of the result has reached their destination already."""
    reached = {each.destination for each in session.scalars(outbox.of_result(result.id)) if each.sent_at}
    outbox.make_pending(stopped)
    for delivery in stopped:
        delivery.message = None
    as_new = Outgoing(
        too_old=is_old(settings, result), may_be_second=result.study.result_forgotten, signed=bool(result.signed_by)
    )
    if isinstance(hold := obstacle(as_new), Hold):
        outbox.hold((each for each in stopped if each.destination not in reached), hold)
    apply_policy(session, stopped)


def is_old(settings: Settings, result: ResultVersion) -> bool:
    days = settings.results.hold_older_than_days
    return bool(days and result.study_date and result.study_date < now().astimezone().date() - timedelta(days=days))
