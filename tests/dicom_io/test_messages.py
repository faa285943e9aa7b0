"""The bytes for a RIS. tests/interop/test_ris.py gives them to other people's software."""

import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dicom_io.write.messages.fhir import transaction
from dicom_io.write.messages.hl7 import Acknowledgement, Envelope, oru
from dicom_io.write.messages.letter import Dispatch, Letter
from tests.support.letters import identity, item, letter, report

ENVELOPE = Envelope("CINENODE", "MRI^1.2.3^ISO", "RIS", "A|B", "LOCAL")


def segments(dispatch, name):
    """Each as a list in which a field has its number for an index."""
    found = [line.split("|") for line in oru(dispatch, ENVELOPE).decode().split("\r") if line.startswith(name)]
    return [[name, "|", *each[1:]] if name == "MSH" else each for each in found]


def test_the_fields_are_where_results_distribution_puts_them():
    code = item(CodeValue="MRCARD", CodingSchemeDesignator="L", CodeMeaning="MR heart & aorta")
    request = item(PlacerOrderNumberImagingServiceRequest="PL1", RequestedProcedureCodeSequence=[code])
    first = Dispatch(letter(RequestAttributesSequence=[request], FillerOrderNumberImagingServiceRequest="FI1"))
    ((msh,), (pid,), (obr,)) = (segments(first, name) for name in ("MSH", "PID", "OBR"))
    assert msh[3:7] == ["CINENODE", "MRI^1.2.3^ISO", "RIS", "A\\F\\B"]
    assert [msh[9], msh[10], msh[12], msh[18]] == ["ORU^R01^ORU_R01", first.letter.control_id, "2.5.1", "UNICODE UTF-8"]
    assert [pid[3], pid[5], pid[7], pid[8]] == ["P1^^^HOSP^MR", "Doe^Jane^Q^Jr^Dr", "19700203", "F"]
    assert obr[2:8] == ["PL1", "FI1", "MRCARD^MR heart \\T\\ aorta^L", "", "", "20260304081500"]
    assert [obr[18], obr[25], obr[32]] == ["A1", "F", "alee&Dr Ann Lee"]
    assert obr[22] == f"{first.letter.signature.at.astimezone():%Y%m%d%H%M%S%z}"
    study, _, ef, *others = segments(first, "OBX")
    assert study[2:6] == ["ST", "113014^DICOM Study^DCM", "1", "1.2.3"]
    assert ef[2:9] == ["NM", "8811-2^Left ventricular ejection fraction^LN", "1", "41.0", "%^%^UCUM", "52-78", "L"]
    assert [each[5:7] for each in others][:2] == [["80.5", "mL/m2^mL/m2^UCUM"], ["-14.2", "%^%^UCUM"]]


def test_an_amendment_and_a_withdrawal_are_corrections_that_say_which_they_are():
    first = letter()
    for later, opening in ((letter(), "CORRECTED REPORT"), (first.withdrawal("It is wrong."), "REPORT WITHDRAWN")):
        observations = segments(dispatch := Dispatch(later, [first]), "OBX")
        assert {segments(dispatch, "OBR")[0][25], *(each[11] for each in observations)} == {"C"}
        assert observations[1][5].startswith(opening)
    assert [each[2] for each in observations] == ["ST", "TX"]
    assert b"Mildly" not in oru(dispatch, ENVELOPE) + transaction(dispatch)


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ({"IssuerOfPatientID": ""}, "P1^^^LOCAL^MR"),
        ({"PatientID": '""'}, "\\X2222\\^^^HOSP^MR"),
        (
            {"IssuerOfPatientIDQualifiersSequence": [item(UniversalEntityID="1.2.9", UniversalEntityIDType="ISO")]},
            "P1^^^HOSP&1.2.9&ISO^MR",
        ),
    ],
)
def test_the_patients_id_comes_with_its_issuer(header, expected):
    assert segments(Dispatch(letter(**header)), "PID")[0][3] == expected


def test_the_request_of_another_accession_number_is_not_this_reports_order():
    requests = [
        item(AccessionNumber=each, PlacerOrderNumberImagingServiceRequest=f"for {each}") for each in ("A0", "A1")
    ]
    assert identity(RequestAttributesSequence=requests).order.placer_number == "for A1"
    assert identity(RequestAttributesSequence=requests[:1]).order.placer_number == ""


def test_order_numbers_do_not_make_a_stored_result_look_changed():
    assert identity(PlacerOrderNumberImagingServiceRequest="PL1").as_filed == identity().as_filed
    assert "order" not in identity().as_filed


@given(st.text(st.sampled_from('|^~\\&"\r\n\x0b\x1c\0\u2028\x85\ud800 a山'), min_size=1))
def test_no_character_changes_the_shape_of_a_message(text):
    def shape(words):
        written = letter(report("One line.", reader="Ann"))
        written.signature.reader = written.transcript.passages[0].lines[0] = f"{words}."
        written.identity.patient_id = written.identity.issuer = written.identity.accession_number = f"{words}."
        assert json.loads(transaction(Dispatch(written)))["type"] == "transaction"
        return [mark for mark in oru(Dispatch(written), ENVELOPE).decode() if mark in "|^~&" or not mark.isprintable()]

    assert shape(text) == shape("plain")


def test_a_stored_letter_gives_the_same_bytes_in_another_time_zone(monkeypatch):
    def written(dispatch):
        return oru(dispatch, ENVELOPE), transaction(dispatch)

    before = written(Dispatch(first := letter()))
    with monkeypatch.context() as moved:
        moved.setenv("TZ", "Asia/Tokyo")
        time.tzset()
        after = written(Dispatch(Letter.model_validate(first.model_dump(mode="json"))))
    time.tzset()
    assert after == before


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (b"MSH|^~\\&|RIS\rMSA|AA|ID1\r", ("AA", "ID1", "")),
        (b"\nMSH#^~\\&#RIS\r\nMSA#AR#ID1#No order \\T\\ no visit", ("AR", "ID1", "No order & no visit")),
        (
            b"MSH|^~\\&|RIS\rMSA|AE|ID1\rERR||OBR^1^18|204^Unknown key^HL70357|E||||Inconnu \xe9",
            ("AE", "ID1", "OBR 1 18; 204 Unknown key HL70357; Inconnu \ufffd"),
        ),
    ],
)
def test_acknowledgements_as_receivers_write_them(message, expected):
    assert Acknowledgement.read(message) == Acknowledgement(*expected)


@pytest.mark.parametrize("message", [b"", b"MSH", b"MSH|^~\\&|RIS\r", b"HTTP/1.1 400 Bad Request"])
def test_what_is_no_acknowledgement(message):
    assert Acknowledgement.read(message) is None
