"""A result's pages and PDF, as the dashboard shows them."""

import threading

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
    by = result.marked_wrong_by or (successor if artifact.kind == "pdf" else None)
    if by is None or artifact.withdrawal:
        return artifact.kind, plain_copy(dcmread(path))
    # The stored objects say that they stand, and they never change. No account's name starts with a hyphen.
    task = tasks.redraw_as_marked if result.marked_wrong_by else tasks.redraw_as_replaced
    redrawn = path.with_name(f"marked-{file_name(by)}" if isinstance(by, str) else f"marked--replaced-by-{by}")
    with _redrawing:
        if not redrawn.exists():
            try:
                node.workers.run(result.exam, task, path.parent, by, publication, redrawn)
            except WorkerFault as fault:
                raise HTTPException(503, f"The pages could not be drawn. {fault}") from fault
    if not (redrawn / artifact.name).exists():
        raise HTTPException(404, NO_SUCH_FILE)
    return artifact.kind, (redrawn / artifact.name).read_bytes()
