"""The deliveries: each is one artifact to one destination."""

from collections.abc import Collection, Iterable, Sequence
from datetime import timedelta

from sqlalchemy import Select, bindparam, exists, select
from sqlalchemy.orm import Session, aliased, joinedload

from db.models import LETTER, UNSENT, Artifact, Delivery, DeliveryState, Hold, Pause, ResultVersion, now

FIRST_PAUSE, LONGEST_PAUSE = timedelta(seconds=5), timedelta(minutes=15)
# A PACS that calls an object malformed will say so again, but some give that status for a passing fault.
TRIES_AFTER_FAILURE_STATUS = 3
REFERRING_KINDS, REFERRED_KIND = ("seg", "sr"), "images"
BATCH = 200
_BY_ID = (
    select(Delivery)
    .where(Delivery.id.in_(bindparam("ids", expanding=True)))
    .options(joinedload(Delivery.artifact).joinedload(Artifact.result).joinedload(ResultVersion.study))
)


def enqueue(session: Session, artifacts: Iterable[Artifact], destination: str, held_for: Hold | None) -> None:
    """Leaves alone what is already on its way there, or has arrived."""
    state = DeliveryState.HELD if held_for else DeliveryState.PENDING
    for artifact in artifacts:
        if all(delivery.destination != destination for delivery in artifact.deliveries):
            session.add(Delivery(artifact=artifact, destination=destination, state=state, hold=held_for))


def held_by(session: Session, destination: str, artifacts: Iterable[Artifact]) -> set[str]:
    """The UIDs of those that it has had for certain, with whichever version."""
    arrived = select(Artifact.sop_uid).join(Delivery).where(Delivery.destination == destination)
    own = Artifact.sop_uid.in_([each.sop_uid for each in artifacts if each.content])
    return set(session.scalars(arrived.where(own, Delivery.state == DeliveryState.SENT)))


def of_result(result_id: int) -> Select[Delivery]:
    return select(Delivery).join(Artifact).where(Artifact.result_id == result_id).order_by(Delivery.id)


def due(session: Session, destination: str) -> list[Delivery]:
    """A SEG or an SR is left out while an image that it refers to is neither delivered nor due with it.

    A letter waits for the withdrawals of its study, since a RIS may file them all under one accession number.
    """
    if session.scalar(select(Pause.id).where(Pause.destination == destination)):
        return []
    moment, image, of_image = now(), aliased(Delivery), aliased(Artifact)
    stuck_image = exists().where(
        of_image.result_id == Artifact.result_id,
        of_image.kind == REFERRED_KIND,
        image.artifact_id == of_image.id,
        image.destination == destination,
        image.state.in_(UNSENT),
        (image.state != DeliveryState.PENDING) | (image.due_at > moment),
    )
    notice, of_notice, withdrawn = aliased(Delivery), aliased(Artifact), aliased(ResultVersion)
    withdrawal_waits = exists().where(
        (withdrawn.study_id == ResultVersion.study_id) & (of_notice.result_id == withdrawn.id) & of_notice.withdrawal,
        (notice.artifact_id == of_notice.id) & (notice.destination == destination),
        notice.state == DeliveryState.PENDING,
    )
    pending = (
        select(Delivery)
        .join(Artifact)
        .join(ResultVersion)
        .where(Delivery.state == DeliveryState.PENDING, Delivery.destination == destination, Delivery.due_at <= moment)
        .where(Artifact.kind.not_in(REFERRING_KINDS) | ~stuck_image)
        .where((Artifact.kind != LETTER) | Artifact.withdrawal | ~withdrawal_waits)
        .options(joinedload(Delivery.artifact).joinedload(Artifact.result))
    )
    return list(session.scalars(pending.order_by(Artifact.id).limit(BATCH)))


def by_id(session: Session, ids: Collection[int]) -> dict[int, Delivery]:
    """With all that the policy asks about them, in one query."""
    return {delivery.id: delivery for delivery in session.scalars(_BY_ID, {"ids": list(ids)})}


