"""Runs a bundle over labelled cases, keeping what each network and each way of combining them gave."""

from dataclasses import dataclass, field, replace

import numpy as np

from pipeline.cine.analysis import Findings, quantify, segment
from pipeline.cine.labelled.case import LabelledCase
from pipeline.cine.labelled.comparison import Comparison, compare
from pipeline.cine.manifest import Fusion
from pipeline.cine.measurement.measure import Measurements, measure
from pipeline.cine.models import Models
from pipeline.cine.segmentation.ensemble import fuse
from pipeline.cine.segmentation.segmenter import Opinions, Segmenter, on_input_grid
from pipeline.cine.segmented import AS_FOUND, ChosenPhases
from pipeline.errors import Rejection
from pipeline.imaging.contours import Contours, Phase, Structure
from pipeline.imaging.series import ImageSeries

EXPERT, SERVED = "expert", "served"


@dataclass
class Scored:
    name: str
    group: str | None
    # What the node would have reported. None if it would have refused the case.
    findings: Findings | None
    # By source of masks. A source that found no LV has no measurements.
    measurements: dict[str, Measurements] = field(default_factory=dict)
    comparisons: dict[str, Comparison] = field(default_factory=dict)

    def mean(self, source: str, metric: str, structures: tuple[Structure, ...] = tuple(Structure)) -> float:
        return self.comparisons[source].mean(metric, structures)


class _Remembering(Segmenter):
    """Keeps the members' answers, so that comparing them does not run the networks again."""

    opinions: Opinions

    def __init__(self, served: Segmenter) -> None:
        super().__init__(served.spec, served._networks)

    def run_members(self, cine: ImageSeries, chosen: ChosenPhases = AS_FOUND) -> Opinions:
        self.opinions = super().run_members(cine, chosen)
        return self.opinions


def evenly(cases: list[LabelledCase], count: int | None) -> list[LabelledCase]:
    """At most this many. Cases are often in order of class, so they are taken at even steps."""
    return [cases[int(place)] for place in np.linspace(0, len(cases) - 1, min(count or len(cases), len(cases)))]


def served(case: LabelledCase, models: Models) -> Findings | None:
    try:
        return quantify(case.cine, segment(case.cine, models), case.body, models)
    except Rejection:
        return None


def expert_measurements(case: LabelledCase) -> Measurements:
    return measure(case.cine, Contours(case.cine.geometry, case.masks), case.body)


def run_case(case: LabelledCase, models: Models, every_source: bool, with_overlaps: bool) -> Scored:
    """A refused case scores as an empty mask, so that refusing cannot improve a figure."""
    models = replace(models, segmenter=(segmenter := _Remembering(models.segmenter)))
    outcome = Scored(case.name, case.group, served(case, models))
    if case.fully_drawn:
        outcome.measurements[EXPERT] = expert_measurements(case)
    empty = Contours(case.cine.geometry, np.zeros_like(case.masks))
    sources = {SERVED: outcome.findings.segmented.contours if outcome.findings else empty}
    spec = models.segmenter.spec
    if every_source and outcome.findings:
        opinions = segmenter.opinions
        fused = {rule.value: fuse(opinions.members, spec.members, rule) for rule in Fusion if with_overlaps}
        sources |= {
            name: on_input_grid(case.cine, opinions, scores).contours
            for name, scores in {**opinions.members, **fused}.items()
        }
    elif every_source:
        sources |= dict.fromkeys((*spec.members, *(rule.value for rule in Fusion)), empty)
    for source, masks in sources.items():
        if masks.lv_slices(Phase.ED) and source not in set(Fusion):
            outcome.measurements[source] = measure(case.cine, masks, case.body)
        if with_overlaps:
            outcome.comparisons[source] = compare(case, masks.labels)
    return outcome
