"""Judging what is on the images, in Chromium: an angiogram's candidates, the LA, the caliper and strain."""

import pytest
from playwright.sync_api import expect

from tests.support import studies
from tests.support.angio_node import AngioNode, runs
from tests.support.reading import Reader
from tests.support.reading_node import tiny_exam
from tests.support.served_node import ServedNode

pytestmark = pytest.mark.slow

PICTURE = "canvas => canvas.toDataURL()"


@pytest.fixture(autouse=True)
def patience():
    expect.set_options(timeout=60_000)


@pytest.fixture
def node(tmp_path):
    with ServedNode(tmp_path).served() as served:
        yield served


def sign(reader):
    reader.page.locator("#conclusion").fill("As read.")
    reader.settle()
    reader.page.locator("#sign").click()
    expect(reader.page.get_by_text("Sent.")).to_be_visible()
    return reader.node.settle()


def test_an_angiogram_plays_and_is_signed_only_once_each_candidate_is_decided(
    browser, angio_models, tmp_path, screenshot
):
    with AngioNode(tmp_path, angio_models).served() as node, Reader(browser, node, "ann") as ann:
        page, job = ann.page, node.take([*runs(1, frames=12), *runs(2)])
        ann.open(f"/read/{job.id}")
        key_frame = page.locator("#place").inner_text()
        ann.press("Space")
        expect(page.locator("#place")).not_to_have_text(key_frame)
        ann.press("x")
        expect(page.locator("#place")).to_have_text(key_frame)
        expect(page.locator("#obstacle")).to_have_text("Accept or reject C1 of Run 2 (series 2).")
        screenshot(page, "reading-angiogram")
        ann.press("n", "j")
        signed = sign(ann)
        assert [len(run["candidates"]) for run in signed.result.document["runs"]] == [0, 1]

        ann.open(f"/read/{signed.id}")
        expect(page.get_by_role("button", name="Reject C1")).to_have_attribute("aria-pressed", "true")
        page.get_by_role("region", name="Run 1").get_by_role("checkbox", checked=False).check()
        ann.settle()
        assert [len(run["candidates"]) for run in sign(ann).result.document["runs"]] == [1, 1]


def test_one_key_accepts_the_la_and_a_named_distance_is_signed_as_text(browser, node):
    with Reader(browser, node, "ann") as ann:
        page, job = ann.page, node.take(studies.flat(tiny_exam()))
        ann.open(f"/read/{job.id}")
        ann.press("j")
        expect(page.get_by_role("button", name="Accept LA")).to_be_hidden()
        ann.press("i")
        for _ in range(2):
            ann.stroke([(60, 60), (90, 100)])
            ann.stroke([(90, 100), (60, 90)])
            ann.press("ArrowDown")
        ann.press("Shift+I")
        page.keyboard.type("<i>Root</i>")
        ann.press("Enter")
        expect(page.locator("#room")).to_contain_text("<i>Root</i>: 30 mm")
        document = sign(ann).result.document
    assert [(each["label"], each["length_mm"]) for each in document["distances"]] == [("<i>Root</i>", 30)]
    assert document["measurements"]["la_volume_ml"] > 0


def test_strain_is_fetched_only_while_it_is_shown_and_follows_the_draft(browser, node):
    with Reader(browser, node, "ann") as ann:
        page, job, asked = ann.page, node.take(studies.flat(tiny_exam())), []
        page.on("request", lambda request: request.url.endswith("/tracking") and asked.append(request))
        ann.open(f"/read/{job.id}")
        ann.show(4, "ED")
        ann.press("ArrowRight")
        assert asked == []
        ann.press("g")
        expect(page.locator("#tracking")).to_contain_text("Slice 4 counts.")
        expect(page.locator("#tracking")).to_contain_text(f"GCS {job.result.document['measurements']['lv_gcs_pct']}%")
        tracked = page.locator("#image").evaluate(PICTURE)
        ann.press("h")
        assert page.locator("#image").evaluate(PICTURE) != tracked
        ann.press("h", "ArrowLeft", "l")
        expect(page.get_by_role("button", name="Slice 5 counts.")).to_be_visible()
        expect(page.get_by_role("button", name="Slice 4 counts.")).to_have_count(0)
        assert len(asked) == 2
