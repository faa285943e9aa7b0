"""Maps in a study: what is proposed, what a reader makes of it, and what goes out."""

import math
from contextlib import contextmanager

import nibabel as nib
import numpy as np
import pytest
from pydantic import ValidationError
from pydicom import uid

from config.maps import MapsSettings
from config.settings import Settings
from db.terms import NotAllowed
from dicom_io.study.inventory import take_inventory
from dicom_io.write.publication import PICTURES, Publication
from node.delivery.transport import Receipt
from node.exams.correction import InvalidChange
from node.exams.exam import Exam
from node.exams.maps.part import Maps
from node.exams.part import Request
from node.exams.registry import MR
from node.exams.subject import Given
from pipeline.maps.catalogue import CATALOGUE
from pipeline.maps.phantom import LEVELS_MM
from pipeline.maps.summary import Kind
from tests.support import forms, studies
from tests.support.dicom_checks import content_items, number, texts, validator_errors
from tests.support.maps import SMALL, fitted, scanners_map, sources, with_tissue
from tests.support.reading import circle
from tests.support.reading_node import ReadingNode, brighter, tiny_exam

pytestmark = pytest.mark.slow
T1S = (Kind.NATIVE_T1, Kind.POST_T1)


@pytest.fixture
def node(tmp_path):
    return ReadingNode(tmp_path / "data", Maps)


def study(kinds, phantom=SMALL, patient=(), **values):
    stack = tiny_exam(**dict(patient))[0]
    return stack + [image for kind in kinds for image in sources(kind, stack[0], phantom, **values)]


def digests(job):
    return {each["kind"]: each["digest"] for each in job.result.document["map_slices"]}


def choosing(job, what, value=True, kinds=None):
    return {f"maps.{digest[:16]}.{what}": value for kind, digest in digests(job).items() if kind in (kinds or [kind])}


def region(digest, label, centre, radius):
    return {"part": "maps", "digest": digest, "phase": 1, "label": label, "paths": [circle(centre, radius)]}


def of_maps(report):
    return {key: value for key, value in report["measurements"].items() if key in CATALOGUE}


def said(report):
    return " ".join(each["text"] for section in report["sections"] for each in section["findings"])


def parametric_maps(node):
    return [each for each in node.pacs.objects if each.SOPClassUID == uid.ParametricMapStorage]


def test_the_beating_phantom_comes_back_and_only_what_is_accepted_is_signed(node, tmp_path):
    images = study(Kind, with_tissue(t2_star_ms=3))
    job = node.take(images)
    found = job.result.document
    truth = {"native_t1_ms": SMALL.t1_ms, "post_t1_ms": SMALL.post_t1_ms, "t2_ms": SMALL.t2_ms, "t2_star_ms": 3}
    assert {key: found["measurements"][key] for key in truth} == pytest.approx(truth, rel=0.03, abs=0.5)
    assert ("ecv_pct" in found["measurements"], found["iron_grade"]) == (False, "severe")
    assert "not yet accepted" in said(found)

    sent = parametric_maps(node)
    assert [validator_errors(each, tmp_path) for each in (sent[0], sent[1], *node.pacs.having("SR"))] == [[]] * 3
    mapping = sent[1].SharedFunctionalGroupsSequence[0].RealWorldValueMappingSequence[0]
    t2 = fitted([each for each in images if each.SeriesNumber == 21])
    assert sent[1].pixel_array * mapping.RealWorldValueSlope == pytest.approx(t2, abs=0.051)
    node.receive(studies.new_series(sent))
    assert not node.run_next_job()

    unjudged = node.preview(job)
    assert (of_maps(unjudged["report"]), len(unjudged["undecided"])) == ({}, 4)
    with pytest.raises(NotAllowed, match="Accept the regions on the native T1 map of series 20"):
        node.sign(job, seen=unjudged["digest"])

    changes = choosing(job, "accepted", kinds=[*T1S, Kind.T2_STAR]) | choosing(job, "left_out", kinds=[Kind.T2])
    node.remove_images()
    shown = node.sign_as_shown(job, **changes, **{"maps.haematocrit": 42})
    signed = node.settle().result
    (report,) = node.verified()
    assert number(report, "ECV") == shown["measurements"]["ecv_pct"] == pytest.approx(SMALL.ecv_pct, abs=1)
    assert shown["ecv_segments"] == pytest.approx(dict.fromkeys(map(str, range(7, 13)), SMALL.ecv_pct), abs=1.5)
    assert (number(report, "113063"), number(report, "20570-8")) == (shown["measurements"]["native_t1_ms"], 42)
    codes = {each.ConceptNameCodeSequence[0].CodeValue for each in content_items(report)}
    assert not {"113065", "ROI-T2"} & codes
    assert not [each for each in texts(report) if "not yet" in each or "series 21" in each]
    assert validator_errors(report, tmp_path) == []
    assert len(parametric_maps(node)) == 4
    folder = node.data.results / signed.folder
    pages = node.exams["cine"].parts["maps"].pages(folder, MR.report_type.read(folder))
    assert [each.name for each in pages] == ["maps", "map-segments"]


