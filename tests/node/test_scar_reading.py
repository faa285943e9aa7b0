"""Late enhancement through the node: a candidate until it is signed, and then only what its reader confirmed."""

import re
from dataclasses import replace
from datetime import timedelta

import highdicom as hd
import numpy as np
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate

from db.terms import NotAllowed
from node.exams.correction import InvalidChange
from node.exams.scar.part import Scar
from node.jobs import learning
from pipeline.scar.labelled import read_stacks
from pipeline.scar.tissue import scar_pct
from tests.support import studies
from tests.support.dicom_checks import content_items, seg_labels, texts
from tests.support.late_enhancement import SCARRED, SCARRED_SEGMENTS, late
from tests.support.reading import circle
from tests.support.reading_node import ReadingNode, brighter, tiny_exam
from tests.support.segs import seg_of

pytestmark = pytest.mark.slow
CONFIRMED = {"scar.confirmed": "subendocardial"}
NONE = {"scar.confirmed": "none"}
IN_THE_SEPTUM = circle((68, 77), 5)


@pytest.fixture
def node(tmp_path):
    node = ReadingNode(tmp_path / "node")
    yield node
    node.database.engine.dispose()


def alone(**values):
    """A study with no cine, which costs least."""
    return late(studies.phantom(count=1, **values)[0])


def brushed(*rings, number=3, label="scar"):
    return {
        "annotations": [{"part": "scar", "digest": "", "phase": 1, "slice": number, "label": label, "paths": rings}]
    }


def said(report):
    return " ".join(f["text"] for each in report["sections"] if each["key"] == "scar" for f in each["findings"])


def names_in(sr):
    return {item.ConceptNameCodeSequence[0].CodeMeaning for item in content_items(sr)}


def late_segs(node):
    return [each for each in node.pacs.having("SEG") if "LGE" in each.SeriesDescription]


def labels_of(seg):
    return [each.SegmentLabel for each in seg.SegmentSequence]


@pytest.mark.parametrize("psir", [True, False], ids=["psir", "magnitude"])
def test_the_phantoms_scar_comes_back_in_its_size_and_segments_as_a_candidate(psir, node):
    stack, *_ = tiny_exam()
    report, truth = node.take(stack + late(stack[0], psir)).result.document, SCARRED.truth()
    assert (report["scar"]["reasons"], report["scar"]["placed_by"]) == ([], "cine")
    assert {int(number) for number, score in report["scar"]["segments"].items() if score != "0"} == SCARRED_SEGMENTS
    assert {key: report["measurements"][key] for key in truth} == pytest.approx(truth, rel=0.2)
    assert report["measurements"]["scar_wall_g"] == pytest.approx(100 * truth["scar_g"] / truth["scar_pct"], rel=0.04)
    assert said(report).startswith("Candidate scar")
    assert all(name.startswith("Candidate") for name in names_in(node.pacs.having("SR")[-1]) if "Scar" in name)
    (seg,) = late_segs(node)
    assert labels_of(seg) == ["LV cavity", "LV wall", "Candidate scar"]
    images = [each.SOPInstanceUID for each in node.pacs.having("MR") if "LGE" in each.SeriesDescription]
    mask = hd.seg.Segmentation.from_dataset(seg).get_pixels_by_source_instance(images, segment_numbers=[3])[..., 0] > 0
    assert (mask & (SCARRED.labels == 3)).sum() > 0.8 * max(mask.sum(), (SCARRED.labels == 3).sum())


def test_only_a_reader_clears_a_heart(node):
    job = node.take(late(studies.phantom(count=1)[0], phantom=replace(SCARRED, along=(0, 0))))
    sr = node.pacs.having("SR")[-1]
    assert "does not exclude scar" in " ".join(texts(sr))
    assert not any("Scar" in name for name in names_in(sr))
    assert node.preview(job, **CONFIRMED)["report"]["scar"] is None
    node.send(job, **NONE)
    job = node.settle()
    assert not re.search(r"\bno (late|scar|enh)", " ".join(texts(node.pacs.having("SR")[-1])), re.I)
    node.sign_as_shown(job)
    node.settle()
    assert "No late enhancement is seen." in texts(node.verified()[0])


