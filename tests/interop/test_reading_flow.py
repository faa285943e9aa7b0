"""The flow in the reading room, in Chromium."""

import numpy as np
import pytest
from playwright.sync_api import expect

from pipeline.flow.phantom import AORTA, VENA_CAVA
from tests.support import studies
from tests.support.flow import AORTIC, pair
from tests.support.reading import Reader
from tests.support.served_node import ServedNode

pytestmark = pytest.mark.slow
MIDDLE_MM = np.array(AORTIC.shape[::-1]) * AORTIC.pixel_mm / 2


def test_a_reader_enters_the_venc_adds_edits_and_leaves_out_vessels_and_signs(browser, tmp_path, screenshot):
    expect.set_options(timeout=60_000)
    with ServedNode(tmp_path).served() as node, Reader(browser, node, "ann") as ann:
        job = node.take(studies.flat(pair(AORTIC, studies.phantom(count=1)[0], 30, SequenceName=None)))
        page = ann.page
        ann.open(f"/read/{job.id}")

        def net(name):
            ann.settle()
            return float(page.get_by_role("row").filter(has_text=name).first.get_by_role("cell").nth(2).inner_text())

        page.get_by_label("VENC, cm/s").fill("150")
        ann.press("Enter")
        expect(page.get_by_role("row").filter(has_text="Descending").first).to_be_visible()
        automatic = net("Aorta")
        assert automatic == pytest.approx(AORTA.forward_ml - AORTA.backward_ml, rel=0.03)

        # It opens playing, and this key stops it at the greatest flow.
        ann.press("Shift+C")
        ann.click(MIDDLE_MM + VENA_CAVA.place_mm)
        assert net("Vessel 3") == pytest.approx(VENA_CAVA.forward_ml, rel=0.1)

        edge = MIDDLE_MM + AORTA.place_mm + AORTA.travel_mm + (AORTA.radius_mm, 0)
        ann.stroke([edge, edge - (4, 0), edge - (9, 0)])
        expect(page.locator("#words")).to_contain_text("outlined vessel 1")
        assert net("Aorta") < 0.97 * automatic
        ann.press("Control+z")
        assert net("Aorta") == automatic

        page.get_by_label("Correct the background").uncheck()
        page.get_by_label("Leave out").nth(1).check()
        expect(page.get_by_role("row").filter(has_text="Descending, left out")).to_be_visible()
        shown = net("Aorta"), net("Vessel 3")
        screenshot(page, "flow")
        ann.sign_with("Flow only.")
        signed = node.settle().result.document["flow"]
    assert [(each["net_ml"], each["corrected"]) for each in signed] == [(each, False) for each in shown]
    assert shown[0] != automatic
