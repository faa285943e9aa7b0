"""How long a running node takes to answer a click that mends a contour."""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import STUDY, hardware
from tests.support import studies
from tests.support.reading import client_for
from tests.support.running_node import RunningNode

CLICKS, LOOKING_S = 30, 5


def timed(node, client, job, gesture, count, what):
    process, waits_ms = psutil.Process(node.process.pid), []
    cpu_s = sum(process.cpu_times()[:2])
    for _ in range(count):
        started = time.perf_counter()
        client.post(f"/api/read/{job.id}/gesture", json={"changes": {}, "gesture": gesture}).raise_for_status()
        waits_ms.append(1000 * (time.perf_counter() - started))
    cpu_ms = 1000 * (sum(process.cpu_times()[:2]) - cpu_s) / count
    print(f"{statistics.median(waits_ms):5.0f} ms median, {max(waits_ms):5.0f} at most, {cpu_ms:4.0f} of CPU   {what}")


def main():
    with tempfile.TemporaryDirectory() as folder, RunningNode(Path(folder), shipped=True) as node:
        node.send(study := studies.phantom(STUDY))
        job = node.finish(study)
        print(f"{hardware()}\n{STUDY.slices} slices of {STUDY.phases} phases, {STUDY.pixels} pixels a side")
        with client_for(node, "bench") as client:
            # The page loads the network, while a reader looks at the study.
            client.get(f"/read/{job.id}").raise_for_status()
            sheet = client.post(f"/api/read/{job.id}/preview", json={"changes": {}}).json()["sheet"]
            time.sleep(LOOKING_S)
            on_the_edge = np.array(sheet["images"][0][1]["start"]["rv"][0])
            click = {"at": (on_the_edge[on_the_edge[:, 0].argmin()] - (5, 0)).tolist()}
            gesture = {"part": "function", "phase": sheet["measured_phases"][0], "slice": 2, "group": "RV"}
            gesture["clicks"] = [click]
            timed(node, client, job, gesture, 1, "the first click")
            timed(node, client, job, gesture, CLICKS, "later clicks")
            node.send(study := studies.phantom(STUDY))
            node.await_state(study, "running")
            timed(node, client, job, gesture, CLICKS // 3, "the same, while the node analyses another study")


if __name__ == "__main__":
    main()
