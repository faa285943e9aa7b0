import os

import pytest
from playwright.sync_api import sync_playwright

from tests.support import needs

CHROMIUM_FLAGS = [
    *("--use-gl=angle", "--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-quic"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="module")
def browser():
    program = needs.tool("chromium")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)
        yield chromium
        chromium.close()


@pytest.fixture
def screenshot():
    """With CINENODE_SCREENSHOTS set to a folder, the browser tests leave pictures there for a person to look at."""

    def take(page, name):
        if folder := os.environ.get("CINENODE_SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}.png", full_page=True)

    return take
