"""What goes from a cine report with each thing that a reader leaves out."""

import re
from collections.abc import Collection, Iterable, Mapping
from statistics import fmean
from typing import Any, TypeVar

from pipeline.cine.follow_up import COMPARISON, compared_again, uncompared
from pipeline.cine.measurement import catalogue
from pipeline.cine.measurement.catalogue import CATALOGUE, GLS_BY_VIEW, INDEXED, MAPSE_BY_VIEW, VIEWS
from pipeline.cine.quality.notes import STROKES_DIFFER
from pipeline.cine.result import CineReport
from pipeline.cine.sections import worded
from pipeline.report.model import Status

Value = TypeVar("Value")


def _named(*beginnings: str) -> set[str]:
    return {key for key in CATALOGUE if key.startswith(beginnings)}


def _from_volumes(short: str) -> set[str]:
    """The volumes at ED and ES, and their differences and ratios."""
    own = {f"{short}ED", f"{short}ES"}
    pairs = catalogue.DIFFERENCES | catalogue.RATIOS
    return {catalogue.VOLUMES[name] for name in own} | {key for key, pair in pairs.items() if own & set(pair)}


def _from_stroke(side: str) -> set[str]:
    return {f"{side}_{key}" for key in catalogue.OF_A_STROKE} | {"ef_difference_pct"}


_TO_MASS = {"lv_volume_to_mass_ml_g", "lv_mass_to_volume_g_ml"}
# By finding, the measurements that it stands for and those that are worked out from them.
MEASUREMENTS: dict[str, set[str]] = {
    "lv_size": _from_volumes("LV") | _TO_MASS | {"lv_edd_mm", "lv_esd_mm", "lv_sphericity_ratio", "rv_to_lv_ed_ratio"},
    "lv_function": _from_stroke("lv"),
    "wall_motion": _named("thickening_") | set(catalogue.SEGMENT_THICKENING),
    "lv_mass": {
        *_from_volumes("MY"),
        *_TO_MASS,
        *("lv_mass_g", "myocardium_change_ml", "rv_volume_to_mass_ml_g"),
        *("lv_contractility_ratio", "rv_contractility_ratio"),
    },
    "lv_wall": _named("wall_") | set(catalogue.SEGMENT_THICKNESS),
    "rv_size": _from_volumes("RV") | {"rv_to_lv_ed_ratio", "rv_volume_to_mass_ml_g"},
    "rv_function": _from_stroke("rv"),
    "tapse": {"tapse_mm"},
    "left_atrium": _named("la_"),
    "right_atrium": _named("ra_"),
    "circumferential_strain": _named("lv_gcs_") | set(catalogue.SEGMENT_STRAIN),
    "radial_strain": _named("lv_grs_"),
    "longitudinal_strain": _named("lv_gls_"),
    "mapse": _named("mapse_"),
    "biplane": set(catalogue.BIPLANE),
    # The LV's length is a mean over the views, whose own lengths are not kept.
    **{f"view_{view}": {GLS_BY_VIEW[view], MAPSE_BY_VIEW[view], *catalogue.LV_LENGTHS} for view in VIEWS},
}
MEASUREMENTS["view_2ch"] |= {*catalogue.BIPLANE, "la_volume_ml", "la_area_2ch_cm2", "la_length_2ch_mm"}
MEASUREMENTS["view_4ch"] |= {*catalogue.BIPLANE, "la_volume_ml", "la_area_4ch_cm2", "la_length_4ch_mm"}
MEASUREMENTS["view_4ch"] |= {"ra_area_cm2", "tapse_mm"}
KEYS = {*MEASUREMENTS, "acquisition", "change", "stroke_volumes", "closest_pattern"}
# What cannot stay without each.
TAKES_WITH_IT = {
    "lv": ("lv_size", "lv_function", "wall_motion", "lv_mass", "lv_wall", "circumferential_strain", "radial_strain"),
    "lv_size": ("lv_function",),
    "rv_size": ("rv_function",),
}
# Both opinions weigh all of these.
BEHIND_THE_PATTERN = {"lv_size", "lv_function", "wall_motion", "lv_mass", "lv_wall", "rv_size", "rv_function"}
OUTLINED = {"LV": "lv_size", "MYOCARDIUM": "lv_mass", "RV": "rv_size"}
MEANS = {"lv_gls_pct": GLS_BY_VIEW.values(), "mapse_mm": MAPSE_BY_VIEW.values()}
# Notes and reasons are sentences, in stored results too, so what each is about is read from its words.
SPOKEN_OF = {
    "lv_size": r"\bLV(EDV|ESV)?\b",
    "lv_function": r"\bLVEF\b|LV ejection fraction|stroke volumes",
    "lv_mass": r"\bmyocardi|\bLV mass\b",
    "lv_wall": r"wall thickness",
    "rv_size": r"\bRV(EDV|ESV)?\b",
    "rv_function": r"\bRVEF\b|stroke volumes",
    "tapse": r"\bTAPSE\b",
    "left_atrium": r"\bLA\b",
    "right_atrium": r"\bRA\b",
    "longitudinal_strain": r"longitudinal strain",
    "mapse": r"\bMAPSE\b",
    "stroke_volumes": re.escape(STROKES_DIFFER),
    "biplane": r"\bbiplane\b",
    **{f"view_{view}": words for view, words in VIEWS.items()},
}
SPOKEN_OF |= {key: f"{SPOKEN_OF[key]}|{SPOKEN_OF['biplane']}" for key in ("view_2ch", "view_4ch")}


