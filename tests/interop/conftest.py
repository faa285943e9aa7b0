import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.support import needs
from tests.support.processes import LOOPBACK, free_port

CHROMIUM_FLAGS = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
WITH_WEBGL = ["--use-gl=angle", "--use-angle=swiftshader", "--enable-unsafe-swiftshader"]


@pytest.fixture(scope="module")
def browser(request):
    """An emulated GPU makes every page slow to paint, so a module must ask for one."""
    program = needs.tool("chromium")
    graphics = WITH_WEBGL if getattr(request.module, "NEEDS_WEBGL", False) else ["--disable-gpu"]
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=[*CHROMIUM_FLAGS, *graphics])
        yield chromium
        chromium.close()


@pytest.fixture
def screenshot():
    """With CINENODE_SCREENSHOTS set to a folder, the browser tests leave pictures there for a person to look at."""

    def take(page, name):
        if folder := os.environ.get("CINENODE_SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}.png", full_page=True)

    return take


@pytest.fixture
def postgres():
    """The URL, and a function that runs pg_ctl. PostgreSQL refuses to run as root."""
    user, port = {"user": "postgres"} if os.geteuid() == 0 else {}, free_port()
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, "postgres")

        def control(*arguments):
            command = [needs.tool("pg_ctl"), "-s", "-D", f"{folder}/data", "-l", f"{folder}/log", *arguments]
            subprocess.run(command, check=True, cwd=folder, **user)

        control("init", "-o", "-A trust -U cinenode -E UTF8 --no-sync")
        with Path(folder, "data", "postgresql.conf").open("a") as file:
            file.write(f"port = {port}\nlisten_addresses = '{LOOPBACK}'\nunix_socket_directories = ''\n")
        control("start")
        yield f"postgresql://cinenode@{LOOPBACK}:{port}/postgres", control
        control("stop", "-m", "immediate")
