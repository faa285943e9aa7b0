"""A reader scores the wall's motion, and sees the patient's earlier studies."""

import json
from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from pydicom.sr.codedict import codes

from config.settings import Settings
from db.models import ResultVersion, Role
from db.terms import NotAllowed
from dicom_io.write.cine.wall_motion import MOTION_CODES, SEGMENT_CODES, WALL_MOTION
from node.exams.abilities import Earlier
from node.exams.exam import Exam
from node.exams.registry import MR
from node.web import reading
from node.web.app import create_app
from tests.support import studies
from tests.support.dicom_checks import content_items, texts, validator_errors
from tests.support.reading import token_for
from tests.support.reading_node import TINY, tiny_exam
from tests.support.served_node import ServedNode
from tests.support.still_dashboard import Browser

pytestmark = pytest.mark.slow
MENDED_SLICE = 5
WEAK = replace(TINY, radial_shortening=0.12)


@pytest.fixture
def node(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "warm_up", lambda node: None)
    node = ServedNode(tmp_path / "data")
    yield node
    node.database.engine.dispose()


def browser_of(node, name, role=Role.ADMINISTRATOR):
    browser = Browser(create_app(node), follow_redirects=False)
    browser.cookies["cinenode_login"] = token_for(node, name, role)
    return browser


def study_of(year, heart=TINY, patient="TWICE"):
    return studies.exam(heart, [], PatientID=patient, StudyDate=f"{year}0101")


def scores_in(sr):
    """By AHA number: the score, and who gave it."""
    numbers = {code.value: number for number, code in enumerate(SEGMENT_CODES, start=1)}
    items = [each for each in content_items(sr) if each.ConceptNameCodeSequence[0].CodeValue == WALL_MOTION.value]
    coded = [[each.ConceptCodeSequence[0] for each in (item, *item.ContentSequence)] for item in items]
    return {numbers[site.CodeValue]: (score.CodeMeaning, by.CodeValue) for score, site, by in coded}


def test_the_codes_are_those_of_the_standard_s_lists():
    assert {code[:3] for code in SEGMENT_CODES} == {code[:3] for code in codes.cid3717.concepts.values()}
    assert {code[:3] for code in MOTION_CODES.values()} < {code[:3] for code in codes.cid3703.concepts.values()}
    assert codes.SCT.LeftVentricularWallMotion == WALL_MOTION


def test_a_reader_s_scores_are_what_is_signed_and_they_stand_until_taken_back(node, tmp_path):
    job = node.take(stack := tiny_exam()[0])
    assert set(scores_in(node.pacs.having("SR")[0]).values()) == {("Normal wall motion", "PROPOSED")}
    scores = {"17": "dyskinetic", "4": "akinetic"}
    (bullseye,) = node.preview(job, wall_motion=scores)["bullseyes"]
    anterior, _, _, inferior, *_, apex = bullseye["segments"]
    assert (anterior["from_degrees"], anterior["to_degrees"], anterior["chosen"], apex["ring"]) == (60, 120, False, 3)
    assert (inferior["name"], inferior["value"], inferior["proposed"]) == ("Basal inferior", "akinetic", "normal")

    node.sign_as_shown(job, wall_motion=scores)
    node.settle()
    (sr,) = node.verified()
    by_readers = {number: score for number, (score, by) in scores_in(sr).items() if by == "READER"}
    assert (by_readers, len(scores_in(sr))) == ({4: "Akinesis", 17: "Dyskinesis"}, 17)
    assert "There is dyskinesis of the apex, and akinesis of the basal inferior wall." in " ".join(texts(sr))
    assert "No regional wall motion" not in " ".join(texts(sr))
    assert validator_errors(sr, tmp_path) == []

    signed = node.version(stack)
    assert "wall motion: 4 akinetic, 17 dyskinetic" in browser_of(node, "ann").words(f"/jobs/{signed.id}")
    assert node.preview(signed, wall_motion=scores)["changes"] == []
    assert node.preview(signed, weight_kg=80)["report"]["wall_motion"]["scored"] == scores
    assert node.preview(signed, wall_motion={})["report"]["wall_motion"]["overall"] == "normal"
    for wrong, words in (({"18": "normal"}, "from 1 to 17"), ({"4": "weak"}, "'hypokinetic'"), ([4], "dictionary")):
        with pytest.raises(NotAllowed, match=f"wall motion: .*{words}"):
            node.sign(signed, wall_motion=wrong)


