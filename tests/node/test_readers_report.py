"""The signed report is the reader's: what they leave out, what they write, and what becomes of both."""

import json
import re

import pytest

from db import accounts
from db.models import ResultVersion, Role
from db.terms import NotAllowed
from dicom_io.write.publication import PICTURES, Publication
from dicom_io.write.writer import plain
from node.exams.function.files import SERIES_FILE
from node.jobs import learning
from node.web import commands, reading
from node.web.access import User
from pipeline.cine.result import CineReport
from pipeline.imaging.contours import Structure
from pipeline.report.unabridged import UNABRIDGED_FILE
from tests.support.dicom_checks import content_items, seg_labels, texts, validator_errors
from tests.support.reading import circle
from tests.support.reading_node import MR, ReadingNode, tiny_exam
from tests.support.rendered import as_read, pdf_pages
from tests.support.studies import changed, flat

pytestmark = pytest.mark.slow
THROMBUS = {"lv": "Apical thrombus."}


@pytest.fixture
def node(tmp_path):
    node = ReadingNode(tmp_path)
    yield node
    node.database.engine.dispose()


def user(node, name="ann"):
    return User(name, Role.READER, "", "", node)


def named(sr, meaning):
    return [each for each in content_items(sr) if each.ConceptNameCodeSequence[0].CodeMeaning == meaning]


def pdf_of(node, result):
    report = CineReport.model_validate(result.document)
    outputs = MR.presentation.render(node.data.results / result.folder, report, Publication(), PICTURES, {})
    return pdf_pages(as_read(each for each in outputs if each.name == "report")["report"])


def left_out_in(shown):
    return {each["key"] for section in shown["offered"] for each in (section, *section["findings"]) if each["left_out"]}


def test_a_signed_report_leads_with_the_reader_and_lacks_the_pattern_and_the_radial_strain(node, tmp_path):
    first = node.take(study := flat(tiny_exam()))
    automatic = first.result.document
    assert automatic["diagnosis"]
    assert "lv_grs_pct" in automatic["measurements"]
    with node.database.write() as session:
        accounts.set_title(accounts.add_account(session, "ann", Role.READER, ""), "Radiologist")
    shown = node.sign_as_shown(first, conclusion="No regional pattern.", comments=THROMBUS)
    node.settle()
    signed, (sr,) = node.current(study), node.verified()
    assert (signed.document["sections"], signed.document["measurements"]) == (shown["sections"], shown["measurements"])
    assert json.loads((node.data.results / signed.folder / "result.json").read_text()) == signed.document
    pages = pdf_of(node, signed)
    assert pages[0].index("No regional pattern.") < pages[0].index("Technique") < pages[0].index("Apical thrombus.")
    copied = reading.as_text(user(node), node.version(study).id, {}, None, None)["text"]
    assert copied.index("IMPRESSION\nNo regional") < copied.index("TECHNIQUE") < copied.index("Apical thrombus.")
    assert all("Signed by ann, Radiologist, on" in each for each in (copied, *pages, " ".join(texts(sr))))
    for words in (" ".join(pages), copied, " ".join(texts(sr)), json.dumps(signed.document | {"left_out": None})):
        for gone in ("losest", "lassifier", "GRS", "lv_grs", "adial strain", "accepted the automatic", "either side"):
            assert gone not in words
    assert not named(sr, "Global radial strain")
    (impression,), (comment,) = named(sr, "Impression"), named(sr, "Left ventricle, reader's comment")
    assert (impression.TextValue, comment.TextValue) == ("No regional pattern.", "Apical thrombus.")
    assert [str(named(each, "Person Observer Name")[0].PersonName) for each in (impression, comment)] == ["ann"] * 2
    assert validator_errors(sr, tmp_path) == []


