"""What a reader should look at: one reason for each slice, and first those that could move a number most."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from pipeline.imaging.contours import Phase


class Topic(NamedTuple):
    """One thing to look at. Slices count from 0."""

    slice_index: int
    phase: Phase | None
    # "LV", which takes in its wall, "RV", or "stack".
    what: str

    def takes_in(self, other: "Topic") -> bool:
        return other in (self, self._replace(phase=None))


@dataclass(frozen=True)
class Query:
    text: str
    # How far it could move a number, as a percentage of the ventricle's volume or mass at ED, or in points of an EF.
    stake_pct: float
    topics: tuple[Topic, ...] = ()

    @property
    def slices(self) -> set[int]:
        return {topic.slice_index for topic in self.topics}


def as_reasons(queries: Iterable[Query]) -> list[str]:
    """Of several on one topic, only the first is put into words, so they must come with the most telling first."""
    groups: list[list[Query]] = []
    for query in queries:
        if group := next((each for each in groups if each[0].slices & query.slices), None):
            _add(query, group)
        else:
            groups.append([query])
    ordered = [sorted(group, key=lambda query: -query.stake_pct) for group in groups]
    ordered.sort(key=lambda group: -group[0].stake_pct)
    return [" ".join(query.text for query in group) for group in ordered]


def _add(query: Query, group: list[Query]) -> None:
    for place, earlier in enumerate(group):
        if all(any(known.takes_in(topic) for known in earlier.topics) for topic in query.topics):
            group[place] = Query(earlier.text, max(earlier.stake_pct, query.stake_pct), earlier.topics)
            return
    group.append(query)