def test_a_fall_in_lvef_leads_the_worklist_and_the_room_shows_what_went_before(node):
    first = node.take(oldest := study_of(2019))
    ed = first.result.document["stack"]["ed_phase"]
    (ring,) = np.array(node.preview(first)["sheet"]["images"][0][MENDED_SLICE - 1]["start"]["rv"])
    smaller = [(0.8 * ring + 0.2 * ring.mean(axis=0)).tolist()]
    signed = node.sign_as_shown(
        first, drawn=[{"phase": ed, "slice": MENDED_SLICE, "border": "rv", "outlines": smaller}]
    )
    node.settle()
    wrong, prior = node.take(study_of(2020)), node.take(study_of(2021))
    node.mark(wrong)
    today = node.take(latest := study_of(2022, WEAK))
    stranger = node.take(study_of(2021, patient="OTHER"))
    ann = browser_of(node, "ann")

    top = ann.get("/api/read").json()["results"][0]
    assert (top["job"], top["why"][0]["kind"]) == (today.id, "urgent")
    assert "LVEF has fallen" in " ".join(texts(node.pacs.of(latest).having("SR")[0]))
    shown = ann.call(f"read/{today.id}/preview").json()
    rows, trend = {each["key"]: each for each in shown["numbers"]}, shown["trend"]
    before = prior.result.document["measurements"]
    assert "lv_ef_pct" in shown["report"]["comparison"]["changed"]
    assert (rows["lv_ef_pct"]["earlier"], rows["lv_ef_pct"]["changed"]) == (str(before["lv_ef_pct"]), True)
    assert rows["lv_edv_ml"]["changed"] is False
    assert trend["dates"] == ["2019-01-01", "2021-01-01", "2022-01-01"]
    rv = next(each for each in trend["rows"] if each["key"] == "rv_edv_ml")
    assert rv["values"] == [signed["measurements"]["rv_edv_ml"], before["rv_edv_ml"], rows["rv_edv_ml"]["value"]]
    assert (rv["values"][0] < rv["values"][1], rv["signed"]) == (True, [True, False, False])

    def outlines(earlier):
        return {(each["phase"], each["slice"], each["label"]): each["paths"] for each in earlier["canvas"]["automatic"]}

    path = f"/api/read/{today.id}/earlier"
    usual, mended = ann.get(path).json(), ann.get(path, params={"job": trend["jobs"][0]}).json()
    assert (usual["job"], mended["job"], mended["signature"]["reader"]) == (prior.id, node.version(oldest).id, "ann")
    assert [at for at, paths in outlines(usual).items() if paths != outlines(mended)[at]] == [(ed, MENDED_SLICE, "rv")]
    canvas = usual["canvas"]
    pixels = ann.get(f"/api/read/{usual['job']}/pixels", params={"phase": 1, "source": canvas["source"]})
    assert len(pixels.content) == 2 * canvas["slices"] * canvas["rows"] * canvas["columns"]
    assert [ann.get(path, params={"job": each.id}).status_code for each in (wrong, stranger, today)] == [404] * 3
    assert ann.get(f"/api/read/{stranger.id}/earlier").status_code == 404
    assert Browser(create_app(node)).get(path).status_code == 401
    looks = {each["action"] for each in ann.trail(job=prior.id)}
    assert looks >= {"saw a patient's earlier numbers", "saw a patient's earlier study"}

    node.sign_as_shown(today)
    node.settle()
    assert "urgent" not in str(ann.get("/api/read").json())


def test_a_study_that_was_not_measured_says_what_to_send(node):
    job = node.take(tiny_exam()[1])
    page = browser_of(node, "ann").words(f"/read/{job.id}")
    assert "Nothing was measured" in page
    assert "Send the short-axis cine stack" in page


def test_wall_motion_that_is_left_out_is_nowhere_in_the_signed_report(node):
    shown = node.sign_as_shown(node.take(study_of(2020, WEAK)), left_out=["wall_motion"], wall_motion={"4": "akinetic"})
    node.settle()
    (unsigned, signed) = node.pacs.having("SR")
    assert "global hypokinesis" in " ".join(texts(unsigned))
    assert (shown["wall_motion"], scores_in(signed)) == (None, {})
    assert "kine" not in " ".join([json.dumps(shown), *texts(signed)])


def test_a_fall_that_was_stored_as_no_change_is_not_signed_so(node):
    node.take(study_of(2021))
    today = node.take(study_of(2022, WEAK))
    with node.database.write() as session:
        row = session.get(ResultVersion, today.result_id)
        by_margins = row.document["comparison"] | {"changed": None, "thresholds": {}, "beyond_margins": []}
        row.document = row.document | {"comparison": by_margins, "sections": []}
    with pytest.raises(NotAllowed, match="Sign it in the reading room"):
        node.sign(today)
    assert "lv_ef_pct" in node.sign_as_shown(today)["comparison"]["changed"]


def test_a_site_s_thresholds_reach_the_comparison(tmp_path):
    before = MR.report_type(status="ok", reasons=[], volumes_complete=True, measurements={"lv_ef_pct": 60})
    now = before.model_copy(update={"measurements": {"lv_ef_pct": 54}, "margins": {"lv_ef_pct": (47, 61)}})
    exam = Exam(MR, Settings(data_dir=tmp_path, change={"ef_points": 5, "urgent_under_ef_pct": 55}))
    assert "from 60.0% to 54.0%" in exam.urgent(exam.compare(now, Earlier(before.model_dump(), date(2020, 1, 1))))
