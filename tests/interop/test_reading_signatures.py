"""In Chromium, nothing is signed that the screen has not shown."""

import math

import pytest
from playwright.sync_api import expect

from tests.support import studies
from tests.support.dicom_checks import number, texts
from tests.support.reading import Reader, circle, client_for, held_up
from tests.support.reading_node import tiny_exam
from tests.support.served_node import ServedNode
from tests.support.studies import changed, flat
from tests.support.toy_part import RADIUS_MM, Halo

pytestmark = pytest.mark.slow

UNSEEN = "Nothing was signed. The report did not show your last change yet. Read it, and then try again."


@pytest.fixture
def node(tmp_path):
    expect.set_options(timeout=60_000)
    with ServedNode(tmp_path, Halo).served() as served:
        yield served


@pytest.fixture
def ann(browser, node):
    with Reader(browser, node, "ann") as reader:
        reader.sent = []
        reader.page.on("request", lambda request: request.url.endswith("/send") and reader.sent.append(request))
        reader.sign = reader.page.get_by_role("button", name="Sign and send")
        yield reader


def point_at(button):
    button.scroll_into_view_if_needed()
    box = button.bounding_box()
    button.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def assert_nothing_was_sent(ann):
    ann.settle()
    # A signature that had been queued would follow the draft's saving.
    expect(ann.page.get_by_text("Draft saved")).to_be_visible()
    expect(ann.sign).to_be_enabled()
    assert ann.sent == []


def signed_report(ann, node):
    """Checks that the result holds the words and the numbers that are on the screen."""
    expect(ann.page.get_by_text("Sent. The node is writing the new version.")).to_be_visible()
    screen = ann.page.locator("#words").inner_text()
    node.issue_signed()
    report = node.results()[-1].document
    assert report["signature"]["reader"] == "ann"
    assert report["signature"]["conclusion"] == ann.impression.input_value()
    findings = [each["text"] for section in report["sections"] for each in section["findings"]]
    for words in (*findings, *report["limitations"], *report["corrections"], *report["notes"]):
        assert words in screen
    assert all(ann.number(key) == report["measurements"][key] for key in ("lv_edv_ml", "lv_ef_pct", "lv_mass_g"))
    return report


def test_a_click_straight_from_a_field_signs_nothing_on_a_slow_network_or_a_quick_one(ann, node):
    page, weight = ann.page, ann.page.get_by_label("Weight")
    ann.open(f"/read/{node.take(tiny_exam()[0]).id}")
    ann.press("u")
    with held_up(page, "preview"):
        weight.fill("40")
        point_at(ann.sign)
        page.mouse.down()
        page.mouse.up()
        expect(page.locator("#obstacle")).to_have_text(UNSEEN)
        expect(ann.sign).to_be_disabled()
    assert_nothing_was_sent(ann)

    # The answer comes while the button is down, and before the second half of a double click.
    weight.fill("41")
    point_at(ann.sign)
    for count in (1, 2):
        page.mouse.down(click_count=count)
        expect(page.locator("#words")).to_contain_text("a weight of 41 kg")
        page.mouse.up(click_count=count)
    assert_nothing_was_sent(ann)

    weight.fill("")
    weight.press_sequentially("4e")
    ann.sign.click()
    expect(page.locator("#obstacle")).to_have_text('Nothing was signed. "Weight, kg" must be a number.')
    weight.fill("42")
    ann.press("Control+Enter")
    assert_nothing_was_sent(ann)

    ann.sign.click()
    assert signed_report(ann, node)["subject"]["weight_kg"] == 42


def test_a_key_signs_nothing_while_a_preview_is_on_its_way_even_if_it_is_held_until_that_comes(ann, node):
    page = ann.page
    ann.open(f"/read/{node.take(tiny_exam()[0]).id}")
    ann.show(2, "ES")
    ann.press("u")
    before = ann.number("lv_ef_pct")
    with held_up(page, "preview"):
        page.keyboard.press("l")
        page.keyboard.down("Control")
        page.keyboard.down("Enter")
        expect(page.locator("#obstacle")).to_have_text(UNSEEN)
        assert ann.number("lv_ef_pct") == before
    ann.settle()
    # It repeats.
    page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    page.keyboard.up("Control")
    assert_nothing_was_sent(ann)

    ann.impression.fill("My own words.")
    ann.press("Control+Enter")
    assert signed_report(ann, node)["measurements"]["lv_ef_pct"] > before


