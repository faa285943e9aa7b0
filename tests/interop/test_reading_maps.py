"""The maps in Chromium."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from node.exams.maps.part import Maps
from pipeline.maps.summary import Kind
from tests.support.dicom_checks import number
from tests.support.maps import SMALL, sources
from tests.support.reading import Reader
from tests.support.reading_node import tiny_exam
from tests.support.served_node import ServedNode

pytestmark = pytest.mark.slow


def test_a_reader_adds_a_region_accepts_each_map_and_signs_an_ecv(browser, tmp_path, screenshot):
    expect.set_options(timeout=60_000)
    with ServedNode(tmp_path, Maps).served() as node, Reader(browser, node, "ann") as ann:
        stack, page = tiny_exam()[0], ann.page
        job = node.take(stack + sources(Kind.NATIVE_T1, stack[0]) + sources(Kind.POST_T1, stack[0]))
        native, _ = node.exams["cine"].parts["maps"].load(node.data.results / job.result.folder).maps.values()
        centre = np.mean(native.proposal.outlines["wall"][0], axis=0)
        ann.open(f"/read/{job.id}")
        page.get_by_role("button", name="Maps").first.click()
        # The large image makes room for the one beside it a frame later.
        expect(page.locator("#companion-image")).to_be_visible()
        expect(page.get_by_role("figure", name="Septum")).to_be_visible()
        ann.press("e")
        page.mouse.move(*ann.on_screen([centre])[0])
        expect(page.locator("#legend output")).to_contain_text(re.compile(r"1[56]\d\d ms"))

        accepted = page.get_by_label("Regions accepted")
        accepted.check()
        ann.press("Shift+C")
        ann.click(centre)
        expect(page.get_by_role("row", name=re.compile(r"Region 1 15\d\d ±"))).to_be_visible()
        expect(page.get_by_role("figure", name="Region 1")).to_be_visible()
        expect(accepted).not_to_be_checked()
        screenshot(page, "maps")

        ann.press("j")
        expect(page.get_by_role("row", name=re.compile(r"Septum 4\d\d ±"))).to_be_visible()
        accepted.check()
        page.get_by_role("spinbutton", name="Haematocrit").fill("42")
        ann.press("Tab")
        expect(page.get_by_text("with a haematocrit of 42%")).to_be_visible()
        ann.sign_with("No infiltration.")
        node.settle()
    assert number(node.verified()[0], "ECV") == pytest.approx(SMALL.ecv_pct, abs=1)
