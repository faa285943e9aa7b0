"""BCP 195 on every connection that the node makes or takes."""

import socket
import ssl
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from fastapi import FastAPI
from pynetdicom import AE
from pynetdicom.sop_class import Verification

from config.settings import ClientTls, Llm, Peer, ServerTls, Web, WebDestination
from node import network
from node.delivery.stow import StowTransport
from node.exams import llm_client
from node.web import app
from pipeline.exchange import Exchange
from tests.support.bare_listener import BareListener
from tests.support.certificates import certificates
from tests.support.processes import LOOPBACK, free_port
from tests.support.web_peer import web_peer

pytestmark = pytest.mark.slow
GOOD = "ECDHE-RSA-AES128-GCM-SHA256"
# Without forward secrecy, without authenticated encryption, and without either.
WEAK = ["AES128-GCM-SHA256", "ECDHE-RSA-AES128-SHA256", "AES256-SHA"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return certificates(tmp_path_factory.mktemp("certificates"))


def offering(cipher, protocol):
    context = ssl.SSLContext(protocol)
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    context.set_ciphers(cipher)
    return context


def peer_server(folder, cipher=GOOD):
    context = offering(cipher, ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "pacs.crt", folder / "pacs.key")
    return context


@contextmanager
def dicom_listener(tls, tmp_path, monkeypatch):
    with BareListener(tmp_path, {"tls": tls}) as bare:
        yield bare.port


@contextmanager
def dashboard(tls, tmp_path, monkeypatch):
    monkeypatch.setattr(app, "create_app", lambda node: FastAPI())
    monkeypatch.setattr(app.reading, "warm_up_if_in_use", lambda node: None)
    web = Web(port=free_port(), tls=tls)
    with app.bind(web) as listening, app.serving(SimpleNamespace(settings=SimpleNamespace(web=web)), listening):
        yield web.port


@pytest.mark.parametrize("server", [dicom_listener, dashboard])
def test_a_caller_with_only_weak_ciphers_is_refused(server, folder, tmp_path, monkeypatch):
    def shakes_hands(cipher):
        context = offering(cipher, ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(folder / "ca.crt")
        try:
            with context.wrap_socket(socket.create_connection((LOOPBACK, port)), server_hostname=LOOPBACK):
                return True
        except OSError:
            return False

    with server(ServerTls(certificate=folder / "node.crt", key=folder / "node.key"), tmp_path, monkeypatch) as port:
        assert list(filter(shakes_hands, [GOOD, *WEAK])) == [GOOD]


def by_dimse(context, tls):
    entity, port = AE("PACS"), free_port()
    entity.add_supported_context(Verification)
    entity.start_server((LOOPBACK, port), block=False, ssl_context=context)
    try:
        network.echo("CINENODE", Peer(ae_title="PACS", host=LOOPBACK, port=port, tls=tls))
    finally:
        entity.shutdown()


def by_stow(context, tls):
    with web_peer(lambda *_: (200, []), context) as url:
        StowTransport(WebDestination(name="web", url=url, tls=tls)).probe()


def by_llm(context, tls):
    exchange = Exchange("check", {})
    with web_peer(lambda *_: (200, {"choices": [{"message": {"content": "Yes."}}]}), context) as url:
        llm_client.send(Llm(url=url, model="m", tls=tls), [exchange])
    if exchange.reply != "Yes.":
        raise network.PeerError(exchange.error)


@pytest.mark.parametrize("call", [by_dimse, by_stow, by_llm])
def test_a_server_with_only_weak_ciphers_is_not_talked_to(call, folder):
    tls = ClientTls(ca=folder / "ca.crt")
    call(peer_server(folder), tls)
    with pytest.raises(network.PeerError, match="be reached"):
        call(peer_server(folder, ":".join(WEAK)), tls)


def test_the_llm_server_needs_a_certificate_that_is_trusted(folder):
    with pytest.raises(network.PeerError, match="certificate is not trusted"):
        by_llm(peer_server(folder), None)
    with pytest.raises(network.PeerError, match="cannot be loaded"):
        by_llm(peer_server(folder), ClientTls(ca=folder / "absent.crt"))
