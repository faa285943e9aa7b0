"""Why results are not leaving the node. The pages, the API, the metrics and `cinenode jobs` all ask here."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from sqlalchemy import ColumnElement, case, func, select
from sqlalchemy.orm import Session

from db.destinations import REPORTED_FOR, is_stranded, stranded
from db.models import UNSETTLED, Artifact, Delivery, DeliveryState, Hold, Pause, now

STALLED_AFTER, UNCONFIRMED_AFTER = timedelta(minutes=5), timedelta(hours=1)


class Reason(StrEnum):
    """What keeps an object from its destination. These are the values of the metrics' `reason` label."""

    REMOVED = "removed"
    RETRYING = "retrying"
    FAILED = "failed"
    STALLED = "stalled"
    PAUSED = "paused"
    OLD_STUDY = "old_study"
    CORRECTION = "correction"
    COMPARISON = "comparison"
    RESTORED = "restored"
    NO_ACCESSION = "no_accession"
    NO_PATIENT_ID = "no_patient_id"
    UNCONFIRMED = "unconfirmed"


NO_DESTINATION = "no_destination"
HOLDS = {
    Hold.OLD_STUDY: Reason.OLD_STUDY,
    Hold.CORRECTION: Reason.CORRECTION,
    Hold.COMPARISON: Reason.COMPARISON,
    Hold.RESTORED: Reason.RESTORED,
    Hold.NO_ACCESSION: Reason.NO_ACCESSION,
    Hold.NO_PATIENT_ID: Reason.NO_PATIENT_ID,
}
# A person, or a rule in the config, wants these to wait. The others are faults.
INTENDED = (Reason.PAUSED, *HOLDS.values())

_SENTENCES = {
    Reason.REMOVED: (
        "Results are not leaving for {to}, which is not in the config and was owed {objects}. "
        "If it has a new name, move them with `cinenode destinations move`."
    ),
    Reason.RETRYING: "Results are not leaving for {to}, and the node keeps trying to send {objects}. {error}",
    Reason.FAILED: "The node gave up sending {objects} to {to}. {error}",
    Reason.STALLED: "Results are not leaving for {to}: it is owed {objects}, and has taken none for minutes.",
    Reason.PAUSED: "Results are not leaving for {to}, because it is paused, with {objects} waiting.",
    Reason.OLD_STUDY: "The node is holding {objects} for {to}, from old studies.",
    Reason.CORRECTION: "The node is holding {objects} for {to}, from studies whose patient data is being corrected.",
    Reason.COMPARISON: "The node is holding {objects} for {to}, from results compared with a study that has changed.",
    Reason.RESTORED: "The node is holding {objects} for {to}, because the database was restored: it may have them.",
    Reason.NO_ACCESSION: "The node is holding {objects} for {to}, from studies that have no accession number.",
    Reason.NO_PATIENT_ID: "The node is holding {objects} for {to}, from studies that have no patient ID.",
    Reason.UNCONFIRMED: "{to} has not confirmed that it keeps {objects}, sent over an hour ago. {error}",
}
_PART_FAILS = {
    "listener": "No new results are being made, because the node is not listening for images.",
    "scheduler": "Results are not leaving, because the node's scheduler has stalled.",
    "workers": "No new results are being made, because the workers are not answering.",
    "database": "Results are not leaving, because the database cannot be used.",
    "disk": "Images are refused and studies may wait, because the disk is nearly full or cannot be written to.",
}


@dataclass(frozen=True)
class Stoppage:
    # A Reason, NO_DESTINATION, or the part of the node whose health check fails.
    reason: str
    text: str
    # Empty when it concerns the whole node.
    destination: str = ""
    objects: int = 0
    since: datetime | None = None
    # Of objects that are being tried again.
    next_try: datetime | None = None


def of_health(health: Mapping[str, bool]) -> list[Stoppage]:
    return [
        Stoppage(part, _PART_FAILS.get(part, f"Results may not be leaving, because the {part} check is failing."))
        for part, well in health.items()
        if not well
    ]


