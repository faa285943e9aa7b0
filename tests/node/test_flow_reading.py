"""What a reader does to the flow, and what then goes out."""

from dataclasses import replace

import numpy as np
import pytest

from node.exams.correction import InvalidChange
from pipeline.flow.phantom import AORTA, VENA_CAVA
from tests.support import studies
from tests.support.dicom_checks import content_items, number, texts, validator_errors
from tests.support.flow import AORTIC, PULMONARY, pair
from tests.support.reading_node import ReadingNode, tiny_exam
from tests.support.studies import flat

pytestmark = pytest.mark.slow
MIDDLE_MM = np.array(AORTIC.shape[::-1]) * AORTIC.pixel_mm / 2


@pytest.fixture
def node(tmp_path):
    return ReadingNode(tmp_path / "data")


def planes(like=None, phantoms=(AORTIC, PULMONARY)):
    like = like or studies.phantom(count=1)[0]
    return [flat(pair(each, like, 30 + 10 * place)) for place, each in enumerate(phantoms)]


def key(job, *words, plane=0):
    return ".".join(["flow", job.result.document["flow_planes"][plane]["key"], *words])


def drawn(job, label, phase, points):
    digest = job.result.document["flow_planes"][0]["digest"]
    return {"part": "flow", "digest": digest, "phase": phase, "label": label, "paths": [np.round(points, 2).tolist()]}


def outline(node, job, phase):
    drawing = node.exams["cine"].parts["flow"].load(node.data.results / job.result.folder)
    return np.array(drawing.planes[0].survey.arteries[0].outlines[phase - 1])


def sites_of(sr, code):
    """By finding site, the numbers that have this code."""
    numbers = (each for each in content_items(sr) if each.ValueType == "NUM")
    return {
        each.ContentSequence[-1].ConceptCodeSequence[0].CodeMeaning: float(each.MeasuredValueSequence[0].NumericValue)
        for each in numbers
        if each.ConceptNameCodeSequence[0].CodeValue == code
    }


def test_a_study_of_flow_alone_is_mended_and_signed_with_standard_codes(node, tmp_path):
    job = node.take(flat(planes()))
    node.remove_images()
    automatic, ring = job.result.document["flow"][0], outline(node, job, 4)
    smaller = drawn(job, "vessel_1", 4, ring.mean(axis=0) + 0.7 * (ring - ring.mean(axis=0)))
    click = drawn(job, "vessel_3_seed", 9, [MIDDLE_MM + VENA_CAVA.place_mm])
    choices = {key(job, "correction", plane=1): False, key(job, "vessel_2", "left_out", plane=1): True}
    shown = node.sign_as_shown(job, annotations=[smaller, click], **choices)
    aorta, trunk, _, cava = shown["flow"]
    # The edit of one frame has reached the leak, in diastole.
    assert aorta["backward_ml"] < 0.8 * automatic["backward_ml"]
    assert (cava["vessel"], cava["net_ml"]) == (None, pytest.approx(VENA_CAVA.forward_ml, rel=0.1))
    assert (trunk["corrected"], trunk["net_ml"]) == (False, trunk["without_correction"]["net_ml"])

    node.settle()
    (sr,) = node.verified()
    nets = {"Ascending aorta": aorta["net_ml"], "Pulmonary trunk": trunk["net_ml"], "Blood Vessel": cava["net_ml"]}
    assert nets.items() < sites_of(sr, "122645").items()
    assert sites_of(sr, "399301000")["Ascending aorta"] == aorta["regurgitant_pct"]
    assert number(sr, "29462-9") == round(trunk["net_ml"] / aorta["net_ml"], 2)
    assert any("outlined vessel 1 of series 31" in each for each in texts(sr))
    assert validator_errors(sr, tmp_path) == []


def test_an_entered_venc_gives_volumes_and_lapses_with_its_images(node):
    magnitudes, phases = pair(AORTIC, studies.phantom(count=1)[0], 30, SequenceName=None)
    job = node.take(magnitudes + phases)
    assert "Give the VENC in cm/s" in node.preview(job, **{key(job, "venc"): 1.5})["problems"][0]["text"]
    shown = node.sign_as_shown(job, **{key(job, "venc"): 150})
    assert shown["measurements"]["aorta_forward_ml"] == pytest.approx(AORTA.forward_ml, rel=0.03)
    node.settle()
    amendment = node.take(studies.repainted(magnitudes, lambda pixels, _: pixels + 1)).result.document
    assert amendment["flow"] == []
    assert any("What ann did to the flow of series 31 has lapsed" in each for each in amendment["reasons"])


