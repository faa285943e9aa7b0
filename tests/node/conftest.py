import pytest

from tests.support.archive import Archive
from tests.support.running_node import RunningNode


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
