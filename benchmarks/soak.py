"""Kills a busy node at seeded moments, while its archive fails and its disk fills, and checks what came through.

It mounts a small file system, so run it as root, or as: unshare --map-root-user --mount python -m benchmarks.soak
"""

import argparse
import random
import tempfile
import threading
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
from sqlalchemy import func, select, text

from benchmarks.common import hardware
from db.models import UNFINISHED, UNSETTLED, Delivery, Job
from node.storage import DataFolder
from tests.support import studies
from tests.support.archive import Archive
from tests.support.forked_node import ForkedNode
from tests.support.processes import wait_for
from tests.support.small_disk import small_disk
from tests.support.toy_exam import BRIGHT, PATIENT_TOY, toy_study

DISK_MB, MIN_FREE_GB = 40, 0.016
# A life is measured in things that happen, so that a slow machine sees as much of them.
MOST_EVENTS, LONGEST_WAIT_S = 14, 4
# The scanner keeps this many studies ahead of the results, so that every stage is busy and none is swamped.
MOST_AHEAD = 3
# Trouble, with its weight. Each life begins under one state of the archive and of the disk, and ends under another.
ARCHIVE = {"well": 6, "down": 2, "refusing": 1, "aborting": 1}
DISK = {"roomy": 7, "filled once": 1, "kept full": 2}


class Scanner(threading.Thread):
    """Sends one study after another. As a PACS does, it tries an image until it is acknowledged, and never again."""

    def __init__(self, node, archive, seed):
        super().__init__(daemon=True)
        self._node, self._archive, self._noise = node, archive, np.random.default_rng(seed)
        self.sent, self.acknowledged, self.finishing = [], [], threading.Event()

    def run(self):
        while not self.finishing.wait(0.2):
            answered = {dataset.StudyInstanceUID for dataset, *_ in self._archive.offered}
            if len(self.sent) - len(answered) >= MOST_AHEAD:
                continue
            self.sent.append(study := toy_study(self._noise))
            before = len(self.acknowledged)
            while rest := study[len(self.acknowledged) - before :]:
                self._node.send_until_cut_off(rest, self.acknowledged, pause_s=0.02)
                time.sleep(0.1)


