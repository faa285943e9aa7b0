"""What is published, held and withdrawn, case by case."""

import pytest

from db.models import Hold
from node.jobs.policy import (
    AtDestination,
    Decision,
    Likeness,
    Outgoing,
    Situation,
    Stop,
    decide,
    obstacle,
    signature_holds,
    version_to_withdraw,
)

SAME = {"has_previous": True, "unchanged": True}


@pytest.mark.parametrize(
    ("case", "outcome"),
    [
        ({}, Decision.PUBLISH),
        ({"rejected": True}, Decision.PUBLISH),
        ({"rejected": True, "has_identity": False}, Decision.NOTHING_TO_SEND),
        (SAME | {"has_successor": True}, Decision.TAKEN_OVER),
        (SAME, Decision.KEEP),
        (SAME | {"looks_unfinished": True, "may_wait": True}, Decision.KEEP),
        (SAME | {"renew": True}, Decision.PUBLISH),
        (SAME | {"needs_replacing": True}, Decision.PUBLISH),
        (SAME | {"has_files": False}, Decision.ALREADY_SENT),
        (SAME | {"has_files": False, "asked_for": True}, Decision.PUBLISH),
        (SAME | {"has_files": False, "was_queued": False}, Decision.PUBLISH),
        ({"looks_unfinished": True, "may_wait": True}, Decision.WAIT),
        ({"looks_unfinished": True}, Decision.PUBLISH),
        ({"has_previous": True, "partly_purged": True}, Decision.PUBLISH),
        ({"has_previous": True, "partly_purged": True, "looks_unfinished": True}, Decision.FAIL_AS_PURGED),
        ({"has_previous": True, "partly_purged": True, "rejected": True}, Decision.FAIL_AS_PURGED),
        ({"has_previous": True, "corrected": True, "rejected": True}, Decision.REFUSE_CORRECTIONS),
    ],
    ids=str,
)
def test_what_a_job_does_with_its_findings(case, outcome):
    assert decide(Situation(**case)) is outcome


@pytest.mark.parametrize(
    ("parcel", "expected"),
    [
        ({}, None),
        ({"current": False, "identity_in_doubt": True}, Stop.REPLACED),
        ({"marked_wrong": True, "signed": True}, Stop.MARKED_WRONG),
        ({"identity_in_doubt": True, "too_old": True, "signed": True}, Hold.CORRECTION),
        ({"comparison_outdated": True, "too_old": True}, Hold.COMPARISON),
        ({"too_old": True}, Hold.OLD_STUDY),
        ({"too_old": True, "signed": True}, None),
        ({"destination_takes_only_signed": True}, Stop.UNSIGNED),
        ({"destination_takes_only_signed": True, "signed": True}, None),
        ({"is_withdrawal": True, "marked_wrong": True, "current": False, "too_old": True}, None),
        ({"is_withdrawal": True, "marked_wrong": True, "identity_in_doubt": True}, Hold.CORRECTION),
        ({"is_withdrawal": True}, Stop.MARK_TAKEN_OFF),
    ],
    ids=str,
)
def test_what_stands_in_an_objects_way(parcel, expected):
    assert obstacle(Outgoing(**parcel)) is expected


@pytest.mark.parametrize(
    ("arrived", "version"),
    [
        ([], None),
        ([(1, True, False)], 1),
        ([(1, True, True)], None),
        ([(2, False, False), (1, True, False)], None),
        ([(1, True, True), (2, True, False)], 2),
    ],
)
def test_only_the_latest_version_at_a_destination_is_withdrawn_and_only_once(arrived, version):
    assert version_to_withdraw([AtDestination(*each) for each in arrived]) == version


@pytest.mark.parametrize(
    ("likeness", "when_asked", "afterwards"),
    [
        ({}, True, True),
        ({"same_patient": False}, False, False),
        ({"same_corrections": False}, False, False),
        ({"same_findings": False}, False, False),
        ({"same_findings": False, "corrected_while_signing": True}, True, False),
        ({"comparison_outdated": True}, True, False),
    ],
    ids=str,
)
def test_a_signature_is_for_what_the_reader_saw(likeness, when_asked, afterwards):
    assert [signature_holds(Likeness(**likeness), asked_now) for asked_now in (True, False)] == [when_asked, afterwards]