def test_a_report_that_changes_under_the_same_draft_is_shown_before_it_can_be_signed(ann, node):
    stack = tiny_exam()[0]
    ann.open(f"/read/{(job := node.take(stack)).id}")
    ann.press("u")
    node.reissue(job, "bob", weight_kg=40)
    ann.sign.click()
    expect(ann.page.locator("#obstacle")).to_contain_text("Nothing was signed. The report is not the one")
    expect(ann.page.locator("#words")).to_contain_text("bob, who entered a weight of 40 kg")
    expect(ann.page.get_by_text("The node is working on this study.")).to_be_visible()
    ann.sign.click()
    assert signed_report(ann, node)["subject"]["weight_kg"] == 40


def test_an_amendment_says_what_is_new_and_is_set_aside_or_signed_with_the_impression_that_stands(ann, node):
    page, (later, earlier) = (
        ann.page,
        (studies.past_the_base(tiny_exam(PatientID="TWICE", StudyDate=day)[0]) for day in ("20210101", "20200101")),
    )
    node.sign_as_shown(node.take(later), "bob", "Apical <b>thrombus</b>.")
    node.settle()
    node.take(earlier)
    ann.open(f"/read/{node.version(later).id}")
    expect(page.locator("#notices")).to_contain_text(
        "This is a draft amendment. Version 2, signed by bob, stands until this is signed. It is now compared with"
    )
    expect(page.get_by_role("region", name="Comparison")).to_contain_text("January 2020")
    page.get_by_role("button", name="Keep the signed report").click()
    expect(page.get_by_text("The signed report was kept")).to_be_visible()
    assert node.version(later).result.dismissed

    node.take(changed(later, PatientWeight=140))
    ann.open(f"/read/{node.version(later).id}")
    expect(ann.impression).to_have_value("Apical <b>thrombus</b>.")
    expect(page.locator("#last-signed")).to_have_text("This starts from bob's impression of version 2.")
    ann.sign.click()
    assert signed_report(ann, node)["signature"]["conclusion"] == "Apical <b>thrombus</b>."


def test_a_draft_in_the_apis_shorter_form_is_shown_on_its_image(ann, node):
    job = node.take(tiny_exam()[0])
    drawn = [{"phase": job.result.document["stack"]["es_phase"], "slice": 4, "border": "rv", "outlines": []}]
    draft = {"content": {"changes": {"drawn": drawn}}, "revision": 0, "page": "a script"}
    client_for(node, "ann").put(f"/api/read/{job.id}/draft", json=draft).raise_for_status()
    ann.open(f"/read/{job.id}")
    expect(ann.page.locator("#place")).to_contain_text("Slice 4 of")
    expect(ann.page.get_by_role("button", name="RV in")).to_have_attribute("aria-pressed", "false")
    ann.press("r")
    assert ann.number("rv_ef_pct") == job.result.document["measurements"]["rv_ef_pct"]


def test_a_part_that_the_page_has_never_heard_of_is_edited_and_signed(ann, node, screenshot):
    page, section = ann.page, ann.page.get_by_role("region", name="Halo")
    ann.open(f"/read/{node.take(flat(study := tiny_exam())).id}")
    expect(section).to_contain_text("The halo is large.")
    page.get_by_role("navigation", name="Parts").get_by_role("button", name="Halo").click()
    ann.press("]", "]")
    assert ann.number("halo_cm2") == pytest.approx(math.pi * (RADIUS_MM + 1) ** 2 / 100, abs=0.15)
    ann.press("f")
    ann.stroke(circle((90, 90), 20, points=40))
    assert (drawn := ann.number("halo_cm2")) == pytest.approx(math.pi * 4, rel=0.02)
    expect(section).to_contain_text("The halo is small.")
    ann.press("u")
    screenshot(page, "reading-toy-part")
    ann.sign.click()
    signed_report(ann, node)
    node.deliver()
    (report,) = node.verified()
    assert (number(report, "HALO"), "The halo is small." in texts(report)) == (drawn, True)

    ann.open(f"/read/{node.version(study[0]).id}")
    page.get_by_role("navigation", name="Parts").get_by_role("button", name="Halo").click()
    assert ann.number("halo_cm2") == drawn
    ann.press("a")
    assert ann.number("halo_cm2") == pytest.approx(math.pi * RADIUS_MM**2 / 100, abs=0.1)