class Troubles:
    def __init__(self, archive, disk, chance):
        self._archive, self._disk, self._chance = archive, disk, chance
        self._serving, self._is_up = ExitStack(), False
        self.archive, self.disk = "well", "roomy"
        archive.behaviour = self._answer

    def change(self):
        self.set(*(self._chance.choices(list(kind), list(kind.values()))[0] for kind in (ARCHIVE, DISK)))

    def set(self, archive, disk):
        self.archive, self.disk = archive, disk
        if archive == "down":
            self._serving.close()
        elif not self._is_up:
            self._serving.enter_context(self._archive)
        self._is_up = archive != "down"
        if disk == "roomy":
            self._disk.free()
        else:
            self._disk.fill()

    def last(self, seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            if self.disk == "kept full":
                self._disk.fill()
            time.sleep(0.02)

    def _answer(self, event):
        time.sleep(0.05)
        if self.archive == "aborting":
            # It has the object, and the node will never hear so.
            event.assoc.abort()
        return 0xA700 if self.archive == "refusing" else 0


def kill_again_and_again(node, troubles, chance, kills, progress):
    """`progress` changes whenever something happens. Counts what was going on at each kill."""

    def live_a_while():
        events, deadline = chance.randrange(MOST_EVENTS), time.monotonic() + LONGEST_WAIT_S
        seen = {progress()}
        while len(seen) <= events and time.monotonic() < deadline:
            troubles.last(0.02)
            seen.add(progress())
        troubles.last(chance.uniform(0, 0.1))

    tally = Counter()
    while tally["kills"] < kills:
        starts, logged = node.starts, len(node.log)
        node.launch()
        # The other lives end as the node starts.
        if chance.random() < 0.9:
            while node.starts == starts and node.process.poll() is None and "Waiting to start" not in node.log[logged:]:
                troubles.last(0.05)
            live_a_while()
            troubles.change()
            live_a_while()
        else:
            troubles.last(chance.uniform(0, 1))
        if node.process.poll() is None:
            tally["kills"] += 1
            tally["kills while starting"] += node.starts == starts
            tally["kills with the archive failing"] += troubles.archive != "well"
            tally["kills with the disk filled"] += troubles.disk != "roomy"
        else:
            assert "the disk is full" in node.log.splitlines()[-1], node.log
            tally["starts refused for a full disk"] += 1
        node.kill()
        troubles.change()
    return tally


def is_idle(node):
    with node.database.read() as session:
        jobs = session.scalar(select(func.count()).where(Job.state.in_(UNFINISHED)))
        return not jobs and not session.scalar(select(func.count()).where(Delivery.state.in_(UNSETTLED)))


def faults(node, archive, sent):
    """Counts each kind. A result's measurement depends on every image of its study."""
    uids, contents, stored = defaultdict(set), defaultdict(set), set()
    for dataset, encoded, status in archive.offered:
        what = dataset.StudyInstanceUID, dataset.SeriesDescription.split()[1]
        uids[what].add(dataset.SOPInstanceUID)
        contents[dataset.SOPInstanceUID].add(encoded)
        if status == 0:
            stored.add(what)
    jobs = node.jobs()
    measured = {job.study.uid: job.result.document["measurements"][BRIGHT.key] for job in jobs if job.result}
    true = {
        study[0].StudyInstanceUID: 100 * (np.array([*map(studies.pixels_of, study)]) > 100).mean() for study in sent
    }
    with node.database.read() as session:
        damage = set(session.scalars(text("PRAGMA integrity_check"))) - {"ok"}
    return {
        "studies not measured from all their images": sum(
            abs(measured.get(uid, -1) - true[uid]) > 1e-9 for uid in true
        ),
        "objects that never arrived": len({(uid, kind) for uid in true for kind in ("sr", "pages")} - stored),
        "objects sent under two UIDs": sum(len(each) > 1 for each in uids.values()),
        "UIDs sent with two contents": sum(len(each) > 1 for each in contents.values()),
        "jobs that failed": sum(job.state == "failed" for job in jobs),
        "folders set aside": len(DataFolder(node.settings.data_dir).set_aside()),
        "faults in the database's file": len(damage),
        "tracebacks in the log": node.log.count("Traceback"),
    }


def soak(folder, kills, seed):
    """Gives what happened, and the faults."""
    chance, archive = random.Random(seed), Archive()
    with small_disk(folder / "data", DISK_MB) as disk:
        node = ForkedNode(
            folder,
            [PATIENT_TOY],
            destinations=[archive.destination(kinds=["sr", "pages"], timeout_seconds=5)],
            listener={"quiet_seconds": 0.1, "incomplete_wait_seconds": 3600},
            retention={"min_free_gb": MIN_FREE_GB, "target_free_gb": MIN_FREE_GB, "images_days": 0},
        )
        troubles, scanner = Troubles(archive, disk, chance), Scanner(node, archive, seed)
        troubles.set("well", "roomy")
        with node:
            node.kill()
            scanner.start()
            tally = kill_again_and_again(
                node, troubles, chance, kills, lambda: (node.log_size, len(archive.offered), len(scanner.acknowledged))
            )
            troubles.set("well", "roomy")
            scanner.finishing.set()
            node.start()
            scanner.join(120)
            with suppress(AssertionError):
                wait_for(lambda: is_idle(node), "the queue to empty", 300)
            found = faults(node, archive, scanner.sent)
            tally["jobs cut short by a kill"] = sum("node stopped" in e.text for job in node.jobs() for e in job.events)
        troubles.set("down", "roomy")
    offers = Counter(dataset.SOPInstanceUID for dataset, _, status in archive.offered if status == 0)
    tally["studies"], tally["images"] = len(scanner.sent), len(scanner.acknowledged)
    tally["objects"], tally["most times that one was stored"] = len(offers), max(offers.values(), default=0)
    return tally, found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    arguments, started = parser.parse_args(), time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        tally, found = soak(Path(folder), arguments.kills, arguments.seed)
        if any(found.values()):
            print(Path(folder, "node.log").read_text())
    print(f"{hardware()}; seed {arguments.seed}; {time.monotonic() - started:.0f} s")
    for name, count in (dict(tally) | found).items():
        print(f"{count:7} {name}")
    raise SystemExit(any(found.values()))


if __name__ == "__main__":
    main()
