"""What only a browser can show of the dashboard, in front of a still node."""

import pytest
from playwright.sync_api import expect

from db.models import Role
from node.jobs.learning import install_bundle
from node.web.app import bind, serving
from tests.support.processes import LOOPBACK, free_port
from tests.support.reading import token_for
from tests.support.still_dashboard import StillDashboard

pytestmark = pytest.mark.slow


@pytest.fixture
def site(tmp_path):
    node = StillDashboard(tmp_path / "data", web={"host": LOOPBACK, "port": free_port()})
    with serving(node, bind(node.settings.web)):
        yield node
    node.database.engine.dispose()


@pytest.fixture
def page(browser, site):
    expect.set_options(timeout=60_000)
    url = f"http://{LOOPBACK}:{site.settings.web.port}"
    context = browser.new_context(base_url=url, viewport={"width": 1280, "height": 800})
    context.add_cookies([{"name": "cinenode_login", "value": token_for(site, "ann", Role.ADMINISTRATOR), "url": url}])
    yield context.new_page()
    context.close()


def test_a_table_stays_live_with_the_focus_in_it(site, page):
    site.pause()
    first = site.study(PatientName="First^Patient")
    page.goto("/")
    (link := page.get_by_role("link", name="First, Patient")).focus()
    site.pause(False)
    site.study(PatientName="Second^Patient")
    expect(page.locator("#jobs tbody tr")).to_contain_text(["Second", "sent 2/2"])
    expect(link).to_be_focused()
    expect(page.locator("#stoppages")).to_have_text("")

    page.goto("/status")
    page.get_by_role("button", name="Pause").focus()
    site.pause()
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    expect(page.get_by_role("button", name="Resume")).not_to_be_focused()

    page.goto(f"/jobs/{first.id}")
    site.retention.delete_study(first.study_id)
    expect(page.get_by_text(f"There is no job {first.id}.")).to_be_visible()


def test_a_page_with_a_form_hears_of_a_pause_and_keeps_what_is_typed(site, page):
    page.goto("/accounts")
    page.get_by_label("Name", exact=True).fill("half-typed")
    site.pause()
    expect(page.locator("#stoppages")).to_contain_text("because it is paused")
    expect(page.get_by_label("Name", exact=True)).to_have_value("half-typed")


def test_one_long_id_does_not_squeeze_the_table(site, page):
    def widths():
        page.goto("/")
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
        return [cell.bounding_box()["width"] for cell in page.locator("#jobs tbody tr:last-child td").all()]

    site.study()
    before = widths()
    site.study(PatientID="8" * 64, PatientName="W" * 64, AccessionNumber="W" * 16)
    assert widths() == pytest.approx(before, rel=0.05)
    for width in (800, 390):
        page.set_viewport_size({"width": width, "height": 800})
        widths()


def test_a_studys_versions_stay_unfolded_while_the_queue_changes(site, page):
    site.sign(site.study(PatientName="First^Patient"))
    site.settle()
    page.goto("/")
    page.get_by_text("2 versions").click()
    site.study(PatientName="Second^Patient")
    expect(page.locator("#jobs tbody tr")).to_contain_text(["Second", "First"])
    expect(page.get_by_role("link", name="Version 1")).to_be_visible()


def test_a_bundle_that_training_installs_appears_and_a_half_typed_path_stays(site, page, tmp_path):
    page.goto("/status")
    (typed := page.get_by_label("Another bundle's folder")).fill("/half")
    (bundle := tmp_path / "bundle").mkdir()
    (bundle / "manifest.json").write_text("{}")
    install_bundle(site.data, "toy", bundle, "adapted-1")
    expect(page.locator("#bundles")).to_contain_text("adapted-1")
    expect(typed).to_have_value("/half")
