"""Previews take turns, with each other and with arriving images. All of them share one interpreter."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# A study's first preview can take seconds.
LONGEST_REST_S = 0.5


class Turns:
    """Threads that measure at once finish no sooner, and each is one more that the listener must wait behind."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._rest_s = 0.0

    @contextmanager
    def take(self, images_stored: Callable[[], int]) -> Iterator[None]:
        """While images arrive, a queue of previews leaves them two thirds of the time. A reader alone never waits."""
        is_queued = self._lock.locked()
        with self._lock:
            if is_queued:
                time.sleep(self._rest_s)
            started, before = time.monotonic(), images_stored()
            yield
            taken = time.monotonic() - started
            self._rest_s = min(2 * taken, LONGEST_REST_S) if images_stored() > before else 0
