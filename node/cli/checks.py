"""`cinenode check`: tries everything that `serve` will need."""

import os
from collections.abc import Callable, Iterator
from functools import partial

from config.settings import Llm, Settings
from node import openid
from node.delivery.couriers import probe
from node.exams import llm_client
from node.exams.cluster import Cluster, ClusterFault
from node.exams.registry import all_exams, enabled
from node.jobs import learning
from node.jobs.workers import Workers
from node.network import PeerError, echo, listening_socket, server_context
from node.storage import DataFolder, open_database
from pipeline.errors import UserError
from pipeline.exchange import Exchange


def run_checks(settings: Settings) -> Iterator[tuple[bool, str]]:
    yield True, "The config is valid."
    listener = settings.listener
    checks: list[Callable[[], str]] = [partial(_storage, settings), partial(_ports, settings)]
    checks += [partial(_models, settings, name) for name in enabled(all_exams(settings))]
    checks += [
        partial(_peer, f"Destination {each.label}", partial(probe, settings, each)) for each in settings.destinations
    ]
    if settings.pacs:
        checks.append(
            partial(_peer, f"The PACS {settings.pacs.ae_title}", partial(echo, listener.ae_title, settings.pacs))
        )
    if address := settings.analysis.scheduler_address:
        checks.append(partial(_peer, "The cluster", lambda: Cluster(address, 0).connect().close()))
    if settings.sso:
        checks.append(partial(_peer, "The OpenID provider", partial(openid.probe, settings.sso)))
    if settings.llm:
        checks.append(partial(_peer, "The LLM server", partial(_probe_llm, settings.llm)))
    for check in checks:
        try:
            yield True, check()
        except UserError as fault:
            yield False, str(fault)


def _storage(settings: Settings) -> str:
    database, free = open_database(settings), DataFolder(settings.data_dir).free_gb()
    if not os.access(settings.data_dir, os.W_OK):
        raise UserError(f"The data folder {settings.data_dir} is not writable by this user.")
    if free < settings.retention.min_free_gb:
        raise UserError(
            f"{settings.data_dir} has {free:.1f} GB free, under retention.min_free_gb, so images would be refused."
        )
    return f"The {database.engine.name} database is open, and {settings.data_dir} has {free:.0f} GB free."


def _ports(settings: Settings) -> str:
    for part in (settings.listener, settings.web):
        if part.tls:
            server_context(part.tls)
    if DataFolder(settings.data_dir).in_use():
        return "A node is serving from this data folder, so its ports were not tried."
    for name, part in (("DICOM listener", settings.listener), ("web server", settings.web)):
        listening_socket(name, part.host, part.port).close()
    return f"Ports {settings.listener.port} and {settings.web.port} are free."


def _models(settings: Settings, name: str) -> str:
    with open_database(settings).read() as session:
        exams = learning.current_exams(session, settings)
    # In a worker, as the node does it, so that a back end which crashes is reported like any other.
    one_worker = settings.model_copy(update={"analysis": settings.analysis.model_copy(update={"workers": 1})})
    workers = Workers(one_worker, exams, warm=())
    try:
        ready = workers.warm(exams[name])
    finally:
        workers.stop()
    if ready.failures:
        raise UserError(f"{' '.join(ready.failures)} The node would run on {ready.backend}.")
    return f"The {name} bundle {ready.bundle} gives its stored answers with {ready.backend}."


def _peer(name: str, ask: Callable[[], object]) -> str:
    try:
        ask()
    except (PeerError, ClusterFault) as fault:
        raise UserError(f"{name}: {str(fault).rstrip('.')}.") from fault
    return f"{name} answers."


def _probe_llm(llm: Llm) -> None:
    request = {"model": llm.model, "messages": [{"role": "user", "content": "Say yes."}], "max_tokens": 200}
    exchange = Exchange("check", request | ({"reasoning_effort": "low"} if llm.send_reasoning_effort else {}))
    llm_client.send(llm, [exchange])
    if exchange.error:
        raise PeerError(exchange.error)
