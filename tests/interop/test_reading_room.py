"""A radiologist's work in Chromium, with Orthanc as the PACS."""

import csv
import math
from collections import defaultdict

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from db import accounts
from db.models import Role
from dicom_io.write.cine.stored import StoredCine
from dicom_io.write.writer import new_uid
from node.storage import DataFolder
from pipeline.cine.long_axis.borders import apex, unit
from pipeline.imaging.contours import Phase, Structure
from pipeline.imaging.planes import ImagePlane
from tests.support import forms, needs, studies
from tests.support.dicom_checks import number, seg_labels, texts
from tests.support.orthanc import Orthanc
from tests.support.reading import Reader, circle, client_for
from tests.support.running_node import MEASUREMENTS_ONLY, RunningNode

pytestmark = pytest.mark.slow

PASSWORD = "correct horse battery"
LVEF, RVEF = "8811-2", "8818-7"
LONG_AXIS_CODES = {"la_volume_ml": "122408", "ra_area_cm2": "RAA4CH", "tapse_mm": "TAPSE", "lv_gls_pct": "130670"}


@pytest.fixture(scope="module")
def pacs(tmp_path_factory):
    with Orthanc().running(tmp_path_factory.mktemp("orthanc")) as running:
        yield running


@pytest.fixture(scope="module")
def node(pacs, tmp_path_factory):
    expect.set_options(timeout=90_000)
    destination = pacs.peer | {"kinds": MEASUREMENTS_ONLY, "signed_only": True}
    with RunningNode(tmp_path_factory.mktemp("node"), destinations=[destination]) as running:
        yield running
        assert "Traceback" not in running.log


def analysed(node, study):
    node.send(study)
    job = node.finish(study)
    return job, StoredCine.load(DataFolder(node.settings.data_dir).results / job.result.folder).views.contours


def centre_mm(contours, phase, index, structure):
    rows, columns = np.nonzero(contours.labels[phase, index] == structure)
    return tuple((np.array([columns.mean(), rows.mean()]) + 0.5) * contours.geometry.pixel_mm[::-1])


def disc(contours, centre, radius):
    y, x = (np.indices(contours.labels.shape[2:]) + 0.5) * np.reshape(contours.geometry.pixel_mm, (2, 1, 1))
    return np.hypot(x - centre[0], y - centre[1]) < radius


def signed_labels(objects, geometry):
    """As the PACS holds them, turned as the page shows them."""
    segs = {
        phase: [each for each in objects if each.Modality == "SEG" and f" {phase.name} " in each.SeriesDescription]
        for phase in Phase
    }
    return np.stack([geometry.from_scanner_grid(seg_labels(seg, objects)[0]) for (seg,) in segs.values()])


