"""A signed angiogram holds the candidates that its reader accepted, and no trace of any other."""

import json
import struct

import cv2
import numpy as np
import pytest

from db.terms import NotAllowed
from pipeline.angio.clips import clip_of
from pipeline.angio.result import AngioReport, Candidate, RunResult
from pipeline.report.model import Status
from tests.support.angio_node import AngioNode, runs
from tests.support.dicom_checks import content_items, texts, validator_errors
from tests.support.reading import client_for
from tests.support.rendered import pdf_pages

FIRST, SECOND = "candidate_1_1", "candidate_2_1"


def marked(percent, **more):
    figures = {"diameter_stenosis_pct": percent, "stenosis_range_pct": (percent, percent)}
    return Candidate(segment="2", box=(percent, 0, 9, 9), **figures, **more)


def test_only_what_was_accepted_stays_and_it_keeps_its_name():
    faint = Candidate(segment=None, box=(0, 0, 9, 9), not_measurable="it is too faint")
    candidates = [marked(81), marked(62, accepted=True), marked(43, accepted=True)]
    run = RunResult(name="Run 1", frames=1, key_frame=1, candidates=candidates, other_marks=[faint, marked(24)])
    whole = AngioReport(status=Status.REVIEW, reasons=[], runs=[run]).with_sections()
    assert whole.undecided(["candidate_1_1"]) == ["Accept or reject M1 of Run 1."]
    signed = whole.leaving_out(["candidate_1_3"])
    assert [(mark.name, mark.found.diameter_stenosis_pct) for mark in signed.runs[0].marks] == [("C2", 62)]
    assert [word for word in ("81", "62", "43", "24", "faint") if word in signed.model_dump_json()] == ["62"]
    assert "does not clear the artery" in whole.leaving_out(["candidate_1_2", "candidate_1_3"]).narrative
    assert (whole.leaving_out(["run_1"]).narrative, whole.leaving_out(["run_1"]).impression_start) == ("", "")


def test_a_caution_that_an_earlier_signature_cleared_stands_again():
    caution, run = "Candidates only. It misses some.", RunResult(name="Run 1", frames=1, key_frame=1)
    report = AngioReport(status=Status.OK, reasons=[], cleared_reasons=[caution], runs=[run]).leaving_out([])
    assert (report.limitations, report.cleared_reasons) == ([caution], [])


def test_a_clip_has_every_frame_in_the_key_frames_window_and_is_no_wider_than_512():
    key = np.tile(np.linspace(1000, 3000, 1024).astype(np.uint16), (768, 1))
    clip, middles = clip_of(np.stack([key - 400, key, key + 400]), key), []
    while clip:
        (length,) = struct.unpack_from("<I", clip)
        frame, clip = cv2.imdecode(np.frombuffer(clip, np.uint8, length, 4), 0), clip[4 + length :]
        assert frame.shape == (384, 512)
        middles.append(int(frame[200, 256]))
    assert middles == pytest.approx([128 - 51, 128, 128 + 51], abs=4)


@pytest.fixture
def node(tmp_path, angio_models):
    return AngioNode(tmp_path, angio_models)


def sign_and_issue(node, job, seen=True, **changes):
    """Gives the job that issues it. Only images and SEGs stay on the shelf, since a later version may share them."""
    node.pacs.objects[:] = [each for each in node.pacs.objects if each.Modality in ("XA", "SEG")]
    node.sign(job, "ann", "As read.", node.preview(job, "ann", **changes)["digest"] if seen else None, **changes)
    return node.settle()


def stenoses(node):
    """How many each of the SR, the SEGs and the PDF holds."""
    (sr,), (pdf,) = node.verified(), node.pacs.having("DOC")
    codes = [each.ConceptNameCodeSequence[0].CodeValue for each in content_items(sr)]
    cited = {each.value for each in sr.iterall() if each.keyword == "ReferencedSOPInstanceUID"}
    # A viewer shows any SEG that lies on an image of the report's.
    overlaid = [seg for seg in node.pacs.having("SEG") if seg.SourceImageSequence[0].ReferencedSOPInstanceUID in cited]
    segments = [each.SegmentLabel for seg in overlaid for each in seg.SegmentSequence]
    pages = " ".join(pdf_pages(pdf)).replace("\n", " ")
    assert ("of the diameter" in " ".join(texts(sr))) == ("of the diameter" in pages) == ("408715008" in codes)
    return codes.count("408715008"), sum("Candidate" in each for each in segments), pages.count("Candidate C")


