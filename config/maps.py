"""The settings of the maps."""

from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from config.types import Positive, Section


def _rising(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] >= ends[1]:
        raise ValueError("give the low end first, and then the high end")
    return ends


def _as_text(written: object) -> object:
    """A serial number is easily typed without its quotes."""
    return str(written) if type(written) is int else written


# The limits catch seconds, tenths of a millisecond, and one quantity's range under the other's key.
_T1 = Annotated[Positive, Field(ge=500, le=2000)]
_T2 = Annotated[Positive, Field(ge=20, le=100)]


class ScannerRanges(Section):
    # Its Device Serial Number, or its Station Name.
    scanner: Annotated[str, BeforeValidator(_as_text), StringConstraints(strip_whitespace=True, min_length=1)]
    tesla: Annotated[Positive, Field(le=12)]
    native_t1_ms: Annotated[tuple[_T1, _T1], AfterValidator(_rising)] | None = None
    t2_ms: Annotated[tuple[_T2, _T2], AfterValidator(_rising)] | None = None

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if not (self.native_t1_ms or self.t2_ms):
            raise ValueError("give native_t1_ms, t2_ms or both")
        return self


class MapsSettings(Section):
    ranges: list[ScannerRanges] = []

    @model_validator(mode="after")
    def _each_scanner_once(self) -> Self:
        if len({(each.scanner.casefold(), each.tesla) for each in self.ranges}) < len(self.ranges):
            raise ValueError("ranges names a scanner twice")
        return self
