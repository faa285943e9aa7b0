"""A result's pages and PDF, as the dashboard shows them."""

import threading
from dataclasses import replace

from fastapi import HTTPException
from pydicom import dcmread

from db.results import current_result
from dicom_io.write.plain_copies import plain_copy
from dicom_io.write.publication import Publication
from node.jobs import publishing, tasks
from node.jobs.workers import WorkerFault
from node.service import Node
from node.storage import file_name
from node.web.reads import get_job

NO_SUCH_FILE = "There is no such file."
# A browser asks for all of a result's pages at once, and one drawing makes them all.
_redrawing = threading.Lock()


def report_file(node: Node, job_id: int, file_id: int) -> tuple[str, bytes]:
    """Its kind, and its content."""
    with node.database.read() as session:
        result = get_job(session, job_id).result
        artifacts = result.artifacts if result and result.folder else []
        publication = result and Publication(result.version, replaced_version=publishing.replaced_by(session, result))
        artifact = next((each for each in artifacts if each.id == file_id and each.kind in ("pages", "pdf")), None)
        current = result and current_result(session, result.study_id, result.exam)
        successor = current.version if result and current and current.version > result.version else None
    if not (
        result and publication and artifact and (path := node.data.artifact(result.folder, artifact.sop_uid)).exists()
    ):
        raise HTTPException(404, NO_SUCH_FILE)
    # A PDF gets saved and printed, away from the page that says that it is replaced.
    marked_by, is_replaced = result.marked_wrong_by, successor and artifact.kind == "pdf"
    if artifact.withdrawal or not (marked_by or is_replaced):
        return artifact.kind, plain_copy(dcmread(path))
    # The stored objects say that they stand, and they never change.
    redrawn = path.with_name(f"marked-{file_name(marked_by)}" if marked_by else f"marked-as-replaced-by-{successor}")
    with _redrawing:
        try:
            if marked_by and not redrawn.exists():
                node.workers.run(result.exam, tasks.redraw_as_marked, path.parent, marked_by, publication, redrawn)
            elif not redrawn.exists():
                publication = replace(publication, replaced_by=successor)
                node.workers.run(result.exam, tasks.redraw_as_replaced, path.parent, publication, redrawn)
        except WorkerFault as fault:
            raise HTTPException(503, f"The pages could not be drawn. {fault}") from fault
    if not (redrawn / artifact.name).exists():
        raise HTTPException(404, NO_SUCH_FILE)
    return artifact.kind, (redrawn / artifact.name).read_bytes()
