"""Which of a cohort's values stand out, and in what order its cases deserve a look."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import quantiles
from typing import Any

from pipeline.report.model import Status

# Quartiles of fewer say little.
LEAST_CASES = 8
# Tukey's, as in a box plot: so many times the middle half's width beyond it.
FENCE = 1.5
# Fewer numbers may be alike by chance.
LEAST_ALIKE = 3


@dataclass(frozen=True)
class Entry:
    folder: Path
    # Its row of the summary. Empty if it has no result.
    row: Mapping[str, Any]
    reasons: Sequence[str] = ()
    details: Sequence[str] = ()
    # The file that its name leads to.
    report: str | None = None
    # With one, its numbers count towards the quartiles only if no other case's can.
    caveat: str | None = None
    # The other cases that have the very same numbers.
    twins: Sequence[str] = ()

    @property
    def status(self) -> Status | None:
        return Status(self.row["status"]) if self.row else None

    def margin(self, key: str) -> tuple[float, float] | None:
        low, high = self.row.get(f"{key}_low"), self.row.get(f"{key}_high")
        return None if low is None or high is None else (low, high)


@dataclass(frozen=True)
class Spread:
    lower: float
    median: float
    upper: float
    cases: int

    @classmethod
    def of(cls, entries: Sequence[Entry], key: str) -> "Spread | None":
        if not (having := [entry for entry in entries if entry.row.get(key) is not None]):
            return None
        counted = [entry for entry in having if not entry.caveat] or having
        values = [entry.row[key] for entry in counted]
        lower, median, upper = quantiles(values, method="inclusive") if len(values) > 1 else values * 3
        return cls(lower, median, upper, len(values))

    def beyond(self, value: float | None) -> str:
        """Either "low" or "high" for an outlier."""
        reach = FENCE * (self.upper - self.lower)
        if value is None or self.cases < LEAST_CASES or not reach:
            return ""
        return "low" if value < self.lower - reach else "high" if value > self.upper + reach else ""


def with_twins(entries: Sequence[Entry], keys: Sequence[str]) -> list[Entry]:
    """The same images under two names would count twice in a study's statistics."""
    numbers = {entry.folder.name: tuple(map(entry.row.get, keys)) for entry in entries}
    named = defaultdict(list)
    for name, values in numbers.items():
        if sum(value is not None for value in values) >= LEAST_ALIKE:
            named[values].append(name)

    def twins_of(name: str) -> list[str]:
        return [other for other in named[numbers[name]] if other != name]

    return [replace(entry, twins=twins_of(entry.folder.name)) for entry in entries]


def by_doubt(entries: Sequence[Entry], spreads: Mapping[str, Spread], in_points: Sequence[str]) -> list[Entry]:
    """The most doubtful first. `in_points` are the keys whose margins do not grow with the heart's size."""

    def doubt(entry: Entry) -> tuple[float, ...]:
        outliers = sum(bool(spread.beyond(entry.row.get(key))) for key, spread in spreads.items())
        widths = sum(high - low for low, high in filter(None, map(entry.margin, in_points)))
        lacks_result = entry.status in (None, Status.REJECTED)
        reasons = len(entry.reasons) + bool(entry.twins)
        return lacks_result, bool(entry.caveat), entry.status is not Status.OK, reasons, outliers, widths

    return sorted(entries, key=doubt, reverse=True)
