"""`--subjects`: a table of each case's sex, age, height, weight and haematocrit, and which row is whose."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from node.batch.folders import name_of
from node.batch.subject_cells import case_rank, field_of, value_of
from node.batch.tasks import whole_input
from node.exams.correction import joined
from node.exams.subject import Given
from pipeline.body import check_entered
from pipeline.errors import Rejection, UserError
from pipeline.formats.text import read_text

MOST_BYTES = 20_000_000
DELIMITERS = ",;\t|"
MOST_NAMED = 5
END = "\N{END OF TEXT}"
FILE_TYPE = re.compile(r"\.(nii\.gz|nii|zip|dcm|png|jpe?g)$")


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]


class Subjects:
    """Only the rows of this run's cases are read closely, so a total or a footnote under the table does no harm."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._heading, self._case_column, rows = _table(path)
        self._columns: dict[str, tuple[int, str]] = {}
        for place, heading in enumerate(self._heading):
            if field := field_of(heading):
                if field[0] in self._columns:
                    first = self._heading[self._columns[field[0]][0]]
                    raise UserError(f"{path} has the columns {first!r} and {heading!r}. Keep one of them.")
                self._columns[field[0]] = place, field[1]
        self._rows: dict[str, list[Row]] = defaultdict(list)
        for row in rows:
            if name := "".join(row.cells[self._case_column : self._case_column + 1]):
                self._rows[_key(name)].append(row)
        self._namesakes: dict[str, set[str]] = defaultdict(set)

    def check(self, cases: Sequence[tuple[Path, str]]) -> list[str]:
        """Takes each input with its folder's name, before any is measured. Gives what the user should know."""
        for source, folder in cases:
            self._namesakes[_key(name_of(source))].add(folder)
        missing = [folder for source, folder in cases if not self._rows_of(source, folder)]
        if len(missing) == len(cases):
            column, example = self._heading[self._case_column], next(iter(self._rows.values()), None)
            has = f"has names such as {example[0].cells[self._case_column]!r}" if example else "is empty"
            raise UserError(f"{self._path} has no row for {_some(missing)}. Its column {column!r} {has}.")
        for source, folder in cases:
            self.of(source, folder)
        used = [place for place, _ in self._columns.values()]
        others = [each for place, each in enumerate(self._heading) if each and place not in (*used, self._case_column)]
        given = joined(self._heading[place] for place in used)
        return [
            f"{self._path} gives {given} for {len(cases) - len(missing)} of {len(cases)} cases.",
            *([f"It has no row for {_some(missing)}."] if missing else []),
            *([f"Its other columns are not read: {_some(others)}."] if others else []),
        ]

    def of(self, source: Path, folder: str) -> Given:
        rows = self._rows_of(source, folder)
        if len(found := {self._given(row) for row in rows}) > 1:
            lines = joined(str(row.line) for row in rows)
            raise UserError(f"{self._path}, lines {lines}: {folder} is given twice, with different values.")
        return found.pop() if found else Given()

    def _rows_of(self, source: Path, folder: str) -> list[Row]:
        """By the end of the input's path, or by its folder in the results, or by its own name."""
        name, parts = _key(name_of(source)), whole_input(source).absolute().parts
        paths = [_key(str(PurePosixPath(*parts[start:]))) for start in range(len(parts) - 1)]
        if by_path := next((self._rows[each] for each in paths if each in self._rows), None):
            return by_path
        # One that takes the folder NAME-2 may have that row, as in summary.csv, unless another input is so named.
        namesakes = self._namesakes[name]
        keys = (key for key in map(_key, (*namesakes, folder)) if key == name or key not in self._namesakes)
        own_rows = {key for key in keys if key in self._rows}
        if name in self._rows and len(namesakes) > max(len(own_rows), 1):
            raise UserError(
                f"{self._path}, line {self._rows[name][0].line}: several inputs are named {name_of(source)}. "
                f"Give each with the folder that holds it, as in {'/'.join(parts[-2:])}."
            )
        return self._rows.get(_key(folder) if _key(folder) in own_rows else name, [])

    def _given(self, row: Row) -> Given:
        where = f"{self._path}, line {row.line}:"
        named = max(place for place, heading in enumerate(self._heading) if heading) + 1
        if any(row.cells[named:]):
            raise UserError(f"{where} it has more cells than the heading. Write decimals with a point.")
        values: dict[str, Any] = {}
        for key, (place, unit) in self._columns.items():
            cell = "".join(row.cells[place : place + 1])
            try:
                values[key] = value_of(key, cell, unit)
            except ValueError as fault:
                raise UserError(f"{where} {cell[:40]!r} under {self._heading[place]!r} {fault}") from None
        given = Given(**values)
        try:
            check_entered(given.height_cm, given.weight_kg, None, None)
        except Rejection as fault:
            raise UserError(f"{where} {fault} Name any other unit in the heading, as in 'height (in)'.") from None
        return given


def _table(path: Path) -> tuple[list[str], int, list[Row]]:
    """Its heading, the place of the column that names the cases, and the rows below. A title may come first."""
    if path.is_file() and path.stat().st_size > MOST_BYTES:
        raise UserError(f"{path} is larger than {MOST_BYTES // 10**6} MB. Keep only the columns that are read.")
    text = read_text(path)
    for delimiter in DELIMITERS:
        rows = _rows(path, text, delimiter)
        for heading in (row.cells for row in rows):
            ranks = {place: rank for place, cell in enumerate(heading) if (rank := case_rank(cell)) is not None}
            if ranks and any(map(field_of, heading)):
                return heading, min(ranks, key=ranks.__getitem__), list(rows)
    raise UserError(f"{path} needs a heading with case, and any of sex, age, height, weight and haematocrit.")


def _rows(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    # Only a quotation mark that is left open draws the last line into a cell.
    reader = csv.reader(io.StringIO(f"{text}\n{END}"), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if cells == [END]:
                return
            if cells and cells[-1].endswith(END):
                raise csv.Error("a quotation mark is left open")
            yield Row(line, [_unguarded(cell.strip()) for cell in cells])
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{path}, line {line}: {error}.") from None


def _unguarded(cell: str) -> str:
    """These are the two ways to keep a spreadsheet from taking text for a number or a formula."""
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell.removeprefix("'")


def _key(name: str) -> str:
    """A spreadsheet drops a number's leading zeros, and a data frame may add `.0` to it."""
    path = unicodedata.normalize("NFKC", name).casefold().replace("\\", "/").removeprefix("./").rstrip("/")
    path = FILE_TYPE.sub("", path)
    return found[1] if (found := re.fullmatch(r"0*(\d+)(\.0)?", path)) else path


def _some(names: Sequence[str]) -> str:
    more = len(names) - MOST_NAMED
    return joined([*names[:MOST_NAMED], *([f"{more} more"] if more > 0 else [])])
