"""What a map shows, how and on which scanner it was made, and what can be drawn on it."""

from dataclasses import dataclass
from enum import StrEnum


class Quantity(StrEnum):
    T1 = "t1"
    T2 = "t2"
    T2_STAR = "t2_star"
    ECV = "ecv"

    @property
    def symbol(self) -> str:
        return self.name.replace("_STAR", "*")

    @property
    def digits(self) -> int:
        return 0 if self is Quantity.T1 else 1


# Heart muscle lies within these in any disease, before contrast or after it, at 1.5 T or at 3 T.
MUSCLE_MS = {Quantity.T1: (150, 2200), Quantity.T2: (10, 150), Quantity.T2_STAR: (0.5, 100)}
# The labels of regions. The wall is its middle third, all the way round.
SEPTUM, WALL, BLOOD, LIVER = "septum", "wall", "blood", "liver"
OF_THE_HEART = (SEPTUM, WALL, BLOOD)
ADDED = tuple(f"region_{number}" for number in range(1, 15))
LABELS = (*OF_THE_HEART, LIVER, *ADDED)


def title_of(label: str) -> str:
    return label.replace("_", " ").capitalize()


class Level(StrEnum):
    BASAL = "basal"
    MID = "mid"
    APICAL = "apical"


class Method(StrEnum):
    """How the images sample the relaxation."""

    MOLLI = "MOLLI"
    SHMOLLI = "ShMOLLI"
    T2_PREPARED = "T2-prepared"
    SPIN_ECHO = "multi-echo spin echo"
    GRADIENT_ECHO = "multi-echo gradient echo"

    @property
    def quantity(self) -> Quantity:
        if self in (Method.MOLLI, Method.SHMOLLI):
            return Quantity.T1
        return Quantity.T2_STAR if self is Method.GRADIENT_ECHO else Quantity.T2


class Contrast(StrEnum):
    """Of a T1 map."""

    NATIVE = "native"
    POST = "post_contrast"


def nominal_tesla(tesla: float) -> float:
    """Scanners write 1.494 and 2.89, and old ones of GE's write gauss."""
    tesla = tesla / 10_000 if tesla > 100 else tesla
    return next((each for each in (0.55, 1.0, 1.5, 3.0, 5.0, 7.0) if abs(tesla / each - 1) < 0.06), round(tesla, 2))


@dataclass(frozen=True)
class Scanner:
    """Whatever the headers do not say is empty."""

    model: str = ""
    serial: str = ""
    station: str = ""
    tesla: float | None = None

    def is_same(self, other: "Scanner") -> bool:
        """Two that cannot be told from any other are not taken for one."""
        if not self.tesla or (self.model, self.tesla) != (other.model, other.tesla):
            return False
        if self.serial and other.serial:
            return self.serial == other.serial
        return bool(self.station) and self.station == other.station

    def is_called(self, name: str, tesla: float) -> bool:
        is_named = name.casefold() in (self.serial.casefold(), self.station.casefold())
        return is_named and nominal_tesla(tesla) == self.tesla
