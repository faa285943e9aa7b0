"""The names that a vessel can have."""

from enum import StrEnum


class Name(StrEnum):
    AORTA = "aorta"
    PULMONARY = "pulmonary"
    DESCENDING = "descending_aorta"


WORDS = {Name.AORTA: "ascending aorta", Name.PULMONARY: "pulmonary trunk", Name.DESCENDING: "descending aorta"}
SHORT = {Name.AORTA: "Aorta", Name.PULMONARY: "Pulmonary", Name.DESCENDING: "Descending"}
