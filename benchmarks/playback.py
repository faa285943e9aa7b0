"""Whether each tab of the demo's exam plays at the heart's rate in Chromium, and drops no frame."""

import tempfile
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import psutil
from playwright.sync_api import expect, sync_playwright

from benchmarks.common import hardware
from config.settings import Settings
from node.cli.demo import demonstration
from node.exams.registry import all_exams
from tests.support import needs
from tests.support.reading import Reader
from tests.support.running_node import RunningNode

SCREEN = {"width": 1920, "height": 1080}
LOADING_S, WATCHED_S = 3, 10
# The tiles of the ends rest between beats. A picture that stays this long after a whole beat is not late.
REST_MS = 500
# Notes each picture that is really drawn, and on which element, so that no word of the page's is taken on trust.
WATCH = """async () => {
    const { Frames } = await import(new URL("frames.js", document.querySelector("script[src$='main.js']").src));
    const [frames, elements, { pictureAt }] = [new WeakMap(), [], Frames.prototype];
    const { drawImage } = CanvasRenderingContext2D.prototype;
    window.drawn = [];
    Frames.prototype.pictureAt = function (canvas, at, ...rest) {
        const picture = pictureAt.call(this, canvas, at, ...rest);
        if (picture && canvas.frame_interval_ms)
            frames.set(picture, [at.phase, canvas.phases, canvas.frame_interval_ms]);
        return picture;
    };
    CanvasRenderingContext2D.prototype.drawImage = function (picture, ...rest) {
        if (!elements.includes(this.canvas)) elements.push(this.canvas);
        if (frames.has(picture)) drawn.push([elements.indexOf(this.canvas), performance.now(), ...frames.get(picture)]);
        return drawImage.call(this, picture, ...rest);
    };
}"""


def cpu_seconds():
    """Of all Chromium's processes."""
    own = [each for each in psutil.Process().children(recursive=True) if "chrom" in each.name()]
    return sum(sum(each.cpu_times()[:2]) for each in own)


def watched(page):
    """For each element that played, its pictures' times, phases, phase counts and intervals; and the cores used."""
    page.wait_for_timeout(1000 * LOADING_S)
    page.evaluate("drawn.length = 0")
    before = cpu_seconds()
    page.wait_for_timeout(1000 * WATCHED_S)
    cores, players = (cpu_seconds() - before) / WATCHED_S, defaultdict(list)
    for element, *picture in page.evaluate("drawn"):
        if not players[element] or players[element][-1][1] != picture[1]:
            players[element].append(picture)
    return [each for each in players.values() if len(each) > 1], cores


def report(name, players, cores, rests):
    due = dropped = due_ms = taken_ms = longest_ms = 0
    for pictures in players:
        for (then, before, phases, interval_ms), (now, phase, *_) in pairwise(pictures):
            step = (phase - before) % phases
            due, dropped = due + step, dropped + step - 1
            if not (rests and now - then > REST_MS):
                due_ms, taken_ms = due_ms + step * interval_ms, taken_ms + now - then
                longest_ms = max(longest_ms, now - then)
    print(
        f"{name:10} {len(players):2} playing at {1000 / interval_ms:4.1f} frames a second: {due_ms / taken_ms:6.1%} of "
        f"the heart's rate, {dropped} of {due} dropped, {longest_ms:.0f} ms between two at most, {cores:.2f} cores"
    )


def play_each_tab(reader):
    page = reader.page
    page.evaluate(WATCH)
    for name in [each.get_attribute("aria-label") for each in page.locator("#tabs button").all()]:
        page.locator("#tabs").get_by_role("button", name=name, exact=True).click()
        reader.settle()
        play = page.get_by_role("button", name="Play", exact=True, pressed=False)
        if play.is_visible():
            play.click()
        players, cores = watched(page)
        if players:
            report(name, players, cores, rests=page.locator("#ends").is_visible())
        else:
            print(f"{name:10} has no cine")


def main():
    expect.set_options(timeout=120_000)
    with tempfile.TemporaryDirectory() as folder, RunningNode(Path(folder), shipped=True) as node:
        study, _ = demonstration(all_exams(Settings(data_dir=node.settings.data_dir)))
        node.send(study)
        job = node.finish(study)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=needs.tool("chromium"))
            print(f"{hardware()}\nChromium {browser.version}, headless, {SCREEN['width']} by {SCREEN['height']}")
            with Reader(browser, node, "bench") as reader:
                reader.page.set_viewport_size(SCREEN)
                reader.open(f"/read/{job.id}")
                play_each_tab(reader)


if __name__ == "__main__":
    main()
