"""Guards the headline accuracy. These are training hearts: the limits catch a fault, and measure nothing."""

from dataclasses import replace

import numpy as np
import pytest

from pipeline.cine.analysis import segment
from pipeline.cine.labelled.comparison import compare
from pipeline.cine.labelled.folders import read_labelled_case
from pipeline.imaging.contours import Structure
from tests.support import needs

pytestmark = pytest.mark.slow


def compared(data_set, names, models):
    cases = [read_labelled_case(needs.data(data_set, "training", name)) for name in names]
    return [compare(case, segment(case.cine, models).contours.labels) for case in cases]


def test_the_shipped_networks_draw_both_ventricles_of_a_heart_of_each_acdc_class(models):
    hearts = compared("acdc", ["patient001", "patient021", "patient041", "patient061", "patient081"], models)
    for structure, least in ((Structure.LV, 0.94), (Structure.MYOCARDIUM, 0.89), (Structure.RV, 0.91)):
        assert np.mean([heart.mean("dice", [structure]) for heart in hearts]) > least
    # Two of the five have a doubtful basal RV slice, which costs each over nine points of RVEF.
    for key, most in (("lv_ef_pct", 3), ("rv_ef_pct", 8), ("lv_edv_ml", 7), ("rv_edv_ml", 8), ("lv_mass_g", 8)):
        assert np.mean([abs(heart.error(key)) for heart in hearts]) < most


def test_the_cavity_of_a_small_thick_heart_is_drawn_around_its_packed_trabeculae(models):
    """Below its first slice, networks that know ACDC alone read this heart's LVEF 16 points high.

    Sunnybrook's readers draw that slice at ES too, and the networks are kept from learning that.
    """
    case = read_labelled_case(needs.data("sunnybrook", "training", "SC-HYP-07"))
    drawn = case.drawn.copy()
    drawn[:, 0] = False
    heart = compare(replace(case, drawn=drawn), segment(case.cine, models).contours.labels)
    assert abs(heart.error("lv_ef_pct")) < 10
