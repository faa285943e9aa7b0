"""What a part describes is what the reader sees, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.reading import Reader
from tests.support.reading_node import TINY, tiny_exam
from tests.support.served_node import ServedNode
from tests.support.studies import flat
from tests.support.toy_glow import HEAT, Glow, speed_at

pytestmark = pytest.mark.slow
COLOUR_AT = """(canvas, [x, y]) => {
    const box = canvas.getBoundingClientRect();
    return [...canvas.getContext("2d").getImageData(x - box.left, y - box.top, 1, 1).data.slice(0, 3)];
}"""


def test_colours_values_companions_and_fields_follow_the_reader(browser, tmp_path, screenshot):
    expect.set_options(timeout=60_000)
    with ServedNode(tmp_path, Glow).served() as node, Reader(browser, node, "ann") as ann:
        page = ann.page
        speed, beside = page.locator("#companion-legend output"), page.locator("#companion-image")
        ann.open(f"/read/{node.take(flat(tiny_exam())).id}")
        page.get_by_role("button", name="Glow", exact=True).first.click()
        ann.press("e", "ArrowRight")
        page.mouse.move(*ann.on_screen([(80, 80)])[0])
        expect(speed).to_have_text(f"{speed_at(2, TINY.phases):.0f} cm/s")
        graph = page.get_by_role("figure", name="Speed").locator("canvas")
        graph.click(position={"x": graph.bounding_box()["width"] - 5, "y": 20})
        expect(beside).to_have_attribute("data-phase", str(TINY.phases))

        # What an earlier reader typed can be emptied, and an acceptance goes with the outline that it was of.
        page.get_by_label("Gain").fill("")
        ann.press("Enter", "e")
        expect(page.get_by_role("table", name="Ring").get_by_role("cell")).to_have_text("100")
        page.get_by_label("Accepted").check()
        ann.press("]")
        expect(page.get_by_label("Accepted")).not_to_be_checked()
        lit = page.get_by_role("figure", name="Light")
        lit.get_by_role("button", name="Basal inferoseptal").click()
        expect(lit.get_by_role("button", name=re.compile(": lit"))).to_have_count(2)
        screenshot(page, "reading-colour")

        page.get_by_role("button", name="Heat 4").click()
        ann.settle()
        page.mouse.move(*(hot := ann.on_screen([(100.2, 80)])[0]))
        expect(page.locator("#legend output")).to_have_text(re.compile("^99[78] ms$"))
        assert page.locator("#image").evaluate(COLOUR_AT, list(hot)) == pytest.approx(HEAT.coloured(1000), abs=4)
        page.mouse.move(*ann.on_screen([(50, 80)])[0])
        expect(page.locator("#legend output")).to_have_text("ms")
        ann.press("ArrowDown", "Space")
        expect(beside).to_have_attribute("data-slice", "5")
        expect(beside).not_to_have_attribute("data-phase", "1")
        screenshot(page, "reading-colour-still")
        ann.press("Space")
        expect(beside).to_have_attribute("data-phase", "1")
