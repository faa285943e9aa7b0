"""From the drawn late enhancement and its corrections to what the report says of it."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from node.exams.correction import Standing, joined
from node.exams.part import Examination, Findings, Use
from node.exams.scar.choices import CONFIRMED, DRAWN, INSERTIONS, METHOD, Chosen, in_words, standing_of
from node.exams.scar.drawing import DrawnScar
from pipeline.imaging.arrays import Labels
from pipeline.imaging.geometry import Geometry
from pipeline.scar import catalogue, checks, measure
from pipeline.scar.beside_cine import BesideCine
from pipeline.scar.masks import Masked, Outline, masked
from pipeline.scar.segments import Layout, Segment, by_segment, own_layout
from pipeline.scar.summary import SCAR, PlacedBy, Scar, Score, Verdict

CHANGED = "The late enhancement has changed since it was confirmed. Confirm it again."
NOTHING_DRAWN = "A pattern of late enhancement cannot be confirmed until some is drawn or scored."
SCORED_YET_NONE = "Late enhancement cannot be confirmed as none while a segment is scored as having some."
DRAWN_YET_NONE = "Late enhancement cannot be confirmed as none while some is drawn by hand."
NONE_SCORED = "A pattern of late enhancement cannot be confirmed while every segment is scored as having none."


@dataclass(frozen=True, kw_only=True)
class ScarFindings(Findings):
    drawing: DrawnScar
    # None if the study has no images to show.
    scar: Scar | None = None
    values: dict[str, float] = field(default_factory=dict)
    slices: Sequence[Masked] = ()
    segments: dict[int, Segment] = field(default_factory=dict)
    cine: BesideCine | None = None
    layout: Layout | None = None
    # Those of the reasons that no mending answers.
    limitations: tuple[str, ...] = ()
    # Why a verdict that was given does not count.
    unconfirmed: str = ""

    @property
    def labels(self) -> Labels | None:
        return np.stack([each.labels for each in self.slices]) if self.slices else None


def findings_of(drawing: DrawnScar, examination: Examination) -> ScarFindings:
    every, source = examination.corrections(SCAR), drawing.source
    own = [each for each in every if each.digest == drawing.digest]
    # Whoever corrects a result has read what lapsed before it.
    who = joined(each.author for each in (every[every.index(own[-1]) + 1 :] if own else every))
    standing = standing_of(own, drawing.digest)
    chosen, cine = Chosen.of(standing.choices), drawing.beside(examination)
    slices = masked(drawing.slices, standing.annotations.values(), chosen.method)
    scar = Scar(method=chosen.method, bundle=source.bundle, scored=chosen.scores, reasons=list(source.faults))
    values, segments, layout, limitations = dict[str, float](), dict[int, Segment](), None, list(source.faults)
    if source.stack:
        geometry, is_psir = source.stack.geometry, source.stack.is_psir
        is_whole = checks.covers_the_lv(slices, geometry, cine)
        layout, scar.placed_by = _layout(slices, geometry, cine, is_whole, standing)
        segments = by_segment(slices, geometry.slab_mm, layout) if layout else {}
        values = measure.totals(slices, geometry.slab_mm, is_whole)
        limitations += [checks.PART_IMAGED] if values and not is_whole else []
        limitations += [checks.BADLY_NULLED] if checks.is_badly_nulled(slices, is_psir) else []
        scar.reasons = [*limitations, *(checks.disagreements(slices, cine) if values else [checks.NO_WALL])]
        scar.images = "psir" if is_psir else "magnitude"
        scar.proposed = {number: Score.of(each.transmurality_pct) for number, each in segments.items()}
        brushed = (Outline.SCAR, Outline.NO_REFLOW)
        scar.redrawn_slices = sorted({place.slice for place in standing.annotations if place.label in brushed})
    scar.digest = _digest(drawing, scar, slices)
    unconfirmed = next(_against(chosen, scar, values, slices), "") if chosen.verdict else ""
    scar.confirmed = None if unconfirmed else chosen.verdict
    values = _as_judged(scar, values, segments)
    changes = standing.choices | ({DRAWN: "redrawn"} if standing.annotations else {})
    authors = [(standing.made_by[place].author, DRAWN) for place in standing.annotations]
    authors += [(standing.made_by[key].author, key) for key in standing.choices if key != CONFIRMED or scar.confirmed]
    lapse = f"What {who} did on the late enhancement has lapsed, because its images have changed."
    return ScarFindings(
        drawing=drawing,
        scar=scar if drawing.series else None,
        values=values,
        slices=slices,
        segments=segments,
        cine=cine,
        layout=layout,
        limitations=tuple(limitations),
        unconfirmed=unconfirmed,
        series=tuple(drawing.series),
        contours=(_masks_digest(slices),) if changes.keys() & {DRAWN, METHOD} else (),
        facts=(*(image.sop_uid for image in source.images), *source.faults),
        applied=tuple(each.id for each in own),
        changes=changes,
        credits=tuple(dict.fromkeys((author, in_words(changes)[key]) for author, key in authors)),
        lapses=(lapse,) if who else (),
        uses={series_uid: Use(*use) for series_uid, use in source.uses.items()},
        history=source.history,
    )


def _layout(
    slices: Sequence[Masked], geometry: Geometry, cine: BesideCine | None, is_whole: bool, standing: Standing
) -> tuple[Layout | None, PlacedBy | None]:
    if cine and cine.layout:
        return cine.layout, "cine"
    # Nothing says at which level a part of the LV lies.
    if not is_whole or (own := own_layout(slices, geometry)) is None:
        return None, None
    layout, is_trusted = own
    marked = {}
    for place, point in standing.annotations.items():
        if place.label in INSERTIONS and point.paths and (there := slices[place.slice - 1]).labels.any():
            across, down = np.subtract(point.paths[0][0], there.centre_mm)
            marked[place.label] = float(np.arctan2(down, across))
    if len(marked) == len(INSERTIONS):
        return layout.between(*(marked[name] for name in INSERTIONS)), "reader"
    # One point cannot say which way round the septum runs, so it only turns what the header says.
    if not is_trusted:
        return None, None
    turn = sum(marked.get(name, own) - own for name, own in zip(INSERTIONS, layout.insertions, strict=True))
    return layout.between(*(layout.insertions + turn)), "reader" if marked else "header"


def _masks_digest(slices: Sequence[Masked]) -> str:
    return hashlib.sha256(b"".join(each.digest for each in slices)).hexdigest()


def _digest(drawing: DrawnScar, scar: Scar, slices: Sequence[Masked]) -> str:
    """Of every image that is shown too, since a view that comes later may show what the stack does not."""
    seen = sorted(drawing.series), _masks_digest(slices), scar.method, scar.segments
    return hashlib.sha256(repr(seen).encode()).hexdigest()[:12]


def _against(chosen: Chosen, scar: Scar, values: dict[str, float], slices: Sequence[Masked]) -> Iterator[str]:
    if chosen.seen != scar.digest:
        yield CHANGED
    if chosen.verdict is Verdict.NONE:
        if set(scar.scored.values()) - {Score.NONE}:
            yield SCORED_YET_NONE
        if any(each.has_added_scar for each in slices):
            yield DRAWN_YET_NONE
    elif not (scar.enhancing or values.get(catalogue.SHARE)):
        yield NOTHING_DRAWN
    elif scar.scored and not scar.enhancing:
        yield NONE_SCORED


def _as_judged(scar: Scar, totals: dict[str, float], segments: dict[int, Segment]) -> dict[str, float]:
    """The numbers, without those that a reader's word overrules. A verdict of none empties the scar's segments too."""
    if scar.confirmed is Verdict.NONE:
        scar.proposed, scar.scored = {}, {}
        kept = {key: value for key, value in totals.items() if key not in catalogue.NO_REFLOW}
        return {key: value if key == catalogue.WALL_MASS else 0.0 for key, value in kept.items()}
    # Scar that is scored and not drawn has no size.
    if scar.enhancing and not totals.get(catalogue.SHARE):
        return {}
    agreed = {number: each for number, each in segments.items() if scar.segments[number] is scar.proposed[number]}
    return totals | measure.of_segments(agreed)