def test_what_is_unconfirmed_or_left_out_is_in_no_signed_object_and_in_no_case(node, tmp_path):
    job = node.take(alone())
    with pytest.raises(NotAllowed, match="not confirmed"):
        node.sign_as_shown(job)
    left_out = node.preview(job, left_out=["scar_extent"], **CONFIRMED)
    assert (left_out["report"]["measurements"], left_out["undecided"]) == ({}, [])
    unscored = node.preview(job, left_out=["scar_segments"], **CONFIRMED)["report"]
    assert not unscored["scar"]["segments"]
    assert list(unscored["measurements"]) == ["scar_pct", "scar_g", "scar_wall_g"]
    node.pacs.objects.clear()
    node.sign(job)
    node.settle()
    assert [each.Modality for each in node.pacs.objects] == ["SR"]
    assert not re.search(
        "scar|enhancement", " ".join([*texts(node.verified()[0]), *names_in(node.verified()[0])]), re.I
    )
    with node.database.read() as session:
        assert learning.export_cases(session, node.settings, tmp_path / "out") == 0


def test_a_confirmation_does_not_outlive_a_change_of_what_was_confirmed(node):
    job = node.take(alone())
    seen = {"scar.confirmed": f"transmural:{job.result.document['scar']['digest']}"}
    assert said(node.preview(job, **seen)["report"]).startswith("There is transmural")
    changes = (
        brushed(),
        brushed(circle((97, 77), 20), label="endo"),
        {"scar.method": "2sd"},
        {"scar.segments": {"1": "1-25"}},
    )
    for change in changes:
        assert node.preview(job, **seen, **change)["undecided"]
        with pytest.raises(NotAllowed, match="changed since it was confirmed"):
            node.sign(job, **seen, **change)
    node.sign_as_shown(job, **seen)
    job = node.settle()
    assert node.preview(job)["undecided"] == []
    assert all(node.preview(job, **change)["report"]["scar"] is None for change in changes)
    for contrary in (brushed(IN_THE_SEPTUM), {"scar.segments": {"2": "26-50"}}):
        assert node.preview(job, **NONE, **contrary)["undecided"]


def test_a_readers_work_is_signed_exported_and_kept_without_the_images(node, tmp_path, monkeypatch):
    job = node.take(alone())
    node.remove_images()
    monkeypatch.setattr(Scar, "finder", property(lambda _: pytest.fail("The network ran again.")))
    node.send(job, **brushed(IN_THE_SEPTUM, label="no_reflow"), **{"scar.method": "fwhm"})
    shown = node.sign_as_shown(node.settle(), **CONFIRMED, **{"scar.segments": {"10": "76-100"}})
    node.settle()
    assert "by full width at half maximum, and by hand on slice 3." in said(shown)
    assert re.search(r"76–100% of the wall's thickness in the [^;]*inferior", said(shown))
    assert "segment_10_transmurality_pct" not in shown["measurements"]
    assert labels_of(late_segs(node)[-1]) == ["LV cavity", "LV wall", "Scar", "No-reflow"]
    assert {"Scar mass", "No-reflow mass", "Late Contrast Enhancement"} <= names_in(node.verified()[0])
    with node.database.read() as session:
        learning.export_cases(session, node.settings, tmp_path / "out")
    (case,) = read_stacks(tmp_path / "out" / "training")
    assert (case.name, round(scar_pct(case.labels), 1)) == ("case0001", shown["measurements"]["scar_pct"])
    assert np.corrcoef(case.images.ravel(), SCARRED.images(True).ravel())[0, 1] > 0.999


