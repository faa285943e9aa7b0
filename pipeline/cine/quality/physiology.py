"""Values that no heart has, which no reader may send, and those that hardly any has, which no signature clears."""

from collections.abc import Iterable, Iterator
from enum import Enum
from math import inf
from typing import NamedTuple

from pipeline.cine.measurement import catalogue
from pipeline.cine.measurement.measure import Measurements, measure_volumes
from pipeline.imaging.contours import Contours

# The cine paper's limits of physiology (its 2.8).
MIN_EDV_ML = {"lv": 10.0, "rv": 5.0}
# Less than this is the same phase taken twice. The weakest RV of ACDC's training hearts ejects 1.9%.
MIN_EF_PCT = 1.0


class Bounds(NamedTuple):
    plausible: tuple[float, float]
    possible: tuple[float, float] = (-inf, inf)


# These are ours. The largest EDV of ACDC's training hearts is 374 mL, the largest mass 272 g and the highest EF 86%.
BOUNDS = {
    **dict.fromkeys(("lv_edv_ml", "rv_edv_ml"), Bounds((0, 700), (0, 1500))),
    **dict.fromkeys(("lv_ef_pct", "rv_ef_pct"), Bounds((0, 95))),
    "lv_mass_g": Bounds((0, 700), (0, 1500)),
    "wall_max_mm": Bounds((0, 50)),
    **dict.fromkeys(catalogue.MAPSE_BY_VIEW.values(), Bounds((-1, 30), (-4, 45))),
    **dict.fromkeys(catalogue.GLS_BY_VIEW.values(), Bounds((-50, 2), (-75, 10))),
    "tapse_mm": Bounds((3, 38)),
    "la_volume_ml": Bounds((8, 600)),
    "ra_area_cm2": Bounds((3, 80)),
}


class Fault(Enum):
    """What is said of a result, and what a reader is told of a change that would bring it about."""

    NONE_AT_ED = (
        "The {} is too small to be real at end-diastole: most of it was missed.",
        "No {} is left at end-diastole.",
    )
    NONE_AT_ES = ("No {} cavity was found at end-systole.", "No {} is left at end-systole.")
    NO_STROKE = (
        "The {} is no smaller at end-systole than at end-diastole, which cannot be.",
        "The {} would be no smaller at end-systole than at end-diastole.",
    )

    def __init__(self, reason: str, refusal: str) -> None:
        self.reason, self.refusal = reason, refusal


def broken_physiology(measurements: Measurements) -> Iterator[str]:
    for side, fault in _faults(measurements).items():
        yield fault.reason.format(side.upper())
    if not measurements["myocardium_ed_ml"]:
        yield "No LV myocardium is drawn at end-diastole."


def implausible_values(measurements: Measurements) -> Iterator[str]:
    for key, bounds in BOUNDS.items():
        if key in measurements and not bounds.plausible[0] <= measurements[key] <= bounds.plausible[1]:
            yield f"The {_quoted(measurements, key)} is implausible."


def impossible_values(measurements: Measurements, keys: Iterable[str]) -> Iterator[str]:
    for key in keys:
        if key in measurements and not BOUNDS[key].possible[0] <= measurements[key] <= BOUNDS[key].possible[1]:
            yield f"The {_quoted(measurements, key)} cannot be right."


def _quoted(measurements: Measurements, key: str) -> str:
    definition = catalogue.CATALOGUE[key]
    return f"{definition.short} of {definition.whole(measurements[key])}"


def impossible_contours(masks: Contours) -> Iterator[str]:
    """Why a reader's changes cannot be sent. They may leave the RV out, which then gets no EF."""
    volumes = measure_volumes(masks)
    for side, fault in _faults(volumes).items():
        if side == "lv" or (volumes["rv_esv_ml"] and volumes["rv_sv_ml"] <= 0):
            yield (fault if side == "lv" else Fault.NO_STROKE).refusal.format(side.upper())
    if not volumes["myocardium_ed_ml"]:
        yield "No LV myocardium is left at end-diastole."
    yield from impossible_values(volumes, ("lv_edv_ml", "rv_edv_ml", "lv_mass_g"))


def without_impossible(measurements: Measurements) -> Measurements:
    """The volumes stay, since they show what is wrong. What was worked out from them goes."""
    dropped = {key for side in _faults(measurements) for key in catalogue.FROM_STROKE[side]}
    if not measurements["myocardium_ed_ml"]:
        dropped.add("lv_mass_g")
    dropped |= {catalogue.INDEXED[key] for key in dropped if key in catalogue.INDEXED}
    return {key: value for key, value in measurements.items() if key not in dropped}


def _faults(measurements: Measurements) -> dict[str, Fault]:
    faults = {}
    for side, least in MIN_EDV_ML.items():
        edv, esv = measurements[f"{side}_edv_ml"], measurements[f"{side}_esv_ml"]
        if edv < least:
            faults[side] = Fault.NONE_AT_ED
        elif round(esv, 1) == 0:
            faults[side] = Fault.NONE_AT_ES
        elif 100 * (edv - esv) / edv < MIN_EF_PCT:
            faults[side] = Fault.NO_STROKE
    return faults
