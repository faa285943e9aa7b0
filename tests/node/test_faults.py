"""Whatever fails, nothing that was acknowledged is lost."""

import os
import random
import resource
import signal
import threading
import time
from collections import Counter

import pytest
from pydicom import dcmread

from node.storage import DataFolder
from tests.support import studies
from tests.support.archive import Archive
from tests.support.forked_node import ForkedNode
from tests.support.light_bundle import light_bundle
from tests.support.processes import wait_for
from tests.support.running_node import RunningNode
from tests.support.toy_exam import MR_WITH_ONE_PAGE

pytestmark = pytest.mark.slow
KILLS = 30
PHASES = ("receiving", "analysing", "sending")


def test_kill_9_at_random_moments_loses_nothing_and_duplicates_nothing(tmp_path):
    chance, sent = random.Random(5), []
    with (
        Archive() as archive,
        ForkedNode(
            tmp_path,
            [MR_WITH_ONE_PAGE],
            cine={"bundle": light_bundle()},
            destinations=[archive.destination()],
            listener={"incomplete_wait_seconds": 600},
        ) as node,
    ):
        data = DataFolder(node.settings.data_dir)
        for phase in PHASES * (KILLS // len(PHASES)):
            if phase == "receiving":
                sent.append(study := studies.phantom())
                acknowledged = []
            sender = threading.Thread(
                target=node.send_until_cut_off, args=(study[len(acknowledged) :] or study[:1], acknowledged)
            )
            sender.start()
            moment = chance.randrange(1, 20)
            if phase == "receiving":
                wait_for(lambda count=3 * moment, got=acknowledged: len(got) >= count, "images")
            elif phase == "analysing":
                sender.join()
                node.await_state(study, "running")
                time.sleep(chance.uniform(0, 0.6))
            else:
                archive.behaviour = lambda _: time.sleep(0.02) or 0
                wait_for(lambda count=moment, study=study: len(archive.held(study)) >= count, "results")
            assert node.workers()
            node.kill()
            sender.join()
            for image in acknowledged:
                assert dcmread(data.image(image.StudyInstanceUID, image.SOPInstanceUID)).PixelData == image.PixelData
            node.start()
        for study in sent:
            result = node.deliver(study).result
            assert (result.version, result.document["stack"]["slices"], result.pictures_done) == (1, 10, True)
            assert Counter(each.Modality for each in archive.held(study)) == {"MR": 20, "SEG": 2, "SR": 1}


def test_a_worker_that_crashes_or_hangs_is_replaced_and_the_queue_moves_on(tmp_path, archive):
    with RunningNode(
        tmp_path, destinations=[archive.destination()], analysis={"timeout_seconds": 8, "attempts": 2}
    ) as node:
        doomed, healthy = studies.phantom(), studies.phantom()
        # A named pipe blocks its reader for ever, as a decoder in a loop would.
        link = node.associate(doomed)
        for image in doomed:
            link.send_c_store(image)
        trap = DataFolder(node.settings.data_dir).image(doomed[0].StudyInstanceUID, doomed[0].SOPInstanceUID)
        trap.unlink()
        os.mkfifo(trap)
        link.release()
        node.await_state(doomed, "running")
        time.sleep(1)
        node.workers()[0].send_signal(signal.SIGSEGV)
        node.send(healthy)
        job = node.await_state(doomed, "failed")
        assert any("crashed" in event.text for event in job.events)
        assert job.reason == "The worker did not finish within 8 s. Gave up after 2 tries."
        node.deliver(healthy)
        assert node.get("/healthz").status_code == 200


def test_a_worker_that_runs_out_of_memory_fails_its_study_with_the_reason(tmp_path):
    with RunningNode(tmp_path, analysis={"memory_limit_mb": 1100, "attempts": 1}) as node:
        large = studies.repainted(
            studies.phantom(), lambda pixels, _: pixels.repeat(9, 0).repeat(9, 1), PixelSpacing=[0.167, 0.167]
        )
        node.send(large)
        assert "more than 1100 MB of memory" in node.await_state(large, "failed").reason
        node.send(study := studies.past_the_base(studies.phantom()))
        assert node.finish(study).result.status == "ok"


def test_a_full_disk_is_refused_before_anything_is_written(tmp_path):
    with RunningNode(tmp_path, retention={"min_free_gb": 100_000}) as node:
        assert node.send(studies.phantom()[:2]) == [0xA700] * 2
        assert (list((node.settings.data_dir / "spool").iterdir()), node.jobs()) == ([], [])
        health = node.get("/healthz")
        assert (health.status_code, health.json()["checks"]["disk"]) == (503, False)


def test_a_write_that_fails_midway_leaves_no_half_file_and_sigterm_drains(tmp_path, archive):
    with RunningNode(tmp_path, wrapper=["setsid"], destinations=[archive.destination()]) as node:
        study = studies.phantom()
        resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (20_000, resource.RLIM_INFINITY))
        assert node.send(study[:1]) == [0xA700]
        resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert [path for path in (node.settings.data_dir / "spool").rglob("*") if path.is_file()] == []

        node.send(study)
        arriving = studies.phantom()
        link = node.associate(arriving)
        node.await_state(study, "running")
        # The whole group, as `timeout` and some supervisors do it.
        os.killpg(node.process.pid, signal.SIGTERM)
        wait_for(lambda: "Stopping" in node.log, "the drain")
        assert {link.send_c_store(image).Status for image in arriving} == {0}
        link.release()
        assert node.process.wait(90) == 0
        assert (node.jobs(study)[0].state, "worker" in node.log) == ("done", False)
        node.start()
        node.deliver(study)
        node.deliver(arriving)