def test_what_was_left_out_stands_is_not_new_and_comes_back_when_it_is_taken_in(node, tmp_path):
    first = node.take(study := tiny_exam()[0])
    asked = {"conclusion": "LV only.", "left_out": ["rv", "pattern"], "comments": THROMBUS}
    commands.act_on_job(user(node), first.id, commands.JobAction.SIGN, asked)
    node.settle()
    signed = node.current(study)
    assert re.findall(r".{30}RV(?! insertion).{30}", " ".join(pdf_of(node, signed))) == []
    assert not any("RVE" in each or "Right ventr" in each for each in texts(node.verified()[0]))
    assert Structure.RV not in seg_labels(node.pacs.having("SEG")[-1], node.pacs.objects)[0]
    with node.database.read() as session:
        assert learning.export_cases(session, node.settings, tmp_path / "cases") == 0

    node.take(study := changed(study, PatientName="Respelt^Name"))
    reissued = node.version(study)
    assert (reissued.result.version, reissued.result.amends, reissued.result.document) == (3, None, signed.document)
    assert {"rv", "rv_size", "pattern"} <= left_out_in(node.preview(reissued))
    shown = node.sign_as_shown(reissued, "bob", left_out=[])
    assert shown["measurements"] == first.result.document["measurements"]
    assert shown["diagnosis"] == first.result.document["diagnosis"]
    node.settle()
    assert node.current(study).document["sections"] == shown["sections"]
    assert "Apical thrombus." in texts(node.verified()[-1])
    assert Structure.RV in seg_labels(node.pacs.having("SEG")[-1], node.pacs.objects)[0]


def test_a_colleague_s_words_are_neither_dropped_nor_signed_unseen(node):
    first = node.take(study := tiny_exam()[0])
    node.sign_as_shown(first, conclusion="See the apex.", comments=THROMBUS)
    node.settle()
    node.take(changed(study, PatientWeight=140))
    amendment = node.version(study)
    assert not any("GRS" in each or "section" in each for each in amendment.result.news)
    signed = reading.opening(user(node, "bob"), amendment.id)["signed"]
    assert (signed["reader"], signed["conclusion"], signed["comments"]) == ("ann", "See the apex.", THROMBUS)
    with pytest.raises(NotAllowed, match="has comments on lv"):
        node.sign(amendment, "bob")

    def comments(**changes):
        return CineReport.model_validate(node.preview(amendment, "bob", **changes)["report"]).comments

    assert comments(comments={"other": "Effusion."}) == THROMBUS | {"other": "Effusion."}
    assert comments(comments={"lv": ""}) == {}
    with pytest.raises(NotAllowed, match="no section or finding patern"):
        node.sign(amendment, "bob", left_out=["patern"], comments=THROMBUS)
    seen = node.preview(amendment, "bob")["digest"]
    with pytest.raises(NotAllowed, match="not the one that this page showed"):
        node.sign(amendment, "bob", seen=seen, left_out=[])


def test_an_impression_cannot_go_stale_unnoticed_and_nothing_impossible_is_signed(node):
    first = node.take(tiny_exam()[0])
    document = first.result.document
    typed = f"Follow up in 6 months. LVEF {document['measurements']['lv_ef_pct']}%."
    before = reading.preview(user(node), first.id, {}, None, impression=typed)
    assert before["contradictions"] == []
    assert before["start"]
    assert not any(map(str.isdigit, before["start"]))
    later = {"es_phase": document["stack"]["es_phase"] + 2}
    after = reading.preview(user(node), first.id, later, None, impression=typed)
    assert after["contradictions"][0].endswith(f"LVEF is {after['report']['measurements']['lv_ef_pct']}%.")
    assert after["digest"] == node.preview(first, "ann", **later)["digest"]

    huge = {"phase": document["stack"]["ed_phase"], "border": "rv", "outlines": [circle((90, 90), 120)]}
    with pytest.raises(NotAllowed, match=r"The RVEDV of \d{4} mL cannot be right"):
        node.sign(first, drawn=[huge | {"slice": number} for number in range(1, document["stack"]["slices"] + 1)])
    stray = huge | {"phase": document["stack"]["es_phase"] + 1, "slice": 4}
    spelt_out = {"part": "function", "digest": "", "label": "rv", "paths": huge["outlines"], "slice": 4}
    for changes in ({"drawn": [stray]}, {"annotations": [spelt_out | {"phase": stray["phase"]}]}):
        with pytest.raises(NotAllowed, match="neither ED nor ES"):
            node.sign(first, **changes)
    large = [huge | {"slice": number} for number in (3, 4, 5)]
    node.sign(first, drawn=large)
    signed = node.settle().result.document
    assert any("RVEDV" in each and "implausible" in each for each in signed["reasons"])


