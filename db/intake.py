"""Records received images. That runs for every image, so it uses prepared statements and no ORM objects."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select, update
from sqlalchemy.orm import Session

from db.models import (
    COLLECTING,
    LETTER,
    UNSENT,
    Artifact,
    Delivery,
    DeliveryState,
    Event,
    Hold,
    Instance,
    Job,
    JobState,
    Pull,
    PullState,
    ResultVersion,
    Study,
    now,
)
from db.search_text import searchable


@dataclass(frozen=True)
class StudyFacts:
    patient_name: str
    patient_id: str
    accession_number: str
    study_date: date | None
    scanner: str

    def columns(self) -> dict[str, Any]:
        return vars(self) | {"search_text": searchable(self.patient_name, self.patient_id, self.accession_number)}


@dataclass(frozen=True)
class Arrival:
    study_uid: str
    sop_uid: str
    sop_class: str
    # Those that take its class.
    exams: tuple[str, ...]
    content_digest: str
    patient_digest: str
    calling_ae: str
    facts: StudyFacts


class StudyFull(Exception):
    pass


_STUDY = select(Study.id, Study.images, Study.superseded, Study.patient_digest, Study.revision, Study.arrivals).where(
    Study.uid == bindparam("uid")
)
_INSTANCE = select(Instance.id, Instance.content_digest, Instance.patient_digest, Instance.kept).where(
    Instance.study_id == bindparam("study"), Instance.sop_uid == bindparam("uid")
)
_LAST_JOB = (
    select(Job.id, Job.state, Job.backfill, Job.send)
    .where(Job.study_id == bindparam("study"), Job.exam == bindparam("analysis"), Job.signing_id.is_(None))
    .order_by(Job.id.desc())
    .limit(1)
)
_ANY_KNOWN = select(Instance.id).where(
    Instance.study_id == bindparam("study"), Instance.sop_uid.in_(bindparam("uids", expanding=True))
)
_PULL = select(Pull.send).where(Pull.study_uid == bindparam("uid"), Pull.state == PullState.RETRIEVING)
_ADD_INSTANCE = insert(Instance)
_SET_STUDY = update(Study).where(Study.id == bindparam("row"))
_SET_JOB = update(Job).where(Job.id == bindparam("row"))


def record(connection: Connection, arrival: Arrival, quiet_until: datetime, max_images: int) -> list[int]:
    """The ids of the jobs that are collecting this study. There are none if the image is nothing new."""
    study = connection.execute(_STUDY, {"uid": arrival.study_uid}).first()
    if study is None:
        columns = {"uid": arrival.study_uid, "calling_ae": arrival.calling_ae, "last_image_at": now()}
        connection.execute(
            insert(Study), columns | arrival.facts.columns() | {"patient_digest": arrival.patient_digest}
        )
        study = connection.execute(_STUDY, {"uid": arrival.study_uid}).one()
    if not study.arrivals:
        # A study that was recovered from its result alone has had no sender yet.
        connection.execute(_SET_STUDY, {"row": study.id, "calling_ae": arrival.calling_ae})
    known = connection.execute(_INSTANCE, {"study": study.id, "uid": arrival.sop_uid}).first()
    instance = _instance(arrival, study.arrivals + 1)
    if known is None:
        if study.images >= max_images:
            raise StudyFull
        connection.execute(_ADD_INSTANCE, instance | {"study_id": study.id, "sop_uid": arrival.sop_uid})
    else:
        connection.execute(update(Instance).where(Instance.id == known.id), instance)
    changes = {"row": study.id, "images": study.images + (known is None), "last_image_at": now(), "images_kept": True}
    changes["arrivals"] = study.arrivals + 1
    corrected = known is not None and known.patient_digest != arrival.patient_digest
    if known and corrected:
        superseded = sorted({*study.superseded, known.patient_digest} - {arrival.patient_digest})
        changes |= arrival.facts.columns() | {"superseded": superseded}
    exams = list(arrival.exams)
    # Under new SOP UIDs, a correction looks like any image with other patient data. Only a job can tell.
    if in_doubt := corrected or arrival.patient_digest != study.patient_digest:
        changes |= {"patient_digest": arrival.patient_digest, "revision": study.revision + 1}
        hold_unsent(connection, study.id)
        exams += connection.scalars(select(ResultVersion.exam).where(ResultVersion.study_id == study.id))
    connection.execute(_SET_STUDY, changes)
    is_news = in_doubt or known is None or known.content_digest != arrival.content_digest
    jobs = (_collecting_job(connection, arrival, study.id, name, is_news, quiet_until) for name in dict.fromkeys(exams))
    return [job_id for job_id in jobs if job_id]


def room_for_burst(connection: Connection, study_uid: str, max_images: int) -> int:
    """How many more of a study's images may be acknowledged before their rows are written."""
    study = connection.execute(_STUDY, {"uid": study_uid}).one()
    # A correction leaves files that must not get rows, and back-fill is known only while its retrieval lasts.
    if study.revision or study.superseded or connection.execute(_PULL, {"uid": study_uid}).first():
        return 0
    return int(max_images - study.images)


