"""A node whose back end really crashes, hangs or stays spoilt. No GPU takes part, so this proves nothing of one."""

from functools import partial

import pytest

from tests.support import mishaps
from tests.support.forked_node import ForkedNode
from tests.support.processes import wait_for
from tests.support.toy_exam import toy_study

pytestmark = pytest.mark.slow
CRASH, HANG = "import ctypes; ctypes.string_at(0)", "import time; time.sleep(3600)"


def node_with(folder, prepare, **analysis):
    return ForkedNode(folder, [mishaps.TOY_ON_A_BACKEND], prepare, analysis=analysis)


def measured_on(node):
    node.send(study := toy_study())
    job = node.finish(study)
    return job.result and job.result.document["notes"][-1], job.attempts


@pytest.mark.parametrize(("source", "fault"), [(CRASH, "exit code -11"), (HANG, "did not finish within 5 s")])
def test_a_tensorrt_that_crashes_or_hangs_on_import_is_passed_over_by_every_later_worker(source, fault, tmp_path):
    (tmp_path / "tensorrt.py").write_text(source)
    with node_with(tmp_path, partial(mishaps.install_tensorrt, tmp_path, 5)) as node:
        assert measured_on(node) == ("openvino", 0)
        assert 'cinenode_backend_failures{pipeline="toy"} 1.0' in node.get("/metrics").text
        (worker,) = node.workers()
        worker.kill()
        wait_for(lambda: worker.status() == "zombie", "the worker's end")
        assert measured_on(node) == ("openvino", 0)
        (complaint,) = [line for line in node.log.splitlines() if "ERROR" in line]
        assert ("tensorrt back end FAILED" in complaint, fault in complaint) == (True, True)


def test_a_back_end_that_the_config_names_is_not_replaced_when_it_crashes(tmp_path):
    (tmp_path / "tensorrt.py").write_text(CRASH)
    node = node_with(tmp_path, partial(mishaps.install_tensorrt, tmp_path, 60), backend="tensorrt")
    node.launch()
    assert node.process.wait(60) == 1
    assert node.log.startswith("Error: The models could not be loaded.")
    assert "crashed" in node.log


def test_a_gpu_fault_costs_one_attempt_and_a_second_moves_the_work_to_the_processor(tmp_path):
    (faults := tmp_path / "faults").mkdir()
    with node_with(tmp_path, partial(mishaps.install_faulty_gpu, faults)) as node:
        assert measured_on(node) == ("tensorrt", 0)
        (faults / "first").touch()
        assert [measured_on(node) for _ in range(2)] == [("tensorrt", 1), ("tensorrt", 0)]
        assert 'cinenode_backend_failures{pipeline="toy"} 0.0' in node.get("/metrics").text
        (faults / "second").touch()
        assert [measured_on(node) for _ in range(2)] == [("openvino", 1), ("openvino", 0)]
        assert 'cinenode_backend_failures{pipeline="toy"} 1.0' in node.get("/metrics").text
        assert node.get("/healthz").status_code == 200
