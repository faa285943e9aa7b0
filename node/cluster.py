"""Runs `analyze` on a Dask cluster. Its workers get pixels and body size, and nothing that says whose they are."""

import os
import threading
import time
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.cine.data import Adjustments, Body, Cine
from pipeline.errors import Rejection, UserError
from pipeline.inference.selection import Choice

if TYPE_CHECKING:
    from pipeline.cine.analysis import Findings
    from pipeline.cine.models import Models

CONNECT_TIMEOUT_S = 5
ROLL_CALL_S = 2
# A network's buffers serve one study at a time, whatever threads a Dask worker has.
_ONE_AT_A_TIME = threading.Lock()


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

    def analyze(self, cine: Cine, body: Body, adjustments: Adjustments, bundle: str) -> "Findings":
        # A connection for each study costs little, and needs no repair after the scheduler restarts.
        with self.connect() as client:
            # Dask gives the task to another worker if its own dies.
            task = client.submit(_analyze_on_worker, cine, body, adjustments, bundle, pure=False)
            try:
                findings: Findings = self._result(client, task)
            except (Rejection, ClusterFault):
                raise
            except Exception as error:  # Whatever went wrong out there, the node can still do the work.
                raise ClusterFault(f"the cluster gave no result ({type(error).__name__})") from error
        return findings

    def _result(self, client: Any, task: Any) -> Any:
        deadline = time.monotonic() + self._timeout_s
        ended = threading.Event()
        task.add_done_callback(lambda _: ended.set())
        while not ended.wait(ROLL_CALL_S) and time.monotonic() < deadline:
            # Dask would keep the task until a new worker joined.
            if not client.nthreads():
                raise ClusterFault("the cluster lost its last worker")
        return task.result(max(deadline - time.monotonic(), ROLL_CALL_S))


@cache
def _worker_models() -> "Models":
    from pipeline.cine.models import load_models

    bundle = os.environ.get("CINENODE_CINE__BUNDLE")
    return load_models(Path(bundle) if bundle else None, Choice(os.environ.get("CINENODE_ANALYSIS__BACKEND", "auto")))


def _analyze_on_worker(cine: Cine, body: Body, adjustments: Adjustments, bundle: str) -> "Findings":
    from pipeline.cine.analysis import analyze

    with _ONE_AT_A_TIME:
        models = _worker_models()
        if models.manifest.identity != bundle:
            raise ClusterFault(f"a worker holds bundle {models.manifest.identity}, and the node {bundle}")
        findings = analyze(cine, body, models, adjustments)
    findings.software.backend = f"{findings.software.backend} (on the cluster)"
    return findings
