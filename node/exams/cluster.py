"""Runs one piece of work on a Dask cluster."""

import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from pipeline.errors import Rejection, UserError

CONNECT_TIMEOUT_S = 5
ROLL_CALL_S = 2

Answer = TypeVar("Answer")


class ClusterFault(Exception):
    pass


class Cluster:
    def __init__(self, address: str, timeout_s: float) -> None:
        try:
            import distributed  # noqa: F401
        except ModuleNotFoundError:
            raise UserError("A scheduler address needs Dask. Install the `cluster` extra.") from None
        self._address, self._timeout_s = address, timeout_s

    def connect(self) -> Any:
        from distributed import Client

        try:
            client = Client(self._address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ClusterFault(f"the scheduler at {self._address} cannot be reached") from error
        if not client.nthreads():
            client.close()
            raise ClusterFault("the cluster has no workers")
        return client

    def run(self, work: Callable[..., Answer], *arguments: object) -> Answer:
        # A connection for each study costs little, and needs no repair after the scheduler restarts.
        with self.connect() as client:
            # Dask gives the task to another worker if its own dies.
            task = client.submit(work, *arguments, pure=False)
            try:
                answer: Answer = self._result(client, task)
            except (Rejection, ClusterFault):
                raise
            except Exception as error:  # Whatever went wrong out there, the node can still do the work.
                raise ClusterFault(f"the cluster gave no result ({type(error).__name__})") from error
        return answer

    def _result(self, client: Any, task: Any) -> Any:
        deadline = time.monotonic() + self._timeout_s
        ended = threading.Event()
        task.add_done_callback(lambda _: ended.set())
        while not ended.wait(ROLL_CALL_S) and time.monotonic() < deadline:
            # Dask would keep the task until a new worker joined.
            if not client.nthreads():
                raise ClusterFault("the cluster lost its last worker")
        return task.result(max(deadline - time.monotonic(), ROLL_CALL_S))
