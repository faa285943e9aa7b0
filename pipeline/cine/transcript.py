"""What a cine report says in keys of its own, for its transcript."""

from collections.abc import Iterable

from pipeline.cine import wording
from pipeline.cine.measurement.catalogue import CATALOGUE, INDEXED
from pipeline.cine.result import CineReport
from pipeline.report.transcript import Figure, Passage

_VOLUMES = ("ef_pct", "edv_ml", "esv_ml", "sv_ml", "co_l_min")
_LV_SIZES = ("lv_mass_g", "lv_edd_mm", "lv_esd_mm", "wall_max_mm")
# By the key and the title of their section.
TABLES = {
    ("lv", "Left ventricle"): (*(f"lv_{key}" for key in _VOLUMES), *_LV_SIZES),
    ("rv", "Right ventricle"): (*(f"rv_{key}" for key in _VOLUMES), "tapse_mm"),
    ("atria", "Atria"): ("la_volume_ml", "ra_area_cm2"),
    ("strain", "Strain"): wording.STRAIN_HEADLINE,
    ("long_axis", "Long axis"): wording.LONG_AXIS_HEADLINE,
}


def passages(result: CineReport) -> list[Passage]:
    notes = [*wording.remarks(result), *wording.conventions(result)]
    return [
        *(Passage(key=key, title=title, figures=_figures(result, keys)) for (key, title), keys in TABLES.items()),
        Passage(title="Notes", figures=_figures(result, ("heart_rate_bpm", "bsa_m2")), lines=notes),
    ]


def _figures(result: CineReport, keys: Iterable[str]) -> list[Figure]:
    with_indexed = (each for key in keys for each in (key, INDEXED.get(key, "")))
    return [_figure(result, key) for key in with_indexed if key in result.measurements]


def _figure(result: CineReport, key: str) -> Figure:
    figure = Figure.of(CATALOGUE[key], result)
    if check := result.range_check(key):
        figure.flag = check.verdict.value
        # Where only the limit for any adult is known, the range is no normal one.
        figure.normal = (check.low, check.high) if key in result.ranges else None
    if result.comparison and key in result.comparison.earlier:
        figure.earlier = CATALOGUE[key].number(result.comparison.earlier[key])
    return figure
