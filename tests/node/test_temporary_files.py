"""Patient data stays in the data folder, even for a moment."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from sqlalchemy import event

from db.database import Database, database_url
from node.workplaces import remove_abandoned, workplace


def test_the_database_is_rewritten_within_its_own_folder(tmp_path):
    (folder := tmp_path / "St Mary's").mkdir()
    database, opened = Database(database_url(folder, None, None)), set()

    def look():
        for descriptor in Path("/proc/self/fd").iterdir():
            with suppress(OSError):
                opened.add(descriptor.readlink())

    with database.connection() as connection:
        connection.exec_driver_sql("CREATE TABLE large (content)")
        connection.exec_driver_sql("INSERT INTO large VALUES (?)", [(os.urandom(1 << 20),)] * 8)
    event.listen(database.engine, "checkout", lambda connection, *_: connection.set_progress_handler(look, 1))
    database.rewrite()
    database.engine.dispose()
    assert {path.parent for path in opened if path.name.startswith("etilqs")} == {folder}


KILLED = """
import os, pathlib, sys
from node.workplaces import workplace
with workplace(pathlib.Path(sys.argv[1])) as work:
    (work / "image").touch()
    os.kill(os.getpid(), 9)
"""


def test_what_a_killed_command_left_is_removed_and_what_a_living_one_uses_is_not(tmp_path):
    with workplace(tmp_path) as living:
        (living / "image").touch()
        assert subprocess.run([sys.executable, "-c", KILLED, tmp_path], check=False).returncode == -signal.SIGKILL
        assert len(list(tmp_path.rglob("image"))) == 2
        remove_abandoned(tmp_path)
        assert list(tmp_path.rglob("image")) == [living / "image"]
    assert not list(tmp_path.iterdir())
