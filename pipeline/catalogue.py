"""The shape of a measurement's one definition, which JSON, SR, pictures, narrative and docs all read."""

import math
from dataclasses import dataclass
from enum import Enum

PRIVATE_SCHEME = "99CINENODE"
MARGINS_EXPLAINED = "A margin is the range in which an expert's value falls nine times in ten."


class Unit(Enum):
    """The UCUM code, and the symbol that people read."""

    ML = ("mL", "mL")
    ML_PER_M2 = ("mL/m2", "mL/m²")
    ML_PER_S = ("mL/s", "mL/s")
    ML_PER_G = ("mL/g", "mL/g")
    L_PER_MIN = ("L/min", "L/min")
    L_PER_MIN_PER_M2 = ("L/min/m2", "L/min/m²")
    PERCENT = ("%", "%")
    MS = ("ms", "ms")
    CM_PER_S = ("cm/s", "cm/s")
    MG_PER_G = ("mg/g", "mg/g")
    PER_S = ("/s", "/s")
    G = ("g", "g")
    G_PER_M2 = ("g/m2", "g/m²")
    G_PER_ML = ("g/mL", "g/mL")
    MM = ("mm", "mm")
    MM2 = ("mm2", "mm²")
    CM2 = ("cm2", "cm²")
    M2 = ("m2", "m²")
    KG_PER_M2 = ("kg/m2", "kg/m²")
    PER_MIN = ("{H.B.}/min", "bpm")
    DEGREE = ("deg", "degrees")
    RATIO = ("1", "")

    def __init__(self, ucum: str, symbol: str) -> None:
        self.ucum, self.symbol = ucum, symbol


@dataclass(frozen=True)
class Concept:
    scheme: str
    value: str


@dataclass(frozen=True)
class Measurement:
    key: str
    name: str
    # What a table or a sentence calls it.
    short: str
    unit: Unit
    digits: int
    formula: str
    code: Concept

    def rounded(self, value: float) -> float:
        # Adding zero turns -0.0 into 0.0.
        return round(float(value), self.digits) + 0.0

    def number(self, value: float) -> str:
        return f"{value:.{self.digits}f}"

    def text(self, value: float) -> str:
        return self._with_unit(self.number(value))

    def whole(self, value: float) -> str:
        """A half goes away from nought, as a reader of the table would round it."""
        return self._with_unit(str(int(value + math.copysign(0.5, value))))

    def _with_unit(self, number: str) -> str:
        gap = "" if self.unit in (Unit.PERCENT, Unit.RATIO) else " "
        return f"{number}{gap}{self.unit.symbol}"

    def span(self, margin: tuple[float, float]) -> str:
        low, high = margin
        return f"{self.number(low)}–{self.number(high)}"


@dataclass(frozen=True)
class LeastChange:
    """The least difference from an earlier study that a report calls a change."""

    amount: float
    # The amount is then a percentage of the earlier value, and otherwise in the measurement's unit.
    relative: bool = False

    def is_reached(self, difference: float, earlier: float) -> bool:
        least = round(self.amount / 100 * abs(earlier), 6) if self.relative else self.amount
        return bool(difference) and abs(difference) >= least

    def words(self, definition: Measurement) -> str:
        if self.relative:
            return f"{self.amount:g}%"
        return f"{self.amount:g} {'points' if definition.unit is Unit.PERCENT else definition.unit.symbol}".strip()
