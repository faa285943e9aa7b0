"""What a run of corrections on the long-axis views comes to."""

from dataclasses import replace

import pytest

from node.exams.long_axis.standing import OnViews, correction_for, traced_digests
from pipeline.cine.atria.tracings import Traced, Tracing

SQUARE = ((10.0, 10.0), (10.0, 40.0), (40.0, 40.0), (40.0, 10.0))
LA, RA, LV = Tracing(Traced.LA, 10, SQUARE), Tracing(Traced.RA, 10, SQUARE), Tracing(Traced.LV, 0, SQUARE)
VIEWS = {"four": "4ch", "two": "2ch"}


def history(*steps):
    """Each step is an author, a view's digest and name, and all that is then drawn on it."""
    made, drawn = [], {}
    for number, (author, digest, name, *tracings) in enumerate(steps, 1):
        made.append(replace(correction_for(digest, name, author, drawn.get(digest, ()), tracings), id=number))
        drawn[digest] = tracings
    return made


def standing(corrections, views=VIEWS):
    return OnViews.of(corrections, views)


def test_each_tracing_keeps_its_author():
    now = standing(history(("ann", "four", "4ch", LA, LV), ("bob", "four", "4ch", LA, RA)))
    assert now.tracings == {"four": (LA, RA)}
    assert now.credits == (("ann", "the LA (phase 11) on the 4ch view"), ("bob", "the RA (phase 11) on the 4ch view"))


def test_a_correction_says_what_it_drew_and_what_it_took_back():
    changes = correction_for("four", "4ch", "ann", (LA, LV), (LA, RA)).changes
    assert changes == {"view": "4ch", "traced": "drew the RA (phase 11), and took back the LV (phase 1)"}


@pytest.mark.parametrize("views", [{"two": "2ch"}, {"two": "2ch", "new": "4ch"}, {"two": "2ch", "four": "3ch"}])
def test_one_view_lapses_openly_and_the_other_stands(views):
    now = standing(history(("ann", "four", "4ch", LA, RA), ("ann", "two", "2ch", LA)), views)
    assert (now.tracings, now.ids) == ({"two": (LA,)}, (2,))
    assert now.lapses == (
        "What ann drew on the 4ch view (the LA and the RA) has lapsed, because that view has changed or gone.",
    )


def test_nothing_is_said_to_lapse_that_was_taken_back_or_has_been_drawn_again():
    taken_back = history(("ann", "old", "4ch", LA), ("ann", "old", "4ch"))
    drawn_again = history(("ann", "old", "4ch", LA), ("bob", "four", "4ch", LA))
    assert (standing(taken_back).lapses, traced_digests(taken_back)) == ((), set())
    assert standing(drawn_again).lapses == ()
