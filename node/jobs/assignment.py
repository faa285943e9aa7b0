"""What a worker is given for a job: the study's files, its corrections, and its result so far."""

from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from db import corrections
from db.models import Instance, Job, ResultVersion
from db.results import current_result
from node.exams.edit import Edit
from node.exams.interface import Previous, Request
from node.storage import DataFolder


@dataclass(frozen=True)
class Assignment:
    request: Request
    # In the order of their arrival, and of every class, so that each analysis sees whose study it is.
    files: tuple[Path, ...]
    superseded: frozenset[str]
    revision: int
    partly_purged: bool
    # The stored result stands in for the images: because they have been removed, or to be signed exactly as it is.
    from_result: bool
    as_it_is: bool


def edits_of(session: Session, study_id: int, analysis: str) -> tuple[Edit, ...]:
    first_results = corrections.first_results(session, study_id, analysis)
    return tuple(
        Edit(
            row.id,
            row.author,
            # A correction that chose another stack belongs to that stack from then on.
            first_results[row.id].images if row.id in first_results else row.images,
            row.changes,
            row.labels,
            pending=row.id not in first_results,
        )
        for row in corrections.of_study(session, study_id, analysis)
    )


def has_pending(edits: tuple[Edit, ...], result: ResultVersion) -> bool:
    return any(edit.pending and edit.images == result.images for edit in edits)


def assignment_for(session: Session, job: Job, data: DataFolder, folder: Path) -> Assignment:
    study = job.study
    instances = select(Instance.sop_uid, Instance.kept).where(Instance.study_id == study.id)
    rows = session.execute(instances.order_by(Instance.arrival)).all()
    files = tuple(data.image(study.uid, row.sop_uid) for row in rows if row.kept)
    previous = None
    if result := current_result(session, study.id, job.analysis):
        kept = data.results / result.folder if result.folder else None
        previous = Previous(kept if kept and kept.exists() else None, result.images)
    partly_purged = len(files) < len(rows)
    edits = edits_of(session, study.id, job.analysis)
    from_result = as_it_is = False
    # Where the patient data is in doubt, or new contours are wanted, any images that there are must be read.
    if (
        result
        and previous
        and previous.folder
        and job.forced
        and not (files and (result.identity_in_doubt or job.renew))
    ):
        is_signing = corrections.signing_of(session, result) is not None and not job.renew
        as_it_is = is_signing and not has_pending(edits, result) and study.arrivals == result.arrivals
        from_result = as_it_is or partly_purged
    request = Request(folder, edits, previous, job.renew)
    return Assignment(request, files, frozenset(study.superseded), study.revision, partly_purged, from_result, as_it_is)
