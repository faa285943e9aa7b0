"""`cinenode demo`: a study goes through a real node, and comes back to a small archive, all on loopback."""

import logging
import socket
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from pydicom import Dataset, dcmread
from pynetdicom import AllStoragePresentationContexts, evt
from pynetdicom.events import Event
from pynetdicom.presentation import build_context
from sqlalchemy import select

from config.settings import Peer, Settings
from db.models import UNFINISHED, Artifact, Delivery, DeliveryState, Job
from dicom_io.study.files import Unreadable, read_header, read_object
from dicom_io.write.compression import COMPRESSED
from dicom_io.write.plain_copies import plain_copy
from node import logs
from node.exams.abilities import Demonstrates, JoinsDemonstration
from node.exams.exam import Exam, Exams
from node.exams.registry import all_exams
from node.network import PeerError, application_entity, association, tune_connection
from node.service import Node
from node.workplaces import workplace
from pipeline.errors import UserError
from pipeline.report.model import Report

TIMEOUT_S = 600
LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Homecoming:
    exam: Exam
    result: Report
    returned: list[Path]
    # The phantom's own volumes.
    truth: dict[str, float] | None


def run_demo(source: Path | None, out: Path, say: Callable[[str], None]) -> Homecoming:
    logs.configure(logging.WARNING)
    truth = None
    if source is None:
        say("Drawing a SYNTHETIC beating heart of known volumes")
        study, truth = demonstration(all_exams(Settings(data_dir=out)))
    else:
        study = _read_study(source)
    out.mkdir(parents=True, exist_ok=True)
    received: dict[str, bytes] = {}

    def keep(event: Event) -> int:
        received[str(event.file_meta.MediaStorageSOPInstanceUID)] = event.encoded_dataset()
        return 0

    archive = application_entity("ARCHIVE", 60)
    for context in AllStoragePresentationContexts:
        archive.add_supported_context(str(context.abstract_syntax), [COMPRESSED, *context.transfer_syntax])
    server = archive.start_server(
        (LOOPBACK, 0), block=False, evt_handlers=[(evt.EVT_C_STORE, keep), (evt.EVT_CONN_OPEN, tune_connection)]
    )
    try:
        with workplace(out) as data_dir:
            settings = _settings(data_dir, server.server_address[1])  # type: ignore[union-attr]
            say("Starting a node, and checking its networks")
            with Node(settings, logging.WARNING) as node:
                node.start()
                say(f"Sending {len(study)} images by C-STORE to {LOOPBACK}:{settings.listener.port}")
                send_study(study, Peer(ae_title=settings.listener.ae_title, host=LOOPBACK, port=settings.listener.port))
                say("Waiting for the results to reach the archive")
                exam, result, names = _await_result(node)
    finally:
        archive.shutdown()
    for earlier in out.glob("cinenode-*.dcm"):
        earlier.unlink()
    returned = [out / f"cinenode-{names[uid]}.dcm" for uid in received]
    for path, content in zip(returned, received.values(), strict=True):
        path.write_bytes(content)
    (out / "result.json").write_text(result.model_dump_json(indent=2) + "\n", encoding="utf-8")
    if pdf := next((dcmread(path) for path in returned if path.stem == "cinenode-report"), None):
        (out / "report.pdf").write_bytes(plain_copy(pdf))
    return Homecoming(exam, result, returned, truth)


def demonstration(exams: Exams) -> tuple[list[Dataset], dict[str, float]]:
    exam, first = next((exam, part) for exam in exams.values() for part in exam.having(Demonstrates).values())
    study, truth = first.demonstration()
    for part in exam.having(JoinsDemonstration).values():
        images, values = part.demonstration_beside(study[0])
        study, truth = study + images, truth | values
    return study, truth


def send_study(study: Iterable[Dataset], node: Peer) -> None:
    study = list(study)
    encodings = sorted({(image.SOPClassUID, image.file_meta.TransferSyntaxUID) for image in study})
    try:
        with association("DEMO", node, [build_context(*encoding) for encoding in encodings]) as link:
            refused = sum(link.send_c_store(image).get("Status") != 0 for image in study)
    except (PeerError, ValueError) as error:
        raise UserError(f"The study could not be sent: {error}") from error
    if refused:
        raise UserError(f"The node refused {refused} of the {len(study)} images as damaged.")


def _read_study(source: Path) -> list[Dataset]:
    study: list[Dataset] = []
    for path in sorted(source.rglob("*")) if source.is_dir() else [source]:
        try:
            if path.is_file() and (header := read_header(path)) and "SOPClassUID" in header:
                study.append(read_object(path))
        except Unreadable as fault:
            raise UserError(f"{path} cannot be read, because {fault}.") from fault
    if len({image.get("StudyInstanceUID") for image in study}) != 1:
        raise UserError(f"{source} must hold the DICOM files of one study.")
    return study


def _settings(data_dir: Path, archive_port: int) -> Settings:
    with socket.create_server((LOOPBACK, 0)) as probe:
        port = probe.getsockname()[1]
    return Settings(
        data_dir=data_dir,
        listener={"port": port, "quiet_seconds": 0.5, "incomplete_wait_seconds": 0},
        retention={"min_free_gb": 0.2, "target_free_gb": 0.2},
        destinations=[{"ae_title": "ARCHIVE", "host": LOOPBACK, "port": archive_port}],
    )


def _await_result(node: Node) -> tuple[Exam, Report, dict[str, str]]:
    deadline = time.monotonic() + TIMEOUT_S
    while time.monotonic() < deadline:
        with node.database.read() as session:
            job = session.scalar(select(Job).order_by(Job.id.desc()))
            if job is None:
                raise UserError("The study holds no MR images, so the node dropped it.")
            if job.state not in UNFINISHED:
                if job.result is None:
                    raise UserError(job.reason)
                if not session.scalar(select(Delivery).where(Delivery.state != DeliveryState.SENT)):
                    names = {artifact.sop_uid: artifact.name for artifact in session.scalars(select(Artifact))}
                    exam = node.exams[job.exam]
                    return exam, exam.report_type.model_validate(job.result.document), names
        time.sleep(0.1)
    raise UserError(f"No result came back within {TIMEOUT_S} s.")