def test_typed_words_outlast_sending_without_a_signature_and_an_edit_of_a_later_version(node):
    first, ann, bob = node.take(study := tiny_exam()[0]), user(node), user(node, "bob")
    reading.save_draft(bob, first.id, {"written": "Bob's."}, 0, "page")
    changes = {"weight_kg": 90, "comments": THROMBUS}
    reading.save_draft(ann, first.id, {"written": "Ann's.", "changes": changes}, 0, "page")
    reading.send(ann, first.id, changes, None, None, 1)
    node.settle()
    second = node.version(study)
    assert "thrombus" not in json.dumps(second.result.document)
    opened = reading.opening(ann, second.id)
    assert opened["draft"]["content"] == {"written": "Ann's.", "changes": {"comments": THROMBUS}}
    assert opened["earlier_draft"] is None

    reading.save_draft(bob, second.id, {"changes": {"sex": "F"}}, 0, "page")
    assert reading.opening(bob, second.id)["earlier_draft"]["content"] == {"written": "Bob's."}
    reading.save_draft(bob, second.id, {"written": "Bob's."}, 1, "page", answered=1)
    assert reading.opening(bob, second.id)["earlier_draft"] is None


def test_a_report_that_was_signed_before_there_were_sections_opens_and_is_reissued_as_it_was(node):
    first = node.take(study := tiny_exam()[0])
    node.sign(first, "ann", "As it was.")
    node.settle()
    newer = {"sections", "left_out", "limitations", "ef_floors", "wall_motion"}
    with node.database.write() as session:
        signed = session.get(ResultVersion, node.current(study).id)
        old = {key: value for key, value in first.result.document.items() if key not in newer}
        signed.document = old = old | {"signature": signed.document["signature"]}
        (node.data.results / signed.folder / "result.json").write_text(json.dumps(old))
        (node.data.results / signed.folder / UNABRIDGED_FILE).unlink()
    shown = node.preview(node.version(study))
    assert (shown["problems"], shown["report"]["diagnosis"]) == ([], None)
    assert {"pattern", "radial_strain"} <= left_out_in(shown)
    assert "GRS" in reading.as_text(user(node), node.version(study).id, {}, None, None)["text"]

    node.take(study := changed(study, PatientName="Respelt^Name"))
    reissued = node.version(study).result
    assert (reissued.version, reissued.amends, old.items() <= reissued.document.items()) == (3, None, True)
    assert named(node.verified()[-1], "Impression")[0].TextValue == plain(old["narrative"])
    summary = pdf_of(node, reissued)[0]
    assert all(each in summary for each in ("Reader's conclusion As it was.", "Closest of five", "Radial strain"))


def test_a_result_that_cannot_be_reopened_is_signed_without_what_is_left_out(node):
    first = node.take(tiny_exam()[0])
    (node.data.results / first.result.folder / SERIES_FILE).unlink()
    node.sign(first, left_out=["strain", "pattern"], comments=THROMBUS)
    signed = CineReport.model_validate(node.settle().result.document)
    assert (signed.comments, signed.strain, signed.diagnosis) == (THROMBUS, None, None)
    assert not any("strain" in each.lower() for each in texts(node.verified()[0]))
