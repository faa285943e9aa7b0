"""The only code that changes `--out`. Results are made aside and moved in whole.

A file is deleted only if the record shows that `analyze` wrote it, and the very same input has just been measured
again. Whatever else `analyze` wrote is set aside, and what it did not write stays.
"""

import fcntl
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from itertools import count
from pathlib import Path
from typing import IO

from node.batch.record import (
    MASK_FILES,
    RECORD_FILE,
    TABLE_DIGESTS_FILE,
    Record,
    file_digest,
    read_record,
)
from pipeline.errors import UserError
from pipeline.report.model import PREVIOUS_RESULT_FILE, RESULT_FILE


class InTheWay(UserError):
    """A case's folder holds someone's work where a result would go."""


class OutputFolder:
    def __init__(self, root: Path) -> None:
        self.root = root

    @contextmanager
    def locked(self) -> Iterator[IO[str]]:
        """Against other threads, and other runs into the same folder. It gives the digests of the tables written."""
        with (self.root / TABLE_DIGESTS_FILE).open("a+") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield file

    def put(self, made: Path, digests: IO[str]) -> Path | None:
        """Moves in a table or the page. Returns the new name of one that was there, if someone wrote or changed it."""
        path, aside = self.root / made.name, None
        _sync(made)
        digests.seek(0)
        known, new = digests.read().split(), file_digest(made)
        if new not in known:
            print(new, file=digests, flush=True)
        if os.path.lexists(path) and file_digest(path) not in (*known, new):
            path.rename(aside := _unused(self.root, f"{path.stem}-earlier", path.suffix))
        made.replace(path)
        return aside


def move_in(made: Path, folder: Path, new: Record, in_place: bool) -> Path | None:
    """Returns where the earlier result was set aside, if it was. `in_place` means that its masks were measured."""
    old = read_record(folder) or Record()
    files = {str(path.relative_to(made)): path for path in made.rglob("*") if path.is_file()}
    read = {name for name in (*files, *old.written) if in_place and fnmatch(name, MASK_FILES)}
    files = {name: path for name, path in files.items() if name not in read}
    there = {name for name in (*files, *old.written) if os.path.lexists(folder / name)} - read
    ours = {name for name in there if old.wrote(folder, name)}
    # It names the phases that the masks were drawn on, and may have been written by hand.
    keeps_result = in_place and RESULT_FILE in there and (old.is_measured or RESULT_FILE not in ours)
    if foreign := there - ours - {PREVIOUS_RESULT_FILE} - ({RESULT_FILE} if keeps_result else set()):
        raise InTheWay(_in_the_way(folder, sorted(foreign)))

    new.written = {name: {file_digest(path) or ""} for name, path in files.items()}
    # A guess that we wrote a mask must not become a licence to delete it.
    new.written |= {name: old.written[name] if old.place else set() for name in read & old.written.keys()}
    leaving, displaced = set(ours), set[str]()
    if in_place:
        leaving -= {PREVIOUS_RESULT_FILE, *([RESULT_FILE] if keeps_result else [])}
        if (becomes_previous := RESULT_FILE if keeps_result else PREVIOUS_RESULT_FILE) in ours:
            new.written[PREVIOUS_RESULT_FILE] = old.written[becomes_previous]
        if keeps_result and os.path.lexists(folder / PREVIOUS_RESULT_FILE):
            (leaving if PREVIOUS_RESULT_FILE in ours else displaced).add(PREVIOUS_RESULT_FILE)
    is_remade = new.is_measured and old.content == new.content
    if old.place is None or (old.is_measured and not is_remade):
        leaving, displaced = set(), leaving | displaced

    folder.mkdir(exist_ok=True)
    for path in files.values() if leaving else ():
        _sync(path)
    aside = _unused(folder, "earlier")
    for name in _result_first(displaced):
        _move(folder / name, aside / name)
    # If the run is killed from here on, every file is still known as ours, and the case is done again.
    both = {name: old.written.get(name, set()) | new.written.get(name, set()) for name in (*leaving, *new.written)}
    _write(new.model_copy(update={"written": both, "made_from": None, "row": {}}), made, folder)
    if keeps_result:
        (folder / RESULT_FILE).replace(folder / PREVIOUS_RESULT_FILE)
        leaving.discard(PREVIOUS_RESULT_FILE)
    for name in _result_first(leaving):
        (folder / name).unlink()
    for name in reversed(_result_first(files)):
        _move(files[name], folder / name)
    _write(new, made, folder)
    for emptied in {(folder / name).parent for name in ours} - {folder}:
        with suppress(OSError):
            emptied.rmdir()
    return aside if displaced else None


def _in_the_way(folder: Path, names: Sequence[str]) -> str:
    move = f"move {'them' if len(names) > 1 else 'it'} away or choose another --out."
    has_masks = any(fnmatch(name, MASK_FILES) for name in names)
    advice = f"To measure the masks, add --contours {folder.parent}. To start afresh, {move}"
    return f"Someone else has written or changed {', '.join(names)} in {folder}. " + (
        advice if has_masks else f"To go on, {move}"
    )


def _result_first(names: Iterable[str]) -> list[str]:
    """The result is the first to go and the last to come, so it never stands beside another result's files."""
    return sorted(names, key=lambda name: name != RESULT_FILE)


def _unused(folder: Path, stem: str, suffix: str = "") -> Path:
    paths = (folder / f"{stem}-{number}{suffix}" for number in count(1))
    return next(path for path in paths if not os.path.lexists(path))


def _write(record: Record, made: Path, folder: Path) -> None:
    (made / RECORD_FILE).write_text(record.model_dump_json(), encoding="utf-8")
    _move(made / RECORD_FILE, folder / RECORD_FILE)


def _move(path: Path, to: Path) -> None:
    to.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(path, to)


def _sync(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
