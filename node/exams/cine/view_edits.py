"""Corrections that are drawn on a long-axis view. Each is bound to that view's pixels, and outlives the stack's."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from db.terms import VIEW
from node.exams.edit import Edit
from pipeline.cine.atria.tracings import Tracing


class Drawings(BaseModel, frozen=True):
    """A correction's labels: all that is drawn on the view once it has been made."""

    digest: str
    name: str
    tracings: tuple[Tracing, ...]

    def pack(self) -> bytes:
        return self.model_dump_json().encode()


def is_on_view(edit: Edit) -> bool:
    return VIEW in edit.changes


def holds_drawings(labels: bytes) -> bool:
    """The stack's labels are a zip file, and these are JSON."""
    return labels.startswith(b"{")


def traced_digests(edits: Sequence[Edit]) -> set[str]:
    """The views that have something drawn on them."""
    last = {drawings.digest: drawings for _, drawings in _unpacked(edits)}
    return {digest for digest, drawings in last.items() if drawings.tracings}


def _unpacked(edits: Sequence[Edit]) -> list[tuple[Edit, Drawings]]:
    return [(edit, Drawings.model_validate_json(edit.labels)) for edit in edits if is_on_view(edit) and edit.labels]


def listed(tracings: Iterable[Tracing]) -> str:
    """As in "the LA (phases 11, 12) and the tricuspid annulus at ED (phase 1)"."""
    phases: dict[str, list[str]] = {}
    for each in tracings:
        phases.setdefault(each.what.words, []).append(str(each.phase + 1))
    parts = [f"the {what} ({'phases' if len(at) > 1 else 'phase'} {', '.join(at)})" for what, at in phases.items()]
    return joined(parts)


def joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def correction_for(before: Sequence[Tracing], after: Drawings) -> tuple[dict[str, Any], bytes]:
    """Its changes, which are words for people, and its labels."""
    places = {(each.what, each.phase) for each in after.tracings}
    drawn = listed(each for each in after.tracings if each not in before)
    removed = listed(each for each in before if (each.what, each.phase) not in places)
    words = [f"{verb} {what}" for verb, what in (("drew", drawn), ("took back", removed)) if what]
    return {VIEW: after.name, "traced": ", and ".join(words)}, after.pack()


@dataclass(frozen=True)
class ViewEdits:
    """What the edits come to on the views that a study has now."""

    # By the view's digest.
    tracings: dict[str, tuple[Tracing, ...]] = field(default_factory=dict)
    ids: tuple[int, ...] = ()
    # An author, and what of theirs stands on one view.
    credits: tuple[tuple[str, str], ...] = ()
    lapses: tuple[str, ...] = ()

    @classmethod
    def of(cls, edits: Sequence[Edit], names: Mapping[str, str]) -> "ViewEdits":
        """`names` are those of the views, by their digests."""
        unpacked = _unpacked(edits)
        authors: dict[tuple[str, str], dict[Tracing, str]] = {}
        for edit, drawings in unpacked:
            earlier = authors.get(view := (drawings.digest, drawings.name), {})
            authors[view] = {each: earlier.get(each, edit.author) for each in drawings.tracings}
        # Whoever draws on the view that has taken another's place has read what lapsed.
        last_drawn_on = {drawings.name: drawings.digest for _, drawings in unpacked}
        standing = {view: own for view, own in authors.items() if view in names.items()}
        gone = {
            view: own for view, own in authors.items() if view not in standing and view[::-1] in last_drawn_on.items()
        }
        return cls(
            {digest: tuple(own) for (digest, _), own in standing.items()},
            tuple(edit.id for edit, drawings in unpacked if (drawings.digest, drawings.name) in standing),
            tuple(credit for (_, name), own in standing.items() for credit in _credits(name, own)),
            tuple(_lapse(name, own) for (_, name), own in gone.items() if own),
        )


def _credits(name: str, authors: dict[Tracing, str]) -> Iterator[tuple[str, str]]:
    for author in dict.fromkeys(authors.values()):
        yield author, f"{listed(each for each in authors if authors[each] == author)} on the {name} view"


def _lapse(name: str, authors: dict[Tracing, str]) -> str:
    who, what = (
        joined(list(dict.fromkeys(authors.values()))),
        joined(list(dict.fromkeys(f"the {each.what.words}" for each in authors))),
    )
    return f"What {who} drew on the {name} view ({what}) has lapsed, because that view has changed or gone."
