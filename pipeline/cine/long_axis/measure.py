"""Longitudinal strain, MAPSE, the LV's length and its biplane volumes. docs/long-axis.md defines them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pipeline.cine.atria.shapes import annulus_centre
from pipeline.cine.long_axis.borders import apex, chord, length_mm, strain_pct, unit
from pipeline.cine.long_axis.checks import Checked
from pipeline.cine.long_axis.summary import ViewKind
from pipeline.cine.long_axis.view import View, moving_annulus
from pipeline.imaging.arrays import Values

DISCS = 20


def measure_views(views: Sequence[Checked]) -> dict[str, float]:
    """What cannot be measured is absent, and nothing is rounded."""
    values: dict[str, float] = {}
    averaged, whole = defaultdict(list), {}
    for each in views:
        if each.borders is None:
            continue
        (ed, es), kind = each.borders, each.view.kind
        values[f"mapse_{kind}_mm"] = excursion = excursion_mm(each.view, ed, es)
        averaged["mapse_mm"].append(excursion)
        if each.shows_apex:
            whole[kind] = each.borders
            values[f"lv_gls_{kind}_pct"] = strain_pct(ed, es)
            averaged["lv_gls_pct"].append(strain_pct(ed, es))
            averaged["lv_length_ed_mm"].append(length_mm(ed))
            averaged["lv_length_es_mm"].append(length_mm(es))
    if ViewKind.TWO_CHAMBER in whole and ViewKind.FOUR_CHAMBER in whole:
        edv, esv = map(biplane_volume_ml, whole[ViewKind.TWO_CHAMBER], whole[ViewKind.FOUR_CHAMBER])
        values |= {"lv_biplane_edv_ml": edv, "lv_biplane_esv_ml": esv, "lv_biplane_ef_pct": 100 * (1 - esv / edv)}
    return values | {key: float(np.mean(of_views)) for key, of_views in averaged.items()}


def excursion_mm(view: View, ed: Values, es: Values) -> float:
    start, end = (moving_annulus(border, view.kind, view.plane, view.back) for border in (ed, es))
    return float((end - start) @ unit(apex(ed) - annulus_centre(ed)))


def biplane_volume_ml(one: Values, other: Values) -> float:
    """Simpson's method of discs, with the longer of the two lengths."""
    height_mm = max(length_mm(one), length_mm(other)) / DISCS
    return float(np.pi / 4 * (_diameters_mm(one) @ _diameters_mm(other)) * height_mm / 1000)


def _diameters_mm(border: Values) -> Values:
    base, tip = annulus_centre(border), apex(border)
    across = unit(tip - base)[::-1] * (1, -1)
    chords = (chord(border, base + (tip - base) * (disc + 0.5) / DISCS, across) for disc in range(DISCS))
    return np.array([ends[1] - ends[0] if ends else 0.0 for ends in chords])
