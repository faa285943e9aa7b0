"""What to publish, hold or withdraw. These are pure functions of a study's state: they read and write nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from db.models import Hold
from dicom_io.identity import Identity


class Decision(Enum):
    PUBLISH = auto()
    # The current result is this job's too, and whatever of it has not gone now goes.
    KEEP = auto()
    # The same, but its files have been removed since it was sent.
    ALREADY_SENT = auto()
    WAIT = auto()
    NOTHING_TO_SEND = auto()
    FAIL_AS_PURGED = auto()
    REFUSE_CORRECTIONS = auto()


@dataclass(frozen=True)
class Situation:
    """Of a job that has examined its study."""

    # The job.
    asked_for: bool = False
    renew: bool = False
    may_wait: bool = False
    partly_purged: bool = False
    # What it found.
    has_identity: bool = True
    rejected: bool = False
    # Only the exam's further parts measured anything.
    partial: bool = False
    looks_unfinished: bool = False
    corrected: bool = False
    # The latest result.
    has_previous: bool = False
    # It has the same images, headers and corrections.
    unchanged: bool = False
    # It was withdrawn and the mark has come off, or its comparison does not hold any more.
    needs_replacing: bool = False
    has_files: bool = True
    was_queued: bool = True


def decide(case: Situation) -> Decision:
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
    if case.has_previous and case.partly_purged and (case.looks_unfinished or case.rejected or case.partial):
        return Decision.FAIL_AS_PURGED
    return Decision.PUBLISH if case.has_identity else Decision.NOTHING_TO_SEND


def is_another_patient(before: Identity, now: Identity) -> bool:
    """Either a name or a date of birth can be mended, and an issuer can be filled in."""
    other_issuer = bool(before.issuer and now.issuer) and before.issuer != now.issuer
    other_person = before.name != now.name and before.birth_date != now.birth_date
    return before.patient_id != now.patient_id or other_issuer or other_person


def is_respelt(before: Identity, now: Identity) -> bool:
    """Whether a report that was signed under the first says the same of the second, as after a mended name."""
    same = all(getattr(before, key) == getattr(now, key) for key in ("birth_date", "sex", "study_date"))
    return same and not is_another_patient(before, now)


@dataclass(frozen=True)
class Outgoing:
    """Of one object that is about to be queued or sent."""

    is_withdrawal: bool = False
    current: bool = True
    marked_wrong: bool = False
    moved: bool = False
    identity_in_doubt: bool = False
    comparison_outdated: bool = False
    too_old: bool = False
    # The PACS may have an earlier result that a restored database does not know.
    may_be_second: bool = False
    signed: bool = False
    destination_takes_only_signed: bool = False
    # A RIS files a report by these.
    lacks_accession: bool = False
    lacks_patient_id: bool = False


class Stop(Enum):
    REPLACED = "A newer result has replaced this one."
    MARKED_WRONG = "This result is marked as wrong."
    UNSIGNED = "This destination takes only signed results."
    MARK_TAKEN_OFF = "The mark was taken off before the withdrawal went."
    NOT_NEEDED = "The receiver has no report that needs this withdrawal."


def obstacle(parcel: Outgoing) -> Stop | Hold | None:
    """Why it must never go, or not yet. None lets it go."""
    if parcel.is_withdrawal:
        if not (parcel.marked_wrong or parcel.moved):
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
    if parcel.lacks_accession:
        return Hold.NO_ACCESSION
    if parcel.lacks_patient_id:
        return Hold.NO_PATIENT_ID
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
    moved: bool = False


def versions_to_withdraw(arrived: Sequence[AtDestination]) -> set[int]:
    """A viewer takes the highest version for the true one, so of a study's own only that one can mislead.

    What was filed under another patient is replaced by nothing there, so the last of those is withdrawn too.
    """
    in_order = sorted(arrived, key=lambda each: each.version)
    due = [*(each for each in in_order[-1:] if each.marked_wrong), *[each for each in in_order if each.moved][-1:]]
    return {each.version for each in due if not each.withdrawal_queued}
