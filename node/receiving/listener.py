"""The DICOM listener: C-ECHO, C-STORE, and the reports of Storage Commitment."""

import ipaddress
import logging
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from socketserver import BaseServer
from typing import Any, cast

from pydicom import uid
from pynetdicom import evt
from pynetdicom.association import Association
from pynetdicom.events import Event
from pynetdicom.presentation import PresentationContext, build_context
from pynetdicom.service_class import ServiceClass, StorageServiceClass
from pynetdicom.sop_class import StorageCommitmentPushModel, Verification, uid_to_service_class  # type: ignore[attr-defined]
from pynetdicom.transport import ThreadedAssociationServer

from config.settings import Listener as ListenerSettings
from dicom_io.limits import SEG_CLASSES, TRANSFER_SYNTAXES
from dicom_io.study.rejection_notes import NOTE_CLASS
from node.network import MAX_CONTEXTS, application_entity, server_context, tune_connection
from node.receiving.dozing import let_doze
from node.receiving.intake import Intake, Visit
from node.receiving.store_lane import StoreLane
from pipeline.errors import UserError

IDLE_TIMEOUT_S = 60
# A request that proposes every transfer syntax in every context that it may have takes 200 kB.
MAX_REQUEST_BYTES = 1 << 19
# Connections that have not asked for an association yet. The oldest makes way, so silent ones keep nobody out.
MAX_UNREQUESTED = 100
# PS3.8 9.3.4: result, source and reason of an A-ASSOCIATE-RJ.
NO_REASON, UNKNOWN_CALLER, WRONG_CALLED_TITLE, TOO_MANY = (1, 1, 1), (1, 1, 3), (1, 1, 7), (2, 3, 2)

log = logging.getLogger(__name__)


