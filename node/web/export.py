"""The dashboard's CSV, and its data dictionary."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from fastapi.responses import StreamingResponse
from sqlalchemy import select
from sqlalchemy.orm import selectinload

from db import overview
from db.models import Job, ResultVersion
from db.signed_cases import automatic_version
from dicom_io.identity import Identity
from node.exams.exam import Exam
from node.exams.table import STUDY, Table
from node.web.access import User
from pipeline.formats.text import spreadsheet_cell

BATCH = 500
# It tells Excel that names are UTF-8.
BYTE_ORDER_MARK = "\ufeff"


def measurements_csv(user: User, search: overview.Search) -> Iterator[str]:
    """The current result of each study that the queue shows for the search."""
    found = replace(search, folded=True).rows(Job.id, ResultVersion.id)
    with user.node.database.read() as session:
        results_by_job = dict(session.execute(found.where(ResultVersion.current)).all())
    ids = sorted(set(results_by_job.values()))
    # The search itself is not recorded, because it is often a patient's name.
    user.record("exported measurements", detail=f"rows: {len(ids)}", job_ids=results_by_job)
    table = Table(user.node.exams, STUDY)

    def lines() -> Iterator[str]:
        yield BYTE_ORDER_MARK + line(table.columns)
        for start in range(0, len(ids), BATCH):
            batch = select(ResultVersion).where(ResultVersion.id.in_(ids[start : start + BATCH]))
            loaded = batch.options(selectinload(ResultVersion.measurements), selectinload(ResultVersion.study))
            with user.node.database.read() as session:
                versions = session.scalars(loaded.order_by(ResultVersion.id)).all()
                changed = [each.study_id for each in versions if each.applied or each.signed_by]
                of_study = defaultdict(list)
                for each in session.scalars(select(ResultVersion).where(ResultVersion.study_id.in_(changed))):
                    of_study[each.study_id].append(each)
            for version in versions:
                automatic = automatic_version(version, of_study[version.study_id] or [version])
                yield line(row_of(table, user.node.exams[version.exam], version, automatic).values())

    return lines()


def dictionary_csv(user: User) -> str:
    rows = Table(user.node.exams, STUDY).dictionary()
    return BYTE_ORDER_MARK + line(rows[0]) + "".join(line(row.values()) for row in rows)


def row_of(table: Table, exam: Exam, version: ResultVersion, automatic: ResultVersion | None) -> dict[str, object]:
    values = {measured.key: measured.value for measured in version.measurements}
    result = exam.report_type.model_validate(version.document | {"measurements": values})
    stored = {
        "patient_name": version.patient_name,
        "patient_id": version.patient_id,
        "accession_number": version.accession_number,
        "version": version.version,
        "marked_wrong_by": version.marked_wrong_by,
        "status": version.verdict,
        "bundle": version.bundle,
        "study_uid": version.study.uid,
        "study_date": version.study_date,
        "scanner": version.study.scanner,
    }
    identity = Identity.model_validate(version.identity) if version.identity else None
    return table.row(exam, result, identity, stored, automatic.document.get("measurements", {}) if automatic else {})


def download(name: str, lines: Iterator[str]) -> StreamingResponse:
    return StreamingResponse(lines, 200, {"Content-Disposition": f'attachment; filename="{name}"'}, "text/csv")


def line(cells: Iterable[object]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer).writerow(map(spreadsheet_cell, cells))
    return buffer.getvalue()
