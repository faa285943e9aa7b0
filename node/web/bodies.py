"""Mends the text of every request's body, so that no route meets a character that it cannot store or send back."""

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from db.json_text import well_formed


class WellFormedBodies:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_read = scope["type"] != "http"

        async def mended() -> Message:
            nonlocal is_read
            if is_read:
                return await receive()
            is_read = True
            return {"type": "http.request", "body": well_formed(await Request(scope, receive).body())}

        await self._app(scope, mended, send)
