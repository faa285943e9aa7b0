"""What to publish, hold or withdraw. These are pure functions of a study's state: they read and write nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from db.models import Hold


class Decision(Enum):
    PUBLISH = auto()
    # The current result is this job's too, and whatever of it has not gone now goes.
    KEEP = auto()
    # The same, but its files have been removed since it was sent.
    ALREADY_SENT = auto()
    WAIT = auto()
    TAKEN_OVER = auto()
    NOTHING_TO_SEND = auto()
    FAIL_AS_PURGED = auto()
    REFUSE_CORRECTIONS = auto()


@dataclass(frozen=True)
class Situation:
    """Of a job that has examined its study."""

    # The job.
    has_successor: bool = False
    asked_for: bool = False
    renew: bool = False
    may_wait: bool = False
    partly_purged: bool = False
    # What it found.
    has_identity: bool = True
    rejected: bool = False
    looks_unfinished: bool = False
    corrected: bool = False
    # The current result.
    has_previous: bool = False
    # It has the same images, headers and corrections.
    unchanged: bool = False
    # It is to be signed, or was withdrawn and the mark has come off, or its comparison does not hold any more.
    needs_replacing: bool = False
    has_files: bool = True
    was_queued: bool = True


def decide(case: Situation) -> Decision:
    if case.has_successor:
        return Decision.TAKEN_OVER
    if case.unchanged and not (case.renew or case.needs_replacing):
        if case.has_files:
            return Decision.KEEP
        if case.was_queued and not case.asked_for:
            return Decision.ALREADY_SENT
    if case.looks_unfinished and case.may_wait:
        return Decision.WAIT
    if case.corrected and case.rejected:
        return Decision.REFUSE_CORRECTIONS
    # What is left of a study might pass for a whole one, and replace a good result.
    if case.has_previous and case.partly_purged and (case.looks_unfinished or case.rejected):
        return Decision.FAIL_AS_PURGED
    return Decision.PUBLISH if case.has_identity else Decision.NOTHING_TO_SEND


@dataclass(frozen=True)
class Likeness:
    """How a new version compares with the one that a reader was looking at."""

    same_patient: bool = True
    # It has exactly the corrections that the reader knew of.
    same_corrections: bool = True
    # The reader made some of those while signing, and saw what they come to.
    corrected_while_signing: bool = False
    same_findings: bool = True
    comparison_outdated: bool = False


def signature_holds(likeness: Likeness, asked_now: bool) -> bool:
    """A signature is for what the reader saw. It outlasts a respelt name, and nothing that changes the report."""
    if not (likeness.same_patient and likeness.same_corrections):
        return False
    if asked_now:
        return likeness.corrected_while_signing or likeness.same_findings
    return likeness.same_findings and not likeness.comparison_outdated


@dataclass(frozen=True)
class Outgoing:
    """Of one object that is about to be queued or sent."""

    is_withdrawal: bool = False
    current: bool = True
    marked_wrong: bool = False
    identity_in_doubt: bool = False
    comparison_outdated: bool = False
    too_old: bool = False
    # The PACS may have an earlier result that a restored database does not know.
    may_be_second: bool = False
    signed: bool = False
    destination_takes_only_signed: bool = False


class Stop(Enum):
    REPLACED = "A newer result has replaced this one."
    MARKED_WRONG = "This result is marked as wrong."
    UNSIGNED = "This destination takes only signed results."
    MARK_TAKEN_OFF = "The mark was taken off before the withdrawal went."


def obstacle(parcel: Outgoing) -> Stop | Hold | None:
    """Why it must never go, or not yet. None lets it go."""
    if parcel.is_withdrawal:
        if not parcel.marked_wrong:
            return Stop.MARK_TAKEN_OFF
        return Hold.CORRECTION if parcel.identity_in_doubt else None
    if not parcel.current:
        return Stop.REPLACED
    if parcel.marked_wrong:
        return Stop.MARKED_WRONG
    if parcel.destination_takes_only_signed and not parcel.signed:
        return Stop.UNSIGNED
    if parcel.identity_in_doubt:
        return Hold.CORRECTION
    if parcel.comparison_outdated:
        return Hold.COMPARISON
    if parcel.may_be_second and not parcel.signed:
        return Hold.RESTORED
    # The hold keeps unread findings out of old studies, and a signed result has been read.
    return Hold.OLD_STUDY if parcel.too_old and not parcel.signed else None


@dataclass(frozen=True)
class AtDestination:
    """Of a version of which something has reached one destination."""

    version: int
    marked_wrong: bool
    withdrawal_queued: bool


def version_to_withdraw(arrived: Sequence[AtDestination]) -> int | None:
    """A viewer takes the highest version for the true one, so only that one can mislead."""
    last = max(arrived, key=lambda each: each.version, default=None)
    return last.version if last and last.marked_wrong and not last.withdrawal_queued else None
