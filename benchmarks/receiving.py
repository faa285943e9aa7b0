"""3,000 images from DCMTK's storescu: to Orthanc, to an idle node, and to a node that is analysing."""

import tempfile
import time
from pathlib import Path

from benchmarks.common import STUDY, hardware
from pipeline.cine.phantom import Phantom
from tests.support import studies
from tests.support.orthanc import Orthanc, storescu
from tests.support.running_node import RunningNode

LARGE = Phantom(phases=250, slices=12, pixels=256)
# Enough to keep the worker busy for as long as the images come.
QUEUED_STUDIES = 5


def seconds_to_send(port, files, called="CINENODE"):
    started = time.monotonic()
    storescu(port, files, called=called).check_returncode()
    return time.monotonic() - started


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder, seconds = Path(scratch), {}
        count = len(studies.save(studies.phantom(LARGE), files := folder / "files"))
        with Orthanc().running(folder / "orthanc") as orthanc:
            seconds["Orthanc"] = seconds_to_send(orthanc.dicom_port, files, "ORTHANC")
        with RunningNode(folder / "idle", listener={"quiet_seconds": 600}) as node:
            seconds["the node, idle"] = seconds_to_send(node.port, files)
        with RunningNode(folder / "busy", shipped=True) as node:
            queued = [studies.phantom(STUDY) for _ in range(QUEUED_STUDIES)]
            studies.save(studies.flat(queued), folder / "queued")
            seconds_to_send(node.port, folder / "queued")
            node.await_state(queued[0], "running", "done")
            seconds["the node, analysing"] = seconds_to_send(node.port, files)
            assert any(job.state != "done" for study in queued for job in node.jobs(study)), "The worker fell idle."
    print(f"{hardware()}\n{count} images")
    for name, taken in seconds.items():
        print(f"{taken:6.1f} s  {1000 * taken / count:5.2f} ms each  {name}")


if __name__ == "__main__":
    main()
