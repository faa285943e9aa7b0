"""How `cinenode analyze` knows an input again, and whether the same result would come of it."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pipeline
from config.settings import Settings
from node.batch.record import PAGE_FILE, RECORD_FILE, TABLE_DIGESTS_FILE, TABLES, file_digest
from node.batch.tasks import whole_input
from node.exams.part import digest_of
from node.workplaces import WORK_PREFIX

# The sections of the config that can change a result.
SECTIONS = {"cine", "flow", "scar", "maps", "angio", "llm", "results"}


@dataclass(eq=False)
class Source:
    """One input. Its path is not enough to know it by: every CD is mounted at the same one."""

    path: Path
    # Its Study Instance UIDs, or None until it has been read.
    studies: frozenset[str] | None = None

    def __post_init__(self) -> None:
        whole = whole_input(self.path)
        self.place = whole.resolve().as_uri()
        self._files = list(_files(whole))
        self.stamp = _stamp(self._files)
        self._content: str | None = None

    @property
    def content(self) -> str | None:
        """A digest that outlasts a move or a copy. None if nothing is there, as when a drive is not mounted."""
        if self._content is None and (digests := sorted(filter(None, map(file_digest, self._files)))):
            self._content = digest_of(digests)
        return self._content


def method_of(settings: Settings, *options: object) -> str:
    """A digest of the options, the settings, the files that they name, and the program with its shipped weights."""
    chosen = settings.model_dump(include=SECTIONS)
    named = [value for section in chosen.values() for value in (section or {}).values() if isinstance(value, Path)]
    return digest_of([chosen, settings.analysis.backend, options, stamp_of(Path(pipeline.__file__).parent, *named)])


def stamp_of(*paths: Path) -> str:
    """Changes when a file at or below any of them is added, removed or written."""
    return _stamp(file for path in paths for file in _files(path))


def _stamp(files: Iterable[Path]) -> str:
    stats = ((file.resolve(), file.stat()) for file in files)
    return digest_of((file, stat.st_size, stat.st_mtime_ns) for file, stat in stats)


def _files(path: Path) -> Iterator[Path]:
    """Results that were written below an input are no part of it."""
    if path.is_file():
        yield path
    for folder, below, names in os.walk(path):
        kept = (name for name in below if not Path(folder, name, RECORD_FILE).exists())
        below[:] = sorted(name for name in kept if not name.startswith(WORK_PREFIX))
        # A CD has an index.html of its own.
        ours = (*TABLES, PAGE_FILE) if TABLE_DIGESTS_FILE in names else TABLES
        found = (Path(folder, name) for name in sorted(names) if name not in ours and not name.endswith(".pyc"))
        yield from filter(Path.is_file, found)
