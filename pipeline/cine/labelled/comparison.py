"""Our contours beside the readers', over only what the readers drew."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pipeline.cine.labelled.case import LabelledCase
from pipeline.cine.labelled.faults import Fault, faults
from pipeline.cine.measurement.catalogue import CATALOGUE
from pipeline.cine.measurement.measure import Measurements, measure_volumes
from pipeline.evaluation.overlap import Overlap, overlap
from pipeline.imaging.arrays import Labels, Values
from pipeline.imaging.contours import Contours, Phase, Structure

ED, ES, BOTH = (Phase.ED,), (Phase.ES,), tuple(Phase)
# What must have been drawn for each measurement to exist.
NEEDS = {
    "lv_edv_ml": (Structure.LV, ED),
    "lv_esv_ml": (Structure.LV, ES),
    "lv_sv_ml": (Structure.LV, BOTH),
    "lv_ef_pct": (Structure.LV, BOTH),
    "rv_edv_ml": (Structure.RV, ED),
    "rv_esv_ml": (Structure.RV, ES),
    "rv_sv_ml": (Structure.RV, BOTH),
    "rv_ef_pct": (Structure.RV, BOTH),
    "lv_mass_g": (Structure.MYOCARDIUM, ED),
    "myocardium_ed_ml": (Structure.MYOCARDIUM, ED),
    "myocardium_es_ml": (Structure.MYOCARDIUM, ES),
}


@dataclass(frozen=True)
class Comparison:
    name: str
    expert: Measurements
    ours: Measurements
    # For each structure that was drawn, one for each phase in which it was.
    overlaps: dict[Structure, list[Overlap]]
    to_mend: list[Fault] = field(default_factory=list)

    def mean(self, metric: str, structures: Sequence[Structure] = tuple(Structure)) -> float:
        values = [getattr(each, metric) for part in structures for each in self.overlaps.get(part, [])]
        return float(np.mean(values)) if values else math.nan

    def error(self, key: str) -> float:
        return self.ours.get(key, math.nan) - self.expert.get(key, math.nan)


def compare(case: LabelledCase, labels: Labels) -> Comparison:
    """Empty labels, as of a refused case, score a Dice of zero and have no measurements."""
    ours, geometry = case.where_drawn(labels), case.cine.geometry
    truth, spacing = case.where_drawn(case.masks), (geometry.slice_spacing_mm, *geometry.pixel_mm)
    overlaps = {
        part: [overlap(ours[phase] == part, truth[phase] == part, spacing) for phase in Phase if case.has(part, phase)]
        for part in Structure
    }
    measured = _measured(case, ours) if ours.any() else {}
    drawn = {part: each for part, each in overlaps.items() if each}
    return Comparison(case.name, _measured(case, truth), measured, drawn, faults(case, labels))


def paired(comparisons: Sequence[Comparison], key: str) -> tuple[Values, Values]:
    """The experts' values and ours, for the cases that have both."""
    both = [each for each in comparisons if math.isfinite(each.error(key))]
    return np.array([each.expert[key] for each in both]), np.array([each.ours[key] for each in both])


def _measured(case: LabelledCase, labels: Labels) -> Measurements:
    values = measure_volumes(Contours(case.cine.geometry, labels))
    return {
        key: CATALOGUE[key].rounded(values[key])
        for key, (structure, phases) in NEEDS.items()
        if math.isfinite(values[key]) and all(case.has(structure, phase) for phase in phases)
    }