@pytest.mark.parametrize("name", ["siemens-bivme", "ge-SCD0000101"])
def test_mend_the_base_redraw_the_rv_reload_and_sign(name, browser, node, pacs, screenshot):
    job, automatic = analysed(node, study := studies.real(name))
    base = automatic.lv_slices(Phase.ES)[0]
    middle = int(automatic.areas_mm2(Structure.RV)[Phase.ED].argmax())
    centre, radius = centre_mm(automatic, Phase.ED, middle, Structure.RV), 24
    with Reader(browser, node, "ann") as ann:
        page = ann.page
        page.goto(f"{node.url}/read")
        page.locator(f"a[href='/read/{job.id}']").click()
        ann.settle()
        before = {key: ann.number(key) for key in ("lv_edv_ml", "lv_ef_pct", "rv_ef_pct")}
        assert before.items() <= job.result.document["measurements"].items()

        ann.show(base + 1, "ES")
        ann.press("l")
        assert (ann.number("lv_edv_ml"), ann.number("rv_ef_pct")) == (before["lv_edv_ml"], before["rv_ef_pct"])
        assert ann.number("lv_ef_pct") > before["lv_ef_pct"]

        ann.show(middle + 1, "ED")
        ann.press("3", "f")
        ann.stroke(circle(centre, radius, points=40))
        drawn = {key: ann.number(key) for key in before}
        assert drawn["rv_ef_pct"] != before["rv_ef_pct"]
        ann.press("Control+z")
        assert ann.number("rv_ef_pct") == before["rv_ef_pct"]
        ann.press("Control+y")
        assert ann.number("rv_ef_pct") == drawn["rv_ef_pct"]

        # At once, before the draft can have been saved.
        ann.impression.fill("Mended <b>by hand</b>.")
        page.reload()
        ann.settle()
        assert {key: ann.number(key) for key in before} == drawn
        screenshot(page, f"reading-{name}")
        page.get_by_role("button", name="Sign and send").dblclick()
        expect(page.get_by_text("Version 2 has been issued, signed by ann.")).to_be_visible()

    node.deliver(study)
    assert len(node.jobs(study)) == 2
    objects = pacs.results(study[0].StudyInstanceUID)
    (report,) = (each for each in objects if each.Modality == "SR")
    assert (report.VerificationFlag, report.VerifyingObserverSequence[0].VerifyingObserverName) == ("VERIFIED", "ann")
    assert (number(report, LVEF), number(report, RVEF)) == (drawn["lv_ef_pct"], drawn["rv_ef_pct"])
    assert any("Mended <b>by hand</b>." in text for text in texts(report))

    sent, expected = signed_labels(objects, automatic.geometry), automatic.labels.copy()
    rv, lv = sent[Phase.ED, middle] == Structure.RV, expected[Phase.ED, middle] > Structure.RV
    assert (rv >= (disc(automatic, centre, radius - 1) & ~lv)).all()
    assert (rv <= (disc(automatic, centre, radius + 1) & ~lv)).all()
    expected[Phase.ED, middle] = np.where(lv, expected[Phase.ED, middle], rv * Structure.RV)
    expected[Phase.ES, base][expected[Phase.ES, base] > Structure.RV] = 0
    assert np.array_equal(sent, expected)


