"""Folders for work in progress. They hold patient data, so they lie beside the results, and never in /tmp."""

import fcntl
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

WORK_PREFIX, IN_USE_FILE = ".cinenode-unfinished-", "in-use"


@contextmanager
def workplace(parent: Path) -> Iterator[Path]:
    """A hidden folder in `parent`. The kernel holds its lock, so one that a killed process leaves is known."""
    parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned(parent)
    work = Path(tempfile.mkdtemp(prefix=WORK_PREFIX, dir=parent))
    try:
        # It gets its name only once it is locked.
        with (unnamed := work / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            unnamed.rename(work / IN_USE_FILE)
            (empty := work / "work").mkdir()
            yield empty
    finally:
        shutil.rmtree(work, ignore_errors=True)


def remove_abandoned(parent: Path) -> None:
    for left in parent.glob(f"{WORK_PREFIX}*/{IN_USE_FILE}"):
        with suppress(OSError), left.open("r+") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(left.parent, ignore_errors=True)
