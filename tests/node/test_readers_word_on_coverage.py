"""A reader who has looked may say that a stack is whole, or that it is not."""

import pytest

from node.exams.correction import InvalidChange
from tests.support import studies
from tests.support.reading_node import ReadingNode, brighter, says_what_was_shown, tiny_exam

pytestmark = pytest.mark.slow

CREDIT = "Reissued by ann, who judged that the stack covers the whole heart."


@pytest.fixture
def node(tmp_path):
    node = ReadingNode(tmp_path)
    yield node
    node.database.engine.dispose()


def without_base(stack):
    return studies.flat(studies.loops(stack)[0][3:])


def test_the_word_brings_the_grades_back_is_credited_and_can_be_taken_back(node):
    stack = without_base(tiny_exam()[0])
    job = node.take(stack)
    assert (job.result.document["volumes_complete"], job.result.document["ef_floors"]) == (False, {})
    with pytest.raises(InvalidChange, match="coverage"):
        node.reissue(job, coverage="fine")
    mend = node.preview(job)["reasons"][0]["mend"]
    shown = node.sign_as_shown(job, **mend["sets"])
    signed = node.settle()
    assert (signed.result.status, shown["corrections"], bool(shown["ef_floors"])) == ("ok", [CREDIT], True)
    assert says_what_was_shown(node.verified()[-1], shown, node.exams["cine"].catalogue)

    again = node.preview(signed, coverage=None)["report"]
    assert (again["volumes_complete"], again["ef_floors"], again["corrections"]) == (False, {}, [])


def test_the_word_lapses_with_the_images(node):
    stack = without_base(tiny_exam()[0])
    node.reissue(node.take(stack), "ann", coverage="whole")
    assert node.settle().result.document["volumes_complete"]
    document = node.take(brighter(stack)).result.document
    assert (document["volumes_complete"], document["corrections"]) == (False, [])
    assert "The corrections by ann have lapsed" in " ".join(document["reasons"])


def test_views_that_come_later_overrule_the_word(node):
    stack, *views = tiny_exam()
    node.reissue(node.take(without_base(stack)), "ann", coverage="whole")
    node.settle()
    document = node.take(studies.flat(views)).result.document
    assert not document["volumes_complete"]
    assert "mm short of the base" in document["lasting_reasons"][0]


def test_a_stack_alone_asks_about_its_base_and_a_reader_may_find_it_cut(node):
    job = node.take(tiny_exam()[0])
    assert (job.result.status, job.result.document["volumes_complete"]) == ("review", True)
    assert "look whether its base is missing" in " ".join(job.result.document["reasons"])
    node.sign_as_shown(job, coverage="incomplete")
    document = node.settle().result.document
    assert document["reasons"] == ["A reader found that the stack does not cover the whole heart."]
    assert (document["volumes_complete"], document["ef_floors"]) == (False, {})
