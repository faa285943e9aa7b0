"""An earlier study of the patient, to look at beside the one that is open."""

from dataclasses import replace
from datetime import date

from sqlalchemy.orm import Session

from db.models import ResultVersion
from db.results import all_earlier, job_of
from node.exams.abilities import Editable
from node.exams.canvas import Canvas, Described
from node.exams.editor import Draft
from node.reading.opened import Opened
from pipeline.report.model import Quoted, Signature, Status

NOT_KEPT = "Its images and contours are no longer on the node."


class EarlierStudy(Described):
    # Its pixels are at /api/read/JOB/pixels.
    job: int
    study_date: date | None
    signature: Signature | None
    needs_review: bool
    numbers: list[Quoted]
    # Nothing can be drawn on it. Its `automatic` are the contours that its numbers come from, whoever drew them.
    canvas: Canvas | None
    note: str = ""


def find_earlier(session: Session, result: ResultVersion, job_id: int | None) -> tuple[int, ResultVersion] | None:
    """With its job. If no job is given, it is of the study that the result is compared with, or else the last."""
    found = [(job, each) for each in all_earlier(session, result) if (job := job_of(session, each.id))]
    if job_id is not None:
        return next(((job, each) for job, each in found if job == job_id), None)
    compared = session.get(ResultVersion, result.compared_with_id or 0)
    same_study = [(job, each) for job, each in found if compared and each.study_id == compared.study_id]
    return next(reversed(same_study or found), None)


def describe_earlier(opened: Opened, job_id: int, result: ResultVersion, later: ResultVersion) -> EarlierStudy:
    exam = opened.exam
    report, canvas = exam.report_type.model_validate(result.document), _canvas(opened)
    return EarlierStudy(
        job=job_id,
        study_date=result.study_date,
        signature=report.signature,
        needs_review=report.status is Status.REVIEW,
        numbers=[
            Quoted(key=key, name=exam.catalogue[key].short, text=exam.catalogue[key].text(value))
            for key, value in exam.followed(report, exam.report_type.model_validate(later.document)).items()
        ],
        canvas=canvas,
        note="" if canvas else NOT_KEPT,
    )


def _canvas(opened: Opened) -> Canvas | None:
    first = opened.exam.first
    if not (isinstance(first, Editable) and opened.exam.can_reopen(opened.folder)):
        return None
    held = tuple(each for each in opened.request.corrections if not each.pending)
    examination = replace(opened, request=replace(opened.request, corrections=held)).as_it_is()
    if (canvas := next(iter(first.editor(examination, Draft(), opened.reader).canvases()), None)) is None:
        return None
    standing = {each.place: each for each in (*canvas.automatic, *canvas.mended)}
    drawn = tuple(each for each in standing.values() if each.paths)
    return canvas.model_copy(update={"automatic": drawn, "mended": (), "guesses": (), "groups": ()})
