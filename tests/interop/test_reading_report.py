"""In Chromium, the report is the reader's, and nothing that anyone typed or drew is dropped unseen."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from tests.support import studies
from tests.support.reading import Reader, held_up
from tests.support.reading_node import TINY, tiny_exam
from tests.support.served_node import ServedNode

pytestmark = pytest.mark.slow

OVERFLOWING = """[...document.querySelectorAll("html, #findings, #reading, #desk, #ending")]
    .filter(each => each.scrollWidth > each.clientWidth
        || (each.id != "reading" && each.scrollHeight > each.clientHeight))
    .map(each => each.id)"""


@pytest.fixture
def node(tmp_path):
    expect.set_options(timeout=60_000)
    with ServedNode(tmp_path).served() as served:
        yield served


@pytest.fixture
def ann(browser, node):
    with Reader(browser, node, "ann") as reader:
        yield reader


def comment(reader, title, text):
    reader.page.get_by_role("button", name=f"Add a comment to {title}").click()
    reader.page.keyboard.type(text)
    reader.press("Escape")


def signed(ann):
    expect(ann.page.get_by_text("Sent. The node")).to_be_visible()
    return ann.node.settle().result.document


def test_a_normal_study_takes_two_keys_and_the_next_is_one_that_no_colleague_has_open(browser, node, ann):
    first, taken, free = (node.take(tiny_exam(PatientID=name)[0]) for name in "ABC")
    with Reader(browser, node, "bob") as bob:
        bob.open(f"/read/{taken.id}")
        ann.open(f"/read/{first.id}", on_the_ends=True)
        expect(ann.impression).to_be_empty()
        expect(ann.page.locator("#sign")).to_be_disabled()
        ann.press("u", "Control+Enter")
        assert signed(ann)["signature"]["conclusion"] == node.preview(free)["start"]
        expect(ann.page.get_by_text("Version 2 has been issued, signed by ann.")).to_be_visible()
        ann.page.keyboard.press("Enter")
        ann.page.wait_for_url(f"**/read/{free.id}")

        bob.page.once("dialog", lambda dialog: dialog.accept())
        bob.page.get_by_role("button", name="Mark as wrong").click()
        expect(bob.page.get_by_text("bob marked this result as wrong.")).to_be_visible()


def test_a_number_that_a_mend_has_made_wrong_stops_a_signature_once_even_on_a_slow_network(node, ann):
    page = ann.page
    ann.open(f"/read/{node.take(tiny_exam()[0]).id}")
    typed = f"LVEF {ann.number('lv_ef_pct')}%"
    ann.press("l")
    with held_up(page, "preview"):
        ann.impression.fill(f"{typed}. Follow up in 6 months.")
        page.keyboard.press("Control+Enter")
    expect(page.locator("#obstacle")).to_contain_text("Nothing was signed. Your words and the report disagree")
    expect(page.locator("#contradictions")).to_have_text(
        f"You wrote “{typed}”, and LVEF is {ann.number('lv_ef_pct')}%."
    )
    ann.press("Control+Enter")
    assert signed(ann)["signature"]["conclusion"] == f"{typed}. Follow up in 6 months."


def test_ticks_comments_and_scores_are_undone_kept_and_signed_only_once_shown(node, ann):
    page, apex = ann.page, ann.page.get_by_role("button", name="17. Apex")
    ann.open(f"/read/{node.take(tiny_exam()[0]).id}")
    ann.press("u")
    comment(ann, "Other findings", "Cyst")
    ann.press("Control+z")
    expect(page.get_by_label("Comment on Other findings")).to_be_hidden()
    ann.press("Control+y")
    page.get_by_role("checkbox", name="radial strain").check()
    apex.click()
    ann.press("Shift+W", "ArrowLeft", "Space", "Escape")
    expect(apex).to_have_accessible_name("17. Apex: akinetic, proposed normal")
    expect(page.locator("#contradictions")).to_contain_text("The findings no longer say")
    page.reload()
    ann.settle()
    ann.press("u")
    expect(page.locator("#contradictions")).to_be_hidden()
    with held_up(page, "preview"):
        page.get_by_role("checkbox", name="Report: Right ventricle").uncheck()
        page.keyboard.press("Control+Enter")
        expect(page.locator("#obstacle")).to_contain_text("Nothing was signed.")
    ann.settle()
    ann.press("u", "Control+Enter")
    report = signed(ann)
    assert ("lv_grs_pct" in report["measurements"], "rv_ef_pct" in report["measurements"]) == (True, False)
    assert [each["comment"] for each in report["sections"] if each["comment"]] == ["Cyst"]
    assert report["wall_motion"]["segments"]["17"] == "akinetic"
    assert "akine" in report["signature"]["conclusion"]


def test_a_draft_outlasts_a_colleagues_signature_and_drops_none_of_it(browser, node, ann):
    page, job = ann.page, node.take(stack := tiny_exam()[0])
    es = job.result.document["stack"]["es_phase"]
    ann.open(f"/read/{job.id}")
    ann.show(4, "ES")
    ann.press("r")
    ann.impression.fill("Small RV.")
    with Reader(browser, node, "bob") as bob:
        bob.open(f"/read/{job.id}")
        bob.page.get_by_label("ES phase").select_option(str(es + 1))
        comment(bob, "Other findings", "Cyst")
        bob.sign_with("Apical thrombus.")
    node.settle()
    page.get_by_role("link", name="Open it").wait_for()
    expect(page.locator("#notices")).not_to_contain_text("signed")
    expect(page.locator("#lv_ef_pct")).to_have_css("text-decoration-line", "line-through")

    ann.open(f"/read/{node.version(stack).id}")
    expect(page.locator("#notices")).to_contain_text("bob signed this version")
    ann.press("l")
    expect(page.locator("#notices")).not_to_contain_text("signed")
    expect(page.get_by_text("Draft saved")).to_be_visible()
    page.reload()
    page.get_by_role("button", name="Take it over").click()
    expect(ann.impression).to_have_value("Apical thrombus.\nSmall RV.")
    expect(page.get_by_role("link", name=f"What you drew on phase {es} does not count")).to_be_in_viewport()
    ann.impression.fill("Small RV.")
    expect(page.locator("#last-signed")).to_have_text(
        "This replaces bob's impression of version 2: “Apical thrombus.” "
        "The report has bob's comments on: Other findings."
    )
    comment(ann, "Atria", "Big")
    page.get_by_role("button", name="Send without signing").click()
    expect(page.get_by_text("Sent. The node")).to_be_visible()
    node.settle()
    page.get_by_role("link", name="Your words are kept").click()
    expect(ann.impression).to_have_value("Small RV.")
    expect(page.get_by_label("Comment on Atria")).to_have_value("Big")
    expect(page.get_by_role("button", name="Take it over")).to_have_count(0)


def test_the_prior_stands_beside_today_and_nothing_is_clipped(node, ann, screenshot):
    page, same = ann.page, {"PatientID": "TWICE"}
    prior = node.take(studies.past_the_base(tiny_exam(StudyDate="20200101", **same)[0])).result.document["measurements"]
    job = node.take(studies.exam(replace(TINY, radial_shortening=0.2), StudyDate="20210101", **same))
    ann.open(f"/read/{job.id}")
    expect(page.locator("#numbers tr:has(#lv_ef_pct) mark")).to_have_text(str(prior["lv_ef_pct"]))
    assert page.evaluate(OVERFLOWING) == []
    expect(page.locator("#below")).to_contain_text("Comparison")
    ann.show(4, "ES")
    ann.press("q", "ArrowDown")
    expect(page.locator("#earlier-caption")).to_contain_text("2020-01-01, unsigned")
    expect(page.locator("#earlier-caption")).to_contain_text("Slice 5 of")
    expect(page.locator("#earlier-image")).to_have_attribute("data-ready", "true")
    expect(page.get_by_role("table", name="Trend")).to_contain_text(f"{ann.number('lv_ef_pct')}{prior['lv_ef_pct']}")
    ann.impression.fill("LVEF 5%.\n" * 40)
    expect(page.locator("#contradictions")).to_be_in_viewport()
    screenshot(page, "reading-prior")
    expect(page.locator("#sign")).to_be_in_viewport(ratio=1)
    assert page.evaluate(OVERFLOWING) == []
