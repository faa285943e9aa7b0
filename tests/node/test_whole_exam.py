"""Every part of the MR exam at once, through what can befall a signed report."""

import json

import pytest

from dicom_io.write.publication import PICTURES, Publication
from node.exams.exam import Exam
from node.exams.registry import MR
from pipeline.maps.summary import Kind
from tests.support import flow, maps
from tests.support.dicom_checks import number, texts
from tests.support.late_enhancement import late
from tests.support.reading_node import ReadingNode, tiny_exam
from tests.support.rendered import pdf_pages
from tests.support.studies import changed, flat

pytestmark = pytest.mark.slow
OF_EACH_PART = {"lv_ef_pct", "aorta_net_ml", "mitral_regurgitant_pct", "scar_pct", "native_t1_ms", "ecv_pct"}


def whole_exam():
    like = (cines := flat(tiny_exam()))[0]
    t1s = (maps.sources(kind, like) for kind in (Kind.NATIVE_T1, Kind.POST_T1))
    return [*cines, *flat(flow.pair(flow.AORTIC, like, 30)), *late(like), *flat(t1s)]


def pdf_of(node, result):
    folder = node.data.results / result.folder
    *_, pdf = Exam(MR, node.settings).render(folder, MR.report_type.read(folder), Publication(), PICTURES)
    return " ".join(pdf_pages(pdf.dataset))


def test_a_signed_exam_stands_through_echoes_a_resend_a_new_name_and_the_loss_of_its_images(tmp_path):
    node, images = ReadingNode(tmp_path), whole_exam()
    job = node.take(images)
    accepted = {f"maps.{each['digest'][:16]}.accepted": True for each in job.result.document["map_slices"]}
    shown = node.sign_as_shown(job, **accepted, **{"scar.confirmed": "transmural", "maps.haematocrit": 42})
    signed = node.settle().result
    assert shown["measurements"].keys() >= OF_EACH_PART
    assert "andidate" not in json.dumps(texts(node.verified()[0])) + pdf_of(node, signed)

    sent = len(node.pacs.objects)
    node.take(list(node.pacs.objects))
    node.take(images)
    assert (len(node.pacs.objects), node.version(images).result.id) == (sent, signed.id)

    respelt = node.take(changed(images, PatientName="Respelt^Name")).result
    assert (respelt.signed_by, respelt.document["measurements"]) == ("ann", shown["measurements"])
    assert {str(each.PatientName) for each in node.pacs.objects[sent:]} == {"Respelt^Name"}

    node.remove_images()
    again = node.sign_as_shown(node.version(images), left_out=["lv", "maps", "pattern"])
    last = node.settle().result
    assert again["measurements"].keys() & OF_EACH_PART == {"aorta_net_ml", "scar_pct"}
    said = [json.dumps(texts(node.verified()[-1])), pdf_of(node, last)]
    said.append(node.exams["cine"].transcript(MR.report_type.model_validate(last.document)).as_text())
    for each in said:
        assert [word for word in ("itral regurg", "ECV", "T1", "(LVEF", "Wall motion") if word in each] == []
        assert "transmural" in each
    assert number(node.verified()[-1], "SCAR-PCT") == shown["measurements"]["scar_pct"]
