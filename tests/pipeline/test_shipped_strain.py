"""Strain from the shipped networks' contours."""

import pytest

from pipeline.cine.phantom import WHOLE_EXAM
from pipeline.cine.phantom.truth import true_motion
from pipeline.report.model import Status
from tests.support import studies


def test_the_demos_exam_passes_its_checks_with_global_strains_near_the_truth(examined):
    result, truth = examined(studies.exam(WHOLE_EXAM))[0].report, true_motion(WHOLE_EXAM)
    assert result.status is Status.OK
    assert {key: result.measurements[key] for key in truth} == pytest.approx(truth, abs=1.5)


def test_failing_hearts_read_clearly_worse_than_one_with_a_normal_ef(examined):
    *failing, normal = (examined(studies.real(name))[0].report.measurements for name in studies.REAL)
    # The contours that come with that study shorten by 21%.
    assert normal["lv_gcs_pct"] == pytest.approx(-21, abs=3)
    for key in ("lv_gcs_pct", "lv_grs_pct"):
        assert all(0 < heart[key] / normal[key] < 0.5 for heart in failing)