class Listener:
    def __init__(
        self, settings: ListenerSettings, intake: Intake, on_commitment: Callable[[Event], tuple[int, None]]
    ) -> None:
        self._settings, self._intake = settings, intake
        self._visits: dict[Association, Visit] = {}
        self._unrequested: list[Association] = []
        self._lock = threading.Lock()
        self._draining = False
        entity = application_entity(settings.ae_title, IDLE_TIMEOUT_S)
        # pynetdicom's own count includes bare TCP probes, so the limit is kept in `_admit`.
        entity.maximum_associations = 1_000_000
        handlers: list[Any] = [
            (evt.EVT_CONN_OPEN, tune_connection, [MAX_REQUEST_BYTES]),
            (evt.EVT_CONN_OPEN, self._make_way),
            (evt.EVT_REQUESTED, self._admit),
            (evt.EVT_N_EVENT_REPORT, on_commitment),
            (evt.EVT_CONN_CLOSE, _wake_if_unrequested),
        ]
        try:
            self._server = entity.make_server(
                (settings.host, settings.port),
                contexts=[build_context(Verification)],
                ssl_context=server_context(settings.tls) if settings.tls else None,
                evt_handlers=handlers,
                server_class=_Server,
            )
        except OSError as error:
            raise UserError(
                f"The DICOM listener cannot use {settings.host}:{settings.port}: {error.strerror}."
            ) from error
        self._thread = threading.Thread(target=self._server.serve_forever, name="listener", daemon=True)

    def start(self) -> None:
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def end_finished_visits(self) -> int:
        """Returns how many are still open. A dead thread is the one sign that every way of ending gives."""
        with self._lock:
            ended = {link: self._visits.pop(link) for link in list(self._visits) if not link.is_alive()}
            remaining = len(self._visits)
        for link, visit in ended.items():
            self._intake.end(visit, link.is_released)
        return remaining

    def stop_accepting(self) -> None:
        self._draining = True
        if self.alive:
            self._server.stop_serving()  # type: ignore[attr-defined]
        cast(socket.socket, self._server.socket).close()

    def abort_open(self) -> None:
        for link in self._server.active_associations:
            link.abort(block=False)

    def _make_way(self, event: Event) -> None:
        with self._lock:
            waiting = [link for link in self._unrequested if link.requestor.primitive is None and _connection(link)]
            waiting.append(event.assoc)
            oldest, self._unrequested = waiting[:-MAX_UNREQUESTED], waiting[-MAX_UNREQUESTED:]
        for connection in filter(None, map(_connection, oldest)):
            # Below TLS, whose state belongs to the thread that is reading.
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def _admit(self, event: Event) -> None:
        link, request = event.assoc, event.assoc.requestor.primitive
        calling, address = request.calling_ae_title.strip(), link.requestor.address  # type: ignore[union-attr]
        with self._lock:
            if request.called_ae_title.strip() != self._settings.ae_title:  # type: ignore[union-attr]
                refusal = WRONG_CALLED_TITLE, f"it called {request.called_ae_title!r}"  # type: ignore[union-attr]
            elif not self._allowed(calling, str(address)):
                refusal = UNKNOWN_CALLER, "it is not in allowed_callers"
            elif len(link.requestor.requested_contexts) > MAX_CONTEXTS:
                refusal = NO_REASON, f"it proposed over {MAX_CONTEXTS} presentation contexts"
            elif self._draining or self._open_count() >= self._settings.max_associations:
                refusal = TOO_MANY, "too many associations are open"
            else:
                self._visits[link] = visit = Visit(calling)
                let_doze(link, StoreLane(link, self._intake, visit).more_soon)
                link.acceptor.supported_contexts = self._contexts(link.requestor.requested_contexts)
                return
        log.warning("Rejected %r at %s, because %s", calling, address, refusal[1])
        link.acse.send_reject(*refusal[0])
        link.kill()

    def _open_count(self) -> int:
        return sum(link.is_alive() and not (link.is_released or link.is_aborted) for link in self._visits)

    def _allowed(self, calling: str, address: str) -> bool:
        """Without a list the listener is on loopback, and takes anyone there."""
        peer = ipaddress.ip_address(address)
        peer = getattr(peer, "ipv4_mapped", None) or peer
        callers = self._settings.allowed_callers
        return not callers or any(caller.ae_title == calling and peer in caller.address for caller in callers)

    def _contexts(self, proposed: list[PresentationContext]) -> list[PresentationContext]:
        supported = {
            Verification: build_context(Verification),
            StorageCommitmentPushModel: build_context(StorageCommitmentPushModel),
        }
        supported[StorageCommitmentPushModel].scu_role = supported[StorageCommitmentPushModel].scp_role = True
        for context in proposed:
            if (sop_class := context.abstract_syntax) in (*self._intake.exams_for, *SEG_CLASSES, NOTE_CLASS):
                supported[sop_class] = build_context(sop_class, list(map(str, TRANSFER_SYNTAXES)))
            elif sop_class and sop_class not in (Verification, StorageCommitmentPushModel) and _is_storage(sop_class):
                # It will be dropped unread, so any encoding will do. Refusing it would make the PACS retry for ever.
                anything = supported.setdefault(sop_class, build_context(sop_class, [*context.transfer_syntax]))
                for syntax in context.transfer_syntax:
                    anything.add_transfer_syntax(syntax)
        return list(supported.values())


class _Server(ThreadedAssociationServer):
    request_queue_size = socket.SOMAXCONN
    daemon_threads = True

    def service_actions(self) -> None:
        """pynetdicom would run a full garbage collection here, which stalls every open association."""

    def stop_serving(self) -> None:
        BaseServer.shutdown(self)


def _connection(link: Association) -> socket.socket | None:
    connection = link.dul.socket and link.dul.socket.socket
    return connection if connection and connection.fileno() >= 0 else None


def _is_storage(sop_class: uid.UID) -> bool:
    """Private and retired classes are unknown to pynetdicom, and a sender only proposes those to store them."""
    return uid_to_service_class(sop_class) in (StorageServiceClass, ServiceClass) or "Storage" in sop_class.name


def _wake_if_unrequested(event: Event) -> None:
    """After a bare TCP probe, the association's thread would otherwise wait out its whole timeout."""
    if event.assoc.requestor.primitive is None:
        event.assoc.dul.to_user_queue.put(None)  # type: ignore[arg-type]