def peer_points(folder, kind, view):
    """By phase, the two points that biv-me's model gave a valve, as points of the view."""
    with needs.data("dicom", "siemens-bivme", "contours.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if (row["folder"], row["kind"]) == (folder, kind)]
    places = np.array([[float(row[f"{axis}_mm"]) for axis in "xyz"] for row in rows]).reshape(-1, 2, 3)
    return ImagePlane.of(view.series.geometry, view.series.pixels.shape).in_image(places)


def test_trace_the_atria_and_tapse_mend_a_long_axis_lv_reload_and_sign(browser, node, pacs, screenshot):
    series = defaultdict(new_uid)
    own = {"StudyInstanceUID": new_uid(), "SeriesInstanceUID": lambda image: series[image.SeriesInstanceUID]}
    job, automatic = analysed(node, study := studies.new_series(studies.real("siemens-bivme"), **own))
    four = StoredCine.load(DataFolder(node.settings.data_dir).results / job.result.folder).long_axis[-1]
    (ed, es), tricuspid = four.phases, peer_points("Se6", "TRICUSPID_VALVE", four)
    with Reader(browser, node, "ann") as ann:
        page = ann.page
        ann.open(f"/read/{job.id}")
        # The middle of the LV in a slice, by way of the patient's space, lies on that slice's line.
        for phase, index in ((Phase.ED, 4), (Phase.ES, 2)):
            in_slice = np.array(centre_mm(automatic, phase, index, Structure.LV))
            place = ImagePlane.of(automatic.geometry, automatic.labels.shape, index).in_patient(in_slice)
            ann.click_in_panel(f"4ch {phase.name}", four.plane.in_image(place))
            expect(page.locator("#place")).to_contain_text(f"Slice {index + 1} of 6 · {phase.name}")

        page.get_by_role("button", name="Draw for LA volume").click()
        ann.press("s")
        expect(page.get_by_role("link", name="LA volume needs the LA here too")).to_be_visible()
        ann.press("2", "s")
        expect(page.locator("#la_volume_ml")).to_contain_text("mL")
        ann.press("3")
        for point in tricuspid[es]:
            ann.click(point)
        expect(page.locator("#ra_area_cm2")).to_contain_text("cm²")
        ann.press("4")
        ann.click(tricuspid[ed, 0])
        ann.click(tricuspid[es, 0])
        assert ann.number("tapse_mm") == pytest.approx(math.dist(*tricuspid[[ed, es], 0]), abs=0.6)

        before, border = {key: ann.number(key) for key in ("lv_gls_pct", "mapse_mm")}, four.borders[es]
        ann.press("1")
        ann.stroke([border[0], border[0] + 6 * unit(apex(border) - border[0])])
        # MAPSE is the mean over both ends of the annulus in each view.
        ends = 2 * sum(view["measured"] for view in job.result.document["long_axis"])
        assert ann.number("mapse_mm") == pytest.approx(before["mapse_mm"] + 6 / ends, abs=0.3)
        drawn = {key: ann.number(key) for key in LONG_AXIS_CODES}
        assert drawn["lv_gls_pct"] < before["lv_gls_pct"]
        assert 50 < drawn["la_volume_ml"] < 110
        assert 18 < drawn["ra_area_cm2"] < 26

        ann.press("b", "Control+z")
        expect(page.locator("#place")).to_contain_text("4ch view · ES")
        assert {key: ann.number(key) for key in before} == before
        ann.press("Control+z")
        expect(page.get_by_role("link", name="TAPSE needs a click")).to_be_visible()
        ann.press("Control+y", "Control+y")
        page.reload()
        ann.settle()
        assert {key: ann.number(key) for key in drawn} == drawn
        screenshot(page, "reading-long-axis")
        ann.sign_with("As traced.")

        ann.open(f"/read/{node.finish(study).id}")
        expect(page.get_by_text("ann signed this version")).to_be_visible()
        assert {key: ann.number(key) for key in drawn} == drawn

    node.deliver(study)
    (report,) = (each for each in pacs.results(study[0].StudyInstanceUID) if each.Modality == "SR")
    assert {key: number(report, code) for key, code in LONG_AXIS_CODES.items()} == drawn


def test_a_circle_has_its_area_on_non_square_pixels_of_a_transposed_study(browser, node, pacs):
    """The radius is measured on the screen and the area in the PACS, so nothing in between can be stretched unseen."""
    square = studies.phantom()
    size = float(square[0].PixelSpacing[0])
    narrow = studies.repainted(
        square, lambda pixels, _: cv2.resize(pixels, (216, 144)), PixelSpacing=[size, size / 1.5]
    )
    job, automatic = analysed(node, study := forms.turned(narrow, transpose=True))
    index = automatic.lv_slices(Phase.ED)[3]
    centre = centre_mm(automatic, Phase.ED, index, Structure.LV)
    with Reader(browser, node, "ann") as ann:
        ann.open(f"/read/{job.id}")
        ann.show(index + 1, "ED")
        ann.press("1", "c")
        ann.stroke([centre, (centre[0], centre[1] + 9)])
        assert ann.number("area-lv") == pytest.approx(math.pi * 9**2, rel=0.02)
        ann.press("f")
        ann.stroke_with_pen(circle(centre, 18, points=60))
        assert ann.number("area-lv") == pytest.approx(math.pi * 18**2, rel=0.02)
        ann.sign_with("As drawn.")
        expect(ann.page.get_by_text("Version 2 has been issued")).to_be_visible()

    node.deliver(study)
    objects = pacs.results(study[0].StudyInstanceUID)
    (seg,) = (each for each in objects if each.Modality == "SEG" and " ED " in each.SeriesDescription)
    labels, images = seg_labels(seg, objects)
    spacing = np.array(images[index].PixelSpacing, float)
    places = np.argwhere(labels[index] == Structure.LV)
    assert len(places) * spacing.prod() == pytest.approx(math.pi * 18**2, rel=0.02)
    assert 2 * places.std(axis=0) * spacing == pytest.approx([18, 18], rel=0.02)
    was = np.argwhere(automatic.on_scanner_grid()[Phase.ED, index] == Structure.LV)
    assert places.mean(axis=0) == pytest.approx(was.mean(axis=0), abs=0.3)


def test_a_page_names_impossible_states_keeps_its_draft_and_says_what_became_of_its_result(browser, node):
    job, automatic = analysed(node, study := studies.phantom())
    index = automatic.lv_slices(Phase.ED)[3]
    x, y = centre_mm(automatic, Phase.ED, index, Structure.LV)
    edge = x + math.sqrt(automatic.areas_mm2(Structure.LV)[Phase.ED, index] / math.pi)
    with Reader(browser, node, "bob") as bob:
        page, sign = bob.page, bob.page.get_by_role("button", name="Sign and send")
        bob.open(f"/read/{job.id}")
        bob.impression.fill("As mended.")
        bob.show(index + 1, "ED")
        bob.stroke([(edge, y), (edge + 8, y), (edge + 16, y)])
        expect(page.locator("#fault")).to_contain_text(f"outside the epicardium on slice {index + 1} at ED")
        expect(sign).to_be_disabled()
        bob.press("o")
        expect(sign).to_be_enabled()

        page.get_by_label("Weight").fill("7")
        bob.press("Enter")
        expect(page.locator("#body-problem")).to_have_text("A weight of 7 kg does not fit a height of 176 cm.")
        bob.press("Control+z", "Shift+S")
        expect(page.locator("#phases-problem")).to_have_text("ED and ES cannot be the same phase.")
        expect(sign).to_be_disabled()
        bob.press("Control+z", "[", "[")

        # A new password ends every login.
        with node.database.write() as session:
            accounts.set_password(session, accounts.find_account(session, "bob"), accounts.hash_password(PASSWORD))
        page.keyboard.press("[")
        expect(page.get_by_text("Your login has ended.")).to_be_visible()
        area = bob.number("area-lv")
        page.get_by_role("link", name="Log in again").click()
        page.get_by_label("Name").fill("bob")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Log in").click()
        bob.settle()
        assert (shrunk := bob.number("area-lv")) < area
        expect(page.get_by_text("Draft saved")).to_be_visible()

        node.stop()
        page.keyboard.press("[")
        expect(page.get_by_text("The node is not answering. This tab keeps your draft")).to_be_visible()
        node.start()
        expect(page.get_by_text("Draft saved")).to_be_visible()
        bob.settle()
        assert (area := bob.number("area-lv")) < shrunk

        administrator = client_for(node, "admin", Role.ADMINISTRATOR)
        administrator.post(f"/api/jobs/{job.id}/mark-wrong").raise_for_status()
        expect(page.get_by_text("admin marked this result as wrong.")).to_be_visible()
        administrator.post(f"/api/jobs/{job.id}/reissue", json={"left_out_slices": [2]}).raise_for_status()
        expect(page.get_by_text("Version 2 has replaced this result")).to_be_visible()
        expect(sign).to_be_disabled()
        page.get_by_role("link", name="Open it").click()
        page.get_by_role("button", name="Take it over").click()
        bob.show(index + 1, "ED")
        assert bob.number("area-lv") == area

        expect(page.get_by_text("Draft saved")).to_be_visible()
        draft = {"content": {}, "revision": 1, "page": "another window"}
        client_for(node, "bob").put(f"/api/read/{node.finish(study).id}/draft", json=draft).raise_for_status()
        expect(page.get_by_text("You have changed this draft in another window")).to_be_visible()
        expect(sign).to_be_disabled()

        administrator.post(f"/api/jobs/{node.finish(study).id}/delete").raise_for_status()
        expect(page.get_by_text("This study has been deleted from the node.")).to_be_visible()
