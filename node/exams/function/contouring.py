"""The networks' contours at ED and ES. Those that a reader may have seen stay, whatever bundle there is now."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, fields, replace
from typing import Any

import numpy as np

from node.exams.correction import Standing
from pipeline.cine.segmented import AS_FOUND, ChosenPhases, Doubts, Segmented
from pipeline.imaging.contours import Phase
from pipeline.imaging.series import ImageSeries

Segment = Callable[[ImageSeries, ChosenPhases], Segmented]


@dataclass(frozen=True)
class Contoured:
    asked: ChosenPhases
    segmented: Segmented


def chosen_phases(standing: Standing) -> ChosenPhases:
    numbers = (standing.choices.get(key) for key in ("ed_phase", "es_phase"))
    return ChosenPhases(*(number - 1 if number else None for number in numbers))


def contoured(series: ImageSeries, asked: ChosenPhases, known: Sequence[Contoured], segment: Segment) -> Contoured:
    """`known` is what the networks drew on this series before, with the latest first."""
    if same := next((each for each in known if each.asked == asked), None):
        return same
    wanted = [_phase_for(side, asked, known) for side in Phase]
    kept = [
        next((each.segmented for each in known if each.segmented.contours.phases[side] == wanted[side]), None)
        for side in Phase
    ]
    if not any(kept):
        return Contoured(asked, segment(series, ChosenPhases(*wanted) if known else asked))
    # The networks refuse to take one phase for both.
    fresh = None if all(kept) and wanted[Phase.ED] != wanted[Phase.ES] else segment(series, ChosenPhases(*wanted))
    ed, es = filter(None, (each or fresh for each in kept))
    return Contoured(asked, _spliced(next(filter(None, kept)), (ed, es)))


def as_found(known: Sequence[Contoured]) -> Contoured | None:
    return next((each for each in known if each.asked == AS_FOUND), None)


def _phase_for(side: Phase, asked: ChosenPhases, known: Sequence[Contoured]) -> int | None:
    if (chosen := astuple(asked)[side]) is not None:
        return int(chosen)
    return next((each.segmented.contours.phases[side] for each in known if astuple(each.asked)[side] is None), None)


def _spliced(kept: Segmented, sources: tuple[Segmented, Segmented]) -> Segmented:
    """ED from the first and ES from the second."""
    contours = replace(
        kept.contours,
        labels=np.stack([each.contours.labels[side] for side, each in zip(Phase, sources, strict=True)]),
        phases=tuple(each.contours.phases[side] for side, each in zip(Phase, sources, strict=True)),
    )
    bundles = tuple(each.bundle_of(side) or "" for side, each in zip(Phase, sources, strict=True))
    ed, es = (each.doubts for each in sources)
    doubts = None
    if ed and es:
        by_phase = [each.name for each in fields(Doubts) if np.ndim(getattr(ed, each.name))]
        arrays: dict[str, Any] = {
            name: np.stack([getattr(ed, name)[Phase.ED], getattr(es, name)[Phase.ES]]) for name in by_phase
        }
        doubts = replace(ed if sources[Phase.ES] is kept else es, **arrays)
    return replace(kept, contours=contours, doubts=doubts, bundles=bundles)
