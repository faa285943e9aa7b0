"""The five patterns that ACDC defines, and the words that readers see for them."""

from collections.abc import Mapping
from enum import StrEnum


class Pattern(StrEnum):
    NOR = "NOR"
    DCM = "DCM"
    HCM = "HCM"
    MINF = "MINF"
    RV = "RV"
    INDETERMINATE = "indeterminate"

    @property
    def words(self) -> str:
        return _WORDS[self]


# Cine cannot show tissue, so these describe shape and motion and name no disease.
_WORDS = {
    Pattern.NOR: "none of the four abnormal patterns, which say nothing of tissue",
    Pattern.DCM: "dilated LV with low EF",
    Pattern.HCM: "thick-walled LV",
    Pattern.MINF: "low EF with regional dysfunction",
    Pattern.RV: "enlarged or weak RV",
    Pattern.INDETERMINATE: "indeterminate",
}
CLASSES = tuple(pattern for pattern in Pattern if pattern is not Pattern.INDETERMINATE)
ABNORMAL_IN_WORDS = "; ".join(pattern.words for pattern in CLASSES if pattern is not Pattern.NOR)

# From ACDC's class definitions, with room for measurement error where its own hearts cross them.
PRESERVED_EF_PCT, DOUBTFUL_EF_PCT, LOW_EF_PCT = 50.0, 45.0, 40.0
THICK_WALL_MM, NORMAL_WALL_MM = 15.0, 13.0
WEAK_RV_EF_PCT = 35.0
# Above the upper reference limits for men, so beyond those for women too.
DILATED_LV_ML, DILATED_LV_ML_M2 = 204.0, 110.0
DILATED_RV_ML, DILATED_RV_ML_M2 = 231.0, 125.0
# The upper reference limits for women. Below them a ventricle is large for nobody.
LARGE_LV_ML, LARGE_LV_ML_M2 = 158.0, 90.0
LARGE_RV_ML, LARGE_RV_ML_M2 = 172.0, 99.0
LARGE_RV_TO_LV = 1.35
# The shipped protocol's tests for a region that fails, so that the two opinions mean the same by it.
FAILING_THICKENING_PCT, REGIONAL_RANGE_PCT = 23.0, 25.0
# No dilated heart of the training set has a systolic wall more uneven than this.
REGIONAL_UNEVENNESS_PCT = 24.0


def misfit(pattern: Pattern, measurements: Mapping[str, float]) -> str | None:
    """Why the heart cannot be of this pattern. A classifier must pick one of five even when none is true."""
    lv_ef, rv_ef = measurements["lv_ef_pct"], measurements["rv_ef_pct"]
    wall = measurements.get("wall_max_mm")
    if wall is None:
        return "The wall could not be measured."

    def beyond(key: str, plain_limit: float, indexed_limit: float) -> bool:
        indexed = measurements.get(f"{key}_m2")
        return measurements[key] > plain_limit if indexed is None else indexed > indexed_limit

    large_lv = beyond("lv_edv_ml", DILATED_LV_ML, DILATED_LV_ML_M2)
    large_rv = beyond("rv_edv_ml", DILATED_RV_ML, DILATED_RV_ML_M2)
    rv_stands_out = (
        rv_ef < DOUBTFUL_EF_PCT
        or beyond("rv_edv_ml", LARGE_RV_ML, LARGE_RV_ML_M2)
        or measurements["rv_to_lv_ed_ratio"] > LARGE_RV_TO_LV
    )
    faults = {
        Pattern.NOR: [
            (lv_ef < PRESERVED_EF_PCT, "the LVEF is reduced"),
            (wall >= THICK_WALL_MM, "the wall is thick"),
            (large_lv, "the LV is dilated"),
            (large_rv or rv_ef < WEAK_RV_EF_PCT, "the RV is enlarged or weak"),
        ],
        Pattern.DCM: [
            (lv_ef >= LOW_EF_PCT, "the LVEF is not low enough"),
            (not beyond("lv_edv_ml", LARGE_LV_ML, LARGE_LV_ML_M2), "the LV is not dilated"),
        ],
        Pattern.HCM: [
            (wall < NORMAL_WALL_MM, "the wall is not thick"),
            (lv_ef < DOUBTFUL_EF_PCT, "the LVEF is reduced"),
        ],
        Pattern.MINF: [
            (lv_ef >= PRESERVED_EF_PCT, "the LVEF is preserved"),
            (not _has_failing_region(measurements), "no region stands out"),
        ],
        Pattern.RV: [
            (not rv_stands_out, "the RV is neither enlarged nor weak"),
            (lv_ef < LOW_EF_PCT, "the LVEF is low"),
        ],
    }
    found = [text for present, text in faults[pattern] if present]
    return f"That does not fit, because {' and '.join(found)}." if found else None


def _has_failing_region(measurements: Mapping[str, float]) -> bool:
    """One part of the wall thickens far less than another, or stays far thinner in systole."""
    if measurements["wall_es_unevenness_pct"] > REGIONAL_UNEVENNESS_PCT:
        return True
    worst = measurements.get("thickening_worst_pct")
    if worst is None:
        return False
    return worst < FAILING_THICKENING_PCT and measurements["thickening_range_pct"] > REGIONAL_RANGE_PCT
