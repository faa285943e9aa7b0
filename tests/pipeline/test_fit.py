"""Contours from another tool are compared with the images."""

import numpy as np
import pytest

from pipeline.cine.labelled.folders import read_labelled_case
from pipeline.cine.quality.fit import misfit
from pipeline.errors import Rejection
from pipeline.imaging.label_order import OUR_ORDER
from tests.support import needs
from tests.support.edited_masks import HONEST, SPOILT, rv_alone


@pytest.fixture(scope="module", params=["patient001", "patient029", "patient090"])
def case(request):
    return read_labelled_case(needs.data("acdc", "training") / request.param)


def refusal(case, labels, phase, pixels=None):
    try:
        OUR_ORDER.applied(labels, "the mask")
    except Rejection as fault:
        return str(fault)
    pixels = case.cine.pixels if pixels is None else pixels
    return misfit(labels, pixels, case.cine.geometry, [phase], [(1 - phase, "the other phase")])


@pytest.mark.parametrize("edit", HONEST)
def test_what_a_reader_means_is_never_refused(edit, case):
    assert [refusal(case, HONEST[edit](labels), phase) for phase, labels in enumerate(case.masks)] == [None, None]


@pytest.mark.parametrize("form", SPOILT)
def test_what_a_tool_has_spoilt_is_refused_with_the_cause(form, case):
    spoil, cause = SPOILT[form]
    assert cause in refusal(case, spoil(case.masks[0]), 0)


def test_the_scale_of_brightness_does_not_matter(case):
    pixels = case.cine.pixels / 500 - 3
    assert refusal(case, case.masks[0], 0, pixels) is None
    assert "top to bottom" in refusal(case, case.masks[0][:, ::-1], 0, pixels)


def test_contours_of_other_images_and_a_stray_ventricle_are_refused(case):
    noise = np.random.default_rng(0).random(case.cine.pixels.shape, np.float32)
    assert "drawn on other images" in refusal(case, case.masks[0], 0, noise)
    stray = np.zeros_like(case.masks[0])
    stray[2:5, 5:25, 5:25] = 1
    assert "RV's contours do not lie" in refusal(case, rv_alone(lambda _: stray)(case.masks[0]), 0)


def test_exchanged_phases_are_named():
    case = read_labelled_case(needs.data("acdc", "training") / "patient029")
    assert "on the other phase" in refusal(case, case.masks[0], 1)
