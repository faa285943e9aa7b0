"""The two transports for reports, and an independent receiver for each."""

import base64

import pytest

from config.settings import FhirDestination, Hl7Destination
from dicom_io.write.messages.letter import Dispatch
from node.delivery.fhir import FhirTransport
from node.delivery.mllp import MllpTransport
from node.network import PeerError
from pipeline.cine.measurement.catalogue import CATALOGUE
from tests.support.letters import AWKWARD, letter, report
from tests.support.peers import CLIENT, FhirServer, Hl7Receiver, Provider
from tests.support.processes import LOOPBACK

EF, GCS = "Left ventricular ejection fraction", "Global circumferential strain"
SYSTEM, PDF = "urn:oid:1.2.9", b"%PDF-1.7 " + bytes(range(256)) * 2000


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with FhirServer(tmp_path_factory.mktemp("fhir")).running() as running:
        yield running


def fhir(server, **settings):
    return FhirTransport(FhirDestination(protocol="fhir", name="EHR", url=server.url, **settings))


def post(transport, *dispatch):
    with transport.open() as send:
        return send(Dispatch(*dispatch))


def test_an_hl7_receiver_reads_back_every_character(tmp_path):
    written = letter(report(f"{AWKWARD}\n\nLast line."), PatientName="O'Neil^太郎|&~", PatientID="P^1")
    with Hl7Receiver(tmp_path).running() as receiver:
        transport = MllpTransport(Hl7Destination(protocol="hl7", name="RIS", host=LOOPBACK, port=receiver.port))
        transport.probe()
        assert post(transport, written, [], PDF).stored
    (message,) = receiver.messages("A1")
    assert (message.control_id, message.patient_id, message.given_name) == (written.control_id, "P^1", "太郎|&~")
    assert message.lines[:4] == ["CONCLUSION", AWKWARD, "", "Last line."]
    assert base64.b64decode(message.wire.rpartition("^Base64^")[2].partition("|")[0]) == PDF


def test_a_fhir_report_is_made_once_then_amended_and_withdrawn_with_its_numbers(server):
    def held():
        (found,) = server.reports("F1")
        return found, server.observations("F1")

    transport, first = fhir(server), letter(report(AWKWARD, reader=AWKWARD), AccessionNumber="F1")
    transport.probe()
    assert [post(transport, first, [], PDF).stored for _ in range(2)] == [True, True]
    found, numbers = held()
    assert (found["status"], found["conclusion"]) == ("final", AWKWARD)
    assert {each["reference"] for each in found["result"]} == {f"Observation/{e['id']}" for e in numbers.values()}
    assert (numbers[EF]["valueQuantity"]["value"], numbers[EF]["valueQuantity"]["code"]) == (41, "%")
    assert base64.b64decode(found["presentedForm"][1]["data"]) == PDF
    assert (found["subject"]["identifier"]["value"], server.found("Patient")) == ("P1", [])

    second = letter(report("Normal.", measurements={"lv_ef_pct": 55.0}), AccessionNumber="F1")
    assert post(transport, second, [first]).stored
    found, numbers = held()
    assert (found["status"], len(found["result"]), numbers[EF]["status"]) == ("amended", 1, "amended")
    assert (numbers[EF]["valueQuantity"]["value"], numbers[GCS]["status"]) == (55, "entered-in-error")

    assert post(transport, second.withdrawal("It is wrong."), [first, second]).stored
    found, numbers = held()
    assert {each["status"] for each in (found, *numbers.values())} == {"entered-in-error"}
    assert not any("valueQuantity" in each for each in numbers.values())


def test_a_report_with_every_number_is_not_too_long_a_transaction(server):
    whole = letter(report(measurements=dict.fromkeys(CATALOGUE, 1.0)), AccessionNumber="F4")
    whole.headline = [figure.key for figure in whole.figures]
    assert post(fhir(server), whole).stored
    assert len(server.observations("F4")) == 7


def test_the_patient_is_looked_up_and_never_guessed(server):
    def add(patient_id):
        known = {"identifier": [{"system": SYSTEM, "value": patient_id}], "birthDate": "1970-02-03"}
        return server.rest.post("Patient", json={"resourceType": "Patient"} | known).json()["id"]

    transport, own_id, _ = fhir(server, patient_system=SYSTEM, issuer="HOSP"), add("P7"), [add("twin"), add("twin")]
    for header, cause in (
        ({"PatientID": "P8"}, "no patient"),
        ({"PatientID": "P8,P7"}, "no patient"),
        ({"PatientID": "twin"}, "several patients"),
        ({"PatientID": "P7", "PatientBirthDate": "19800101"}, "another date of birth"),
        ({"PatientID": "P7", "IssuerOfPatientID": "ELSEWHERE"}, "another issuer"),
    ):
        receipt = post(transport, letter(AccessionNumber="F2", **header))
        assert (receipt.stored, receipt.unanswered, cause in receipt.message) == (False, False, True)
    assert server.reports("F2") == []
    assert post(transport, sent := letter(AccessionNumber="F2", PatientID="P7")).stored
    assert server.reports("F2")[0]["subject"]["reference"] == f"Patient/{own_id}"
    server.rest.delete(f"Patient/{own_id}")
    assert post(transport, sent.withdrawal("Moved."), [sent]).stored
    assert [each["status"] for each in server.reports("F2")] == ["entered-in-error"]


def test_an_invalid_report_is_refused_in_the_servers_words(server):
    broken = letter(AccessionNumber="F3")
    broken.figures[0].ucum = "two  spaces"
    receipt = post(fhir(server), broken)
    assert (receipt.stored, receipt.final) == (False, True)
    assert "It said: Invalid code" in receipt.in_full


def test_client_credentials_get_a_token_that_the_server_checks(tmp_path):
    provider = Provider(tmp_path, f"http://{LOOPBACK}")
    oauth = CLIENT | {"token_url": f"{provider.url}/token"}
    with provider.running(), FhirServer(tmp_path, f"{provider.url}/token/introspection").running() as guarded:
        assert post(fhir(guarded, oauth=oauth), letter()).stored
        with pytest.raises(PeerError, match="401 invalid_client"):
            fhir(guarded, oauth=oauth | {"client_secret": "stale"}).probe()
        with pytest.raises(PeerError, match="HTTP status 401"):
            fhir(guarded, token="made up").probe()
