"""The keys and tools that the manual lists, in Chromium."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from db.models import Role
from tests.support import studies
from tests.support.hearts import HEARTS
from tests.support.reading import Reader
from tests.support.reading_node import tiny_exam
from tests.support.served_node import ServedNode

pytestmark = pytest.mark.slow


@pytest.fixture
def node(tmp_path):
    expect.set_options(timeout=60_000)
    with ServedNode(tmp_path).served() as served:
        yield served


def test_each_tool_mends_a_slice_and_a_reset_undoes_even_what_was_signed(browser, node):
    job = node.take(stack := tiny_exam()[0])
    ring = np.array(node.preview(job)["sheet"]["images"][0][3]["start"]["endo"][0])
    centre, edge = ring.mean(axis=0), ring[ring[:, 0].argmax()]
    with Reader(browser, node, "ann") as ann:
        page = ann.page
        ann.open(f"/read/{job.id}")
        ann.show(4, "ED")

        def areas():
            return np.array([ann.number(f"area-{name}") for name in ("lv", "myocardium", "rv")])

        found = areas()
        for key, points in (
            ("d", [edge, edge - (5, 0)]),
            ("n", [np.add(edge, (2, 0)), edge - (4, 0)]),
            ("c", [centre, centre + 6]),
        ):
            ann.press(key)
            ann.stroke(points)
            assert list(np.sign(areas() - found)) == [-1, 1, 0], key
            ann.press("a")
            assert list(areas()) == list(found)
        ann.press(*["Shift+ArrowRight"] * 4)
        assert areas()[:2] == pytest.approx(found[:2], rel=0.02)
        expect(page.locator("#words")).to_contain_text("redrew the LV on slice 4 at ED")
        ann.press("a", "3", "Delete")
        assert list(areas()) == [*found[:2], 0]
        ann.press("2")
        page.get_by_role("link", name="No RV is drawn on slice 4").click()
        expect(page.get_by_role("button", name="RV", exact=True)).to_have_attribute("aria-pressed", "true")
        ann.press("Shift+R")
        expect(page.locator("#remark")).to_have_text("Took the RV in, from slice 5.")

        ann.press("e", "ArrowRight")
        expect(page.locator("#remark")).to_have_text("This phase is not measured. Press E for ED or ES.")
        ann.press("Shift+S")
        expect(page.locator("#place")).to_contain_text(f"ES, phase {job.result.document['stack']['es_phase'] + 1}")
        page.get_by_label("Sex").select_option("Female")
        ann.press("Control+z", "Control+y")
        expect(page.get_by_label("Sex")).to_have_value("F")
        ann.sign_with("As mended.")

        ann.open(f"/read/{node.settle().id}")
        ann.press("Shift+A")
        page.get_by_role("button", name="Send without signing").click()
        expect(page.get_by_text("Sent.")).to_be_visible()
    node.settle()
    reset = node.version(stack).result
    assert (reset.changes, reset.document["measurements"]["rv_ef_pct"]) == (
        {"sex": "F"},
        job.result.document["measurements"]["rv_ef_pct"],
    )


def test_the_same_tools_mend_a_line_and_a_viewer_only_looks(browser, node):
    job = node.take(studies.flat(tiny_exam()))
    four = node.preview(job)["sheet"]["views"][-1]
    line = np.array(four["automatic"][four["measured_phases"][1] - 1])
    apex, inwards = line[len(line) // 2], (line.mean(axis=0) - line[len(line) // 2]) / 3
    with Reader(browser, node, "ann") as ann:
        page = ann.page
        ann.open(f"/read/{job.id}")
        strain, first = ann.number("lv_gls_pct"), page.locator("#place").inner_text()
        ann.press("v", "ArrowDown")
        expect(page.locator("#place")).to_contain_text("4ch view · ES")
        for key, points in (("d", [apex, apex + inwards]), ("n", [apex - inwards / 2, apex + inwards])):
            ann.press(key)
            ann.stroke(points)
            assert abs(ann.number("lv_gls_pct") - strain) > 1, key
            ann.press("Delete", "a")
            assert ann.number("lv_gls_pct") == strain
        ann.press("k", "2", "s")
        expect(page.locator("#areas")).to_contain_text("LA, phase")
        ann.press("Shift+A")
        expect(page.locator("#words")).to_contain_text("drew the LA")
        expect(page.locator("#words")).not_to_contain_text("drew the LV")
        ann.press("Delete", "b")
        expect(page.get_by_role("button", name="Discard the draft", include_hidden=True)).to_be_disabled()
        expect(page.locator("#place")).to_contain_text(first.partition("·")[0])
        ann.press("?")
        expect(page.get_by_role("dialog")).to_contain_text("Measure TAPSE with two clicks")

    with Reader(browser, node, "vic", Role.VIEWER) as vic:
        vic.open(f"/read/{job.id}")
        before = vic.number("lv_ef_pct")
        vic.press("l", "Control+Enter", "v", "2", "s")
        assert vic.number("lv_ef_pct") == before
        expect(vic.page.get_by_role("button", name="Sign and send")).to_be_disabled()
        expect(vic.page.locator("#notices")).to_have_text("Your account can look, but not edit or sign.")


def test_another_stack_is_shown_drawn_on_and_left_again(browser, node):
    stack = tiny_exam()[0]
    same = {key: stack[0].get(key) for key in ("StudyInstanceUID", "PatientID")}
    job = node.take([*stack, *studies.phantom(HEARTS["DCM"], SeriesNumber=6, AcquisitionTime="100000", **same)])
    with Reader(browser, node, "ann") as ann:
        ann.open(f"/read/{job.id}")
        volumes, choice = [own := ann.number("lv_edv_ml")], ann.page.get_by_role("combobox", name=re.compile("^Stack"))
        for index in (1, 2):
            choice.select_option(index=index)
            ann.settle()
            volumes.append(ann.number("lv_edv_ml"))
        assert len(set(volumes)) == 2
        choice.select_option(index=1 if volumes[2] == own else 2)
        ann.settle()
        before = ann.number("lv_ef_pct")
        ann.press("l")
        ann.page.reload()
        ann.settle()
        assert ann.number("lv_edv_ml") != own
        assert ann.number("lv_ef_pct") > before
        ann.press("Shift+A")
        assert (ann.number("lv_edv_ml"), choice.input_value()) == (own, "")
