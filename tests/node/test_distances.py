"""The caliper: a named distance is in the report, the SR and the PDF, as the reader's own text."""

import pytest

from dicom_io.write.publication import OutputKind, Publication
from node.exams.correction import InvalidChange
from node.exams.registry import MR
from tests.support import studies
from tests.support.dicom_checks import content_items, number, texts, validator_errors
from tests.support.reading_node import ReadingNode, brighter, tiny_exam
from tests.support.rendered import pdf_pages

pytestmark = pytest.mark.slow

NAME = "Größe <b>#root</b> $x$ \\"


@pytest.fixture
def node(tmp_path):
    return ReadingNode(tmp_path)


def distance(digest, label=NAME, ends=((10, 20), (40, 60)), **more):
    return {"part": "distances", "digest": digest, "phase": 2, "label": label, "paths": ends and [ends]} | more


def digests(node, job):
    sheet = node.preview(job)["sheet"]
    return sheet["digest"], sheet["views"][-1]["digest"]


def test_named_distances_are_signed_and_one_that_is_left_out_or_unnamed_is_not(node, tmp_path):
    job = node.take(study := studies.flat(tiny_exam()))
    stack, view = digests(node, job)
    drawn = [distance(view), distance(stack, "Effusion", ((5, 5), (5, 12)), slice=3), distance(stack, "")]
    said = {each["label"]: each for each in node.preview(job, annotations=drawn)["report"]["distances"]}
    assert {label: (each["length_mm"], each["place"]) for label, each in said.items()} == {
        NAME: (50, "the four-chamber view, phase 2"),
        "Effusion": (7, "the short-axis stack, slice 3, phase 2"),
    }
    node.sign_as_shown(job, annotations=drawn, left_out=[said["Effusion"]["key"]])
    signed = node.settle()
    (sr,), result = node.verified(), node.current(study)
    assert (number(sr, "410668003"), NAME in texts(sr), validator_errors(sr, tmp_path)) == (50, True, [])
    report, folder = MR.report_type.model_validate(result.document), node.data.results / result.folder
    (pdf,) = MR.presentation.render(folder, report, Publication(), {OutputKind.PDF}, {})
    words = " ".join(pdf_pages(pdf.dataset))
    assert f"{NAME}: 50 mm" in words
    assert "Effusion" not in " ".join([words, str(result.document), *map(str, content_items(sr))])

    taken_back = node.preview(signed, annotations=[distance(view, ends=None)], left_out=[])
    assert [each["label"] for each in taken_back["report"]["distances"]] == ["Effusion"]


def test_a_distance_lapses_aloud_with_its_own_images_alone(node):
    stack, two, four = tiny_exam()
    job = node.take([*stack, *two, *four])
    on_stack, on_view = digests(node, job)
    node.send(job, "ann", annotations=[distance(on_view, "Root"), distance(on_stack, "Effusion")])
    node.settle()
    document = node.take(brighter(four)).result.document
    assert [each["label"] for each in document["distances"]] == ["Effusion"]
    assert any("What ann measured with the caliper has lapsed" in each for each in document["reasons"])


def test_what_is_no_distance_is_refused(node):
    job = node.take(studies.flat(tiny_exam()))
    _, view = digests(node, job)
    for wrong, words in (
        (distance(view, ends=((1, 1), (1, 1))), "two points"),
        (distance(view, ends=((1, 1), (9, 9), (20, 3))), "two points"),
        (distance(view, ends=((1, 1), (900, 1))), "outside the image"),
        (distance(view, "a\nb"), "one line"),
        (distance(view, phase=99), "only 10 phases"),
        (distance(""), "digest"),
    ):
        with pytest.raises(InvalidChange, match=words):
            node.preview(job, annotations=[wrong])
    assert "does not have" in node.preview(job, annotations=[distance("gone")])["problems"][0]["text"]
