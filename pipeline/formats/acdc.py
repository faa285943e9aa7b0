"""Patient folders in the layout of the ACDC challenge."""

import difflib
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pipeline.body import Body
from pipeline.errors import Rejection, UserError
from pipeline.formats import INFO_FILE
from pipeline.formats.nifti import read_volume
from pipeline.formats.nifti_grid import FileGrid
from pipeline.formats.text import read_text
from pipeline.imaging.series import ImageSeries

KEYS = ("ed", "es", "group", "height", "weight", "nbframe", "patient", "sex", "age")
# Other names for the last two.
SEX, AGE = (re.compile(rf"^\W*(patient('?s)?[ _]?)?({word})(?![a-z])", re.I) for word in ("sex|gender", "age"))
SEXES = {"M": ("m", "male", "man"), "F": ("f", "female", "woman", "w"), "O": ("o", "other", "d")}
MONTHS_IN = {
    "years": 12,
    "yrs": 12,
    "yo": 12,
    "months": 1,
    "mos": 1,
    "weeks": 12 / 52,
    "wks": 12 / 52,
    "days": 12 / 365,
}
MAX_AGE_YEARS = 130
NOT_GIVEN = ("", "nan", "na", "n/a", "none", "null", "unknown", "u", "-")
UNITS = {"Height": ("cm", "m"), "Weight": ("kg",)}
# A key, perhaps its unit in brackets, whatever a person or a spreadsheet puts after that, and the value.
ENTRY = re.compile(r"""["']?(?P<key>[A-Za-z]+)\s*(?:[(\[](?P<unit>\w+)[)\]])?["']?[\s:=,;\uff1a]*(?P<value>.*)""")


@dataclass(frozen=True)
class Patient:
    # As the files hold it, without a placement, so that it fits the labels beside them.
    cine: ImageSeries
    body: Body
    grid: FileGrid
    frames: tuple[int, int]  # ED and ES, as the files count them
    group: str | None
    # M, F, O or empty.
    sex: str
    age_months: int | None


def read_patient(folder: Path) -> Patient:
    info = read_info(folder / INFO_FILE)
    frames = _frame_number(info, "ED"), _frame_number(info, "ES")
    if frames[0] == frames[1]:
        raise Rejection(f"{INFO_FILE} gives frame {frames[0]} as both ED and ES.")
    ed, es = (read_volume(frame_file(folder, frame), dimensions=3) for frame in frames)
    if ed.voxels.shape != es.voxels.shape or not np.allclose(ed.grid.spacing_mm, es.grid.spacing_mm):
        raise Rejection("The ED and ES images are not on the same grid.")
    if len(ed.voxels) < 2:
        raise Rejection("The images hold a single slice, and a stack is needed.")
    cine = ImageSeries(np.stack([ed.voxels, es.voxels]), ed.grid.geometry, given_frames=frames)
    body = Body.from_recorded(_number(info, "Height"), _number(info, "Weight"))
    sex, age_months, notes = _sex(info.get("sex", "")), _age_months(info.get("age", "")), list(body.notes)
    for key, is_read, example in (("sex", bool(sex), "M or F"), ("age", age_months is not None, "54 or 8 months")):
        if not is_read and info.get(key, "").lower() not in NOT_GIVEN:
            notes.append(f"The {key} in {INFO_FILE} is not understood, and was left out. Write it as {example}.")
    group = info.get("group", "").upper() or None
    return Patient(cine, replace(body, notes=tuple(notes)), ed.grid, frames, group, sex, age_months)


def _sex(written: str) -> str:
    """Numbers are not read, since cohorts disagree on which is which."""
    return next((sex for sex, words in SEXES.items() if written.lower() in words), "")


def _age_months(written: str) -> int | None:
    """Anonymisers write the oldest as ">89" or "90+"."""
    if not (found := re.fullmatch(r">?\s*(\d{1,3}(?:[.,]\d+)?)\s*\+?\s*([a-z]*)\.?(?: old)?", written.lower())):
        return None
    factor = next((months for unit, months in MONTHS_IN.items() if unit.startswith(found[2])), None)
    number = float(found[1].replace(",", "."))
    # A plain 0 is what an export writes for no age.
    return int(number * factor) if factor and 0 < number * factor <= 12 * MAX_AGE_YEARS else None


def read_info(path: Path) -> dict[str, str]:
    """The values of `KEYS`. A unit beside a key is moved behind its value."""
    try:
        lines = read_text(path).splitlines()
    except UserError as error:
        raise Rejection(str(error)) from error
    info: dict[str, str] = {}
    for number, line in enumerate(lines, start=1):
        text = AGE.sub("Age", SEX.sub("Sex", line.partition("#")[0].strip()))
        entry = ENTRY.fullmatch(text)
        if entry is None or entry["key"].lower() not in KEYS or _names_a_size(entry["value"]):
            if _names_a_size(text) and re.search(r"\d", text):
                raise Rejection(f"Line {number} of {INFO_FILE} is not understood. Write it as in 'Height: 169'.")
            continue
        value = entry["value"].strip("\"',;\t ")
        value = f"{value} {entry['unit']}" if value and entry["unit"] else value
        if info.setdefault(entry["key"].lower(), value) != value:
            raise Rejection(f"{INFO_FILE} gives two different values for {entry['key']}.")
    return info


def _names_a_size(text: str) -> bool:
    """Even misspelt, since a height or weight that is passed over takes every indexed value with it."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", text)
    return any(difflib.get_close_matches(word.lower(), ("height", "weight"), cutoff=0.8) for word in words)


def _number(info: dict[str, str], key: str) -> float | None:
    text = info.get(key.lower(), "")
    if text.lower() in NOT_GIVEN:
        return None
    # A comma before three digits might separate thousands.
    found = re.fullmatch(r"([-+]?\d+(?:\.\d*|,\d{1,2})?(?:e[-+]?\d+)?)\s*([a-z]*)", text.lower())
    if not found or found[2] not in ("", *UNITS.get(key, ())):
        example = f"a plain number of {UNITS[key][0]}, such as 72.5" if key in UNITS else "a plain number, such as 12"
        raise Rejection(f"{key} in {INFO_FILE} must be {example}, not {text!r}.")
    return float(found[1].replace(",", "."))


def _frame_number(info: dict[str, str], key: str) -> int:
    number = _number(info, key)
    if number is None or not number.is_integer():
        raise Rejection(f"{INFO_FILE} needs a line that gives {key} as a frame number, such as '{key}: 12'.")
    return int(number)


def frame_file(folder: Path, frame: int, suffix: str = "") -> Path:
    ending = f"_frame{frame:02d}{suffix}.nii"
    # macOS leaves a "._" companion beside each file that it copies.
    found = sorted(
        path for path in folder.iterdir() if path.name.removesuffix(".gz").endswith(ending) and path.name[0] != "."
    )
    if len(found) != 1:
        raise Rejection(f"The folder needs one file whose name ends in {ending} or {ending}.gz, and has {len(found)}.")
    return found[0]
