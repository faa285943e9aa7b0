"""The numbers of a result, as the reading room shows them."""

from typing import Any

from node.exams.function.bullseye import motion_bullseye
from pipeline.cine.measurement.catalogue import CATALOGUE, INDEXED
from pipeline.cine.measurement.measure import Measurements
from pipeline.cine.result import CineReport

LIVE = (
    *("lv_edv_ml", "lv_esv_ml", "lv_sv_ml", "lv_ef_pct", "lv_mass_g"),
    *("rv_edv_ml", "rv_esv_ml", "rv_sv_ml", "rv_ef_pct"),
)
STRAINS = ("lv_gcs_pct", "lv_grs_pct")


def describe_findings(result: CineReport | None, automatic: Measurements) -> dict[str, Any]:
    """Contours that cannot be right get no numbers."""
    numbers = {
        "numbers": [number_row(key, result, automatic) | _standing_out(key) for key in LIVE],
        "further_numbers": [number_row(key, result, {}) for key in STRAINS],
    }
    return (
        numbers | {"incomplete": not result.volumes_complete, "bullseyes": [motion_bullseye(result)]}
        if result
        else numbers
    )


def _standing_out(key: str) -> dict[str, bool]:
    return {"is_chief": key.endswith("_ef_pct"), "starts_group": key.endswith("_edv_ml")}


def number_row(key: str, result: CineReport | None, automatic: Measurements) -> dict[str, Any]:
    definition, twin = CATALOGUE[key], INDEXED.get(key)
    row: dict[str, Any] = {"key": key, "name": definition.short}
    if key in automatic:
        row["automatic"] = definition.number(automatic[key])
    if result is None or key not in result.measurements:
        return row
    value = result.measurements[key]
    row |= {"value": value, "text": definition.text(value), "moved": value != automatic.get(key)}
    if (comparison := result.comparison) and key in comparison.earlier:
        row |= {"earlier": definition.number(comparison.earlier[key]), "changed": key in comparison.called_changes}
    if key in result.margins:
        row["margin"] = definition.span(result.margins[key])
    if twin and twin in result.measurements:
        row["indexed"] = CATALOGUE[twin].number(result.measurements[twin])
    if check := result.range_check(twin or key) or result.range_check(key):
        row["verdict"] = check.verdict
    return row
