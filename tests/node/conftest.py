import copy

import pytest

from dicom_io.write.publication import MEASUREMENTS
from tests.support.archive import Archive
from tests.support.running_node import RunningNode
from tests.support.still_node import StillNode


@pytest.fixture(scope="module")
def archive():
    with Archive() as running:
        yield running


@pytest.fixture(scope="module")
def node(archive, tmp_path_factory):
    with RunningNode(tmp_path_factory.mktemp("node"), destinations=[archive.destination()]) as running:
        yield running
        assert "Traceback" not in running.log
        assert "unexpected error" not in running.log


@pytest.fixture
def plain_cine(cine_exam):
    """The MR exam without its pictures, which take most of its time."""
    exam = copy.copy(cine_exam)

    def render(folder, result, publication, kinds):
        return cine_exam.render(folder, result, publication, kinds) if kinds == MEASUREMENTS else []

    exam.render = render
    return exam


@pytest.fixture
def still(plain_cine, tmp_path):
    node = StillNode(tmp_path / "data", plain_cine)
    yield node
    node.database.engine.dispose()
