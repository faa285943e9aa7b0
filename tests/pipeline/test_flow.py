"""Finding, naming and correcting on arrays, and the numbers that are derived."""

import math
from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from config.flow import FlowSettings
from node.exams.flow.findings import limits_of
from pipeline.flow.derive import Cine, leak, shunt
from pipeline.flow.measure import trace, vessel_flow
from pipeline.flow.phantom import AORTA, ATRIUM, DESCENDING, SLANTED_AORTA, TRUNK
from pipeline.flow.survey import survey
from pipeline.imaging.series import ImageSeries
from tests.support.flow import AORTIC, PULMONARY, REAL_CAVA, real_plane

LIMITS = limits_of(FlowSettings())


def flow_of(plane, traced, name=None):
    return vessel_flow(plane, traced, plane.venc_cm_s, True, LIMITS, vessel=name, series=1, plane="", label="vessel_1")


def flows_in(plane):
    found = survey(plane)
    return [flow_of(plane, trace(plane, found.background, each.outlines), each.name) for each in found.arteries]


def with_pixels(plane, brightness, shares):
    images = (ImageSeries(each[:, None].astype(np.float32), plane.phase.geometry) for each in (brightness, shares))
    return replace(plane, magnitude=next(images), phase=next(images))


def facing(*normal):
    """An orientation with the patient's left to the right."""
    normal = np.array(normal) / np.linalg.norm(normal)
    down = np.cross(normal, (1, 0, 0) if abs(normal[0]) < 0.9 else (0, 1, 0))
    down /= np.linalg.norm(down)
    return (*np.cross(down, normal), *down)


@pytest.fixture(scope="module")
def real():
    return real_plane()


@pytest.fixture(scope="module")
def aorta():
    return flows_in(AORTIC.plane())[0]


def test_what_goes_up_a_real_aorta_comes_down_again(real):
    up, down = flows_in(real)
    cava = flow_of(real, trace(real, survey(real).background, None, (0, REAL_CAVA)))
    assert (up.vessel, down.vessel) == ("aorta", "descending_aorta")
    assert up.net_ml == pytest.approx(down.net_ml + cava.net_ml, rel=0.15)
    assert up.without_correction.net_ml < down.without_correction.net_ml
    assert up.doubts == ["background"]


def test_a_real_plane_gives_the_same_when_it_is_folded_and_aliased(real):
    signal = real.brightness * np.exp(1j * np.pi * real.shares * 150 / 40)
    signal[:, :30] += signal[:, 96:]
    worse = replace(with_pixels(real, np.abs(signal[:, :96]), np.angle(signal[:, :96]) / np.pi), venc_cm_s=40)
    for found, whole in zip(flows_in(worse), flows_in(real), strict=True):
        assert (found.vessel, found.net_ml) == (whole.vessel, pytest.approx(whole.net_ml, rel=0.03))
        assert found.unwrapped_frames


@pytest.mark.parametrize("venc", [25, 18, 12])
def test_a_real_plane_that_wraps_again_and_again_is_right_or_in_doubt(venc, real):
    wrapped = replace(with_pixels(real, real.brightness, (real.shares * 150 / venc + 1) % 2 - 1), venc_cm_s=venc)
    truth, found = flows_in(real), flows_in(wrapped)
    assert found
    for each in found:
        nearest = min(truth, key=lambda vessel: math.dist(vessel.centre_mm, each.centre_mm))
        assert each.vessel in (None, nearest.vessel)
        assert "aliasing" in each.doubts or each.without_correction.net_ml == pytest.approx(
            nearest.without_correction.net_ml, rel=0.05
        )


ROUND_AORTA = replace(SLANTED_AORTA, elongation=1.0, radius_mm=17)
OVAL_TRUNK = replace(TRUNK, elongation=1.25, radius_mm=13, angle_degrees=60)
PULSING_ATRIUM = replace(ATRIUM, backward_ml=5, forward_ml=50, place_mm=(22, 15), forward_during=(0.04, 0.45))
# A plane's normal, its vessels, and the names that they may get.
SCENES = {
    "the aorta is the roundest in the trunk's plane": (
        (0.1, 0.75, 0.65),
        (ROUND_AORTA, OVAL_TRUNK),
        {"pulmonary": OVAL_TRUNK},
    ),
    "the atrium pulses like an artery": ((0, 0.8, 0.6), (PULSING_ATRIUM, SLANTED_AORTA, TRUNK), {"pulmonary": TRUNK}),
    "the root, beside the outflow tract": ((-0.5, -0.2, 0.8), (ROUND_AORTA, OVAL_TRUNK), {"aorta": ROUND_AORTA}),
    "halfway between the two": ((0, 0.3, 0.95), (ROUND_AORTA, TRUNK), {"aorta": ROUND_AORTA}),
    "a large shunt, in the aorta's plane": (
        (0, 0, 1),
        (
            replace(ROUND_AORTA, forward_ml=35, backward_ml=1, radius_mm=13),
            replace(TRUNK, forward_ml=130, radius_mm=18),
        ),
        {},
    ),
    "the bifurcation, with a branch on either side behind": (
        (0, 0, 1),
        (
            replace(TRUNK, place_mm=(-28, -2), radius_mm=8, elongation=1.8, forward_ml=30),
            replace(TRUNK, place_mm=(20, -10), radius_mm=12, elongation=1.3, forward_ml=55),
            DESCENDING,
            AORTA,
        ),
        {"aorta": AORTA, "descending_aorta": DESCENDING},
    ),
    "at the diaphragm": ((0, 0, 1), (DESCENDING,), {}),
    "the right pulmonary artery": ((1, 0.1, 0), (TRUNK,), {}),
    "the left pulmonary artery": ((0.45, 0.85, 0.1), (TRUNK,), {}),
    "the base of the ventricles": ((-0.65, 0.55, 0.5), (ROUND_AORTA, TRUNK), {}),
    "a trunk that runs along the plane": (
        (0, 0.8, 0.6),
        (ROUND_AORTA, replace(TRUNK, elongation=1.9, radius_mm=11, angle_degrees=55)),
        {},
    ),
}