def test_an_acceptance_does_not_outlive_its_regions_or_its_images(node):
    images = study(T1S)
    job = node.take(images)
    native, stale = digests(job)["native_t1"], node.preview(job)["undecided"][0]["accept"]
    liver = [region(native, "liver", (90, 160), 8)]
    assert "native_t1_ms" in of_maps(node.preview(job, **stale)["report"])
    assert of_maps(node.preview(job, annotations=liver, **stale)["report"]) == {}

    node.send(job, "ann", **choosing(job, "accepted"), **{"maps.haematocrit": 0.42})
    job = node.settle()
    assert node.preview(job)["report"]["haematocrit"]["pct"] == 42
    redrawn = node.preview(job, annotations=liver)
    assert [each["digest"] for each in redrawn["undecided"]] == [native]
    assert {key.split("_")[0] for key in of_maps(redrawn["report"])} == {"post"}
    again = node.preview(job, annotations=liver, **redrawn["undecided"][0]["accept"])["report"]
    assert again["map_slices"][0]["regions"]["liver"]["ms"] == pytest.approx(590, rel=0.02)

    node.sign_as_shown(job)
    signed = node.settle().result
    amendment = node.take(brighter([each for each in images if each.SeriesNumber == 23]))
    assert amendment.result.amends == signed.version
    assert any("What ann drew or accepted on a map has lapsed" in each for each in amendment.result.document["reasons"])
    assert {key.split("_")[0] for key in of_maps(node.preview(amendment)["report"])} == {"native"}
    assert "ecv_pct" in of_maps(node.preview(amendment, **choosing(amendment, "accepted"))["report"])


def test_what_is_left_out_takes_what_is_derived_from_it_and_bad_choices_are_refused(node):
    job = node.take(study([Kind.NATIVE_T1, Kind.T2_STAR, Kind.POST_T1]))
    accepted = choosing(job, "accepted") | {"maps.haematocrit": 42}

    def without(*keys):
        return node.preview(job, left_out=list(keys), **accepted)["report"]

    whole = without()
    assert {"ecv_pct", "iron_mg_g"} <= of_maps(whole).keys()
    for key, gone in (
        ("post_t1", ("post_", "ecv", "haem")),
        ("ecv", ("ecv", "haem")),
        ("t2_star", ("t2_star", "iron")),
    ):
        rest = without(f"maps_{key}")
        assert list(of_maps(rest)) == [each for each in of_maps(whole) if not each.startswith(gone)]
        assert bool(rest["ecv_segments"]) == bool(rest["haematocrit"]) == ("ecv" not in gone)
    assert (without("maps_iron")["iron_grade"], "iron" in said(without("maps_iron"))) == (None, False)
    nothing = without("maps")
    assert (of_maps(nothing), nothing["maps"], nothing["map_slices"], "T1" in said(nothing)) == ({}, [], [], False)
    assert node.preview(job, left_out=["maps"])["undecided"] == []

    swapped = choosing(job, "contrast", "native", ["post_t1"]) | choosing(
        job, "contrast", "post_contrast", ["native_t1"]
    )
    assert "ecv_pct" not in of_maps(node.preview(job, **accepted, **swapped)["report"])
    for value in (4.2, 420, "42", True, math.nan):
        assert "haematocrit" in node.preview(job, **{"maps.haematocrit": value})["problems"][0]["text"]
    for changes in ({"maps.hematocrit": 42}, choosing(job, "level", "top"), choosing(job, "accepted", 1)):
        with pytest.raises(InvalidChange):
            node.preview(job, **changes)
    in_air = node.preview(job, annotations=[region(digests(job)["native_t1"], "septum", (3, 3), 4)])
    assert "Septum gives no value" in in_air["cautions"][-1]["text"]

    node.sign(job, **{"maps.haematocrit": 42})
    assert of_maps(node.settle().result.document) == {}


def test_only_the_same_scanners_accepted_values_are_compared(node):
    def take(year, phantom, **values):
        patient = {"PatientID": "P", "StudyDate": f"{year}0101"}
        job = node.take(study([Kind.T2_STAR], phantom, patient, **values))
        return job, choosing(job, "accepted")

    job, accepted = take(2024, with_tissue(t2_star_ms=3))
    node.sign_as_shown(job, **accepted)
    node.settle()
    job, accepted = take(2025, SMALL)
    assert node.preview(job, **accepted)["report"]["comparison"]["changed"] == ["t2_star_ms"]
    assert "t2_star_ms" not in node.preview(job)["report"]["comparison"]["earlier"]
    job, accepted = take(2026, SMALL, DeviceSerialNumber="2", MagneticFieldStrength=3)
    other = node.preview(job, **accepted)["report"]
    assert ("t2_star_ms" in other["comparison"]["earlier"], "iron_mg_g" in other["measurements"]) == (False, False)
    assert "Iron is given only at 1.5 T, and this study is at 3 T." in said(other)


