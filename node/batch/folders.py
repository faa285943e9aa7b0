"""The folder of each case of `cinenode analyze`: its name, and what an earlier run left in it."""

import re
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from dicom_io.study.files import Unreadable, is_our_own, read_header
from node.batch import tasks
from pipeline.errors import UserError
from pipeline.report.model import PREVIOUS_RESULT_FILE, RESULT_FILE, Report, Status

SUMMARY_FILE, DICTIONARY_FILE = "summary.csv", "summary-dictionary.csv"
# A folder named after a UID or a date has dots that start no extension.
EXTENSION = re.compile(r"(\.nii\.gz|\.[A-Za-z]\w{0,4})$", re.I)
OUR_FILES = (RESULT_FILE, "annotations.json", "diameters.csv", "report.pdf", "page-*.png")
# What `--contours` reads.
MASK_FILES = "mask_e[ds].nii.gz"
DRAWN_FILES = (MASK_FILES, PREVIOUS_RESULT_FILE)


def case_folders(inputs: Sequence[Path], out: Path) -> list[Path]:
    """Inputs with one name get -2, -3 and so on."""
    taken, folders = {SUMMARY_FILE, DICTIONARY_FILE}, []
    sources = [source.resolve() for source in inputs]
    for source in inputs:
        name = Path(source.absolute().name if source.name not in ("", "..") else source.resolve().name).name
        stem = (name if source.is_dir() else EXTENSION.sub("", name)) or "case"
        name = next(n for n in (stem, *(f"{stem}-{k}" for k in range(2, len(inputs) + 3))) if n.casefold() not in taken)
        taken.add(name.casefold())
        if (out / name).resolve() in sources:
            raise UserError(
                f"The results for {source} would be written into an input, {out / name}. Choose another --out."
            )
        folders.append(out / name)
    return folders


def _holds_a_result(folder: Path) -> bool:
    try:
        return Report.read(folder).status is not Status.REJECTED
    except FileNotFoundError:
        return False
    except ValidationError:
        # Someone wrote it by hand.
        return True


def clear(folder: Path, contours: Path | None) -> None:
    """An old mask must not stand beside a new refusal. Files that are not ours stay, and so do masks to measure."""
    folder.mkdir(parents=True, exist_ok=True)
    in_place = tasks.is_own_folder(contours, folder)
    if in_place and _holds_a_result(folder):
        # It names the phases that the masks were drawn on, which a refusal would not.
        (folder / RESULT_FILE).replace(folder / PREVIOUS_RESULT_FILE)
    for pattern in OUR_FILES if in_place else (*OUR_FILES, *DRAWN_FILES):
        for path in folder.glob(pattern):
            path.unlink()
    for path in folder.glob("dicom/*.dcm"):
        try:
            if (header := read_header(path)) and is_our_own(header):
                path.unlink()
        except Unreadable:
            continue
