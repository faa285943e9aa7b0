"""The headings and the cells of a table of subjects, as people write them."""

import re
from dataclasses import dataclass

from anyascii import anyascii

CASE, SEX = "case", "sex"
# If a table has several of these, the first names the case.
CASE_HEADINGS = (
    *("case", "case id", "case name", "folder", "input", "path", "file", "file name", "filename"),
    *("subject", "subject id", "participant", "participant id", "patient", "patient id", "id", "name"),
)
SEX_HEADINGS = ("sex", "gender", "geschlecht", "sexe")
SEXES = {"M": ("m", "male", "man"), "F": ("f", "female", "woman", "w"), "O": ("o", "other")}
MISSING = ("", "-", "--", ".", "?", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "unknown", "u", "missing")
NUMBER = r"\d*[.,]?\d+(?:e[-+]?\d{1,2})?"
CM_PER_INCH = 2.54


@dataclass(frozen=True)
class Quantity:
    headings: tuple[str, ...]
    # What each is in our unit. A number without one is in whichever of `usual` makes it plausible.
    units: dict[str, float]
    usual: tuple[str, ...]
    least: float
    most: float
    advice: str


def _units(*groups: tuple[str, float]) -> dict[str, float]:
    return {unit: size for units, size in groups for unit in units.split()}


QUANTITIES = {
    "age_years": Quantity(
        ("age", "age at scan", "age at mri", "age at study", "alter"),
        _units(("y yr yrs year years", 1), ("mo month months", 1 / 12), ("d day days", 1 / 365.25)),
        ("y",),
        0.001,
        120,
        "Give it in years.",
    ),
    "height_cm": Quantity(
        ("height", "body height", "ht", "size", "grosse", "groesse", "taille"),
        _units(("cm", 1), ("m meters metres", 100), ("mm", 0.1), ("in inch inches", CM_PER_INCH)),
        ("cm", "m"),
        40,
        250,
        "Give it in centimetres or in metres.",
    ),
    "weight_kg": Quantity(
        ("weight", "body weight", "wt", "gewicht", "poids"),
        _units(("kg kgs", 1), ("g", 0.001), ("lb lbs pounds", 0.45359237)),
        ("kg",),
        2,
        350,
        "Give it in kilograms.",
    ),
    "haematocrit": Quantity(
        ("haematocrit", "hematocrit", "hct", "hamatokrit", "hematocrite", "hkt"),
        _units(("l/l fraction ratio", 1), ("% pct percent", 0.01)),
        ("l/l", "%"),
        0.1,
        0.75,
        "Give it as 42% or as 0.42.",
    ),
}


def plain(cell: str) -> str:
    return " ".join(anyascii(cell).casefold().split())


def _words(heading: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-zD])", " ", heading)
    return " ".join(re.findall(r"[a-z\d/%]+", plain(spaced)))


def case_rank(heading: str) -> int | None:
    words = _words(heading)
    return CASE_HEADINGS.index(words) if words in CASE_HEADINGS else None


def field_of(heading: str) -> tuple[str, str] | None:
    """What a column holds, and the unit that its heading names."""
    words = _words(heading).removeprefix("patient ").removeprefix("s ")
    if re.sub(r" (m/f|f/m|m/w)$", "", words) in SEX_HEADINGS:
        return SEX, ""
    for key, quantity in QUANTITIES.items():
        for name in quantity.headings:
            found = re.fullmatch(rf"{name}(?: in | ?/ ?| ?)(\S*)", words)
            if found and found[1] in ("", *quantity.units):
                return key, found[1]
    return None


def value_of(key: str, cell: str, unit: str) -> str | float | None:
    """Raises ValueError, with the words that follow the cell in a sentence."""
    if (text := plain(cell)) in MISSING:
        return None
    if key == SEX:
        if sex := next((sex for sex, words in SEXES.items() if text in words), None):
            return sex
        raise ValueError("is no sex that is known. Write M or F, since tables differ in what their codes mean.")
    quantity = QUANTITIES[key]
    if key == "height_cm" and (feet := re.fullmatch(r"""(\d) ?(?:'|ft) ?(\d{1,2})? ?(?:"|''|in)?""", text)):
        text = f"{12 * int(feet[1]) + int(feet[2] or 0)} in"
    if not (found := re.fullmatch(rf"\+?({NUMBER}) ?(\S*)", text)) or found[2] not in ("", *quantity.units):
        raise ValueError(f"is not a number with a unit that is known. {quantity.advice}")
    # No plausible value has thousands, so a comma is always the decimal mark.
    number = float(found[1].replace(",", "."))
    for each in [found[2] or unit] if found[2] or unit else quantity.usual:
        if quantity.least <= (value := round(number * quantity.units[each], 3)) <= quantity.most:
            return value
    in_unit = f" in {unit}, which its heading names" if unit and not found[2] else ""
    raise ValueError(f"cannot be right{in_unit}. {quantity.advice} Leave the cell empty if it is not known.")
