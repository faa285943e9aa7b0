"""Puts the routes together, and serves them from a thread."""

import logging
import socket
import ssl
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException

from config.settings import Web
from db.terms import NotAllowed
from node.exams.correction import InvalidChange
from node.network import TLS_CIPHERS, listening_socket, server_context
from node.service import Node
from node.storage import database_fault
from node.web import accounts, api, audit, learning, login, pages, reading, reading_api, reading_pages
from node.web.access import NotLoggedIn, ViewLog, node_of
from node.web.bodies import WellFormedBodies
from node.web.gate import Gate
from node.web.metrics import NodeMetrics
from node.web.presence import Presence

MAX_BODY_BYTES = 64 * 1024
# A draft with every contour of a long stack redrawn takes about half a megabyte.
MAX_DRAFT_BYTES = 2 * 1024 * 1024
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; form-action 'self'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

log = logging.getLogger(__name__)


def create_app(node: Node) -> FastAPI:
    # FastAPI's own docs pages load from a CDN.
    app = FastAPI(docs_url=None, redoc_url=None, openapi_url=None)
    app.state.node, app.state.gate, app.state.views = node, Gate(), ViewLog()
    app.state.outcomes, app.state.presence = {}, Presence()
    for routes in (api, pages, login, accounts, audit, learning, reading_api, reading_pages):
        app.include_router(routes.router)
    app.mount(pages.STATIC_PATH, StaticFiles(directory=pages.STATIC_FOLDER))
    for kind in (HTTPException, NotAllowed, InvalidChange, NotLoggedIn, RequestValidationError, SQLAlchemyError):
        app.add_exception_handler(kind, _explain)

    @app.get("/healthz")
    def healthz() -> Response:
        checks = node.health()
        well = all(checks.values())
        return JSONResponse({"status": "ok" if well else "failing", "checks": checks}, 200 if well else 503)

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(NodeMetrics(node)), media_type=CONTENT_TYPE_LATEST)

    # Added first, so that it reads a body only once the guard has checked its length.
    app.add_middleware(WellFormedBodies)

    @app.middleware("http")
    async def guard(request: Request, respond: Callable[[Request], Awaitable[Response]]) -> Response:
        limit = MAX_DRAFT_BYTES if request.url.path.startswith(reading_api.PREFIX) else MAX_BODY_BYTES
        if "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > limit:
            return JSONResponse({"detail": f"A request needs a Content-Length of at most {limit}."}, 413)
        response = await respond(request)
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        if request.url.path.startswith(pages.STATIC_PATH) and response.status_code < 400:
            response.headers["Cache-Control"] = "max-age=31536000, immutable"
        return response

    return app


def _explain(request: Request, error: Exception) -> Response:
    # The pages link to the API for their downloads.
    wants_json = request.url.path.startswith("/api/") and "text/html" not in request.headers.get("accept", "")
    if isinstance(error, NotLoggedIn):
        return JSONResponse({"detail": "Log in first."}, 401) if wants_json else pages.to_login(request)
    if isinstance(error, HTTPException):
        code, message = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        code, message = 400, " ".join(f"{fault['loc'][-1]}: {fault['msg']}." for fault in error.errors())
    elif isinstance(error, InvalidChange):
        code, message = 400, str(error)
    elif isinstance(error, NotAllowed):
        code, message = 409, str(error)
    else:
        code, message = 503, f"No result is leaving the node. {_database_fault(request, error)}"
    return (
        JSONResponse({"detail": message}, code) if wants_json else pages.render(request, "error", code, message=message)
    )


def _database_fault(request: Request, error: Exception) -> str:
    """The cause may name the database's host and user, which is not for someone who has not logged in."""
    if isinstance(error, SQLAlchemyError) and hasattr(request.state, "user"):
        return database_fault(error, node_of(request).data)
    return "The database cannot be used."


def bind(web: Web) -> socket.socket:
    if web.tls:
        server_context(web.tls)
    listening = listening_socket("web server", web.host, web.port)
    # Its connections inherit this. Without it, an answer's body waits 40 ms for its headers to be acknowledged.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


@contextmanager
def serving(node: Node, listening: socket.socket) -> Iterator[None]:
    web = node.settings.web
    config = uvicorn.Config(
        create_app(node),
        log_config=None,
        # A search's address holds a patient's name.
        access_log=False,
        server_header=False,
        lifespan="off",
        proxy_headers=web.proxy is not None,
        forwarded_allow_ips=str(web.proxy),
        ssl_certfile=web.tls.certificate if web.tls else None,
        ssl_keyfile=web.tls.key if web.tls else None,
        ssl_ca_certs=str(web.tls.client_ca) if web.tls and web.tls.client_ca else None,
        ssl_cert_reqs=ssl.CERT_REQUIRED if web.tls and web.tls.client_ca else ssl.CERT_NONE,
        ssl_ciphers=TLS_CIPHERS,
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listening],), name="web", daemon=True)
    thread.start()
    reading.warm_up_if_in_use(node)
    log.info("The dashboard is at %s://%s:%d/", "https" if web.tls else "http", web.host, web.port)
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(5)
