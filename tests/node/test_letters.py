"""What a RIS is sent, through every history of a signed report. The receiver keeps what it is given."""

from contextlib import contextmanager, nullcontext

import numpy as np
import pytest
from sqlalchemy import select, update

from db import accounts, stoppages
from db.models import Delivery, DeliveryState, Role, now
from dicom_io.write.messages.fhir import transaction
from dicom_io.write.messages.hl7 import Envelope, oru
from node.delivery.transport import Receipt
from node.exams import registry
from node.jobs import letters
from node.network import PeerError
from node.reading import actions
from tests.support import studies
from tests.support.still_node import DESTINATION, Crash, StillNode
from tests.support.toy_exam import TOY, toy_exam, toy_study

RIS = {"protocol": "hl7", "name": "RIS", "host": "127.0.0.1", "port": 2575}
TAKEN, NO_ANSWER = Receipt(True), Receipt(False, "No answer.", unanswered=True)
REFUSED = Receipt(False, "Refused.", final=True, words="No order for Jane Doe")


class Mailbox:
    def __init__(self):
        self.offers, self.is_down, self.answer = [], False, lambda: TAKEN

    @contextmanager
    def open(self):
        if self.is_down:
            raise PeerError("It is down.")
        yield lambda dispatch: self.offers.append(dispatch) or self.answer()

    @property
    def seen(self):
        """Of each offer: what it is, and the patient and the order that it is for."""

        def kind(each):
            return "withdrawn" if each.letter.withdraws else "corrected" if each.earlier else "final"

        return [(kind(e), e.letter.identity.patient_id, e.letter.identity.accession_number) for e in self.offers]

    @property
    def kinds(self):
        return [kind for kind, *_ in self.seen]


class Site(StillNode):
    def __init__(self, folder, **header):
        super().__init__(folder, toy_exam(), destinations=[DESTINATION, RIS])
        self.ris = self._couriers[1]._transport = Mailbox()
        self.images = toy_study(**{"PatientID": "P1", "AccessionNumber": "A1"} | header)
        self.take(self.images)

    def deliver(self):
        """As if every pause between tries had passed."""
        with self.database.write() as session:
            session.execute(update(Delivery).values(due_at=now()))
        super().deliver()

    def signs(self, conclusion="Normal.", **changes):
        """Changes are made first, since the toy cannot be changed and signed in one step."""
        if changes:
            self.reissue(self.last_job(), **changes)
            self.settle()
        self.sign(self.last_job(), conclusion=conclusion)
        return self.settle()

    def corrects(self, **header):
        self.images = studies.changed(self.images, **header)
        return self.take(self.images)

    def withdraws(self):
        self.mark(self.last_job())
        self.settle()

    def stopped(self):
        with self.database.read() as session:
            return stoppages.find(session, ["PACS", "RIS"])


@pytest.fixture
def site(tmp_path, monkeypatch, request):
    monkeypatch.setattr(registry, "REGISTERED", [TOY])
    node = Site(tmp_path / "data", **getattr(request, "param", {}))
    yield node
    with node.database.read() as session:
        assert session.scalars(letters.candidates(node.settings)).all() == []
    node.database.engine.dispose()


def test_only_what_is_signed_goes_and_each_state_goes_once(site):
    assert site.ris.offers == []
    with site.database.write() as session:
        accounts.set_full_name(accounts.add_account(session, "reader", Role.READER, ""), "Dr Ann Lee")
    site.signs("First.")
    site.take(studies.repainted(studies.new_series(site.images[:1]), lambda *_: np.full((16, 16), 150)))
    assert site.results()[-1].amends
    site.signs("Second.")
    site.withdraws()
    site.settle()
    assert site.ris.kinds == ["final", "corrected", "withdrawn"]
    first, second, last = (each.transcript.as_text() for each in site.ris.offers)
    assert ("First." in first, "Signed by Dr Ann Lee" in first, "Second." in second) == (True, True, True)
    assert "reader marked this result as wrong." in last
    assert site.ris.offers[0].letter.signature.account == "reader"
    assert site.stopped() == []


@pytest.mark.parametrize("mishap", ["down", "refused"])
@pytest.mark.parametrize(("then", "expected"), [(Site.signs, ["final"]), (Site.withdraws, [])])
def test_a_report_that_never_arrived_is_neither_corrected_nor_withdrawn(site, mishap, then, expected):
    site.ris.is_down, site.ris.answer = mishap == "down", lambda: REFUSED
    site.signs("First.")
    site.ris.is_down = True
    then(site)
    site.ris.__init__()
    site.settle()
    assert site.ris.kinds == expected


def crash():
    raise Crash