def test_names_are_the_readers_and_bad_drafts_are_refused(node):
    job = node.take(flat(planes()))

    def names(**changes):
        return [
            (each["vessel"], each["series"], each["label"]) for each in node.preview(job, **changes)["report"]["flow"]
        ]

    assert names(**{key(job, "vessel_2", "name"): "aorta"})[0] == ("aorta", 31, "vessel_2")
    assert names(**{key(job, "vessel_2", "name", plane=1): "aorta"})[0] == ("aorta", 41, "vessel_2")
    assert "qp_qs" not in node.preview(job, **{key(job, "vessel_1", "name"): "unnamed"})["report"]["measurements"]
    # An outline that is moved to another vessel does not take its name along.
    ring = outline(node, job, 4)
    moved = drawn(job, "vessel_1", 4, 0.55 * (ring - ring.mean(axis=0)) + MIDDLE_MM + VENA_CAVA.place_mm)
    assert (None, 31, "vessel_1") in names(annotations=[moved])

    twice = {key(job, label, "name"): "aorta" for label in ("vessel_1", "vessel_2")}
    for changes, fault in (
        (twice, "Only one vessel"),
        ({key(job, "venc"): 200}, "gives its VENC"),
        ({key(job, "vessel_1", "name"): ["aorta"]}, "name is one of"),
        ({f"flow.{'0' * 16}.correction": False}, "does not have"),
        ({"annotations": [drawn(job, "vessel_3_seed", 1, [(900, 5)])]}, "outside the image"),
        ({"annotations": [moved | {"paths": []}]}, "leave the vessel out"),
    ):
        assert fault in node.preview(job, **changes)["problems"][0]["text"]
    with pytest.raises(InvalidChange, match="no such choice"):
        node.preview(job, **{key(job, "corection"): False})


def weaker(phantom, share):
    tubes = (
        replace(each, forward_ml=share * each.forward_ml, backward_ml=share * each.backward_ml)
        for each in phantom.tubes
    )
    return replace(phantom, tubes=tuple(tubes), venc_cm_s=100)


def test_late_flow_amends_a_signed_cine_and_the_mitral_number_follows_both(node):
    stack = tiny_exam()[0]
    node.sign_as_shown(first := node.take(stack))
    signed, stroke_ml = node.settle().result, first.result.document["measurements"]["lv_sv_ml"]
    share = round(0.7 * stroke_ml / AORTA.forward_ml, 2)
    aortic, pulmonary = planes(stack[0], [weaker(each, share) for each in (AORTIC, PULMONARY)])
    job = node.take(aortic + studies.changed(pulmonary, SequenceName=None))
    too_much = {key(job, "venc", plane=1): 200, key(job, "vessel_2", "name", plane=1): "aorta"}
    node.send(job, **{key(job, "venc", plane=1): 100})
    assert job.result.amends == signed.version
    job = node.settle()
    values = job.result.document["measurements"]
    assert values["mitral_regurgitant_ml"] == round(stroke_ml - values["aorta_forward_ml"], 1)
    assert values["mitral_regurgitant_pct"] == pytest.approx(30, abs=3)

    ring = np.array(node.preview(job)["sheet"]["images"][0][3]["start"]["endo"][0])
    smaller = {"phase": job.result.document["stack"]["ed_phase"], "slice": 4, "border": "endo"}
    smaller["outlines"] = [(0.85 * ring + 0.15 * ring.mean(axis=0)).tolist()]
    mended = node.preview(job, drawn=[smaller])["report"]["measurements"]
    assert mended["mitral_regurgitant_ml"] == round(mended["lv_sv_ml"] - values["aorta_forward_ml"], 1)
    assert mended["lv_sv_ml"] < stroke_ml
    (impossible,) = (each for each in node.preview(job, **too_much)["reasons"] if "base of the LV" in each["text"])
    assert (impossible["part"], impossible["phase"], impossible["slice"]) == (None, smaller["phase"], 1)
    without_lv = node.preview(job, left_out=["lv_function"])["report"]
    assert "mitral" not in str(without_lv | {"reasons": [], "notes": []}).lower()
    assert "tricuspid_regurgitant_ml" in without_lv["measurements"]
    assert "flow" not in str([*map(node.preview(job, left_out=["flow"])["report"].get, ("sections", "measurements"))])

    node.sign_as_shown(job, left_out=["flow_aorta"])
    node.settle()
    sr = node.verified()[-1]
    assert sites_of(sr, "122645").keys() == {"Pulmonary trunk", "Descending aorta", "Blood Vessel"}
    assert not [each for each in texts(sr) if "Qp:Qs" in each or "Mitral reg" in each or "Aortic reg" in each]

    # The planes outlast their images, and a PACS may send the stack again alone.
    node.remove_images()
    assert node.take(stack).result.document["measurements"]["pulmonary_net_ml"] == values["pulmonary_net_ml"]


def test_a_leak_is_compared_with_the_last_study(node):
    worse = replace(AORTIC, tubes=(*AORTIC.tubes[:2], replace(AORTA, backward_ml=45)))
    earlier, later = (studies.phantom(count=1, PatientID="P", StudyDate=day)[0] for day in ("20250101", "20260101"))
    node.sign_as_shown(node.take(planes(earlier)[0]))
    node.settle()
    job = node.take(planes(later, [worse])[0])
    assert job.result.document["comparison"]["changed"] == ["aorta_regurgitant_pct"]
    assert node.preview(job)["start"] == "Aortic regurgitation is severe."
