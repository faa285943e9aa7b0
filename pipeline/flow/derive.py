"""The numbers that need two vessels, or a vessel and the cine. Each is made here, and nowhere else."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pipeline.flow.catalogue import CATALOGUE, QP_QS, VALVES
from pipeline.flow.limits import GRADES, Limits
from pipeline.flow.report import VesselFlow
from pipeline.flow.vessels import WORDS, Name
from pipeline.flow.wording import graded, whole

# A flow may exceed a small stroke volume by this much, whatever share of it that is.
LEAST_EXCESS_ML = 8.0
# Beyond this either way, blood may leave a ventricle through a shunt, which a difference cannot tell from a leak.
BALANCED = 1.25


@dataclass(frozen=True)
class Said:
    """One finding."""

    text: str
    values: dict[str, float] = field(default_factory=dict)
    reason: str = ""
    impression: str = ""


@dataclass(frozen=True)
class Cine:
    measurements: Mapping[str, float]
    is_complete: bool
    # A child's numbers get no adjectives, and nor do those that cannot be trusted.
    may_be_graded: bool
    # By ventricle, the number of its first slice at ED.
    bases: Mapping[str, int] = field(default_factory=dict)


def shunt(aorta: VesselFlow, trunk: VesselFlow, limits: Limits) -> Said:
    rates, too_far = _rates("aortic flow", aorta.heart_rate_bpm, "pulmonary flow", trunk.heart_rate_bpm, limits)
    if too_far:
        text = f"Qp:Qs is not given, because the heart rates differ too much: {rates}."
        return Said(text, reason=text)
    if min(aorta.net_ml, trunk.net_ml) <= 0:
        text = "Qp:Qs is not given, because a net volume is not forward."
        return Said(text, reason=text)
    ratio = CATALOGUE[QP_QS].rounded(trunk.net_ml / aorta.net_ml)
    return Said(_with_caveats(f"Qp:Qs is {CATALOGUE[QP_QS].text(ratio)}.", rates, aorta, trunk), {QP_QS: ratio})


def leak(valve: str, artery: VesselFlow, cine: Cine, qp_qs: float | None, limits: Limits) -> Said:
    """Through the valve that feeds a ventricle: its stroke volume, less what went forward through its artery."""
    side, name = VALVES[valve]
    stroke_ml, ventricle, withheld = (
        cine.measurements[f"{side}_sv_ml"],
        side.upper(),
        f"{valve.capitalize()} regurgitation is not given",
    )
    flow = "aortic flow" if name is Name.AORTA else "pulmonary flow"
    rates, too_far = _rates("cine", cine.measurements.get("heart_rate_bpm"), flow, artery.heart_rate_bpm, limits)
    volume, fraction = (CATALOGUE[f"{valve}_regurgitant_{end}"] for end in ("ml", "pct"))
    both = f"{ventricle} stroke volume of {volume.whole(stroke_ml)}", whole(artery, "forward_ml")
    if too_far:
        text = f"{withheld}, because the heart rates differ too much: {rates}."
        return Said(text, reason=text)
    if artery.forward_ml - stroke_ml > max(limits.excess_pct / 100 * stroke_ml, LEAST_EXCESS_ML) or stroke_ml <= 0:
        fault = f"{both[1]} go forward through the {WORDS[name]}, which is well above the {both[0]}"
        base = f" (slice {cine.bases[side]} at ED)" if side in cine.bases else ""
        look = f"That is impossible, so look at the base of the {ventricle}{base}, and at the vessel's outline."
        return Said(f"{withheld}, because {fault}.", reason=f"{fault}. {look}")
    if not cine.is_complete:
        return Said(f"{withheld}, because the cine does not cover the whole ventricle.")
    leak_ml = max(stroke_ml - artery.forward_ml, 0)
    values = {volume.key: volume.rounded(leak_ml), fraction.key: fraction.rounded(100 * leak_ml / stroke_ml)}
    amount = f"{volume.whole(values[volume.key])} ({fraction.whole(values[fraction.key])})"
    text = f"{valve.capitalize()} regurgitation is {amount}, from the {both[0]} and {both[1]} of forward {flow}."
    text = _with_caveats(text, rates, artery)
    if qp_qs and not 1 / BALANCED <= qp_qs <= BALANCED:
        return Said(f"{text} It would include any blood that leaves the ventricle through a shunt.", values)
    grading = limits.gradings.get(valve) if cine.may_be_graded and not artery.doubts else None
    grade, impression = graded(valve, values[fraction.key], grading)
    # Contours that nobody has checked can be off by as much as a moderate leak.
    is_clear = grading and grading.grade(values[fraction.key]) in GRADES[2:]
    return Said(f"{text} {grade}".strip(), values, impression=impression if is_clear else "")


def _rates(one: str, one_bpm: float | None, other: str, other_bpm: float, limits: Limits) -> tuple[str, bool]:
    """The two heart rates in words, if they are worth a mention, and whether they differ too much."""
    if one_bpm is None:
        return "", False
    apart_pct = 100 * abs(one_bpm - other_bpm) / min(one_bpm, other_bpm)
    words = f"{one_bpm:.0f} bpm in the {one} and {other_bpm:.0f} in the {other}"
    return words if apart_pct > limits.heart_rate_pct / 2 else "", apart_pct > limits.heart_rate_pct


def _with_caveats(text: str, rates: str, *sources: VesselFlow) -> str:
    doubted = "It rests on a flow that is less certain." if any(each.doubts for each in sources) else ""
    return " ".join(filter(None, [text, rates and f"The heart rates differ: {rates}.", doubted]))