def record_burst(connection: Connection, burst: Sequence[Arrival], quiet_until: datetime) -> None:
    """As `record` would one by one, for images of one study and class that have its patient data, and have room."""
    study = connection.execute(_STUDY, {"uid": burst[0].study_uid}).one()
    uids = [arrival.sop_uid for arrival in burst]
    if connection.execute(_ANY_KNOWN, {"study": study.id, "uids": uids}).first() or len(set(uids)) < len(uids):
        plain: Sequence[Arrival] = ()
    else:
        # The last one brings the study and its jobs up to date.
        plain = burst[:-1]
    if plain:
        rows = [
            _instance(arrival, number) | {"study_id": study.id, "sop_uid": arrival.sop_uid}
            for number, arrival in enumerate(plain, start=study.arrivals + 1)
        ]
        connection.execute(_ADD_INSTANCE, rows)
        counts = {"images": study.images + len(plain), "arrivals": study.arrivals + len(plain)}
        connection.execute(_SET_STUDY, counts | {"row": study.id})
    for arrival in burst[len(plain) :]:
        record(connection, arrival, quiet_until, study.images + len(burst))


def _instance(arrival: Arrival, number: int) -> dict[str, Any]:
    digests = {"content_digest": arrival.content_digest, "patient_digest": arrival.patient_digest}
    return digests | {"kept": True, "sop_class": arrival.sop_class, "arrival": number}


def _collecting_job(
    connection: Connection, arrival: Arrival, study_id: int, exam: str, is_news: bool, quiet_until: datetime
) -> int | None:
    last = connection.execute(_LAST_JOB, {"study": study_id, "analysis": exam}).first()
    receiving = {"state": JobState.RECEIVING, "reason": "Images are arriving.", "due_at": quiet_until, "forced": False}
    if last and last.state in COLLECTING and not last.backfill:
        connection.execute(_SET_JOB, receiving | {"row": last.id})
        return int(last.id)
    pull = connection.execute(_PULL, {"uid": arrival.study_uid}).first()
    origin = {"backfill": pull is not None, "send": pull is None or pull.send}
    if last and last.state in COLLECTING:
        connection.execute(_SET_JOB, receiving | origin | {"row": last.id})
        return int(last.id)
    # Sending a study again is how people retry it, and how they ask for a result that back-fill kept to itself.
    if last and not is_news and last.state in (JobState.RUNNING, JobState.DONE) and (last.send or not origin["send"]):
        return None
    opened = insert(Job).returning(Job.id)
    job_id: int = connection.execute(opened, receiving | origin | {"study_id": study_id, "pipeline": exam}).scalar_one()
    connection.execute(insert(Event), {"job_id": job_id, "text": f"First image received from {arrival.calling_ae}."})
    return job_id


def forget_replaced(session: Session, study: Study, sop_uids: Collection[str], superseded: Collection[str]) -> None:
    """Images that have come again under new UIDs must not come back into play if their copies change later."""
    own = session.scalars(select(Instance).where(Instance.study_id == study.id))
    for instance in [each for each in own if each.sop_uid in sop_uids]:
        session.delete(instance)
        study.images -= 1
    study.superseded = sorted(superseded)


def hold_unsent(connection: Connection, study_id: int, exam: str | None = None) -> None:
    artifacts = select(Artifact.id).join(ResultVersion).where(ResultVersion.study_id == study_id)
    # A RIS gets a withdrawal under the patient data of the report that it withdraws.
    artifacts = artifacts.where((Artifact.kind != LETTER) | ~Artifact.withdrawal)
    if exam:
        artifacts = artifacts.where(ResultVersion.exam == exam)
    unsent = update(Delivery).where(Delivery.artifact_id.in_(artifacts), Delivery.state.in_(UNSENT))
    connection.execute(unsent.values(state=DeliveryState.HELD, hold=Hold.CORRECTION))