def test_images_that_come_or_change_after_a_signature_make_an_amendment_to_confirm(node):
    stack, *_ = tiny_exam()
    node.sign_as_shown(node.take(stack))
    node.settle()
    job = node.take(images := late(stack[0]))
    assert "Late-enhancement images have come or gone." in job.result.news
    node.sign_as_shown(job, **CONFIRMED, **brushed())
    node.settle()
    job = node.take(brighter(images))
    assert (job.result.amends, job.result.document["scar"]["confirmed"]) == (4, None)
    assert "has lapsed" in job.result.document["reasons"][-1]
    assert len(node.verified()) == 2


def test_only_confirmed_scar_by_one_method_is_compared(node):
    earlier = alone(PatientID="same", StudyDate=f"{studies.TODAY - timedelta(days=200):%Y%m%d}")
    node.sign_as_shown(node.take(earlier), **CONFIRMED)
    node.settle()
    job = node.take(alone(PatientID="same"))
    assert job.result.document["comparison"] is None
    assert node.preview(job, **CONFIRMED)["report"]["comparison"]["changes"] == {"scar_pct": 0}
    assert node.preview(job, **NONE)["report"]["comparison"]["changed"] == ["scar_pct"]
    for other in ({"scar.method": "5sd"}, {"left_out": ["scar"]}):
        assert node.preview(job, **CONFIRMED, **other)["report"]["comparison"] is None


def test_a_malformed_choice_is_refused_with_its_cause(node):
    job = node.take(alone())
    for draft, cause in (
        ({"scar.method": "otsu"}, "one of network, fwhm"),
        ({"scar.confirmed": True}, "one of none, subendocardial"),
        ({"scar.segments": {"18": "0"}}, "from 1 to 17"),
        ({"scar.pattern": "none"}, "no such choice"),
        (brushed(number=11), "only 10 slices"),
    ):
        with pytest.raises(InvalidChange, match=cause):
            node.preview(job, **draft)
    assert (
        "outside the epicardium"
        in node.preview(job, **brushed(circle((97, 77), 45), label="endo"))["problems"][0]["text"]
    )


def test_images_that_give_no_numbers_can_still_be_scored_and_damaged_ones_cost_the_cine_nothing(node):
    stack, *_ = tiny_exam()
    damaged = late(stack[0], psir=False, PixelData=encapsulate([bytes(100)]))
    for image in damaged:
        image.file_meta.TransferSyntaxUID, image["PixelData"].is_undefined_length = uid.RLELossless, True
    report = (job := node.take(stack + damaged + late(stack[0])[3:5])).result.document
    assert "lv_ef_pct" in report["measurements"]
    assert "series 20 cannot be read" in report["scar"]["reasons"][0]
    assert "shown and not measured" in said(report)
    shown = node.sign_as_shown(job, **{"scar.confirmed": "mid_wall", "scar.segments": {"8": "26-50"}})
    node.settle()
    assert said(shown).startswith("There is mid-wall late enhancement, not quantified. It spans 26–50%")
    assert ("scar_pct" in shown["measurements"], late_segs(node)) == (False, [])


def test_our_own_seg_comes_back_unremarked_and_an_edited_one_is_refused_in_words(node):
    job = node.take(alone())
    (seg,) = late_segs(node)
    assert "Refused" not in str(node.view(node.take([seg])))
    assert node.take([seg_of(*seg_labels(seg, node.pacs.objects))]).id == job.id
    assert "Only the ED and ES contours" in str(node.view(job))


def test_with_no_cine_one_insertion_turns_the_segments_and_two_say_which_way_they_run(node):
    job = node.take(alone())

    def scarred(**degrees):
        around = circle((96.75, 76.75), 33, 360)
        points = [brushed([around[at]], label=f"{wall}_insertion")["annotations"][0] for wall, at in degrees.items()]
        scar = node.preview(job, annotations=points, **CONFIRMED)["report"]["scar"]
        return {int(number) for number, score in scar["segments"].items() if score != "0"}

    assert scarred(anterior=240, inferior=120) == SCARRED_SEGMENTS
    assert scarred(anterior=300) == {5, 6, 11, 12}
    assert scarred(anterior=120, inferior=240) == {1, 6, 7, 12}
