"""Answers C-STORE in the thread that reads the socket, and hands every other message on to pynetdicom.

pynetdicom keeps each PDU in memory whole, sets no limit on a message, and passes it between two threads that poll.
"""

import select
import socket
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, cast

from pydicom.uid import UID
from pynetdicom import evt
from pynetdicom.association import Association
from sqlalchemy.exc import SQLAlchemyError

from dicom_io.limits import BLOCK_BYTES
from node.network import REFUSED_PDU_BYTES, PacedReader
from node.receiving.intake import Intake, Offer, Visit

# PS3.8 9.3.5 and E.2.
P_DATA, IS_COMMAND, IS_LAST = 0x04, 1, 2
PDU_HEADER, FRAGMENT_HEADER = struct.Struct(">BxL"), struct.Struct(">LBB")
# PS3.7 E.1. A command is always Implicit VR Little Endian, in group 0.
ELEMENT_HEADER = struct.Struct("<xxHL")
SOP_CLASS, FIELD, MESSAGE_ID, RESPONDS_TO, DATA_SET_TYPE, STATUS, COMMENT, SOP_INSTANCE = (
    0x0002,
    0x0100,
    0x0110,
    0x0120,
    0x0800,
    0x0900,
    0x0902,
    0x1000,
)
STORE_REQUEST, STORE_RESPONSE, NO_DATA_SET = b"\x01\x00", b"\x01\x80", b"\x01\x01"
MAX_COMMAND_BYTES = 1 << 16
# Apart from images, a caller sends only the reports of Storage Commitment, which take 40 kB at most.
MAX_REPORT_BYTES = 1 << 17
# No asynchronous operations are negotiated (PS3.7 D.3.3.3), so a caller should never have more than one.
MAX_UNANSWERED = 8
# Going back to pynetdicom's loop costs a sleep, so the lane waits this long for the next image.
LINGER_S = 0.05
ESTABLISHED, CONNECTION_CLOSED = "Sta6", "Evt17"
# PS3.8 9.3.8: from the service provider, for an invalid parameter.
ABORT_FOR_INVALID_PDU = PDU_HEADER.pack(0x07, 4) + bytes([0, 0, 2, 6])


class Malformed(Exception):
    pass


