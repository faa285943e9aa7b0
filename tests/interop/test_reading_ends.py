"""The ends that a study opens on, and the request that carries a reader's clicks."""

import pytest
from playwright.sync_api import expect

from db.models import Role
from tests.support.reading import Reader, client_for, held_up
from tests.support.reading_node import brighter, tiny_exam
from tests.support.served_node import ServedNode

pytestmark = pytest.mark.slow


@pytest.fixture
def node(tmp_path):
    expect.set_options(timeout=60_000)
    with ServedNode(tmp_path).served() as served:
        yield served


def test_a_switch_does_what_it_says_and_nothing_is_signed_while_a_click_is_unanswered(browser, node, screenshot):
    job = node.take(tiny_exam()[0])
    last = max(number for number, area in enumerate(node.preview(job)["areas_mm2"]["rv"][0], 1) if area)
    with Reader(browser, node, "ann") as ann:
        page = ann.page
        ann.open(f"/read/{job.id}", on_the_ends=True)
        found, switch = ann.number("rv_ef_pct"), page.get_by_role("button", name=f"RV on ED {last}").first
        promised = float(switch.locator("b").inner_text().replace("\N{MINUS SIGN}", "-"))
        switch.dblclick()
        expect(switch).to_have_attribute("aria-pressed", "false")
        ann.settle()
        assert ann.number("rv_ef_pct") - found == pytest.approx(promised, abs=0.15)
        ann.press("Control+Z")
        ann.press("u")
        expect(switch).to_have_attribute("aria-pressed", "true")
        screenshot(page, "reading-ends")

        # The key was meant for an image that the ends had covered.
        ann.press("r")
        expect(switch).to_be_hidden()
        assert ann.number("rv_ef_pct") == found

        ann.press("x")
        with held_up(page, "gesture"):
            page.locator("#image").click()
            page.keyboard.press("Control+Enter")
            expect(page.locator("#obstacle")).to_contain_text("Nothing was signed.")
            ann.press("Control+Z")
        ann.press("Control+Enter")
        expect(page.get_by_text("Sent. The node")).to_be_visible()
    signed = node.settle().result.document
    assert (signed["measurements"]["rv_ef_pct"], signed["corrections"]) == (found, [])


def test_a_gesture_is_answered_for_a_reader_on_a_frame_that_exists(node):
    job = node.take(tiny_exam()[0])
    shown, path = node.preview(job), f"/api/read/{job.id}/gesture"
    asked = {"part": "function", "phase": shown["report"]["stack"]["ed_phase"], "slice": 4, "group": "RV"}
    without = {"drawn": [{"phase": asked["phase"], "slice": 4, "border": "rv", "outlines": []}]}
    with client_for(node, "ann") as ann, client_for(node, "vic", Role.VIEWER) as vic:
        annotations = ann.post(path, json={"changes": without, "gesture": asked}).json()["annotations"]
        mended = node.preview(job, annotations=annotations)["areas_mm2"]["rv"][0][3]
        assert mended == pytest.approx(shown["areas_mm2"]["rv"][0][3], rel=0.3)

        assert vic.post(path, json={"gesture": asked}).status_code == 403
        for wrong, words in (
            ({"part": "flow"}, "no such images"),
            ({"digest": "other"}, "no such images"),
            ({"slice": 99}, "has only"),
            ({"clicks": [{"at": [-1, 50]}]}, "outside the image"),
            ({"clicks": [{"at": [50, 50]}] * 21}, "at most 20"),
        ):
            refusal = ann.post(path, json={"gesture": asked | wrong})
            assert (refusal.is_client_error, words in refusal.text) == (True, True), refusal.text


def test_a_further_parts_choice_is_offered_again_after_the_stack_has_changed(node):
    job = node.take(stack := tiny_exam()[0])
    content = {"changes": {"es_phase": 4, "maps.haematocrit": 41}}
    with client_for(node, "ann") as ann:
        ann.put(f"/api/read/{job.id}/draft", json={"content": content, "revision": 0, "page": "a"})
        earlier = ann.get(f"/api/read/{node.take(brighter(stack)).id}").json()["earlier_draft"]
    assert (earlier["same_images"], earlier["content"]) == (False, {"changes": {"maps.haematocrit": 41}})
