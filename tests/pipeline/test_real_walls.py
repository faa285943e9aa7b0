"""What the wall measurements, and the rules that read them, say of real studies."""

import pytest

from pipeline.cine.measurement.catalogue import SEGMENT_THICKENING
from pipeline.cine.patterns import Pattern, misfit
from tests.support import studies

pytestmark = pytest.mark.slow


def test_the_outflow_tract_does_not_give_a_normal_heart_an_infarct(examined):
    values = examined(studies.real("siemens-bivme"))[0].report.measurements
    assert min(values[key] for key in SEGMENT_THICKENING[:12]) > 20


def test_an_infarcted_lv_of_normal_size_is_not_called_dilated(examined):
    result = examined(studies.real("ge-SCD0000101"))[0].report
    assert result.protocol.label is Pattern.MINF
    assert misfit(Pattern.MINF, result.measurements) is None
    assert "dilated" not in result.narrative
