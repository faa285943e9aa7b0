"""Which folder holds each input's results. No two inputs share one, in one run or across runs."""

import re
import threading
from collections.abc import Sequence
from enum import IntEnum
from itertools import count
from pathlib import Path

from node.batch.inputs import Source
from node.batch.record import PAGE_FILE, TABLES, Record, read_record
from pipeline.errors import Rejection, UserError

# A folder named after a UID or a date has dots that start no extension.
EXTENSION = re.compile(r"(\.nii\.gz|\.[A-Za-z]\w{0,4})$", re.I)


class Claim(IntEnum):
    """How surely a folder is an input's own."""

    ANOTHERS = 0
    FREE = 1
    OF_AN_OLD_VERSION = 2
    SAME_PLACE_OR_STUDY = 3
    SAME_FILES = 4


class CaseFolders:
    def __init__(self, sources: Sequence[Source], out: Path) -> None:
        self._out, self._places = out, {source.place: source for source in sources}
        self._lock = threading.Lock()
        self._chosen: dict[Source, Path] = {}
        self._taken = {*TABLES, PAGE_FILE}
        # In order, so that the names do not depend on which case ends first.
        for source in sources:
            self.of(source)

    def of(self, source: Source) -> Path:
        """The answer may change once the input's studies are known, or if another run has taken the folder."""
        with self._lock:
            if chosen := self._chosen.get(source):
                if self._claim(source, chosen):
                    return chosen
                self._taken.remove(chosen.name.casefold())
            chosen = self._best(source, self._out, self._taken)
            if chosen.resolve().as_uri() in self._places:
                raise UserError(
                    f"The results for {source.path} would be written into an input, {chosen}. Choose another --out."
                )
            self._chosen[source] = chosen
            self._taken.add(chosen.name.casefold())
            return chosen

    def masks_of(self, source: Source, drawn: Path) -> Path:
        """Where `drawn` was an --out, the input may have had another number there."""
        folder = self.of(source)
        if drawn.resolve() == self._out.resolve():
            return folder
        best = self._best(source, drawn, set())
        if self._claim(source, best) > max(Claim.OF_AN_OLD_VERSION, self._claim(source, drawn / folder.name)):
            return best
        if (record := read_record(drawn / folder.name)) and _is_of_another_study(record, source):
            raise Rejection(f"The masks in {drawn / folder.name} belong to another study.")
        return drawn / folder.name

    def _best(self, source: Source, parent: Path, taken: set[str]) -> Path:
        """The folder that is most surely its own. Failing that, the first free one of NAME, NAME-2 and so on."""
        stem, present = name_of(source.path), {path.name.casefold(): path for path in parent.glob("*")}
        numbered = re.compile(rf"{re.escape(stem.casefold())}(-[2-9]|-[1-9]\d+)?")
        best, found = Claim.FREE, None
        for name in sorted(filter(numbered.fullmatch, present.keys() - taken), key=lambda name: (len(name), name)):
            if best is not Claim.SAME_FILES and (claim := self._claim(source, present[name])) > best:
                best, found = claim, present[name]
        names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        folders = (present.get(name.casefold(), parent / name) for name in names if name.casefold() not in taken)
        return found or next(folder for folder in folders if self._claim(source, folder))

    def _claim(self, source: Source, folder: Path) -> Claim:
        if (record := read_record(folder)) is None:
            return Claim.ANOTHERS if folder.is_file() else Claim.FREE
        if _is_of_another_study(record, source):
            return Claim.ANOTHERS
        if record.place is None:
            return Claim.SAME_PLACE_OR_STUDY if record.studies and source.studies else Claim.OF_AN_OLD_VERSION
        if record.place == source.place:
            is_unchanged = record.stamp == source.stamp or record.content == source.content
            return Claim.SAME_FILES if is_unchanged else Claim.SAME_PLACE_OR_STUDY
        if (rival := self._places.get(record.place)) and rival.content in (record.content, None):
            return Claim.ANOTHERS
        if record.content is None:
            # It says only that nothing was at some path, which may have been mistyped.
            return Claim.FREE
        return Claim.SAME_FILES if record.content == source.content else Claim.ANOTHERS


def _is_of_another_study(record: Record, source: Source) -> bool:
    return bool(record.studies) and source.studies is not None and record.studies.isdisjoint(source.studies)


def name_of(source: Path) -> str:
    name = Path(source.absolute().name if source.name not in ("", "..") else source.resolve().name).name
    return (name if source.is_dir() else EXTENSION.sub("", name)) or "case"
