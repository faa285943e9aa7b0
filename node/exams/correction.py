"""What a reader changed, and what a run of such changes comes to."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from pipeline.errors import UserError
from pipeline.imaging.annotation import Annotation, Place


class InvalidChange(UserError):
    """What a reader asked for is not something that this exam can take."""


@dataclass(frozen=True)
class Correction:
    part: str
    # Of the series that it was made on.
    digest: str
    author: str
    # The part's choices, where None undoes an earlier one. Any other key holds words that say what was drawn.
    changes: dict[str, Any] = field(default_factory=dict)
    annotations: tuple[Annotation, ...] = ()
    # The SEG that it came from, in words.
    seg: str | None = None
    # It has none until it is stored.
    id: int = 0
    # The digest of the first result that held it.
    held_on: str | None = None

    @property
    def pending(self) -> bool:
        return self.held_on is None

    def on(self, digest: str) -> "Correction":
        annotations = tuple(each.model_copy(update={"digest": digest}) for each in self.annotations)
        return replace(self, digest=digest, annotations=annotations)


@dataclass(frozen=True)
class Standing:
    """A later correction overrules an earlier, and whatever stands keeps its own author."""

    choices: dict[str, Any] = field(default_factory=dict)
    annotations: dict[Place, Annotation] = field(default_factory=dict)
    # By a choice's key, or by an annotation's place.
    made_by: dict[str | Place, Correction] = field(default_factory=dict)

    @classmethod
    def of(cls, corrections: Iterable[Correction], choices: Collection[str] = ()) -> "Standing":
        standing = cls()
        for correction in corrections:
            chosen = {key: value for key, value in correction.changes.items() if key in choices}
            drawn = {each.place: each for each in correction.annotations}
            standing.choices.update(chosen)
            standing.annotations.update(drawn)
            standing.made_by.update(dict.fromkeys([*chosen, *drawn], correction))
        return cls(
            {key: value for key, value in standing.choices.items() if value is not None},
            {place: each for place, each in standing.annotations.items() if not each.takes_back},
            standing.made_by,
        )

    def news_in(self, wanted: Iterable[Annotation]) -> tuple[Annotation, ...]:
        """Those that would change what stands."""
        return tuple(each for each in wanted if each != self.annotations.get(each.place, each.taken_back()))


def joined(words: Iterable[str]) -> str:
    """As in "a, b and c", each once."""
    parts = list(dict.fromkeys(words))
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
