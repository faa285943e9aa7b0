"""The hidden record in each case's folder: whose results it holds, and which of its files `analyze` wrote."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from dicom_io.study.files import Unreadable, is_our_own, read_header
from pipeline.about import NAME
from pipeline.report.model import PREVIOUS_RESULT_FILE, RESULT_FILE, Software, Status

RECORD_FILE = ".cinenode.json"
SUMMARY_FILE, DICTIONARY_FILE, TABLE_DIGESTS_FILE = "summary.csv", "summary-dictionary.csv", ".cinenode-tables"
TABLES = (SUMMARY_FILE, DICTIONARY_FILE, TABLE_DIGESTS_FILE)
PAGE_FILE = "index.html"
# What `--contours` reads.
MASK_FILES = "mask_e[ds].nii.gz"
# What versions that kept no record wrote, beside their masks and DICOM objects.
OLD_ROW_FILE = ".finished.json"
OLD_FILES = (RESULT_FILE, PREVIOUS_RESULT_FILE, "annotations.json", "diameters.csv", "report.pdf", "page-*.png")
# Those wrote the result last, but a copy of their folder has its times in any order.
COPYING_S = 1


class Record(BaseModel):
    # Those of its `Source`. Versions that kept no record did not say.
    place: str | None = None
    stamp: str | None = None
    content: str | None = None
    studies: frozenset[str] = frozenset()
    # The digests of what was written, by path in the folder. A file has two while it is being replaced.
    written: dict[str, set[str]] = {}
    # What `--resume` compares. None for a case that must be done again.
    made_from: str | None = None
    analysis: str | None = None
    # Of the summary. The result alone lacks the study's date and scanner.
    row: dict[str, Any] = {}
    # For the cohort's page. The row has the reasons only as one text.
    reasons: list[str] = []
    details: list[str] = []
    # What the networks measured. It outlasts any number of runs that measure edited masks in place.
    automatic: dict[str, float] = {}

    @property
    def is_measured(self) -> bool:
        return self.row.get("status") not in (None, Status.REJECTED)

    def wrote(self, folder: Path, name: str) -> bool:
        """Whether the file is there, just as it was written."""
        path = folder / name
        return not path.is_symlink() and file_digest(path) in self.written.get(name, ())

    def is_finished(self, folder: Path, made_from: str) -> bool:
        is_whole = all((folder / name).exists() for name in self.written)
        return self.made_from == made_from and is_whole and self.wrote(folder, RESULT_FILE)


class _OldResult(BaseModel):
    status: Status
    reasons: list[str]
    software: Software
    measurements: dict[str, float] = {}


def read_record(folder: Path) -> Record | None:
    """None for a folder that `analyze` has not written to."""
    try:
        return Record.model_validate_json((folder / RECORD_FILE).read_bytes())
    except (OSError, ValidationError):
        return _inferred(folder)


def file_digest(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def _inferred(folder: Path) -> Record | None:
    """For the folder of a version that kept no record. It is a guess, so nothing that it names is ever deleted."""
    try:
        result = _OldResult.model_validate_json((folder / RESULT_FILE).read_bytes())
    except (OSError, ValidationError):
        return None
    if result.software.name != NAME:
        return None
    row = {"status": result.status, "reasons": " ".join(result.reasons), **result.measurements}
    with suppress(OSError, ValidationError):
        row = Record.model_validate_json((folder / OLD_ROW_FILE).read_bytes()).row or row
    # Masks beside a refusal or a previous result were measured in place, so someone drew them.
    has_own_masks = result.status is not Status.REJECTED and not (folder / PREVIOUS_RESULT_FILE).exists()
    patterns = [*OLD_FILES, OLD_ROW_FILE, *([MASK_FILES] if has_own_masks else [])]
    paths = [path for pattern in patterns for path in folder.glob(pattern) if path.is_file()]
    paths += filter(_is_our_object, folder.glob("dicom/*.dcm"))
    latest = (folder / RESULT_FILE).stat().st_mtime + COPYING_S
    written = {
        str(path.relative_to(folder)): {file_digest(path) or ""} for path in paths if path.stat().st_mtime <= latest
    }
    return Record(studies=frozenset([str(row["study_uid"])] if row.get("study_uid") else []), written=written, row=row)


def _is_our_object(path: Path) -> bool:
    try:
        return (header := read_header(path)) is not None and is_our_own(header)
    except Unreadable:
        return False
