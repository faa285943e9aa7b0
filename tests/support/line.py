"""A network line to a server on loopback, which a test can cut."""

import socket
import threading
from contextlib import suppress

from tests.support.processes import LOOPBACK, free_port


class Line:
    def __init__(self, to_port):
        self._to_port, self.port = to_port, free_port()
        # The server then gets every request, and its answers are lost.
        self.is_one_way = False

    def __enter__(self):
        self.mend()
        return self

    def __exit__(self, *_):
        self.cut()

    def mend(self):
        self._listening = socket.create_server((LOOPBACK, self.port))
        threading.Thread(target=self._accept, args=(self._listening,), daemon=True).start()

    def cut(self):
        with suppress(OSError), self._listening:
            self._listening.shutdown(socket.SHUT_RDWR)

    def _accept(self, listening):
        with suppress(OSError):
            while True:
                near, far = listening.accept()[0], socket.create_connection((LOOPBACK, self._to_port))
                for ends in ((near, far, False), (far, near, self.is_one_way)):
                    threading.Thread(target=_relay, args=ends, daemon=True).start()


def _relay(source, sink, loses):
    with suppress(OSError), source:
        while received := source.recv(1 << 16):
            if not loses:
                sink.sendall(received)
        if not loses:
            sink.shutdown(socket.SHUT_WR)
