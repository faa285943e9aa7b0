"""The report for the clipboard is the one on the screen."""

import pytest

from db.models import Role
from db.terms import NotAllowed
from node.web import reading
from node.web.access import User
from tests.support import studies


def test_a_copy_is_signed_only_while_nothing_differs_and_a_wrong_report_is_not_copied(still):
    def copied(conclusion=None, seen=None, **changes):
        return reading.as_text(User("ann", Role.READER, "", "", still), job.id, changes, conclusion, seen)["text"]

    job = still.take(studies.phantom(PatientName="Doe^Jane", PatientID="P1", AccessionNumber="A1"))
    draft = copied("Typed so far.")
    assert draft.startswith("Doe Jane, ID P1, accession A1, study of ")
    assert ("\nTyped so far.\n" in draft, "\nNOT SIGNED\n" in draft, "circumferential" in draft) == (True, True, True)
    with pytest.raises(NotAllowed, match="not the one that this page showed"):
        copied(seen="another")

    still.sign(job, "ann", "Normal.", left_out=["strain"])
    job = still.settle()
    assert copied() == copied("Normal.")
    assert ("Signed by ann" in copied(), "strain" in copied().lower()) == (True, False)
    for changed in (copied("Abnormal."), copied(left_out=[]), copied(weight_kg=99)):
        assert ("NOT SIGNED" in changed, "Signed by" in changed) == (True, False)

    still.mark(job, "bob")
    with pytest.raises(NotAllowed, match="bob marked this result as wrong"):
        copied()
