"""What a reader draws on the long-axis views, from the draft to the SR and the export. The node stands still."""

import json
import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from PIL import Image

from db.models import Role
from db.terms import NotAllowed
from dicom_io.write.cine.stored import StoredCine
from node.exams.correction import InvalidChange
from node.jobs import learning
from node.web import reading
from node.web.access import User
from pipeline.cine.atria.shapes import annulus_centre, area_mm2
from pipeline.cine.labelled.folders import read_training_cases
from pipeline.cine.phantom.heart import Above
from pipeline.cine.phantom.long_axis import PhantomView
from pipeline.imaging.planes import ImagePlane
from tests.support import forms, studies
from tests.support.dicom_checks import number, texts
from tests.support.studies import changed, repainted

pytestmark = pytest.mark.slow
LA_VOLUME, RA_AREA, TAPSE = "122408", "RAA4CH", "TAPSE"
DRAWN = ("la_volume_ml", "ra_area_cm2", "tapse_mm")
PHANTOM = replace(studies.SMALL_EXAM, phases=10)
VIEWS = [PhantomView.named(PHANTOM, name) for name in ("2ch", "4ch")]
STACK, FOUR_CHAMBER = 5, 7
exam = partial(studies.exam, PHANTOM, VIEWS)


class Desk:
    """One reader, with the study's newest result open."""

    def __init__(self, still, name="ann"):
        self.still, self.job, self.user = still, still.last_job(), User(name, Role.READER, "", "", still)
        self.sheet = self.preview({})["sheet"]
        self.views = {view["name"]: view for view in self.sheet["views"]}

    def preview(self, changes):
        return reading.preview(self.user, self.job.id, changes, None)

    def numbers(self, changes):
        shown = self.preview(changes)
        assert shown["problems"] == []
        return {each["key"]: each["value"] for each in shown["numbers"] + shown["further_numbers"] if "value" in each}

    def send(self, changes, conclusion="Normal."):
        reading.send(self.user, self.job.id, changes, conclusion, None, None)

    def issue(self, changes, conclusion="Normal."):
        """Checks that the new version holds what the page showed."""
        shown = self.numbers(changes)
        self.send(changes, conclusion)
        job = self.still.settle()
        left_out = {"lv_grs_pct"} if conclusion else set()
        assert {key for key, _ in shown.items() - measured(job).items()} == left_out & shown.keys()
        assert job.result.signed_by == (conclusion and self.user.name)
        return job

    def tracing(self, name, what, phase, points):
        return {"view": self.views[name]["digest"], "what": what, "phase": phase, "points": np.array(points).tolist()}

    def frame(self, name):
        """The middle of the mitral annulus at ES, and unit vectors towards the apex and across."""
        view = self.views[name]
        along = np.diff(view["axis"], axis=0)[0] / math.dist(*view["axis"])
        middle = annulus_centre(np.array(view["automatic"][view["measured_phases"][1] - 1]))
        return middle, along, np.array([-along[1], along[0]])

    def atrium(self, name, what="la", aside=0):
        """Half of an ellipse that is 40 mm wide and 45 mm long."""
        (middle, along, across), angles = self.frame(name), np.linspace(0, np.pi, 100)
        points = middle + np.outer(aside + 20 * np.cos(angles), across) - np.outer(45 * np.sin(angles), along)
        return self.tracing(name, what, self.views[name]["atrial_phase"], points)

    def everything(self):
        (middle, along, across), (ed, es) = self.frame("4ch"), self.views["4ch"]["measured_phases"]
        clicks = [
            self.tracing("4ch", "tricuspid_ed", ed, [middle + 55 * across - 21 * along]),
            self.tracing("4ch", "tricuspid_es", es, [middle + 55 * across]),
        ]
        return [self.atrium("2ch"), self.atrium("4ch"), self.atrium("4ch", "ra", aside=42), *clicks]

    def mended_lv(self, name="4ch"):
        """At ES, with its base drawn 3 mm nearer to the apex."""
        view, (middle, along, _) = self.views[name], self.frame(name)
        line = np.array(view["automatic"][view["measured_phases"][1] - 1])
        depth = (line - middle) @ along
        return self.tracing(name, "lv", view["measured_phases"][1], line + np.outer(3 - 3 * depth / depth.max(), along))


def measured(job):
    return job.result.document["measurements"]


def drawn(job):
    return {key: measured(job)[key] for key in DRAWN if key in measured(job)}


