"""The names that a vessel can have."""

from enum import StrEnum


class Name(StrEnum):
    AORTA = "aorta"
    PULMONARY = "pulmonary"
    DESCENDING = "descending_aorta"


WORDS = {Name.AORTA: "ascending aorta", Name.PULMONARY: "pulmonary trunk", Name.DESCENDING: "descending aorta"}
SHORT = {Name.AORTA: "Aorta", Name.PULMONARY: "Pulmonary", Name.DESCENDING: "Descending"}

# Of the vessels of one plane: those that were found, and then those that a reader adds.
LABELS = tuple(f"vessel_{number}" for number in range(1, 9))
INKS = ("#e66100", "#56b4e9", "#2fb98f", "#e07fc0", "#c9b400", "#9a8cff", "#ff6f61", "#7fb800")
COLOURS = dict(zip(LABELS, INKS, strict=True))
