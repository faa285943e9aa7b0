"""A form is answered with a redirect, so that a reload repeats nothing. What it did waits here for the next page."""

import time
from typing import NamedTuple

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from node.web.access import User

KEPT_S = 60


class Notice(NamedTuple):
    ok: bool
    message: str
    at: float


def redirect(request: Request, user: User, address: str, ok: bool, message: str) -> Response:
    _waiting(request)[user.token] = Notice(ok, message, time.monotonic())
    return RedirectResponse(address, 303)


def take(request: Request, user: User) -> Notice | None:
    """A page that is only refreshing itself, perhaps in another tab, would not show it."""
    if "x-refresh" in request.headers:
        return None
    outcome = _waiting(request).pop(user.token, None)
    return outcome if outcome and time.monotonic() - outcome.at < KEPT_S else None


def _waiting(request: Request) -> dict[str, Notice]:
    """By login."""
    waiting: dict[str, Notice] = request.app.state.outcomes
    return waiting
