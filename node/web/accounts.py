"""Managing accounts, on the dashboard and through the API. Each change is audited in its own transaction."""

from collections.abc import Callable
from enum import StrEnum
from typing import Annotated, Any

from fastapi import APIRouter, Body, Form, HTTPException, Request, Response

from db import accounts
from db.models import Role
from db.terms import NotAllowed
from node.web import outcomes
from node.web.access import LoggedIn, NotLoggedIn, User
from node.web.gate import gate_of
from node.web.pages import render

router = APIRouter()

Typed = Annotated[str, Form()]


class AccountAction(StrEnum):
    ADD = "add"
    PASSWORD = "password"
    ROLE = "role"
    FULL_NAME = "full-name"
    TITLE = "title"
    END_LOGINS = "end-logins"
    REMOVE = "remove"


# In the audit trail, in the command line's words.
_RECORDED_AS = {
    AccountAction.ADD: "added an account",
    AccountAction.PASSWORD: "changed a password",
    AccountAction.ROLE: "changed a role",
    AccountAction.FULL_NAME: "changed a full name",
    AccountAction.TITLE: "changed a title",
    AccountAction.END_LOGINS: "ended logins",
    AccountAction.REMOVE: "removed an account",
}


@router.get("/api/accounts")
def list_accounts(request: Request, user: LoggedIn) -> dict[str, Any]:
    user.require(Role.ADMINISTRATOR)
    with user.node.database.read() as session:
        listed = [
            {"name": account.name, "role": account.role, "locked": gate_of(request).is_locked(account)}
            | {"full_name": account.full_name, "title": account.title, "single_sign_on": account.subject is not None}
            | activity
            for account, activity in accounts.activity(session)
        ]
    locked = [{"address": address, "until": until} for address, until in gate_of(request).locked_addresses().items()]
    return {"accounts": listed, "locked_addresses": locked}


@router.post("/api/locks/lift")
def lift_lock(request: Request, user: LoggedIn, address: Annotated[str, Body(embed=True)]) -> dict[str, str]:
    user.require(Role.ADMINISTRATOR)
    if not gate_of(request).lift(address):
        raise NotAllowed("There is no lock on that address.")
    user.record("lifted a lock", detail=address)
    return {"message": f"People can log in from {address} again."}


@router.post("/locks/lift")
def lift_lock_form(request: Request, user: LoggedIn, address: Typed = "") -> Response:
    return _answer(request, user, "/accounts", lambda: lift_lock(request, user, address))


@router.post("/api/accounts/{name}/{action}")
def act_on_account(
    request: Request,
    user: LoggedIn,
    name: str,
    action: AccountAction,
    role: Annotated[Role | None, Body()] = None,
    password: Annotated[str, Body()] = "",
    full_name: Annotated[str, Body()] = "",
    title: Annotated[str, Body()] = "",
) -> dict[str, str]:
    user.require(Role.ADMINISTRATOR)
    name = name.strip().casefold()
    if action is AccountAction.ROLE and role is None:
        raise HTTPException(400, "role: Give viewer, reader or administrator.")
    role = role or Role.VIEWER
    hashed = gate_of(request).hash_password(password) if action in (AccountAction.ADD, AccountAction.PASSWORD) else ""
    with user.node.database.write() as session:
        # Another administrator may have removed or demoted this one since the request began.
        if accounts.account_for(session, user.token) is None:
            raise NotLoggedIn
        account, detail = accounts.find_account(session, name), name
        if action is AccountAction.ADD:
            accounts.set_full_name(accounts.add_account(session, name, role, hashed), full_name)
            message, detail = f"Added {name}, as {role}.", f"{name}, {role}"
        elif account is None:
            raise HTTPException(404, f"There is no account named {name}.")
        elif action is AccountAction.PASSWORD:
            accounts.set_password(session, account, hashed, but_for=user.token)
            message = f"Changed the password of {name}."
        elif action is AccountAction.ROLE:
            accounts.set_role(session, account, role)
            message, detail = f"{name} now has the {role} role, and must log in again.", f"{name}, {role}"
        elif action is AccountAction.FULL_NAME:
            accounts.set_full_name(account, full_name)
            message, detail = f"{name} now signs as {accounts.signs_as(account)}.", f"{name}, {account.full_name}"
        elif action is AccountAction.TITLE:
            accounts.set_title(account, title)
            message, detail = f"{name} now signs as {accounts.signs_as(account)}.", f"{name}, {account.title}"
        elif action is AccountAction.END_LOGINS:
            accounts.end_logins(session, account, but_for=user.token)
            message = "Ended your other logins." if name == user.name else f"Ended the logins of {name}."
        else:
            accounts.remove_account(session, account)
            message = f"Removed {name}."
        accounts.audit(session, user.name, user.address, _RECORDED_AS[action], detail=detail)
    return {"message": message}


@router.post("/api/password")
def change_own_password(
    request: Request, user: LoggedIn, current: Annotated[str, Body()], password: Annotated[str, Body()]
) -> dict[str, str]:
    """It needs the current one, so that a browser that was left open does not give the account away."""
    if user.from_provider:
        raise NotAllowed("You log in by single sign-on, so your password is changed at the provider.")
    if gate_of(request).check(request, user.name, current) is None:
        user.record("failed to change a password", detail=user.name)
        raise NotAllowed("The current password is wrong.")
    hashed = gate_of(request).hash_password(password)
    with user.node.database.write() as session:
        if (account := accounts.account_for(session, user.token)) is None:
            raise NotLoggedIn
        accounts.set_password(session, account, hashed, but_for=user.token)
        accounts.audit(session, user.name, user.address, _RECORDED_AS[AccountAction.PASSWORD], detail=user.name)
    return {"message": "Your password has been changed, and your other logins have ended."}


@router.get("/accounts")
def accounts_page(request: Request, user: LoggedIn) -> Response:
    shown = list_accounts(request, user)
    return render(request, "accounts", roles=list(Role), shortest=accounts.MIN_PASSWORD_LENGTH, **shown)


@router.post("/accounts")
def accounts_form(
    request: Request,
    user: LoggedIn,
    action: Annotated[AccountAction, Form()],
    name: Typed = "",
    role: Annotated[Role | None, Form()] = None,
    password: Typed = "",
    again: Typed = "",
    full_name: Typed = "",
    title: Typed = "",
) -> Response:
    def act() -> dict[str, str]:
        return act_on_account(request, user, name, action, role, _twice(password, again), full_name, title)

    user.require(Role.ADMINISTRATOR)
    return _answer(request, user, "/accounts", act)


@router.get("/password")
def password_page(request: Request, user: LoggedIn) -> Response:
    return render(request, "password", shortest=accounts.MIN_PASSWORD_LENGTH)


@router.post("/password")
def password_form(
    request: Request, user: LoggedIn, current: Typed = "", password: Typed = "", again: Typed = ""
) -> Response:
    return _answer(
        request, user, "/password", lambda: change_own_password(request, user, current, _twice(password, again))
    )


def _twice(password: str, again: str) -> str:
    if password != again:
        raise NotAllowed("The two new passwords differ.")
    return password


def _answer(request: Request, user: User, page: str, act: Callable[[], dict[str, str]]) -> Response:
    try:
        return outcomes.redirect(request, user, page, True, act()["message"])
    except NotAllowed as refusal:
        return outcomes.redirect(request, user, page, False, str(refusal))
