"""What is said of late enhancement. Until a reader signs, it is a candidate, and no heart is cleared."""

from collections.abc import Mapping

from pipeline.cine.reasoning.regions import segments_in_words
from pipeline.cine.wording import listed
from pipeline.report.model import TITLES, Finding, Quoted, Section
from pipeline.scar.catalogue import CATALOGUE, MASS, NO_REFLOW_MASS, NO_REFLOW_SHARE, SHARE, TOTALS
from pipeline.scar.summary import SCAR, Method, Scar, Score, Verdict

# The keys of its findings. The others go with the first.
EXTENT, SEGMENTS, NO_REFLOW = FINDINGS = "scar_extent", "scar_segments", "scar_no_reflow"
ONLY_INFARCTS = "The network knows only infarcts, so a reader must judge the images."
BY_HEADER = "The segments are placed by how the patient lay, and may be one off."
NONE_SEEN = "No late enhancement is seen."
UNCONFIRMED = "Late enhancement is not confirmed. Confirm none or its pattern, or leave its section out."
IMAGES = {"psir": "PSIR images", "magnitude": "magnitude images"}


def slices_named(numbers: list[int]) -> str:
    return f"slice{'s' if len(numbers) > 1 else ''} {listed([str(number) for number in numbers])}"


def section_for(scar: Scar, values: Mapping[str, float]) -> Section:
    """A candidate's numbers are only in sentences, since reporting systems import numbers without their headings."""
    said = {
        EXTENT: _candidate(scar, values) if scar.candidate else _confirmed(scar, values),
        SEGMENTS: _segments(scar),
        NO_REFLOW: _no_reflow(scar, values),
    }
    keys = [] if scar.candidate else [key for key in TOTALS if key in values]
    return Section(
        key=SCAR,
        part=SCAR,
        title=TITLES[SCAR],
        numbers=[Quoted(key=key, name=CATALOGUE[key].short, text=CATALOGUE[key].text(values[key])) for key in keys],
        findings=[Finding(key=key, text=text) for key, text in said.items() if text],
    )


def in_brief(scar: Scar) -> str:
    """With no numbers, for an impression."""
    if scar.candidate or scar.confirmed is None:
        return ""
    if scar.confirmed is Verdict.NONE:
        return NONE_SEEN
    where = f" in {segments_in_words(list(scar.enhancing))}" if scar.enhancing else ""
    return f"There is {scar.confirmed.words} late enhancement{where}."


def _candidate(scar: Scar, values: Mapping[str, float]) -> str:
    if scar.confirmed is Verdict.NONE:
        return "A reader has set the candidates aside, and has yet to sign."
    if SHARE not in values:
        return "Late enhancement is shown and not measured, so a reader must judge the images."
    caveat = ONLY_INFARCTS if scar.method is Method.NETWORK else "A reader must judge the images."
    if not values[SHARE]:
        return f"Nothing is proposed as a candidate {_how(scar)}, which does not exclude scar. {caveat}"
    return f"Candidate scar takes up {_amount(values, SHARE, MASS)}, {_how(scar)}. {caveat}"


def _confirmed(scar: Scar, values: Mapping[str, float]) -> str:
    if scar.confirmed in (None, Verdict.NONE):
        return NONE_SEEN if scar.confirmed else ""
    extent = f" in {_amount(values, SHARE, MASS)}, measured {_how(scar)}" if SHARE in values else ", not quantified"
    return f"There is {scar.confirmed.words} late enhancement{extent}."


def _how(scar: Scar) -> str:
    by_hand = f" and by hand on {slices_named(scar.redrawn_slices)}" if scar.redrawn_slices else ""
    return f"on {IMAGES[scar.images or 'magnitude']} by {scar.method.words}{',' if by_hand else ''}{by_hand}"


def _amount(values: Mapping[str, float], share: str, mass: str) -> str:
    grams = f" ({CATALOGUE[mass].text(values[mass])})" if mass in values else ""
    return f"{CATALOGUE[share].text(values[share])} of the {'LV' if grams else 'imaged'} wall{grams}"


def _segments(scar: Scar) -> str:
    clauses: list[str] = []
    for score in reversed(Score):
        if numbers := [number for number, own in scar.enhancing.items() if own is score]:
            of_what = "" if clauses else " of the wall's thickness"
            clauses.append(f"{score.words}{of_what} in {segments_in_words(numbers)}")
    caveat = f" {BY_HEADER}" if scar.placed_by == "header" else ""
    return f"{'The candidate' if scar.candidate else 'It'} spans {'; '.join(clauses)}.{caveat}" if clauses else ""


def _no_reflow(scar: Scar, values: Mapping[str, float]) -> str:
    if NO_REFLOW_SHARE not in values:
        return ""
    amount = _amount(values, NO_REFLOW_SHARE, NO_REFLOW_MASS)
    return f"{'Candidate no-reflow' if scar.candidate else 'No-reflow'} within it takes up {amount}."
