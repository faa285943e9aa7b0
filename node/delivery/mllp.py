"""HL7 v2 over the Minimal Lower Layer Protocol, with a connection for each message."""

import re
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from config.settings import Hl7Destination
from dicom_io.write.messages.hl7 import Acknowledgement, Envelope, oru
from dicom_io.write.messages.letter import Dispatch
from node.delivery.transport import Post, Receipt
from node.network import CONNECT_TIMEOUT_S, PeerError, client_context
from pipeline.errors import UserError

START, END = b"\x0b", b"\x1c\r"
# Some receivers leave out the last byte.
FRAME = re.compile(b"\x0b([^\x0b\x1c]*)\x1c")
MAX_ANSWER_BYTES = 1 << 20


class MllpTransport:
    def __init__(self, destination: Hl7Destination) -> None:
        self._destination = destination
        self._envelope = Envelope(**destination.model_dump(include=set(Envelope.__annotations__)))

    @contextmanager
    def open(self) -> Iterator[Post]:
        with self._connect() as connection:
            yield partial(self._send, connection)

    def probe(self) -> None:
        """HL7 has no message that asks for nothing, so only the connection is tried."""
        self._connect().close()

    def _connect(self) -> socket.socket:
        peer = self._destination
        try:
            context = client_context(peer.tls) if peer.tls else None
            connection = socket.create_connection((peer.host, peer.port), min(CONNECT_TIMEOUT_S, peer.timeout_seconds))
            return context.wrap_socket(connection, server_hostname=peer.host) if context else connection
        except (OSError, UserError) as error:
            raise PeerError(f"{peer.name} at {peer.address} cannot be reached: {error}") from error

    def _send(self, connection: socket.socket, dispatch: Dispatch) -> Receipt:
        name, stray = self._destination.name, None
        message = START + oru(dispatch, self._envelope) + END
        try:
            connection.settimeout(self._destination.timeout_seconds)
            connection.sendall(message)
            for answer in self._answers(connection):
                if answer.control_id != dispatch.letter.control_id:
                    stray = answer
                elif answer.accepts:
                    return Receipt(True)
                else:
                    # Vendors use AE and AR in opposite senses, so each gets the same few tries.
                    return Receipt(False, f"{name} refused it.", final=True, words=f"{answer.code} {answer.words}")
            fault = "closed the connection without an acknowledgement"
        except TimeoutError:
            fault = "sent no acknowledgement in time"
        except OSError as error:
            fault = f"broke the connection ({error.strerror})"
        if stray:
            words = f"{stray.code} {stray.words}"
            return Receipt(False, f"{name} answered only for another message.", words=words, unanswered=True)
        return Receipt(False, f"{name} {fault}.", unanswered=True)

    def _answers(self, connection: socket.socket) -> Iterator[Acknowledgement]:
        deadline, waiting = time.monotonic() + self._destination.timeout_seconds, b""
        while len(waiting) < MAX_ANSWER_BYTES and (left := deadline - time.monotonic()) > 0:
            connection.settimeout(left)
            if not (received := connection.recv(1 << 16)):
                return
            waiting += received
            while frame := FRAME.search(waiting):
                waiting = waiting[frame.end() :]
                if answer := Acknowledgement.read(frame[1]):
                    yield answer
        raise TimeoutError