@pytest.mark.parametrize("answer", [lambda: NO_ANSWER, crash])
@pytest.mark.parametrize(("then", "expected"), [(Site.signs, "corrected"), (Site.withdraws, "withdrawn")])
def test_a_report_that_may_have_arrived_is_taken_to_be_there(site, answer, then, expected):
    site.ris.answer = answer
    with pytest.raises(Crash) if answer is crash else nullcontext():
        site.signs("First.")
    # A refusal of the repeat, perhaps as a duplicate, says nothing of the first try.
    site.ris.answer = lambda: REFUSED
    site.deliver()
    site.ris.is_down = True
    then(site)
    site.ris.__init__()
    site.settle()
    assert site.ris.kinds == [expected]


def test_every_try_has_the_same_bytes_even_after_a_new_version(site):
    site.signs()
    site.ris.answer = lambda: NO_ANSWER
    site.withdraws()
    site.signs(threshold=50)
    site.ris.answer = lambda: TAKEN
    site.settle()
    _, *tries, last = site.ris.offers
    assert len(tries) > 2
    assert len({(oru(each, Envelope("US")), transaction(each)) for each in tries}) == 1
    assert site.ris.kinds[-2:] == ["withdrawn", "corrected"]
    assert last.letter.control_id != tries[0].letter.control_id


def test_a_mark_while_the_report_is_on_the_wire_withdraws_it(site):
    def mark():
        site.ris.answer = lambda: TAKEN
        site.mark(site.last_job())
        return TAKEN

    site.ris.answer = mark
    site.signs()
    site.settle()
    assert site.ris.kinds == ["final", "withdrawn"]


def test_a_wrong_amendment_that_never_arrived_withdraws_the_report_that_it_replaced(site):
    site.signs()
    site.ris.is_down = True
    site.signs(threshold=50)
    site.withdraws()
    site.ris.is_down = False
    site.settle()
    assert site.ris.kinds == ["final", "withdrawn"]


@pytest.mark.parametrize(("is_down", "expected"), [(False, ["withdrawn", "corrected"]), (True, ["corrected"])])
def test_taking_the_mark_off_puts_the_report_back(site, is_down, expected):
    job = site.signs()
    site.ris.is_down = is_down
    site.withdraws()
    site.unmark(job)
    site.ris.is_down = False
    site.settle()
    assert site.ris.kinds == ["final", *expected]


@pytest.mark.parametrize("is_down", [False, True])
def test_a_moved_study_is_withdrawn_from_the_old_record_before_it_reaches_the_new(site, is_down):
    site.signs()
    site.ris.is_down = is_down
    site.corrects(PatientID="P2")
    site.signs()
    site.ris.is_down = False
    site.settle()
    assert site.ris.seen == [("final", "P1", "A1"), ("withdrawn", "P1", "A1"), ("final", "P2", "A1")]
    first, withdrawal, second = (each.letter.filing for each in site.ris.offers)
    assert first == withdrawal != second


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ({"PatientName": "Respelt^Name"}, [("corrected", "P1", "A1")]),
        ({"IssuerOfPatientID": "HOSP"}, [("corrected", "P1", "A1")]),
        ({"AccessionNumber": "A2"}, [("withdrawn", "P1", "A1"), ("final", "P1", "A2")]),
    ],
)
@pytest.mark.parametrize("site", [{"IssuerOfPatientID": ""}], indirect=True)
def test_mended_patient_data_reissues_the_report_in_its_right_place(site, header, expected):
    site.signs()
    site.corrects(**header)
    assert site.ris.seen[1:] == expected


@pytest.mark.parametrize(
    ("site", "reason"),
    [({"AccessionNumber": ""}, "no accession number"), ({"PatientID": ""}, "no patient ID")],
    indirect=["site"],
)
def test_a_report_that_cannot_be_filed_is_held_even_against_a_resend(site, reason):
    job = site.signs()
    site.act(lambda session, row, who: actions.resend(session, site.settings, row, who), job)
    site.deliver()
    assert site.ris.offers == []
    assert [reason in each.text for each in site.stopped()] == [True]
    site.remove_images()
    if "accession" in reason:
        site.corrects(AccessionNumber="A1")
        assert (site.ris.kinds, site.stopped()) == (["final"], [])


def test_a_refusal_is_shown_in_the_receivers_words_which_stay_out_of_the_log(site, caplog):
    site.ris.answer = lambda: REFUSED
    site.signs()
    for _ in range(5):
        site.deliver()
    assert len(site.ris.offers) == 3
    assert [each.text for each in site.stopped()] == [
        "The node gave up sending 1 object to RIS. Refused. It said: No order for Jane Doe."
    ]
    assert "Refused." in caplog.text
    assert "Jane" not in caplog.text


def test_a_withdrawal_that_is_refused_for_good_does_not_keep_the_right_report_back(site):
    site.signs()
    site.ris.answer = lambda: REFUSED if site.ris.offers[-1].letter.withdraws else TAKEN
    site.corrects(AccessionNumber="A2")
    for _ in range(3):
        site.deliver()
    assert site.ris.kinds == ["final", *["withdrawn"] * 3, "final"]
    with site.database.read() as session:
        assert len(session.scalars(select(Delivery).where(Delivery.state == DeliveryState.FAILED)).all()) == 1