def other_four_chamber(study):
    own = [image for image in study if image.SeriesNumber == FOUR_CHAMBER]
    return repainted(own, lambda pixels, _: pixels + 1)


def states(still, job):
    return [(each["changes"].get("view"), each["state"]) for each in still.view(job)["corrections"]]


def test_drawings_are_signed_exported_reopened_and_changed_without_the_images(still, tmp_path):
    first = still.take(study := exam(PatientName="Secret^Name"))
    ann = Desk(still)
    assert (list(ann.views), drawn(first)) == (["2ch", "4ch"], {})
    signed = ann.issue({"traced": [*ann.everything(), ann.mended_lv()]})
    report, half_ellipsoid_ml = still.pacs.having("SR")[-1], 2 / 3 * math.pi * 2 * 2 * 4.5
    assert [number(report, code) for code in (LA_VOLUME, RA_AREA, TAPSE)] == [round(half_ellipsoid_ml), 14.1, 21]
    assert measured(signed)["mapse_4ch_mm"] == pytest.approx(measured(first)["mapse_4ch_mm"] + 3, abs=0.3)
    assert measured(signed)["lv_gls_4ch_pct"] < measured(first)["lv_gls_4ch_pct"] - 1
    assert any("ann, who drew the LA" in text for text in texts(report))

    with still.database.read() as session:
        learning.export_cases(session, still.settings, tmp_path / "out")
    assert len(read_training_cases(tmp_path / "out")[0]) == 1
    folder = tmp_path / "out/training/case0001/long_axis"
    about, frame = json.loads((folder / "tracings.json").read_text()), f"2ch_{ann.views['2ch']['atrial_phase']:02d}"
    mask, image = (np.array(Image.open(folder / kind / f"{frame}.png")) for kind in ("masks", "images"))
    assert (mask == 4).sum() * np.prod(about[frame]["pixel_mm"]) == pytest.approx(math.pi * 20 * 45 / 2, rel=0.03)
    assert image.shape == mask.shape
    everything = b"".join(path.read_bytes() for path in folder.rglob("*.*"))
    secrets = ("Secret", study[0].PatientID, study[0].StudyInstanceUID, ann.views["2ch"]["digest"])
    assert not any(secret.encode() in everything for secret in secrets)

    source = still.data.case(signed.result.id) / "source.json"
    source.write_text(json.dumps(json.loads(source.read_text()) | {"history": {"burned_in_text": True}}))
    with still.database.read() as session:
        assert learning.export_cases(session, still.settings, tmp_path / "burned") == 0

    still.remove_images()
    bob = Desk(still, "bob")
    assert len(bob.views["4ch"]["start"]) == 5
    assert bob.preview({"traced": ann.everything()})["changes"] == []
    taken_back = [each | {"points": []} for each in (ann.mended_lv(), ann.atrium("4ch", "ra"))]
    again = bob.issue({"traced": taken_back})
    assert drawn(again) == {key: drawn(signed)[key] for key in ("la_volume_ml", "tapse_mm")}
    assert measured(again)["lv_gls_4ch_pct"] == measured(first)["lv_gls_4ch_pct"]
    assert not any("bob" in note for note in again.result.document["corrections"])


def test_drawings_outlast_the_patient_data_the_stack_and_a_repeat_and_lapse_with_their_view(still):
    still.take(study := exam(PatientName="Smiht^Ann"))
    ann = Desk(still)
    signed = ann.issue({"traced": ann.everything(), "weight_kg": 90})
    assert len(drawn(signed)) == 3
    unsent = {"traced": [ann.mended_lv()]}
    on_view = {"part": "long_axis", "digest": ann.views["4ch"]["digest"], "phase": 1, "label": "lv", "paths": None}
    on_stack = {"part": "function", "digest": ann.sheet["digest"], "phase": 1, "label": "rv", "paths": []}

    respelt = still.take(study := changed(study, PatientName="Smith^Ann"))
    assert (respelt.result.version, respelt.result.signed_by, measured(respelt)) == (3, "ann", measured(signed))

    reading.save_draft(
        ann.user, respelt.id, {"changes": {"annotations": [on_view, on_stack], "es_phase": 3}}, 0, "page"
    )
    moved_stack = forms.moved([image for image in study if image.SeriesNumber == STACK], across_mm=0.5)
    other_stack = still.take(moved_stack + forms.later(other_four_chamber(study)))
    assert drawn(other_stack) == drawn(signed)
    assert states(still, other_stack) == [(None, "lapsed"), ("2ch", "stands"), ("4ch", "stands")]
    assert reading.opening(ann.user, other_stack.id)["earlier_draft"]["content"] == {
        "changes": {"annotations": [on_view]}
    }

    # The view changes while a signature is on its way.
    Desk(still).send(unsent)
    other_view = still.take(other_four_chamber(study))
    assert (drawn(other_view), "la_area_2ch_cm2" in measured(other_view)) == ({}, True)
    assert any("What ann drew on the 4ch view" in text for text in other_view.result.document["reasons"])
    assert states(still, other_view)[1:3] == [("2ch", "stands"), ("4ch", "lapsed")]
    assert (other_view.result.signed_by, other_view.result.amends) == (None, other_view.result.version - 1)
    Desk(still).issue({})


