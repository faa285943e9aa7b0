"""How long a reader waits in Chromium: for a cine or a whole exam to open, and for the numbers after an edit."""

import statistics
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from benchmarks.common import STUDY, hardware
from benchmarks.exams import whole_exam
from tests.support import needs, studies
from tests.support.reading import Reader
from tests.support.running_node import RunningNode

STUDIES, EDITS = 5, 40
# Both are timed inside the page, so that the time which Playwright takes to notice is left out.
NOTE_WHEN_OPEN = """new MutationObserver(() => {
    if (document.querySelector("#image[data-ready=true]")) window.openedAt ??= performance.now();
}).observe(document, {subtree: true, attributeFilter: ["data-ready"]})"""
TIME_A_KEY = """key => new Promise(resolve => {
    const started = performance.now(), area = () => document.getElementById("area-lv").textContent, before = area();
    const watcher = new MutationObserver(() => {
        if (area() === before) return;
        watcher.disconnect();
        resolve(performance.now() - started);
    });
    watcher.observe(document.getElementById("areas"), {childList: true});
    document.getElementById("image").dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
})"""


def report(what, times_ms):
    print(f"{statistics.median(times_ms):6.0f} ms median, {max(times_ms):5.0f} ms at most   {what}")


def analysed(node, study):
    node.send(study)
    return node.finish(study)


def open_from_worklist(reader, job, search=""):
    reader.page.goto(f"{reader.node.url}/read?q={search}")
    # A reader takes a moment to choose, in which the node loads the editor, and the study that heads the list.
    reader.page.wait_for_timeout(2000)
    reader.page.locator(f"a[href='/read/{job.id}']").click()
    reader.settle()
    return reader.page.evaluate("window.openedAt")


def edit_times(reader, count):
    return [reader.page.evaluate(TIME_A_KEY, "[]"[index % 2]) for index in range(count)]


def main():
    expect.set_options(timeout=120_000)
    with tempfile.TemporaryDirectory() as folder, RunningNode(Path(folder), shipped=True) as node:
        cine, further, _ = whole_exam()
        exams = [
            analysed(node, studies.changed([*cine, *further], StudyInstanceUID=f"2.25.{n}", PatientID=f"EXAM{n:02}"))
            for n in range(1, 2 * STUDIES + 1)
        ]
        # The newest study is not opened, since the node loads ahead whichever heads the worklist.
        *jobs, _ = [analysed(node, studies.phantom(STUDY)) for _ in range(STUDIES + 1)]
        print(f"{hardware()}\n{STUDY.slices} slices of {STUDY.phases} phases, {STUDY.pixels} pixels a side")
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=needs.tool("chromium"))
            with Reader(browser, node, "bench") as reader:
                reader.page.add_init_script(NOTE_WHEN_OPEN)
                report("from the click to images and numbers", [open_from_worklist(reader, job) for job in jobs])
                report("the same, for a whole exam", [open_from_worklist(reader, job) for job in exams[:STUDIES]])
                at_the_head = [open_from_worklist(reader, job, job.result.patient_id) for job in exams[STUDIES:]]
                report("the same, when that heads the list", at_the_head)
                reader.show(STUDY.slices // 2, "ED")
                report("from an edit of a whole exam to its numbers", edit_times(reader, EDITS))

                open_from_worklist(reader, jobs[-1])
                reader.show(STUDY.slices // 2, "ED")
                report("from an edit of a cine to its numbers", edit_times(reader, EDITS))
                busy = []
                for _ in range(STUDIES):
                    node.send(study := studies.phantom(STUDY))
                    node.await_state(study, "running")
                    busy += edit_times(reader, EDITS // STUDIES)
                    node.finish(study)
                report("the same, while the node analyses another study", busy)
                for phase in ("ED", "ES"):
                    for number in range(1, STUDY.slices + 1):
                        reader.show(number, phase)
                        reader.press("3", "]", "2", "]", "1", "[")
                reader.show(STUDY.slices // 2, "ED")
                report("the same on an idle node, with every contour redrawn", edit_times(reader, EDITS))


if __name__ == "__main__":
    main()
