"""3,000 images from DCMTK's storescu: to Orthanc, and to a node that is idle, analysing, or busy with readers."""

import os
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from benchmarks.common import STUDY, hardware
from pipeline.cine.phantom import Phantom
from tests.support import studies
from tests.support.orthanc import Orthanc, storescu
from tests.support.raw_sender import RawSender
from tests.support.reading import client_for
from tests.support.running_node import RunningNode

LARGE = Phantom(phases=250, slices=12, pixels=256)
# Enough to keep the worker busy for as long as the images come.
QUEUED_STUDIES = 5
PREVIEWS_AT_ONCE, SILENT_ASSOCIATIONS = 60, 48


def seconds_to_send(port, files, called="CINENODE"):
    # Or each would pay for what the one before left to be written.
    os.sync()
    started = time.monotonic()
    storescu(port, files, called=called).check_returncode()
    return time.monotonic() - started


def seconds_beside_previews(node, files):
    """Also gives how many previews were answered meanwhile."""
    node.send(study := studies.phantom(STUDY))
    api, path, over = client_for(node, "bench"), f"/api/read/{node.finish(study).id}/preview", threading.Event()

    def edit(weight_kg):
        count = 0
        while not (count and over.is_set()):
            api.post(path, json={"changes": {"weight_kg": weight_kg}}).raise_for_status()
            count += 1
        return count - 1

    api.post(path, json={"changes": {"weight_kg": 40}}).raise_for_status()
    with ThreadPoolExecutor(PREVIEWS_AT_ONCE) as readers:
        counts = readers.map(edit, range(50, 50 + PREVIEWS_AT_ONCE))
        try:
            taken = seconds_to_send(node.port, files)
        finally:
            over.set()
        return taken, sum(counts)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder, seconds = Path(scratch), {}
        count = len(studies.save(studies.phantom(LARGE), files := folder / "files"))
        with Orthanc().running(folder / "orthanc") as orthanc:
            seconds["Orthanc"] = seconds_to_send(orthanc.dicom_port, files, "ORTHANC")
        with RunningNode(folder / "idle", listener={"quiet_seconds": 600}) as node:
            seconds["the node, idle"] = seconds_to_send(node.port, files)
        with RunningNode(folder / "open", listener={"quiet_seconds": 600}) as node, ExitStack() as links:
            for _ in range(SILENT_ASSOCIATIONS):
                links.enter_context(RawSender(node.port))
            seconds[f"the node, beside {SILENT_ASSOCIATIONS} silent associations"] = seconds_to_send(node.port, files)
        with RunningNode(folder / "busy", shipped=True) as node:
            queued = [studies.phantom(STUDY) for _ in range(QUEUED_STUDIES)]
            studies.save(studies.flat(queued), folder / "queued")
            seconds_to_send(node.port, folder / "queued")
            node.await_state(queued[0], "running", "done")
            seconds["the node, analysing"] = seconds_to_send(node.port, files)
            assert any(job.state != "done" for study in queued for job in node.jobs(study)), "The worker fell idle."
        with RunningNode(folder / "read", listener={"quiet_seconds": 2}) as node:
            taken, previews = seconds_beside_previews(node, files)
            seconds[f"the node, answering {previews} previews, {PREVIEWS_AT_ONCE} at once"] = taken
    print(f"{hardware()}\n{count} images")
    for name, taken in seconds.items():
        print(f"{taken:6.1f} s  {1000 * taken / count:5.2f} ms each  {name}")


if __name__ == "__main__":
    main()
