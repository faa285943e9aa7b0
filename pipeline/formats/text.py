"""Text files that people write, and that they open in spreadsheets."""

import csv
import re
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
    """In UTF-8, or as Notepad and Excel save it on Windows. Every line ends in a line feed."""
    from charset_normalizer import from_bytes

    try:
        text = from_bytes(path.read_bytes(), threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from error
    if text is None or "\0" in str(text):
        raise UserError(f"{path} is not text. Save it as plain text or CSV, in UTF-8.")
    return re.sub(r"\r\n?", "\n", str(text))
