"""Many senders at once, and a study ten times the usual size: nothing lost, flat memory, and linear time."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.common import hardware, memory_mb
from pipeline.cine.phantom import Phantom
from tests.support import studies
from tests.support.archive import Archive
from tests.support.orthanc import storescu
from tests.support.running_node import RunningNode

USUAL = Phantom(phases=20, slices=12, pixels=256)
LARGE = Phantom(phases=200, slices=12, pixels=256)


def run(node, archive, folder, name, drawn, count, senders):
    sent = []
    for number in range(count):
        studies.save(study := studies.phantom(drawn), folder / name / str(number % senders) / str(number))
        sent.append(study[:1])
    started = time.monotonic()
    with ThreadPoolExecutor(senders) as pool:
        for done in pool.map(lambda sender: storescu(node.port, folder / name / str(sender)), range(senders)):
            done.check_returncode()
    received = time.monotonic() - started
    while sum(dataset.Modality == "SR" for dataset, *_ in archive.offered) < count:
        time.sleep(0.5)
    jobs = [node.deliver(study) for study in sent]
    total, images = time.monotonic() - started, sum(job.study.images for job in jobs)
    assert images == count * drawn.phases * drawn.slices
    assert all(job.result.version == len(archive.held(study, "SR")) == 1 for job, study in zip(jobs, sent, strict=True))
    assert all(job.result.document["stack"]["phases"] == drawn.phases for job in jobs)
    archive.offered.clear()
    memory = " + ".join(str(memory_mb(process)) for process in (node.process, *node.workers()))
    print(f"{name:34} {images:6} {received:8.1f} {total:8.1f} {1000 * total / images:9.1f}   {memory}", flush=True)


def main():
    print(f"{hardware()}\n{'':34} images  receive s  all s  ms/image   node + worker MB afterwards")
    with tempfile.TemporaryDirectory() as folder, Archive() as archive:
        rounds = [
            ("warming up", USUAL, 2, 1),
            ("one study", USUAL, 1, 1),
            ("20 studies from 10 senders", USUAL, 20, 10),
            ("one study of ten times the frames", LARGE, 1, 1),
            ("one study again", USUAL, 1, 1),
        ]
        with RunningNode(Path(folder), shipped=True, destinations=[archive.destination()]) as node:
            for each in rounds:
                run(node, archive, Path(folder), *each)


if __name__ == "__main__":
    main()
