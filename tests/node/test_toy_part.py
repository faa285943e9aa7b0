"""A part needs a file of its own and a line in the registry, and nothing else."""

import math

import pytest

from tests.support.dicom_checks import number, texts, validator_errors
from tests.support.reading import circle
from tests.support.reading_node import ReadingNode, brighter, tiny_exam
from tests.support.studies import flat
from tests.support.toy_part import RADIUS_MM, Halo

pytestmark = pytest.mark.slow


class BrokenHalo(Halo):
    def quantify(self, sketches):
        return 1 / 0


def ring(node, job, radius):
    (sketch,) = node.exams["cine"].parts["halo"].load(node.data.results / job.result.folder)
    return {"part": "halo", "digest": sketch.digest, "phase": 1, "label": "halo", "paths": [circle((80, 80), radius)]}


def test_it_is_measured_edited_signed_and_reported_and_its_edit_lapses_alone(tmp_path):
    node, (stack, *views) = ReadingNode(tmp_path / "data", Halo), tiny_exam()
    first = node.take(stack + flat(views))
    assert number(node.pacs.having("SR")[-1], "HALO") == pytest.approx(math.pi * RADIUS_MM**2 / 100, abs=0.1)

    shown = node.sign_as_shown(first, annotations=[ring(node, first, 10)], weight_kg=90)
    node.settle()
    (report,) = node.verified()
    assert number(report, "HALO") == shown["measurements"]["halo_cm2"] == 3.1
    assert {"The halo is small.", "Reissued by ann, who entered a weight of 90 kg; redrew the halo."} <= {
        *texts(report)
    }
    assert validator_errors(report, tmp_path) == []

    amendment = node.take(brighter(flat(views))).result
    assert amendment.document["reasons"] == ["What ann drew on the halo has lapsed, because its images have changed."]
    assert amendment.changes == {"weight_kg": 90}


def test_it_fails_alone(tmp_path):
    found = ReadingNode(tmp_path, BrokenHalo).take(flat(tiny_exam())).result.document
    assert (found["status"], len(found["long_axis"])) == ("ok", 2)
    assert {section["part"] for section in found["sections"]} & {"function", "halo"} == {"function"}
    assert "The halo could not be analysed, because of an internal error." in found["notes"]