def without(result: CineReport, keys: Collection[str]) -> CineReport:
    gone = {*keys, *(more for key in keys for more in TAKES_WITH_IT.get(key, ()))}
    dropped = {key for finding in gone for key in MEASUREMENTS.get(finding, ())}
    dropped |= {INDEXED[key] for key in dropped if key in INDEXED}
    by_key = ("measurements", "margins", "automatic_measurements", "unoriented_segments")
    update: dict[str, Any] = {
        name: _less(getattr(result, name), dropped) for name in (*by_key, "ranges", "oversized", "crossed_limits")
    }
    update["curves_ml"] = {side: curve for side, curve in result.curves_ml.items() if f"{side}_function" not in gone}
    if gone & {"pattern", "closest_pattern", *BEHIND_THE_PATTERN}:
        update |= {"diagnosis": None, "protocol": None, "llm": None}
    update["edited"] = [each for each in result.edited if OUTLINED[each.structure] not in gone]
    if "wall_motion" in gone:
        update["wall_motion"] = None
    update |= _views(result, gone, update["measurements"]) | _strain(result, gone) | _sentences(result, gone)
    rest = worded(_compared(result.model_copy(update=update), gone))
    own = (section.without(gone) for section in rest.sections if section.part in rest.own_parts)
    narrative = " ".join([rest.caution, *(sentence for section in own for sentence in section.sentences)]).strip()
    return rest.model_copy(update={"narrative": narrative, "narrative_source": "built-in"})


def _less(values: Mapping[str, Value], dropped: Collection[str]) -> dict[str, Value]:
    return {key: value for key, value in values.items() if key not in dropped}


def _compared(rest: CineReport, gone: Collection[str]) -> CineReport:
    comparison, kept = rest.comparison, rest.measurements.keys()
    if comparison is None or COMPARISON in gone or "change" in gone or not kept & comparison.changes:
        return uncompared(rest)
    # One that was judged by its margins is not judged again, so its rows must go here.
    update: dict[str, Any] = {
        "earlier": {key: value for key, value in comparison.earlier.items() if key in kept},
        "changes": {key: value for key, value in comparison.changes.items() if key in kept},
        "further": {key: sentence for key, sentence in comparison.further.items() if key in kept},
        "beyond_margins": comparison.beyond_margins and [key for key in comparison.beyond_margins if key in kept],
    }
    return compared_again(rest.model_copy(update={"comparison": comparison.model_copy(update=update)}))


def _views(result: CineReport, gone: Collection[str], measurements: dict[str, float]) -> dict[str, Any]:
    views = [each for each in result.long_axis if f"view_{each.view}" not in gone]
    update: dict[str, Any] = {}
    if len(views) < len(result.long_axis):
        rest = _less(measurements, MEANS)
        for mean, keys in MEANS.items():
            if values := [rest[key] for key in keys if key in rest]:
                rest[mean] = CATALOGUE[mean].rounded(fmean(values))
        update = {"measurements": rest, "valve_plane": None}
    elif "lv_function" in gone and result.valve_plane:
        update = {"valve_plane": result.valve_plane.model_copy(update={"lv_ef_by_plane_pct": None})}
    if "longitudinal_strain" in gone:
        views = [each.model_copy(update={"strain_curve_pct": []}) for each in views]
    return update | {"long_axis": views}


def _strain(result: CineReport, gone: Collection[str]) -> dict[str, Any]:
    curves = [f"{each}_pct" for each in ("circumferential", "radial") if f"{each}_strain" in gone]
    if result.strain is None or len(curves) == 2 or "strain" in gone:
        return {"strain": None}
    return {"strain": result.strain.model_copy(update={curve: [] for curve in curves})}


def _sentences(result: CineReport, gone: Collection[str]) -> dict[str, Any]:
    """Who changed what stays, and so does whatever says that part of the heart is missing."""
    patterns = [pattern for key, pattern in SPOKEN_OF.items() if key in gone]
    staying = [*(result.corrections or ()), *(result.reasons if result.is_incomplete else ()), *result.limitations]

    def kept(sentences: Iterable[str]) -> list[str]:
        return [each for each in sentences if each in staying or not any(re.search(of, each) for of in patterns)]

    update: dict[str, Any] = {
        name: kept(getattr(result, name)) for name in ("notes", "reasons", "lasting_reasons", "cleared_reasons")
    }
    return update | ({"status": Status.OK} if result.status is Status.REVIEW and not update["reasons"] else {})
