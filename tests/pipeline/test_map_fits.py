"""The fits, and the regions that are proposed on them."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from pipeline.cine.segmented import Segmented
from pipeline.imaging.geometry import Geometry
from pipeline.imaging.series import ImageSeries
from pipeline.maps import phantom
from pipeline.maps.carrying import Cine
from pipeline.maps.derived import IronGrade, haematocrit_pct, iron_mg_g
from pipeline.maps.fitting import Fit, Samples, curve_of, fit
from pipeline.maps.kinds import BLOOD, SEPTUM, WALL, Level, Method, Scanner
from pipeline.maps.proposing import NO_FIT, propose
from pipeline.maps.reading import Outlined
from pipeline.maps.regions import places_mm
from pipeline.maps.scan import About, Map
from tests.support.maps import SMALL, with_tissue
from tests.support.reading_node import TINY

MOLLI_MS, MID_MM = tuple(sorted(phantom.NATIVE_INVERSIONS_MS)), phantom.LEVELS_MM[1]
INSIDE = np.s_[12:-12, 12:-12]


def tube(method, times_ms, ms, noise, coils=1):
    """A square of one tissue in air. Several coils raise the floor of a magnitude image."""
    times = np.array(times_ms)[:, None, None]
    signal = 1 - 2.1 * np.exp(-1.1 * times / ms) if method is Method.MOLLI else np.exp(-times / ms)
    channels = noise * np.random.default_rng(0).standard_normal((2 * coils, len(times), 64, 64))
    channels[0] += signal * np.pad(np.ones((44, 44)), 10)
    return Samples(method, times_ms, np.float32(1000 * np.linalg.norm(channels, axis=0)))


@pytest.mark.parametrize(
    ("method", "times_ms", "ms"),
    [
        *((Method.MOLLI, MOLLI_MS, ms) for ms in (450, 1000, 1600, 2000)),
        *((Method.MOLLI, tuple(sorted(phantom.POST_INVERSIONS_MS)), ms) for ms in (200, 280, 500)),
        *((Method.T2_PREPARED, (0, 25, 40, 55), ms) for ms in (35, 70)),
        *((Method.GRADIENT_ECHO, phantom.ECHOES_MS, ms) for ms in (10, 20, 40)),
    ],
)
def test_a_fit_is_right_and_its_error_is_the_scatter_of_its_pixels(method, times_ms, ms):
    samples = tube(method, times_ms, ms, noise=0.01)
    found = fit(samples)
    assert found.ms[INSIDE].mean() == pytest.approx(ms, rel=0.01)
    # At 1,600 ms an image lies at the null, where a magnitude hides a part of the noise, and the error is a fifth low.
    assert np.sqrt((found.error_ms[INSIDE] ** 2).mean()) == pytest.approx(found.ms[INSIDE].std(), rel=0.25)
    assert not found.ms[:6].any()
    assert curve_of(samples, np.pad(np.ones((40, 40), bool), 12), 12).ms == pytest.approx(ms, rel=0.02)


@pytest.mark.parametrize("coils", [1, 4])
@pytest.mark.parametrize("ms", [2, 3, 5])
def test_truncation_keeps_the_noise_floor_from_hiding_iron(ms, coils):
    samples = tube(Method.GRADIENT_ECHO, phantom.ECHOES_MS, ms, noise=0.02, coils=coils)
    assert np.median(fit(samples).ms[INSIDE]) == pytest.approx(ms, abs=0.5)


@pytest.mark.parametrize(
    ("method", "times_ms", "ms"), [(Method.MOLLI, MOLLI_MS, 900), (Method.SPIN_ECHO, (9, 18, 27), 50)]
)
def test_dim_tissue_is_not_taken_for_air_where_the_scanner_has_blanked_the_air(method, times_ms, ms):
    samples = tube(method, times_ms, ms, noise=0.002)
    shading = np.pad(np.tile(np.geomspace(0.1, 1, 44), (44, 1)), 10)
    found = fit(replace(samples, images=np.float32(samples.images * shading)))
    assert found.ms[INSIDE] == pytest.approx(ms, rel=0.05)


def test_images_that_were_not_inverted_give_no_t1():
    assert not fit(replace(tube(Method.T2_PREPARED, MOLLI_MS, 3000, 0.01), method=Method.MOLLI)).ms[INSIDE].any()


def test_iron_and_the_haematocrit():
    assert [IronGrade.of(ms).name for ms in (20, 19.9, 10, 9.9)] == ["NONE", "LOADED", "LOADED", "SEVERE"]
    assert [iron_mg_g(ms) for ms in (20, 10)] == pytest.approx([1.16, 2.71], abs=0.01)
    assert [haematocrit_pct(each) for each in (42, 0.42, 4.2, 420, 0.9, float("nan"))] == [42, 42, *[None] * 4]


@cache
def cine():
    """Its true contours, at ED alone."""
    return Cine(ImageSeries(np.zeros(TINY.labels.shape, np.float32), TINY.geometry), Segmented(TINY.truth()))


def mapped(method=Method.MOLLI, times_ms=MOLLI_MS, drawn=SMALL, level_mm=MID_MM, **how):
    samples = Samples(method, times_ms, drawn.images(method, times_ms, level_mm, **how))
    about = About(method.quantity, Geometry.placed(drawn.placement(level_mm)), 1, Scanner(), method, True)
    return Map(about, "", fit(samples), samples)


def repainted(on, ms):
    return replace(on, fit=Fit(np.float32(ms), on.fit.error_ms))


def read(on):
    proposal = propose(on, cine())
    return Outlined(on, proposal, proposal.outlines)


@pytest.mark.parametrize("shift_mm", [(0, 0, 0), (9, -7, 3), (-4, 13, -4)])
def test_the_regions_follow_a_heart_that_has_moved_and_keep_clear_of_blood_and_fat(shift_mm):
    found = read(mapped(shift_mm=shift_mm))
    assert found.values[SEPTUM].ms == pytest.approx(SMALL.t1_ms, rel=0.02)
    assert found.values[BLOOD].ms == pytest.approx(phantom.BLOOD.t1_ms, rel=0.01)
    assert {key: each.ms for key, each in found.segments.items()} == pytest.approx(
        dict.fromkeys(range(7, 13), SMALL.t1_ms), rel=0.03
    )


def test_where_muscle_has_the_t1_of_blood_the_images_place_the_wall():
    amyloid = with_tissue(ecv_pct=57)
    on = mapped(
        times_ms=tuple(sorted(phantom.POST_INVERSIONS_MS)), drawn=amyloid, shift_mm=(6, 5, 0), after_contrast=True
    )
    found = read(on)
    assert amyloid.post_t1_ms == pytest.approx(phantom.BLOOD.post_t1_ms, rel=0.1)
    assert (found.values[SEPTUM].ms, found.values[BLOOD].ms) == pytest.approx((amyloid.post_t1_ms, 310), rel=0.02)


@pytest.mark.parametrize("ms", [3, 8, 40])
def test_t2_star_down_to_three_milliseconds(ms):
    on = mapped(Method.GRADIENT_ECHO, phantom.ECHOES_MS, with_tissue(t2_star_ms=ms), shift_mm=(2, 7, 2))
    assert read(on).values[SEPTUM].ms == pytest.approx(ms, rel=0.03, abs=0.5)


@pytest.mark.parametrize(("place", "segment", "direction"), [(0, 1, (0, -1)), (1, 11, (0.87, 0.5)), (2, 15, (0, 1))])
def test_a_diseased_patch_stays_in_the_wall_and_in_its_own_segment(place, segment, direction):
    healthy = read(on := mapped(level_mm=phantom.LEVELS_MM[place]))
    offsets = places_mm(on, np.ones(on.fit.ms.shape, bool)) - np.mean(healthy.outlines[WALL][0], axis=0)
    towards = (offsets @ direction > 0.8 * np.hypot(*offsets.T)).reshape(on.fit.ms.shape)
    found = read(repainted(on, on.fit.ms + 180 * (towards & (np.abs(on.fit.ms - SMALL.t1_ms) < 150))))
    assert found.level is list(Level)[place]
    assert max(found.segments, key=lambda number: found.segments[number].ms) == segment
    assert found.segments[segment].ms > SMALL.t1_ms + 130


@pytest.mark.parametrize(
    "spoil",
    [
        lambda ms: np.roll(ms, 25, axis=0),
        lambda ms: np.full_like(ms, 1000),
        lambda ms: np.random.default_rng(0).uniform(300, 2000, ms.shape),
        lambda ms: np.where(ms > 1300, 1010, ms),
        np.zeros_like,
    ],
)
def test_where_the_wall_does_not_fit_nothing_is_proposed(spoil):
    on = mapped()
    found = propose(replace(repainted(on, spoil(on.fit.ms)), samples=None), cine())
    assert (found.outlines, found.why_not) == ({}, NO_FIT)


def test_nor_is_it_where_the_heart_is_out_of_reach_in_the_images_too():
    assert propose(mapped(shift_mm=(30, 25, 0)), cine()).why_not == NO_FIT


def test_nothing_is_proposed_off_the_short_axis_or_beyond_the_ventricle():
    on = mapped(level_mm=-25)
    assert "no left ventricle" in propose(on, cine()).why_not
    axial = Geometry.placed(replace(SMALL.placement(MID_MM), orientation=(1, 0, 0, 0, 1, 0)))
    assert "short axis" in propose(replace(on, about=replace(on.about, geometry=axial)), cine()).why_not


def test_scanners_that_cannot_be_told_apart_are_not_taken_for_one():
    known = Scanner("Sola", "1", "MR1", 1.5)
    others = [replace(known, serial="2"), replace(known, tesla=3), replace(known, serial="", station="")]
    assert [known.is_same(each) for each in (known, replace(known, serial=""), *others)] == [True, True, *[False] * 3]
    assert not others[-1].is_same(others[-1])