@pytest.mark.parametrize("scene", SCENES)
def test_a_vessel_is_named_only_where_its_place_settles_it(scene):
    normal, tubes, expected = SCENES[scene]
    phantom = replace(AORTIC, tubes=tubes, orientation=facing(*normal), centre_mm=(0, 0, 0))
    found = flows_in(phantom.plane())
    places = {each.vessel: np.reshape(phantom.orientation, (2, 3)) @ each.centre_mm for each in found if each.vessel}
    assert found
    assert places.keys() == expected.keys()
    assert all(np.linalg.norm(places[name] - tube.place_mm) < 8 for name, tube in expected.items())


def test_forward_is_the_way_of_systole_even_if_the_leak_is_nearly_as_large():
    tubes = (*PULMONARY.tubes[:2], replace(TRUNK, backward_ml=52, backward_during=(0.4, 0.65)))
    trunk = flows_in(replace(PULMONARY, tubes=tuple(replace(each, sign=-1) for each in tubes)).plane())[0]
    assert (trunk.vessel, trunk.regurgitant_pct) == ("pulmonary", pytest.approx(65, abs=2))


def test_aliasing_that_cannot_be_undone_and_a_slanted_cut_are_doubts():
    plane = AORTIC.plane()
    found = survey(plane)
    wild = replace(AORTIC, venc_cm_s=25).plane()
    assert "aliasing" in flow_of(wild, trace(wild, found.background, found.arteries[0].outlines)).doubts
    slanted = replace(AORTIC, tubes=(DESCENDING, replace(AORTA, elongation=1.45, radius_mm=14)))
    assert flows_in(slanted.plane())[0].doubts == ["oblique"]


def test_noise_alone_holds_no_artery():
    plane, random = AORTIC.plane(), np.random.default_rng(0)
    noise = with_pixels(plane, random.rayleigh(size=plane.shares.shape), random.uniform(-1, 1, plane.shares.shape))
    assert (survey(noise).arteries, survey(noise).background) == ((), None)


@pytest.mark.parametrize(
    ("stroke_ml", "bpm", "complete", "qp_qs", "leak_ml", "words"),
    [
        (160, 67, True, 1.0, 80, "80 mL (50%), from the LV stroke volume of 160 mL and 80 mL of forward aortic flow"),
        (160, 67, True, 1.0, 80, "leak is severe (by the limits of Gelfand"),
        (160, 76, True, None, 80, "The heart rates differ: 76 bpm in the cine and 67 in the aortic flow"),
        (160, 67, True, 1.8, 80, "through a shunt"),
        (76, 67, True, None, 0, "0 mL (0%)"),
        (160, 90, True, None, None, "heart rates differ too much"),
        (160, 67, False, None, None, "does not cover the whole ventricle"),
        (60, 67, True, None, None, "That is impossible, so look at the base of the LV"),
    ],
)
def test_mitral_regurgitation_is_given_only_where_it_can_be_right(
    stroke_ml, bpm, complete, qp_qs, leak_ml, words, aorta
):
    cine = Cine({"lv_sv_ml": stroke_ml, "heart_rate_bpm": bpm}, complete, may_be_graded=True)
    said = leak("mitral", aorta.model_copy(update={"forward_ml": 80}), cine, qp_qs, LIMITS)
    assert said.values.get("mitral_regurgitant_ml") == leak_ml
    assert words in f"{said.text} {said.reason}"


def test_a_shunt_is_of_net_volumes_at_like_heart_rates(aorta):
    trunk = aorta.model_copy(update={"net_ml": 2 * aorta.net_ml})
    assert shunt(aorta, trunk, LIMITS).values == {"qp_qs": 2}
    faster = shunt(aorta, trunk.model_copy(update={"heart_rate_bpm": 90}), LIMITS)
    assert (faster.values, "heart rates differ too much" in faster.reason) == ({}, True)


def test_a_site_changes_a_grade_only_with_its_source():
    own = limits_of(
        FlowSettings(pulmonary={"limits_pct": [20, 30, 40], "source": "our lab"}, mitral={"limits_pct": []})
    )
    assert [own.gradings["pulmonary"].grade(each) for each in (20.4, 20.5, 41)] == [
        "absent or mild",
        "moderate",
        "severe",
    ]
    assert "mitral" not in own.gradings
    for bad in ({"limits_pct": [20, 30, 40]}, {"limits_pct": [30, 20, 40], "source": "x"}):
        with pytest.raises(ValidationError):
            FlowSettings(aortic=bad)
