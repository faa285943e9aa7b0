"""Measuring late enhancement on the phantom's true masks, so that no network's error hides a fault."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from pipeline.cine.measurement.wall import by_segment as cine_by_segment
from pipeline.cine.measurement.wall import measure_wall
from pipeline.cine.phantom import Phantom
from pipeline.cine.segmented import Segmented
from pipeline.imaging.annotation import Annotation
from pipeline.imaging.geometry import Geometry
from pipeline.imaging.series import ImageSeries, Times
from pipeline.scar import checks
from pipeline.scar.beside_cine import beside_cine
from pipeline.scar.masks import Slice, masked
from pipeline.scar.measure import totals
from pipeline.scar.phantom import ScarredPhantom
from pipeline.scar.segments import by_segment, own_layout
from pipeline.scar.summary import Method
from pipeline.scar.tissue import Tissue
from tests.support.reading import circle

HEART = Phantom(phases=5, pixels=112)
SCARRED, SLABS = ScarredPhantom(HEART), HEART.geometry.slab_mm
# The middle of the LV, in millimetres from the image's corner.
X, Y = 96.75, 76.75


@cache
def slices_of(phantom=SCARRED, psir=True):
    return [Slice(*each, (1.5, 1.5)) for each in zip(phantom.images(psir), phantom.labels, strict=True)]


def beside(geometry=HEART.geometry, heart=HEART):
    slices = len(geometry.slice_positions_mm)
    late = ImageSeries(np.zeros((1, slices, 112, 112)), geometry, Times(trigger_ms=((None,) * slices,)))
    return beside_cine(late, ImageSeries(heart.labels, heart.geometry), Segmented(heart.truth()))


def measured(slices=None, method=Method.NETWORK, drawn=()):
    return masked(slices or slices_of(), drawn, method)


def drawn(label, number, *rings):
    return Annotation(part="scar", digest="", phase=1, slice=number, label=label, paths=rings)


def scarred(segments):
    return {number for number, each in segments.items() if each.transmurality_pct}


@pytest.mark.parametrize(
    ("degrees", "along", "through", "numbers"),
    [
        ((66, 174), (0, 0.62), (0, 0.6), {4, 5, 10, 11}),
        ((-114, -6), (0, 0.3), (0, 1), {1, 2}),
        ((-38, 38), (0.7, 1), (0.5, 1), {14}),
        ((186, 234), (0.35, 0.62), (0.3, 0.7), {12}),
    ],
)
def test_a_scar_comes_back_in_its_size_its_segments_and_its_depth(degrees, along, through, numbers):
    phantom = ScarredPhantom(HEART, degrees, along, through)
    slices = measured(slices_of(phantom))
    assert totals(slices, SLABS, True).items() >= {k: round(v, 1) for k, v in phantom.truth().items()}.items()
    segments = by_segment(slices, SLABS, beside().layout)
    assert scarred(segments) == numbers
    for number in numbers:
        assert segments[number].transmurality_pct == pytest.approx(100 * (through[1] - through[0]), abs=9)


def test_scar_lies_in_the_segments_whose_motion_it_weakens_however_its_images_are_turned():
    weak = replace(HEART, anterior_weakness=1, weakness_turn_degrees=-60)
    wall = measure_wall(weak.truth())
    weakest = int(cine_by_segment(wall.es.thickness_mm - wall.ed.thickness_mm, wall.degrees)[6:12].argmin()) + 7
    upright = slices_of(ScarredPhantom(weak, (190, 230), (0.35, 0.62)))
    across, down = np.reshape(HEART.placement.orientation, (2, 3))
    sideways = Geometry.placed(replace(HEART.placement, orientation=(*down, *across)))
    transposed = [Slice(each.image.T, each.labels.T.copy(), each.pixel_mm) for each in upright]
    for slices, geometry in ((upright, HEART.geometry), (transposed, sideways)):
        assert scarred(by_segment(measured(slices), SLABS, beside(geometry, weak).layout)) == {weakest}


def test_without_a_cine_the_header_places_the_segments_and_the_insertion_points_turn_them():
    layout, is_trusted = own_layout(measured(), HEART.geometry)
    assert is_trusted
    assert np.cos(layout.septum - beside().layout.septum) > np.cos(np.radians(15))
    anterior, inferior = beside().layout.insertions
    assert scarred(by_segment(measured(), SLABS, layout.between(anterior + 1.05, inferior + 1.05))) == {5, 6, 11, 12}
    assert scarred(by_segment(measured(), SLABS, layout.between(inferior, anterior))) == {1, 6, 7, 12}
    assert not own_layout(measured(slices_of()[::-1]), HEART.geometry)[1]


@pytest.mark.parametrize("method", [Method.HALF_MAXIMUM, Method.SD5])
@pytest.mark.parametrize("psir", [True, False])
def test_each_threshold_finds_the_scar_from_a_speck_of_it_in_any_unit(method, psir):
    def speck(labels):
        keep = (labels == Tissue.SCAR) & (np.arange(112) == 65)
        return np.where((labels == Tissue.SCAR) & ~keep, Tissue.HEALTHY, labels).astype(np.uint8)

    slices = [Slice(each.image * 3 + 2048, speck(each.labels), each.pixel_mm) for each in slices_of(psir=psir)]
    assert totals(measured(slices), SLABS, True)["scar_pct"] < 1
    found = totals(measured(slices, method), SLABS, True)["scar_pct"]
    assert found == pytest.approx(SCARRED.truth()["scar_pct"], abs=1 if method is Method.HALF_MAXIMUM else 3)


def test_a_readers_references_set_the_threshold_and_half_maximum_needs_a_peak():
    def area(method, *annotations):
        return measured(method=method, drawn=annotations)[2].area_mm2(Tissue.SCAR)

    in_scar = circle((X + 14, Y + 23), 3)
    assert area(Method.SD5, drawn("remote", 3, in_scar)) == area(Method.HALF_MAXIMUM, drawn("peak", 3)) == 0
    assert area(Method.HALF_MAXIMUM, drawn("peak", 3, in_scar)) > 150 < area(Method.SD5, drawn("remote", 3))


def test_a_brush_counts_only_in_the_wall_and_no_reflow_is_scar_under_any_method():
    everything = measured(drawn=[drawn("scar", 3, circle((X, Y), 60))])[2]
    assert (everything.pixels[Tissue.HEALTHY], everything.has_added_scar) == (0, True)
    assert everything.pixels[Tissue.CAVITY] == measured()[2].pixels[Tissue.CAVITY]
    for method in (Method.NETWORK, Method.SD5):
        slices = measured(method=method, drawn=[drawn("scar", 3), drawn("no_reflow", 3, circle((X, Y - 29), 3))])
        assert (slices[2].pixels[Tissue.SCAR], slices[2].area_mm2(Tissue.NO_REFLOW)) == (0, pytest.approx(28, abs=5))
        assert totals(slices, SLABS, True)["no_reflow_g"] == 0.3


def test_a_wall_that_is_not_the_cines_or_is_missing_is_named():
    def said(*annotations):
        return list(checks.disagreements(measured(drawn=annotations), beside()))

    assert said() == []
    assert said(drawn("epi", 3, circle((X, Y), 43))) == [
        "The wall on late enhancement differs from the cine's on slice 3."
    ]
    assert "no cavity drawn on slice 4" in said(drawn("endo", 4))[0]
    assert "no wall drawn on slice 4" in said(drawn("epi", 4))[0]
    assert (
        "much thinner" in said(*(drawn("endo", number, circle((X, Y), 30 - number / 2)) for number in range(1, 6)))[-1]
    )


def test_bad_nulling_and_a_stack_that_stops_short_are_noticed():
    grey = ScarredPhantom(HEART, muscle=0.4)
    assert checks.is_badly_nulled(measured(slices_of(grey, psir=False)), is_psir=False)
    assert not checks.is_badly_nulled(measured(slices_of(psir=False)), is_psir=False)
    short = HEART.geometry.only([0, 1, 2, 3])
    for geometry, is_whole in ((HEART.geometry, True), (short, False)):
        slices = measured()[: len(geometry.slab_mm)]
        assert [checks.covers_the_lv(slices, geometry, cine) for cine in (beside(geometry), None)] == [is_whole] * 2
    assert list(totals(slices, short.slab_mm, False)) == ["scar_pct"]
    assert max(by_segment(slices, short.slab_mm, beside(short).layout)) == 12


def test_only_slices_above_the_cines_base_are_taken_for_atrium():
    contours = HEART.truth()
    contours.labels[:, [0, 8]] = 0
    late = ImageSeries(np.zeros((1, 10, 112, 112)), HEART.geometry, Times(trigger_ms=((None,) * 10,)))
    assert beside_cine(late, ImageSeries(HEART.labels, HEART.geometry), Segmented(contours)).above_base == [0]
