"""Something else fills the disk to its last byte. The file system is real, and small."""

import shutil
from collections import Counter
from functools import partial

import pytest
from sqlalchemy import select

from benchmarks.soak import soak
from db.models import ResultVersion, Study
from node.storage import DataFolder
from tests.support.archive import Archive
from tests.support.forked_node import ForkedNode
from tests.support.processes import wait_for
from tests.support.small_disk import small_disk
from tests.support.still_node import StillNode
from tests.support.toy_exam import PATIENT_TOY, toy_exam, toy_study

pytestmark = pytest.mark.slow
LIMITS = {"min_free_gb": 0.016, "target_free_gb": 0.016}


@pytest.fixture
def disk(tmp_path):
    with small_disk(tmp_path / "data", 40) as mounted:
        yield mounted


def fill_for_good(disk, node):
    """The reserve too. The log is emptied first, or the database would still find room inside it."""
    # Emptying it may grow the database, which takes room.
    node.database.empty_log()
    disk.fill()
    DataFolder(node.settings.data_dir).reserve.unlink(missing_ok=True)
    node.database.empty_log()
    disk.fill()


def test_nothing_is_sent_twice_and_the_node_recovers_alone(disk, tmp_path):
    with (
        Archive() as archive,
        ForkedNode(
            tmp_path, [PATIENT_TOY], destinations=[archive.destination(kinds=["sr", "pages"])], retention=LIMITS
        ) as node,
    ):
        reserve = DataFolder(node.settings.data_dir).reserve
        assert reserve.stat().st_size == 2_000_000
        archive.behaviour = lambda _: fill_for_good(disk, node) or 0
        node.send(first := toy_study())
        wait_for(lambda: "delivery 0 timer cannot use the database" in node.log, lambda: node.log)
        archive.behaviour = lambda _: 0
        second = toy_study()
        assert set(node.send(second)) == {0xA700}
        assert node.get("/healthz").json()["checks"].items() >= {("disk", False), ("database", False)}
        refusal = node.command("jobs")
        assert (refusal.returncode, refusal.stderr.count("\n"), "the disk is full" in refusal.stderr) == (1, 1, True)
        assert len(archive.offered) == 1

        disk.free()
        node.send(second)
        for study in (first, second):
            assert node.deliver(study).attempts == 0
        assert set(Counter(dataset.SOPInstanceUID for dataset, *_ in archive.offered).values()) == {1}
        wait_for(lambda: reserve.exists() and node.get("/healthz").status_code == 200, "the node to be well")
        assert "Traceback" not in node.log


def test_the_reserve_lets_a_node_start_and_deliver_on_a_full_disk(disk, tmp_path):
    archive = Archive()
    with ForkedNode(tmp_path, [PATIENT_TOY], destinations=[archive.destination()], retention=LIMITS) as node:
        node.send(study := toy_study())
        node.finish(study)
        assert node.stop() == 0
        node.database.engine.dispose()
        disk.fill()
        with archive:
            node.start()
            node.deliver(study)
        assert "The reserve has been given up" in node.log


def test_retention_frees_space_though_no_row_can_be_written(disk, tmp_path):
    node = StillNode(tmp_path / "data", toy_exam(), retention=LIMITS)
    for _ in range(3):
        node.take(toy_study())
    # Removing the oldest study's images frees nothing at all.
    shutil.rmtree(node.data.study(node.results()[0].identity["study_uid"]))
    fill_for_good(disk, node)
    node.retention.run()
    assert list(node.data.spool.iterdir()) == list(node.data.results.iterdir()) == []
    disk.free()
    node.retention.run()
    with node.database.read() as session:
        assert set(session.execute(select(Study.images_kept, ResultVersion.folder).join(ResultVersion))) == {
            (False, None)
        }
    node.database.engine.dispose()


@pytest.mark.parametrize("stage", ["examine", "compare_and_render"])
def test_a_job_that_meets_the_full_disk_is_not_failed_for_it(stage, disk, tmp_path):
    node = StillNode(tmp_path / "data", toy_exam(), retention=LIMITS, analysis={"attempts": 1})
    node.receive(toy_study())
    node.workers.meanwhile[stage] = disk.fill if stage == "examine" else partial(fill_for_good, disk, node)
    node.run_next_job()
    assert node.last_job().result is None
    disk.free()
    job = node.settle()
    node.retention.run()
    assert (job.state, job.attempts, len(node.pacs.objects)) == ("done", 0, 2)
    assert [folder.name for folder in node.data.results.iterdir()] == [job.result.folder]
    node.database.engine.dispose()


def test_a_short_soak_finds_no_fault(tmp_path):
    tally, faults = soak(tmp_path, kills=6, seed=1)
    assert tally["studies"] > 1
    assert set(faults.values()) == {0}, faults
