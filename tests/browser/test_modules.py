"""The reading room's geometry and drafts, under Node.js's own test runner and without a browser."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.browser.page_types import TYPES_FILE, generated
from tests.support import needs


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("*.test.js")), ids=lambda path: path.name)
def test_a_module_of_the_reading_room(path):
    run = subprocess.run([needs.tool("node"), path], capture_output=True, text=True, timeout=120)
    assert run.returncode == 0, run.stdout + run.stderr


def test_the_pages_types_are_those_of_the_nodes_models():
    assert TYPES_FILE.read_text() == generated(), "Run python -m tests.browser.page_types"


def test_the_page_knows_no_anatomy():
    anatomy = r"\b(lv|rv|la|ra|ed|es|endo|epi|tapse)(\b|_)|ventric|cardium|atri(a|um)\b|annul|tricuspid|long.axis"
    scripts = sorted(TYPES_FILE.parent.glob("*.js"))
    assert scripts
    for path in (*scripts, TYPES_FILE.parent.with_suffix(".css")):
        assert not re.search(anatomy, path.read_text(), re.IGNORECASE), path.name
