"""The wall clock is set back or forward, while the node runs or while it is stopped."""

from datetime import timedelta
from functools import partial

import pytest
from sqlalchemy import select

from db import deadlines, jobs, models, outbox
from db.models import Delivery
from tests.support import mishaps
from tests.support.archive import Archive
from tests.support.forked_node import ForkedNode
from tests.support.processes import wait_for
from tests.support.still_node import StillNode
from tests.support.toy_exam import PATIENT_TOY, toy_exam, toy_study

HOUR_S = 3600


@pytest.fixture
def turn(monkeypatch):
    true = models.datetime

    def by(**offset):
        moved = type("Moved", (), {"now": lambda zone: true.now(zone) + timedelta(**offset)})
        monkeypatch.setattr(models, "datetime", moved)

    return by


@pytest.fixture
def still(tmp_path):
    node = StillNode(tmp_path, toy_exam())
    yield node
    node.database.engine.dispose()


def test_after_a_start_with_the_clock_set_back_nothing_waits_longer_than_it_would_have(still, turn):
    still.receive(toy_study())
    still.run_next_job()
    still.receive(toy_study())
    turn(days=-1)
    still.catch_up()
    still.deliver()
    assert len(still.pacs.objects) == 2
    assert timedelta(seconds=50) < still.last_job().due_at - models.now() <= timedelta(seconds=60)


def test_a_leap_forward_closes_no_study_and_gives_up_no_delivery(still, turn):
    still.receive(toy_study())
    still.run_next_job()
    still.receive(toy_study())
    turn(days=30)
    with still.database.write() as session:
        deadlines.put_off(session, timedelta(days=30))
        jobs.close_quiet(session, (), timedelta())
        outbox.mark_failed(session, delivery := session.scalar(select(Delivery)), "Down.", False, timedelta(days=7))
    assert (still.last_job().state, delivery.state) == ("receiving", "pending")


def test_a_leap_forward_ages_no_file_until_it_has_stood_for_a_week(still, turn, monkeypatch):
    still.take(toy_study())
    turn(days=3650)
    still.retention.run()
    assert (still.last_job().study.images_kept, bool(still.last_job().result.folder)) == (True, True)
    monkeypatch.setattr("node.upkeep.retention.DISTRUST", timedelta())
    still.retention.run()
    assert (still.last_job().study.images_kept, bool(still.last_job().result.folder)) == (False, False)


def test_a_signature_does_not_pass_over_images_that_seem_to_have_come_earlier(still, turn):
    study = toy_study()
    still.sign(still.take(study[:5]))
    turn(hours=-1)
    still.receive(study[5:])
    still.settle()
    assert [(each.signed_by, each.amends) for each in still.results()] == [(None, None), ("reader", None), (None, 2)]


@pytest.mark.slow
def test_a_running_node_goes_on_through_every_step(tmp_path):
    mishaps.turn_clock(clock := tmp_path / "clock", 0)
    with (
        Archive() as archive,
        ForkedNode(
            tmp_path,
            [PATIENT_TOY],
            partial(mishaps.set_clock_by, clock),
            destinations=[archive.destination()],
            listener={"quiet_seconds": 1, "incomplete_wait_seconds": 600},
        ) as node,
    ):
        node.send((waiting := toy_study())[:4])
        node.await_state(waiting, "waiting")
        for steps, offset_s in enumerate((-HOUR_S, 3650 * 24 * HOUR_S, 0), start=1):
            node.send(study := toy_study())
            mishaps.turn_clock(clock, offset_s)
            node.deliver(study)
            wait_for(lambda steps=steps: node.log.count("The clock has been set") == steps, lambda: node.log)
            assert (node.jobs(waiting)[0].state, node.get("/healthz").status_code) == ("waiting", 200)
        node.send(waiting[4:])
        assert node.deliver(waiting).result.version == 1
        assert len(archive.offered) == 4
