"""Reference ranges and the grades of EF, from a table that a site can replace."""

import csv
import re
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

from pipeline.about import NAME
from pipeline.catalogue import Unit
from pipeline.cine.ef_grades import Floors, Function
from pipeline.cine.measurement.catalogue import CATALOGUE
from pipeline.cine.measurement.measure import Measurements
from pipeline.cine.result import RangeCheck, Verdict
from pipeline.errors import UserError
from pipeline.formats.text import read_text

SHIPPED_RANGES = Path(__file__).with_name("ranges.csv")
COLUMNS = ("measurement", "sex", "low", "high")
SEXES = {"m": "M", "male": "M", "f": "F", "female": "F"}
# No normal range in these units stays under 1, so one that does was written as a fraction, in litres or the like.
LARGE_UNITS = (Unit.PERCENT, Unit.ML, Unit.ML_PER_M2, Unit.ML_PER_S, Unit.G, Unit.G_PER_M2)
# By grade, its lowest and its highest EF.
Bands = dict[Function, tuple[float, float]]


@dataclass(frozen=True)
class Ranges:
    source: str
    limits: dict[tuple[str, str], tuple[float, float]]
    # By ventricle.
    ef_floors: dict[str, Floors]

    @property
    def whose_grades(self) -> str:
        return f"{NAME}'s own" if self.ef_floors == shipped_floors() else "this site's"

    def check(self, measurements: Measurements, sex: str) -> dict[str, RangeCheck]:
        checks = {}
        for (key, for_sex), (low, high) in self.limits.items():
            if for_sex == sex and (value := measurements.get(key)) is not None:
                verdict = Verdict.LOW if value < low else Verdict.HIGH if value > high else Verdict.NORMAL
                checks[key] = RangeCheck(low=low, high=high, verdict=verdict)
        return checks


@cache
def shipped_floors() -> dict[str, Floors]:
    return read_ranges().ef_floors


def read_ranges(path: Path | None = None) -> Ranges:
    """A ventricle that the table gives no grades for has the shipped ones."""
    path = path or SHIPPED_RANGES
    lines = read_text(path).splitlines()
    # Spreadsheets in much of Europe save with semicolons, and then with decimal commas.
    heading = next(
        (line for line in lines if re.match(r'[\s",;]*(measurement|sex|low|high|grade)[\s"]*[,;\t]', line, re.I)), ""
    )
    delimiter = max(",;\t", key=heading.count)
    source, columns = "", None
    limits: dict[tuple[str, str], tuple[float, float]] = {}
    bands: dict[str, Bands] = {}
    for number, line in enumerate(lines, start=1):
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
        text = f"{delimiter} ".join(filter(None, cells))
        if named := re.match(r"#\s*source:\s*(.+)", text, re.I):
            if source not in ("", named[1]):
                raise UserError(f"{path}, line {number}: a second source is named. Keep one '# source:' line.")
            source = named[1]
        if not text or text.startswith("#"):
            continue
        if columns is None:
            if set(COLUMNS) <= {cell.casefold() for cell in cells}:
                columns = [cell.casefold() for cell in cells]
            continue
        try:
            row = dict(zip(columns, cells, strict=False))
            if any(cells[len(columns) :]) or row.get("grade", "").isdigit():
                raise ValueError("it has more cells than the heading; write decimals with a point")
            if row.get("grade"):
                _add_grade(row, delimiter, bands)
            else:
                _add_row(row, delimiter, limits)
        except ValueError as fault:
            raise UserError(f"{path}, line {number}: {fault}.") from None
    if not limits:
        raise UserError(f"{path} needs the heading {','.join(COLUMNS)} and at least one row under it.")
    if not source:
        raise UserError(f"{path} needs a line such as '# source: Local normals, 2025', which every report prints.")
    try:
        floors = {side: _floors(side, own) for side, own in bands.items()}
    except ValueError as fault:
        raise UserError(f"{path}: {fault}.") from None
    return Ranges(source, limits, floors if path == SHIPPED_RANGES else shipped_floors() | floors)


def _number(cell: str, delimiter: str) -> float:
    mark = r"[.]" if delimiter == "," else r"[.,]"
    if not re.fullmatch(rf"-?\d+({mark}\d{{1,2}})?([eE][-+]?\d{{1,2}})?", cell):
        raise ValueError(f"{cell!r} is not a plain number with at most two decimals")
    return float(cell.replace(",", "."))


def _add_grade(row: dict[str, str], delimiter: str, bands: dict[str, Bands]) -> None:
    key, sex, *bounds = (row.get(column, "") for column in COLUMNS)
    name = " ".join(row["grade"].casefold().split())
    if key.casefold() not in ("lv_ef_pct", "rv_ef_pct"):
        raise ValueError(f"only lv_ef_pct and rv_ef_pct have grades, and not {key!r}")
    if name not in set(Function):
        raise ValueError(f"the grade must be one of {', '.join(Function)}, not {row['grade']!r}")
    if sex:
        raise ValueError("a grade is for men and women alike, so leave its sex empty")
    low, high = (_number(bound, delimiter) for bound in bounds)
    if not (0 <= low < high <= 100 and high > 1):
        raise ValueError(f"a grade runs from a lower EF to a higher, between 0 and 100%, not from {low:g} to {high:g}")
    if bands.setdefault(key[:2].casefold(), {}).setdefault(Function(name), (low, high)) != (low, high):
        raise ValueError(f"{key} has two different bands for {name}")


def _floors(side: str, bands: Bands) -> Floors:
    """Each must end where the next begins, or one short of that, as in 41 to 49 and 50 to 54."""
    if Function.PRESERVED not in bands or Function.SEVERE not in bands:
        raise ValueError(f"the grades of {side}_ef_pct must include {Function.PRESERVED} and {Function.SEVERE}")
    for upper, lower in pairwise(grade for grade in Function if grade in bands):
        if not 0 <= bands[upper][0] - bands[lower][1] <= 1:
            raise ValueError(
                f"for {side}_ef_pct, {lower} ends at {bands[lower][1]:g} and {upper} begins at {bands[upper][0]:g}"
            )
    return {grade: bands[grade][0] for grade in Function if grade in bands and grade is not Function.SEVERE}


def _add_row(row: dict[str, str], delimiter: str, limits: dict[tuple[str, str], tuple[float, float]]) -> None:
    key, sex, *bounds = (row.get(column, "") for column in COLUMNS)
    key = key.casefold()
    if key not in CATALOGUE:
        raise ValueError(f"there is no measurement {key!r}")
    if sex.casefold() not in SEXES:
        or_else = ", or else the row needs a grade" if key.endswith("_ef_pct") and not sex else ""
        raise ValueError(f"the sex must be M or F, not {sex!r}{or_else}")
    low, high = (_number(bound, delimiter) for bound in bounds)
    if low >= high:
        raise ValueError(f"the low limit ({low:g}) is not under the high one ({high:g})")
    if CATALOGUE[key].unit in LARGE_UNITS and max(abs(low), abs(high)) <= 1:
        raise ValueError(
            f"{key} is in {CATALOGUE[key].unit.symbol}, and {low:g} to {high:g} seems to be in another unit"
        )
    if key.endswith("_ef_pct") and (low < 0 or high > 100):
        raise ValueError(f"an ejection fraction lies between 0 and 100%, not {low:g} and {high:g}")
    if limits.setdefault((key, SEXES[sex.casefold()]), (low, high)) != (low, high):
        raise ValueError(f"{key} has two different ranges for sex {sex}")
