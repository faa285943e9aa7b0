"""From signed cases to a switched bundle without a shell: the real node, the real training, and Chromium."""

import pytest
from playwright.sync_api import expect

from db.models import Role
from node.exams.exam import Exam
from node.exams.registry import MR
from node.jobs import learning
from node.learning import learner
from tests.support import studies
from tests.support.archive import Archive
from tests.support.dicom_checks import texts
from tests.support.forked_node import ForkedNode
from tests.support.reading import client_for, token_for
from tests.support.still_node import StillNode

pytestmark = pytest.mark.slow


def heart(number):
    return studies.phantom(studies.Phantom(phases=10, pixels=144, cavity_radius_mm=24 + number))


def at_usual_priority():
    """Beside other tests, a process of the lowest would hardly run."""
    learner.NICENESS = 0


def sign_five(node):
    """Gives the bundle that drew them."""
    cine = Exam(MR, node.settings)
    cine.render = lambda *_: []
    still = StillNode(node.settings.data_dir, cine)
    for number in range(5):
        still.sign(still.take(heart(number)))
        job = still.settle()
    still.database.engine.dispose()
    return job.result.bundle


def test_an_administrator_goes_from_signed_cases_to_a_switched_bundle(browser, screenshot, tmp_path):
    with Archive() as archive:
        node = ForkedNode(tmp_path, [MR], at_usual_priority, destinations=[archive.destination()])
        old = sign_five(node)
        with node, client_for(node, "ann", Role.ADMINISTRATOR) as api, browser.new_context() as context:
            token = token_for(node, "ann", Role.ADMINISTRATOR)
            context.add_cookies([{"name": "cinenode_login", "value": token, "url": node.url}])
            page, complaints = context.new_page(), []
            page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
            page.on("dialog", lambda dialog: dialog.accept())
            expect.set_options(timeout=120_000)
            page.goto(f"{node.url}/status")
            section = page.locator("#learning")
            expect(section).to_contain_text("5 signed cases of 5 patients")
            section.get_by_label("Minutes to spend").fill("0.1")
            section.get_by_role("button", name="Start learning").click()
            expect(section.get_by_role("progressbar")).to_be_visible()
            screenshot(page, "learning-running")
            expect(section.get_by_role("button", name="Stop learning")).to_be_hidden(timeout=900_000)
            expect(section).to_contain_text("made a new bundle", timeout=1000)

            section.get_by_text("Read its report").click()
            report = section.frame_locator("iframe")
            expect(report.get_by_role("heading", level=1)).to_contain_text(f"Adapting {old} to this site gave")
            expect(report.get_by_role("img").first).not_to_have_js_property("naturalWidth", 0)
            new = report.get_by_role("heading", level=1).inner_text().split()[-1]
            report.get_by_role("heading", level=1).scroll_into_view_if_needed()
            screenshot(page, "learning-report")
            expect(page.locator("#node")).to_contain_text(old)
            section.get_by_role("button", name="Make current").click(timeout=300_000)
            expect(page.locator("#node")).to_contain_text(new)
            expect(page.locator("#agreement")).to_contain_text(old)
            assert complaints == []

            node.send(study := heart(5))
            assert node.deliver(study).result.bundle == new
            assert any(new in text for text in texts(archive.held(study, "SR")[0]))
            assert [choice_with(node, bundle) for bundle in (None, tmp_path / "changed in the config")] == [new, None]
            refused = api.post("/api/bundles/cine", json={"bundle": str(tmp_path)}).json()
            assert (refused["ok"], "cannot be read" in refused["message"]) == (False, True)
            assert api.post("/api/bundles/cine", json={"bundle": ""}).json()["ok"]
            assert api.get("/api/status").json()["pipelines"]["cine"]["bundle"] == old


def choice_with(node, configured):
    """The bundle that a node would start with, if its config named this one."""
    settings = node.settings.model_copy(update={"cine": node.settings.cine.model_copy(update={"bundle": configured})})
    with node.database.read() as session:
        chosen = learning.current_exams(session, settings)["cine"].chosen_bundle
    return chosen and chosen.name