def test_a_map_with_no_cine_is_drawn_on_and_graded_only_by_its_own_scanners_range(node):
    ranges = [{"scanner": "phantom", "tesla": 1.5, "t2_ms": [40, 45]}, {"scanner": 2, "tesla": 1.5, "t2_ms": [45, 60]}]
    exam = node.exams["cine"]
    node.exams["cine"] = Exam(exam.kind, exam.settings.model_copy(update={"maps": MapsSettings(ranges=ranges)}))
    for serial, tesla, words in (("PHANTOM", 1.494, "is above this scanner's range of 40–45"), ("2", 3, "not graded")):
        values = {"StudyInstanceUID": f"2.25.{round(tesla)}", "DeviceSerialNumber": serial}
        job = node.take(sources(Kind.T2, MagneticFieldStrength=tesla, **values))
        assert (of_maps(job.result.document), node.preview(job)["undecided"]) == ({}, [])
        septum = [region(digests(job)["t2"], "septum", (87.5, 88), 2.6)]
        shown = node.preview(job, annotations=septum, **choosing(job, "accepted"))
        assert words in said(shown["report"])
        assert ("T2 is above" in shown["start"]) == ("above" in words)
    for bad in ({"t2_ms": [50, 40]}, {"t2_ms": [950, 1050]}, {"native_t1_ms": [0.95, 1.05]}, {}):
        with pytest.raises(ValidationError):
            MapsSettings(ranges=[{"scanner": "1", "tesla": 3} | bad])


def test_an_archive_that_refuses_parametric_maps_still_gets_a_report_that_refers_to_none(node, monkeypatch):
    willing = node.pacs.open

    @contextmanager
    def choosy(sop_classes):
        with willing(sop_classes) as send:
            yield lambda path, kind: Receipt(False, "No.") if kind == uid.ParametricMapStorage else send(path, kind)

    monkeypatch.setattr(node.pacs, "open", choosy)
    job = node.take(study([Kind.T2]))
    (report,) = node.pacs.having("SR")
    assert (len(job.result.document["maps"]), parametric_maps(node), len(node.pacs.having("SEG"))) == (1, [], 2)
    assert uid.ParametricMapStorage not in [each.value for each in report.iterall() if each.VR == "UI"]


def test_a_table_of_subjects_gives_the_haematocrit_as_a_fraction(node, tmp_path):
    inventory = take_inventory(studies.save(study(T1S), tmp_path / "in"))
    report = node.exams["cine"].examine(inventory, Request(subject=Given(haematocrit=0.42)), tmp_path / "out").report
    assert report.measurements["ecv_pct"] == pytest.approx(SMALL.ecv_pct, abs=1)
    assert "with a haematocrit of 42% from the table of subjects" in said(report.model_dump())


def test_a_study_of_maps_alone_gets_its_files_on_the_scanners_grid_and_its_pages(tmp_path):
    exam = Exam(MR, Settings(data_dir=tmp_path))
    slices = forms.turned(sources(Kind.T2, levels_mm=LEVELS_MM), 1)
    own = scanners_map(sources(Kind.NATIVE_T1), "T1")
    refused = sources(Kind.T2_STAR, SeriesNumber=30)[:3]
    inventory = take_inventory(studies.save(slices + own + refused, tmp_path / "in"))
    report = exam.examine(inventory, Request(), tmp_path / "kept", tmp_path).report
    assert [(each.quantity, each.series, each.file) for each in report.maps] == [
        ("t2", 21, "maps/t2-21.nii.gz"),
        ("t1", 22, "maps/t1-22.nii.gz"),
    ]
    assert "No map was made of series 30, because it has 3 echoes, and a T2* map needs 4." in report.notes
    t2, t1 = (nib.load(tmp_path / each.file) for each in report.maps)
    assert np.array_equal(t1.get_fdata()[..., 0].T, studies.pixels_of(own[0]))
    assert pytest.approx(fitted(slices[6:]), abs=0.01) == t2.get_fdata()[..., 2].T
    assert (t2.affine @ (0, 0, 2, 1))[:3] * (-1, -1, 1) == pytest.approx(slices[6].ImagePositionPatient, abs=0.01)
    assert nib.load(tmp_path / "maps/t2-21-error.nii.gz").shape == t2.shape
    assert [each.kind for each in exam.render(tmp_path / "kept", report, Publication(), PICTURES)][-1] == "pdf"

    alone = exam.examine(take_inventory(studies.save(refused, tmp_path / "refused")), Request(), tmp_path / "no").report
    assert (alone.status, alone.reasons) == ("rejected", report.notes[-1:])
