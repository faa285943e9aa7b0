"""What readers have drawn on the views. Each correction is bound to one view's pixels, and outlives the stack's."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from node.exams.correction import Correction, Standing, joined
from node.exams.long_axis.files import LONG_AXIS
from pipeline.cine.atria.tracings import Traced, Tracing
from pipeline.imaging.annotation import Annotation

# The keys of a correction's changes: the name of its view, and the words for what it drew.
VIEW, TRACED = "view", "traced"


def as_tracing(annotation: Annotation) -> Tracing:
    """With no points if it takes one back."""
    return Tracing(Traced(annotation.label), annotation.phase - 1, annotation.paths[0] if annotation.paths else ())


def as_annotation(tracing: Tracing, digest: str) -> Annotation:
    return Annotation(
        part=LONG_AXIS, digest=digest, phase=tracing.phase + 1, label=tracing.what.value, paths=(tracing.points,)
    )


def in_order(tracings: Iterable[Tracing]) -> tuple[Tracing, ...]:
    return tuple(sorted(tracings, key=lambda each: (list(Traced).index(each.what), each.phase)))


def traced_digests(corrections: Sequence[Correction]) -> set[str]:
    """The views that have something drawn on them."""
    return {place.digest for place in Standing.of(corrections).annotations}


def listed(tracings: Iterable[Tracing]) -> str:
    """As in "the LA (phases 11, 12) and the tricuspid annulus at ED (phase 1)"."""
    phases: dict[str, list[str]] = {}
    for each in tracings:
        phases.setdefault(each.what.words, []).append(str(each.phase + 1))
    return joined(f"the {what} ({'phases' if len(at) > 1 else 'phase'} {', '.join(at)})" for what, at in phases.items())


def correction_for(
    digest: str, name: str, author: str, before: Sequence[Tracing], after: Sequence[Tracing]
) -> Correction:
    places = {(each.what, each.phase) for each in after}
    drawn = [each for each in after if each not in before]
    removed = [each for each in before if (each.what, each.phase) not in places]
    words = [f"{verb} {listed(what)}" for verb, what in (("drew", drawn), ("took back", removed)) if what]
    annotations = (
        *(as_annotation(each, digest) for each in drawn),
        *(as_annotation(each, digest).taken_back() for each in removed),
    )
    return Correction(LONG_AXIS, digest, author, {VIEW: name, TRACED: ", and ".join(words)}, annotations)


@dataclass(frozen=True)
class OnViews:
    """What the corrections come to on the views that a study has now."""

    # By the view's digest.
    tracings: dict[str, tuple[Tracing, ...]]
    ids: tuple[int, ...]
    # An author, and what of theirs stands on one view.
    credits: tuple[tuple[str, str], ...]
    lapses: tuple[str, ...]

    @classmethod
    def of(cls, corrections: Sequence[Correction], names: Mapping[str, str]) -> "OnViews":
        """`names` are those of the views, by their digests."""
        by_view: dict[tuple[str, str], list[Correction]] = {}
        for each in corrections:
            by_view.setdefault((each.digest, each.changes[VIEW]), []).append(each)
        # Whoever draws on the view that has taken another's place has read what lapsed.
        last_drawn_on = {each.changes[VIEW]: each.digest for each in corrections}
        tracings, ids, credits, lapses = {}, list[int](), list[tuple[str, str]](), []
        for (digest, name), own in by_view.items():
            standing = Standing.of(own)
            drawn = {as_tracing(each): standing.made_by[place].author for place, each in standing.annotations.items()}
            authors = {each: drawn[each] for each in in_order(drawn)}
            if names.get(digest) == name:
                tracings[digest] = tuple(authors)
                ids += [each.id for each in own]
                credits += _credits(name, authors)
            elif authors and last_drawn_on[name] == digest:
                lapses.append(_lapse(name, authors))
        return cls(tracings, tuple(ids), tuple(credits), tuple(lapses))


def _credits(name: str, authors: dict[Tracing, str]) -> Iterator[tuple[str, str]]:
    for author in dict.fromkeys(authors.values()):
        yield author, f"{listed(each for each in authors if authors[each] == author)} on the {name} view"


def _lapse(name: str, authors: dict[Tracing, str]) -> str:
    who, what = joined(authors.values()), joined(f"the {each.what.words}" for each in authors)
    return f"What {who} drew on the {name} view ({what}) has lapsed, because that view has changed or gone."
