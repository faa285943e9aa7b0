"""FHIR R4: a DiagnosticReport and its Observations, in one transaction that is safe to repeat."""

import base64
import json
import uuid
from typing import Any
from urllib.parse import urlencode

from dicom_io.write.messages.letter import NAMESPACE, Dispatch, Letter
from pipeline.catalogue import PRIVATE_SCHEME
from pipeline.report.transcript import Figure, printable

Json = dict[str, Any]

UCUM, LOINC = "http://unitsofmeasure.org", "http://loinc.org"
# Of the identifiers that we give to reports and observations.
OUR_IDENTIFIERS = f"urn:oid:2.25.{NAMESPACE.int}.1"
TERMINOLOGY = "http://terminology.hl7.org/CodeSystem"
SYSTEMS = {
    "LN": LOINC,
    "SCT": "http://snomed.info/sct",
    "DCM": "http://dicom.nema.org/resources/ontology/DCM",
    PRIVATE_SCHEME: f"urn:oid:2.25.{NAMESPACE.int}.2",
}
FLAGS = {"low": "L", "normal": "N", "high": "H"}
WITHDRAWN = "entered-in-error"
# Medplum refuses a transaction of conditional updates that has over eight entries. The other numbers are in the text.
MAX_OBSERVATIONS = 7


def transaction(dispatch: Dispatch, patient: str | None = None) -> bytes:
    """`patient` is the server's own reference to them. No Patient is ever written."""
    letter = dispatch.letter
    status = WITHDRAWN if letter.withdraws else "amended" if dispatch.earlier else "final"
    common = _common(letter, patient)
    # A number that an earlier report gave, and this one does not, must not live on in the record.
    dropped = {figure.key: figure for earlier in dispatch.earlier for figure in _observed(earlier)}
    observations = {key: _observation(figure, WITHDRAWN) for key, figure in dropped.items()}
    observations |= {figure.key: _observation(figure, status) | _value(figure) for figure in _observed(letter)}
    entries = [_entry(_part_of(letter, key), observation | common) for key, observation in observations.items()]
    entries.append(_entry(uuid.UUID(letter.filing), _report(dispatch, status) | common))
    return json.dumps(_pruned({"resourceType": "Bundle", "type": "transaction", "entry": entries})).encode()


def _observed(letter: Letter) -> list[Figure]:
    return [figure for figure in letter.figures if figure.key in letter.headline[:MAX_OBSERVATIONS]]


def _common(letter: Letter, patient: str | None) -> Json:
    identity, oid = letter.identity, letter.identity.order.issuer_oid
    known_as = _identifier("MR", identity.patient_id)
    known_as |= {"system": oid and f"urn:oid:{oid}", "assigner": {"display": identity.issuer}}
    order = identity.order
    numbers = {"ACSN": identity.accession_number, "PLAC": order.placer_number, "FILL": order.filler_number}
    return {
        "subject": {"reference": patient, "type": "Patient", "identifier": known_as},
        "basedOn": [
            {"type": "ServiceRequest", "identifier": _identifier(kind, number)}
            for kind, number in numbers.items()
            if number
        ],
        # The images give their time no zone, and FHIR takes no time without one.
        "effectiveDateTime": identity.study_date and identity.study_date.isoformat(),
        "issued": letter.issued_at.isoformat(),
    }


def _report(dispatch: Dispatch, status: str) -> Json:
    letter, transcript = dispatch.letter, dispatch.transcript
    forms = {"text/plain; charset=utf-8": transcript.as_text().encode(), "application/pdf": dispatch.pdf}
    study = {"system": "urn:dicom:uid", "value": f"urn:oid:{letter.identity.study_uid}"}
    procedure = letter.identity.order.procedure
    return {
        "resourceType": "DiagnosticReport",
        "text": {
            "status": "additional",
            "div": f'<div xmlns="http://www.w3.org/1999/xhtml">{transcript.as_html()}</div>',
        },
        "identifier": [_identifier("ACSN", letter.identity.accession_number)],
        "status": status,
        "category": [_concept(f"{TERMINOLOGY}/v2-0074", "RAD")],
        "code": _concept(LOINC, "18748-4") | {"text": (procedure and procedure.meaning) or "Diagnostic imaging report"},
        "resultsInterpreter": [{"display": letter.signature.reader}],
        "imagingStudy": [{"type": "ImagingStudy", "identifier": study}],
        "result": [{"reference": _part_of(letter, figure.key).urn} for figure in _observed(letter)],
        "conclusion": transcript.as_text() if letter.withdraws else letter.signature.conclusion,
        "presentedForm": [
            {"contentType": kind, "data": base64.b64encode(content).decode()}
            for kind, content in forms.items()
            if content
        ],
    }


def _observation(figure: Figure, status: str) -> Json:
    return {
        "resourceType": "Observation",
        "status": status,
        "category": [_concept(f"{TERMINOLOGY}/observation-category", "imaging")],
        "code": _concept(SYSTEMS[figure.code.scheme], figure.code.value) | {"text": figure.name},
    }


def _value(figure: Figure) -> Json:
    def quantity(value: float) -> Json:
        return {"value": value, "unit": figure.ucum, "system": UCUM, "code": figure.ucum}

    flag = figure.flag and _concept(f"{TERMINOLOGY}/v3-ObservationInterpretation", FLAGS[figure.flag])
    return {
        # A FHIR decimal's digits are its precision, so a whole number gains none.
        "valueQuantity": quantity(json.loads(figure.number)),
        "interpretation": [flag],
        "referenceRange": [dict(zip(("low", "high"), map(quantity, figure.normal or ()), strict=False))],
    }


def _entry(name: uuid.UUID, resource: Json) -> Json:
    """A conditional update makes the resource the first time, and replaces it after that."""
    # Not as a URN: a server replaces whatever equals an entry's fullUrl, and would never find the resource again.
    identifiers = [{"system": OUR_IDENTIFIERS, "value": str(name)}, *resource.get("identifier", [])]
    address = f"{resource['resourceType']}?{urlencode({'identifier': f'{OUR_IDENTIFIERS}|{name}'}, safe=':')}"
    return {
        "fullUrl": name.urn,
        "resource": resource | {"identifier": identifiers},
        "request": {"method": "PUT", "url": address},
    }


def _part_of(letter: Letter, key: str) -> uuid.UUID:
    return uuid.uuid5(uuid.UUID(letter.filing), key)


def _identifier(kind: str, value: str) -> Json:
    return {"type": _concept(f"{TERMINOLOGY}/v2-0203", kind), "value": value}


def _concept(system: str, code: str) -> Json:
    return {"coding": [{"system": system, "code": code}]}


def _pruned(value: Any) -> Any:
    """FHIR's JSON has no null, nothing empty, and no control character but the end of a line."""
    empty: tuple[object, ...] = (None, "", [], {})
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := _pruned(item)) not in empty}
    if isinstance(value, list):
        return [kept for item in value if (kept := _pruned(item)) not in empty]
    if isinstance(value, str) and not value.isprintable():
        value = "\n".join(map(printable, value.split("\n")))
    return value.strip() if isinstance(value, str) else value
