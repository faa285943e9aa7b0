"""What the report holds of the flow, and what goes with each thing that a reader leaves out."""

from collections.abc import Collection
from enum import StrEnum
from typing import Any, Self

from pydantic import BaseModel

from pipeline.cine.result import CineReport
from pipeline.flow.catalogue import CATALOGUE, QP_QS, VALVES
from pipeline.flow.vessels import LABELS, Name
from pipeline.report.model import Status

FLOW = "flow"
SHUNT, NOT_MEASURED, METHOD = "flow_shunt", "flow_not_measured", "flow_method"


def finding_key(*words: str) -> str:
    return "_".join([FLOW, *words])


class Doubt(StrEnum):
    BACKGROUND = "background"
    NO_BACKGROUND = "no_background"
    ALIASING = "aliasing"
    OBLIQUE = "oblique"
    BEAT = "beat"
    DIRECTION = "direction"


class Volumes(BaseModel):
    forward_ml: float
    backward_ml: float
    net_ml: float


class VesselFlow(Volumes):
    vessel: Name | None
    series: int | None
    # In the patient, at its greatest flow.
    centre_mm: tuple[float, float, float]
    regurgitant_pct: float
    peak_cm_s: float
    output_l_min: float
    heart_rate_bpm: float
    # Whether its own numbers are those with the background correction.
    corrected: bool
    with_correction: Volumes | None
    without_correction: Volumes
    unwrapped_frames: list[int]
    doubts: list[Doubt]
    times_ms: list[float]
    curve_ml_s: list[float]
    # The `key` of its plane, and its label there.
    plane: str
    label: str

    @property
    def is_spoilt(self) -> bool:
        """These doubts leave a volume wrong, and the others only less sure."""
        return Doubt.ALIASING in self.doubts or Doubt.BEAT in self.doubts

    @property
    def place_key(self) -> str:
        return finding_key(self.plane, self.label)

    @property
    def key(self) -> str:
        """Of its finding."""
        return finding_key(self.vessel) if self.vessel else self.place_key


class PlaneSummary(BaseModel):
    # The start of its digest, which the keys of a reader's choices hold.
    key: str
    digest: str
    series: int | None
    venc_cm_s: float | None


class WithFlow(CineReport):
    flow: list[VesselFlow] = []
    # Other measurements of the vessels in `flow`. Nothing is derived from them.
    flow_repeats: list[VesselFlow] = []
    flow_planes: list[PlaneSummary] = []
    # By finding: its reasons for review, and what it adds to the start of an impression.
    flow_reasons: dict[str, list[str]] = {}
    flow_impressions: dict[str, str] = {}

    def lasting_keys(self) -> Collection[str]:
        places = (finding_key(plane.key, label) for plane in self.flow_planes for label in LABELS)
        left_out = (key for key in self.left_out or () if key.startswith(finding_key("")))
        named = map(finding_key, (*Name, *VALVES, "repeats"))
        return {*super().lasting_keys(), *places, *left_out, *named, SHUNT, NOT_MEASURED, METHOD}

    @property
    def impression_start(self) -> str:
        return " ".join([super().impression_start, *self.flow_impressions.values()]).strip()

    @property
    def spoilt_by_flow(self) -> set[str]:
        """The measurements that rest on a spoilt flow."""
        gone = self._gone_with([each.key for each in self.flow if each.is_spoilt])
        return {key for key in CATALOGUE if _finding_of(key) in gone}

    def premises(self) -> dict[str, object]:
        return super().premises() | {"The flow images have changed.": [each.digest for each in self.flow_planes]}

    def _without(self, keys: Collection[str]) -> Self:
        rest = super()._without(keys)
        section = next((each for each in rest.sections if each.key == FLOW), None)
        if section is None:
            return rest
        gone = rest._gone_with(keys) | ({each.key for each in section.findings} if FLOW in keys else set())
        dropped = {key for key in CATALOGUE if _finding_of(key) in gone}
        answered = {reason for key in gone for reason in rest.flow_reasons.get(key, ())}
        flow = [each for each in rest.flow if each.key not in gone]
        numbers = [each for each in section.numbers if each.key not in dropped]
        update: dict[str, Any] = {
            "flow": flow,
            "flow_repeats": [] if finding_key("repeats") in gone else rest.flow_repeats,
            "flow_planes": [] if FLOW in keys else rest.flow_planes,
            "flow_reasons": {key: each for key, each in rest.flow_reasons.items() if key not in gone},
            "flow_impressions": {key: each for key, each in rest.flow_impressions.items() if key not in gone},
            "measurements": {key: value for key, value in rest.measurements.items() if key not in dropped},
            "reasons": [each for each in rest.reasons if each not in answered],
            "cleared_reasons": [each for each in rest.cleared_reasons if each not in answered],
        }
        if rest.status is Status.REVIEW and not update["reasons"]:
            update["status"] = Status.OK
        section = section.without(gone - {FLOW}).model_copy(update={"numbers": numbers})
        return rest._cautioned(rest.model_copy(update=update).with_section(section))

    def _gone_with(self, keys: Collection[str]) -> set[str]:
        """These findings, and those that are derived from them or from a stroke volume that has gone."""
        gone = {*keys, *(each.key for each in self.flow if each.place_key in keys)}
        if gone & {finding_key(Name.AORTA), finding_key(Name.PULMONARY)}:
            gone.add(SHUNT)
        for valve, (side, artery) in VALVES.items():
            if finding_key(artery) in gone or f"{side}_sv_ml" not in self.measurements:
                gone.add(finding_key(valve))
        if any(each.key in gone for each in self.flow):
            # The list of repeats quotes that vessel's other measurements.
            gone.add(finding_key("repeats"))
        return gone | ({METHOD} if all(each.key in gone for each in self.flow) else set())


def _finding_of(measurement: str) -> str:
    return SHUNT if measurement == QP_QS else finding_key(next(filter(measurement.startswith, (*Name, *VALVES))))
