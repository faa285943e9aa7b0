"""Lets an association's two threads doze while pynetdicom has nothing to do.

Each would wake a thousand times a second, and fifty open associations would leave the node time for nothing else.
"""

import threading
from collections.abc import Callable
from typing import Any, cast

from pynetdicom import evt
from pynetdicom.association import Association

DOZE_S = 0.05


class _Checkpoint(threading.Event):
    """The association's own thread passes it on every turn. Images never concern that thread."""

    def __init__(self) -> None:
        super().__init__()
        self.set()
        self.news, self.is_dozing = threading.Event(), False

    def wait(self, timeout: float | None = None) -> bool:
        self.is_dozing = not self.news.wait(DOZE_S)
        self.news.clear()
        return super().wait(timeout)

    def wake(self, _: evt.Event) -> None:
        self.is_dozing = False
        self.news.set()


def let_doze(link: Association, await_data: Callable[[], object]) -> None:
    """`await_data` returns when the socket has some, or after a moment."""
    dul, checkpoint = cast(Any, link.dul), _Checkpoint()
    look_at_socket = dul._is_transport_event

    def look_patiently() -> object:
        if checkpoint.is_dozing:
            await_data()
        return look_at_socket()

    link._reactor_checkpoint, dul._is_transport_event = checkpoint, look_patiently
    link.bind(evt.EVT_FSM_TRANSITION, checkpoint.wake)
