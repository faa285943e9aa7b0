"""What is published, held and withdrawn, case by case."""

from datetime import date

import pytest

from db.models import Hold
from dicom_io.identity import Identity
from node.jobs.policy import (
    AtDestination,
    Decision,
    Outgoing,
    Situation,
    Stop,
    decide,
    is_another_patient,
    is_respelt,
    obstacle,
    versions_to_withdraw,
)

SAME = {"has_previous": True, "unchanged": True}


@pytest.mark.parametrize(
    ("case", "outcome"),
    [
        ({}, Decision.PUBLISH),
        ({"rejected": True}, Decision.PUBLISH),
        ({"rejected": True, "has_identity": False}, Decision.NOTHING_TO_SEND),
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
    ("arrived", "versions"),
    [
        ([], set()),
        ([(1, True, False)], {1}),
        ([(1, True, True)], set()),
        ([(2, False, False), (1, True, False)], set()),
        ([(1, True, True), (2, True, False)], {2}),
        ([(1, False, False, True), (2, False, False, True), (3, False, False)], {2}),
        ([(1, False, False, True), (2, True, False)], {1, 2}),
        ([(1, False, False, True), (2, False, True, True)], set()),
    ],
)
def test_only_a_version_that_can_mislead_at_a_destination_is_withdrawn_and_only_once(arrived, versions):
    assert versions_to_withdraw([AtDestination(*each) for each in arrived]) == versions


@pytest.mark.parametrize(
    ("mended", "is_moved", "is_reissued"),
    [
        ({"name": "Smith^Anne"}, False, True),
        ({"accession_number": "A2"}, False, True),
        ({"issuer": ""}, False, True),
        ({"sex": "M"}, False, False),
        ({"birth_date": date(1961, 1, 1)}, False, False),
        ({"study_date": date(2020, 1, 2)}, False, False),
        ({"patient_id": "2"}, True, False),
        ({"issuer": "ELSEWHERE"}, True, False),
        ({"name": "Jones^Bob", "birth_date": date(1961, 1, 1)}, True, False),
    ],
    ids=str,
)
def test_what_a_change_of_patient_data_does_to_a_signed_report(mended, is_moved, is_reissued):
    signed = Identity.typed("1.2", "Smith^Ann", "1", "A1", date(2020, 1, 1))
    signed = signed.model_copy(update={"issuer": "HERE", "sex": "F", "birth_date": date(1960, 1, 1)})
    now = signed.model_copy(update=mended)
    assert (is_another_patient(signed, now), is_respelt(signed, now)) == (is_moved, is_reissued)
