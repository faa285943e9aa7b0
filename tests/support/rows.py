"""Database rows, for tests that need no analysis."""

from db import intake
from db.models import Artifact, Delivery, DeliveryState, Job, JobState, ResultVersion, Study, now


def arrival(study, image, version=0):
    facts = intake.StudyFacts("Test^Patient", "1", "A1", None, "Scanner")
    return intake.Arrival(study, str(image), "1", ("cine",), str(version), "patient", "SCANNER", facts)


def add_result(session, uid, state=JobState.DONE, delivery="sent", at=None):
    at, facts = at or now(), arrival(uid, 0).facts
    study = Study(uid=uid, calling_ae="SCANNER", last_image_at=at, **facts.columns())
    identity = {"patient_name": "", "patient_id": "", "accession_number": ""}
    result = ResultVersion(
        study=study,
        exam="cine",
        version=1,
        facts="",
        status="ok",
        document={},
        folder=uid,
        created_at=at,
        **identity,
    )
    job = Job(study=study, result=result, exam="cine", state=state, reason="Test.", due_at=at)
    session.add(job)
    for kind in ("images", "sr"):
        artifact = Artifact(
            result=result, kind=kind, variant="", name=kind, sop_uid=uid + kind, sop_class="1", series_uid="1"
        )
        session.add(Delivery(artifact=artifact, destination="PACS", state=DeliveryState(delivery)))
        session.flush()
    return job
