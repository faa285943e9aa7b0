"""An exam needs a file of its own and a line in the registry, and nothing else."""

import csv
import logging

import pytest

from config.loading import load_settings
from config.settings import Settings
from node.batch.run import Options, analyze_all
from node.exams import registry
from node.service import Node
from tests.support import studies
from tests.support.processes import wait_for
from tests.support.running_node import RunningNode
from tests.support.toy_exam import TOY

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setattr(registry, "REGISTERED", [*registry.REGISTERED, TOY])


def test_a_node_runs_it_beside_cine_on_the_same_images(archive, tmp_path):
    handle = RunningNode(tmp_path, destinations=[archive.destination()])
    with Node(load_settings(handle.config), logging.WARNING) as node:
        node.start()
        handle.send(study := studies.phantom())
        wait_for(lambda: [job.state for job in handle.jobs(study)] == ["done", "done"], lambda: str(handle.jobs(study)))
        wait_for(lambda: archive.held(study, "SR") and archive.held(study, "OT"), "both reports")
        cine, toy = (job.result.document["measurements"] for job in handle.jobs(study))
    handle.database.engine.dispose()
    assert cine["lv_ef_pct"] > 0
    assert toy["bright_pct"] == pytest.approx(100 * sum((studies.pixels_of(each) > 100).mean() for each in study) / 100)


def test_analyze_runs_it_on_what_it_applies_to(tmp_path):
    studies.save(studies.phantom(TriggerTime=None, CardiacNumberOfImages=None)[:3], tmp_path / "stills")
    settings = Settings(data_dir=tmp_path, cine={"bundle": tmp_path / "no bundle is loaded"})
    (case,) = analyze_all(settings, [tmp_path / "stills"], tmp_path / "out", lambda _: None, Options())
    with (tmp_path / "out" / "summary.csv").open(encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert (case.exam.name, float(row["bright_pct"])) == ("toy", case.result.measurements["bright_pct"])
