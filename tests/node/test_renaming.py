"""Destinations are renamed, removed and put back while results wait for them."""

import pytest
from sqlalchemy import select

from config.settings import DimseDestination
from db import destinations, jobs, outbox
from db.models import Delivery
from db.terms import NotAllowed
from node.jobs import renaming
from tests.support.still_node import DESTINATION, StillNode
from tests.support.toy_exam import toy_exam, toy_study

ELSEWHERE = {"ae_title": "NEW", "host": "127.0.0.1", "port": 105}


@pytest.fixture
def start(tmp_path):
    nodes = []

    def with_destinations(*configured):
        nodes.append(StillNode(tmp_path, toy_exam(), destinations=configured, results={"hold_older_than_days": 7}))
        nodes[-1].catch_up()
        return nodes[-1]

    yield with_destinations
    for node in nodes:
        node.database.engine.dispose()


@pytest.fixture
def history(start):
    """The jobs of a study that was sent, one that is held for its age, and one that waits for a paused PACS."""
    node = start(DESTINATION)
    sent, held = node.take(toy_study()), node.take(toy_study(StudyDate="20200101"))
    node.pause()
    return sent, held, node.take(toy_study())


def states(node):
    with node.database.read() as session:
        return [(each.destination, each.state) for each in session.scalars(select(Delivery).order_by(Delivery.id))][::2]


def resume(node, label):
    with node.database.write() as session:
        outbox.set_paused(session, label, False)
    node.deliver()


@pytest.mark.parametrize("change", [{"name": "NEW"}, {"ae_title": "NEW"}])
def test_a_new_name_at_the_same_address_keeps_its_queue_its_pause_and_its_history(change, start, history):
    node = start(DESTINATION | change)
    node.deliver()
    assert states(node) == [("NEW", "sent"), ("NEW", "held"), ("NEW", "pending")]
    node.mark(history[0])
    resume(node, "NEW")
    arrived = [(each.PatientID, "wrong" in each.SeriesDescription.lower()) for each in node.shelves["NEW"].objects]
    assert set(arrived) == {(history[2].study.patient_id, False), (history[0].study.patient_id, True)}


def test_a_removed_destination_keeps_no_images_and_gets_its_queue_back_if_it_returns(start, history):
    node = start(ELSEWHERE)
    assert states(node) == [("PACS", "sent"), ("PACS", "cancelled"), ("PACS", "cancelled")]
    with node.database.read() as session:
        assert destinations.stranded(session) == {"PACS": 4}
    node.act(jobs.run_again, history[2])
    node.settle()
    node.remove_images()
    node = start(DESTINATION)
    resume(node, "PACS")
    assert states(node)[:3] == [("PACS", "sent"), ("PACS", "held"), ("PACS", "sent")]


def test_a_new_name_and_address_take_a_command_and_get_only_what_they_should(start, history):
    node = start(ELSEWHERE | {"kinds": ["sr"]})
    node.mark(history[1])
    with node.database.write() as session:
        for old, new in (("NEW", "NEW"), ("PACS", "TYPO"), ("TYPO", "NEW")):
            with pytest.raises(NotAllowed):
                renaming.move(session, node.settings, old, new)
        assert renaming.move(session, node.settings, "PACS", "NEW") == 1
        assert destinations.stranded(session) == {}
    resume(node, "NEW")
    assert [each.PatientID for each in node.shelves["NEW"].objects] == [history[2].study.patient_id]


@pytest.mark.parametrize(
    ("known", "configured", "expected"),
    [
        ({}, [{"name": "A"}], {"PACS": "A"}),
        ({}, [{"name": "A"}, {"name": "B"}], {}),
        ({"PACS": "127.0.0.1:104"}, [{}, {"name": "A"}], {}),
        ({"PACS": "127.0.0.1:104"}, [{"name": "A", "port": 105}], {}),
        ({"PACS": "127.0.0.1:104"}, [{"name": "A"}, {"name": "B"}], {}),
        ({"PACS": "127.0.0.1:104", "A": "127.0.0.1:104"}, [{"name": "A"}], {}),
        ({"PACS": "127.0.0.1:104", "B": "127.0.0.1:104"}, [{"name": "A"}], {}),
    ],
)
def test_nothing_is_renamed_on_a_guess(known, configured, expected):
    assert renaming.renamed(known, [DimseDestination(**DESTINATION | each) for each in configured]) == expected
