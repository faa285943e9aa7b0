"""All that was found is kept beside a signed report, so that a reader can take in again what was left out."""

from pathlib import Path

from pipeline.report.model import Report

# Nothing is rendered from it.
UNABRIDGED_FILE = "unabridged.json"


def keep_unabridged(whole: Report, folder: Path) -> None:
    (folder / UNABRIDGED_FILE).write_text(whole.model_dump_json(), encoding="utf-8")


def unabridged(stored: Report, folder: Path) -> Report:
    if stored.signature and (path := folder / UNABRIDGED_FILE).exists():
        return type(stored).model_validate_json(path.read_bytes()).signed(stored.signature)
    return stored.with_sections()