def test_a_signature_that_accepts_nothing_holds_no_stenosis_and_can_be_amended(node, tmp_path):
    job = node.take(runs(1))
    with pytest.raises(NotAllowed, match=r"Accept or reject C1 of Run 1 \(series 1\)"):
        sign_and_issue(node, job)
    signed = sign_and_issue(node, job, seen=False)
    assert stenoses(node) == (0, 0, 0)
    assert any("does not clear the artery" in text for text in texts(node.verified()[0]))
    assert [error for each in node.pacs.objects for error in validator_errors(each, tmp_path)] == []

    node.remove_images()
    amended = sign_and_issue(node, signed, accepted=[FIRST])
    assert stenoses(node) == (1, 1, 1)
    sign_and_issue(node, amended, left_out=[FIRST])
    assert stenoses(node) == (0, 0, 0)


def test_a_run_that_is_left_out_has_no_object_and_no_word(node):
    sign_and_issue(node, node.take(runs(1, 2)), accepted=[FIRST, SECOND], left_out=["run_1"])
    assert stenoses(node) == (1, 1, 1)
    said = [*texts(node.verified()[0]), *pdf_pages(node.pacs.having("DOC")[0])]
    said += [each.SeriesDescription for each in node.pacs.objects if "v2" in each.SeriesDescription]
    assert "run 1" not in " ".join(said).lower()


def test_a_run_that_arrives_before_a_signed_one_takes_over_none_of_its_verdicts(node):
    sign_and_issue(node, node.take(runs(5, 6)), accepted=[FIRST], left_out=[SECOND])
    draft = node.take(runs(3))
    shown = node.preview(draft, "ann")
    assert (draft.result.amends, [each["text"] for each in shown["undecided"]]) == (
        2,
        ["Accept or reject C1 of Run 1 (series 3)."],
    )
    assert [len(run["candidates"]) for run in shown["report"]["runs"]] == [0, 1, 0]


def test_a_misspelt_candidate_is_refused(node):
    with pytest.raises(NotAllowed, match=f"It has {FIRST}"):
        node.sign(node.take(runs(1)), accepted=["C1"])


def test_the_worklist_and_the_link_lead_to_the_exact_key_frame_and_a_clip_that_versions_share(node):
    job = node.take(study := runs(1, frames=12))
    with node.served(), client_for(node, "ann") as ann:
        assert [row["job"] for row in ann.get("/api/read").json()["results"]] == [job.id]
        assert ann.get("/read", params={"study": study[0].StudyInstanceUID}).headers["location"] == f"/read/{job.id}"
        (canvas,) = ann.post(f"/api/read/{job.id}/preview", json={"known_scene": ""}).json()["scene"]["canvases"]
        served = np.frombuffer(ann.get(f"/api/read/{job.id}/pixels?phase=1").content, "<u2")
        key = study[0].pixel_array[canvas["first_phase"] - 1].ravel()
        assert np.array_equal((served * (np.ptp(key) / 65535)).round() + key.min(), key)
        assert (canvas["phases"], ann.get(f"/api/read/{job.id}/clip").content.count(b"JFIF")) == (12, 12)
        sign_and_issue(node, job, accepted=[FIRST])
    assert len({path.stat().st_ino for path in node.data.results.glob("*/*.clip")}) == 1


def test_a_result_that_kept_only_its_key_frames_opens_and_loses_no_candidate(node):
    job = node.take(runs(1, frames=12))
    folder = node.data.results / job.result.folder
    for path in (folder / "found.json", *folder.glob("*.clip")):
        path.unlink()
    old = json.loads((folder / "result.json").read_text()) | {"sections": [], "limitations": []}
    del old["runs"][0]["number"]
    (folder / "result.json").write_text(json.dumps(old))
    node.remove_images()
    with node.served(), client_for(node, "ann") as ann:
        (canvas,) = ann.post(f"/api/read/{job.id}/preview", json={"known_scene": ""}).json()["scene"]["canvases"]
        assert (canvas["phases"], canvas["has_clip"], "only frame" in canvas["title"]) == (1, False, True)
        sign_and_issue(node, sign_and_issue(node, job, left_out=[FIRST]), accepted=[FIRST], left_out=[])
    assert stenoses(node) == (1, 1, 1)
