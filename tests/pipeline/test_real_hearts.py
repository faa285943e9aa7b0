"""The checks and the protocol on ACDC's hearts."""

import numpy as np
import pytest

from pipeline.cine.analysis import quantify, segment
from pipeline.cine.evaluation.cases import expert_measurements
from pipeline.cine.labelled.folders import read_labelled_case, read_labelled_cases
from pipeline.cine.labelled.split import SEED, split_cases
from pipeline.cine.measurement.catalogue import SEGMENT_THICKENING
from pipeline.cine.measurement.measure import measure_volumes
from pipeline.cine.quality.checks import check_quality
from pipeline.cine.reasoning.protocol import read_protocol
from pipeline.cine.segmented import Segmented
from pipeline.imaging.contours import Contours, Phase
from tests.support import needs
from tests.support.hearts import BODY, only_slices

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def training():
    return read_labelled_cases(needs.data("acdc", "training"))


@pytest.fixture(scope="module")
def measured(training):
    return {case.name: expert_measurements(case) for case in training}


def without_base(case, lost):
    masks = Contours(case.cine.geometry, case.masks)
    return only_slices(case.cine, masks, range(masks.lv_slices(Phase.ED)[0] + lost, case.masks.shape[1]))


@pytest.mark.xfail(strict=True, reason="The networks miss a whole basal slice of RV at ES, which no check sees")
def test_an_rv_drawn_as_a_speck_does_not_pass_with_a_wrong_ef(models):
    case = read_labelled_case(needs.data("acdc", "testing", "patient102"))
    findings = quantify(case.cine, segment(case.cine, models), case.body, models)
    error = findings.measurements["rv_ef_pct"] - expert_measurements(case)["rv_ef_pct"]
    assert abs(error) < 8 or any("RV contour ends inside bright blood" in text for text in findings.quality.reasons)


def test_a_normal_heart_without_its_first_slice_is_incomplete_and_stays_so(models):
    cine, _ = without_base(read_labelled_case(needs.data("acdc", "testing", "patient128")), 1)
    found = segment(cine, models)
    for segmented in (found, found.leaving_out([0])):
        findings = quantify(cine, segmented, BODY, models)
        assert (findings.quality.complete, findings.diagnosis) == (False, None)


def test_nine_stacks_in_ten_that_lack_two_basal_slices_are_incomplete_and_few_whole_ones(training, models):
    def incomplete(case, lost):
        cine, masks = without_base(case, lost)
        return not check_quality(cine, Segmented(masks), measure_volumes(masks), models.manifest.quality).complete

    assert np.mean([incomplete(case, 2) for case in training]) >= 0.9
    assert np.mean([incomplete(case, 0) for case in training[::2]]) <= 0.15


def test_no_segment_of_a_normal_heart_fails_to_thicken(training, measured):
    normal = [measured[case.name] for case in training if case.group == "NOR"]
    assert len(normal) == 20
    assert min(values.get(key, 100) for values in normal for key in SEGMENT_THICKENING) > 10


def test_the_protocol_labels_its_development_set_and_74_of_the_other_80(training, measured):
    distinct = [case for case in training if case.name != "patient055"]
    development = {case.name for case in split_cases(distinct, 0.2, 0, SEED).validation}
    protocol = read_protocol()
    wrong = {case.name for case in training if protocol.decide(measured[case.name]).label != case.group}
    assert len(development) == 20
    assert not wrong & development
    assert len(wrong) <= 6
    assert development == {
        f"patient{n:03d}" for n in [5, 6, 15, 20, 24, 29, 32, 35, 46, 54, 56, 60, 61, 71, 73, 77, 90, 92, 93, 94]
    }
