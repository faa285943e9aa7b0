"""PostgreSQL, and a Dask scheduler with two worker processes."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from distributed import Client

from db.models import Base
from node.exams.cluster import Cluster, ClusterFault
from node.exams.function.cluster import segment_on_worker
from pipeline.cine.segmented import AS_FOUND
from tests.support import studies
from tests.support.acdc_folders import write_patient
from tests.support.archive import Archive
from tests.support.hearts import HEARTS, drawn
from tests.support.processes import LOOPBACK, cinenode, free_port, kill_tree, server, wait_for
from tests.support.running_node import RunningNode

DASK = [sys.executable, "-m", "dask"]


def test_postgresql_takes_the_same_migrations_and_an_outage_loses_nothing(postgres, tmp_path):
    url, control = postgres
    with (
        Archive() as archive,
        RunningNode(tmp_path, database={"url": url}, destinations=[archive.destination()]) as node,
    ):
        with node.database.engine.connect() as connection:
            assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []
        first, second = studies.phantom(SpecificCharacterSet="ISO_IR 192", PatientName="Zoë\0^山田"), studies.phantom()
        node.send(first)
        node.await_state(first, "running")
        control("stop", "-m", "immediate")
        assert (node.send(second[:1]), node.get("/healthz").status_code) == ([0xA700], 503)
        wait_for(lambda: "cannot use the database" in node.log, "the node to notice")
        control("start")
        assert set(node.send(second)) == {0}
        for study in (first, second):
            node.deliver(study)
            assert len(archive.held(study, "SR")) == 1
        assert "sent 23/23" in node.command("jobs", "--search", "ZOË").stdout
        assert node.command("jobs", "--show", "attention").stdout == "No job matches.\n"
        assert "cinenode_results" in node.get("/metrics").text
        assert not (node.settings.data_dir / "cinenode.db").exists()


@pytest.fixture
def dask(tmp_path):
    """The scheduler's address, a client, and each process by its name."""
    port = free_port()
    address, log = f"tcp://{LOOPBACK}:{port}", tmp_path / "dask.log"
    quiet = ["--host", LOOPBACK, "--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"]
    with ExitStack() as stack:
        processes = {"scheduler": stack.enter_context(server([*DASK, "scheduler", "--port", port, *quiet], log, port))}
        for name in "ab":
            worker = [*DASK, "worker", address, "--name", name, "--no-nanny", "--nthreads", 1, *quiet]
            processes[name] = stack.enter_context(server(worker, log))
        client = stack.enter_context(Client(address, set_as_default=False))
        client.wait_for_workers(2)
        yield address, client, processes


def busy_worker(client):
    busy = wait_for(lambda: [worker for worker, tasks in client.processing().items() if tasks], "a worker to start")
    return client.scheduler_info()["workers"][busy[0]]["name"]


def test_losing_a_dask_worker_or_the_scheduler_loses_no_study(dask, tmp_path):
    address, client, processes = dask
    with RunningNode(tmp_path, shipped=True, analysis={"scheduler_address": address}) as node:
        node.send(study := studies.phantom())
        kill_tree(processes[busy_worker(client)])
        client.close()
        on_cluster = node.finish(study).result.document
        ended = {name: process.poll() for name, process in processes.items()}
        assert on_cluster["software"]["backend"].endswith("(on the cluster)"), ended

        with pytest.raises(ClusterFault, match="holds bundle"):
            Cluster(address, 60).run(segment_on_worker, drawn("NOR")[0], AS_FOUND, "another-bundle")
        cohort = [write_patient(tmp_path / name, HEARTS[name]) for name in ("DCM", "HCM")]
        assert cinenode("analyze", *cohort, "--out", tmp_path / "out", "--scheduler", address).returncode == 0
        for name in ("DCM", "HCM"):
            assert (
                "(on the cluster)"
                in json.loads((tmp_path / "out" / name / "result.json").read_text())["software"]["backend"]
            )

        kill_tree(processes["scheduler"])
        node.send(study := studies.phantom())
        at_home = node.finish(study).result.document
        assert "on the node, because the scheduler" in at_home["software"]["backend"]
        assert at_home["measurements"] == on_cluster["measurements"]


@pytest.mark.parametrize(("lost", "reason"), [("ab", "lost its last worker"), (["scheduler"], "gave no result")])
def test_a_study_does_not_wait_for_a_cluster_that_died_under_it(lost, reason, dask, models):
    address, client, processes = dask
    with ThreadPoolExecutor(1) as thread:
        study = thread.submit(
            Cluster(address, 600).run, segment_on_worker, drawn("NOR")[0], AS_FOUND, models.manifest.identity
        )
        busy_worker(client)
        client.close()
        for name in lost:
            kill_tree(processes[name])
        with pytest.raises(ClusterFault, match=reason) as fault:
            study.result()
    assert "TimeoutError" not in str(fault.value)
