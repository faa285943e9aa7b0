"""A signed report, as a letter for a RIS."""

from datetime import UTC, datetime

from pydicom import Dataset

from dicom_io.identity import UTF_8, Identity
from dicom_io.write.messages.letter import Letter, filing_of
from pipeline.cine.measurement.catalogue import CATALOGUE
from pipeline.cine.result import CineReport, RangeCheck
from pipeline.cine.transcript import passages
from pipeline.report.model import Signature, Status
from pipeline.report.transcript import transcribe

SIGNED_AT = datetime(2026, 3, 4, 10, 30, tzinfo=UTC)
MEASUREMENTS = {"lv_ef_pct": 41.0, "lv_edv_ml_m2": 80.5, "lv_gcs_pct": -14.2, "heart_rate_bpm": 62.0}
# Every delimiter and escape of HL7, markup, and letters from beyond Latin-1.
AWKWARD = 'a|b^c&d~e\\f \\X0D\\ \\.br\\ <i>"5 < 6"</i> 山田 Zoë ≥ 🫀'


def item(**elements):
    dataset = Dataset()
    dataset.update(elements)
    return dataset


def identity(**header):
    usual = {"PatientName": "Doe^Jane^Q^Dr^Jr", "PatientID": "P1", "IssuerOfPatientID": "HOSP", "PatientSex": "F"}
    usual |= {"PatientBirthDate": "19700203", "StudyDate": "20260304", "StudyTime": "081500.25"}
    usual |= {"AccessionNumber": "A1", "StudyInstanceUID": "1.2.3", "SpecificCharacterSet": UTF_8}
    return Identity.of(item(**usual | header))


def report(conclusion="Mildly impaired.", reader="Dr Ann Lee", **fields):
    usual = {"status": Status.OK, "reasons": [], "measurements": MEASUREMENTS, "volumes_complete": True}
    usual |= {"margins": {"lv_ef_pct": (37.0, 45.5)}, "narrative": "The left ventricle measures 80.5 mL/m²."}
    usual |= {"ranges": {"lv_ef_pct": RangeCheck(low=52, high=78, verdict="low")}}
    signature = Signature(reader=reader, account="alee", at=SIGNED_AT, conclusion=conclusion)
    return CineReport(**usual | {"signature": signature} | fields)


def transcript(signed):
    return transcribe(signed, CATALOGUE, passages(signed))


def letter(signed=None, **header):
    signed, patient = signed or report(), identity(**header)
    words = transcript(signed)
    return Letter(
        filing=filing_of(patient, "cine"),
        identity=patient,
        signature=signed.signature,
        transcript=words,
        figures=words.figures,
        headline=list(MEASUREMENTS),
    )
