"""The pages for logging in and out: with a password, or through the hospital's provider."""

import logging
from datetime import timedelta
from typing import Annotated
from urllib.parse import parse_qsl, urlencode

from fastapi import APIRouter, Form, HTTPException, Query, Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy import select

from config.settings import SingleSignOn
from db import accounts
from db.models import Account, Role
from node.network import PeerError
from node.web import api
from node.web.access import COOKIE, LoggedIn, address_of, node_of
from node.web.gate import gate_of
from node.web.pages import OWN_ADDRESS, render

# One for each sign-on under way, named by its state, so that two tabs can log in at once.
SIGN_ON_COOKIE, SIGN_ON_S = "cinenode_sign_on_", 900
# The provider would otherwise let the next person at a shared workstation in, and sign, as the last one.
ASK_AGAIN_COOKIE, ASK_AGAIN_S = "cinenode_ask_again", 400 * 86400
# A browser drops a cookie of over 4 kB.
MAX_WANTED_LENGTH = 1000
NO_ROLE = "You are in none of the groups that may use cinenode. Ask whoever manages the hospital's logins."

log = logging.getLogger(__name__)
router = APIRouter()

Wanted = Annotated[str, Query(alias="next")]


@router.get("/login")
def login_form(request: Request, wanted: Wanted = "") -> Response:
    with node_of(request).database.read() as session:
        has_accounts = session.scalar(select(Account.id).limit(1)) is not None
    return _form(request, wanted, locked=not (has_accounts or node_of(request).settings.sso))


@router.post("/login")
def log_in(
    request: Request,
    name: Annotated[str, Form()] = "",
    password: Annotated[str, Form()] = "",
    wanted: Annotated[str, Form(alias="next")] = "",
) -> Response:
    try:
        return _admit(request, gate_of(request).log_in(request, name, password), wanted)
    except HTTPException as refusal:
        return _form(request, wanted, refusal.status_code, error=refusal.detail)


@router.get("/login/sso")
def go_to_provider(request: Request, wanted: Wanted = "") -> Response:
    from node import openid

    try:
        begun = openid.begin(_sso(request), ASK_AGAIN_COOKIE in request.cookies)
    except PeerError as fault:
        return _provider_failed(request, wanted, fault)
    response = RedirectResponse(begun["url"], 303)
    kept = {"nonce": begun["nonce"], "verifier": begun["code_verifier"]}
    kept["next"] = wanted if len(wanted) <= MAX_WANTED_LENGTH else ""
    _set_cookie(request, response, SIGN_ON_COOKIE + begun["state"], urlencode(kept), "/login", SIGN_ON_S)
    return response


@router.get("/login/sso/callback")
def return_from_provider(request: Request, state: str = "", code: str = "") -> Response:
    kept = dict(parse_qsl(request.cookies.get(SIGN_ON_COOKIE + state, "")))
    if not {"nonce", "verifier"} <= kept.keys():
        return _form(request, "", 400, error="This login took too long, or began in another browser. Try again.")
    response = _sign_on(request, code, kept["nonce"], kept["verifier"], kept.get("next", ""))
    response.delete_cookie(SIGN_ON_COOKIE + state, "/login")
    return response


def _sign_on(request: Request, code: str, nonce: str, verifier: str, wanted: str) -> Response:
    from node import openid

    if not code:
        said = request.query_params.get("error_description") or request.query_params.get("error", "")
        return _form(request, wanted, 401, error=f"The provider did not log you in. It said: {said[:300]}")
    try:
        person = openid.finish(_sso(request), code, nonce, verifier)
    except PeerError as fault:
        return _provider_failed(request, wanted, fault)
    with node_of(request).database.write() as session:
        account, token = accounts.find_subject(session, person.subject), None
        if person.role:
            account = account or accounts.add_subject(session, person.subject, person.login_name, person.role)
            accounts.follow_provider(session, account, person.full_name, person.role)
            token = accounts.start_login(session, account.id, timedelta(hours=_sso(request).login_hours))
        elif account:
            accounts.end_logins(session, account)
        who = account.name if account else accounts.name_like(session, person.login_name)
        action, detail = (
            (accounts.LOGGED_IN, f"as {person.role}") if token else (accounts.FAILED_LOGIN, "in no mapped group")
        )
        accounts.audit(session, who, address_of(request), action, detail=f"single sign-on, {detail}")
    if token is None:
        return _asking_again(request, _form(request, wanted, 403, error=NO_ROLE))
    response = _admit(request, token, wanted)
    response.delete_cookie(ASK_AGAIN_COOKIE, "/login")
    return response


@router.post("/logout")
def log_out(request: Request, user: LoggedIn) -> Response:
    api.log_out(user)
    response = RedirectResponse("/login", 303)
    response.delete_cookie(COOKIE)
    return _asking_again(request, response) if user.from_provider else response


def _sso(request: Request) -> SingleSignOn:
    if (sso := node_of(request).settings.sso) is None:
        raise HTTPException(404, "The config has no [sso] section.")
    return sso


def _form(request: Request, wanted: str, status_code: int = 200, **context: object) -> Response:
    return render(request, "login", status_code, wanted=wanted, sso=node_of(request).settings.sso, **context)


def _provider_failed(request: Request, wanted: str, fault: PeerError) -> Response:
    log.error("Single sign-on failed. %s", fault)
    error = "Single sign-on is not working, and the node's log says why. The node's own accounts still work."
    return _form(request, wanted, 502, error=error)


def _admit(request: Request, token: str, wanted: str) -> Response:
    with node_of(request).database.read() as session:
        account = accounts.account_for(session, token)
        home = "/read" if account and account.role is Role.READER else "/"
    response = RedirectResponse(wanted if OWN_ADDRESS.fullmatch(wanted) else home, 303)
    _set_cookie(request, response, COOKIE, token)
    return response


def _asking_again(request: Request, response: Response) -> Response:
    _set_cookie(request, response, ASK_AGAIN_COOKIE, "1", "/login", ASK_AGAIN_S)
    return response


def _set_cookie(
    request: Request, response: Response, name: str, value: str, path: str = "/", max_age: int | None = None
) -> None:
    web = node_of(request).settings.web
    # Lax, because a strict cookie would be left behind by a link from the PACS's or the provider's own pages.
    response.set_cookie(
        name, value, max_age, path=path, httponly=True, samesite="lax", secure=bool(web.tls or web.proxy)
    )
