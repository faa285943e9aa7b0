"""What a researcher says of whoever was scanned. It stands in place of the headers, and is no reader's correction."""

from dataclasses import dataclass, fields
from typing import Any

from node.exams.correction import joined

# The name and the unit of each that a report's note tells of.
WORDS = {
    "sex": ("sex", ""),
    "age_years": ("age", " years"),
    "height_cm": ("height", " cm"),
    "weight_kg": ("weight", " kg"),
}
# A header's age is in whole years, and its other values are rounded too.
ROUNDING = 1


@dataclass(frozen=True)
class Given:
    # M, F or O.
    sex: str | None = None
    age_years: float | None = None
    height_cm: float | None = None
    weight_kg: float | None = None
    # As a fraction.
    haematocrit: float | None = None

    @property
    def values(self) -> dict[str, Any]:
        return {each.name: value for each in fields(self) if (value := getattr(self, each.name)) is not None}

    def notes(self, recorded: "Given") -> list[str]:
        """What the input says otherwise is stated, since the table's row may be another patient's."""
        if not (given := {key: value for key, value in self.values.items() if key in WORDS}):
            return []
        others = [
            f"{WORDS[key][0]} {other if isinstance(other, str) else format(other, 'g')}{WORDS[key][1]}"
            for key, other in recorded.values.items()
            if key in given and _differ(given[key], other)
        ]
        note = f"The table of subjects gave the {joined(WORDS[key][0] for key in given)}."
        return [f"{note} The input itself has {joined(others)}." if others else note]


def _differ(one: str | float, other: str | float) -> bool:
    return one != other if isinstance(one, str) or isinstance(other, str) else abs(one - other) > ROUNDING
