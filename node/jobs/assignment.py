"""What a worker is given for a job: the study's files, its corrections, and its result so far."""

from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from db import corrections
from db.models import Instance, Job, RejectedImage, ResultVersion, Study
from db.results import latest_result
from dicom_io.identity import Identity
from node.exams.correction import Correction
from node.exams.exam import Basis, Exam, Examined
from node.exams.part import Previous, Request
from node.storage import DataFolder
from pipeline.imaging.annotation import Annotation


@dataclass(frozen=True)
class Assignment:
    request: Request
    # In the order of their arrival, and of every class, so that each exam sees whose study it is.
    files: tuple[Path, ...] = ()
    superseded: frozenset[str] = frozenset()
    revision: int = 0
    # Any image moves this, even one that replaces a file of the same name.
    arrivals: int = 0
    # The stored result stands in for the images.
    from_result: bool = True


def corrections_of(session: Session, study_id: int, exam: str) -> tuple[Correction, ...]:
    rows = corrections.of_study(session, study_id, exam)
    held = corrections.first_results(session, study_id, exam) if rows else {}
    return tuple(
        Correction(
            row.part,
            row.digest,
            row.author,
            row.changes,
            tuple(map(Annotation.model_validate, row.annotations)),
            row.seg,
            row.id,
            held[row.id].digest if row.id in held else None,
        )
        for row in rows
    )


def corrections_in(session: Session, result: ResultVersion) -> tuple[Correction, ...]:
    """Those that it holds, and those that the next version will."""
    made = corrections_of(session, result.study_id, result.exam)
    ids = {*result.applied, *(each.id for each in corrections.pending(session, result))} if made else ()
    return tuple(each for each in made if each.id in ids)


def store_correction(session: Session, seen: ResultVersion, made: Correction, signing_id: int | None = None) -> int:
    row = corrections.add(
        session,
        seen,
        part=made.part,
        digest=made.digest,
        author=made.author,
        changes=made.changes,
        annotations=[each.model_dump(mode="json", exclude_none=True) for each in made.annotations],
        seg=made.seg,
        signing_id=signing_id,
    )
    return row.id


def previous_of(result: ResultVersion, data: DataFolder) -> Previous:
    folder = data.results / result.folder if result.folder else None
    return Previous(folder if folder and folder.exists() else None, result.digest, tuple(result.applied))


def files_of(session: Session, study: Study, data: DataFolder) -> tuple[tuple[Path, ...], bool]:
    """Those that are kept, and whether any others have been removed."""
    instances = select(Instance.sop_uid, Instance.kept).where(Instance.study_id == study.id)
    rejected = select(RejectedImage.sop_uid).where(RejectedImage.study_id == study.id)
    rows = session.execute(instances.where(Instance.sop_uid.not_in(rejected)).order_by(Instance.arrival)).all()
    files = tuple(data.image(study.uid, row.sop_uid) for row in rows if row.kept)
    return files, len(files) < len(rows)


def assignment_for(session: Session, job: Job, data: DataFolder) -> Assignment:
    study, result = job.study, latest_result(session, job.study_id, job.exam)
    files, partly_purged = files_of(session, study, data)
    previous = previous_of(result, data) if result else None
    # Where the patient data is in doubt, or new contours are wanted, any images that there are must be read.
    must_read = bool(files and result and (result.identity_in_doubt or job.renew))
    from_result = bool(previous and previous.folder and job.forced and partly_purged and not must_read)
    request = Request(corrections_of(session, study.id, job.exam), previous, job.renew, partly_purged)
    superseded = frozenset(study.superseded)
    return Assignment(request, files, superseded, study.revision, study.arrivals, from_result)


def as_stored(exam: Exam, result: ResultVersion) -> Examined:
    report, basis = (
        exam.report_type.model_validate(result.document),
        Basis(result.digest, result.contours, result.facts),
    )
    return Examined(
        report, Identity.model_validate(result.identity), basis, True, tuple(result.applied), result.changes
    )


def identity_of(result: ResultVersion) -> Identity:
    if result.identity:
        return Identity.model_validate(result.identity)
    # Its files had gone before identities were kept in the database.
    return Identity.typed(
        result.study.uid, result.patient_name, result.patient_id, result.accession_number, result.study_date
    )
