"""A report's whole life: a reader in Chromium, the hospital's login, and an HL7 and a FHIR receiver."""

import base64
import re
from contextlib import ExitStack

from playwright.sync_api import expect

from tests.support import studies
from tests.support.line import Line
from tests.support.peers import FhirServer, Hl7Receiver, Provider
from tests.support.processes import LOOPBACK, free_port, kill_tree, wait_for
from tests.support.running_node import RunningNode

ACCESSION, READER = "ACC 1&2", "Dr Zoë O'Neil"
FIRST, SECOND = "Normal | no scar ^ 5 < 6 & 山田.", "On review: mildly dilated.\nSee the note."
CLIPBOARD = """async () => {
  const [item] = await navigator.clipboard.read();
  return Promise.all(["text/plain", "text/html"].map(async (kind) => (await item.getType(kind)).text()));
}"""


def test_a_report_is_signed_amended_and_withdrawn_across_a_kill_and_an_outage(browser, tmp_path, screenshot):
    def fhir_report(status):
        return wait_for(lambda: [each for each in ehr.reports(ACCESSION) if each["status"] == status], status)[0]

    def sign(conclusion):
        expect(page.locator("#numbers")).to_have_attribute("aria-busy", "false")
        page.locator("#conclusion").fill(conclusion)
        expect(page.get_by_role("button", name="Sign and send")).to_be_enabled()
        version = node.jobs()[-1].result.version
        page.get_by_role("button", name="Sign and send").click()
        return wait_for(lambda: (job := node.finish(study)).result.version > version and job, "the signed version")

    expect.set_options(timeout=90_000)
    with ExitStack() as running:
        web_port, start = free_port(), running.enter_context
        provider = start(Provider(tmp_path, f"http://{LOOPBACK}:{web_port}").running())
        provider.knows("s1", name=READER, preferred_username="zoneil", groups=["radiologists"])
        ris, ehr = start(Hl7Receiver(tmp_path).running()), start(FhirServer(tmp_path).running())
        to_ris, to_ehr = lines = start(Line(ris.port)), start(Line(ehr.port))
        destinations = [
            {"protocol": "hl7", "name": "RIS", "host": LOOPBACK, "port": to_ris.port, "pdf": True},
            {"protocol": "fhir", "name": "EHR", "url": f"http://{LOOPBACK}:{to_ehr.port}"},
        ]
        node = start(RunningNode(tmp_path, web={"port": web_port}, sso=provider.sso, destinations=destinations))
        node.send(study := studies.phantom(AccessionNumber=ACCESSION, PlacerOrderNumberImagingServiceRequest="PL1"))
        node.finish(study)

        context = browser.new_context(viewport={"width": 1440, "height": 900})
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        page = start(context).new_page()
        page.set_default_timeout(90_000)
        page.goto(f"{node.url}/read?accession=ACC+1%262")
        screenshot(page, "login")
        page.get_by_role("link", name="Use your hospital login").click()
        page.locator("[name=login]").fill("s1")
        page.locator("[name=password]").fill("any")
        page.get_by_role("button", name="Sign-in").click()
        page.get_by_role("button", name="Continue").click()

        # Both receivers get the report, but the node is killed before it hears so.
        to_ris.is_one_way = to_ehr.is_one_way = True
        job = sign(FIRST)
        final = fhir_report("final")
        wait_for(lambda: ris.messages(ACCESSION), "the first message")
        kill_tree(node.process)
        to_ris.is_one_way = to_ehr.is_one_way = False
        node.start()
        node.deliver(study)

        page.goto(f"{node.url}/read/{job.id}")
        expect(page.locator("#image")).to_have_attribute("data-ready", "true")
        page.keyboard.press("y")
        expect(page.locator("#copied")).to_contain_text("Copied")
        screenshot(page, "copied")
        text, table = page.evaluate(CLIPBOARD)

        for line in lines:
            line.cut()
        job = sign(SECOND)
        wait_for(lambda: [each.attempts > 0 for each in node.deliveries(job)] == [True, True], "two failed tries")
        page.goto(f"{node.url}/jobs/{job.id}")
        expect(page.locator("#stoppages")).to_contain_text("Results are not leaving for RIS")
        screenshot(page, "outage")
        for line in lines:
            line.mend()
        node.deliver(study)
        amended = fhir_report("amended")

        page.once("dialog", lambda question: question.accept())
        page.get_by_role("button", name="Mark as wrong").click()
        withdrawn = fhir_report("entered-in-error")
        wait_for(lambda: len(ris.messages(ACCESSION)) > 3, "the withdrawal")
        node.deliver(study)
        assert ehr.reports(ACCESSION) == [withdrawn]
        assert {each["status"] for each in ehr.observations(ACCESSION).values()} == {"entered-in-error"}
        assert not any(words in node.log for words in ("Traceback", ACCESSION, "mildly"))

    first, repeat, second, last = ris.messages(ACCESSION)
    assert repeat.wire == first.wire
    assert [each.status for each in (first, second, last)] == ["F", "C", "C"]
    assert len({each.control_id for each in (first, second, last)}) == 3
    assert FIRST in first.lines
    assert SECOND in "\n".join(second.lines)
    assert last.lines[0].startswith("REPORT WITHDRAWN")
    assert ("OBR|1|PL1|" in first.wire, f"zoneil&{READER}" in first.wire) == (True, True)
    assert final["id"] == amended["id"] == withdrawn["id"]
    assert (final["conclusion"], amended["conclusion"]) == (FIRST, SECOND)
    assert final["resultsInterpreter"] == [{"display": READER}]

    words, pdf = map(
        base64.b64decode, (final["presentedForm"][0]["data"], re.search(r"Base64\^([^|]+)", first.wire)[1])
    )
    assert (pdf[:5], pdf.split()[-1]) == (b"%PDF-", b"%%EOF")
    assert text.split("\n")[2:] == first.lines == words.decode().split("\n")
    ef = f"{job.result.document['measurements']['lv_ef_pct']:.1f}"
    assert (f"^LN|1|{ef}|%^" in first.wire, f"<td>{ef}%" in table) == (True, True)