class StoreLane:
    def __init__(self, link: Association, intake: Intake, visit: Visit) -> None:
        self._link, self._intake, self._visit = link, intake, visit
        self._dul = cast(Any, link.dul)
        self._receive, self._their_reader = self._dul.socket.recv, self._dul._read_pdu_data
        self._largest_other = MAX_REPORT_BYTES if link.is_acceptor else REFUSED_PDU_BYTES
        self._unanswered = 0
        self._expect_message()
        link.bind(evt.EVT_DIMSE_SENT, self._count_answer)
        self._dul._read_pdu_data = self._read

    def _expect_message(self) -> None:
        # One reader for a whole message, so that the sender cannot dawdle between its PDUs either.
        self._reader: PacedReader | None = None
        self._gathered = bytearray()
        # The command whose data set is arriving.
        self._command: dict[int, bytes] | None = None

    def _count_answer(self, _: evt.Event) -> None:
        self._unanswered -= 1

    def _read(self) -> None:
        if self._dul.state_machine.current_state != ESTABLISHED:
            self._their_reader()
            return
        try:
            while self._read_pdu():
                self._dul._idle_timer.restart()
                if not self.more_soon():
                    return
        except OSError:
            self._dul.event_queue.put(CONNECTION_CLOSED)
        except (Malformed, struct.error):
            # pynetdicom's own abort would go on reading, from the middle of a PDU.
            with suppress(OSError):
                self._connection().sendall(ABORT_FOR_INVALID_PDU)
            self._dul.event_queue.put(CONNECTION_CLOSED)

    def more_soon(self) -> bool:
        dul = self._dul
        if dul._kill_thread or not (dul.event_queue.empty() and dul.to_provider_queue.empty()):
            return False
        if (connection := dul.socket.socket) is None or connection.fileno() < 0:
            return False
        waiting = select.poll()
        waiting.register(connection, select.POLLIN)
        return bool(getattr(connection, "pending", int)() or waiting.poll(1000 * LINGER_S))

    def _connection(self) -> socket.socket:
        if (connection := self._dul.socket.socket) is None:
            raise ConnectionAbortedError
        return cast(socket.socket, connection)

    def _take(self, size: int) -> bytearray:
        self._reader = self._reader or PacedReader(self._connection())
        if len(found := self._reader.read(size)) < size:
            raise ConnectionAbortedError
        return found

    def _blocks(self, size: int) -> Iterator[bytearray]:
        return (self._take(min(BLOCK_BYTES, size - start)) for start in range(0, size, BLOCK_BYTES))

    def _read_pdu(self) -> bool:
        kind, left = PDU_HEADER.unpack(header := self._take(PDU_HEADER.size))
        if kind != P_DATA:
            # Most likely a release, after which a sender may look for its study.
            with suppress(SQLAlchemyError):
                self._intake.record_waiting()
            self._hand_over(header)
            return False
        if not left:
            raise Malformed
        while left >= FRAGMENT_HEADER.size:
            length, context, flags = FRAGMENT_HEADER.unpack(self._take(FRAGMENT_HEADER.size))
            # The length counts the two bytes that follow it, and not its own four.
            if length < 2 or (left := left - 4 - length) < 0:
                raise Malformed
            if flags & IS_COMMAND:
                self._take_command(context, flags, length - 2)
            else:
                self._take_data(context, flags, length - 2)
        if left:
            raise Malformed
        return True

    def _gather(self, size: int, limit: int) -> None:
        if len(self._gathered) + size > limit:
            raise Malformed
        self._gathered += self._take(size)

    def _take_command(self, context: int, flags: int, size: int) -> None:
        if self._command is not None:
            raise Malformed
        self._gather(size, MAX_COMMAND_BYTES)
        if not flags & IS_LAST:
            return
        encoded, self._gathered = bytes(self._gathered), bytearray()
        self._command = command = _decode(encoded)
        if command.get(FIELD) == STORE_REQUEST:
            self._parcel = self._intake.new_parcel(_sop_class(command), self._visit)
        else:
            self._unanswered += 1
            if self._link.is_acceptor and self._unanswered > MAX_UNANSWERED:
                raise Malformed
            self._hand_over(_pdu(context, flags, encoded))
        if command.get(DATA_SET_TYPE, NO_DATA_SET) == NO_DATA_SET:
            self._end_message(context, command)

    def _take_data(self, context: int, flags: int, size: int) -> None:
        if self._command is None:
            raise Malformed
        if self._command.get(FIELD) == STORE_REQUEST:
            for block in self._blocks(size):
                self._parcel.add(block)
        else:
            self._gather(size, self._largest_other)
            if flags & IS_LAST:
                self._hand_over(_pdu(context, flags, bytes(self._gathered)))
        if flags & IS_LAST:
            self._end_message(context, self._command)

    def _end_message(self, context: int, command: dict[int, bytes]) -> None:
        if command.get(FIELD) == STORE_REQUEST:
            self._answer(context, command)
        self._expect_message()

    def _answer(self, context: int, request: dict[int, bytes]) -> None:
        accepted = self._link._accepted_cx.get(context)
        if accepted is None or not {SOP_CLASS, SOP_INSTANCE, MESSAGE_ID} <= request.keys():
            raise Malformed
        offer = Offer(_sop_class(request), accepted.transfer_syntax[0], self._parcel.file, self._parcel.discarded)
        reply = self._intake.store(offer, self._visit)
        self._parcel.close()
        comment = reply.comment[:64].encode("ascii", "replace")
        response = {
            SOP_CLASS: request[SOP_CLASS],
            FIELD: STORE_RESPONSE,
            RESPONDS_TO: request[MESSAGE_ID],
            DATA_SET_TYPE: NO_DATA_SET,
            STATUS: reply.code.to_bytes(2, "little"),
            **({COMMENT: comment + b" " * (len(comment) % 2)} if comment else {}),
            SOP_INSTANCE: request[SOP_INSTANCE],
        }
        elements = _encode(response)
        command = _encode({0: len(elements).to_bytes(4, "little")}) + elements
        self._connection().sendall(_pdu(context, IS_COMMAND | IS_LAST, command))

    def _hand_over(self, already_read: bytes | bytearray) -> None:
        """Lets pynetdicom read one PDU, starting with these bytes."""
        waiting = bytearray(already_read)

        def receive(size: int) -> bytearray:
            if not waiting:
                return cast(bytearray, self._receive(size))
            taken = waiting[:size]
            del waiting[:size]
            return taken

        self._dul.socket.recv = receive
        try:
            self._their_reader()
        finally:
            self._dul.socket.recv = self._receive


def _sop_class(command: dict[int, bytes]) -> UID:
    return UID(command.get(SOP_CLASS, b"").rstrip(b"\0 ").decode("latin-1"))


def _pdu(context: int, flags: int, fragment: bytes) -> bytes:
    item = FRAGMENT_HEADER.pack(len(fragment) + 2, context, flags) + fragment
    return PDU_HEADER.pack(P_DATA, len(item)) + item


def _decode(command: bytes) -> dict[int, bytes]:
    elements, offset = {}, 0
    while offset < len(command):
        element, length = ELEMENT_HEADER.unpack_from(command, offset)
        offset += ELEMENT_HEADER.size + length
        elements[element] = command[offset - length : offset]
    return elements


def _encode(elements: dict[int, bytes]) -> bytes:
    return b"".join(ELEMENT_HEADER.pack(element, len(value)) + value for element, value in elements.items())