def mark_sent(delivery: Delivery, warning: str | None, needs_commitment: bool) -> None:
    delivery.state = DeliveryState.UNCOMMITTED if needs_commitment else DeliveryState.SENT
    delivery.sent_at, delivery.due_at, delivery.message, delivery.hold = now(), now(), warning, None
    delivery.attempts += 1
    # What the archive says of an earlier sending does not hold for this one.
    delivery.commitment_uid = None


def mark_failed(session: Session, delivery: Delivery, error: str, final: bool, give_up: timedelta) -> None:
    delivery.attempts += 1
    delivery.message = error
    if not ((final and delivery.attempts >= TRIES_AFTER_FAILURE_STATUS) or now() - delivery.queued_at > give_up):
        delivery.state = DeliveryState.PENDING
        delivery.due_at = now() + min(FIRST_PAUSE * 2 ** min(delivery.attempts - 1, 10), LONGEST_PAUSE)
        return
    delivery.state = DeliveryState.FAILED
    if delivery.artifact.kind == REFERRED_KIND:
        waiting = of_result(delivery.artifact.result_id).where(
            Artifact.kind.in_(REFERRING_KINDS),
            Delivery.destination == delivery.destination,
            Delivery.state == DeliveryState.PENDING,
        )
        for dependent in session.scalars(waiting):
            dependent.state, dependent.message = DeliveryState.FAILED, f"Its images could not be delivered. {error}"


def make_pending(deliveries: Collection[Delivery]) -> int:
    for delivery in deliveries:
        if delivery.hold is Hold.RESTORED:
            delivery.artifact.result.study.result_forgotten = False
        delivery.state, delivery.hold, delivery.attempts = DeliveryState.PENDING, None, 0
        delivery.queued_at = delivery.due_at = now()
    return len(deliveries)


def unsent(session: Session, result: ResultVersion) -> Sequence[Delivery]:
    return session.scalars(of_result(result.id).where(Delivery.state.in_(UNSENT))).all()


def cancel(deliveries: Iterable[Delivery], why: str) -> None:
    for delivery in deliveries:
        delivery.state, delivery.hold, delivery.message = DeliveryState.CANCELLED, None, why


def hold(deliveries: Iterable[Delivery], why: Hold) -> None:
    for delivery in deliveries:
        delivery.state, delivery.hold = DeliveryState.HELD, why


def release(session: Session, destination: str) -> int:
    """Sends what was held for its age or after a restore, and what failed. A correction is never overruled."""
    releasable = Delivery.hold.in_((Hold.OLD_STUDY, Hold.RESTORED)) | (Delivery.state == DeliveryState.FAILED)
    return make_pending(session.scalars(select(Delivery).where(Delivery.destination == destination, releasable)).all())


def retry_failed(session: Session, destinations: Collection[str]) -> int:
    troubled = (Delivery.state == DeliveryState.FAILED) | (
        (Delivery.state == DeliveryState.PENDING) & (Delivery.attempts > 0)
    )
    return make_pending(session.scalars(select(Delivery).where(troubled, Delivery.destination.in_(destinations))).all())


def try_now(session: Session, destination: str) -> int:
    """Ends the wait of what has failed and would be tried again later."""
    waiting = (Delivery.destination == destination) & (Delivery.state == DeliveryState.PENDING)
    deliveries = session.scalars(select(Delivery).where(waiting, Delivery.due_at > now())).all()
    for delivery in deliveries:
        delivery.due_at = now()
    return len(deliveries)


def set_paused(session: Session, destination: str, paused: bool) -> None:
    pause = session.scalar(select(Pause).where(Pause.destination == destination))
    if paused and not pause:
        session.add(Pause(destination=destination))
    elif pause and not paused:
        session.delete(pause)
        # The time spent paused must not count towards giving up.
        waiting = select(Delivery).where(Delivery.destination == destination, Delivery.state == DeliveryState.PENDING)
        make_pending(session.scalars(waiting).all())
