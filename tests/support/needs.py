"""What a test needs from the machine. In CI a missing thing fails the test, and elsewhere it skips it."""

import os
import shutil
from pathlib import Path

import pytest

# Debian keeps servers off a user's PATH.
SERVER_FOLDERS = ["/usr/sbin", *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))]


def missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def tool(name):
    # pynetdicom installs its own storescu and echoscu into the virtual environment, and the tests want DCMTK's.
    folders = [folder for folder in os.get_exec_path() if not (Path(folder).parent / "pyvenv.cfg").exists()]
    return shutil.which(name, path=os.pathsep.join(folders + SERVER_FOLDERS)) or missing(f"{name} on the PATH")


def from_environment(variable, what):
    value = os.environ.get(variable)
    return Path(value) if value and Path(value).exists() else missing(f"{what}, named by {variable}")


def data(*parts):
    return from_environment("CINENODE_DATA", "the public data sets").joinpath(*parts)