def find(session: Session, destinations: Collection[str], result_id: int | None = None) -> list[Stoppage]:
    """Of the whole outbox, or of one result. An object counts once. `destinations` are those in the config."""
    scope: ColumnElement[bool] = Delivery.state.in_(UNSETTLED)
    if result_id is not None:
        its_objects = select(Artifact.id).where(Artifact.result_id == result_id)
        scope = (scope | is_stranded()) & Delivery.artifact_id.in_(its_objects)
    reason = case((Delivery.destination.not_in(destinations), Reason.REMOVED.value), else_=_reason()).label("reason")
    last_tried = func.max(case((Delivery.attempts > 0, Delivery.id)))
    # One that was never tried can only say that another failed.
    telling = func.coalesce(last_tried, func.max(Delivery.id))
    times = func.min(Delivery.queued_at), func.min(Delivery.due_at)
    groups = select(Delivery.destination, reason, func.count(), *times, telling)
    by_reason: dict[str, list[Stoppage]] = defaultdict(list)
    for name, why, count, since, due_at, telling_id in session.execute(
        groups.where(scope).group_by(Delivery.destination, "reason").order_by(Delivery.destination)
    ).all():
        if why and not (why == Reason.STALLED and _took_something_lately(session, name)):
            error = session.scalar(select(Delivery.message).where(Delivery.id == telling_id))
            by_reason[why].append(_stoppage(Reason(why), name, count, since, error, due_at))
    if result_id is None:
        # The next result will not leave either, so a pause counts even while nothing waits.
        idle = paused(session).intersection(destinations) - {each.destination for each in by_reason[Reason.PAUSED]}
        by_reason[Reason.PAUSED] += [_stoppage(Reason.PAUSED, name, 0) for name in sorted(idle)]
        # A node that starts cancels what a removed destination was owed, so that retention can work.
        by_reason[Reason.REMOVED] += [_stoppage(Reason.REMOVED, *owed) for owed in stranded(session).items()]
    found = [each for why in Reason for each in by_reason[why]]
    if not destinations:
        found.append(Stoppage(NO_DESTINATION, "Results are not leaving, because the config names no destination."))
    return found


def paused(session: Session) -> set[str]:
    return set(session.scalars(select(Pause.destination)))


def waits_for_resume() -> ColumnElement[bool]:
    return (Delivery.state == DeliveryState.PENDING) & Delivery.destination.in_(select(Pause.destination))


def is_stopped() -> ColumnElement[bool]:
    lately_stranded = is_stranded() & (Delivery.due_at > now() - REPORTED_FOR)
    return (Delivery.state.in_(UNSETTLED) & (_reason() != "")) | lately_stranded


def _reason() -> ColumnElement[str]:
    """Of a delivery that is not settled. It is empty for one that is simply on its way."""
    pending, uncommitted = Delivery.state == DeliveryState.PENDING, Delivery.state == DeliveryState.UNCOMMITTED
    held = Delivery.state == DeliveryState.HELD
    return case(
        *((held & (Delivery.hold == hold), reason.value) for hold, reason in HOLDS.items()),
        (Delivery.state == DeliveryState.FAILED, Reason.FAILED.value),
        (waits_for_resume(), Reason.PAUSED.value),
        (pending & (Delivery.attempts > 0), Reason.RETRYING.value),
        (pending & (Delivery.due_at < now() - STALLED_AFTER), Reason.STALLED.value),
        (uncommitted & (Delivery.sent_at < now() - UNCONFIRMED_AFTER), Reason.UNCONFIRMED.value),
        else_="",
    )


def _took_something_lately(session: Session, destination: str) -> bool:
    """A long backlog that is draining has not stalled."""
    lately = now() - STALLED_AFTER
    arrived = select(Delivery.id).where(
        Delivery.state.in_((DeliveryState.SENT, DeliveryState.UNCOMMITTED)),
        Delivery.destination == destination,
        # It is never before `sent_at`, and it has an index.
        Delivery.due_at > lately,
        Delivery.sent_at > lately,
    )
    return session.scalar(arrived.limit(1)) is not None


def _stoppage(
    reason: Reason,
    destination: str,
    count: int,
    since: datetime | None = None,
    error: str | None = None,
    due_at: datetime | None = None,
) -> Stoppage:
    objects = {0: "nothing", 1: "1 object"}.get(count, f"{count:,} objects")
    text = _SENTENCES[reason].format(to=destination, objects=objects, error=error or "")
    if next_try := due_at if reason is Reason.RETRYING else None:
        text = f"{text.strip()} The next try is at {next_try.astimezone():%H:%M:%S}."
    return Stoppage(reason.value, text.strip(), destination, count, since, next_try)
