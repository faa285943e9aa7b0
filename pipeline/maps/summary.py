"""What the report holds of each map."""

from enum import StrEnum

from pydantic import BaseModel

from pipeline.maps.kinds import Contrast, Level, Method, Quantity, Scanner


class Kind(StrEnum):
    """What a slice can give the report. Each starts the keys of its measurements."""

    NATIVE_T1 = "native_t1"
    POST_T1 = "post_t1"
    T2 = "t2"
    T2_STAR = "t2_star"

    @classmethod
    def of(cls, quantity: Quantity, contrast: Contrast | None) -> "Kind | None":
        if quantity is not Quantity.T1:
            return cls(quantity.value)
        return {Contrast.NATIVE: cls.NATIVE_T1, Contrast.POST: cls.POST_T1, None: None}[contrast]

    @property
    def quantity(self) -> Quantity:
        return Quantity.T1 if self in (Kind.NATIVE_T1, Kind.POST_T1) else Quantity(self.value)

    @property
    def words(self) -> str:
        return {Kind.NATIVE_T1: "native T1", Kind.POST_T1: "post-contrast T1"}.get(self, self.quantity.symbol)


class Value(BaseModel, frozen=True):
    """Of a region's pixels."""

    # Their mean, or for T2* their median.
    ms: float
    sd_ms: float
    pixels: int
    # Of the node's own fit, in the median pixel.
    error_ms: float | None = None

    def text(self, quantity: Quantity) -> str:
        return f"{self.ms:.{quantity.digits}f} ± {self.sd_ms:.{quantity.digits}f} ms"


class MapEntry(BaseModel):
    """One acquisition."""

    quantity: Quantity
    series: int | None
    # Where `cinenode analyze` writes it.
    file: str
    # By the node, and not by the scanner.
    fitted: bool
    method: Method | None = None
    motion_corrected: bool = False
    # The scanner's values were taken for tenths of a millisecond.
    in_tenths: bool = False
    scanner: Scanner = Scanner()


class MapSlice(BaseModel):
    digest: str
    # That of its entry.
    file: str
    quantity: Quantity
    series: int | None
    # Counts from 1 in its series, if that has several.
    number: int | None = None
    # None for a T1 map of which it is not known whether contrast had been given.
    kind: Kind | None
    # Of a T2 or T2* map: it was scanned later than a post-contrast T1 map.
    after_contrast: bool = False
    level: Level | None = None
    # Slices of one plane have the same.
    plane: int = 0
    # By their labels, and by their AHA numbers.
    regions: dict[str, Value] = {}
    segments: dict[int, Value] = {}
    accepted: bool = False
    # Among the slices of its kind, it gives the measurement; and among those of its level, the segments.
    leads: bool = False
    leads_level: bool = False
    # The site's, for its scanner.
    normal_ms: tuple[float, float] | None = None

    @property
    def shows(self) -> str:
        return self.kind.words if self.kind else self.quantity.symbol

    @property
    def name(self) -> str:
        return name_for(self.kind, self.quantity, self.series, self.number)


def name_for(kind: Kind | None, quantity: Quantity, series: int | None, number: int | None) -> str:
    """No two slices of a study have the same."""
    place = f"{'a series' if series is None else f'series {series}'}{f', slice {number}' if number else ''}"
    return f"the {kind.words if kind else quantity.symbol} map of {place}"


class Haematocrit(BaseModel, frozen=True):
    pct: float
    # It is from a table of subjects, and no reader entered it.
    recorded: bool = False
