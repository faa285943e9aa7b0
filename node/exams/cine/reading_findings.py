"""The numbers and the reasons of a result, as the reading room shows them."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from node.exams.cine.reading_draft import Remark
from pipeline.cine.atria.tracings import Traced
from pipeline.cine.long_axis.view import View
from pipeline.cine.measurement.catalogue import CATALOGUE, INDEXED
from pipeline.cine.measurement.measure import Measurements
from pipeline.cine.result import CineReport
from pipeline.imaging.contours import Contours, Phase

LIVE = (
    *("lv_edv_ml", "lv_esv_ml", "lv_sv_ml", "lv_ef_pct", "lv_mass_g"),
    *("rv_edv_ml", "rv_esv_ml", "rv_sv_ml", "rv_ef_pct"),
)
STRAINS = ("lv_gcs_pct", "lv_grs_pct")
# With what a reader must draw to get each, and on which views.
OF_THE_VIEWS: dict[str, tuple[Traced | None, set[str]]] = {
    "lv_gls_pct": (None, set()),
    "mapse_mm": (None, set()),
    "lv_biplane_ef_pct": (None, {"2ch", "4ch"}),
    "tapse_mm": (Traced.TRICUSPID_ED, {"4ch"}),
    "la_volume_ml": (Traced.LA, {"2ch", "4ch"}),
    "ra_area_cm2": (Traced.RA, {"4ch"}),
}


def starting_text(result: CineReport) -> str:
    """Of the findings alone, so that the page can tell whether they have changed under a signed conclusion."""
    return result.narrative if result.signature else result.draft_conclusion


def describe_findings(
    result: CineReport | None, automatic: Measurements, contours: Contours, views: Sequence[View]
) -> dict[str, Any]:
    """Contours that cannot be right get no numbers."""
    names = {view.kind for view in views}
    further = [_number(key, result, {}) for key in STRAINS] + [
        _number(key, result, {}) | {"traced": traced}
        for key, (traced, needed) in OF_THE_VIEWS.items()
        if names and needed <= names
    ]
    numbers = {"numbers": [_number(key, result, automatic) for key in LIVE], "further_numbers": further}
    if result is None:
        return numbers
    return numbers | {
        "reasons": [asdict(place_of(reason, contours, views)) for reason in result.reasons],
        "incomplete": not result.volumes_complete,
        "curves_ml": result.curves_ml,
        "conclusion": starting_text(result),
    }


def _number(key: str, result: CineReport | None, automatic: Measurements) -> dict[str, Any]:
    definition, twin = CATALOGUE[key], INDEXED.get(key)
    row: dict[str, Any] = {"key": key, "name": definition.short}
    if key in automatic:
        row["automatic"] = definition.number(automatic[key])
    if result is None or key not in result.measurements:
        return row
    value = result.measurements[key]
    row |= {"value": value, "text": definition.text(value), "moved": value != automatic.get(key)}
    if key in result.margins:
        row["margin"] = definition.span(result.margins[key])
    if twin and twin in result.measurements:
        row["indexed"] = CATALOGUE[twin].number(result.measurements[twin])
    if check := result.ranges.get(twin or key) or result.ranges.get(key):
        row["verdict"] = check.verdict
    return row


def place_of(reason: str, contours: Contours, views: Sequence[View] = ()) -> Remark:
    """Reasons are sentences, in stored results too, so the image that one names is read from its words."""
    slice_number = re.search(r"\bslices? (\d+)", reason, re.IGNORECASE)
    phase_number = re.search(r"\bphase (\d+)", reason)
    if not slice_number and (view := next((each for each in views if each.kind.words in reason), None)):
        return Remark(reason, int(phase_number[1]) if phase_number else None, view=view.digest)
    named = [phase for phase in Phase if re.search(rf"\bat ({phase.words}|{phase.name})\b", reason)]
    phase = contours.phases[named[-1]] + 1 if named else None
    if phase_number and not named:
        phase = int(phase_number[1])
    return Remark(reason, phase, int(slice_number[1]) if slice_number else None)
