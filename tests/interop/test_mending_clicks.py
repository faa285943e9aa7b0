"""In Chromium, a reader mends what the networks got wrong at the base, and signs."""

import re
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.ndimage import distance_transform_edt

from pipeline.evaluation.overlap import dice
from pipeline.imaging.contours import Phase, Structure
from tests.support import studies
from tests.support.dicom_checks import number, seg_labels, texts
from tests.support.reading import Reader
from tests.support.reading_node import Remembering, tiny_exam
from tests.support.served_node import ServedNode

pytestmark = pytest.mark.slow

RV, LVEF, RVEF = Structure.RV, "8811-2", "8818-7"


@pytest.fixture
def node(tmp_path):
    expect.set_options(timeout=60_000)
    with ServedNode(tmp_path).served() as served:
        yield served


def take_spoilt(node, study, spoil, monkeypatch):
    """The networks make the mistake that `spoil` does. Gives the job, what they drew, and the mistaken labels."""
    run_networks, drawn = Remembering.run_networks, []

    def mistaken(self, series, chosen):
        found = run_networks(self, series, chosen)
        drawn[:] = found.contours, found.contours.labels.copy()
        spoil(*drawn)
        return replace(found, contours=replace(found.contours, labels=drawn[1]))

    monkeypatch.setattr(Remembering, "run_networks", mistaken)
    return node.take(study), *drawn


def rv_base(contours):
    """The most basal slice at ED that holds a good share of it."""
    areas = contours.areas_mm2(RV)[Phase.ED]
    return int(np.flatnonzero(areas > areas.max() / 2)[0 if contours.base_first else -1])


def halve_the_basal_rv(contours, labels):
    image = labels[Phase.ED, rv_base(contours)]
    lower = image[int(np.median(np.nonzero(image == RV)[0])) :]
    lower[lower == RV] = 0


def test_a_basal_rv_is_mended_with_a_click_undone_redone_and_signed(browser, node, monkeypatch, screenshot):
    job, whole, found = take_spoilt(node, studies.real("ge-SCD0000101"), halve_the_basal_rv, monkeypatch)
    image, geometry = (Phase.ED, rv_base(whole)), whole.geometry
    depths = distance_transform_edt(whole.labels[image] != found[image])
    missed_mm = ((np.array(np.unravel_index(depths.argmax(), depths.shape)) + 0.5) * geometry.pixel_mm)[::-1]
    with Reader(browser, node, "ann") as ann:
        ann.open(f"/read/{job.id}", on_the_ends=True)
        before = {key: ann.number(key) for key in ("lv_ef_pct", "rv_ef_pct")}
        ann.page.get_by_role("button", name=f"Open ED {image[1] + 1}", exact=True).click()
        ann.press("x")
        ann.click(missed_mm)
        expect(ann.page.get_by_text("The RV is redrawn.")).to_be_visible()
        ann.settle()
        screenshot(ann.page, "mended-with-a-click")
        mended = ann.number("rv_ef_pct")
        assert (mended > before["rv_ef_pct"] + 2, ann.number("lv_ef_pct")) == (True, before["lv_ef_pct"])
        ann.press("Control+z")
        assert ann.number("rv_ef_pct") == before["rv_ef_pct"]
        ann.press("Control+y")
        assert ann.number("rv_ef_pct") == mended
        ann.sign_with("Mended with a click.")
    node.settle()

    (report,) = node.verified()
    assert (number(report, RVEF), number(report, LVEF)) == (mended, before["lv_ef_pct"])
    assert f"Reissued by ann, who redrew the RV on slice {image[1] + 1} at ED." in texts(report)
    latest = node.pacs.having("SEG")[::-1]
    segs = [next(each for each in latest if f" {at.name} " in each.SeriesDescription) for at in Phase]
    sent = np.stack([geometry.from_scanner_grid(seg_labels(seg, node.pacs.objects)[0]) for seg in segs])
    assert dice(found[image] == RV, whole.labels[image] == RV) < 0.7
    assert dice(sent[image] == RV, whole.labels[image] == RV) > 0.85
    found[image] = np.where(found[image] > RV, found[image], (sent[image] == RV) * RV)
    assert np.array_equal(sent, found)


def lv_in_the_atrium(contours, labels):
    labels[Phase.ES, 0] = labels[Phase.ES, 2] * (labels[Phase.ES, 2] > RV)


def test_one_key_gives_the_ef_that_the_valve_planes_reason_promised(browser, node, monkeypatch):
    job, *_ = take_spoilt(node, studies.flat(tiny_exam()), lv_in_the_atrium, monkeypatch)
    promised = job.result.document["valve_plane"]["lv_ef_by_plane_pct"]
    with Reader(browser, node, "ann") as ann:
        ann.open(f"/read/{job.id}", on_the_ends=True)
        reason, drawn = ann.page.get_by_text("on the atrial side of the mitral valve plane"), ann.number("lv_ef_pct")
        expect(reason).to_be_visible()
        switch = ann.page.get_by_role("button", name="LV on ES 1", exact=True)
        expect(switch).to_have_attribute("title", re.compile(f"from {drawn}% to {promised}%"))
        ann.press("o")
        expect(reason).to_have_count(0)
        assert ann.number("lv_ef_pct") == promised > drawn + 3
        ann.press("Control+z")
        expect(reason).to_be_visible()
