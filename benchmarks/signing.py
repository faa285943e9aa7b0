"""From Sign to the verified SR in the PACS: on an idle node, and with ten studies queued."""

import statistics
import tempfile
import threading
import time
from pathlib import Path

from benchmarks.common import STUDY, hardware
from tests.support import studies
from tests.support.archive import Archive
from tests.support.orthanc import storescu
from tests.support.reading import client_for
from tests.support.running_node import RunningNode

SIGNATURES, QUEUED = 4, 10


def main():
    verified = threading.Event()

    def note(event):
        if event.dataset.get("VerificationFlag") == "VERIFIED":
            verified.set()
        return 0

    def seconds_to_sign(job):
        digest = api.post(f"/api/read/{job.id}/preview", json={}).raise_for_status().json()["digest"]
        # A reader looks before they sign.
        time.sleep(1.5)
        verified.clear()
        started = time.monotonic()
        api.post(f"/api/read/{job.id}/send", json={"conclusion": "Normal.", "digest": digest}).raise_for_status()
        assert verified.wait(120)
        return time.monotonic() - started

    with tempfile.TemporaryDirectory() as folder, Archive() as archive:
        archive.behaviour = note
        with RunningNode(Path(folder), shipped=True, destinations=[archive.destination()]) as node:
            api, jobs = client_for(node, "bench"), []
            api.get("/read")
            for _ in range(2 * SIGNATURES + 1):
                node.send(study := studies.phantom(STUDY))
                jobs.append(node.deliver(study))
            seconds_to_sign(jobs.pop())
            seconds = {"idle": [seconds_to_sign(job) for job in jobs[:SIGNATURES]]}
            queued = [studies.phantom(STUDY) for _ in range(QUEUED)]
            studies.save(studies.flat(queued), files := Path(folder, "queued"))
            storescu(node.port, files).check_returncode()
            seconds[f"with {QUEUED} studies queued"] = [seconds_to_sign(job) for job in jobs[SIGNATURES:]]
            assert any(job.state != "done" for study in queued for job in node.jobs(study)), "The worker fell idle."
    print(f"{hardware()}\nMedians of {SIGNATURES} signatures")
    for name, times in seconds.items():
        print(f"{statistics.median(times):6.2f} s, {max(times):5.2f} s at most  {name}")


if __name__ == "__main__":
    main()
