"""When a preview rests for arriving images."""

import threading
from itertools import count
from types import SimpleNamespace

import pytest

from node.reading import turns


@pytest.mark.parametrize(
    ("arriving", "queued", "rest_s"), [(True, True, turns.LONGEST_REST_S), (False, True, 0), (True, False, 0)]
)
def test_only_a_queue_of_previews_rests_and_only_while_images_arrive(monkeypatch, arriving, queued, rest_s):
    rests, lock = [], threading.Lock()
    monkeypatch.setattr(turns, "time", SimpleNamespace(monotonic=count().__next__, sleep=rests.append))
    shared, images_stored = turns.Turns(), count(step=int(arriving)).__next__
    with shared.take(images_stored):
        pass

    class Held:
        """As if another preview let go just as this one came."""

        __enter__, __exit__, locked = lock.__enter__, lock.__exit__, staticmethod(lambda: queued)

    shared._lock = Held()
    with shared.take(images_stored):
        assert sum(rests) == rest_s
