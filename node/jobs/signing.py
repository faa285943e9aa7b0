"""Puts a reader's signature on the version that is about to be published, if it is what they signed."""

from sqlalchemy.orm import Session

from db import corrections
from db.models import ResultVersion
from node.exams.interface import Examination
from node.jobs.policy import Likeness, signature_holds
from pipeline.report.model import Report, Signature

# A name can be respelt, and an accession number mended, without making it another patient's report.
PATIENT = {"patient_id", "issuer", "birth_date", "sex", "study_date"}


def is_asked_for(session: Session, examined: Examination, previous: ResultVersion) -> bool:
    return corrections.signing_of(session, previous) is not None and _holds(session, examined, previous)


def with_signature(session: Session, examined: Examination, previous: ResultVersion | None) -> Report:
    result = examined.result
    if previous is None or (signature := _signature(session, previous)) is None:
        return result
    if _holds(session, examined, previous):
        return result.signed(signature)
    note = f"{signature.reader} signed what version {previous.version} showed. This version differs, and is not signed."
    return result.model_copy(update={"notes": [*result.notes, note]})


def _signature(session: Session, previous: ResultVersion) -> Signature | None:
    if signing := corrections.signing_of(session, previous):
        return Signature(reader=signing.author, at=signing.at, conclusion=signing.conclusion)
    return Signature.model_validate(previous.document["signature"]) if previous.signed_by else None


def _holds(session: Session, examined: Examination, previous: ResultVersion) -> bool:
    signing = corrections.signing_of(session, previous)
    known = signing.applied if signing else previous.applied
    patient = examined.identity.model_dump(mode="json", include=PATIENT) if examined.identity else None
    likeness = Likeness(
        same_patient=patient == {key: previous.identity.get(key) for key in PATIENT},
        same_corrections=list(examined.applied) == known,
        # The reader saw the views of a stack that they chose, but no view that has come to the same stack since.
        corrected_while_signing=known != previous.applied and (examined.same_views or not examined.same_images),
        same_findings=examined.same_images
        and examined.same_views
        and examined.basis.contours == previous.contours
        and examined.result.measurements == previous.document["measurements"],
        comparison_outdated=previous.outdated is not None,
    )
    return signature_holds(likeness, asked_now=signing is not None)
