"""The numbers that follow from the regions: the report's measurements, extracellular volume, and iron."""

from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum

from pipeline.errors import Rejection
from pipeline.maps.kinds import BLOOD, SEPTUM
from pipeline.maps.summary import Kind, MapSlice, Value

# In percent. As fractions they are all under 1, so neither can be taken for the other.
HAEMATOCRITS = (10.0, 75.0)
# No myocardium lies outside these. One that seems to has a region astray, or its two maps mixed up.
POSSIBLE_ECV_PCT = (10.0, 85.0)
# Carpenter 2011, which holds at this field strength alone.
IRON_TESLA, IRON_FACTOR, IRON_POWER = 1.5, 45.0, -1.22
IRON_UNDER_MS, SEVERE_UNDER_MS = 20.0, 10.0


class IronGrade(StrEnum):
    NONE = "none"
    LOADED = "mild_to_moderate"
    SEVERE = "severe"

    @classmethod
    def of(cls, t2_star_ms: float) -> "IronGrade":
        return cls.SEVERE if t2_star_ms < SEVERE_UNDER_MS else cls.LOADED if t2_star_ms < IRON_UNDER_MS else cls.NONE


def iron_mg_g(t2_star_ms: float) -> float:
    return float(IRON_FACTOR * t2_star_ms**IRON_POWER)


def haematocrit_pct(given: float) -> float | None:
    """From a percentage or a fraction. None if it is neither."""
    return next((round(each, 1) for each in (given, 100 * given) if HAEMATOCRITS[0] <= each <= HAEMATOCRITS[1]), None)


def leading(slices: Sequence[MapSlice], kind: Kind) -> MapSlice | None:
    return next((each for each in slices if each.kind is kind and each.leads and SEPTUM in each.regions), None)


def segments_in(slices: Sequence[MapSlice], kind: Kind) -> dict[int, Value]:
    own = (each for each in slices if each.kind is kind and each.leads_level)
    return dict(sorted(item for each in own for item in each.segments.items()))


def _ecv_pct(before: MapSlice, after: MapSlice, native: Value, post: Value, haematocrit: float) -> float:
    """Raises Rejection."""
    if before.plane != after.plane:
        raise Rejection("The T1 maps before and after contrast are not in one plane.")
    if BLOOD not in before.regions or BLOOD not in after.regions:
        raise Rejection("It needs the blood pool on the T1 maps before and after contrast.")
    in_blood = 1 / after.regions[BLOOD].ms - 1 / before.regions[BLOOD].ms
    if in_blood <= 0:
        raise Rejection("The T1 of blood is no shorter after contrast than before it.")
    ecv = (100 - haematocrit) * (1 / post.ms - 1 / native.ms) / in_blood
    if not POSSIBLE_ECV_PCT[0] <= ecv <= POSSIBLE_ECV_PCT[1]:
        raise Rejection("These regions give one that no myocardium can have.")
    return ecv


def septal_ecv_pct(before: MapSlice, after: MapSlice, haematocrit: float) -> float:
    """Raises Rejection."""
    return _ecv_pct(before, after, before.regions[SEPTUM], after.regions[SEPTUM], haematocrit)


def segmental_ecv_pct(slices: Sequence[MapSlice], haematocrit: float) -> dict[int, float]:
    """Each with the blood of its own slice."""
    before, after = (
        {number: each for each in slices if each.kind is kind and each.leads_level for number in each.segments}
        for kind in (Kind.NATIVE_T1, Kind.POST_T1)
    )
    found = {}
    for number in sorted(before.keys() & after.keys()):
        native, post = before[number], after[number]
        with suppress(Rejection):
            found[number] = round(
                _ecv_pct(native, post, native.segments[number], post.segments[number], haematocrit), 1
            )
    return found
