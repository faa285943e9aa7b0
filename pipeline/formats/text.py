"""Text files that people write, and that they open in spreadsheets."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

from pipeline.errors import UserError


def spreadsheet_cell(value: object) -> object:
    """Keeps text from being run as a formula."""
    risky = isinstance(value, str) and (value.lstrip()[:1] in ("=", "+", "-", "@") or value[:1] in ("\t", "\r"))
    return f"'{value}" if risky else value


def write_csv(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    with path.open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerows([list(rows[0]), *(map(spreadsheet_cell, row.values()) for row in rows)])


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
