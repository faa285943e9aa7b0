"""Receivers of reports that misbehave."""

import socket
import threading
import time
from contextlib import contextmanager, suppress

import pytest

from config.settings import FhirDestination, Hl7Destination, ServerTls
from dicom_io.write.messages.letter import Dispatch
from node.delivery.fhir import FhirTransport
from node.delivery.mllp import MllpTransport
from node.network import PeerError, server_context
from tests.support.certificates import certificates
from tests.support.letters import letter
from tests.support.processes import LOOPBACK, free_port
from tests.support.web_peer import web_peer

LETTER = letter()
OURS = LETTER.control_id


def ack(code, control_id=OURS, words=""):
    return f"\x0bMSH|^~\\&|RIS\rMSA|{code}|{control_id}|{words}\r\x1c\r".encode()


@contextmanager
def mllp_peer(pieces, tls=None):
    """Reads one message, and then writes these. None waits for the sender to give up. Yields the port."""

    def serve():
        with suppress(OSError):
            connection = listening.accept()[0]
            with tls.wrap_socket(connection) if tls else connection as link:
                while (received := link.recv(1 << 20)) and not received.endswith(b"\x1c\r"):
                    pass
                for piece in pieces:
                    link.recv(1) if piece is None else link.sendall(piece)
                    time.sleep(0.01)

    with socket.create_server((LOOPBACK, 0)) as listening:
        threading.Thread(target=serve, daemon=True).start()
        yield listening.getsockname()[1]


def post(transport):
    with transport.open() as send:
        return send(Dispatch(LETTER))


def hl7(port, **settings):
    return MllpTransport(Hl7Destination(protocol="hl7", name="RIS", host=LOOPBACK, port=port, **settings))


@pytest.mark.parametrize(
    "pieces",
    [[ack("CA")], [ack("AA")[:9], ack("AA")[9:-1], None], [b"noise", ack("AR", "OTHER") + ack("AA")]],
)
def test_an_acceptance_counts_however_it_comes(pieces):
    with mllp_peer(pieces) as port:
        assert post(hl7(port)).stored


@pytest.mark.parametrize("code", ["AE", "AR", "CE", "CR"])
def test_a_refusal_gives_the_receivers_words_apart_from_what_is_logged(code):
    with mllp_peer([ack(code, words="No order for Jane Doe")]) as port:
        receipt = post(hl7(port))
    assert (receipt.stored, receipt.final, receipt.unanswered) == (False, True, False)
    assert (receipt.message, receipt.in_full) == (
        "RIS refused it.",
        f"RIS refused it. It said: {code} No order for Jane Doe.",
    )


@pytest.mark.parametrize(
    ("pieces", "said"),
    [
        ([], "closed the connection"),
        ([None], "no acknowledgement in time"),
        ([b"x"] * 1000, "no acknowledgement in time"),
        ([ack("AA", "OTHER"), None], "only for another message"),
        ([ack("AR", "", "Cannot parse")], "only for another message. It said: AR Cannot parse"),
    ],
)
def test_what_is_no_answer(pieces, said):
    with mllp_peer(pieces) as port:
        receipt = post(hl7(port, timeout_seconds=0.5 if None in pieces or len(pieces) > 2 else 60))
    assert (receipt.stored, receipt.final, receipt.unanswered) == (False, False, True)
    assert said in receipt.in_full


def test_tls_is_checked_both_ways(tmp_path):
    folder = certificates(tmp_path)

    def pair(name):
        return {"certificate": folder / f"{name}.crt", "key": folder / f"{name}.key"}

    ours = pair("node") | {"ca": folder / "ca.crt"}
    with mllp_peer([ack("AA")], server_context(ServerTls(**pair("pacs"), client_ca=folder / "ca.crt"))) as port:
        assert post(hl7(port, tls=ours)).stored
    stranger = server_context(ServerTls(**pair("stranger")))
    with mllp_peer([ack("AA")], stranger) as port, pytest.raises(PeerError, match="certificate"):
        hl7(port, tls=ours).probe()


def fhir(url):
    return FhirTransport(FhirDestination(protocol="fhir", name="EHR", url=url))


OUTCOME = {"resourceType": "OperationOutcome", "issue": [{"diagnostics": "No such\norder"}]}
PARTLY = [{"response": {"status": "201 Created"}}, {"response": {"status": "400", "outcome": OUTCOME}}]


@pytest.mark.parametrize(
    ("answer", "final", "unanswered", "said"),
    [
        ((422, OUTCOME), True, False, "status 422. It said: No such order"),
        ((401, "Log in"), False, False, "status 401."),
        ((503, None), False, False, "status 503."),
        ((504, []), False, True, "status 504."),
        ((200, "<html>Log in</html>"), False, True, "without a receipt"),
        ((200, {"type": "transaction-response", "entry": []}), False, True, "without a receipt"),
        ((200, {"type": "transaction-response", "entry": PARTLY}), True, True, "part of it. It said: No such order"),
    ],
)
def test_a_fhir_server_is_believed_only_with_a_whole_receipt(answer, final, unanswered, said):
    with web_peer(lambda *_: answer) as url:
        receipt = post(fhir(url))
        with pytest.raises(PeerError, match="no answer to a search"):
            fhir(url).probe()
    assert (receipt.stored, receipt.final, receipt.unanswered) == (False, final, unanswered)
    assert said in receipt.in_full


def test_a_receiver_that_is_down_has_surely_not_got_it():
    port = free_port()
    with pytest.raises(PeerError, match="cannot be reached"), hl7(port).open():
        pass
    receipt = post(fhir(f"http://{LOOPBACK}:{port}"))
    assert (receipt.stored, receipt.unanswered) == (False, False)
