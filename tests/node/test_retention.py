from datetime import timedelta

import pytest

from config.settings import Settings
from db.models import JobState, now
from node.receiving.intake import Intake
from node.storage import DataFolder, open_database
from node.upkeep.retention import Retention
from tests.support import studies
from tests.support.processes import files_below, wait_for
from tests.support.rows import add_result
from tests.support.running_node import RunningNode

pytestmark = pytest.mark.slow
PROTECTED = {
    "queued": {"state": JobState.QUEUED},
    "failed job": {"state": JobState.FAILED},
    **{f"{state} delivery": {"delivery": state} for state in ("pending", "held", "failed", "uncommitted")},
}


@pytest.mark.parametrize(
    ("target_free_gb", "images_left", "outputs_left"), [(0, {"1 day"}, {"1 day", "30 days"}), (100_000, set(), set())]
)
def test_age_and_watermark_remove_only_what_is_finished_and_sent(target_free_gb, images_left, outputs_left, tmp_path):
    settings = Settings(data_dir=tmp_path, retention={"min_free_gb": 0, "target_free_gb": target_free_gb})
    database, data = open_database(settings), DataFolder(tmp_path)
    ages = {"1 day": 1, "30 days": 30, "100 days": 100} | dict.fromkeys(PROTECTED, 1000)
    with database.write() as session:
        for name, days in ages.items():
            add_result(session, name, at=now() - timedelta(days=days), **PROTECTED.get(name, {}))
            data.study(name).mkdir()
            (data.results / name).mkdir()
    Retention(settings, database, Intake(settings, database, {})).run()
    assert {name for name in ages if data.study(name).exists()} == images_left | set(PROTECTED)
    assert {name for name in ages if (data.results / name).exists()} == outputs_left | set(PROTECTED)


def test_a_study_is_still_known_after_its_files_have_gone(tmp_path, archive):
    with RunningNode(
        tmp_path, destinations=[archive.destination()], retention={"images_days": 0, "outputs_days": 0}
    ) as node:
        node.send(study := studies.phantom())
        node.deliver(study)
        node.stop()
        node.start()
        wait_for(lambda: not files_below(node.settings.data_dir, "*.dcm"), "retention")
        node.send(studies.new_series(study[:1], TriggerTime=None, CardiacNumberOfImages=None))
        assert "Send the whole study again" in node.await_state(study, "failed").reason
        node.send(study)
        assert "Nothing has changed" in node.await_state(study, "done").reason
        assert len(archive.held(study, "SR")) == 1