def test_a_draft_is_checked_and_helped_and_signs_no_view_that_came_later(still):
    still.take(study := exam())
    ann = Desk(still)
    la, four = ann.atrium("4ch"), ann.views["4ch"]
    assert "needs the LA here too" in ann.preview({"traced": [la]})["cautions"][0]["text"]
    for wrong, words in [
        (la | {"phase": four["measured_phases"][0]}, "where it is largest"),
        (la | {"points": la["points"] + la["points"][:1]}, "closed loop"),
        (la | {"what": "lv", "points": [[10, 10], [20, 10], [30, 10]]}, "area of 0.0"),
    ]:
        assert not any("value" in each for each in ann.preview({"traced": [wrong]})["further_numbers"])
        with pytest.raises(NotAllowed, match=words):
            ann.send({"traced": [wrong]})
    with pytest.raises(NotAllowed, match="does not have"):
        ann.send({"traced": [la | {"view": "gone"}]})
    for wrong, words in [
        (la | {"phase": 11}, "only 10 phases"),
        (ann.atrium("2ch", "ra"), "not measured in the two-chamber view"),
        (la | {"what": "tricuspid_ed"}, "one pair of coordinates"),
        (la | {"points": [[-5, 0], *la["points"]]}, "outside the image"),
    ]:
        with pytest.raises(InvalidChange, match=words):
            ann.send({"traced": [wrong]})
    with pytest.raises(InvalidChange):
        still.reissue(ann.job, view="4ch", traced="drew the LA")

    viewer = User("vic", Role.VIEWER, "", "", still)
    assert len(reading.pixels(viewer, ann.job.id, four["source"], None, 1)) == 2 * 10 * four["rows"] * four["columns"]
    series = StoredCine.load(still.data.results / ann.job.result.folder).long_axis[1].series
    lv = ImagePlane.of(series.geometry, series.pixels.shape).in_image(VIEWS[1].endocardium(four["atrial_phase"] - 1))
    points = reading.suggestion(ann.user, ann.job.id, four["source"], four["atrial_phase"], lv[[0, -1]].tolist())
    truth = VIEWS[1].tissues[four["atrial_phase"] - 1] == Above.LEFT_ATRIUM
    assert area_mm2(np.array(points)) == pytest.approx(truth.sum() * np.prod(four["pixel_mm"]), rel=0.05)

    ann.send({"traced": [ann.atrium("2ch")]})
    unseen = still.take(other_four_chamber(study))
    assert (unseen.result.signed_by, "la_area_2ch_cm2" in measured(unseen)) == (None, True)


def test_a_tracing_that_cannot_be_right_is_refused_and_one_that_is_implausible_outlasts_the_signature(still):
    still.take(exam())
    ann = Desk(still)
    (middle, along, across), view = ann.frame("4ch"), ann.views["4ch"]
    ed, es = view["measured_phases"]

    def tapse(mm):
        at_es = middle + 55 * across
        clicks = ("tricuspid_ed", ed, [at_es - mm * along]), ("tricuspid_es", es, [at_es])
        return {"traced": [ann.tracing("4ch", *each) for each in clicks]}

    backwards = ann.tracing("4ch", "lv", es, np.array(view["automatic"][es - 1]) - 28 * along)
    for changes, refusal in (({"traced": [backwards]}, r"MAPSE of -\d\d mm cannot be right"), (tapse(0), "same point")):
        with pytest.raises(NotAllowed, match=refusal):
            ann.send(changes)
    signed = ann.issue(tapse(2)).result.document
    assert (signed["status"], signed["reasons"]) == ("review", ["The TAPSE of 2 mm is implausible."])
