"""Adds the flow to a report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from pipeline.flow import wording
from pipeline.flow.catalogue import CATALOGUE, OF_A_VESSEL, QP_QS, VALVES
from pipeline.flow.derive import Cine, Said, leak, shunt
from pipeline.flow.limits import Limits
from pipeline.flow.report import (
    FLOW,
    METHOD,
    NOT_MEASURED,
    SHUNT,
    Doubt,
    PlaneSummary,
    VesselFlow,
    WithFlow,
    finding_key,
)
from pipeline.flow.vessels import Name
from pipeline.report.model import TITLES, Finding, Quoted, Section

AnyReport = TypeVar("AnyReport", bound=WithFlow)
# The sentences and the flow's page give the rest.
QUOTED = {
    *(f"{name}_{field}" for name in wording.OWN_VALVES for field in ("net_ml", "regurgitant_pct", "peak_cm_s")),
    *(f"{valve}_regurgitant_pct" for valve in VALVES),
    QP_QS,
}


@dataclass(frozen=True)
class Unmeasured:
    sentence: str
    # What a reader can do about it, if it asks for review.
    advice: str | None = None

    @property
    def reason(self) -> str:
        return "" if self.advice is None else f"{self.sentence} {self.advice}".strip()


@dataclass(frozen=True)
class Flows:
    planes: Sequence[PlaneSummary] = ()
    vessels: Sequence[VesselFlow] = ()
    repeats: Sequence[VesselFlow] = ()
    unmeasured: Sequence[Unmeasured] = ()


def with_flow(report: AnyReport, flows: Flows, cine: Cine, limits: Limits) -> AnyReport:
    vessels = sorted(flows.vessels, key=lambda each: [*Name, None].index(each.vessel))
    said = {key: each for key, each in _findings(vessels, flows, cine, limits) if each.text}
    values = {key: value for each in said.values() for key, value in each.values.items()}
    reasons = {key: [each.reason] for key, each in said.items() if each.reason}
    if asking := [each.reason for each in flows.unmeasured if each.reason]:
        reasons[NOT_MEASURED] = asking
    quoted = (CATALOGUE[key] for key in values if key in QUOTED)
    section = Section(
        key=FLOW,
        part=FLOW,
        title=TITLES[FLOW],
        numbers=[Quoted(key=each.key, name=each.short, text=each.text(values[each.key])) for each in quoted],
        findings=[Finding(key=key, text=each.text) for key, each in said.items()],
    )
    update = {
        "flow": vessels,
        "flow_repeats": list(flows.repeats),
        "flow_planes": list(flows.planes),
        "flow_reasons": reasons,
        "flow_impressions": {key: each.impression for key, each in said.items() if each.impression},
        "measurements": report.measurements | values,
    }
    return (
        report.model_copy(update=update)
        .with_section(section)
        .with_reasons(*(each for some in reasons.values() for each in some))
    )


def _findings(vessels: Sequence[VesselFlow], flows: Flows, cine: Cine, limits: Limits) -> Iterator[tuple[str, Said]]:
    named = {each.vessel: each for each in vessels if each.vessel}
    with_a_name = {each.plane for each in (*vessels, *flows.repeats) if each.vessel}
    yield from ((each.key, _of_vessel(each, each.plane in with_a_name, limits)) for each in vessels if each.vessel)
    yield from _derived(named, cine, limits)
    yield from ((each.key, _of_vessel(each, each.plane in with_a_name, limits)) for each in vessels if not each.vessel)
    yield finding_key("repeats"), Said(wording.repeats_sentence(flows.repeats))
    yield NOT_MEASURED, Said(" ".join(each.sentence for each in flows.unmeasured))
    yield METHOD, Said(wording.method_sentence(vessels) if vessels else "")


def _of_vessel(vessel: VesselFlow, plane_has_a_name: bool, limits: Limits) -> Said:
    name = vessel.vessel
    valve = wording.OWN_VALVES.get(name, "") if name and not vessel.doubts else ""
    grade, impression = wording.graded(valve, vessel.regurgitant_pct, limits.gradings.get(valve))
    # A plane is set across one vessel. That it is less good for the others needs no review.
    asking = [each for each in vessel.doubts if (name, each) != (Name.DESCENDING, Doubt.OBLIQUE)]
    reason = ""
    if asking and (name or not plane_has_a_name):
        reason = f"Look at the flow in the {wording.vessel_words(vessel)}: {wording.doubt_words(vessel, asking)}."
    values = {f"{name}_{field}": getattr(vessel, field) for field in OF_A_VESSEL if name}
    return Said(" ".join(filter(None, wording.vessel_sentences(vessel, grade))), values, reason, impression)


def _derived(named: Mapping[Name, VesselFlow], cine: Cine, limits: Limits) -> Iterator[tuple[str, Said]]:
    ratio = None
    if Name.AORTA in named and Name.PULMONARY in named:
        yield SHUNT, (said := shunt(named[Name.AORTA], named[Name.PULMONARY], limits))
        ratio = said.values.get(QP_QS)
    for valve, (side, artery) in VALVES.items():
        if artery in named and f"{side}_sv_ml" in cine.measurements:
            yield finding_key(valve), leak(valve, named[artery], cine, ratio, limits)
