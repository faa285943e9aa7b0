"""Who is asking, and whether they may."""

import hashlib
import hmac
import threading
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException, Request

from db import accounts
from db.models import Role
from node.service import Node

COOKIE = "cinenode_login"
REPEAT_VIEW_S = 600


class NotLoggedIn(Exception):
    pass


def node_of(request: Request) -> Node:
    node: Node = request.app.state.node
    return node


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""


@dataclass(frozen=True)
class User:
    name: str
    role: Role
    address: str
    token: str
    node: Node
    full_name: str = ""
    from_provider: bool = False

    @property
    def signs_as(self) -> str:
        return self.full_name or self.name

    @property
    def csrf_token(self) -> str:
        return _csrf_token(self.token)

    def may(self, role: str) -> bool:
        ranks = list(Role)
        return ranks.index(self.role) >= ranks.index(Role(role))

    def require(self, role: Role) -> None:
        if not self.may(role):
            raise HTTPException(403, f"This needs the {role} role, and you have the {self.role} role.")

    def record(self, action: str, job_id: int | None = None, detail: str = "", job_ids: Iterable[int] = ()) -> None:
        with self.node.database.write() as session:
            accounts.audit(session, self.name, self.address, action, job_id, detail, job_ids)


def _csrf_token(login_token: str) -> str:
    return hmac.new(login_token.encode(), b"csrf", hashlib.sha256).hexdigest()


async def _token(request: Request) -> str:
    """A browser sends its cookie with any site's request, so a change must also prove that it came from our page."""
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return bearer
    if not (token := request.cookies.get(COOKIE)):
        raise NotLoggedIn
    if request.method not in ("GET", "HEAD"):
        check_origin(request)
        offered = request.headers.get("x-csrf-token") or (await request.form()).get("csrf_token")
        if not hmac.compare_digest(str(offered).encode(), _csrf_token(token).encode()):
            raise HTTPException(403, "This form has expired, or came from another site. Reload the page.")
    return token


def _user(request: Request, token: Annotated[str, Depends(_token)]) -> User:
    with node_of(request).database.read() as session:
        if (account := accounts.account_for(session, token)) is None:
            raise NotLoggedIn
        from_provider, address = account.subject is not None, address_of(request)
        user = User(account.name, account.role, address, token, node_of(request), account.full_name, from_provider)
    request.state.user = user
    return user


LoggedIn = Annotated[User, Depends(_user)]


def check_origin(request: Request) -> None:
    origin = request.headers.get("origin")
    if origin is not None and urlsplit(origin).netloc != request.headers.get("host"):
        raise HTTPException(403, "This request came from another site.")


class ViewLog:
    """Pages refresh themselves, so seeing the same thing again within minutes is audited once."""

    def __init__(self) -> None:
        self._seen: dict[tuple[object, ...], float] = {}
        self._lock = threading.Lock()

    def record_list(self, user: User, action: str, job_ids: Sequence[int]) -> None:
        self.record(user, action, detail=f"jobs: {' '.join(map(str, job_ids)) or 'none'}", job_ids=job_ids)

    def record(
        self, user: User, action: str, job_id: int | None = None, detail: str = "", job_ids: Iterable[int] = ()
    ) -> None:
        key, moment = (user.token, action, job_id, detail), time.monotonic()
        with self._lock:
            self._seen = {seen: at for seen, at in self._seen.items() if moment - at < REPEAT_VIEW_S}
            # Within the lock, because a browser asks for all of a report's pages at once.
            if key not in self._seen:
                user.record(action, job_id, detail, job_ids)
                self._seen[key] = moment
