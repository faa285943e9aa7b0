"""What `analyze` writes of all the cases together: the table, its dictionary and the page."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

from node.batch.cohort.page import write_page
from node.batch.cohort.ranking import Entry
from node.batch.output import OutputFolder
from node.batch.record import DICTIONARY_FILE, PAGE_FILE, SUMMARY_FILE, Record, read_record
from node.console import say
from node.exams.exam import Exams
from node.exams.table import CASE, Table
from pipeline.formats.text import write_csv
from pipeline.report.model import RESULT_FILE

# A case's name on the page leads to the first of these that it has.
REPORTS = ("report.pdf", RESULT_FILE)


class Summary:
    def __init__(self, exams: Exams, output: OutputFolder, work: Path) -> None:
        self._exams, self._output, self._work = exams, output, work
        self.table = Table(exams, CASE)

    def row_of(self, record: Record, folder: Path) -> dict[str, object]:
        return {name: record.row.get(name) for name in self.table.columns} | {"case": folder.name}

    def write(self, first: Sequence[Path], troubles: Mapping[Path, str]) -> None:
        """Of every case in the output folder, these first. So they are whole however a run ends.

        A folder with no result has no row in the table. The page lists it if `troubles` says why it has none.
        """
        with self._output.locked() as digests:
            folders = dict.fromkeys([*first, *sorted(self._output.root.iterdir())])
            every = (self._entry(folder, troubles.get(folder)) for folder in folders)
            entries = [entry for entry in every if entry.row or entry.reasons]
            if not (rows := [entry.row for entry in entries if entry.row]):
                return
            write_csv(self._work / SUMMARY_FILE, rows)
            self._put(SUMMARY_FILE, digests)
            write_csv(self._work / DICTIONARY_FILE, self.table.dictionary())
            self._put(DICTIONARY_FILE, digests)
            write_page(self._work / PAGE_FILE, self._exams, entries)
            self._put(PAGE_FILE, digests)

    def _put(self, name: str, digests: IO[str]) -> None:
        if aside := self._output.put(self._work / name, digests):
            say(f"The {name} that was there is now {aside}.")

    def _entry(self, folder: Path, trouble: str | None) -> Entry:
        if (record := read_record(folder)) is None or not record.row:
            return Entry(folder, {}, [trouble] if trouble else [])
        reasons = record.reasons or list(filter(None, [record.row.get("reasons")]))
        report = next((name for name in REPORTS if name in record.written), None)
        return Entry(folder, self.row_of(record, folder), reasons, record.details, report)
